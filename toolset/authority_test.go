package toolset_test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/test/admintest"
	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// services are all that one actor can reach in the tenant.
type services struct {
	*toolset.Admin
	registry  *registry.Admin
	oversight *oversight.Admin
}

// An operation is a call that succeeds for exactly the actors in allowed.
type operation struct {
	name, allowed string
	call          func(services) error
}

const (
	anyRole  = "viewer stranger owner team publisher admin global security"
	managers = "owner team publisher admin global"
	mappers  = "team admin global"
	admins   = "admin global"
)

func listErr[T any](_ T, _ string, err error) error { return err }

func collectionOperations[T any](ctx context.Context, kind, writers string, of func(*toolset.Admin) toolset.Collection[T], fresh T) []operation {
	return []operation{
		{kind + " list", anyRole, func(s services) error { return listErr(of(s.Admin).List(ctx, store.Page{})) }},
		{kind + " names", anyRole, func(s services) error { return listErr(of(s.Admin).Names(ctx, toolset.Query{})) }},
		{kind + " find", anyRole, func(s services) error { return listErr(of(s.Admin).Find(ctx, toolset.Query{})) }},
		{kind + " create", writers, func(s services) error { return admintest.Err(of(s.Admin).Create(ctx, fresh)) }},
		{kind + " get", anyRole, func(s services) error { return admintest.Err(of(s.Admin).Get(ctx, "fresh")) }},
		{kind + " put", writers, func(s services) error { return admintest.Err(of(s.Admin).Put(ctx, fresh)) }},
		{kind + " update", writers, func(s services) error { return admintest.Err(of(s.Admin).Update(ctx, "fresh", fresh)) }},
		{kind + " delete", writers, func(s services) error { return of(s.Admin).Delete(ctx, "fresh", 0) }},
	}
}

