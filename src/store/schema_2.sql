ALTER TABLE calls ADD COLUMN cost REAL; -- NULL where the model has no price

-- Sums are read from these, and so never page through the prompts.
CREATE INDEX spending_by_run ON calls (run, task, role, model, prompt_tokens, completion_tokens, cost);
CREATE INDEX spending_by_time ON calls (at, prompt_tokens, completion_tokens, cost);

CREATE TABLE reservations (
    holder TEXT PRIMARY KEY, -- the name of a file that is locked while the call is in flight
    run    TEXT NOT NULL,
    task   INTEGER,
    role   TEXT NOT NULL,
    tokens INTEGER NOT NULL,
    cost   REAL NOT NULL
);

CREATE TABLE active_time (
    run     TEXT PRIMARY KEY,
    seconds REAL NOT NULL
);
