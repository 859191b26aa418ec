-- +goose Up

-- NULL where the record does not say, as in those that the first release writes.
ALTER TABLE mcpgov_audit ADD COLUMN sent INTEGER;
