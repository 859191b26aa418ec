package rollup

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/payloadlog/usage"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// Report answers the query that a listing was made for. It uses the listing up.
func (c *Counter) Report(ctx context.Context, l *Listing) (report usage.Report, err error) {
	q := l.query
	after, err := base64.RawURLEncoding.DecodeString(q.After)
	if err != nil {
		return report, problem.List{{Path: "after", Message: "is not a cursor that this list returned"}}
	}
	now := time.Now()
	asked, err := periodOf(q, now)
	if err != nil {
		return report, err
	}
	h, complete, err := c.current(ctx, q.Tenant)
	if err != nil {
		return report, err
	}
	book := c.book(q.Tenant)
	p, step := asked.rounded(now)
	report = usage.Report{Since: p.since, Until: p.until, FirstCall: timeOf(h.first), Incomplete: !complete || h.lost > p.since.UnixMicro()}

	if err := book.read(ctx, h, bucket{table: l.table(), span: ever}, l.remember); err != nil {
		return report, err
	}
	l.filter()
	var total tally
	err = book.readPeriod(ctx, h, l.table(), p, func(r row, t *tally) {
		if item := l.item(r); item != nil {
			item.add(t)
			total.add(t)
		}
	})
	if err != nil {
		return report, err
	}
	report.Total = total.figures()
	report.Items, report.Next = l.page(string(after))
	report.Series, err = series(ctx, book, h, l, p, step)
	return report, err
}

// periodOf fills in a query's period. It keeps to times that a call can have, which bounds the series.
func periodOf(q usage.Query, now time.Time) (period, error) {
	p := period{q.Since, q.Until}
	if p.until.IsZero() {
		p.until = now.Add(1)
	} else if limit := now.AddDate(1, 0, 0); p.until.After(limit) {
		p.until = limit
	}
	if p.since.IsZero() {
		p.since = p.until.Add(-usage.DefaultPeriod)
	}
	if epoch := time.Unix(0, 0); p.since.Before(epoch) {
		p.since = epoch
	}
	if !p.since.Before(p.until) {
		return p, problem.List{{Path: "since", Message: "the period must begin before now, and end after 1970"}}
	}
	return p, nil
}

func series(ctx context.Context, book book, h *head, l *Listing, p period, step span) (points []usage.Point, _ error) {
	from, counts := publishers, func(r row) bool { return l.sees(r.publisher) }
	if l.query.Tool != "" || l.query.Client != "" {
		from, counts = l.table(), func(r row) bool { return l.item(r) != nil }
	}
	for part := range p.steps(step) {
		var sum tally
		err := book.readPeriod(ctx, h, from, part, func(r row, t *tally) {
			if counts(r) {
				sum.add(t)
			}
		})
		if err != nil {
			return nil, err
		}
		points = append(points, usage.Point{Since: part.since, Until: part.until, Figures: sum.figures()})
	}
	return points, nil
}

// page returns the items after a place in the query's order, and the next cursor.
func (l *Listing) page(after string) ([]usage.Item, string) {
	placed := map[string]*item{}
	for r, item := range l.items {
		if item.sum != nil {
			item.Figures = item.sum.figures()
		}
		place := fmt.Sprintf("%016x%s\x00%s\x00%s%s%s", math.MaxInt64-rank(&item.Item, l.query.Sort), item.Client, item.Name, r.publisher, r.id, r.key)
		if (item.listed || item.Calls > 0) && place > after {
			placed[place] = item
		}
	}
	page := txn.Pager[usage.Item]{Limit: l.query.Limit, Items: []usage.Item{}}
	for _, place := range slices.Sorted(maps.Keys(placed)) {
		if !page.Add(place, placed[place].Item) {
			break
		}
	}
	return page.Items, base64.RawURLEncoding.EncodeToString([]byte(page.Next))
}

// rank returns what an item is sorted by, greatest first, before its name.
func rank(item *usage.Item, order usage.Order) int64 {
	switch order {
	case usage.SortCalls:
		return item.Calls
	case usage.SortFailures:
		return item.Failures
	case usage.SortLatency:
		return int64(item.Latency.P95)
	case usage.SortSize:
		return item.ResultSize.Mean
	case usage.SortLastUsed:
		return max(item.LastUsed.UnixMicro(), 0)
	}
	return 0
}

func timeOf(microseconds int64) time.Time {
	if microseconds == 0 {
		return time.Time{}
	}
	return time.UnixMicro(microseconds).UTC()
}
