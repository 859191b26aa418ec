package txn

import (
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/store"
)

// A Kind is a kind of stored document. The values are part of the storage format.
type Kind string

// These kinds have a name that is unique in the tenant.
const (
	Target      Kind = "target"
	AuthProfile Kind = "auth-profile"
	Policy      Kind = "policy"
	Mapping     Kind = "mapping"
	Client      Kind = "client"
	Toolset     Kind = "toolset"
	Exposure    Kind = "exposure"
)

// These kinds are found by ID alone.
const (
	Key        Kind = "key"
	Tool       Kind = "tool"
	Quarantine Kind = "quarantine"
	// API and Source share the ID of their mapping. They stand apart from it
	// because they are large and seldom needed.
	API    Kind = "api"
	Source Kind = "source"
	// Signatures share the ID of their exposure, likewise.
	Signatures Kind = "signatures"
	// Epochs share the ID of their auth profile, and say which of its users' connections have ended.
	Epochs Kind = "epochs"

	nameIndex Kind = "name"
	history   Kind = "change"
	stamp     Kind = "stamp"
	index     Kind = "index-list"
)

// These are kinds of change in the history, and of no document: the things themselves are in the store's state.
const (
	Approval   = Kind("approval")
	Connection = Kind("connection")
	Secret     = Kind("secret")
)

// indexedKinds are those whose documents have entries in the index, as any must that refers to others.
func indexedKinds() []Kind {
	return []Kind{Toolset, Exposure, Mapping, AuthProfile, Tool, Key, history}
}

func (k Kind) indexed() bool { return slices.Contains(indexedKinds(), k) }

// String returns the kind as a message words it.
func (k Kind) String() string { return strings.ReplaceAll(string(k), "-", " ") }

func (k Kind) key(id string) store.Key { return store.Key{Kind: string(k), ID: id} }
