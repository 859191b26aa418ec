package toolrows

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/source/operation"
)

// A Coverage says what a tenant's quarantines stop. A quarantine lists some tools,
// and catches any other tool's request for one of its operations, however the host
// and the path are spelt. It never changes.
type Coverage struct {
	listed     map[string][]*Record
	operations []offlineOperation
}

type offlineOperation struct {
	CaughtOperation
	exempt []operation.Pattern
}

// A CaughtOperation is a quarantined operation that some requests reach, if their host and
// the operation's are one server.
type CaughtOperation struct {
	Record    *Record
	Operation string
	Pattern   operation.Pattern
}

// NewCoverage returns the coverage of the records, which are oldest first.
func NewCoverage(records []Record, published Published) *Coverage {
	c := &Coverage{listed: map[string][]*Record{}}
	for _, r := range records {
		for _, id := range r.Value.Tools {
			c.listed[id] = append(c.listed[id], &r)
		}
		q, exempt := r.Value, r.Value.exempt(published)
		if q.Spans == nil {
			q.Spans = q.spans(published)
		}
		for _, name := range q.Operations {
			for _, p := range q.patterns(name) {
				c.operations = append(c.operations, newOfflineOperation(CaughtOperation{&r, name, p}, exempt))
			}
		}
	}
	return c
}

func newOfflineOperation(c CaughtOperation, exempt []string) offlineOperation {
	o := offlineOperation{CaughtOperation: c}
	for _, other := range exempt {
		if p := operation.Parse(other); p.Method == c.Pattern.Method && !c.Pattern.EndsWith(p.Path) {
			o.exempt = append(o.exempt, p)
		}
	}
	return o
}

// ReadCoverage returns the coverage of the transaction's tenant.
func ReadCoverage(tx *txn.Tx) (*Coverage, error) {
	records, err := Quarantines().All(tx)
	if err != nil {
		return nil, err
	}
	return NewCoverage(records, publishedIn(tx)), nil
}

// Catches returns the operations that overlap the requests of a tool. A quarantine
// lets through the tools that Security has released from it, and the peers that
// Security left online: a tool that reaches one of its operations is otherwise listed.
func (c *Coverage) Catches(t StoredRow, requests operation.Pattern) (catches []CaughtOperation) {
	for _, o := range c.operations {
		if !o.Pattern.Overlaps(requests) || slices.ContainsFunc(o.exempt, func(p operation.Pattern) bool { return requests.EndsWith(p.Path) }) {
			continue
		}
		q, own := o.Record.Value, t.Value.Operation
		peer := o.Operation == own && operation.Spans(o.Pattern.Path) ||
			slices.Contains(q.Operations, own) && operation.Fits(operation.Parse(own).Path, requests.Path)
		// Content that this version does not know may put a limit on a release.
		released := o.Record.Unknown == nil && slices.Contains(q.Released, Release{t.ID, own})
		if !peer && !released {
			catches = append(catches, o.CaughtOperation)
		}
	}
	return catches
}

// A Cover says how one quarantine stops a tool.
type Cover struct {
	Record *Record
	// Caught says why, for a tool that the record does not list.
	Caught string
	// Partial reports that only some calls are refused, so that the tool is online.
	Partial bool
}

// Covers returns a cover for each quarantine that stops a tool, or some of its calls.
func (c *Coverage) Covers(ctx context.Context, t StoredRow, hosts *operation.Hosts) (covers []Cover) {
	for _, r := range c.listed[t.ID] {
		covers = append(covers, Cover{Record: r})
	}
	if !t.Value.Active || len(c.operations) == 0 {
		return covers
	}
	overrides := strings.Fields(t.Value.Overrides)
	for i, own := range operation.Parse(t.Value.Operation).Overridden(overrides) {
		for _, catch := range c.Catches(t, own) {
			why, err := catch.Why(ctx, own.Host, hosts)
			if err != nil {
				why = fmt.Sprintf("it may reach %s, and the addresses cannot be compared (%v)", catch.Operation, err)
			}
			// A call may leave an override out.
			covers = withCover(covers, Cover{catch.Record, why, err != nil || i > 0 || !catch.Pattern.Holds(own)})
		}
	}
	return covers
}

// withCover adds the cover of a caught tool, and keeps the fullest for each record.
func withCover(covers []Cover, c Cover) []Cover {
	switch i := slices.IndexFunc(covers, func(other Cover) bool { return other.Record == c.Record }); {
	case c.Caught == "":
	case i < 0:
		return append(covers, c)
	case covers[i].Partial:
		covers[i] = c
	}
	return covers
}

// Offline reports whether every call of a tool is known to be stopped, without
// looking up any name.
func (c *Coverage) Offline(t StoredRow) bool {
	return slices.ContainsFunc(c.Covers(context.Background(), t, &operation.Hosts{}), func(c Cover) bool { return !c.Partial })
}

// Why says how a request to the host reaches the operation, or returns "" if it
// goes to another server. The error is a lookup that failed.
func (c CaughtOperation) Why(ctx context.Context, host string, hosts *operation.Hosts) (string, error) {
	if host == c.Pattern.Host {
		return "its request fits " + c.Operation, nil
	}
	shared, err := hosts.Shared(ctx, host, c.Pattern.Host)
	if !shared.IsValid() {
		return "", err
	}
	return fmt.Sprintf("its request fits %s, and %s is the same server (%s)", c.Operation, host, shared), nil
}
