package sqlite

import (
	"context"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store/internal/auditindex"
	"github.com/mcpgov/mcpgov/store/internal/auditsql"
)

// An indexDatabase is an [auditindex.Database].
type indexDatabase struct{ *Store }

func (d indexDatabase) Read(ctx context.Context, fn func(auditindex.Tx) error) error {
	if err := d.files.check(); err != nil {
		return err
	}
	return d.reads.transact(ctx, true, new(readTx).enter, func(t *transaction) error { return fn(indexTx{t}) })
}

func (d indexDatabase) Write(ctx context.Context, _ string, _ bool, fn func(auditindex.Tx) error) error {
	return d.write(ctx, &d.appends, func(t *transaction) error {
		if err := fn(indexTx{t}); err != nil {
			return err
		}
		return t.commit()
	})
}

type indexTx struct{ *transaction }

func (t indexTx) Run(statement string, args []any, row func(auditsql.Scan) error) error {
	rows, err := t.query(statement, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for scan := rows.Scan; rows.Next(); {
		if err := row(scan); err != nil {
			return err
		}
	}
	return rows.Err()
}

func (t indexTx) Select(q payloadlog.Query) ([]payloadlog.Record, error) {
	query, args, err := selectRecords(q)
	if err != nil {
		return nil, err
	}
	rows, err := t.tx.QueryContext(t.ctx, query, args...) //nolint:rowserrcheck // CollectSQL checks.
	if err != nil {
		return nil, err
	}
	return auditsql.CollectSQL(rows, q)
}
