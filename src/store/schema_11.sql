-- The files that each watch has had its run for, so that a change while the daemon is down still counts.
CREATE TABLE watched (
    job   TEXT PRIMARY KEY, -- the key in `jobs`
    scope TEXT NOT NULL,    -- its workspace and patterns
    files TEXT NOT NULL     -- JSON: each path with its content's hash
) WITHOUT ROWID;

-- A summary names the run's branch, if that holds something.
UPDATE runs SET summary = json_set(summary, '$.branch', record ->> '$.delivery.branch')
WHERE json_valid(summary) AND json_valid(record) AND EXISTS (
    SELECT 1 FROM run_parts
    WHERE run = runs.id AND list = 'tasks' AND part ->> 'commit' IS NOT NULL AND part ->> 'status' = 'done');

-- What may still ask something of the user is found without reading every run.
CREATE INDEX open_runs ON runs (workspace, number)
WHERE json_valid(summary) AND summary ->> 'fate' IS NULL AND (status != 'done' OR summary ->> 'branch' IS NOT NULL);

-- What has been done about each labelled issue of a forge.
CREATE TABLE tickets (
    repository TEXT NOT NULL,
    issue      INTEGER NOT NULL,
    record     TEXT NOT NULL, -- JSON
    PRIMARY KEY (repository, issue)
) WITHOUT ROWID;
