package mcpgov_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/prompt"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/access/celrule"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func publisherOf(toolsets ...string) access.Actor {
	return access.Actor{Name: "publisher", Tenant: tenant, Roles: []access.Role{access.Publisher}, Toolsets: toolsets}
}

// outsiders are those to whom nothing is explained.
func outsiders() []access.Actor {
	return []access.Actor{
		{},
		{Name: "viewer", Tenant: tenant, Roles: []access.Role{access.Viewer}, Toolsets: []string{access.All}},
		{Name: "stranger", Tenant: "other", Roles: []access.Role{access.Admin, access.Security}},
	}
}

func (r *replica) viewAs(actor access.Actor, caller access.Caller, only string) *mcpgov.View {
	r.t.Helper()
	view, err := r.ViewAs(r.t.Context(), actor, caller, only)
	require.NoError(r.t, err)
	return view
}

// fates maps each tool of a view to its offer or its rule.
func fates(view *mcpgov.View) map[string]string {
	all := map[string]string{}
	for _, tool := range view.Tools {
		all[tool.Name] = string(tool.Offer)
	}
	for _, tool := range view.Withheld {
		all[tool.Name] = string(tool.Rule)
	}
	return all
}

func TestViewAsNamesTheRuleThatStopsATool(t *testing.T) {
	bind := func(p access.Policy) func(*fixture) {
		return func(f *fixture) {
			put(f.t, f.admin.Policies(), p)
			f.override("list", toolset.Override{Policy: &p.Name})
		}
	}
	for _, c := range []struct {
		rule   mcpgov.Rule
		reason string
		cause  func(*fixture)
	}{
		{mcpgov.RuleKeyInvalid, "revoked", (*fixture).revoke},
		{mcpgov.RuleClientInactive, "helpdesk", func(f *fixture) {
			edit(f.t, f.admin.Clients(), "helpdesk", func(c *clientapp.Client) { c.Active = new(false) })
		}},
		{mcpgov.RuleDeselected, "does not include", func(f *fixture) { put(f.t, f.admin.Toolsets(), crmToolset("support", "get")) }},
		{mcpgov.RuleUnassigned, "not assigned", func(f *fixture) { f.editToolset(func(s *toolset.Toolset) { s.Clients = nil }) }},
		{mcpgov.RulePublisherInactive, "inactive", func(f *fixture) { f.editToolset(func(s *toolset.Toolset) { s.Status = toolset.Inactive }) }},
		{mcpgov.RulePolicy, `policy "readers" needs the scope "crm.read"`, bind(access.Policy{Name: "readers", Scopes: []string{"crm.read"}})},
		{mcpgov.RulePolicy, `"staff"`, bind(access.Policy{Name: "staff", When: `caller.client == "intranet"`})},
		{mcpgov.RuleMissingClaim, `"org_id"`, func(f *fixture) {
			f.setRules("list", mapping.Rules{Request: map[string]mapping.Field{"org": {FromClaim: "org_id"}}})
		}},
		{mcpgov.RuleQuarantined, "quarantined", func(f *fixture) { f.quarantine(f.toolID("support-list")) }},
	} {
		t.Run(string(c.rule), func(t *testing.T) {
			f := newFixtureWith(t, mcpgov.Options{Conditions: celrule.New()})
			c.cause(f)
			view := f.viewAs(platform, access.Caller{Tenant: tenant, KeyID: f.key.ID}, "")
			i := slices.IndexFunc(view.Withheld, func(w mcpgov.WithheldTool) bool { return w.Name == "support-list" })
			require.GreaterOrEqual(t, i, 0)
			assert.Equal(t, c.rule, view.Withheld[i].Rule)
			assert.Contains(t, view.Withheld[i].Reason, c.reason)
			assert.Equal(t, "helpdesk", view.Client)
		})
	}
}

func TestViewAsCallsAToolBrokenOnAReplicaThatLacksItsFunction(t *testing.T) {
	open := sqliteFile(t)
	f := newFixtureWith(t, mcpgov.Options{Store: open()})
	require.NoError(t, f.Expose(t.Context(), platform, tenant, registry.Exposure{Name: "host", Clients: []string{"helpdesk"}},
		registry.Func("ping", "Pings.", func(context.Context, struct{}) (bool, error) { return true, nil })))

	assert.Equal(t, "listed", fates(f.viewAs(platform, helpdesk, ""))["ping"])
	assert.Equal(t, "other-endpoint", fates(f.viewAs(platform, helpdesk, "support"))["ping"])
	assert.Equal(t, "broken", fates(newReplica(t, mcpgov.Options{Store: open()}).viewAs(platform, helpdesk, ""))["ping"])
}

