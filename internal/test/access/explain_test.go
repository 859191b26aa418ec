package access_test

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
	"github.com/mcpgov/mcpgov/internal/test/fixture"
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

func viewAs(r *fixture.Replica, actor access.Actor, caller access.Caller, only string) *mcpgov.View {
	r.T.Helper()
	view, err := r.ViewAs(r.T.Context(), actor, caller, only)
	require.NoError(r.T, err)
	return view
}

// offersAndRules maps each tool of a view to its offer or its rule.
func offersAndRules(view *mcpgov.View) map[string]string {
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
	t.Parallel()
	bind := func(p access.Policy) func(*fixture.Fixture) {
		return func(f *fixture.Fixture) {
			fixture.Put(f.T, f.Config.Policies(), p)
			f.Override("list", toolset.Override{Policy: &p.Name})
		}
	}
	for _, c := range []struct {
		rule   mcpgov.Rule
		reason string
		cause  func(*fixture.Fixture)
	}{
		{mcpgov.RuleKeyInvalid, "revoked", (*fixture.Fixture).Revoke},
		{mcpgov.RuleClientInactive, "helpdesk", func(f *fixture.Fixture) {
			fixture.Edit(f.T, f.Config.Clients(), "helpdesk", func(c *clientapp.Client) { c.Active = new(false) })
		}},
		{mcpgov.RuleDeselected, "does not include", func(f *fixture.Fixture) { fixture.Put(f.T, f.Config.Toolsets(), fixture.CRMToolset("support", "get")) }},
		{mcpgov.RuleUnassigned, "not assigned", func(f *fixture.Fixture) { f.EditToolset(func(s *toolset.Toolset) { s.Clients = nil }) }},
		{mcpgov.RulePublisherInactive, "inactive", func(f *fixture.Fixture) { f.EditToolset(func(s *toolset.Toolset) { s.Status = toolset.Inactive }) }},
		{mcpgov.RulePolicy, `policy "readers" needs the scope "crm.read"`, bind(access.Policy{Name: "readers", Scopes: []string{"crm.read"}})},
		{mcpgov.RulePolicy, `"staff"`, bind(access.Policy{Name: "staff", When: `caller.client == "intranet"`})},
		{mcpgov.RuleMissingClaim, `"org_id"`, func(f *fixture.Fixture) {
			f.SetRules("list", mapping.Rules{Request: map[string]mapping.Field{"org": {FromClaim: "org_id"}}})
		}},
		{mcpgov.RuleQuarantined, "quarantined", func(f *fixture.Fixture) { f.Quarantine(f.ToolID("support-list")) }},
	} {
		t.Run(string(c.rule), func(t *testing.T) {
			f := fixture.NewWith(t, mcpgov.Options{Conditions: celrule.New()})
			c.cause(f)
			view := viewAs(f.Replica, fixture.Platform, access.Caller{Tenant: fixture.Tenant, KeyID: f.Key.ID}, "")
			i := slices.IndexFunc(view.Withheld, func(w mcpgov.WithheldTool) bool { return w.Name == "support-list" })
			require.GreaterOrEqual(t, i, 0)
			assert.Equal(t, c.rule, view.Withheld[i].Rule)
			assert.Contains(t, view.Withheld[i].Reason, c.reason)
			assert.Equal(t, "helpdesk", view.Client)
		})
	}
}

func TestViewAsCallsAToolBrokenOnAReplicaThatLacksItsFunction(t *testing.T) {
	t.Parallel()
	open := fixture.SQLiteFile(t)
	f := fixture.NewWith(t, mcpgov.Options{Store: open()})
	require.NoError(t, f.Expose(t.Context(), fixture.Platform, fixture.Tenant, registry.Exposure{Name: "host", Clients: []string{"helpdesk"}},
		registry.Func("ping", "Pings.", func(context.Context, struct{}) (bool, error) { return true, nil })))

	assert.Equal(t, "listed", offersAndRules(viewAs(f.Replica, fixture.Platform, fixture.Helpdesk, ""))["ping"])
	assert.Equal(t, "other-endpoint", offersAndRules(viewAs(f.Replica, fixture.Platform, fixture.Helpdesk, "support"))["ping"])
	assert.Equal(t, "broken", offersAndRules(viewAs(fixture.NewReplica(t, mcpgov.Options{Store: open()}), fixture.Platform, fixture.Helpdesk, ""))["ping"])
}

func TestViewAsShowsEachActorOnlyWhatIsItsOwn(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.EditToolset(func(s *toolset.Toolset) { s.Prompt, s.Discovery = "Help.", discovery.Search })
	sales := fixture.CRMToolset("sales", "get")
	sales.Prompt = "Sell."
	fixture.Put(t, f.Config.Toolsets(), sales)
	require.NoError(t, f.Expose(t.Context(), fixture.Platform, fixture.Tenant, registry.Exposure{Name: "host"},
		registry.Func("ping", "Pings.", func(context.Context, struct{}) (bool, error) { return true, nil })))

	whole := viewAs(f.Replica, fixture.Platform, fixture.Helpdesk, "")
	assert.Equal(t, map[string]string{
		"sales-get": "listed", "support-create": "search", "support-get": "search", "support-list": "search",
		"search_tools": "meta", "describe_tools": "meta", "call_tool": "meta", "ping": "unassigned",
	}, offersAndRules(whole))
	assert.Equal(t, whole, viewAs(f.Replica, fixture.Security, fixture.Helpdesk, ""))

	// Managing a toolset called "host" is not managing that exposure.
	own := viewAs(f.Replica, fixture.PublisherOf("sales", "host"), fixture.Helpdesk, "")
	assert.Equal(t, "listed", offersAndRules(own)["sales-get"])
	assert.Contains(t, own.Prompt, "Sell.")
	assert.NotRegexp(t, `support|Help\.|"ping"`, fixture.Encoded(t, own))

	for _, actor := range fixture.Outsiders() {
		_, err := f.ViewAs(t.Context(), actor, fixture.Helpdesk, "")
		require.ErrorIs(t, err, problem.ErrForbidden, actor.Name)
	}
	for _, actor := range []access.Actor{fixture.PublisherOf(access.All), fixture.Security} {
		_, err := f.ViewAs(t.Context(), actor, access.Caller{Tenant: fixture.Tenant, KeyID: f.Key.ID}, "")
		require.ErrorIs(t, err, problem.ErrForbidden, "only an admin reads keys")
	}
}

