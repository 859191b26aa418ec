package auditindex

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store/internal/auditsql"
)

const (
	inSpan    = ` FROM {schema}.mcpgov_audit WHERE tenant = ? AND time_ns BETWEEN ? AND ? ORDER BY time_ns`
	ofSummary = ` WHERE tenant = ? AND level = ? AND first_ns = ?`

	// selectLargeTenants hops from tenant to tenant.
	selectLargeTenants = `WITH RECURSIVE tenants (name) AS (
			SELECT (SELECT tenant FROM {schema}.mcpgov_audit ORDER BY tenant LIMIT 1)
			UNION ALL
			SELECT (SELECT tenant FROM {schema}.mcpgov_audit WHERE tenant > name ORDER BY tenant LIMIT 1)
			FROM tenants WHERE name IS NOT NULL
		)
		SELECT name FROM tenants WHERE (SELECT time_ns FROM {schema}.mcpgov_audit WHERE tenant = name ORDER BY time_ns LIMIT 1 OFFSET ?) IS NOT NULL`
	selectOldTenants = `SELECT tenant FROM {schema}.mcpgov_audit_summaries WHERE first_ns < ?
		UNION SELECT tenant FROM {schema}.mcpgov_audit_written WHERE first_ns < ?`

	selectPage = `, (SELECT entries FROM {schema}.mcpgov_audit_pages AS p
		WHERE p.tenant = s.tenant AND p.level = s.level AND p.first_ns = s.first_ns AND first_term <= ? ORDER BY first_term DESC LIMIT 1)`
	selectWrittenLate = `SELECT first_ns, last_ns FROM {schema}.mcpgov_audit_written WHERE tenant = ? AND first_ns <= (
		SELECT last_ns FROM {schema}.mcpgov_audit_summaries WHERE tenant = ? AND level = 0 ORDER BY first_ns DESC LIMIT 1) LIMIT ?`

	summariesPerRead = 16
	pagesPerInsert   = 64
	noLimit          = math.MaxInt
)

// tables reads and writes one tenant's rows.
type tables struct {
	tx     Tx
	tenant string
}

func (t tables) exec(statement string, args ...any) error { return t.tx.Run(statement, args, nil) }

func (t tables) number(query string, args ...any) (n int64, err error) {
	err = t.tx.Run(query, args, func(scan auditsql.Scan) error { return scan(&n) })
	return n, err
}

// count counts the records within a span, up to a limit.
func (t tables) count(within span, limit int) (int, error) {
	n, err := t.number(`SELECT count(*) FROM (SELECT 1`+inSpan+` LIMIT ?) AS counted`, t.tenant, within.first, within.last, int64(limit))
	return int(n), err
}

// charge takes a gap's records from an allowance, or returns errBehind if that uses it up.
func (t tables) charge(gap span, allowance *int) error {
	if *allowance == noLimit {
		return nil
	}
	n, err := t.count(gap, *allowance)
	if *allowance -= n; *allowance == 0 {
		return errBehind
	}
	return err
}

// timeOf returns the time of record i within a span, or its end if that was pruned.
func (t tables) timeOf(within span, i int) (int64, error) {
	return t.number(`SELECT coalesce((SELECT time_ns`+inSpan+` LIMIT 1 OFFSET ?), ?)`, t.tenant, within.first, within.last, int64(i), within.last)
}

// records visits, oldest first, as much of each record within a span as [keysOf] needs.
func (t tables) records(within span, visit func(nanos int64, r *payloadlog.Record)) error {
	var nanos int64
	var r payloadlog.Record
	type text = auditsql.Text
	columns := []any{
		&nanos, (*text)(&r.Client), (*text)(&r.Tool), (*text)(&r.ToolID), (*text)(&r.PublisherID), (*text)(&r.Outcome),
		(*text)(&r.CorrelationID), (*text)(&r.ApprovalID), (*text)(&r.Subject), (*text)(&r.KeyID),
	}
	return t.tx.Run(`SELECT time_ns, client, tool, tool_id, publisher_id, outcome, correlation_id, approval_id, subject, key_id`+inSpan,
		[]any{t.tenant, within.first, within.last}, func(scan auditsql.Scan) error {
			err := scan(columns...)
			if err == nil {
				visit(nanos, &r)
			}
			return err
		})
}

