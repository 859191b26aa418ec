package toolset

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
)

// A Change is one entry of a tenant's administrative history. It is written in
// the transaction of the change itself, and holds no secret.
type Change struct {
	// Revision is shared by the changes of one transaction.
	Revision int64     `json:"revision"`
	Time     time.Time `json:"time"`
	Actor    string    `json:"actor"`
	Action   Action    `json:"action"`
	Kind     Kind      `json:"kind"`
	Name     string    `json:"name"`
	// Before and After are the object in its JSON form, where it existed.
	Before json.RawMessage `json:"before,omitempty"`
	After  json.RawMessage `json:"after,omitempty"`
	// ToolNames has the present names of the tools whose UUIDs are in a quarantine's Before and After.
	ToolNames map[string]string `json:"toolNames,omitempty"`
}

// An Action is what a change does.
type Action string

// The actions.
const (
	ActionCreate     Action = "create"
	ActionUpdate     Action = "update"
	ActionDelete     Action = "delete"
	ActionRename     Action = "rename"     // in a manifest's plan; the history has an update
	ActionRevoke     Action = "revoke"     // a key is stopped for good
	ActionSetRules   Action = "set-rules"  // a tool's own rules change
	ActionClear      Action = "clear"      // an orphaned tool is deleted
	ActionQuarantine Action = "quarantine" // a tool is set offline
	ActionExtend     Action = "extend"     // a quarantine comes to cover more
	ActionLift       Action = "lift"       // a quarantine ends
	ActionRelease    Action = "release"    // a quarantine lets through a tool that it caught
	ActionApprove    Action = "approve"    // a person lets a call that waits be sent
	ActionDeny       Action = "deny"       // a person refuses it
	ActionRestore    Action = "restore"    // a rollback makes the other changes of its revision
)

// History returns a page of the changes that the actor may see, newest first,
// and the cursor of the next page, which is empty on the last. Changes to keys
// are for admins, to quarantines for Security, and to a tool's rules for its
// publisher and Security. Decisions on approval requests are for admins and Security.
func (a *Admin) History(ctx context.Context, page store.Page) (changes []Change, next string, err error) {
	return a.FindChanges(ctx, ChangeQuery{After: page.After, Limit: page.Limit})
}

// ChangeKinds returns the kinds of entry in the history.
func ChangeKinds() []Kind {
	return []Kind{
		KindToolset, KindMapping, KindClient, KindPolicy, KindTarget, KindAuthProfile,
		KindExposure, KindTool, KindKey, KindSecret, KindConnection, KindQuarantine, KindApproval, KindRollback,
	}
}

// A ChangeQuery selects a page of the history. Each filter that is set must match.
type ChangeQuery struct {
	Kind Kind
	// Name finds the changes to the objects that have it, or were deleted with it, under their
	// earlier names too. If there are none, it finds those to the last one that was renamed
	// from it. With [KindKey] it may be a client's name.
	Name  string
	Actor string
	// Since is the earliest time, and Until the one that changes must be before.
	Since, Until time.Time
	// After is the cursor returned with the previous page.
	After string
	// Limit is the most changes to return. Zero means no limit.
	Limit int
}

// FindChanges is [Admin.History] for the changes that match a query.
func (a *Admin) FindChanges(ctx context.Context, q ChangeQuery) (changes []Change, next string, err error) {
	listed := txn.Pager[Change]{Limit: q.Limit}
	filter := txn.Filter{Kind: txn.Kind(q.Kind), Name: q.Name, Actor: q.Actor, Since: q.Since, Until: q.Until}
	err = a.scope().View(ctx, access.Viewer, func(tx *txn.Tx) error {
		if q.Kind != "" && !slices.Contains(ChangeKinds(), q.Kind) {
			return problem.List{{Path: "kind", Message: fmt.Sprintf("%.100q is not a kind of change; use one of %v", q.Kind, ChangeKinds())}}
		}
		for e, err := range tx.Search(audienceOf(tx), filter, q.After) {
			if err != nil {
				return err
			}
			visible, err := maySee(tx, e.Item)
			if err != nil {
				return err
			}
			if !visible {
				continue
			}
			if c, err := a.presentChange(tx, e.Item); err != nil || !listed.Add(e.Cursor, c) {
				return err
			}
		}
		return nil
	})
	return listed.Items, listed.Next, err
}

func (a *Admin) presentChange(tx *txn.Tx, c txn.Change) (_ Change, err error) {
	var names map[string]string
	if c.Kind == txn.Quarantine {
		if names, err = toolNames(tx, c); err != nil {
			return Change{}, err
		}
	}
	// Again, since the rules may be stricter than when it was written.
	c, err = c.Redacted(a.scope().Redactor)
	return Change{c.Revision, c.Time, c.Actor, Action(c.Action), Kind(c.Kind), c.Name, c.Before, c.After, names}, err
}

// audienceOf returns the smallest part of the history that has all that the actor may see.
func audienceOf(tx *txn.Tx) txn.Audience {
	switch {
	case tx.Actor.Has(access.Admin, tx.Tenant):
		return txn.Admins
	case tx.Actor.Has(access.Publisher, tx.Tenant), tx.Actor.Has(access.Security, tx.Tenant):
		return txn.Reviewers
	}
	return txn.Viewers
}

func maySee(tx *txn.Tx, c txn.Change) (bool, error) {
	security := tx.Actor.Has(access.Security, tx.Tenant)
	switch c.Kind {
	case txn.Key, txn.Connection:
		return tx.Actor.Has(access.Admin, tx.Tenant), nil
	case txn.Quarantine:
		return security, nil
	case txn.Approval:
		return security || tx.Actor.Has(access.Admin, tx.Tenant), nil
	case txn.Tool:
		name, err := tx.Name(c.Publisher.Kind, c.Publisher.ID)
		return security || tx.Manages(c.Publisher.Kind, name), err
	}
	return true, nil
}
