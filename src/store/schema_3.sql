ALTER TABLE questions ADD COLUMN asked TEXT;
CREATE INDEX questions_by_run ON questions (run, kind, task);

CREATE TABLE notes (
    id   INTEGER PRIMARY KEY AUTOINCREMENT,
    run  TEXT NOT NULL,
    kind TEXT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX notes_by_run ON notes (run, id);

CREATE TABLE reviews (
    number    INTEGER PRIMARY KEY,
    workspace TEXT NOT NULL,
    review    TEXT NOT NULL -- JSON
);
CREATE INDEX reviews_by_workspace ON reviews (workspace, number);
