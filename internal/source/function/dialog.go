package function

import (
	"context"
	"encoding/json"
	"errors"
	"sync"

	"github.com/mcpgov/mcpgov/internal/source"
)

var errReturned = errors.New("the function has returned")

// A dialog is a call's, for only as long as its function runs. A goroutine that the function
// has left behind reaches nobody. It is also the function's context, in which it is found.
type dialog struct {
	context.Context
	call source.Dialog

	mu    sync.Mutex
	ended bool
	// cancels end the questions that have been asked.
	cancels []context.CancelFunc
	inUse   sync.WaitGroup
}

func (d *dialog) Value(key any) any {
	if key == (source.DialogKey{}) {
		return d
	}
	return d.Context.Value(key)
}

// enter reports whether the dialog may be used, until inUse is told. Cancel may be nil.
func (d *dialog) enter(cancel context.CancelFunc) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.ended {
		return false
	}
	if d.inUse.Add(1); cancel != nil {
		d.cancels = append(d.cancels, cancel)
	}
	return true
}

func (d *dialog) Notify(event source.Event) {
	if d.enter(nil) {
		defer d.inUse.Done()
		d.call.Notify(event)
	}
}

func (d *dialog) Ask(ctx context.Context, q source.Question) (json.RawMessage, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if !d.enter(cancel) {
		return nil, errReturned
	}
	defer d.inUse.Done()
	return d.call.Ask(ctx, q)
}

func (d *dialog) end() {
	d.mu.Lock()
	d.ended = true
	d.mu.Unlock()
	for _, cancel := range d.cancels {
		cancel()
	}
	d.inUse.Wait()
}
