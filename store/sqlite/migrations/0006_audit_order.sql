-- +goose Up

-- Package auditsql explains detail. Both are NULL in what the first release writes.
ALTER TABLE mcpgov_audit ADD COLUMN detail BLOB;
ALTER TABLE mcpgov_audit ADD COLUMN seal BLOB;

-- These lack subjects and keys, and are made again.
DELETE FROM mcpgov_audit_summaries;
DELETE FROM mcpgov_audit_pages;

-- Package auditorder explains these tables.
CREATE TABLE mcpgov_positions (
    tenant           TEXT    NOT NULL PRIMARY KEY,
    latest           INTEGER NOT NULL,
    backlog_first_ns INTEGER,
    backlog_last_ns  INTEGER
) STRICT, WITHOUT ROWID;

CREATE TABLE mcpgov_audit_queue (
    id     INTEGER PRIMARY KEY,
    tenant TEXT NOT NULL,
    writes BLOB NOT NULL
) STRICT;

CREATE TABLE mcpgov_audit_segments (
    tenant        TEXT    NOT NULL,
    last_position INTEGER NOT NULL,
    last_ns       INTEGER NOT NULL,
    writes        BLOB    NOT NULL,
    PRIMARY KEY (tenant, last_position)
) STRICT;

CREATE INDEX mcpgov_audit_segments_by_time ON mcpgov_audit_segments (tenant, last_ns);

-- This hops from tenant to tenant, and reads two records of each.
WITH RECURSIVE tenants (name) AS (
    SELECT min(tenant) FROM mcpgov_audit
    UNION ALL
    SELECT (SELECT min(tenant) FROM mcpgov_audit WHERE tenant > name) FROM tenants WHERE name IS NOT NULL
)
INSERT INTO mcpgov_positions
SELECT name, 0, (SELECT min(time_ns) FROM mcpgov_audit WHERE tenant = name), (SELECT max(time_ns) FROM mcpgov_audit WHERE tenant = name)
FROM tenants WHERE name IS NOT NULL;

-- +goose StatementBegin
CREATE TRIGGER mcpgov_audit_queue_inserted AFTER INSERT ON mcpgov_audit
BEGIN
    INSERT INTO mcpgov_audit_queue (tenant, writes) VALUES (new.tenant, CAST(
        printf('%d %d 0 %d %d ', new.time_ns, new.outcome = 'unknown', length(CAST(new.execution_id AS BLOB)), length(new.seal))
        || new.execution_id || coalesce(new.seal, '') AS BLOB));
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER mcpgov_audit_queue_replaced AFTER UPDATE ON mcpgov_audit WHEN old.outcome = 'unknown'
BEGIN
    INSERT INTO mcpgov_audit_queue (tenant, writes) VALUES (new.tenant, CAST(
        printf('%d %d 1 %d %d ', new.time_ns, new.outcome = 'unknown', length(CAST(new.execution_id AS BLOB)), length(new.seal))
        || new.execution_id || coalesce(new.seal, '') AS BLOB));
END;
-- +goose StatementEnd
