package rollup

import (
	"strings"
	"sync"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/payloadlog/usage"
	"github.com/mcpgov/mcpgov/registry/access"
)

// mostKept bounds the items and names of all kept listings, at a few hundred bytes each.
const mostKept = 100_000

// keptListings spare a report the reading of every tool or key, while the configuration stays the same.
type keptListings struct {
	mu       sync.Mutex
	listings map[listingKey]keptListing
	size     int
}

// A listingKey is all that a listing depends on, besides the configuration.
type listingKey struct {
	tenant, toolset, client string
	by                      usage.Dimension
	managed                 string
	seesAll, admin          bool
}

type keptListing struct {
	*Listing
	at   txn.Checkpoint
	size int
}

// List reads what a report needs of the configuration, which is little if it has been asked the
// same at this revision. Managed has the IDs of the publishers whose records the actor may read,
// and is nil if it may read all.
func (c *Counter) List(tx *txn.Tx, q usage.Query, managed []string) (*Listing, error) {
	if err := q.Validate(); err != nil {
		return nil, err
	}
	at, err := tx.Checkpoint()
	if err != nil {
		return nil, err
	}
	key := listingKey{tx.Tenant, q.Toolset, q.Client, q.By, strings.Join(managed, " "), managed == nil, tx.Actor.Has(access.Admin, tx.Tenant)}
	kept := c.kept.get(key)
	if kept.Listing == nil || !kept.at.Equal(at) {
		l, err := c.list(tx, q, managed)
		if err != nil {
			return nil, err
		}
		kept = keptListing{l, at, 1 + len(l.items) + len(l.names) + len(managed) + len(q.Toolset) + len(q.Client)}
		c.kept.put(key, kept)
	}
	return kept.copyFor(q), nil
}

func (k *keptListings) get(key listingKey) keptListing {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.listings[key]
}

func (k *keptListings) put(key listingKey, l keptListing) {
	if l.size > mostKept {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.size += l.size - k.listings[key].size; k.listings == nil || k.size > mostKept {
		k.listings, k.size = map[listingKey]keptListing{}, l.size
	}
	k.listings[key] = l
}

// copyFor returns a listing for a report to use up. A report changes only the items.
func (l *Listing) copyFor(q usage.Query) *Listing {
	q.By = l.query.By
	copied := &Listing{query: q, visible: l.visible, names: l.names, items: make(map[row]*item, len(l.items))}
	for r, item := range l.items {
		copied.items[r] = new(*item)
	}
	return copied
}
