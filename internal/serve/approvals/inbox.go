package approvals

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/mcpgov/mcpgov/oversight/approval"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
)

// scanBatch is small, since an entry holds its request's payloads.
const scanBatch = 64

// Get returns a request, or [store.ErrNotFound].
func (b Book) Get(ctx context.Context, id string) (*Record, error) {
	return b.update(ctx, id, func(r *Record) (bool, error) {
		b.judge(r)
		return false, nil
	})
}

// Decide adds an actor's decision to a request. One denial ends it, and it is approved once all its rules are met.
func (b Book) Decide(ctx context.Context, id string, actor access.Actor, d approval.Decision) (*Record, error) {
	r, err := b.update(ctx, id, func(r *Record) (bool, error) {
		b.judge(r)
		if err := r.CheckDecider(actor); err != nil {
			return false, err
		}
		if err := d.Validate(); err != nil {
			return false, err
		}
		if r.Decisions = append(r.Decisions, d); !d.Approved {
			r.Status, r.ExpiresAt = approval.Denied, d.Time.Add(r.lifetime()) // Even a late denial reaches the caller.
			return true, nil
		}
		r.Status = approval.Approved
		for i, rule := range r.Rules {
			switch {
			case rule.ApprovedBy != "":
			case rule.Admits(actor):
				r.Rules[i].ApprovedBy = actor.Name
			default:
				r.Status = approval.Pending
			}
		}
		return true, nil
	})
	if err == nil && r.Status != approval.Pending {
		b.dequeue(ctx, r)
	}
	return r, err
}

// List yields the requests that have the status, or all for "", newest first. It begins
// after the one with the ID, unless that is "". An error is the last that it yields.
func (b Book) List(ctx context.Context, status approval.Status, after string) iter.Seq2[*Record, error] {
	candidates := b.all
	if status == approval.Pending {
		candidates = b.queued
	}
	return func(yield func(*Record, error) bool) {
		err := candidates(ctx, after, func(r *Record) bool { return status != "" && r.Status != status || yield(r, nil) })
		if err != nil {
			yield(nil, err)
		}
	}
}

func (b Book) all(ctx context.Context, after string, visit func(*Record) bool) error {
	return scan(ctx, b, requestPrefix, requestKey(after), func(r *Record) bool {
		b.judge(r)
		return visit(r)
	})
}

// queued visits the requests that may be waiting, without passing over the others.
func (b Book) queued(ctx context.Context, after string, visit func(*Record) bool) error {
	var ids []string
	err := scan(ctx, b, queuePrefix, "", func(q *queue) bool {
		for _, p := range q.Places {
			if after == "" || p.ID < after {
				ids = append(ids, p.ID)
			}
		}
		return true
	})
	if err != nil {
		return err
	}
	slices.Sort(ids)
	for _, id := range slices.Backward(ids) {
		r, err := b.Get(ctx, id)
		if !errors.Is(err, store.ErrNotFound) && (err != nil || !visit(r)) {
			return err
		}
	}
	return nil
}

// scan visits the values under a prefix, until visit returns false.
func scan[T any](ctx context.Context, b Book, prefix, after string, visit func(*T) bool) error {
	for {
		entries, err := b.State.Scan(ctx, b.Tenant, prefix, store.Page{After: after, Limit: scanBatch})
		if err != nil {
			return err
		}
		for _, entry := range entries {
			value, err := decode[T](entry)
			if err != nil || !visit(value) {
				return err
			}
			after = entry.Key
		}
		if len(entries) < scanBatch {
			return nil
		}
	}
}
