CREATE TABLE lessons (
    number     INTEGER PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    workspace  TEXT,             -- NULL for all
    gist       TEXT NOT NULL,    -- the same for lessons that say the same in the same scope
    retired    INTEGER NOT NULL,
    confidence REAL NOT NULL,
    decays     INTEGER,          -- when it next loses confidence, in Unix seconds
    record     TEXT NOT NULL     -- JSON: the whole lesson
);
CREATE INDEX lessons_by_gist ON lessons (gist);
CREATE INDEX lessons_by_decay ON lessons (decays);

-- Its rowid is the lesson's number. The words are cut and folded before they get here.
CREATE VIRTUAL TABLE words USING fts5 (terms, tokenize = "ascii tokenchars '_'");

CREATE TABLE journal (
    number INTEGER PRIMARY KEY,
    at     TEXT NOT NULL,
    lesson TEXT NOT NULL,
    action TEXT NOT NULL,
    detail TEXT NOT NULL
);
CREATE INDEX journal_by_lesson ON journal (lesson, number);
