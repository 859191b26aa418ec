package txn

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/mcpgov/mcpgov/store"
)

// A StoredChange is a document of the history, exactly as it is stored.
type StoredChange struct {
	ID string
	// Revision is the one in the ID, or zero if no commit would have made that ID.
	Revision int64
	Data     []byte
}

func storedChange(id string, data []byte) StoredChange {
	c := StoredChange{ID: id, Data: data}
	if n, err := strconv.ParseUint(revisionOf(id), 16, 63); err == nil && len(id) == len(changeKey(1, 1).ID) {
		c.Revision = math.MaxInt64 - int64(n)
	}
	return c
}

// SeenBy reports whether the history shows a change to an actor who is Security, an admin, or both.
func (c Change) SeenBy(security, admin bool) bool {
	return (admin || Reviewers.sees(c.Kind)) && (security || c.Kind != Quarantine)
}

// CursorThrough returns the cursor that the changes of a revision, and all earlier ones, follow.
func CursorThrough(revision int64) string { return revisionOf(changeKey(revision, 1).ID) }

// StoredChanges returns up to limit of a tenant's changes after a cursor or an ID, newest first.
// It is for the ledger, and asks for no role.
func StoredChanges(ctx context.Context, st store.Store, tenant, after string, limit int) (changes []StoredChange, err error) {
	err = st.View(ctx, tenant, func(r store.ReadTx) error {
		documents, err := r.List(string(history), "", store.Page{After: after, Limit: limit})
		for _, d := range documents {
			changes = append(changes, storedChange(d.ID, d.Data))
		}
		return err
	})
	return changes, err
}

// StoredChangesByID is [StoredChanges] for those that exist of the changes with the IDs.
func StoredChangesByID(ctx context.Context, st store.Store, tenant string, ids []string) (changes []StoredChange, err error) {
	err = st.View(ctx, tenant, func(r store.ReadTx) error {
		for _, id := range ids {
			if data, err := r.Get(history.key(id)); err == nil {
				changes = append(changes, storedChange(id, data))
			} else if !errors.Is(err, store.ErrNotFound) {
				return fmt.Errorf("change %q: %w", id, err)
			}
		}
		return nil
	})
	return changes, err
}
