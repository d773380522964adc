-- A learner's level, open exercise and history, as one JSON record.
CREATE TABLE learners (
    name TEXT PRIMARY KEY,
    record TEXT NOT NULL
) STRICT;
