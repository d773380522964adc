-- Batches are found without reading every run.
CREATE INDEX batch_runs ON runs (number) WHERE json_valid(summary) AND summary ->> '$.batch.is_shared' IS 0;
