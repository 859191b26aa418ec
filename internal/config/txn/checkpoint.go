package txn

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strconv"

	"github.com/mcpgov/mcpgov/store"
)

// A Checkpoint identifies one revision of one history. The number alone does not, since
// a restored store uses it again. The zero Checkpoint is that of a tenant which does not exist.
type Checkpoint struct {
	Revision     store.Revision
	fingerprints []fingerprint
}

// A fingerprint is the start of a document that is written once, and that no other
// history has. It is empty for a document that does not exist.
type fingerprint struct {
	key   store.Key
	start string
}

// stamp gives the revision that the transaction commits a random document of its
// own. As an ordinary document it needs nothing of a store, and is in every backup.
func (tx *Tx) stamp() error { return tx.put(stampKey(tx.revision()), rand.Text()) }

func stampKey(revision int64) store.Key { return stamp.key(strconv.FormatInt(revision, 10)) }

// CheckpointOf returns the checkpoint of the revision that tx reads. Its fingerprint is the
// revision's stamp or, where a release that writes none made it, its first change,
// which starts with the time in nanoseconds. A revision that was written straight
// to the store is known by having neither, and by the latest change before it.
func CheckpointOf(tx store.ReadTx) (Checkpoint, error) {
	c := Checkpoint{Revision: tx.Revision()}
	if c.Revision == 0 {
		return c, nil
	}
	for _, key := range []store.Key{stampKey(int64(c.Revision)), changeKey(int64(c.Revision), 1)} {
		f, err := readFingerprint(tx, key)
		if err != nil || f.start != "" {
			return Checkpoint{c.Revision, []fingerprint{f}}, err
		}
		c.fingerprints = append(c.fingerprints, f)
	}
	latest, err := tx.List(string(history), "", store.Page{Limit: 1})
	for _, doc := range latest {
		c.fingerprints = append(c.fingerprints, fingerprintOf(doc.Key, doc.Data))
	}
	return c, err
}

// Checkpoint returns that of the revision which the transaction reads.
func (tx *Tx) Checkpoint() (Checkpoint, error) { return CheckpointOf(tx.docs.base) }

// Equal reports whether two checkpoints are of the same revision of the same history.
func (c Checkpoint) Equal(other Checkpoint) bool {
	return c.Revision == other.Revision && slices.Equal(c.fingerprints, other.fingerprints)
}

// LeadsTo reports whether the revision that tx reads is the checkpoint's, or follows from it.
func (c Checkpoint) LeadsTo(tx store.ReadTx) (bool, error) {
	for _, seen := range c.fingerprints {
		if f, err := readFingerprint(tx, seen.key); err != nil || f != seen {
			return false, err
		}
	}
	return c.Revision <= tx.Revision(), nil
}

// IsLatest reports whether the checkpoint's revision is the tenant's latest.
func (c Checkpoint) IsLatest(ctx context.Context, st store.Store, tenant string) (latest bool, err error) {
	if peeker, ok := st.(store.Peeker); ok && len(c.fingerprints) == 1 {
		revision, start, err := peeker.Peek(ctx, tenant, c.fingerprints[0].key)
		return revision == c.Revision && string(start) == c.fingerprints[0].start, err
	}
	if revision, err := st.Revision(ctx, tenant); err != nil || revision != c.Revision {
		return false, err
	}
	err = st.View(ctx, tenant, func(tx store.ReadTx) error {
		latest, err = c.LeadsTo(tx)
		return err
	})
	return latest, err
}

func readFingerprint(tx store.ReadTx, key store.Key) (fingerprint, error) {
	data, err := tx.Get(key)
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return fingerprintOf(key, data), err
}

func fingerprintOf(key store.Key, data []byte) fingerprint {
	return fingerprint{key, string(data[:min(len(data), store.PeekSize)])}
}
