package roster

import (
	"slices"
	"time"

	"github.com/mcpgov/mcpgov/internal/txn"
)

// A Quarantine is a record of its own, so that it outlives the rows it covers
// and no write to a row can undo it. Its object is named after the tool that
// Security set offline.
type Quarantine struct {
	Reason string    `json:"reason"`
	Actor  string    `json:"actor"`
	Since  time.Time `json:"since"`
	// Tools are the UUIDs that it covers. The first is the tool that was set offline.
	Tools []string `json:"tools"`
	// Operations are all that the first tool has reached since. A tool that comes
	// to reach one of them joins Tools.
	Operations []string `json:"operations"`
}

// Quarantines returns the table of quarantines.
func Quarantines() txn.Table[Quarantine] { return txn.Table[Quarantine]{Kind: txn.Quarantine} }

// Covering returns the quarantines that cover the tool, oldest first.
func Covering(tx *txn.Tx, toolID string) ([]txn.Object[Quarantine], error) {
	all, err := Quarantines().All(tx)
	return slices.DeleteFunc(all, func(q txn.Object[Quarantine]) bool { return !slices.Contains(q.Value.Tools, toolID) }), err
}

// SetOffline quarantines the tool and its peers. If the tool is covered already,
// that record takes the new reason and the peers.
func SetOffline(tx *txn.Tx, t Tool, reason string, peerIDs []string) error {
	covering, err := Covering(tx, t.ID)
	if err != nil {
		return err
	}
	var before *Quarantine
	q := txn.Object[Quarantine]{ID: txn.NewID(), Name: t.Name, Value: Quarantine{Actor: tx.Actor.Name, Since: tx.Now}}
	if len(covering) > 0 {
		q, before = covering[0], &covering[0].Value
	}
	q.Value.Reason = reason
	q.Value.Tools = with(with(q.Value.Tools, t.ID), peerIDs...)
	q.Value.Operations = with(q.Value.Operations, t.Value.Operation)
	if before != nil && txn.Same(*before, q.Value) {
		return nil
	}
	if _, err := Quarantines().Put(tx, q); err != nil {
		return err
	}
	return txn.Record(tx, securityChange("quarantine", t.Name), before, &q.Value)
}

// SetOnline lifts every quarantine that covers the tool, and reports whether there was one.
func SetOnline(tx *txn.Tx, toolID string) (lifted bool, err error) {
	covering, err := Covering(tx, toolID)
	if err != nil {
		return false, err
	}
	for _, q := range covering {
		if err := Quarantines().Delete(tx, q.ID); err != nil {
			return false, err
		}
		if err := txn.Record(tx, securityChange("lift", q.Name), &q.Value, nil); err != nil {
			return false, err
		}
	}
	return len(covering) > 0, nil
}

// Clear deletes a row. Any quarantine of it stays.
func Clear(tx *txn.Tx, t Tool) error {
	if err := Tools().Delete(tx, t.ID); err != nil {
		return err
	}
	rules, err := t.Value.Rules.Named(tx)
	if err != nil {
		return err
	}
	return txn.Record(tx, change("clear", t), &rules, nil)
}

// extendQuarantines makes each quarantine follow its tool to a new operation,
// and cover the tools that come to reach one of its operations.
func extendQuarantines(tx *txn.Tx, changed []step) error {
	all, err := Quarantines().All(tx)
	if err != nil {
		return err
	}
	for _, q := range all {
		before := q.Value
		for _, s := range changed {
			if s.after.ID == q.Value.Tools[0] {
				q.Value.Operations = with(q.Value.Operations, s.after.Value.Operation)
			}
		}
		for _, s := range changed {
			was, row := s.before.Value, s.after.Value
			arrives := row.Active && (!was.Active || was.Operation != row.Operation)
			if arrives && slices.Contains(q.Value.Operations, row.Operation) {
				q.Value.Tools = with(q.Value.Tools, s.after.ID)
			}
		}
		if txn.Same(before, q.Value) {
			continue
		}
		if _, err := Quarantines().Put(tx, q); err != nil {
			return err
		}
		if err := txn.Record(tx, securityChange("extend", q.Name), &before, &q.Value); err != nil {
			return err
		}
	}
	return nil
}

func securityChange(action, name string) txn.Change {
	return txn.Change{Action: action, Kind: txn.Quarantine, Name: name}
}

// with returns a copy of set that also holds the items that are not empty.
func with(set []string, items ...string) []string {
	set = slices.Clone(set)
	for _, item := range items {
		if item != "" && !slices.Contains(set, item) {
			set = append(set, item)
		}
	}
	return set
}