// operations returns every administrative call, in an order in which each can succeed.
func operations(t *testing.T, w *admintest.Tenant) []operation {
	ctx := t.Context()
	w.Open("crm", "*")
	w.Save("gone", admintest.Bind("crm", "list"))
	orphan := w.Row("gone-list").ID
	require.NoError(t, w.Toolsets().Delete(ctx, "gone", 0))
	w.Save("support", admintest.Bind("crm", "get"))
	tool := w.Row("support-get")
	key, _, err := w.Keys("desk").Create(ctx, clientapp.Key{})
	require.NoError(t, err)

	return slices.Concat(
		collectionOperations(ctx, "toolset", managers, (*toolset.Admin).Toolsets, admintest.Set("fresh", admintest.Bind("crm", "get"))),
		collectionOperations(ctx, "mapping", mappers, (*toolset.Admin).Mappings, mapping.Mapping{Name: "fresh", API: admintest.API("a GET /a")}),
		collectionOperations(ctx, "target", admins, (*toolset.Admin).Targets, mapping.Target{Name: "fresh", URL: "https://a.example"}),
		collectionOperations(ctx, "auth profile", admins, (*toolset.Admin).AuthProfiles,
			mapping.AuthProfile{Name: "fresh", Type: mapping.Bearer, Secret: "s", Targets: []string{"crm"}}),
		collectionOperations(ctx, "policy", admins, (*toolset.Admin).Policies, access.Policy{Name: "fresh"}),
		collectionOperations(ctx, "client", admins, (*toolset.Admin).Clients, clientapp.Client{Name: "fresh"}),
		[]operation{
			{"api", anyRole, func(s services) error { return admintest.Err(s.API(ctx, "crm")) }},
			{"tags", anyRole, func(s services) error { return admintest.Err(s.Tags(ctx, "crm")) }},
			{"revision", anyRole, func(s services) error { return admintest.Err(s.Revision(ctx)) }},
			{"toolsets using", anyRole, func(s services) error {
				return listErr(s.ToolsetsUsing(ctx, toolset.KindTarget, "crm", toolset.Query{}))
			}},
			{"a transaction", anyRole, func(s services) error { return s.Atomically(ctx, func(*toolset.Admin) error { return nil }) }},
			{"republish", mappers, func(s services) error { return admintest.Err(s.Republish(ctx, "billing", admintest.API("a GET /a"))) }},
			{"by mapping", anyRole, func(s services) error { return listErr(s.ByMapping(ctx, store.Page{})) }},
			{"effective tools", anyRole, func(s services) error { return admintest.Err(s.Tools(ctx, "support")) }},
			{"history", anyRole, func(s services) error { return listErr(s.History(ctx, store.Page{})) }},
			{"check", managers, func(s services) error {
				return admintest.Err(s.Check(ctx, "support", admintest.Set("support", admintest.Bind("crm"))))
			}},
			{"reset", managers, func(s services) error {
				return admintest.Err(s.ResetOverrides(ctx, "support", toolset.EndpointRef{Mapping: "crm", Key: "get"}))
			}},
			{"a write inside a transaction", admins, func(s services) error {
				return s.Atomically(ctx, func(a *toolset.Admin) error {
					return admintest.Err(a.Policies().Put(ctx, access.Policy{Name: "inner"}))
				})
			}},

			{"key create", admins, func(s services) error { return listErr(s.Keys("desk").Create(ctx, clientapp.Key{})) }},
			{"key list", admins, func(s services) error { return listErr(s.Keys("desk").List(ctx, store.Page{})) }},
			{"key get", admins, func(s services) error { return admintest.Err(s.Keys("desk").Get(ctx, key.ID)) }},
			{"key update", admins, func(s services) error { return admintest.Err(s.Keys("desk").Update(ctx, key)) }},
			{"key revoke", admins, func(s services) error { return admintest.Err(s.Keys("desk").Revoke(ctx, key.ID)) }},
			{"key delete", admins, func(s services) error { return s.Keys("desk").Delete(ctx, key.ID, 0) }},

			{"rows", managers, func(s services) error { return admintest.Err(s.registry.Tools(ctx, tool.Publisher)) }},
			{"set rules", managers, func(s services) error {
				return admintest.Err(s.registry.SetRules(ctx, tool.Publisher, tool.ID, registry.Rules{Policy: "leads"}))
			}},
			{"expose", managers, func(s services) error {
				return admintest.Err(s.registry.Expose(ctx, registry.Exposure{Name: "fresh"}, admintest.Function("f")))
			}},
			{"exposures", anyRole, func(s services) error { return listErr(s.registry.Exposures(ctx, store.Page{})) }},
			{"withdraw", managers, func(s services) error { return s.registry.Withdraw(ctx, "fresh", "f") }},
			{"delete exposure", managers, func(s services) error { return s.registry.DeleteExposure(ctx, "fresh") }},

			{"oversee", "security", func(s services) error { return listErr(s.oversight.Tools(ctx, oversight.Query{})) }},
			{"oversee past the end", "security", func(s services) error { return listErr(s.oversight.Tools(ctx, oversight.Query{After: "enp6"})) }},
			{"peers", "security", func(s services) error { return admintest.Err(s.oversight.Peers(ctx, tool.ID)) }},
			{"set offline", "security", func(s services) error { return s.oversight.SetOffline(ctx, tool.ID, "leak") }},
			{"quarantines", "security", func(s services) error { return admintest.Err(s.oversight.Quarantines(ctx)) }},
			{"quarantines of a tool", "security", func(s services) error { return admintest.Err(s.oversight.QuarantinesOf(ctx, tool.ID)) }},
			{"quarantines without tools", "security", func(s services) error { return admintest.Err(s.oversight.QuarantinesWithoutTools(ctx)) }},
			{"peers elsewhere", "security", func(s services) error { return admintest.Err(s.oversight.PeersInOtherTenants(ctx, tool.ID)) }},
			{"look up", "security", func(s services) error { return admintest.Err(s.oversight.Lookup(ctx, tool.ID)) }},
			{"clear orphans", "security", func(s services) error { return admintest.Err(s.oversight.ClearOrphans(ctx)) }},
			{"set online", "security", func(s services) error { return s.oversight.SetOnline(ctx, tool.ID) }},
			{"clear orphan", "security", func(s services) error { return s.oversight.ClearOrphan(ctx, orphan) }},
		})
}

func TestEachActorMayDoExactlyWhatItsRoleAndScopeAllow(t *testing.T) {
	every, teams := []access.Role{access.Admin, access.Security}, admintest.Actor(access.Publisher, "sup*", "*esh")
	teams.Mappings = []string{"f*h", "billing"}
	for name, actor := range map[string]access.Actor{
		"viewer":       admintest.Actor(access.Viewer, access.All),
		"stranger":     admintest.Actor(access.Publisher, "other"),
		"owner":        admintest.Actor(access.Publisher, "support", "fresh"),
		"team":         teams,
		"publisher":    admintest.Actor(access.Publisher, access.All),
		"admin":        admintest.Actor(access.Admin),
		"security":     admintest.Actor(access.Security, access.All),
		"global":       {Name: "g", Tenant: access.All, Roles: []access.Role{access.Admin}},
		"approver":     admintest.Actor(access.Approver, access.All),
		"zero":         {},
		"nameless":     {Tenant: "acme", Roles: every},
		"tenantless":   {Name: "t", Roles: every},
		"other tenant": {Name: "o", Tenant: "globex", Roles: every},
		"unknown role": admintest.Actor("root", access.All),
	} {
		t.Run(name, func(t *testing.T) {
			w := admintest.New(t)
			as := func(a access.Actor) services {
				return services{w.As(a), registry.NewAdmin(w.Store, a, "acme"), oversight.NewAdmin(w.Store, a, "acme")}
			}
			root := as(access.Actor{Name: "root", Tenant: "acme", Roles: every})
			for _, op := range operations(t, w) {
				if slices.Contains(strings.Fields(op.allowed), name) {
					require.NoError(t, op.call(as(actor)), op.name)
					continue
				}
				before := w.Revision()
				require.ErrorIs(t, op.call(as(actor)), problem.ErrForbidden, op.name)
				require.Equal(t, before, w.Revision(), op.name)
				require.NoError(t, op.call(root), op.name)
			}
		})
	}
}

