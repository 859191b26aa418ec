package txn

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/mcpgov/mcpgov/store"
)

// The history is redacted and holds no description, so nothing can be restored from it.
// For that, each revision keeps the documents that it replaces. Only a [Past] reads them.
const (
	// replaced holds, by revision, a list of [earlier] documents.
	replaced Kind = "replaced"
	// replacedValue holds the large values of those, by digest.
	replacedValue Kind = "replaced-value"

	maxInline = 4 << 10
)

// restorableKinds leaves out keys, quarantines and epochs, since going back
// must not undo those, and exposures, which follow the host's code.
func restorableKinds() []Kind {
	return []Kind{Target, AuthProfile, Policy, Mapping, API, Source, Client, Toolset, Tool}
}

// An earlier is a document as it was before a revision.
type earlier struct {
	Kind Kind   `json:"kind"`
	ID   string `json:"id"`
	// Object is nil if there was none. It lacks its value if that is stored apart, under Digest.
	Object json.RawMessage `json:"object,omitempty"`
	Digest string          `json:"digest,omitempty"`
	// Damaged reports that there was a document, and that it was not a JSON object.
	Damaged bool `json:"damaged,omitempty"`
}

func replacedKey(revision int64) store.Key { return replaced.key(fmt.Sprintf("%016x", revision)) }

// keepEarlier sets aside what the transaction's writes replace, for the commit to store.
func (tx *Tx) keepEarlier() error {
	for _, kind := range restorableKinds() {
		for _, id := range slices.Sorted(maps.Keys(tx.docs.written[kind])) {
			data, err := tx.docs.stored(kind.key(id))
			if err != nil {
				return err
			}
			e, value := splitEarlier(kind.key(id), data)
			if tx.replaced = append(tx.replaced, e); value != nil {
				tx.docs.set(replacedValue.key(e.Digest), value)
			}
		}
	}
	return nil
}

// splitEarlier also returns the document's value, if that is to be stored apart.
func splitEarlier(key store.Key, data []byte) (e earlier, value json.RawMessage) {
	e = earlier{Kind: Kind(key.Kind), ID: key.ID}
	var members map[string]json.RawMessage
	if e.Damaged = data != nil && json.Unmarshal(data, &members) != nil; e.Damaged {
		return e, nil
	}
	if e.Object, value = data, members[valueMember]; len(value) <= maxInline {
		return e, nil
	}
	delete(members, valueMember)
	e.Object, _ = json.Marshal(members) // They were read from JSON.
	e.Digest = fmt.Sprintf("%x", sha256.Sum256(value))
	return e, value
}

// document undoes [splitEarlier].
func (e earlier) document(tx *Tx) ([]byte, error) {
	if e.Digest == "" {
		return e.Object, nil
	}
	members := map[string]json.RawMessage{}
	value, err := tx.docs.get(replacedValue.key(e.Digest))
	if err := cmp.Or(err, json.Unmarshal(e.Object, &members)); err != nil {
		return nil, err
	}
	if fmt.Sprintf("%x", sha256.Sum256(value)) != e.Digest {
		return nil, fmt.Errorf("the earlier version of %s %s is damaged", e.Kind, e.ID)
	}
	members[valueMember] = value
	return json.Marshal(members)
}

// envelope returns the object without its value. It is zero if there was none.
func (e earlier) envelope() (o Object[struct{}]) {
	_ = json.Unmarshal(e.Object, &o) // Reading it in full reports any damage.
	return o
}
