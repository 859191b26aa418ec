// Package longview marks the views of a store that may stay open for seconds, such
// as that of a plan or an export. The SQL back ends admit few of them at once, so
// that a short view never waits for a connection behind them. It also says whose
// a view is, so that they can let actors take turns.
package longview

import "context"

type (
	key      struct{}
	actorKey struct{}
)

// Mark returns the context for a long view. No other view may be opened within one.
func Mark(ctx context.Context) context.Context { return context.WithValue(ctx, key{}, true) }

// Is reports whether ctx comes from [Mark].
func Is(ctx context.Context) bool { return ctx.Value(key{}) != nil }

// WithActor returns the context for the views, long or short, of one actor.
func WithActor(ctx context.Context, actor string) context.Context {
	return context.WithValue(ctx, actorKey{}, actor)
}

// Actor returns what [WithActor] was given, or "" for the gateway's own views.
func Actor(ctx context.Context) string {
	actor, _ := ctx.Value(actorKey{}).(string)
	return actor
}