func TestAPublisherRenamesOnlyBetweenNamesThatItManages(t *testing.T) {
	w := admintest.New(t)
	w.Open("crm", "*")
	w.Save("mine", admintest.Bind("crm", "get"))
	w.Save("theirs", admintest.Bind("crm", "get"))
	sets := w.As(admintest.Actor(access.Publisher, "mine", "spare")).Toolsets()

	assert.ErrorIs(t, admintest.Err(sets.Update(t.Context(), "theirs", admintest.Set("spare", admintest.Bind("crm")))), problem.ErrForbidden)
	assert.ErrorIs(t, admintest.Err(sets.Update(t.Context(), "mine", admintest.Set("other", admintest.Bind("crm")))), problem.ErrForbidden)
	assert.NoError(t, admintest.Err(sets.Update(t.Context(), "mine", admintest.Set("spare", admintest.Bind("crm")))))
}

func TestAuthorityIsCheckedBeforeTheRequest(t *testing.T) {
	w := admintest.New(t)
	stranger := admintest.Actor(access.Publisher, "other")

	assert.ErrorIs(t, admintest.Err(w.As(stranger).ResetOverrides(t.Context(), "absent", toolset.EndpointRef{})), problem.ErrForbidden)
	assert.ErrorIs(t, registry.NewAdmin(w.Store, stranger, "acme").Withdraw(t.Context(), "absent", "f"), problem.ErrForbidden)
}

func TestNothingRefersAcrossTenants(t *testing.T) {
	acme := admintest.New(t)
	globex := admintest.In(t, acme.Store, "globex")
	admintest.Put(t, globex.Clients(), clientapp.Client{Name: "theirs"})
	globex.Save("support", admintest.Bind("crm", "get"))
	acme.Save("support", admintest.Bind("crm", "get"))
	theirs := globex.Row("support-get")
	key, _, err := globex.Keys("desk").Create(t.Context(), clientapp.Key{})
	require.NoError(t, err)

	set := admintest.Set("other", admintest.Bind("crm"))
	set.Clients[0].Client = "theirs"
	assert.Equal(t, []string{"clients[0].client"}, admintest.Paths(t, admintest.RefusedPut(acme, acme.Toolsets(), set)))
	assert.ErrorIs(t, admintest.Err(acme.Keys("desk").Revoke(t.Context(), key.ID)), problem.ErrNotFound)
	assert.ErrorIs(t, admintest.Err(acme.Registry.SetRules(t.Context(), theirs.Publisher, theirs.ID, registry.Rules{})), problem.ErrNotFound)
	assert.ErrorIs(t, acme.Oversight.SetOffline(t.Context(), theirs.ID, "why"), problem.ErrNotFound)
}

func TestATenantExistsFromItsFirstWrite(t *testing.T) {
	w := admintest.New(t)
	global := access.Actor{Name: "g", Tenant: access.All, Roles: []access.Role{access.Admin}}
	tenants := func(a access.Actor) []string {
		names, err := txn.Tenants(t.Context(), w.Store, a, access.Viewer)
		require.NoError(t, err)
		return names
	}
	policies := toolset.NewAdmin(w.Store, global, "globex").Policies()

	require.Error(t, admintest.Err(policies.Put(t.Context(), access.Policy{})))
	assert.Equal(t, []string{"acme"}, tenants(global))
	admintest.Put(t, policies, access.Policy{Name: "p"})
	assert.Equal(t, []string{"acme", "globex"}, tenants(global))
	assert.Equal(t, []string{"acme"}, tenants(admintest.Actor(access.Viewer)))
	assert.ErrorIs(t, admintest.Err(txn.Tenants(t.Context(), w.Store, access.Actor{}, access.Viewer)), problem.ErrForbidden)

	for _, illegal := range []string{"", access.All, "Acme", "a--b"} {
		err := admintest.Err(toolset.NewAdmin(w.Store, global, illegal).Policies().Put(t.Context(), access.Policy{Name: "p"}))
		assert.Equal(t, []string{"tenant"}, admintest.Paths(t, err))
	}
}

