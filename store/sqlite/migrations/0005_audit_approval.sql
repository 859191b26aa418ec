-- +goose Up

-- No earlier record has one, so the summaries stay true.
ALTER TABLE mcpgov_audit ADD COLUMN approval_id TEXT;
