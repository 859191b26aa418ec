package oversight

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/source/operation"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// A Quarantine is Security's decision to keep an operation offline.
type Quarantine struct {
	// ID and Version name it for [Admin.ForQuarantine]. It has a new version whenever it
	// changes, as when another tool joins it.
	ID      string `json:"id"`
	Version int64  `json:"version"`
	Reason  string `json:"reason"`
	// Actor gave the reason.
	Actor string    `json:"actor"`
	Since time.Time `json:"since"`
	// Tools are the UUIDs that it covers. The first is the tool that was set offline.
	Tools []string `json:"tools"`
	// Operations are all that its endpoint has reached since, as targets and paths changed.
	Operations []string `json:"operations"`
	// Released are the UUIDs of the tools that it caught, and that Security let through.
	Released []string `json:"released,omitempty"`
	// Unknown names any stored content that this version does not know. With some, no tool is let through.
	Unknown string `json:"unknown,omitempty"`

	// Caught is set in the quarantine of a tool that is not among Tools. It says how
	// the tool's requests reach an operation all the same, as by another host name.
	Caught string `json:"caught,omitempty"`
	// Partial reports that only some of that tool's calls are refused.
	Partial bool `json:"partial,omitempty"`
}

func presentCover(c toolrows.Cover) Quarantine {
	v := c.Record.Value
	q := Quarantine{
		ID: c.Record.ID, Version: c.Record.Version, Reason: v.Reason, Actor: v.Actor, Since: v.Since,
		Tools: v.Tools, Operations: v.Operations, Caught: c.Caught, Partial: c.Partial, Unknown: c.Record.Unknown.String(),
	}
	for _, r := range v.Released {
		q.Released = append(q.Released, r.Tool)
	}
	return q
}

// Quarantines returns the tenant's quarantines, oldest first. That includes
// those whose rows have all been cleared.
func (a *Admin) Quarantines(ctx context.Context) ([]Quarantine, error) {
	records, err := txn.Read(ctx, a.scope(), access.Security, toolrows.Quarantines().All)
	all := make([]Quarantine, len(records))
	for i := range records {
		all[i] = presentCover(toolrows.Cover{Record: &records[i]})
	}
	return all, err
}

// QuarantinesOf returns the quarantines that stop a tool, or some of its calls. Those that were made
// for this very tool come first, beginning with the actor's own.
func (a *Admin) QuarantinesOf(ctx context.Context, toolID string) ([]Quarantine, error) {
	var coverage *toolrows.Coverage
	row, err := txn.Read(ctx, a.scope(), access.Security, func(tx *txn.Tx) (_ toolrows.StoredRow, err error) {
		if coverage, err = toolrows.ReadCoverage(tx); err != nil {
			return toolrows.StoredRow{}, err
		}
		row, err := toolrows.Rows().Get(tx, toolID)
		if cleared := (toolrows.StoredRow{ID: toolID}); errors.Is(err, problem.ErrNotFound) && coverage.Offline(cleared) {
			return cleared, nil
		}
		return row, err
	})
	if err != nil {
		return nil, err
	}
	return a.covering(ctx, coverage, row, &operation.Hosts{Resolver: a.scope().Resolver}), nil
}

// covering looks up host names, so it belongs outside a transaction.
func (a *Admin) covering(ctx context.Context, coverage *toolrows.Coverage, row toolrows.StoredRow, hosts *operation.Hosts) (all []Quarantine) {
	for _, c := range coverage.Covers(ctx, row, hosts) {
		all = append(all, presentCover(c))
	}
	slices.SortStableFunc(all, func(p, q Quarantine) int { return cmp.Compare(a.rank(p, row.ID), a.rank(q, row.ID)) })
	return all
}

// rank orders a tool's quarantines by how likely each is the one meant by an actor who names only the tool.
func (a *Admin) rank(q Quarantine, toolID string) int {
	switch {
	case q.Partial:
		return 3
	case slices.Index(q.Tools, toolID) != 0:
		return 2
	case q.Actor != a.scope().Actor.Name:
		return 1
	}
	return 0
}

// ForQuarantine returns an Admin whose [Admin.SetOffline] and [Admin.SetOnline] act on the quarantine
// with the ID, provided that it still has the version. If it has changed or ended since it was read,
// they refuse with [problem.ErrStale]. An empty ID stands for the tool's [Tool.Quarantine], and a zero
// version for any.
func (a *Admin) ForQuarantine(quarantineID string, version int64) *Admin {
	at := *a
	at.quarantine, at.version = quarantineID, version
	return &at
}