func TestViewAsShowsEachActorOnlyWhatIsItsOwn(t *testing.T) {
	f := newFixture(t)
	f.editToolset(func(s *toolset.Toolset) { s.Prompt, s.Discovery = "Help.", discovery.Search })
	sales := crmToolset("sales", "get")
	sales.Prompt = "Sell."
	put(t, f.admin.Toolsets(), sales)
	require.NoError(t, f.Expose(t.Context(), platform, tenant, registry.Exposure{Name: "host"},
		registry.Func("ping", "Pings.", func(context.Context, struct{}) (bool, error) { return true, nil })))

	whole := f.viewAs(platform, helpdesk, "")
	assert.Equal(t, map[string]string{
		"sales-get": "listed", "support-create": "search", "support-get": "search", "support-list": "search",
		"search_tools": "meta", "describe_tools": "meta", "call_tool": "meta", "ping": "unassigned",
	}, fates(whole))
	assert.Equal(t, whole, f.viewAs(security, helpdesk, ""))

	// Managing a toolset called "host" is not managing that exposure.
	own := f.viewAs(publisherOf("sales", "host"), helpdesk, "")
	assert.Equal(t, "listed", fates(own)["sales-get"])
	assert.Contains(t, own.Prompt, "Sell.")
	assert.NotRegexp(t, `support|Help\.|"ping"`, encoded(t, own))

	for _, actor := range outsiders() {
		_, err := f.ViewAs(t.Context(), actor, helpdesk, "")
		require.ErrorIs(t, err, problem.ErrForbidden, actor.Name)
	}
	for _, actor := range []access.Actor{publisherOf(access.All), security} {
		_, err := f.ViewAs(t.Context(), actor, access.Caller{Tenant: tenant, KeyID: f.key.ID}, "")
		require.ErrorIs(t, err, problem.ErrForbidden, "only an admin reads keys")
	}
}

func TestViewAsRefusesAQuestionAboutWhatDoesNotExist(t *testing.T) {
	f := newFixture(t)
	put(t, f.admin.Clients(), clientapp.Client{Name: "intranet"})
	for _, caller := range []access.Caller{
		{Tenant: tenant}, {Tenant: tenant, Client: "nobody"}, {Tenant: tenant, KeyID: "none"},
		{Tenant: tenant, Client: "intranet", KeyID: f.key.ID}, {Tenant: "other", Client: "helpdesk"}, {Tenant: access.All, KeyID: f.key.ID},
	} {
		_, err := f.ViewAs(t.Context(), platform, caller, "")
		require.ErrorIs(t, err, problem.ErrNotFound, "%+v", caller)
	}
	_, err := f.ViewAs(t.Context(), platform, helpdesk, "none")
	require.ErrorIs(t, err, problem.ErrNotFound)
	_, err = f.ViewAs(t.Context(), platform, access.Caller{Tenant: tenant, Client: "helpdesk", Claims: access.Claims{Roles: []string{" "}}}, "")
	require.ErrorAs(t, err, new(problem.List))
}

func TestViewAsAgreesWithTheRuntimeOnRandomConfigurations(t *testing.T) {
	seen := map[string]bool{}
	for seed := range uint64(25) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 6))
			f := newFixtureWith(t, mcpgov.Options{Conditions: celrule.New()})
			f.configureAtRandom(rng)
			registered, _, err := f.Oversight(security, tenant).Tools(t.Context(), oversight.Query{})
			require.NoError(t, err)
			for range 6 {
				caller := helpdesk
				caller.Claims = access.Claims{Roles: drawn(rng, nil, []string{"agent"}), Custom: drawn(rng, nil, map[string]access.Values{"org": {"7"}})}
				if rng.IntN(3) == 0 {
					key, _ := f.newKey(clientapp.Key{Claims: caller.Claims})
					caller = access.Caller{Tenant: tenant, KeyID: key.ID}
				}
				only := drawn(rng, "", "", "support", "sales")
				view := f.viewAs(platform, caller, only)
				f.requireAgreement(view, caller, only)
				for _, tool := range registered {
					require.Contains(t, fates(view), tool.Name)
				}
				for _, fate := range fates(view) {
					seen[fate] = true
				}
			}
		})
	}
	assert.Len(t, seen, 11, "every offer, and every rule but those of keys, conditions and damage: %v", seen)
}

