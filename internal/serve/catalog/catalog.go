// Package catalog compiles each tenant's stored configuration into an immutable
// snapshot, keeps that current, and decides from it who may use which tool.
package catalog

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
)

// Options configure a [Catalog].
type Options struct {
	Store   store.Store
	Sources source.Kinds
	Logger  *slog.Logger
	// MaxStaleness is how long a confirmed snapshot is served without asking the store.
	MaxStaleness time.Duration
	// Secret reports whether a field's name marks it as secret.
	Secret func(name string) bool
	// Conditions compiles policies' conditions. Without it, a policy that has one denies.
	Conditions access.Engine
}

// A Catalog holds the snapshots of the tenants that have been asked for.
type Catalog struct {
	Options
	// closing is done once Close is called.
	closing context.Context
	close   context.CancelFunc
	watcher sync.WaitGroup

	listRoom *listRoom

	mu      sync.RWMutex
	tenants map[string]*tenant
}

// New returns a catalog. It must be closed.
func New(opts Options) *Catalog {
	c := &Catalog{Options: opts, listRoom: new(listRoom), tenants: map[string]*tenant{}}
	c.closing, c.close = context.WithCancel(context.Background())
	if w, ok := opts.Store.(store.Watcher); ok {
		c.watcher.Go(func() { c.watch(w) })
	}
	return c
}

// Close ends every wait for a change.
func (c *Catalog) Close() {
	c.close()
	c.watcher.Wait()
}

// Snapshot returns the tenant's configuration as of this call or later, unless
// MaxStaleness allows an older one. An unknown tenant's is empty, and leaves
// nothing behind in memory.
func (c *Catalog) Snapshot(ctx context.Context, name string) (*Snapshot, error) {
	return c.snapshot(ctx, name, c.MaxStaleness)
}

func (c *Catalog) snapshot(ctx context.Context, name string, maxAge time.Duration) (*Snapshot, error) {
	if c.closing.Err() != nil {
		return nil, ErrClosed
	}
	t := c.known(name)
	if t == nil {
		if legal := names.Slug(name) == nil; !legal {
			return &Snapshot{}, nil
		}
		revision, err := c.revision(ctx, name)
		if err != nil || revision == 0 {
			return &Snapshot{}, err
		}
		t = c.tenant(name)
	}
	return t.current(ctx, maxAge)
}

// Ping returns nil if the catalog is open and the store answers.
func (c *Catalog) Ping(ctx context.Context) error {
	if c.closing.Err() != nil {
		return ErrClosed
	}
	_, err := c.revision(ctx, "ping") // A tenant need not exist to have its revision read.
	return err
}

// Provide makes this replica serve the functions of an exposure, besides any
// that it was given before.
func (c *Catalog) Provide(tenant, exposure string, functions []registry.Function) {
	c.tenant(tenant).provide(exposure, functions)
}

func (c *Catalog) known(name string) *tenant {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.tenants[name]
}

func (c *Catalog) tenant(name string) *tenant {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tenants[name] == nil {
		c.tenants[name] = newTenant(c, name)
	}
	return c.tenants[name]
}

func (c *Catalog) revision(ctx context.Context, tenant string) (store.Revision, error) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	return c.Store.Revision(ctx, tenant)
}

// watch passes the store's hints on until the catalog closes.
func (c *Catalog) watch(w store.Watcher) {
	for {
		err := w.Watch(c.closing, func(name string) {
			if t := c.known(name); t != nil {
				t.hint()
			}
		})
		select {
		case <-c.closing.Done():
			return
		case <-time.After(pollInterval):
			c.Logger.Debug("mcpgov: watching the store again", "error", err)
		}
	}
}
