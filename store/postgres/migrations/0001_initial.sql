-- +goose Up

-- Text is kept as bytea, which holds any bytes, and sorts them the same way
-- whatever the database's encoding and collation.

-- An update holds the lock on its tenant's row.
CREATE TABLE mcpgov_tenants (
    tenant   bytea  PRIMARY KEY,
    revision bigint NOT NULL
);

CREATE TABLE mcpgov_documents (
    tenant bytea NOT NULL,
    kind   bytea NOT NULL,
    id     bytea NOT NULL,
    data   bytea NOT NULL,
    PRIMARY KEY (tenant, kind, id)
);

-- The last revision that put or deleted each document.
CREATE TABLE mcpgov_changes (
    tenant   bytea  NOT NULL,
    kind     bytea  NOT NULL,
    id       bytea  NOT NULL,
    revision bigint NOT NULL,
    PRIMARY KEY (tenant, kind, id)
);

CREATE INDEX mcpgov_changes_by_revision ON mcpgov_changes (tenant, revision);

-- Every call pays for every index here, so there are two. The payloads are NULL
-- unless captured.
CREATE TABLE mcpgov_audit (
    tenant             bytea  NOT NULL,
    execution_id       bytea  NOT NULL,
    time_ns            bigint NOT NULL,
    correlation_id     bytea  NOT NULL,
    client             bytea  NOT NULL,
    key_id             bytea  NOT NULL,
    subject            bytea  NOT NULL,
    tool               bytea  NOT NULL,
    tool_id            bytea  NOT NULL,
    publisher_id       bytea  NOT NULL,
    outcome            bytea  NOT NULL,
    reason             bytea  NOT NULL,
    status             bigint NOT NULL,
    duration_ns        bigint NOT NULL,
    revision           bigint NOT NULL,
    request_size       bigint,
    request_truncated  boolean,
    request            bytea,
    response_size      bigint,
    response_truncated boolean,
    response           bytea,
    PRIMARY KEY (tenant, execution_id)
);

CREATE INDEX mcpgov_audit_by_time ON mcpgov_audit (tenant, time_ns, execution_id);
