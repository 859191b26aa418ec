package toolrows

import "github.com/mcpgov/mcpgov/internal/config/txn"

// Suppose gives a row other rules of its own, by ID, and neither checks nor records
// that. It is for a transaction that is not committed.
func Suppose(tx *txn.Tx, t StoredRow, rules AccessRules) error {
	if t.Value.Rules == rules {
		return nil
	}
	t.Value.Rules = rules
	return put(tx, t)
}
