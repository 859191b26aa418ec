package txn

// A Handle is embedded in a public type, to which it adds no exported name. It lets
// another package of this module reach the T behind a value of that type.
type Handle[T any] struct{ inner T }

// NewHandle returns a handle of inner.
func NewHandle[T any](inner T) Handle[T] { return Handle[T]{inner} }

func (h Handle[T]) open() T { return h.inner }

func (h *Handle[T]) place() *T { return &h.inner } //nolint:unused // [With] calls it, through its constraint.

// A service has a [Handle] of a [Scope], as a toolset.Admin does.
type service[S any] interface {
	*S
	place() *Scope
}

// With returns a copy of a service, with a change to its scope.
func With[S any, P service[S]](original P, change func(*Scope)) P {
	changed := P(new(*original))
	change(changed.place())
	return changed
}

// Within returns a copy of a service whose calls all run in tx.
func Within[S any, P service[S]](original P, tx *Tx) P {
	return With(original, func(s *Scope) { s.joined = tx })
}

// Of returns what the holder has a [Handle] of: the [Scope] of a toolset.Admin,
// or the [Spec] of a toolset.Collection.
func Of[T any](holder interface{ open() T }) T { return holder.open() }
