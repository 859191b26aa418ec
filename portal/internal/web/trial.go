package web

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/registry/problem"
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

// A trial is what saving a draft would have done to recent calls.
type trial struct {
	// Replay is nil if the calls could not be replayed.
	*mcpgov.Replay
	Tenant string
	// Confirmation is the action that saves this draft, and no other, without a trial.
	Confirmation string
}

// tryFirst returns the trial to show in place of saving an object, or nil to go on and save
// it. There is one if the form asks for it, or if a call might fare otherwise. The error
// is that the object cannot be saved.
func tryFirst[T any](v *visit, tenant string, of func(*toolset.Admin) toolset.Collection[T], object T) (*trial, error) {
	draft, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	t := &trial{Tenant: tenant, Confirmation: fmt.Sprintf("save-tried %x", sha256.Sum256(draft))}
	actions := v.r.PostForm["do"]
	if slices.Contains(actions, t.Confirmation) {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(v.ctx(), trialTimeout)
	defer cancel()
	var refused error
	t.Replay, err = v.Gateway.Replay(ctx, v.actor, tenant, mcpgov.ReplayOptions{Period: trialPeriod, Limit: trialCalls}, func(a *toolset.Admin) error {
		refused = saveObject(v, of(a), object)
		return refused
	})
	if _, invalid := errors.AsType[problem.List](err); invalid || errors.Is(err, problem.ErrForbidden) || refused != nil && ctx.Err() == nil {
		return nil, err
	}
	if err != nil {
		v.Logger.Warn("mcpgov: a draft could not be tried on past calls", "tenant", tenant, "error", err)
	} else if t.Total() == 0 && !slices.Contains(actions, "try") {
		return nil, nil
	}
	return t, nil
}

// Headline says the gravest of what would have happened.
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
