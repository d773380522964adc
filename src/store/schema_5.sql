CREATE TABLE conversations (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    learner TEXT, -- NULL for a chat
    updated TEXT NOT NULL,
    failure TEXT  -- JSON: why the last turn has no answer
);

CREATE TABLE messages (
    conversation INTEGER NOT NULL,
    number       INTEGER NOT NULL,
    speaker      TEXT NOT NULL,
    text         TEXT NOT NULL,
    run          TEXT, -- the run that it queued
    PRIMARY KEY (conversation, number)
);

-- The unlisted runs under which a conversation's prompts are logged.
CREATE TABLE conversation_logs (
    conversation INTEGER NOT NULL,
    run          TEXT NOT NULL,
    PRIMARY KEY (conversation, run)
) WITHOUT ROWID;
