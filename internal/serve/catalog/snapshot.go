package catalog

import (
	"maps"
	"slices"
	"sync"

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
// The next one shares with it whatever a change did not touch, so a change costs
// about the same however many keys and tools there are.
type Snapshot struct {
	tenant     *tenant
	checkpoint txn.Checkpoint
	documents
	functions map[functionKey]*registry.Function

	clientsByName layered[txn.Object[clientapp.Client]]
	keysByHash    layered[txn.Object[apikey.Stored]]
	// coverage is nil while nothing is quarantined.
	coverage    *toolrows.Coverage
	quarantined quarantinedAddresses
	conditions  conditions
	// lists holds each [SharedList] by its key. It is nil in a snapshot that is not served.
	lists *sync.Map
	index
}

type documents struct {
	// These are by ID, and too many to copy with each change.
	clients layered[txn.Object[clientapp.Client]]
	keys    layered[txn.Object[apikey.Stored]]
	rows    rowIndex

	policies    table[access.Policy]
	quarantines table[toolrows.Quarantine]
	toolsets    table[toolset.Toolset]
	exposures   table[registry.Exposure]
	mappings    table[packedMapping]
	apis        table[mapping.API]
	targets     table[mapping.Target]
	profiles    table[mapping.AuthProfile]
	epochs      table[map[string]txn.Epoch]
}

// A table holds the objects of a kind by ID. An object's address changes only
// when the object does, which is how compiling tells what it can keep.
type table[T any] map[string]*txn.Object[T]

type functionKey struct{ exposure, key string }

// load advances s, a copy of the previous snapshot, to the transaction's revision.
func (s *Snapshot) load(tx store.ReadTx) (err error) {
	s.lists = nil
	l := &loader{tx: tx, tenant: s.tenant, texts: map[string]string{}}
	if l.changed, err = s.changes(tx); err != nil {
		return err
	}
	if l.changed == nil {
		*s = Snapshot{tenant: s.tenant, functions: s.functions, index: index{gates: s.gates}}
	}
	if s.checkpoint, err = txn.CheckpointOf(tx); err != nil {
		return err
	}

	loadIndexed(l, txn.Client, &s.clients, &s.clientsByName, func(o *txn.Object[clientapp.Client]) string { return o.Name })
	loadIndexed(l, txn.Key, &s.keys, &s.keysByHash, func(o *txn.Object[apikey.Stored]) string { return o.Value.Hash.Index() })
	policies, quarantines := s.policies.load(l, txn.Policy), s.quarantines.load(l, txn.Quarantine)
	mappings, apis, targets := s.mappings.load(l, txn.Mapping), s.apis.load(l, txn.API), s.targets.load(l, txn.Target)
	s.epochs.load(l, txn.Epochs)
	changed := slices.Concat(mappings, apis, targets, s.profiles.load(l, txn.AuthProfile),
		s.toolsets.load(l, txn.Toolset), s.exposures.load(l, txn.Exposure), s.rows.update(read[toolrows.Row](l, txn.Tool)))
	if l.err != nil {
		return l.err
	}

	if len(apis) > 0 {
		s.libraries, s.needed = s.compileLibraries()
	}
	if len(targets) > 0 {
		s.gates = s.compileGates()
	}
	if len(changed) > 0 {
		s.compilePublishers(changed)
	}
	if len(quarantines) > 0 || len(mappings) > 0 {
		s.coverage, s.quarantined = s.compileCoverage(), s.compileQuarantinedAddresses()
	}
	if len(policies) > 0 || len(changed) > 0 {
		s.conditions = s.compileConditions()
	}
	return nil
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

// load replaces the table with an up-to-date copy, and returns the IDs that have changed.
func (t *table[T]) load(l *loader, kind txn.Kind) []string {
	changes := read[T](l, kind)
	if len(changes) == 0 {
		return nil
	}
	*t = updated(*t, changes)
	return slices.Collect(maps.Keys(changes))
}

// loadIndexed brings up to date the objects of a kind, and their index by a key that no two share.
func loadIndexed[T any](l *loader, kind txn.Kind, byID, byKey *layered[txn.Object[T]], key func(*txn.Object[T]) string) {
	changes := read[T](l, kind)
	rekeyed := make(table[T], len(changes))
	for id := range changes {
		if old := byID.get(id); old != nil && byKey.get(key(old)) == old {
			rekeyed[key(old)] = nil
		}
	}
	for _, o := range changes {
		if o != nil {
			rekeyed[key(o)] = o
		}
	}
	*byID, *byKey = byID.with(changes), byKey.with(rekeyed)
}