// writtenLate returns the notes that may overlap a summary, or errBehind if they reach a limit.
func (t tables) writtenLate(limit int) (spanSet, error) {
	spans, err := t.spans(selectWrittenLate, t.tenant, t.tenant, int64(limit))
	if len(spans) == limit {
		return nil, errBehind
	}
	return newSpanSet(spans), err
}

// takeWritten deletes the notes, and returns them.
func (t tables) takeWritten() (spanSet, error) {
	spans, err := t.spans(`DELETE FROM {schema}.mcpgov_audit_written WHERE tenant = ? RETURNING first_ns, last_ns`, t.tenant)
	return newSpanSet(spans), err
}

func (t tables) spans(query string, args ...any) (spans []span, err error) {
	err = t.tx.Run(query, args, func(scan auditsql.Scan) error {
		var s span
		err := scan(&s.first, &s.last)
		spans = append(spans, s)
		return err
	})
	return spans, err
}

// summaries returns the newest few on a level that begin within a span, with the page of each term.
func (t tables) summaries(level int, within span, terms []term) (found []summary, err error) {
	var args []any
	for _, term := range terms {
		args = append(args, int64(term))
	}
	err = t.tx.Run(`SELECT first_ns, last_ns, starts`+strings.Repeat(selectPage, len(terms))+`
		FROM {schema}.mcpgov_audit_summaries AS s WHERE tenant = ? AND level = ? AND first_ns BETWEEN ? AND ? ORDER BY first_ns DESC LIMIT ?`,
		append(args, t.tenant, int64(level), within.first, within.last, int64(summariesPerRead)), func(scan auditsql.Scan) error {
			s := summary{level: level, pages: make([][]byte, len(terms))}
			var starts []byte
			columns := []any{&s.first, &s.last, &starts}
			for i := range terms {
				columns = append(columns, &s.pages[i])
			}
			err := scan(columns...)
			for ; len(starts) >= 8; starts = starts[8:] {
				s.starts = append(s.starts, int64(binary.BigEndian.Uint64(starts)))
			}
			found = append(found, s)
			return err
		})
	return found, err
}

// entries returns a summary's keys in order, each with the same parts.
func (t tables) entries(s summary, parts uint32) (entries []entry, err error) {
	err = t.tx.Run(`SELECT entries FROM {schema}.mcpgov_audit_pages`+ofSummary+` ORDER BY first_term`,
		[]any{t.tenant, int64(s.level), s.first}, func(scan auditsql.Scan) error {
			var page []byte
			err := scan(&page)
			for e := range entriesOf(page) {
				entries = append(entries, entry{e.key, parts})
			}
			return err
		})
	return entries, err
}

func (t tables) add(s summary, entries []entry) error {
	var starts []byte
	for _, start := range s.starts {
		starts = binary.BigEndian.AppendUint64(starts, uint64(start))
	}
	if err := t.exec(`INSERT INTO {schema}.mcpgov_audit_summaries (tenant, level, first_ns, last_ns, starts) VALUES (?, ?, ?, ?, ?)`,
		t.tenant, int64(s.level), s.first, s.last, starts); err != nil {
		return err
	}
	const row, width = `(?, ?, ?, ?, ?)`, 5
	var values []any
	for first, page := range pagesOf(entries) {
		values = append(values, t.tenant, int64(s.level), s.first, int64(first), page)
	}
	for args := range slices.Chunk(values, pagesPerInsert*width) {
		if err := t.exec(`INSERT INTO {schema}.mcpgov_audit_pages (tenant, level, first_ns, first_term, entries) VALUES `+
			row+strings.Repeat(`, `+row, len(args)/width-1), args...); err != nil {
			return err
		}
	}
	return nil
}

func (t tables) drop(summaries []summary) error {
	for _, s := range summaries {
		for _, table := range [...]string{`mcpgov_audit_summaries`, `mcpgov_audit_pages`} {
			if err := t.exec(`DELETE FROM {schema}.`+table+ofSummary, t.tenant, int64(s.level), s.first); err != nil {
				return err
			}
		}
	}
	return nil
}