func TestAViewerSeesEveryWarningButNoUUIDOrRule(t *testing.T) {
	w, ctx := admintest.New(t), t.Context()
	support := admintest.Bind("crm", "get", "list")
	support.Overrides = map[string]toolset.Override{"get": {Title: "Get", Policy: new("leads"), Auth: new("elevated")}}
	w.Save("support", support, admintest.Bind("billing", "invoice"))
	w.Save("sales", admintest.Bind("crm", "get"))
	w.Expose("host", "f")
	w.SetRules("f", registry.Rules{Policy: "leads"})
	require.NoError(t, w.Oversight.SetOffline(ctx, w.Row("support-get").ID, "leak"))
	w.NameEndpoint("billing", "invoice", "list")
	elevated := admintest.Get(t, w.AuthProfiles(), "elevated")
	elevated.Publishers = []string{"other"}
	admintest.Put(t, w.AuthProfiles(), elevated)

	everything := func(actor access.Actor) string {
		a := w.As(actor)
		sets, _, setsErr := a.Toolsets().List(ctx, store.Page{})
		usages, _, usagesErr := a.ByMapping(ctx, store.Page{})
		tools, toolsErr := a.Tools(ctx, "support")
		exposures, _, exposuresErr := registry.NewAdmin(w.Store, actor, "acme").Exposures(ctx, store.Page{})
		changes, _, changesErr := a.History(ctx, store.Page{})
		// A policy or profile is no secret in itself; which tool has it is.
		changes = slices.DeleteFunc(changes, func(c toolset.Change) bool { return c.Kind == "policy" || c.Kind == "auth-profile" })
		text, err := json.Marshal([]any{sets, usages, tools, exposures, changes})
		require.NoError(t, errors.Join(setsErr, usagesErr, toolsErr, exposuresErr, changesErr, err))
		return string(text)
	}
	assert.Contains(t, everything(admintest.Actor(access.Publisher, "support")), "leads")
	for _, actor := range []access.Actor{admintest.Actor(access.Viewer, access.All), admintest.Actor(access.Publisher, "sales")} {
		text := everything(actor)
		assert.NotRegexp(t, `[0-9a-f]{8}-[0-9a-f]{4}-`, text)
		assert.NotRegexp(t, `leads|elevated|leak`, text)
		assert.ElementsMatch(t, []toolset.WarningKind{toolset.Blocked, toolset.DuplicateName, toolset.Overlap},
			kinds(admintest.Get(t, w.As(actor).Toolsets(), "support").Warnings))
	}
}

func TestAnAdminCanLimitAMappingToCertainPublishers(t *testing.T) {
	w := admintest.New(t)
	w.Save("early", admintest.Bind("crm", "get"))
	admintest.Put(t, w.Mappings(), mapping.Mapping{Name: "crm", Publishers: []string{"support"}})

	w.Save("support", admintest.Bind("crm", "list"))
	assert.Equal(t, []string{"mappings[0].mapping"}, admintest.Paths(t, admintest.RefusedPut(w, w.Toolsets(), admintest.Set("sales", admintest.Bind("crm", "get")))))
	assert.Equal(t, []string{"mappings[0].mapping"}, admintest.Paths(t, admintest.Err(w.Toolsets().Update(t.Context(), "support", admintest.Set("sales", admintest.Bind("crm"))))))
	assert.Equal(t, []toolset.WarningKind{toolset.Blocked}, kinds(w.Save("early", admintest.Bind("crm", "get")).Warnings))
}

func TestAnAuthProfileGoesOnlyToItsPublishersAndTargets(t *testing.T) {
	w := admintest.New(t)
	service := admintest.Get(t, w.AuthProfiles(), "service")
	service.Publishers = []string{"support"}
	admintest.Put(t, w.AuthProfiles(), service)
	asDefault, asRule := admintest.Bind("crm", "get"), admintest.Bind("crm", "get")
	asDefault.Auth, asRule.Overrides = "service", map[string]toolset.Override{"get": {Auth: new("service")}}

	for i, b := range []toolset.Binding{asDefault, asRule} {
		path := []string{"mappings[0].auth", "mappings[0].overrides.get.auth"}[i]
		assert.Equal(t, []string{path}, admintest.Paths(t, admintest.RefusedPut(w, w.Toolsets(), admintest.Set("sales", b))))
		w.Save("support", b)
		b.Target = "staging"
		assert.Equal(t, []string{path}, admintest.Paths(t, admintest.RefusedPut(w, w.Toolsets(), admintest.Set("support", b))))
	}

	w.Save("support", asRule)
	moved := admintest.Bind("crm", "get")
	moved.Target = "staging"
	assert.ErrorContains(t, admintest.RefusedPut(w, w.Toolsets(), admintest.Set("support", moved)), "may not be sent to this target", "an unmentioned rule moves too")
}
