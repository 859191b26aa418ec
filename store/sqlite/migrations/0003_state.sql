-- +goose Up

-- An entry that never expires has the largest integer. The value comes last, where
-- a filter need not read past it.
CREATE TABLE mcpgov_state (
    tenant     TEXT    NOT NULL,
    key        TEXT    NOT NULL,
    version    INTEGER NOT NULL,
    expires_ms INTEGER NOT NULL,
    value      BLOB    NOT NULL,
    PRIMARY KEY (tenant, key)
) STRICT;

CREATE INDEX mcpgov_state_by_expiry ON mcpgov_state (expires_ms);
