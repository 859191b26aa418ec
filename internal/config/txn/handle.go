package txn

// A Handle is embedded in a public type, to which it adds no exported name. It lets
// another package of this module reach the T behind a value of that type.
type Handle[T any] struct{ inner T }

// NewHandle returns a handle of inner.
func NewHandle[T any](inner T) Handle[T] { return Handle[T]{inner} }

func (h Handle[T]) open() T { return h.inner }

func (h *Handle[T]) place() *T { return &h.inner } //nolint:unused // [Within] calls it, through its constraint.

// Within returns a copy of a service, such as a toolset.Admin, whose calls all run in tx.
func Within[S any, P interface {
	*S
	place() *Scope
}](service P, tx *Tx) P {
	joined := P(new(*service))
	joined.place().joined = tx
	return joined
}

// Of returns what the holder has a [Handle] of: the [Scope] of a toolset.Admin,
// or the [Spec] of a toolset.Collection.
func Of[T any](holder interface{ open() T }) T { return holder.open() }
