package txn

import (
	"context"
	"crypto/rand"
	"errors"
	"strconv"

	"github.com/mcpgov/mcpgov/store"
)

// A Mark identifies one revision of one history. The number alone does not, since
// a restored store uses it again. The zero Mark is that of a tenant which does not exist.
type Mark struct {
	Revision  store.Revision
	witnesses []witness
}

// A witness is the start of a document that is written once, and that no other
// history has. It is empty for a document that does not exist.
type witness struct {
	key   store.Key
	start string
}

// stamp gives the revision that the transaction commits a random document of its
// own. As an ordinary document it needs nothing of a store, and is in every backup.
func (tx *Tx) stamp() error { return tx.put(stampKey(tx.revision()), rand.Text()) }

func stampKey(revision int64) store.Key { return stamp.key(strconv.FormatInt(revision, 10)) }

// MarkOf returns the mark of the revision that tx reads. Its witness is the
// revision's stamp or, where a release that writes none made it, its first change,
// which starts with the time in nanoseconds. A revision that was written straight
// to the store is known by having neither, and by the latest change before it.
func MarkOf(tx store.ReadTx) (Mark, error) {
	m := Mark{Revision: tx.Revision()}
	if m.Revision == 0 {
		return m, nil
	}
	for _, key := range []store.Key{stampKey(int64(m.Revision)), changeKey(int64(m.Revision), 1)} {
		w, err := readWitness(tx, key)
		if err != nil || w.start != "" {
			return Mark{m.Revision, []witness{w}}, err
		}
		m.witnesses = append(m.witnesses, w)
	}
	latest, err := tx.List(string(history), "", store.Page{Limit: 1})
	for _, doc := range latest {
		m.witnesses = append(m.witnesses, witnessOf(doc.Key, doc.Data))
	}
	return m, err
}

// LeadsTo reports whether the revision that tx reads is the marked one, or follows from it.
func (m Mark) LeadsTo(tx store.ReadTx) (bool, error) {
	for _, seen := range m.witnesses {
		if w, err := readWitness(tx, seen.key); err != nil || w != seen {
			return false, err
		}
	}
	return m.Revision <= tx.Revision(), nil
}

// IsLatest reports whether the marked revision is the tenant's latest.
func (m Mark) IsLatest(ctx context.Context, st store.Store, tenant string) (latest bool, err error) {
	if peeker, ok := st.(store.Peeker); ok && len(m.witnesses) == 1 {
		revision, start, err := peeker.Peek(ctx, tenant, m.witnesses[0].key)
		return revision == m.Revision && string(start) == m.witnesses[0].start, err
	}
	if revision, err := st.Revision(ctx, tenant); err != nil || revision != m.Revision {
		return false, err
	}
	err = st.View(ctx, tenant, func(tx store.ReadTx) error {
		latest, err = m.LeadsTo(tx)
		return err
	})
	return latest, err
}

func readWitness(tx store.ReadTx, key store.Key) (witness, error) {
	data, err := tx.Get(key)
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return witnessOf(key, data), err
}

func witnessOf(key store.Key, data []byte) witness {
	return witness{key, string(data[:min(len(data), store.PeekSize)])}
}
