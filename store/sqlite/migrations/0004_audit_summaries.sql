-- +goose Up

-- Package auditindex explains these tables, and fills them in small steps.
CREATE TABLE mcpgov_audit_summaries (
    tenant   TEXT    NOT NULL,
    level    INTEGER NOT NULL,
    first_ns INTEGER NOT NULL,
    last_ns  INTEGER NOT NULL,
    starts   BLOB    NOT NULL,
    PRIMARY KEY (tenant, level, first_ns)
) STRICT, WITHOUT ROWID;

CREATE TABLE mcpgov_audit_pages (
    tenant     TEXT    NOT NULL,
    level      INTEGER NOT NULL,
    first_ns   INTEGER NOT NULL,
    first_term INTEGER NOT NULL,
    entries    BLOB    NOT NULL,
    PRIMARY KEY (tenant, level, first_ns, first_term)
) STRICT;

CREATE TABLE mcpgov_audit_written (
    tenant   TEXT    NOT NULL,
    first_ns INTEGER NOT NULL,
    last_ns  INTEGER NOT NULL
) STRICT;

CREATE INDEX mcpgov_audit_written_by_time ON mcpgov_audit_written (tenant, first_ns);

-- Summaries are made under the write lock, so a record that is newer than them all needs no note.
-- +goose StatementBegin
CREATE TRIGGER mcpgov_audit_inserted AFTER INSERT ON mcpgov_audit
WHEN new.time_ns <= (SELECT last_ns FROM mcpgov_audit_summaries WHERE tenant = new.tenant AND level = 0 ORDER BY first_ns DESC LIMIT 1)
BEGIN
    INSERT INTO mcpgov_audit_written VALUES (new.tenant, new.time_ns, new.time_ns);
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER mcpgov_audit_updated AFTER UPDATE ON mcpgov_audit
WHEN new.time_ns <= (SELECT last_ns FROM mcpgov_audit_summaries WHERE tenant = new.tenant AND level = 0 ORDER BY first_ns DESC LIMIT 1)
BEGIN
    INSERT INTO mcpgov_audit_written VALUES (new.tenant, new.time_ns, new.time_ns);
END;
-- +goose StatementEnd
