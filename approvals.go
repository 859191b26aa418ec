package mcpgov

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/serve/approvals"
	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/oversight/approval"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset"
)

// historyTimeout bounds the writing of a decision to the history, which goes on if the approver hangs up.
const historyTimeout = 30 * time.Second

// An Inbox is where an approver sees and decides the calls that wait for a person. It holds the
// requests whose approval rules name one of the approver's groups, or name none. Its methods refuse
// with the errors of package problem. It is safe for concurrent use.
type Inbox struct {
	gateway *Gateway
	actor   access.Actor
	tenant  string
}

// Approvals returns the actor's inbox in a tenant. With [access.All] as the tenant,
// [Inbox.List] spans all in the actor's scope, and nothing else is possible.
func (g *Gateway) Approvals(actor access.Actor, tenant string) *Inbox {
	return &Inbox{g, actor, tenant}
}

// List returns a page of the requests, newest first, and the cursor of the next page,
// which is empty on the last.
func (in *Inbox) List(ctx context.Context, q approval.Query) (requests []approval.Request, next string, err error) {
	tenants := []string{in.tenant}
	if in.tenant == access.All {
		tenants, err = txn.Tenants(ctx, in.gateway.store, in.actor, access.Approver)
	} else {
		err = in.authorize(in.tenant)
	}
	if err != nil {
		return nil, "", err
	}
	var problems problem.List
	if problems.Add("status", q.Status.Validate()); len(problems) > 0 {
		return nil, "", problems
	}
	if q.After != "" && !approvals.IsID(q.After) {
		return nil, "", noCursor("after")
	}
	more := false
	for _, tenant := range tenants {
		page, err := in.page(ctx, tenant, q)
		if err != nil {
			return nil, "", err
		}
		requests, more = append(requests, page.Items...), more || page.Next != ""
		slices.SortFunc(requests, func(a, b approval.Request) int { return strings.Compare(b.ID, a.ID) })
		if q.Limit > 0 && len(requests) > q.Limit {
			requests, more = requests[:q.Limit], true
		}
	}
	if more {
		next = requests[len(requests)-1].ID
	}
	return requests, next, nil
}

func (in *Inbox) page(ctx context.Context, tenant string, q approval.Query) (txn.Pager[approval.Request], error) {
	page := txn.Pager[approval.Request]{Limit: q.Limit}
	book, err := in.book(ctx, tenant)
	if errors.Is(err, store.ErrNotFound) {
		return page, nil
	} else if err != nil {
		return page, err
	}
	for r, err := range book.List(ctx, q.Status, q.After) {
		if err != nil || r.CheckReader(in.actor) == nil && !page.Add(r.ID, r.Request) {
			return page, err
		}
	}
	return page, nil
}

// Get returns one request. Its [approval.Request.CheckDecider] says whether the actor may decide it.
func (in *Inbox) Get(ctx context.Context, id string) (approval.Request, error) {
	return in.request(ctx, id, func(book approvals.Book) (*approvals.Record, error) {
		r, err := book.Get(ctx, id)
		if err != nil {
			return nil, err
		}
		return r, r.CheckReader(in.actor)
	})
}

// Approve lets the caller send the call once, by repeating it. A request may have several rules: if
// one asks for a group that the actor is not in, the request stays pending until a member approves it
// too. The reason may be empty. Besides a refusal of package problem, the error may be
// [approval.ErrNotPending].
func (in *Inbox) Approve(ctx context.Context, id, reason string) (approval.Request, error) {
	return in.decide(ctx, id, toolset.ActionApprove, reason)
}

// Deny refuses a request. The reason is required, and the caller is told it. The errors are those of
// [Inbox.Approve].
func (in *Inbox) Deny(ctx context.Context, id, reason string) (approval.Request, error) {
	return in.decide(ctx, id, toolset.ActionDeny, reason)
}

func (in *Inbox) decide(ctx context.Context, id string, action toolset.Action, reason string) (approval.Request, error) {
	d := approval.Decision{Actor: in.actor.Name, Time: time.Now().UTC(), Approved: action == toolset.ActionApprove, Reason: strings.TrimSpace(reason)}
	r, err := in.request(ctx, id, func(book approvals.Book) (*approvals.Record, error) { return book.Decide(ctx, id, in.actor, d) })
	if err != nil {
		return r, err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), historyTimeout)
	defer cancel()
	scope := txn.Scope{Store: in.gateway.store, Actor: in.actor, Tenant: in.tenant, Redactor: in.gateway.redactor}
	err = scope.Update(ctx, access.Approver, func(tx *txn.Tx) error {
		change := txn.Change{Action: string(action), Kind: txn.Approval, Name: id}
		return txn.Record(tx, change, nil, &recordedDecision{r.Status, d.Reason, r.Tool, r.Client, r.Subject, r.ExecutionID})
	})
	if err != nil {
		return r, fmt.Errorf("the decision stands, but the history lacks it: %w", err)
	}
	return r, nil
}

// A recordedDecision is what the history holds of one, besides its author and its request's ID.
type recordedDecision struct {
	Status      approval.Status `json:"status"`
	Reason      string          `json:"reason,omitempty"`
	Tool        string          `json:"tool"`
	Client      string          `json:"client"`
	Subject     string          `json:"subject,omitempty"`
	ExecutionID string          `json:"executionId"`
}

// request returns what find does in the tenant's book, if the actor is an approver there.
func (in *Inbox) request(ctx context.Context, id string, find func(approvals.Book) (*approvals.Record, error)) (approval.Request, error) {
	if err := in.authorize(in.tenant); err != nil {
		return approval.Request{}, err
	}
	var r *approvals.Record
	book, err := in.book(ctx, in.tenant)
	if err == nil {
		r, err = find(book)
	}
	if errors.Is(err, store.ErrNotFound) {
		err = txn.NotFound(txn.Approval, id)
	}
	if err != nil {
		return approval.Request{}, err
	}
	return r.Request, nil
}

func (in *Inbox) authorize(tenant string) error {
	if err := in.actor.Require(access.Approver, tenant); err != nil {
		return err
	}
	var problems problem.List
	problems.Add("tenant", names.Slug(tenant))
	return problems.Err()
}

// book returns [store.ErrNotFound] if the store can hold no requests.
func (in *Inbox) book(ctx context.Context, tenant string) (approvals.Book, error) {
	state := in.gateway.pipeline.State
	if state == nil {
		return approvals.Book{}, store.ErrNotFound
	}
	snapshot, err := in.gateway.catalog.Snapshot(ctx, tenant)
	if err != nil {
		return approvals.Book{}, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return snapshot.Approvals(state, tenant), nil
}
