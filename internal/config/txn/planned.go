package txn

import (
	"slices"

	"github.com/mcpgov/mcpgov/store"
)

// BeforeAndAfter returns the tenant's documents as they are stored, and as the transaction
// would leave them. Both are at the stored revision, and last as long as the transaction.
func (tx *Tx) BeforeAndAfter() (stored, planned store.ReadTx) {
	return tx.docs.base, plannedDocuments{&tx.docs}
}

// Recorded returns the changes that the transaction has made so far, in order.
func (tx *Tx) Recorded() []Change { return slices.Clone(tx.history) }

type plannedDocuments struct{ *overlay }

func (p plannedDocuments) Revision() store.Revision { return p.base.Revision() }

func (p plannedDocuments) Get(key store.Key) ([]byte, error) {
	data, err := p.get(key)
	if data == nil && err == nil {
		err = store.ErrNotFound
	}
	return data, err
}

func (p plannedDocuments) List(kind, prefix string, page store.Page) ([]store.Document, error) {
	return p.list(Kind(kind), prefix, page)
}

// Changes counts the transaction's writes as later than any revision.
func (p plannedDocuments) Changes(since store.Revision) ([]store.Key, error) {
	stored, err := p.base.Changes(since)
	keys := slices.DeleteFunc(stored, p.wrote)
	for kind, written := range p.written {
		for id := range written {
			keys = append(keys, kind.key(id))
		}
	}
	return keys, err
}
