package serve

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/mcpgov/mcpgov/internal/serve/catalog"
)

const reopenDelay = 500 * time.Millisecond

// A Watch follows what one caller is offered. Its user compares each offer with the
// one before, so no change is lost, however late the watch starts.
type Watch struct {
	// Current may start as nil, and then the first Next does not wait for a change.
	Current Offer
	// Open authenticates the caller again, and returns the latest offer.
	Open   func() (Offer, error)
	Logger *slog.Logger
	// Interval, if set, is how often Open is called even so, since a credential expires without any change.
	Interval time.Duration
}

// Next waits until Current may be out of date, and replaces it. It waits out a
// failure of the store. It fails if ctx is done, the gateway closes, or the
// caller is no longer authenticated.
func (w *Watch) Next(ctx context.Context) error {
	for logged := false; ; logged = true {
		if err := w.wait(ctx); err != nil {
			return err
		}
		next, err := w.Open()
		switch {
		case err == nil:
			w.Current = next
			return nil
		case errors.Is(err, ErrUnauthenticated), errors.Is(err, catalog.ErrClosed):
			return err
		case !logged && ctx.Err() == nil:
			w.Logger.ErrorContext(ctx, "mcpgov: cannot tell whether a caller's lists have changed; trying again", "error", err)
		}
		select {
		case <-time.After(reopenDelay): // Current is still out of date, so the next wait returns at once.
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// wait returns nil once Current may be out of date, or the interval has passed.
func (w *Watch) wait(ctx context.Context) error {
	if w.Current == nil {
		return ctx.Err()
	}
	if w.Interval == 0 {
		return w.Current.Wait(ctx)
	}
	until, cancel := context.WithTimeout(ctx, w.Interval)
	defer cancel()
	if err := w.Current.Wait(until); until.Err() == nil || ctx.Err() != nil {
		return cmp.Or(ctx.Err(), err)
	}
	return nil
}
