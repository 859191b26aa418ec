package mcpgov

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/serve/replay"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset"
)

// ReplayOptions choose the calls that [Gateway.Replay] tries a change on.
type ReplayOptions struct {
	// Period is how far back to go. It is required.
	Period time.Duration
	// Limit is the most calls to replay, from the latest. Zero means no limit.
	Limit int
}

// Replay tries a change on recorded calls, and returns those that it would treat otherwise than
// the present configuration does. Change edits the tenant as in [toolset.Admin.Atomically],
// and its error is returned. Nothing is saved, sent, counted or recorded, and no lock is taken.
//
// The calls are those that [Gateway.Audit] shows the actor, so a viewer is refused. For an admin,
// a call of a name that no tool had also counts, though as no example, if the change concerns a tool of that name.
//
// A call is decided with the claims in its record, even if its key is gone. Its repeats for one
// approval count once. One that was refused before its arguments were checked, and whose record
// lacks them, counts as allowed once no policy stops it, though its arguments may be invalid.
func (g *Gateway) Replay(ctx context.Context, actor access.Actor, tenant string, opts ReplayOptions, change func(*toolset.Admin) error) (*Replay, error) {
	role := reviewerRole(actor)
	if err := cmp.Or(actor.Require(role, tenant), opts.validate()); err != nil {
		return nil, err
	}
	served, err := g.catalog.Snapshot(ctx, tenant)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	now := time.Now().UTC()
	q := payloadlog.Query{Tenant: tenant, Since: now.Add(-opts.Period), OmitResponse: true}
	var comparison *replay.Replay
	admin := g.Admin(actor, tenant)
	err = txn.Of(admin).Plan(store.WithViewHint(ctx, store.ViewHint{Long: true}), role, func(tx *txn.Tx) error {
		clients, err := tx.ClientNames()
		if err == nil && role == access.Publisher && !actor.Has(access.Admin, tenant) {
			q.PublisherIDs, err = tx.Managed()
		}
		if err == nil {
			err = change(txn.Within(admin, tx))
		}
		if err != nil {
			return err
		}
		present, planned, err := g.catalog.Planned(served, tx)
		comparison = replay.New(present, planned, clients, g.conditions)
		return err
	})
	if err != nil {
		return nil, err
	}

	t := newReplayTally(q.Since)
	for r, err := range replay.Records(ctx, g.audit, q) {
		if err != nil {
			return nil, fmt.Errorf("reading the audit log: %w", err)
		}
		if !comparison.Counts(r) {
			continue
		}
		if t.Limited = opts.Limit > 0 && t.Calls == opts.Limit; t.Limited {
			break
		}
		readable := role == access.Security || r.PublisherID != ""
		if finding, changed := comparison.Compare(ctx, r); changed {
			t.add(r, finding, readable)
		} else if readable {
			t.Calls++
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return t.result(), nil
}

func (o ReplayOptions) validate() error {
	var problems problem.List
	if o.Period <= 0 {
		problems.Addf("replay", "needs a period to go back, such as 24h or 7d")
	}
	if o.Limit < 0 {
		problems.Addf("limit", "cannot be negative")
	}
	return problems.Err()
}

// A Replay is what a change would do to recorded calls.
type Replay struct {
	// Since is the start of the period.
	Since time.Time `json:"since"`
	// Calls is how many were replayed. Limited reports that the period has more.
	Calls   int  `json:"calls"`
	Limited bool `json:"limited,omitempty"`
	ReplayCounts
	// Tools and Clients are those that have calls in the counts, the most first.
	Tools   []ReplayGroup `json:"tools"`
	Clients []ReplayGroup `json:"clients"`
	// Examples are the latest such call of each tool and client, up to ten for each verdict.
	Examples []ReplayExample `json:"examples"`
}

// ReplayCounts count the recorded calls that a change would treat differently, by their new [Verdict].
type ReplayCounts struct {
	NewlyRefused int `json:"newlyRefused"`
	NewlyAllowed int `json:"newlyAllowed"`
	NewlyHeld    int `json:"newlyHeld"`
	Undecidable  int `json:"undecidable"`
}

// Total returns the sum of the counts.
func (c ReplayCounts) Total() int {
	return c.NewlyRefused + c.NewlyAllowed + c.NewlyHeld + c.Undecidable
}

// A ReplayGroup holds the counts of one tool or client, under its present name.
type ReplayGroup struct {
	Name string `json:"name"`
	ReplayCounts
}

// A ReplayExample is one recorded call that the change would treat differently.
type ReplayExample struct {
	// ExecutionID is that of its audit record.
	ExecutionID string    `json:"executionId"`
	Time        time.Time `json:"time"`
	Tool        string    `json:"tool"`
	Client      string    `json:"client"`
	Subject     string    `json:"subject,omitempty"`
	Verdict     Verdict   `json:"verdict"`
	// Reason quotes no argument's value. It is empty for a call that would be allowed.
	Reason string `json:"reason,omitempty"`
}

// A Verdict is what a changed configuration would do with a recorded call.
type Verdict string

// The verdicts of a [Replay].
const (
	// VerdictRefused is for an unknown or withheld tool, invalid arguments, or a policy's condition.
	VerdictRefused = Verdict(replay.Refused)
	// VerdictAllowed is for a call that goes on to rate limits, interceptors and its service.
	VerdictAllowed = Verdict(replay.Allowed)
	// VerdictHeld is for a call that waits for approval.
	VerdictHeld = Verdict(replay.Held)
	// VerdictUndecidable is for a call whose record lacks arguments or claims that the change makes matter.
	VerdictUndecidable = Verdict(replay.Undecidable)
)

// maxReplayExamples is for each verdict.
const maxReplayExamples = 10

// A replayTally adds up findings.
type replayTally struct {
	Replay
	tools, clients map[string]ReplayCounts
	examples       map[Verdict][]ReplayExample
}

func newReplayTally(since time.Time) *replayTally {
	return &replayTally{Replay{Since: since}, map[string]ReplayCounts{}, map[string]ReplayCounts{}, map[Verdict][]ReplayExample{}}
}

func (t *replayTally) add(r *payloadlog.Record, f replay.Finding, readable bool) {
	v := Verdict(f.Verdict)
	t.Calls++
	t.ReplayCounts, t.tools[f.Tool], t.clients[f.Client] = t.with(v), t.tools[f.Tool].with(v), t.clients[f.Client].with(v)
	alike := func(e ReplayExample) bool { return e.Tool == f.Tool && e.Client == f.Client }
	if examples := t.examples[v]; readable && len(examples) < maxReplayExamples && !slices.ContainsFunc(examples, alike) {
		t.examples[v] = append(examples, ReplayExample{r.ExecutionID, r.Time, f.Tool, f.Client, r.Subject, v, f.Reason})
	}
}

// with returns the counts with one more call.
func (c ReplayCounts) with(v Verdict) ReplayCounts {
	switch v {
	case VerdictRefused:
		c.NewlyRefused++
	case VerdictAllowed:
		c.NewlyAllowed++
	case VerdictHeld:
		c.NewlyHeld++
	case VerdictUndecidable:
		c.Undecidable++
	}
	return c
}

func (t *replayTally) result() *Replay {
	t.Tools, t.Clients, t.Examples = mostFirst(t.tools), mostFirst(t.clients), []ReplayExample{}
	for _, v := range []Verdict{VerdictRefused, VerdictHeld, VerdictAllowed, VerdictUndecidable} {
		t.Examples = append(t.Examples, t.examples[v]...)
	}
	return &t.Replay
}

func mostFirst(counts map[string]ReplayCounts) []ReplayGroup {
	groups := make([]ReplayGroup, 0, len(counts))
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		groups = append(groups, ReplayGroup{name, counts[name]})
	}
	slices.SortStableFunc(groups, func(a, b ReplayGroup) int { return cmp.Compare(b.Total(), a.Total()) })
	return groups
}
