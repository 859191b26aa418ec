package store

import "context"

// A ViewHint helps a store to share its connections among views. It travels in the
// context of [Store.View], and a store may ignore it.
type ViewHint struct {
	// Long is set for a view that may stay open for seconds, as that of a plan or an
	// export. No other view is opened within one.
	Long bool
	// Actor says whose view it is. It is empty for the gateway's own, for which calls wait.
	Actor string
}

type viewHintKey struct{}

// WithViewHint returns a context that carries the hint.
func WithViewHint(ctx context.Context, hint ViewHint) context.Context {
	return context.WithValue(ctx, viewHintKey{}, hint)
}

// ViewHintOf returns the context's hint, or the zero one.
func ViewHintOf(ctx context.Context) ViewHint {
	hint, _ := ctx.Value(viewHintKey{}).(ViewHint)
	return hint
}
