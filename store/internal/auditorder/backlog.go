package auditorder

import (
	"slices"
	"time"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store/internal/auditsql"
)

const (
	inSpan = ` FROM {schema}.mcpgov_audit WHERE tenant = ? AND time_ns BETWEEN ? AND ? ORDER BY time_ns`

	selectBacklogs = `SELECT tenant, backlog_first_ns, backlog_last_ns FROM {schema}.mcpgov_positions WHERE backlog_first_ns IS NOT NULL`
	selectPageEnd  = `SELECT time_ns` + inSpan + ` LIMIT 1 OFFSET ?`
	selectPage     = `SELECT time_ns, execution_id, seal, outcome` + inSpan
	shortenBacklog = `UPDATE {schema}.mcpgov_positions SET backlog_first_ns = ? WHERE tenant = ?`
	endBacklog     = `UPDATE {schema}.mcpgov_positions SET backlog_first_ns = NULL, backlog_last_ns = NULL WHERE tenant = ?`

	// recordsPerPage is how many records take as long to number as a page's statements.
	recordsPerPage = 64
)

// A backlog is the span of time, with both of its ends, in which a tenant has records that
// the trigger never saw. Every record of that span is numbered as it is found there, so the
// queue's writes within it are left out.
type backlog struct {
	tenant      string
	first, last int64
	page        *page // nil if this step numbers none of it
}

// A page is the records of a backlog up to a time.
type page struct {
	last   int64
	writes []payloadlog.Write
}

// readBacklogs returns them all, with as many pages as a step takes.
func readBacklogs(tx auditsql.Runner) (backlogs []*backlog, err error) {
	err = tx.Run(selectBacklogs, nil, func(scan auditsql.Scan) error {
		b := new(backlog)
		backlogs = append(backlogs, b)
		return scan((*auditsql.Text)(&b.tenant), &b.first, &b.last)
	})
	allowance := rowsPerStep
	for i := 0; i < len(backlogs) && allowance > 0 && err == nil; i++ {
		err = backlogs[i].readPage(tx, allowance)
		allowance -= recordsPerPage + len(backlogs[i].page.writes)
	}
	return backlogs, err
}

// readPage reads the oldest n records, and any that share their time.
func (b *backlog) readPage(tx auditsql.Runner, n int) error {
	b.page = &page{last: b.last}
	err := tx.Run(selectPageEnd, []any{b.tenant, b.first, b.last, int64(n - 1)}, func(scan auditsql.Scan) error { return scan(&b.page.last) })
	if err != nil {
		return err
	}
	var nanos int64
	var id, seal, outcome auditsql.Text
	columns := []any{&nanos, &id, &seal, &outcome}
	return tx.Run(selectPage, []any{b.tenant, b.first, b.page.last}, func(scan auditsql.Scan) error {
		err := scan(columns...)
		b.page.writes = append(b.page.writes, payloadlog.Write{
			ExecutionID: string(id), Time: time.Unix(0, nanos), Seal: string(seal), Intent: payloadlog.Outcome(outcome) == payloadlog.OutcomeUnknown,
		})
		return err
	})
}

// withoutOwn removes the queued writes that the page shows, or that a later page will.
func (b *backlog) withoutOwn(queued []payloadlog.Write) []payloadlog.Write {
	isIntent := map[string]bool{} // of each record on the page
	if b.page != nil && len(queued) > 0 {
		for _, w := range b.page.writes {
			isIntent[w.ExecutionID] = w.Intent
		}
	}
	return slices.DeleteFunc(queued, func(w payloadlog.Write) bool {
		switch nanos := w.Time.UnixNano(); {
		case nanos < b.first || nanos > b.last:
			return false
		case b.page == nil || nanos > b.page.last:
			return true
		}
		// It may have been committed since the page was read.
		intent, shown := isIntent[w.ExecutionID]
		return shown && (!intent || w.Intent)
	})
}

// ends reports whether the page is the last.
func (b *backlog) ends() bool { return b.page != nil && b.page.last == b.last }

func (b *backlog) numberPage(tx auditsql.Runner) error {
	if b.page == nil {
		return nil
	}
	if err := number(tx, b.tenant, b.page.writes); err != nil {
		return err
	}
	if b.ends() {
		return tx.Run(endBacklog, []any{b.tenant}, nil)
	}
	return tx.Run(shortenBacklog, []any{b.page.last + 1, b.tenant}, nil)
}
