// Package balance lets tests use two handles on one database as if they were one.
package balance

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store"
)

// A BackEnd keeps every contract.
type BackEnd interface {
	store.Store
	store.State
	payloadlog.OrderedStore
}

// Between sends calls to a and b in turn, as a load balancer would.
func Between(a, b BackEnd) BackEnd { return &pair{handles: [2]BackEnd{a, b}} }

type pair struct {
	handles [2]BackEnd
	calls   atomic.Uint64
}

func (p *pair) next() BackEnd { return p.handles[p.calls.Add(1)%2] }

func (p *pair) Update(ctx context.Context, tenant string, fn func(store.Tx) error) (store.Revision, error) {
	return p.next().Update(ctx, tenant, fn)
}

func (p *pair) View(ctx context.Context, tenant string, fn func(store.ReadTx) error) error {
	return p.next().View(ctx, tenant, fn)
}

func (p *pair) Revision(ctx context.Context, tenant string) (store.Revision, error) {
	return p.next().Revision(ctx, tenant)
}

func (p *pair) Tenants(ctx context.Context) ([]string, error) { return p.next().Tenants(ctx) }

func (p *pair) Append(ctx context.Context, records []payloadlog.Record) error {
	return p.next().Append(ctx, records)
}

func (p *pair) AppendIntents(ctx context.Context, records []payloadlog.Record) error {
	return p.next().AppendIntents(ctx, records)
}

func (p *pair) Query(ctx context.Context, q payloadlog.Query) ([]payloadlog.Record, string, error) {
	return p.next().Query(ctx, q)
}

func (p *pair) Prune(ctx context.Context, before time.Time) (int, error) {
	return p.next().Prune(ctx, before)
}

func (p *pair) Latest(ctx context.Context) (map[string]int64, bool, error) {
	return p.next().Latest(ctx)
}

func (p *pair) Writes(ctx context.Context, tenant string, after int64, limit int) ([]payloadlog.Write, error) {
	return p.next().Writes(ctx, tenant, after, limit)
}

func (p *pair) Records(ctx context.Context, q payloadlog.Query, executionIDs []string) ([]payloadlog.Record, error) {
	return p.next().Records(ctx, q, executionIDs)
}

func (p *pair) Load(ctx context.Context, tenant, key string) (store.Entry, error) {
	return p.next().Load(ctx, tenant, key)
}

func (p *pair) Swap(ctx context.Context, tenant, key string, old store.Version, value []byte, expires time.Time) (store.Version, error) {
	return p.next().Swap(ctx, tenant, key, old, value, expires)
}

func (p *pair) Delete(ctx context.Context, tenant, key string, old store.Version) error {
	return p.next().Delete(ctx, tenant, key, old)
}

func (p *pair) Scan(ctx context.Context, tenant, prefix string, page store.Page) ([]store.Entry, error) {
	return p.next().Scan(ctx, tenant, prefix, page)
}

func (p *pair) Sweep(ctx context.Context) (int, error) { return p.next().Sweep(ctx) }
