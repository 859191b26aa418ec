-- +goose Up

-- The column is NULL where the record does not say, as in those that the first
-- release writes.
--
-- While ALTER TABLE waits for a long reader, such as pg_dump, the appends of running
-- replicas queue behind it. So it steps aside well before they would time out, yet
-- waits longer than the default deadlock_timeout, after which autovacuum gives way.
-- +goose StatementBegin
DO $$
BEGIN
    LOOP
        BEGIN
            SET LOCAL lock_timeout = '1200ms';
            ALTER TABLE mcpgov_audit ADD COLUMN sent boolean;
            SET LOCAL lock_timeout TO DEFAULT;
            EXIT;
        EXCEPTION WHEN lock_not_available THEN
            PERFORM pg_sleep(1);
        END;
    END LOOP;
END $$;
-- +goose StatementEnd
