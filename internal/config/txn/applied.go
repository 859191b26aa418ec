package txn

import (
	"encoding/json"

	"github.com/mcpgov/mcpgov/store"
)

// applied is the kind of an [Applied], whose ID is the object's kind and name.
const applied Kind = "applied"

// An Applied is what a manifest that is applied at every start last left under a
// name. It outlasts the object, so that a deletion or a rename is noticed too.
type Applied struct {
	ID string `json:"id"`
	// Digest is that of the object's content, or "" if the manifest never had its way.
	Digest string `json:"digest"`
}

func appliedKey(kind Kind, name string) store.Key { return applied.key(string(kind) + "/" + name) }

// Applied returns what was last applied under the name, or nil.
func (tx *Tx) Applied(kind Kind, name string) (*Applied, error) {
	data, err := tx.docs.get(appliedKey(kind, name))
	if data == nil {
		return nil, err
	}
	var a Applied
	if json.Unmarshal(data, &a) != nil {
		a = Applied{} // That matches no object, which so is left alone.
	}
	return &a, nil
}

// PrefetchApplied is [Tx.Prefetch] for what was last applied under the names.
func (tx *Tx) PrefetchApplied(kind Kind, names []string) error {
	ids := make([]string, len(names))
	for i, name := range names {
		ids[i] = storable(appliedKey(kind, name).ID)
	}
	return tx.docs.prefetch(applied, ids)
}

// SetApplied replaces what [Tx.Applied] returns. It writes nothing if that is the same.
func (tx *Tx) SetApplied(kind Kind, name string, a *Applied) error {
	switch was, err := tx.Applied(kind, name); {
	case err != nil || Same(was, a):
		return err
	case a == nil:
		return tx.write(appliedKey(kind, name), nil)
	}
	return tx.put(appliedKey(kind, name), a)
}

// Raw returns the named object with its value as it is stored, understood or not.
func (tx *Tx) Raw(kind Kind, name string) (Object[json.RawMessage], error) {
	id, err := tx.ID(kind, name)
	if err != nil {
		return Object[json.RawMessage]{}, err
	}
	return load[json.RawMessage](tx, kind, id)
}
