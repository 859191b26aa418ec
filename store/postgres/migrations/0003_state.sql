-- +goose Up

-- An entry that never expires has the largest bigint.
CREATE TABLE mcpgov_state (
    tenant     bytea  NOT NULL,
    key        bytea  NOT NULL,
    version    bigint NOT NULL,
    expires_ms bigint NOT NULL,
    value      bytea  NOT NULL,
    PRIMARY KEY (tenant, key)
);

CREATE INDEX mcpgov_state_by_expiry ON mcpgov_state (expires_ms);