func drawn[T any](rng *rand.Rand, from ...T) T { return from[rng.IntN(len(from))] }

func (f *fixture) configureAtRandom(rng *rand.Rand) {
	put(f.t, f.admin.Policies(), access.Policy{Name: "agents", Roles: []string{"agent"}})
	put(f.t, f.admin.Policies(), access.Policy{Name: "staff", When: `"agent" in caller.roles`})
	f.setRules("list", mapping.Rules{Request: map[string]mapping.Field{"org": drawn(rng, mapping.Field{As: "unit"}, mapping.Field{FromClaim: "org"})}})
	modes := []discovery.Mode{"", discovery.Full, discovery.Lazy, discovery.Search}
	for _, name := range []string{"support", "sales", "billing"} {
		set := crmToolset(name, toolset.AllEndpoints)
		put(f.t, f.admin.Toolsets(), set)
		set.Prompt, set.Discovery = drawn(rng, "", "Be "+name+"."), drawn(rng, modes...)
		set.Status = drawn(rng, toolset.Active, toolset.Active, toolset.Active, toolset.Inactive)
		set.Clients = drawn(rng, nil, set.Clients, []toolset.Assignment{{Client: "helpdesk", UseClientPrompt: true}},
			[]toolset.Assignment{{Client: "helpdesk", CustomPrompt: prompt.Custom{Text: "Be brief."}}})
		b := &set.Mappings[0]
		b.Include, b.Policy = drawn(rng, b.Include, []string{"get", "list"}), drawn(rng, "", "", "agents")
		b.Overrides = map[string]toolset.Override{"get": {Discovery: drawn(rng, modes...), Policy: new(drawn(rng, "", "staff"))}}
		put(f.t, f.admin.Toolsets(), set)
	}
	if rng.IntN(2) == 0 {
		f.quarantine(f.toolID(drawn(rng, supportTools...)))
	}
	put(f.t, f.admin.Clients(), clientapp.Client{Name: "helpdesk", Prompt: "Be kind.", Active: new(rng.IntN(8) > 0)})
}

// requireAgreement holds a view against the caller's list, prompt and calls.
func (f *fixture) requireAgreement(view *mcpgov.View, caller access.Caller, only string) {
	t := f.t
	list, err := f.List(t.Context(), caller, only)
	if view.Refusal != nil {
		require.ErrorIs(t, err, mcpgov.ErrUnauthenticated)
		require.Empty(t, view.Tools)
		require.Empty(t, view.Prompt)
		return
	}
	require.NoError(t, err)
	text, err := f.Prompt(t.Context(), caller, only)
	require.NoError(t, err)
	require.Equal(t, text, view.Prompt)

	listed := slices.DeleteFunc(slices.Clone(view.Tools), func(tool mcpgov.OfferedTool) bool { return tool.Offer == mcpgov.OfferSearch })
	require.Len(t, listed, len(list))
	for i, tool := range list {
		got := listed[i]
		require.Equal(t, []string{tool.Name, tool.Title, tool.Description, string(tool.InputSchema)}, []string{got.Name, got.Title, got.Description, string(got.InputSchema)})
		require.Equal(t, !strings.Contains(tool.Name, "-"), got.Offer == mcpgov.OfferMeta, tool.Name)
	}
	// Arguments that no tool takes show how far a call gets, and send nothing.
	outcome := func(name string) payloadlog.Outcome {
		result, err := f.Call(t.Context(), caller, mcpgov.Request{Toolset: only, Tool: name, Arguments: []byte(`[]`)})
		if err != nil {
			require.ErrorIs(t, err, mcpgov.ErrUnknownTool)
			return payloadlog.OutcomeDenied
		}
		return result.Outcome
	}
	for _, tool := range view.Tools {
		require.Equal(t, payloadlog.OutcomeInvalid, outcome(tool.Name), tool.Name)
	}
	for _, tool := range view.Withheld {
		want := payloadlog.OutcomeDenied
		if tool.Rule == mcpgov.RuleQuarantined {
			want = payloadlog.OutcomeQuarantined
		}
		require.Equal(t, want, outcome(tool.Name), tool.Name)
	}
}
