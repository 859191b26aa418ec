// Package replay_test tries changes on recorded calls.
package replay_test

import (
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/access/celrule"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

type counts = mcpgov.ReplayCounts

var lastDay = mcpgov.ReplayOptions{Period: 24 * time.Hour}

// A crm is a fixture whose tools all have the policy "rule", which at first admits anyone.
type crm struct{ *fixture.Fixture }

func newCRM(t *testing.T, opts mcpgov.Options) crm {
	opts.Conditions = celrule.New()
	f := crm{fixture.NewWith(t, opts)}
	f.save(policy(access.Policy{}), support(func(s *toolset.Toolset) { s.Mappings[0].Policy = "rule" }))
	return f
}

// A change is one step of a plan.
type change func(*testing.T, *toolset.Admin)

func policy(p access.Policy) change {
	p.Name = "rule"
	return func(t *testing.T, a *toolset.Admin) { fixture.Put(t, a.Policies(), p) }
}

func when(condition string) change { return policy(access.Policy{When: condition}) }

func needs(role string) change { return policy(access.Policy{Roles: []string{role}}) }

func edit[T any](of func(*toolset.Admin) toolset.Collection[T], name string, do func(*T)) change {
	return func(t *testing.T, a *toolset.Admin) {
		value, err := of(a).Get(t.Context(), name)
		require.NoError(t, err)
		do(&value)
		_, err = of(a).Update(t.Context(), name, value)
		require.NoError(t, err)
	}
}

func support(do func(*toolset.Toolset)) change { return edit((*toolset.Admin).Toolsets, "support", do) }

func only(endpoints ...string) change {
	return support(func(s *toolset.Toolset) { s.Mappings[0].Include = endpoints })
}

// fields sets the rules on the arguments of support-create.
func fields(rules map[string]mapping.Field) change {
	return edit((*toolset.Admin).Mappings, "crm", func(m *mapping.Mapping) { m.Endpoints = map[string]mapping.Rules{"create": {Request: rules}} })
}

// republish changes the CRM's description.
func republish(oldnew ...string) change {
	return func(t *testing.T, a *toolset.Admin) {
		edit((*toolset.Admin).Mappings, "crm", func(m *mapping.Mapping) { m.API = fixture.CRMAPI(t, oldnew...) })(t, a)
	}
}

func (f crm) all(changes []change) func(*toolset.Admin) error {
	return func(a *toolset.Admin) error {
		for _, c := range changes {
			c(f.T, a)
		}
		return nil
	}
}

func (f crm) save(changes ...change) {
	f.T.Helper()
	require.NoError(f.T, f.Config.Atomically(f.T.Context(), f.all(changes)))
}

func (f crm) replayAs(actor access.Actor, changes ...change) *mcpgov.Replay {
	f.T.Helper()
	r, err := f.Replay(f.T.Context(), actor, fixture.Tenant, lastDay, f.all(changes))
	require.NoError(f.T, err)
	return r
}

func (f crm) try(changes ...change) counts {
	f.T.Helper()
	return f.replayAs(fixture.Platform, changes...).ReplayCounts
}

// as returns a host's caller with a role.
func as(role string) access.Caller {
	return access.Caller{Tenant: fixture.Tenant, Client: "helpdesk", Subject: role + "-1", Claims: access.Claims{Roles: []string{role}}}
}

// call makes one, and returns what the gateway did with it.
func (f crm) call(caller access.Caller, r mcpgov.Request) mcpgov.Verdict {
	f.T.Helper()
	result, err := f.Call(f.T.Context(), caller, r)
	if errors.Is(err, mcpgov.ErrUnknownTool) {
		return mcpgov.VerdictRefused
	}
	require.NoError(f.T, err)
	switch result.Outcome {
	case payloadlog.OutcomeOK:
		return mcpgov.VerdictAllowed
	case payloadlog.OutcomePending:
		return mcpgov.VerdictHeld
	}
	return mcpgov.VerdictRefused
}

func create(arguments string) mcpgov.Request {
	return mcpgov.Request{Tool: "support-create", Arguments: json.RawMessage(arguments)}
}

var list = mcpgov.Request{Tool: "support-list"}
