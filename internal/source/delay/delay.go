// Package delay waits for a time, unless the work that waits has ended.
package delay

import (
	"context"
	"time"
)

// For returns nil once d has passed, or the error of ctx as soon as that ends.
func For(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}
