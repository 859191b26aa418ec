package txn

import (
	"encoding/json"
	"fmt"
	"iter"
	"math"
	"time"

	"github.com/mcpgov/mcpgov/store"
)

// A Change is one entry of a tenant's history.
type Change struct {
	Revision int64           `json:"revision"`
	Time     time.Time       `json:"time"`
	Actor    string          `json:"actor"`
	Action   string          `json:"action"`
	Kind     Kind            `json:"kind"`
	Name     string          `json:"name"`
	Before   json.RawMessage `json:"before,omitempty"`
	After    json.RawMessage `json:"after,omitempty"`
	// Publisher owns the tool that a change of kind Tool is about.
	Publisher Owner `json:"publisher,omitzero"`
}

// Record adds a change to the history. It fills in who and when. Before and
// after are the values as users see them, or nil.
func Record[T any](tx *Tx, c Change, before, after *T) (err error) {
	c.Revision, c.Time, c.Actor = tx.revision(), tx.Now, tx.Actor.Name
	if before != nil {
		if c.Before, err = json.Marshal(before); err != nil {
			return err
		}
	}
	if after != nil {
		if c.After, err = json.Marshal(after); err != nil {
			return err
		}
	}
	if c, err = c.Redacted(tx.redactor); err != nil {
		return err
	}
	tx.changes++
	return tx.put(changeKey(c.Revision, tx.changes), c)
}

// changeKey returns the key of a revision's nth change. The IDs count down, so
// that the store's order is newest first.
func changeKey(revision int64, n int) store.Key {
	return history.key(fmt.Sprintf("%016x%08x", math.MaxInt64-revision, math.MaxInt32-n))
}

// History yields the changes after a cursor, newest first, each with its own cursor.
func (tx *Tx) History(after string) iter.Seq2[Entry[Change], error] {
	return scan[Change](tx, history, "", after)
}