func TestViewAsRefusesAQuestionAboutWhatDoesNotExist(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	fixture.Put(t, f.Config.Clients(), clientapp.Client{Name: "intranet"})
	for _, caller := range []access.Caller{
		{Tenant: fixture.Tenant}, {Tenant: fixture.Tenant, Client: "nobody"}, {Tenant: fixture.Tenant, KeyID: "none"},
		{Tenant: fixture.Tenant, Client: "intranet", KeyID: f.Key.ID}, {Tenant: "other", Client: "helpdesk"}, {Tenant: access.All, KeyID: f.Key.ID},
	} {
		_, err := f.ViewAs(t.Context(), fixture.Platform, caller, "")
		require.ErrorIs(t, err, problem.ErrNotFound, "%+v", caller)
	}
	_, err := f.ViewAs(t.Context(), fixture.Platform, fixture.Helpdesk, "none")
	require.ErrorIs(t, err, problem.ErrNotFound)
	_, err = f.ViewAs(t.Context(), fixture.Platform, access.Caller{Tenant: fixture.Tenant, Client: "helpdesk", Claims: access.Claims{Roles: []string{" "}}}, "")
	require.ErrorAs(t, err, new(problem.List))
}

func TestViewAsAgreesWithTheRuntimeOnRandomConfigurations(t *testing.T) {
	t.Parallel()
	seen := map[string]bool{}
	for seed := range uint64(25) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 6))
			f := fixture.NewWith(t, mcpgov.Options{Conditions: celrule.New()})
			configureAtRandom(f, rng)
			registered, _, err := f.Oversight(fixture.Security, fixture.Tenant).Tools(t.Context(), oversight.Query{})
			require.NoError(t, err)
			for range 6 {
				caller := fixture.Helpdesk
				caller.Claims = access.Claims{Roles: drawn(rng, nil, []string{"agent"}), Custom: drawn(rng, nil, map[string]access.Values{"org": {"7"}})}
				if rng.IntN(3) == 0 {
					key, _ := f.NewKey(clientapp.Key{Claims: caller.Claims})
					caller = access.Caller{Tenant: fixture.Tenant, KeyID: key.ID}
				}
				only := drawn(rng, "", "", "support", "sales")
				view := viewAs(f.Replica, fixture.Platform, caller, only)
				requireAgreement(f, view, caller, only)
				for _, tool := range registered {
					require.Contains(t, offersAndRules(view), tool.Name)
				}
				for _, fate := range offersAndRules(view) {
					seen[fate] = true
				}
			}
		})
	}
	assert.Len(t, seen, 11, "every offer, and every rule but those of keys, conditions and damage: %v", seen)
}

func drawn[T any](rng *rand.Rand, from ...T) T { return from[rng.IntN(len(from))] }

func configureAtRandom(f *fixture.Fixture, rng *rand.Rand) {
	fixture.Put(f.T, f.Config.Policies(), access.Policy{Name: "agents", Roles: []string{"agent"}})
	fixture.Put(f.T, f.Config.Policies(), access.Policy{Name: "staff", When: `"agent" in caller.roles`})
	f.SetRules("list", mapping.Rules{Request: map[string]mapping.Field{"org": drawn(rng, mapping.Field{As: "unit"}, mapping.Field{FromClaim: "org"})}})
	modes := []discovery.Mode{"", discovery.Full, discovery.Lazy, discovery.Search}
	for _, name := range []string{"support", "sales", "billing"} {
		set := fixture.CRMToolset(name, toolset.AllEndpoints)
		fixture.Put(f.T, f.Config.Toolsets(), set)
		set.Prompt, set.Discovery = drawn(rng, "", "Be "+name+"."), drawn(rng, modes...)
		set.Status = drawn(rng, toolset.Active, toolset.Active, toolset.Active, toolset.Inactive)
		set.Clients = drawn(rng, nil, set.Clients, []toolset.Assignment{{Client: "helpdesk", UseClientPrompt: true}},
			[]toolset.Assignment{{Client: "helpdesk", CustomPrompt: prompt.Custom{Text: "Be brief."}}})
		b := &set.Mappings[0]
		b.Include, b.Policy = drawn(rng, b.Include, []string{"get", "list"}), drawn(rng, "", "", "agents")
		b.Overrides = map[string]toolset.Override{"get": {Discovery: drawn(rng, modes...), Policy: new(drawn(rng, "", "staff"))}}
		fixture.Put(f.T, f.Config.Toolsets(), set)
	}
	if rng.IntN(2) == 0 {
		f.Quarantine(f.ToolID(drawn(rng, fixture.SupportTools...)))
	}
	fixture.Put(f.T, f.Config.Clients(), clientapp.Client{Name: "helpdesk", Prompt: "Be kind.", Active: new(rng.IntN(8) > 0)})
}

// requireAgreement holds a view against the caller's list, prompt and calls.
func requireAgreement(f *fixture.Fixture, view *mcpgov.View, caller access.Caller, only string) {
	t := f.T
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
