package approvals

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/oversight/approval"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store"
)

// ErrOutdated is for a call whose request was made under a later configuration than its own.
var ErrOutdated = errors.New("the call's request was made under a later configuration")

// A Call is one that needs approval.
type Call struct {
	// Digest stands for its caller, its tool and its arguments, and Caller for the first alone.
	Digest, Caller string
	Began          time.Time
	// Draft is the request that it would open, less its ID, status and times.
	Draft Record
}

// latest is the entry of a call. It names a request from just before that exists.
type latest struct {
	ID          string            `json:"id"`
	CreatedAt   time.Time         `json:"createdAt"`
	ExpiresAt   time.Time         `json:"expiresAt"`
	AlreadySent *approval.Sending `json:"alreadySent,omitempty"`
}

// Ask returns the request that answers a call, and whether this call opened it. It is pending,
// approved or denied, or else sent by a call that overlaps this one. The error may be a [*FullError].
func (b Book) Ask(ctx context.Context, c Call) (r *Record, opened bool, err error) {
	err = untilSaved(ctx, func() error {
		last, version, err := load[latest](ctx, b, callPrefix+c.Digest)
		if err != nil {
			return err
		}
		r, err = b.update(ctx, last.ID, c.supersede)
		switch absent := errors.Is(err, store.ErrNotFound); {
		case absent && time.Now().Before(last.ExpiresAt): // Another call is about to create it, or has crashed.
			r, err = b.create(ctx, c, last)
			opened = err == nil
			return err
		case absent:
		case err != nil || c.isAnsweredBy(r):
			return err
		default:
			last.AlreadySent = cmp.Or(r.Sent, last.AlreadySent)
		}
		if _, _, err := b.queueWithRoom(ctx, c, ""); err != nil {
			return err
		}
		now := time.Now().UTC()
		next := &latest{ID: txn.NewID(), CreatedAt: now, ExpiresAt: now.Add(c.Draft.lifetime()), AlreadySent: last.AlreadySent}
		// It must outlast a denial, and tell of the sending for as long as the request is kept.
		if err := save(ctx, b, callPrefix+c.Digest, version, next, next.ExpiresAt.Add(c.Draft.lifetime()+keepDecided)); err != nil {
			return err
		}
		r, err = b.create(ctx, c, next)
		opened = err == nil
		return err
	})
	return r, opened, err
}

func (c Call) fits(r *Record) bool { return r.Basis == c.Draft.Basis && r.Values == c.Draft.Values }

// supersede makes void, for good, a request for this call that is no longer what would be sent.
func (c Call) supersede(r *Record) (changed bool, err error) {
	switch {
	case c.fits(r):
		return false, nil
	case r.Revision > c.Draft.Revision:
		return false, ErrOutdated
	case !r.open():
		return false, nil
	}
	r.void("the call was repeated after what it would send, or its policy, had changed")
	return true, nil
}

func (c Call) isAnsweredBy(r *Record) bool {
	switch r.Status {
	case approval.Sent:
		return c.Began.Before(r.SendingEnds)
	case approval.Denied:
		return c.fits(r) && time.Now().Before(r.ExpiresAt)
	default:
		return r.open()
	}
}

// create makes the request that the call's entry names. Of several calls that try, one does.
func (b Book) create(ctx context.Context, c Call, named *latest) (*Record, error) {
	r := c.Draft
	r.ID, r.Status, r.CreatedAt, r.AlreadySent = named.ID, approval.Pending, named.CreatedAt, named.AlreadySent
	if r.ExpiresAt = r.CreatedAt.Add(r.lifetime()); r.ExpiresAt.After(named.ExpiresAt) {
		r.ExpiresAt = named.ExpiresAt
	}
	if err := b.enqueue(ctx, c, &r); err != nil {
		return nil, err
	}
	return &r, save(ctx, b, requestKey(r.ID), 0, &r, r.keptUntil())
}

// Use takes an approval for the call with the execution ID, which will have ended within
// the timeout. The call may be sent only if the request that is returned [Record.IsUsedBy] it.
// Even after an error, it must then [Book.Settle].
func (b Book) Use(ctx context.Context, id, executionID string, timeout time.Duration) (*Record, error) {
	return b.update(ctx, id, func(r *Record) (bool, error) {
		if r.Status != approval.Approved {
			return false, nil
		}
		now := time.Now().UTC()
		r.Status, r.SendingEnds = approval.Sent, now.Add(timeout)
		r.Sent = &approval.Sending{ApprovalID: id, ExecutionID: executionID, Time: now, Outcome: payloadlog.OutcomeUnknown}
		return true, nil
	})
}

// IsUsedBy reports whether the call with the execution ID has taken the approval.
func (r *Record) IsUsedBy(executionID string) bool {
	return r.Sent != nil && r.Sent.ExecutionID == executionID
}

// Settle notes how the call that took an approval ended. If it is known not to have been
// sent, the approval is given back, unless that is so late that another request may have replaced it.
func (b Book) Settle(ctx context.Context, id, executionID string, sent bool, outcome payloadlog.Outcome) error {
	_, err := b.update(ctx, id, func(r *Record) (bool, error) {
		if !r.IsUsedBy(executionID) {
			return false, nil
		}
		if now := time.Now().UTC(); !sent && now.Before(r.SendingEnds) {
			r.Status, r.Sent, r.SendingEnds = approval.Approved, nil, time.Time{}
		} else {
			r.Sent.Outcome, r.SendingEnds = outcome, now
		}
		return true, nil
	})
	return err
}
