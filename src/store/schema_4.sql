-- The runs that the daemon is to see to their end.
CREATE TABLE queue (
    number INTEGER PRIMARY KEY,
    run    TEXT NOT NULL UNIQUE,
    job    TEXT, -- the key in `jobs`
    report TEXT  -- where an inbox wants its report
);

CREATE TABLE jobs (
    key   TEXT PRIMARY KEY, -- the settings file and the job's name
    state TEXT NOT NULL     -- JSON
) WITHOUT ROWID;

-- The files of inboxes that have become runs.
CREATE TABLE letters (
    path   TEXT NOT NULL,
    digest TEXT NOT NULL,
    PRIMARY KEY (path, digest)
) WITHOUT ROWID;
