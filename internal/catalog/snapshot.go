package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"maps"

	"github.com/mcpgov/mcpgov/internal/apikey"
	"github.com/mcpgov/mcpgov/internal/roster"
	"github.com/mcpgov/mcpgov/internal/txn"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A Snapshot is one tenant's configuration at one revision. It never changes.
// The next one shares with it whatever a change did not touch, so a new key or
// a quarantine costs the same however many tools there are.
type Snapshot struct {
	tenant   *tenant
	revision store.Revision
	documents
	functions map[functionKey]*registry.Function

	clientsByName map[string]*txn.Object[clientapp.Client]
	keysByHash    map[string]*txn.Object[apikey.Stored]
	// coverage is nil while nothing is quarantined.
	coverage   *roster.Coverage
	conditions conditions
	index
}

type documents struct {
	clients     table[clientapp.Client]
	keys        table[apikey.Stored]
	policies    table[access.Policy]
	quarantines table[roster.Quarantine]
	rows        table[roster.Row]
	toolsets    table[toolset.Toolset]
	exposures   table[registry.Exposure]
	mappings    table[packedMapping]
	apis        table[mapping.API]
	targets     table[mapping.Target]
	profiles    table[mapping.AuthProfile]
}

// A table holds the objects of a kind by ID. An object's address changes only
// when the object does, which is how compiling tells what it can keep.
type table[T any] map[string]*txn.Object[T]

type functionKey struct{ exposure, key string }

// load advances s, a copy of the previous snapshot, to the transaction's revision.
func (s *Snapshot) load(tx store.ReadTx) error {
	l := loader{tx: tx, tenant: s.tenant, texts: map[string]string{}}
	if s.revision > 0 && s.revision <= tx.Revision() { // Else it is the first load, or the store was restored.
		keys, err := tx.Changes(s.revision)
		if err != nil {
			return err
		}
		l.changed = map[txn.Kind][]store.Key{}
		for _, key := range keys {
			l.changed[txn.Kind(key.Kind)] = append(l.changed[txn.Kind(key.Kind)], key)
		}
	}
	s.revision = tx.Revision()

	policiesChanged := s.policies.load(&l, txn.Policy)
	if s.clients.load(&l, txn.Client) {
		s.clientsByName = indexBy(s.clients, func(o *txn.Object[clientapp.Client]) string { return o.Name })
	}
	if s.keys.load(&l, txn.Key) {
		s.keysByHash = indexBy(s.keys, func(o *txn.Object[apikey.Stored]) string { return o.Value.Hash.Index() })
	}
	quarantinesChanged := s.quarantines.load(&l, txn.Quarantine)
	toolsChanged := cmp.Or(
		s.rows.load(&l, txn.Tool), s.toolsets.load(&l, txn.Toolset), s.exposures.load(&l, txn.Exposure),
		s.mappings.load(&l, txn.Mapping), s.apis.load(&l, txn.API),
		s.targets.load(&l, txn.Target), s.profiles.load(&l, txn.AuthProfile))
	if toolsChanged && l.err == nil {
		s.index = s.compile()
	}
	if (quarantinesChanged || toolsChanged) && l.err == nil {
		s.coverage = s.compileCoverage()
	}
	if policiesChanged || toolsChanged {
		s.conditions = s.compileConditions()
	}
	return l.err
}

// A loader reads what has changed. It keeps its first error, and then reads no more.
type loader struct {
	tx     store.ReadTx
	tenant *tenant
	// changed is nil when everything is to be read.
	changed map[txn.Kind][]store.Key
	texts   map[string]string
	err     error
}

// load replaces the table with an up-to-date copy, and reports whether it had to.
func (t *table[T]) load(l *loader, kind txn.Kind) bool {
	if l.err != nil || l.changed != nil && len(l.changed[kind]) == 0 {
		return false
	}
	next := table[T]{}
	var docs []store.Document
	if l.changed == nil {
		docs, l.err = l.tx.List(string(kind), "", store.Page{})
	} else {
		maps.Copy(next, *t)
	}
	for _, key := range l.changed[kind] {
		delete(next, key.ID)
		if data, err := l.tx.Get(key); err == nil {
			docs = append(docs, store.Document{Key: key, Data: data})
		} else if !errors.Is(err, store.ErrNotFound) {
			l.err = err
		}
	}
	for _, doc := range docs {
		switch o, err := decode[T](doc); {
		case err == nil:
			switch value := any(&o.Value).(type) {
			case *roster.Row:
				l.shareText(value)
			case *mapping.API:
				l.restoreOverrides(o.ID, value)
			}
			next[o.ID] = &o
		case kind == txn.Quarantine: // Going without any other document only denies.
			l.err = err
		default:
			l.tenant.catalog.Logger.Error("mcpgov: ignoring a document", "tenant", l.tenant.name, "error", err)
		}
	}
	*t = next
	return true
}

// decode also refuses JSON that is not the object at all, such as null. As a zero
// value, a policy would admit everyone and a quarantine cover nothing.
func decode[T any](doc store.Document) (txn.Object[T], error) {
	o, err := txn.Decode[T](doc)
	if err == nil && o.ID != doc.ID {
		err = fmt.Errorf("stored %s %s is unreadable: it does not hold its own ID", txn.Kind(doc.Kind), doc.ID)
	}
	return o, err
}

func indexBy[T any](t table[T], key func(*txn.Object[T]) string) map[string]*txn.Object[T] {
	index := make(map[string]*txn.Object[T], len(t))
	for _, o := range t {
		index[key(o)] = o
	}
	return index
}
