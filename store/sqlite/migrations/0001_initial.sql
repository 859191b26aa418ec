-- +goose Up

-- If two processes apply a migration at once, the second fails here and rolls back.
CREATE UNIQUE INDEX mcpgov_migrations_once ON mcpgov_migrations (version_id);

CREATE TABLE mcpgov_tenants (
    tenant   TEXT    NOT NULL PRIMARY KEY,
    revision INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE mcpgov_documents (
    tenant TEXT NOT NULL,
    kind   TEXT NOT NULL,
    id     TEXT NOT NULL,
    data   BLOB NOT NULL,
    PRIMARY KEY (tenant, kind, id)
) STRICT;

-- The last revision that put or deleted each document.
CREATE TABLE mcpgov_changes (
    tenant   TEXT    NOT NULL,
    kind     TEXT    NOT NULL,
    id       TEXT    NOT NULL,
    revision INTEGER NOT NULL,
    PRIMARY KEY (tenant, kind, id)
) STRICT, WITHOUT ROWID;

CREATE INDEX mcpgov_changes_by_revision ON mcpgov_changes (tenant, revision);

-- Every call pays for every index here, so there are two. The payloads come
-- last, where a filter need not read past them, and are NULL unless captured.
-- Execution IDs rise with time, so they lead the key: a batch then adds to one
-- page of it, however many tenants it spans.
CREATE TABLE mcpgov_audit (
    tenant             TEXT    NOT NULL,
    execution_id       TEXT    NOT NULL,
    time_ns            INTEGER NOT NULL,
    correlation_id     TEXT    NOT NULL,
    client             TEXT    NOT NULL,
    key_id             TEXT    NOT NULL,
    subject            TEXT    NOT NULL,
    tool               TEXT    NOT NULL,
    tool_id            TEXT    NOT NULL,
    publisher_id       TEXT    NOT NULL,
    outcome            TEXT    NOT NULL,
    reason             TEXT    NOT NULL,
    status             INTEGER NOT NULL,
    duration_ns        INTEGER NOT NULL,
    revision           INTEGER NOT NULL,
    request_size       INTEGER,
    request_truncated  INTEGER,
    request            TEXT,
    response_size      INTEGER,
    response_truncated INTEGER,
    response           TEXT,
    PRIMARY KEY (execution_id, tenant)
) STRICT;

CREATE INDEX mcpgov_audit_by_time ON mcpgov_audit (tenant, time_ns, execution_id);
