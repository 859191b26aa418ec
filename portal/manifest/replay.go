package manifest

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
)

// A replayer tries a run's plan on the recorded calls of a period, unless that is zero.
type replayer struct {
	*run
	period time.Duration
	result *mcpgov.Replay
}

// transaction returns [txn.Scope.Plan], inside [mcpgov.Gateway.Replay] so that both are of one transaction.
func (r *replayer) transaction() transaction {
	if r.period == 0 {
		return txn.Scope.Plan
	}
	return func(_ txn.Scope, ctx context.Context, role access.Role, fn func(*txn.Tx) error) (err error) {
		r.result, err = r.gw.Replay(ctx, r.actor, r.Tenant, mcpgov.ReplayOptions{Period: r.period}, func(a *toolset.Admin) error {
			return txn.Of(a).View(ctx, role, fn)
		})
		return err
	}
}

// maxReplayLines is how many tools, and how many clients, a terminal is shown.
const maxReplayLines = 20

// writeReplay gives the lines of a replay, which may be nil.
func writeReplay(r *mcpgov.Replay, line func(string)) {
	if r == nil {
		return
	}
	line(fmt.Sprintf("Calls replayed since %s: %d, of which %s.", r.Since.Format(time.RFC3339), r.Calls, countsInWords(r.ReplayCounts)))
	groups := func(noun string, groups []mcpgov.ReplayGroup) {
		for _, g := range groups[:min(len(groups), maxReplayLines)] {
			line(fmt.Sprintf("    %s %s: %s", noun, g.Name, countsInWords(g.ReplayCounts)))
		}
		if more := len(groups) - maxReplayLines; more > 0 {
			line(fmt.Sprintf("    other %ss: %d", noun, more))
		}
	}
	groups("tool", r.Tools)
	groups("client", r.Clients)
	for _, e := range r.Examples {
		line(strings.TrimSuffix(fmt.Sprintf("    %s: %s by %s (%s): %s", e.Verdict, e.Tool, e.Client, e.ExecutionID, e.Reason), ": "))
	}
}

func countsInWords(c mcpgov.ReplayCounts) string {
	var words []string
	add := func(calls int, what string) {
		if calls > 0 {
			words = append(words, fmt.Sprintf("%d %s", calls, what))
		}
	}
	add(c.NewlyRefused, "newly refused")
	add(c.NewlyHeld, "newly held for approval")
	add(c.NewlyAllowed, "newly allowed")
	add(c.Undecidable, "undecidable")
	return cmp.Or(strings.Join(words, ", "), "none would fare otherwise")
}
