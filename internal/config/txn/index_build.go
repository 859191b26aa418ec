package txn

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
)

const (
	// indexFormat grows with any change to [entriesOf]. An index of another format is built anew.
	indexFormat = 3
	// indexedID is the ID of the [indexed] document, which sorts before every list.
	indexedID = "-"
)

// indexed says which revision the index describes. That is not the latest one if the
// first release, which keeps no index, or a program that writes to the store made it.
type indexed struct {
	Format   int            `json:"format"`
	Revision store.Revision `json:"revision"`
}

// indexedRevision returns zero if there is no index that this version can use.
func indexedRevision(r store.ReadTx) (store.Revision, error) {
	data, err := r.Get(index.key(indexedID))
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return 0, err
	}
	var at indexed
	if readable := json.Unmarshal(data, &at) == nil; !readable || at.Format != indexFormat || at.Revision > r.Revision() {
		return 0, nil
	}
	return at.Revision, nil
}

func (tx *Tx) markIndexed() error {
	return tx.put(index.key(indexedID), indexed{indexFormat, store.Revision(tx.revision())})
}

// BuildIndex stores a tenant's index, as a revision that changes nothing else, unless
// it is up to date. Until it is, each transaction works out what is missing, and the
// first that writes stores that.
//
// To have a damaged index built anew, delete its [indexed] document and restart a replica.
func BuildIndex(ctx context.Context, st store.Store, tenant string) error {
	s := Scope{Store: st, Tenant: tenant, Actor: access.Actor{Name: "mcpgov", Tenant: tenant, Roles: []access.Role{access.Admin}}}
	return s.Apply(ctx, access.Admin, func(tx *Tx) error {
		at, err := indexedRevision(tx.docs.base)
		if tx.changed = at != tx.docs.base.Revision(); err != nil {
			return err
		}
		return tx.catchUp()
	})
}

// catchUp brings the transaction's index up to date, before its first use.
func (tx *Tx) catchUp() (err error) {
	if tx.lists.current {
		return nil
	}
	since, err := indexedRevision(tx.docs.base)
	if err != nil {
		return err
	}
	if tx.lists.behind = since != tx.docs.base.Revision(); tx.lists.behind {
		err = tx.indexChanges(since)
	}
	tx.lists.current = err == nil
	return err
}

// indexChanges indexes anew the documents that have changed since a revision, or all for zero.
func (tx *Tx) indexChanges(since store.Revision) error {
	docs, err := changedDocuments(tx.docs.base, since)
	if err != nil {
		return err
	}
	stored, err := tx.docs.base.List(string(index), "", store.Page{After: indexedID})
	if err != nil {
		return err
	}
	outdated := make(map[string]bool, len(docs))
	added := map[string][]member{}
	for _, doc := range docs {
		outdated[doc.ID] = true
		for _, e := range entriesOf(doc.Key, doc.Data) {
			added[e.list] = append(added[e.list], e.member)
		}
	}
	set := func(list string, was, kept []member) {
		members := slices.Compact(slices.Sorted(slices.Values(append(kept, added[list]...))))
		if delete(added, list); was == nil || !slices.Equal(was, members) {
			tx.lists.members[list], tx.lists.unsaved[list] = members, true
		}
	}
	for _, doc := range stored {
		was, err := decodeList(doc)
		if err != nil && since > 0 {
			return err
		}
		set(doc.ID, was, slices.DeleteFunc(slices.Clone(was), func(m member) bool { return since == 0 || outdated[m.id()] }))
	}
	for list := range added {
		set(list, nil, nil)
	}
	return nil
}

// changedDocuments returns those of the indexed kinds. A deleted one has no data.
func changedDocuments(r store.ReadTx, since store.Revision) (docs []store.Document, err error) {
	if since == 0 {
		for _, kind := range indexedKinds() {
			all, err := r.List(string(kind), "", store.Page{})
			if err != nil {
				return nil, err
			}
			docs = append(docs, all...)
		}
		return docs, nil
	}
	keys, err := r.Changes(since)
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		if !Kind(key.Kind).indexed() {
			continue
		}
		data, err := r.Get(key)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
		docs = append(docs, store.Document{Key: key, Data: data})
	}
	return docs, nil
}
