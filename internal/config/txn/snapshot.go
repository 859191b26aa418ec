package txn

import "maps"

// Snapshot returns a transaction for reading, which stays as tx is now whatever tx
// goes on to write. What it reads counts as read by tx.
func (tx *Tx) Snapshot() *Tx {
	tx.writeIndex()
	s := Scope{Actor: tx.Actor, Tenant: tx.Tenant, Sources: tx.Sources, Conditions: tx.Conditions}.begin(tx.docs.base)
	s.docs.read, s.docs.listed, s.lists.current = tx.docs.read, tx.docs.listed, tx.lists.current
	for kind, written := range tx.docs.written {
		s.docs.written[kind] = maps.Clone(written)
	}
	return s
}
