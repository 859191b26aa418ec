package txn

import (
	"encoding/json"
	"fmt"
	"iter"
	"math"
	"slices"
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
	// ID is that of an object with a name. The first release left it out.
	ID string `json:"id,omitempty"`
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
	tx.history, tx.changed = append(tx.history, c), true
	return nil
}

// changeKey returns the key of a revision's nth change. The IDs count down, so
// that the store's order is newest first.
func changeKey(revision int64, n int) store.Key {
	return history.key(fmt.Sprintf("%016x%08x", math.MaxInt64-revision, math.MaxInt32-n))
}

// CursorFrom returns the cursor after which come the changes of a revision, and then all earlier ones.
func CursorFrom(revision int64) string { return revisionOf(changeKey(revision, 1).ID) }

// revisionOf returns the part of a change's ID that its revision's changes share.
func revisionOf(id string) string { return id[:min(len(id), 16)] }

// An Audience is a part of the history, which is read without passing over the rest.
type Audience string

// The audiences. Most of a large tenant's history is about keys.
const (
	Admins    Audience = ""          // all changes
	Reviewers Audience = "reviewers" // all but those to keys and connections
	Viewers   Audience = "viewers"   // nor those to quarantines and tools' rules
)

func (a Audience) sees(kind Kind) bool {
	return a == Admins || kind != Key && kind != Connection && (a == Reviewers || kind != Quarantine && kind != Tool)
}

// History yields an audience's changes after a cursor, newest first, each with its own cursor.
func (tx *Tx) History(audience Audience, after string) iter.Seq2[Entry[Change], error] {
	return func(yield func(Entry[Change], error) bool) {
		for i, c := range slices.Backward(tx.history) {
			if id := changeKey(c.Revision, i+1).ID; id > after && audience.sees(c.Kind) && !yield(Entry[Change]{id, c}, nil) {
				return
			}
		}
		if audience == Admins {
			scan[Change](tx, history, "", after)(yield)
			return
		}
		tx.listedChanges(historyLists+string(audience)+"/", after)(yield)
	}
}

// listedChanges yields the changes after a cursor that are on the lists under a prefix, of which each revision has one.
func (tx *Tx) listedChanges(prefix, after string) iter.Seq2[Entry[Change], error] {
	return func(yield func(Entry[Change], error) bool) {
		// The cursor's own revision may have more changes, and a shorter ID sorts just before its list.
		from := revisionOf(after)
		for list, err := range tx.listsUnder(prefix, from[:max(len(from)-1, 0)]) {
			if err != nil {
				yield(Entry[Change]{}, err)
				return
			}
			for _, id := range slices.Sorted(slices.Values(idsOf(list.Item))) {
				if id > after && !yield(tx.change(id)) {
					return
				}
			}
		}
	}
}

func (tx *Tx) change(id string) (Entry[Change], error) {
	e := Entry[Change]{Cursor: id}
	data, err := tx.docs.get(history.key(id))
	if err == nil {
		err = json.Unmarshal(data, &e.Item)
	}
	return e, err
}
