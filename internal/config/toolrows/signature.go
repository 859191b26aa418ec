package toolrows

import (
	"encoding/json"
	"maps"

	"github.com/mcpgov/mcpgov/internal/config/txn"
)

// A Signature is the schema of an exposed function's arguments, as it was last
// exposed. It is stored so that any replica can check a condition against it.
type Signature struct {
	Input       json.RawMessage            `json:"input,omitempty"`
	Definitions map[string]json.RawMessage `json:"definitions,omitempty"`
}

// Signatures are those of one exposure, by function key.
type Signatures map[string]Signature

func signatures() txn.Table[Signatures] { return txn.Table[Signatures]{Kind: txn.Signatures} }

// PutSignatures adds to an exposure's signatures, and writes only if that changes them.
func PutSignatures(tx *txn.Tx, exposureID string, added Signatures) error {
	stored, err := signatures().Get(tx, exposureID)
	if txn.Failed(err) {
		return err
	}
	all := Signatures{}
	maps.Copy(all, stored.Value)
	maps.Copy(all, added)
	if len(added) == 0 || txn.Same(stored.Value, all) {
		return nil
	}
	_, err = signatures().Put(tx, txn.Object[Signatures]{ID: exposureID, Value: all})
	return err
}

// DeleteSignatures forgets an exposure's signatures.
func DeleteSignatures(tx *txn.Tx, exposureID string) error {
	return signatures().Delete(tx, exposureID)
}
