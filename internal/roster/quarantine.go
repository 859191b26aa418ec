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
	// Follows is where the tools that Security set offline lead, and have led since.
	Follows []Lead `json:"follows"`
	// Operations are all that those leads have reached. A tool that comes to reach
	// one of them joins Tools.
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
	q.Value.Follows = with(q.Value.Follows, leadOf(t))
	q.Value.Operations = with(q.Value.Operations, t.Value.Operation)
	// A selected tool's operation is current, so its mapping, however large, need not be read.
	if !t.Value.Selected || before != nil {
		if q.Value, err = q.Value.extended(tx, nil); err != nil {
			return err
		}
	}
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

func securityChange(action, name string) txn.Change {
	return txn.Change{Action: action, Kind: txn.Quarantine, Name: name}
}

// with returns a copy of set that also holds the items that are not zero.
func with[T comparable](set []T, items ...T) []T {
	var zero T
	set = slices.Clone(set)
	for _, item := range items {
		if item != zero && !slices.Contains(set, item) {
			set = append(set, item)
		}
	}
	return set
}
