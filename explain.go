package mcpgov

import (
	"context"
	"fmt"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/serve"
	"github.com/mcpgov/mcpgov/internal/serve/catalog"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
)

// DryRun takes a call through the pipeline as far as sending, and no further: it
// reads no secret, runs no interceptor or function, spends no rate limit, asks for no approval
// and leaves no audit record.
//
// It takes a publisher, and a tool that the actor does not manage is
// [problem.ErrNotFound]. The caller is as for [Gateway.ViewAs]. A tool is named
// directly, whatever its discovery mode, and a lazy one needs no digest.
//
// The request that it shows lacks what is settled while sending: the transport's headers,
// such as User-Agent and Accept-Encoding, the trace context, and an MCP server's session.
func (g *Gateway) DryRun(ctx context.Context, actor access.Actor, caller access.Caller, r Request) (*DryRun, error) {
	q, err := g.inquire(ctx, actor, access.Publisher, caller, r.Toolset)
	if err != nil {
		return nil, err
	}
	verdict, found := q.Lookup(r.Tool)
	if r.Kind != "" {
		verdict, found = q.LookupItem(r.Kind, r.Tool)
	}
	switch {
	case !found || !txn.Manages(actor, caller.Tenant, verdict.PublisherKind, verdict.Publisher):
		return nil, txn.NotFound(txn.Tool, r.Tool)
	case q.Barred != nil:
		return &DryRun{
			Outcome: payloadlog.OutcomeDenied, Refusal: refusalOf(q.Barred), Message: ErrUnauthenticated.Error(), Reason: q.Barred.Reason,
		}, nil
	}
	run := g.pipeline.DryRun(ctx, q.View, verdict.Stop, serve.Request{Method: methodOf(r.Kind), Tool: r.Tool, Arguments: r.Arguments, CorrelationID: r.CorrelationID})
	return &DryRun{
		Outcome: run.Outcome, Refusal: refusalOf(run.Stop), Faults: run.Faults, Message: run.Message, Reason: run.Reason,
		Request: (*DownstreamRequest)(run.Request), Arguments: run.Arguments, Approval: run.Approval,
		InterceptorsSkipped: g.pipeline.Intercept != nil && (run.Outcome == payloadlog.OutcomeOK || run.Outcome == payloadlog.OutcomePending),
	}, nil
}

// inquire checks the actor's authority before it tells anything of the tenant.
func (g *Gateway) inquire(ctx context.Context, actor access.Actor, role access.Role, caller access.Caller, toolset string) (*catalog.Inquiry, error) {
	if caller.KeyID != "" {
		role = access.Admin
	}
	if err := actor.Require(role, caller.Tenant); err != nil {
		return nil, err
	}
	if err := caller.Claims.Validate(); err != nil {
		return nil, err
	}
	snapshot, err := g.catalog.Snapshot(ctx, caller.Tenant)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return snapshot.Inquire(caller, toolset)
}

func refusalOf(stop *catalog.Stop) *Refusal {
	if stop == nil {
		return nil
	}
	return &Refusal{Rule(stop.Rule), stop.Reason}
}
