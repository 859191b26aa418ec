package storetest_test

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov/store"
)

func (b broken) Load(ctx context.Context, tenant, key string) (store.Entry, error) {
	e, err := b.Store.Load(ctx, tenant, key)
	switch {
	case b.fault == "takes a failure for absence" && err != nil:
		err = store.ErrNotFound
	case b.fault == "reads an empty value as none" && len(e.Value) == 0:
		return store.Entry{}, store.ErrNotFound
	}
	return e, err
}

func (b broken) Swap(ctx context.Context, tenant, key string, old store.Version, value []byte, expires time.Time) (store.Version, error) {
	held, _ := b.Store.Load(ctx, tenant, key) // zero if there is none
	switch b.fault {
	case "cuts a large value":
		value = value[:min(len(value), 1<<16)]
	case "shares entries among tenants":
		tenant = strings.ToLower(tenant)
	case "creates over an entry":
		old = cmp.Or(old, held.Version)
	case "expires only by sweeping":
		expires = time.Time{}
	case "keeps the first expiry":
		if old != 0 {
			expires = held.Expires
		}
	case "counts versions from one":
		_, err := b.Store.Swap(ctx, tenant, key, held.Version, value, expires)
		return old + 1, err
	case "compares and then writes":
		if held.Version == old {
			time.Sleep(20 * time.Millisecond)
			return b.overwrite(ctx, tenant, key, value, expires)
		}
	case "writes an entry in an update":
		_, _ = b.Store.Update(ctx, tenant, func(tx store.Tx) error { return tx.Put(store.Key{ID: key}, value) })
	}
	return b.Store.Swap(ctx, tenant, key, old, value, expires)
}

func (b broken) overwrite(ctx context.Context, tenant, key string, value []byte, expires time.Time) (store.Version, error) {
	for {
		held, _ := b.Store.Load(ctx, tenant, key)
		if version, err := b.Store.Swap(ctx, tenant, key, held.Version, value, expires); !errors.Is(err, store.ErrConflict) {
			return version, err
		}
	}
}

func (b broken) Delete(ctx context.Context, tenant, key string, old store.Version) error {
	if b.fault == "deletes any version" || b.fault == "counts versions from one" {
		held, _ := b.Store.Load(ctx, tenant, key)
		old = held.Version
	}
	return b.Store.Delete(ctx, tenant, key, old)
}

func (b broken) Scan(ctx context.Context, tenant, prefix string, page store.Page) ([]store.Entry, error) {
	if b.fault == "scans with _ as a wildcard" {
		prefix = strings.TrimSuffix(prefix, "_")
	}
	if b.fault == "repeats a page's last entry" && page.After != "" {
		page.After = page.After[:len(page.After)-1]
	}
	entries, err := b.Store.Scan(ctx, tenant, prefix, page)
	if b.fault == "scans without case" {
		slices.SortFunc(entries, func(x, y store.Entry) int { return strings.Compare(strings.ToLower(x.Key), strings.ToLower(y.Key)) })
	}
	return entries, err
}

func (b broken) Sweep(ctx context.Context) (int, error) {
	if b.fault == "sweeps what never expires" {
		entries, _ := b.Store.Scan(ctx, "acme", "", store.Page{})
		for _, e := range entries {
			if e.Expires.Before(time.Now()) {
				_ = b.Store.Delete(ctx, "acme", e.Key, e.Version)
			}
		}
	}
	return b.Store.Sweep(ctx)
}
