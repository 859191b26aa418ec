package source

import (
	"context"
	"io"
	"time"
)

// Memory is a call's part of the gateway's memory budget.
type Memory interface {
	// Reserve returns nil once the call has room for a reply that takes so many bytes in
	// all its forms together, counting what was reserved before. Its error stops the call.
	Reserve(ctx context.Context, bytes int64) error
}

// Reserving returns a reader that has room made for what is read from r, as it arrives.
// Copies is how many times over those bytes will be held.
func Reserving(ctx context.Context, m Memory, r io.Reader, copies float64) io.Reader {
	return &reserving{ctx: ctx, memory: m, r: r, copies: copies}
}

type reserving struct {
	ctx    context.Context
	memory Memory
	r      io.Reader
	copies float64
	read   int
}

func (r *reserving) Read(p []byte) (int, error) {
	n, err := r.r.Read(p)
	r.read += n
	if refused := r.memory.Reserve(r.ctx, int64(float64(r.read)*r.copies)); refused != nil {
		return 0, refused
	}
	return n, err
}

// A Hold is a part of the budget that is no call's yet.
type Hold interface {
	GrowPatiently(ctx context.Context, bytes int64, limit time.Duration) error
	ShrinkTo(bytes int64)
	Size() int64
}

// An Adopter is a [Memory] that can take over a hold, with the reply that it was for.
type Adopter interface {
	// Adopt leaves the hold empty. What it had counts as reserved.
	Adopt(Hold)
}

// A HeldBody is that of a response whose messages are in memory, and in the budget, before they are read.
type HeldBody interface {
	// HandOverTo must come before the first read.
	HandOverTo(Adopter)
}
