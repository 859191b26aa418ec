package web

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/toolset"
)

// A draft is tried on so many of a week's calls, and for so long, that saving stays quick.
const (
	trialPeriod  = 7 * 24 * time.Hour
	trialCalls   = 100_000
	trialTimeout = 20 * time.Second
	// trialRows is how many tools, and how many clients, are shown.
	trialRows = 10
)

// A trial is what saving a change would do: its plan, and how recent calls would have fared.
type trial struct {
	// Plan is nil if it could not be made.
	Plan *plan
	// Replay is nil if no calls were replayed. ReplayFailed reports that they should have been.
	*mcpgov.Replay
	ReplayFailed bool
	Tenant       string
	// Asked is set if the form wanted only a trial. Renewed is set if it confirmed another plan than this.
	Asked, Renewed bool
	// Question is zero for a trial that is shown within its form.
	Question question
}

const confirmationVerb = "save-tried "

// Confirmation returns the action that saves a change with this plan, and no other.
func (t *trial) Confirmation() string {
	if t.Plan == nil {
		return confirmationVerb + "unplanned"
	}
	return confirmationOf(t.Plan.Changes, t.Plan.Warnings)
}

// confirmationOf returns the action that agrees to what a page has shown, and to nothing else.
func confirmationOf(shown ...any) string {
	text, _ := json.Marshal(shown) // They hold only text and numbers.
	return fmt.Sprintf("%s%x", confirmationVerb, sha256.Sum256(text))
}

func isConfirmation(action string) bool { return strings.HasPrefix(action, confirmationVerb) }

// replay tries the change on recent calls, if any could fare otherwise.
func (t *trial) replay(v *visit, change func(*toolset.Admin) error) {
	if !t.Asked && t.Plan != nil && !slices.ContainsFunc(t.Plan.Changes, func(c manifest.Change) bool { return c.Breaking || len(c.Loosens) > 0 }) {
		return
	}
	ctx, cancel := context.WithTimeout(v.ctx(), trialTimeout)
	defer cancel()
	var err error
	if t.Replay, err = v.Gateway.Replay(ctx, v.actor, t.Tenant, mcpgov.ReplayOptions{Period: trialPeriod, Limit: trialCalls}, change); err != nil {
		v.Logger.Warn("mcpgov: a draft could not be tried on past calls", "tenant", t.Tenant, "error", err)
		t.ReplayFailed = true
	}
}

// Harmless reports that the change is shown only because the form asked for that.
func (t *trial) Harmless() bool {
	return t.Plan != nil && t.Plan.Harmless() && t.Replay != nil && t.Total() == 0
}

// Headline says the gravest of what would have happened to past calls.
func (t *trial) Headline() string {
	among := "of last week's calls"
	if t.Replay != nil && t.Limited {
		among = fmt.Sprintf("of the latest %d calls", t.Calls)
	}
	switch {
	case t.Replay == nil:
		return "This could not be tried on last week's calls"
	case t.NewlyRefused > 0:
		return fmt.Sprintf("This would have refused %d %s", t.NewlyRefused, among)
	case t.NewlyHeld > 0:
		return fmt.Sprintf("This would have held %d %s for approval", t.NewlyHeld, among)
	case t.NewlyAllowed > 0:
		return fmt.Sprintf("This would have allowed %d more %s", t.NewlyAllowed, among)
	case t.Undecidable > 0:
		return fmt.Sprintf("This might have changed %d %s", t.Undecidable, among)
	case t.Calls == 0:
		return "There were no calls last week to try this on"
	}
	return "This would have changed none " + among
}

// A trialColumn is one of the four counts.
type trialColumn struct {
	Title string
	Of    func(mcpgov.ReplayCounts) int
}

// Columns returns those that are not zero throughout.
func (t *trial) Columns() []trialColumn {
	return slices.DeleteFunc([]trialColumn{
		{"Newly refused", func(c mcpgov.ReplayCounts) int { return c.NewlyRefused }},
		{"Newly held", func(c mcpgov.ReplayCounts) int { return c.NewlyHeld }},
		{"Newly allowed", func(c mcpgov.ReplayCounts) int { return c.NewlyAllowed }},
		{"Undecidable", func(c mcpgov.ReplayCounts) int { return c.Undecidable }},
	}, func(c trialColumn) bool { return c.Of(t.ReplayCounts) == 0 })
}

// A trialTable is the first rows of the counts by tool or by client.
type trialTable struct {
	Noun string
	Rows []mcpgov.ReplayGroup
	More int
}

// Tables returns those by tool and by client.
func (t *trial) Tables() []trialTable {
	table := func(noun string, groups []mcpgov.ReplayGroup) trialTable {
		shown := min(len(groups), trialRows)
		return trialTable{noun, groups[:shown], len(groups) - shown}
	}
	return []trialTable{table("tool", t.Tools), table("client", t.Clients)}
}
