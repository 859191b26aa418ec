package mcpgov

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/internal/config/publish"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/internal/source/downstream"
	"github.com/mcpgov/mcpgov/internal/source/mcp"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/upstream"
)

// Discover asks the MCP server at a target for its tools, prompts, resources and
// instructions, with the credential of an auth profile unless that is "". It changes
// nothing. It takes an admin, or a publisher who imports mappings and has a toolset to which both are open.
//
// Publishing the result as a mapping pins those definitions: the server cannot
// change a description under a reviewed tool. To see whether it has tried to,
// discover again and compare with [upstream.Drift].
func (g *Gateway) Discover(ctx context.Context, actor access.Actor, tenant, target, authProfile string) (*mapping.API, error) {
	if !txn.ManagesSome(actor, tenant, txn.Mapping) {
		return nil, actor.Require(access.Admin, tenant)
	}
	admin := g.Admin(actor, tenant)
	t, err := admin.Targets().Get(ctx, target)
	if err != nil {
		return nil, err
	}
	var p *mapping.AuthProfile
	if authProfile != "" {
		stored, err := admin.AuthProfiles().Get(ctx, authProfile)
		if err != nil {
			return nil, err
		}
		p = &stored
	}
	if err := publish.MayContact(actor, tenant, t, p); err != nil {
		return nil, err
	}
	return g.importServer(ctx, tenant, t, p)
}

// DiscoverAt is [Gateway.Discover] for a target and an auth profile that need not be stored yet, so
// that they can be tried before they are saved. The profile may be nil. The actor must be an admin.
func (g *Gateway) DiscoverAt(ctx context.Context, actor access.Actor, tenant string, t mapping.Target, p *mapping.AuthProfile) (*mapping.API, error) {
	if err := actor.Require(access.Admin, tenant); err != nil {
		return nil, err
	}
	return g.importServer(ctx, tenant, t, p)
}

func (g *Gateway) importServer(ctx context.Context, tenant string, t mapping.Target, p *mapping.AuthProfile) (*mapping.API, error) {
	var problems problem.List
	target := t.Name
	if problems.Add("target", t.Validate()); p != nil {
		if problems.Add("auth", p.Validate()); !slices.Contains(p.Targets, target) {
			problems.Addf("auth", "auth profile %q may not be sent to target %q", p.Name, target)
		}
	}
	if t.Unknown != "" || p != nil && p.Unknown != "" {
		problems.Addf("", "the target or the auth profile holds content that this version of mcpgov does not know, so nothing is sent with it")
	}
	if len(problems) > 0 {
		return nil, problems
	}
	route := mcp.ListRoute(tenant, &t, p)
	list, credential, err := g.discover(ctx, route)
	if refused, ok := errors.AsType[*source.Error](err); ok && credential.Renewable(refused.Status) {
		list, credential, err = g.discover(ctx, route)
	}
	if refused, ok := errors.AsType[*source.Error](err); ok && refused.Status == http.StatusUnauthorized && p != nil && p.Type == mapping.AuthorizationCode {
		return nil, fmt.Errorf("target %q lists its tools only to a user, and auth profile %q lends no user's token for that; "+
			"discover with a profile that has a credential of its own, or import a saved tools/list result", target, p.Name)
	}
	if err != nil {
		const most = 1024
		reason := g.pipeline.Sender.RedactorFor(tenant, credential).Capture([]byte(err.Error()), most)
		return nil, fmt.Errorf("listing the tools of target %q: %s", target, reason.Text)
	}
	if credential.In(list) {
		return nil, fmt.Errorf("the tools of target %q repeat its credential, which publishing them would show to every client", target)
	}
	return upstream.Import(list)
}

// discover returns what a server offers, and the credential that it was sent.
func (g *Gateway) discover(ctx context.Context, route *source.Route) (list []byte, credential downstream.Credential, err error) {
	if credential, err = g.pipeline.Sender.Credential(ctx, route); err != nil {
		return nil, credential, err
	}
	ids := correlation.IDs{Execution: txn.NewID()}
	list, err = mcp.Discover(ctx, route.Target.Address(), func(ctx context.Context, use func(context.Context, source.Doer) error) error {
		return g.pipeline.Sender.Connect(ctx, route, credential, ids, use)
	})
	return list, credential, err
}
