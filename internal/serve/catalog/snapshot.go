package catalog

import (
	"cmp"
	"errors"
	"maps"

	"github.com/mcpgov/mcpgov/internal/config/apikey"
	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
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
	tenant     *tenant
	checkpoint txn.Checkpoint
	documents
	functions map[functionKey]*registry.Function

	clientsByName map[string]*txn.Object[clientapp.Client]
	keysByHash    map[string]*txn.Object[apikey.Stored]
	// coverage is nil while nothing is quarantined.
	coverage   *toolrows.Coverage
	conditions conditions
	index
}

type documents struct {
	clients     table[clientapp.Client]
	keys        table[apikey.Stored]
	policies    table[access.Policy]
	quarantines table[toolrows.Quarantine]
	rows        table[toolrows.Row]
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
func (s *Snapshot) load(tx store.ReadTx) (err error) {
	l := loader{tx: tx, tenant: s.tenant, texts: map[string]string{}}
	if l.changed, err = s.changes(tx); err != nil {
		return err
	}
	if s.checkpoint, err = txn.CheckpointOf(tx); err != nil {
		return err
	}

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

// changes returns the keys that have changed since the snapshot, by kind. It returns
// nil for the first load, and for a history that the snapshot is not part of.
func (s *Snapshot) changes(tx store.ReadTx) (map[txn.Kind][]store.Key, error) {
	if s.checkpoint.Revision == 0 {
		return nil, nil
	}
	follows, err := s.checkpoint.LeadsTo(tx)
	if err != nil {
		return nil, err
	}
	if !follows {
		s.tenant.catalog.Logger.Warn("mcpgov: the store has another history, as after a restore; repeat any revocations and quarantines that it lacks",
			"tenant", s.tenant.name, "seen", s.checkpoint.Revision, "found", tx.Revision())
		return nil, nil
	}
	keys, err := tx.Changes(s.checkpoint.Revision)
	changed := map[txn.Kind][]store.Key{}
	for _, key := range keys {
		changed[txn.Kind(key.Kind)] = append(changed[txn.Kind(key.Kind)], key)
	}
	return changed, err
}

// A loader reads what has changed. It keeps its first error, and then reads no more.
type loader struct {
	tx     store.ReadTx
	tenant *tenant
	// changed is nil when everything is to be read.
	changed map[txn.Kind][]store.Key
	texts   map[string]string
	reader  txn.Reader
	err     error
}

// load replaces the table with an up-to-date copy, and reports whether it had to.
func (t *table[T]) load(l *loader, kind txn.Kind) bool {
	if l.err != nil || l.changed != nil && len(l.changed[kind]) == 0 {
		return false
	}
	next := table[T]{}
	var docs []store.Document
	if l.changed != nil {
		maps.Copy(next, *t)
	} else if l.tx.Revision() > 0 { // A restore that is under way may have brought back documents already.
		docs, l.err = l.tx.List(string(kind), "", store.Page{})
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
		switch o, err := txn.DecodeKnown[T](&l.reader, doc); {
		case kind == txn.Quarantine && o.Unknown.HidesKnownMember():
			l.err = o.CheckKnown(kind)
		case err == nil:
			if o.Unknown != nil {
				l.tenant.catalog.Logger.Error("mcpgov: part of a document is unreadable, and denies what it governs",
					"tenant", l.tenant.name, "id", o.ID, "error", o.CheckKnown(kind))
			}
			switch value := any(&o.Value).(type) {
			case *toolrows.Row:
				l.shareText(value)
			case *mapping.API:
				l.restore(o.ID, value)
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

func indexBy[T any](t table[T], key func(*txn.Object[T]) string) map[string]*txn.Object[T] {
	index := make(map[string]*txn.Object[T], len(t))
	for _, o := range t {
		index[key(o)] = o
	}
	return index
}