// SetOffline quarantines a tool. Once it returns, no later request is sent to
// the tool, at any replica. If the actor has quarantined the tool already, that
// record takes the reason and the peers. To change any other, name it with [Admin.ForQuarantine].
//
// The quarantine also covers any tool that afterwards comes to reach the same
// operation, so its owner cannot sidestep it with a fresh identity. Tools that
// reach it already are left alone unless peerIDs names them; [Admin.Peers] lists them.
// A tool that is no longer active brings along those that have taken its place.
func (a *Admin) SetOffline(ctx context.Context, toolID, reason string, peerIDs ...string) error {
	if a.quarantine == "" && a.version != 0 {
		covering, err := a.QuarantinesOf(ctx, toolID)
		if err != nil {
			return err
		}
		if len(covering) == 0 {
			return errEnded
		}
		a = a.ForQuarantine(covering[0].ID, a.version)
	}
	return a.scope().Update(ctx, access.Security, func(tx *txn.Tx) error {
		tools, err := toolAndPeers(tx, toolID, reason, peerIDs)
		if err != nil {
			return err
		}
		record, err := a.recordFor(tx, tools[0])
		if err != nil {
			return err
		}
		return toolrows.SetOffline(tx, record, a.version, reason, tools...)
	})
}

// toolAndPeers returns the tool and then its peers.
func toolAndPeers(tx *txn.Tx, toolID, reason string, peerIDs []string) ([]toolrows.StoredRow, error) {
	tool, err := toolrows.Rows().Get(tx, toolID)
	if err != nil {
		return nil, err
	}
	var problems problem.List
	if strings.TrimSpace(reason) == "" {
		problems.Addf("reason", "say why the tool is set offline")
	}
	tools := []toolrows.StoredRow{tool}
	for i, id := range peerIDs {
		peer, err := toolrows.Rows().Get(tx, id)
		if txn.Failed(err) {
			return nil, err
		}
		if err != nil || !peer.Value.SameOperation(tool.Value) {
			problems.Addf(fmt.Sprintf("include[%d]", i), "%.100q is not a tool that reaches the same operation", id)
		}
		tools = append(tools, peer)
	}
	return tools, problems.Err()
}

// recordFor returns the quarantine that setting a tool offline adds to.
func (a *Admin) recordFor(tx *txn.Tx, tool toolrows.StoredRow) (toolrows.Record, error) {
	if a.quarantine != "" {
		return named(tx, a.quarantine)
	}
	all, err := toolrows.Quarantines().All(tx)
	for _, r := range all {
		if a.rank(presentCover(toolrows.Cover{Record: &r}), tool.ID) == 0 {
			return r, nil
		}
	}
	return toolrows.NewRecord(tx, tool), err
}

var errEnded = fmt.Errorf("%w: that quarantine has been lifted; read the tool again", problem.ErrStale)

func named(tx *txn.Tx, id string) (toolrows.Record, error) {
	record, err := toolrows.Quarantines().Get(tx, id)
	if errors.Is(err, problem.ErrNotFound) {
		err = errEnded
	}
	return record, err
}

// SetOnline takes a tool out of one quarantine. If the tool is among its Tools,
// the quarantine is lifted, for all of them. A tool that it has only caught is
// released alone, for as long as the tool's operation stays the same.
//
// The quarantine is the one that [Admin.ForQuarantine] names, or else the first of
// [Admin.QuarantinesOf]. If a second is as likely to be meant, the error is a
// [problem.ErrInUse] that lists them. The tool may be one whose row was cleared. If
// it is online, nothing happens.
func (a *Admin) SetOnline(ctx context.Context, toolID string) error {
	covering, err := a.QuarantinesOf(ctx, toolID)
	if err != nil {
		return err
	}
	id := a.quarantine
	if id == "" {
		if id, err = a.choose(covering, toolID); id == "" {
			return err
		}
	}
	err = a.scope().Update(ctx, access.Security, func(tx *txn.Tx) error {
		record, err := named(tx, id)
		if err == nil {
			err = record.CheckVersion(txn.Quarantine, a.version)
		}
		if err != nil {
			return err
		}
		if slices.Contains(record.Value.Tools, toolID) {
			return toolrows.Lift(tx, record)
		}
		if !slices.ContainsFunc(covering, func(q Quarantine) bool { return q.ID == id }) {
			return nil // A release would exempt the tool from a later catch, which nobody has reviewed.
		}
		tool, err := toolrows.Rows().Get(tx, toolID)
		if err != nil {
			return err
		}
		return toolrows.ReleaseTool(tx, record, tool)
	})
	if errors.Is(err, problem.ErrStale) && len(covering) == 0 {
		return nil // It is what was asked for, as after a second submit.
	}
	return err
}

// choose returns the ID of the quarantine that is meant when only a tool is named, or "".
func (a *Admin) choose(covering []Quarantine, toolID string) (string, error) {
	if len(covering) == 0 || covering[0].Partial {
		return "", nil
	}
	if len(covering) == 1 || a.rank(covering[0], toolID) < a.rank(covering[1], toolID) {
		return covering[0].ID, nil
	}
	choices := make([]string, len(covering))
	for i, q := range covering {
		choices[i] = fmt.Sprintf("%s (%s: %.100q)", q.ID, q.Actor, q.Reason)
	}
	return "", fmt.Errorf("the tool is %w by %d quarantines; name the one to lift: %s", problem.ErrInUse, len(covering), strings.Join(choices, ", "))
}
