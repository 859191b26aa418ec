-- +goose Up

-- Package auditindex explains these tables, and fills them in small steps.
CREATE TABLE mcpgov_audit_summaries (
    tenant   bytea  NOT NULL,
    level    bigint NOT NULL,
    first_ns bigint NOT NULL,
    last_ns  bigint NOT NULL,
    starts   bytea  NOT NULL,
    PRIMARY KEY (tenant, level, first_ns)
);

-- Entries are hashes, which are neither compressed nor, where they fit, kept apart.
CREATE TABLE mcpgov_audit_pages (
    tenant     bytea  NOT NULL,
    level      bigint NOT NULL,
    first_ns   bigint NOT NULL,
    first_term bigint NOT NULL,
    entries    bytea  NOT NULL,
    PRIMARY KEY (tenant, level, first_ns, first_term)
) WITH (toast_tuple_target = 8160);

ALTER TABLE mcpgov_audit_pages ALTER entries SET STORAGE EXTERNAL;

CREATE TABLE mcpgov_audit_written (
    tenant   bytea  NOT NULL,
    first_ns bigint NOT NULL,
    last_ns  bigint NOT NULL
);

-- A table with no key needs this to be deleted from, if the database is published.
ALTER TABLE mcpgov_audit_written REPLICA IDENTITY FULL;

CREATE INDEX mcpgov_audit_written_by_time ON mcpgov_audit_written (tenant, first_ns);

-- Every write is noted, since a summary may be made while it is not yet committed. A
-- note spans about a second at most, so one late record does not take in all since.
--
-- The function has its owner's rights, since a running replica's role may have none
-- on a new table. It finds that table beside the other, even in a renamed schema.
-- +goose StatementBegin
CREATE FUNCTION mcpgov_audit_note() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    path text := set_config('search_path', quote_ident(TG_TABLE_SCHEMA) || ', pg_temp', true);
BEGIN
    INSERT INTO mcpgov_audit_written SELECT tenant, min(time_ns), max(time_ns) FROM written GROUP BY tenant, time_ns >> 30;
    RETURN NULL;
END $$;
-- +goose StatementEnd

REVOKE ALL ON FUNCTION mcpgov_audit_note() FROM PUBLIC;

-- Appends queue behind the wait for this lock, so it steps aside as migration 2 does.
-- +goose StatementBegin
DO $$
BEGIN
    LOOP
        BEGIN
            SET LOCAL lock_timeout = '1200ms';
            LOCK mcpgov_audit IN SHARE ROW EXCLUSIVE MODE;
            SET LOCAL lock_timeout TO DEFAULT;
            EXIT;
        EXCEPTION WHEN lock_not_available THEN
            PERFORM pg_sleep(1);
        END;
    END LOOP;
END $$;
-- +goose StatementEnd

CREATE TRIGGER mcpgov_audit_inserted AFTER INSERT ON mcpgov_audit
    REFERENCING NEW TABLE AS written FOR EACH STATEMENT EXECUTE FUNCTION mcpgov_audit_note();

CREATE TRIGGER mcpgov_audit_updated AFTER UPDATE ON mcpgov_audit
    REFERENCING NEW TABLE AS written FOR EACH STATEMENT EXECUTE FUNCTION mcpgov_audit_note();
