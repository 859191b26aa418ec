-- +goose Up

-- No earlier record has one, so the summaries stay true. Appends queue behind the wait
-- for the table's lock, so it steps aside as migration 2 does.
-- +goose StatementBegin
DO $$
BEGIN
    LOOP
        BEGIN
            SET LOCAL lock_timeout = '1200ms';
            ALTER TABLE mcpgov_audit ADD COLUMN approval_id bytea;
            SET LOCAL lock_timeout TO DEFAULT;
            EXIT;
        EXCEPTION WHEN lock_not_available THEN
            PERFORM pg_sleep(1);
        END;
    END LOOP;
END $$;
-- +goose StatementEnd
