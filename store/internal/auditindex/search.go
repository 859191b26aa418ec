package auditindex

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store/internal/cursor"
)

// maxUnsummarized is how many records a query scans before it would rather summarize
// them. Appending alone leaves fewer.
const maxUnsummarized = 8 * leafRecords

var (
	errBehind = errors.New("too many records have no summary")
	errEnough = errors.New("the page is full")
)

// Helps reports whether q needs more than the indexes by time and execution ID.
func Helps(q payloadlog.Query) bool {
	return q.ExecutionID == "" && (q.Tool != "" || q.Client != "" || q.Outcome != "" || q.CorrelationID != "" || q.ApprovalID != "" ||
		q.Subject != "" || q.KeyID != "" || len(q.KeyIDs) > 0 || len(q.Clients) > 0 || len(q.Outcomes) > 0 || q.PublisherIDs != nil)
}

// Select returns the records that match q, newest first. If there are more than its
// limit, it returns at least one more.
func (x *Index) Select(ctx context.Context, q payloadlog.Query) ([]payloadlog.Record, error) {
	found, err := x.search(ctx, q, maxUnsummarized)
	if errors.Is(err, errBehind) {
		_, _ = x.summarize(ctx, q.Tenant, math.MaxInt, true) // A full disk must not hide the records.
		return x.search(ctx, q, noLimit)
	}
	return found, err
}

// A search is one attempt at a query.
type search struct {
	walk
	query  payloadlog.Query
	filter filter
	bounds span  // of the query
	after  int64 // the time of its cursor, if it has one
	found  []payloadlog.Record
}

func (x *Index) search(ctx context.Context, q payloadlog.Query, allowance int) ([]payloadlog.Record, error) {
	s := &search{query: q, filter: newFilter(q), bounds: allTime}
	if !q.Since.IsZero() {
		s.bounds.first = cursor.Nanos(q.Since)
	}
	if q.After != "" {
		after, err := cursor.Parse(q.After)
		if err != nil {
			return nil, err
		}
		s.after, s.bounds.last = after.Nanos, after.Nanos
	}
	if !q.Until.IsZero() {
		until := cursor.Nanos(q.Until)
		if until == math.MinInt64 {
			return nil, nil
		}
		s.bounds.last = min(s.bounds.last, until-1)
	}
	err := x.db.Read(ctx, func(tx Tx) (err error) {
		t := tables{tx, q.Tenant}
		s.walk = walk{tables: t, terms: s.filter.terms, summary: s.descend, gap: func(gap span) error {
			if err := t.charge(gap, &allowance); err != nil {
				return err
			}
			return s.scan(gap)
		}}
		if s.written, err = t.writtenLate(allowance); err != nil {
			return err
		}
		return s.visit(topLevel, s.bounds)
	})
	if err != nil && !errors.Is(err, errEnough) {
		return nil, err
	}
	return s.found, nil
}

// descend visits each run of a summary's parts that may hold a match, newest first.
func (s *search) descend(sum summary) error {
	parts := s.filter.parts(sum.pages)
	for j := len(sum.starts) - 1; j >= 0; j-- {
		if parts&(1<<j) == 0 {
			continue
		}
		i := j
		for i > 0 && parts&(1<<(i-1)) != 0 {
			i--
		}
		if err := s.visit(sum.level-1, sum.part(i, j)); err != nil {
			return err
		}
		j = i
	}
	return nil
}

func (s *search) visit(level int, within span) error {
	switch within.last = min(within.last, s.bounds.last); {
	case within.first > within.last:
		return nil
	case level < 0:
		return s.scan(within)
	}
	return s.run(level, within)
}

// scan adds the matches within a span. It gives the statement one upper bound, since
// a database that is given two may seek to the wrong one.
func (s *search) scan(within span) error {
	q := s.query
	q.Since, q.Until = time.Unix(0, within.first), time.Time{}
	if (q.After == "" || within.last < s.after) && within.last < math.MaxInt64 {
		q.After, q.Until = "", time.Unix(0, within.last+1)
	}
	if q.Limit > 0 {
		q.Limit = max(1, q.Limit-len(s.found))
	}
	records, err := s.tx.Select(q)
	if s.found = append(s.found, records...); err == nil && q.Limit > 0 && len(s.found) > s.query.Limit {
		return errEnough
	}
	return err
}

// checkCurrent returns errBehind if some query would.
func (t tables) checkCurrent() (err error) {
	allowance := maxUnsummarized
	w := walk{tables: t, summary: func(summary) error { return nil }, gap: func(gap span) error { return t.charge(gap, &allowance) }}
	if w.written, err = t.writtenLate(allowance); err != nil {
		return err
	}
	return w.run(topLevel, allTime)
}
