package mcpgov

import (
	"context"
	"fmt"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/serve"
	"github.com/mcpgov/mcpgov/internal/serve/catalog"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/prompt"
	"github.com/mcpgov/mcpgov/registry/access"
)

// ViewAs returns the tools and the prompt that a caller would get at the endpoint
// of one toolset or exposure, or of all if toolset is "", and why it would get no
// other. The caller is a client with claims, or a KeyID, which takes an admin.
//
// An admin and Security see every publisher, and a publisher those that it manages.
// A viewer is refused with [problem.ErrForbidden]. An unknown client, key or
// toolset is [problem.ErrNotFound], and blank claims are a [problem.List].
func (g *Gateway) ViewAs(ctx context.Context, actor access.Actor, caller access.Caller, toolset string) (*View, error) {
	role := reviewerRole(actor)
	q, err := g.inquire(ctx, actor, role, caller, toolset)
	if err != nil {
		return nil, err
	}
	sees := func(kind txn.Kind, name string) bool {
		return role == access.Security || txn.Manages(actor, caller.Tenant, kind, name)
	}
	view := &View{
		Client: q.Caller.Client, Claims: q.Caller.Claims.Clone(), Refusal: refusalOf(q.Barred),
		Tools: []OfferedTool{}, Withheld: []WithheldTool{},
	}
	var list []serve.ListedTool
	if q.View != nil {
		list = serve.Session{Pipeline: g.pipeline, View: q.View}.Tools()
		view.Prompt = promptOf(q.View, sees)
	}
	if err := view.addTools(list, q.Verdicts(), sees); err != nil {
		return nil, err
	}
	return view, nil
}

// addTools accounts for each entry of the caller's list, and then for each tool that it lacks.
func (v *View) addTools(list []serve.ListedTool, verdicts []catalog.Verdict, sees func(txn.Kind, string) bool) error {
	unlisted := map[string]catalog.Verdict{}
	for _, verdict := range verdicts {
		if verdict.Stop == nil {
			unlisted[verdict.Name] = verdict
		}
	}
	for _, listed := range list {
		verdict, published := unlisted[listed.Name]
		delete(unlisted, listed.Name)
		if published && !sees(verdict.PublisherKind, verdict.Publisher) {
			continue
		}
		t, err := toolOf(listed)
		if err != nil {
			return err
		}
		tool := OfferedTool{t.Name, verdict.Publisher, OfferMeta, t.Title, t.Description, t.InputSchema}
		if published {
			tool.Offer = OfferListed
		}
		v.Tools = append(v.Tools, tool)
	}
	for _, verdict := range verdicts {
		_, isUnlisted := unlisted[verdict.Name]
		switch {
		case !sees(verdict.PublisherKind, verdict.Publisher):
		case verdict.Stop != nil:
			v.Withheld = append(v.Withheld, WithheldTool{verdict.Name, verdict.Publisher, *refusalOf(verdict.Stop)})
		case isUnlisted:
			v.addUnlisted(verdict)
		}
	}
	return nil
}

// addUnlisted adds a tool that the caller may use, and that its list leaves out.
func (v *View) addUnlisted(verdict catalog.Verdict) {
	c, _ := verdict.Tool.Compiled() // A tool that does not compile has been stopped.
	if c.Discovery == discovery.Search {
		v.Tools = append(v.Tools, OfferedTool{verdict.Name, verdict.Publisher, OfferSearch, c.Title, c.Description, nil})
		return
	}
	_, err := c.Entry()
	v.Withheld = append(v.Withheld, WithheldTool{verdict.Name, verdict.Publisher, Refusal{RuleBroken, fmt.Sprintf("the tool cannot be listed: %v", err)}})
}

func promptOf(view *catalog.View, sees func(txn.Kind, string) bool) string {
	var sections []prompt.Section
	for _, section := range view.Sections() {
		if sees(txn.Toolset, section.Name) {
			sections = append(sections, section.Section)
		}
	}
	return prompt.Combine(sections)
}

// DryRun takes a call through the pipeline as far as sending, and no further: it
// reads no secret, runs no interceptor or function, spends no rate limit and leaves no
// audit record.
//
// It takes a publisher, and a tool that the actor does not manage is
// [problem.ErrNotFound]. The caller is as for [Gateway.ViewAs]. A tool is named
// directly, whatever its discovery mode, and a lazy one needs no digest.
func (g *Gateway) DryRun(ctx context.Context, actor access.Actor, caller access.Caller, r Request) (*DryRun, error) {
	q, err := g.inquire(ctx, actor, access.Publisher, caller, r.Toolset)
	if err != nil {
		return nil, err
	}
	verdict, found := q.Lookup(r.Tool)
	switch {
	case !found || !txn.Manages(actor, caller.Tenant, verdict.PublisherKind, verdict.Publisher):
		return nil, txn.NotFound(txn.Tool, r.Tool)
	case q.Barred != nil:
		return &DryRun{
			Outcome: payloadlog.OutcomeDenied, Refusal: refusalOf(q.Barred), Message: ErrUnauthenticated.Error(), Reason: q.Barred.Reason,
		}, nil
	}
	run := g.pipeline.DryRun(ctx, q.View, verdict.Stop, serve.Request{Tool: r.Tool, Arguments: r.Arguments, CorrelationID: r.CorrelationID})
	return &DryRun{
		Outcome: run.Outcome, Refusal: refusalOf(run.Stop), Faults: run.Faults, Message: run.Message, Reason: run.Reason,
		Request: (*DownstreamRequest)(run.Request), Arguments: run.Arguments,
		InterceptorsSkipped: g.pipeline.Intercept != nil && run.Outcome == payloadlog.OutcomeOK,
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
