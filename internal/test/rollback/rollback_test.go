package rollback_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/admintest"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/access/celrule"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestDeletedObjectsComeBackExactlyWithTheirToolsUUIDsAndRules(t *testing.T) {
	t.Parallel()
	fixture.OnEachStore(t, func(t *testing.T, open func() store.Store) {
		w, ctx := tenantIn(t, open()), t.Context()
		fixture.Edit(t, w.Mappings(), "crm", func(m *mapping.Mapping) {
			m.API = admintest.API(admintest.CRM()...)
			m.API.Source = mapping.Source{Type: mapping.OpenAPI, Text: strings.Repeat("# <A long description> \u2028\n", 500)}
			m.Endpoints = map[string]mapping.Rules{"get": {Request: map[string]mapping.Field{"q": {Fixed: json.RawMessage(`"Bearer abcdefghijklmnop"`)}}}}
		})
		w.SetRules("support-get", registry.Rules{Policy: "agents", Auth: "service"})
		then, state, cleared := w.now(), w.state(), w.Row("support-get").ID

		require.NoError(t, errors.Join(w.Toolsets().Delete(ctx, "support", 0), w.Mappings().Delete(ctx, "crm", 0),
			w.Policies().Delete(ctx, "agents", 0), w.Oversight.ClearOrphan(ctx, cleared)))
		w.Publish("crm", "get GET /other")
		w.Save("support", admintest.Bind("crm", "get"))
		since, later := w.now(), w.state()

		w.rollBack(whole(then))
		assert.Equal(t, state, w.state())
		w.rollBack(whole(since))
		assert.Equal(t, later, w.state(), "a rollback can be undone")
	})
}

func TestAToolThatWasClearedAndIncludedAgainKeepsItsNewUUIDAndGetsItsOldRules(t *testing.T) {
	t.Parallel()
	w := newTenant(t)
	first := w.now()
	w.Save("support", admintest.Bind("crm", "list", "remove"))
	w.SetRules("support-remove", registry.Rules{Policy: "agents"})
	then, cleared := w.now(), w.Row("support-remove").ID
	require.NoError(t, errors.Join(w.Toolsets().Delete(t.Context(), "support", 0), w.Oversight.ClearOrphan(t.Context(), cleared)))
	w.rollBack(whole(first))
	w.Save("support", admintest.Bind("crm", "list", "remove"))
	id := w.Row("support-remove").ID
	w.rollBack(whole(then))
	assert.Equal(t, id, w.Row("support-remove").ID)
	assert.Equal(t, []string{"support-list"}, w.listed())
}

func TestSwappedNamesGoBackToTheirObjects(t *testing.T) {
	t.Parallel()
	w := newTenant(t)
	then, state := w.now(), w.state()
	for _, rename := range [][2]string{{"desk", "spare"}, {"bot", "desk"}, {"spare", "bot"}} {
		fixture.Edit(t, w.Clients(), rename[0], func(c *clientapp.Client) { c.Name = rename[1] })
	}
	require.Empty(t, w.listed())
	assert.ErrorIs(t, w.refused(admin, one(toolset.KindClient, "desk", then)), problem.ErrExists)
	w.rollBack(whole(then))
	assert.Equal(t, state, w.state())
}

func TestAToolNameThatIsSharedGoesBackToTheToolThatHadIt(t *testing.T) {
	t.Parallel()
	w := newTenant(t)
	w.Save("support-x", admintest.Bind("billing", "invoice"))
	w.NameEndpoint("crm", "get", "x-invoice")
	then, state := w.now(), w.state()
	w.NameEndpoint("billing", "invoice", "other")
	fixture.Edit(t, w.Mappings(), "billing", func(m *mapping.Mapping) { m.Endpoints = nil })
	require.NotEqual(t, state, w.state())
	team := admintest.Actor(access.Publisher, "support-x")
	team.Mappings = []string{"billing"}
	assert.ErrorContains(t, w.refused(team, whole(then)), `toolset "support" is not among`)
	assert.Contains(t, w.rollBack(whole(then)).String(), "the one that had it then has it again")
	assert.Equal(t, state, w.state())
}

func TestOneObjectIsRestoredAloneOrNotAtAll(t *testing.T) {
	t.Parallel()
	w, ctx := newTenant(t), t.Context()
	w.SetRules("support-get", registry.Rules{Policy: "agents"})
	then := w.now()
	require.NoError(t, errors.Join(w.Toolsets().Delete(ctx, "support", 0), w.Mappings().Delete(ctx, "crm", 0), w.Policies().Delete(ctx, "agents", 0)))
	admintest.Put(t, w.Policies(), access.Policy{Name: "newer"})

	support := one(toolset.KindToolset, "support", then)
	assert.ErrorContains(t, w.refused(admin, support), `the mapping "crm" that it used has been deleted since`)
	w.rollBack(one(toolset.KindMapping, "crm", then))
	assert.ErrorContains(t, w.refused(admin, support), `the policy "agents" that it used has been deleted since`)
	w.rollBack(one(toolset.KindPolicy, "agents", then))
	fixture.Edit(t, w.Mappings(), "crm", func(m *mapping.Mapping) { m.Publishers = []string{"sales"} })
	assert.ErrorContains(t, w.refused(admin, support), "limited to other toolsets")
	w.rollBack(one(toolset.KindMapping, "crm", then))
	w.rollBack(support)
	assert.Equal(t, []string{"support-list"}, w.listed())

	admintest.Get(t, w.Policies(), "newer")
	done, err := manifest.Rollback(ctx, w.gw, admin, "acme", one(toolset.KindPolicy, "newer", then))
	require.NoError(t, err)
	assert.Equal(t, []manifest.Change{{Action: "delete", Kind: "policy", Name: "newer"}}, done.Changes)
}

func TestWhatIsAskedForMustExist(t *testing.T) {
	t.Parallel()
	w := newTenant(t)
	for path, asked := range map[string][]manifest.Restore{
		"revision": {whole(0), whole(-1), whole(w.now() + 1)},
		"kind":     {one(toolset.KindKey, "desk", 1), one(toolset.KindQuarantine, "support-get", 1), one("", "support", 1)},
		"name":     {one(toolset.KindToolset, "", 1)},
	} {
		for _, to := range asked {
			assert.Equal(t, []string{path}, admintest.Paths(t, w.refused(admin, to)), "%+v", to)
		}
	}
	assert.ErrorIs(t, w.refused(admin, one(toolset.KindToolset, "no\x00such", 1)), problem.ErrNotFound)
}

func TestARollbackRevivesNoKey(t *testing.T) {
	t.Parallel()
	w, ctx := newTenant(t), t.Context()
	keys := map[string]clientapp.Key{}
	secrets := map[string]string{}
	create := func(client, name string) {
		var err error
		keys[name], secrets[name], err = w.Keys(client).Create(ctx, clientapp.Key{Name: name})
		require.NoError(t, err)
	}
	create("desk", "revoked")
	create("desk", "deleted")
	create("bot", "of a deleted client")
	then := w.now()
	create("desk", "newer")
	require.NoError(t, errors.Join(admintest.Err(w.Keys("desk").Revoke(ctx, keys["revoked"].ID)),
		w.Keys("desk").Delete(ctx, keys["deleted"].ID, 0), w.Clients().Delete(ctx, "bot", 0)))
	admintest.Put(t, w.Clients(), clientapp.Client{Name: "app"})
	create("app", "of a newer client")
	since := w.now()

	plan := w.rollBack(whole(then)).String()
	assert.Contains(t, plan, "+ client bot  LOOSENS\n    it comes back without its keys\n")
	assert.Contains(t, plan, "- client app  BREAKING\n    its keys are deleted with it\n")
	for range 2 {
		for name, secret := range secrets {
			if _, err := w.gw.Authenticate(ctx, "acme", secret); name == "newer" {
				assert.NoError(t, err)
			} else {
				assert.ErrorIs(t, err, mcpgov.ErrUnauthenticated, name)
			}
		}
		w.rollBack(whole(since))
	}
}

func TestARollbackNeitherLiftsNorEvadesAQuarantine(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(tenant){
		"no change": func(tenant) {},
		"a moved target": func(w tenant) {
			fixture.Edit(w.t, w.Targets(), "crm", func(t *mapping.Target) { t.URL = "https://moved.example" })
		},
		"another path": func(w tenant) { w.Publish("crm", "get GET /people/{id}", "list GET /customers") },
		"another toolset": func(w tenant) {
			require.NoError(w.t, w.Toolsets().Delete(w.t.Context(), "support", 0))
			w.Save("support", admintest.Bind("crm", "get"))
		},
		"another toolset, and a moved target": func(w tenant) {
			require.NoError(w.t, w.Toolsets().Delete(w.t.Context(), "support", 0))
			w.Save("support", admintest.Bind("crm", "get"))
			fixture.Edit(w.t, w.Targets(), "crm", func(t *mapping.Target) { t.URL = "https://moved.example" })
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newTenant(t)
			then := w.now()
			change(w)
			require.NoError(t, w.Oversight.SetOffline(t.Context(), w.Row("support-get").ID, "It leaks."))
			w.rollBack(whole(then))
			assert.Equal(t, []string{"support-list"}, w.listed())
		})
	}
}

func TestARollbackNeedsTheRightToWriteAllThatItChanges(t *testing.T) {
	t.Parallel()
	w, publisher := newTenant(t), admintest.Actor(access.Publisher, "support")
	w.Open("crm", "*")
	w.Save("sales", admintest.Bind("billing", "invoice"))
	first := w.now()
	admintest.Put(t, w.Policies(), access.Policy{Name: "agents"})
	second := w.now()
	w.SetRules("sales-invoice", registry.Rules{Policy: "leads"})
	third, state := w.now(), w.state()
	w.Save("support", admintest.Bind("crm", "remove"))

	for _, to := range []manifest.Restore{whole(first), whole(second), one(toolset.KindPolicy, "agents", first), one(toolset.KindToolset, "sales", second)} {
		assert.ErrorIs(t, w.refused(publisher, to), problem.ErrForbidden, "%+v", to)
	}
	stranger := access.Actor{Name: "stranger", Tenant: "globex", Roles: []access.Role{access.Admin}}
	for _, actor := range []access.Actor{admintest.Actor(access.Approver), stranger} {
		assert.ErrorIs(t, w.refused(actor, whole(third)), problem.ErrForbidden, actor.Name)
	}
	for _, reader := range []access.Actor{admintest.Actor(access.Viewer, "*"), admintest.Actor(access.Security, "*")} {
		assert.ErrorIs(t, admintest.Err(manifest.Rollback(t.Context(), w.gw, reader, "acme", whole(third))), problem.ErrForbidden, reader.Name)
	}
	require.NoError(t, admintest.Err(manifest.Rollback(t.Context(), w.gw, publisher, "acme", whole(third))))
	assert.Equal(t, state, w.state())

	fixture.Edit(t, w.Toolsets(), "support", func(s *toolset.Toolset) { s.Name = "care" })
	needsBothNames := func() {
		for _, granted := range []string{"support", "care"} {
			assert.ErrorIs(t, w.refused(admintest.Actor(access.Publisher, granted), one(toolset.KindToolset, "support", third)), problem.ErrForbidden)
		}
	}
	needsBothNames()
	require.NoError(t, w.Toolsets().Delete(t.Context(), "care", 0))
	needsBothNames()
	both := admintest.Actor(access.Publisher, "support", "care")
	assert.NoError(t, admintest.Err(manifest.Rollback(t.Context(), w.gw, both, "acme", one(toolset.KindToolset, "support", third))))
}

func TestAPlanGoesStaleWithTheConfigurationButNotWithKeys(t *testing.T) {
	t.Parallel()
	w := newTenant(t)
	to := whole(w.now())
	w.Save("support", admintest.Bind("crm", "get"))
	to.From = w.now()
	admintest.Put(t, w.Policies(), access.Policy{Name: "unseen"})
	assert.ErrorIs(t, w.refused(admin, to), problem.ErrStale)

	to.From = w.now()
	_, _, err := w.Keys("desk").Create(t.Context(), clientapp.Key{})
	require.NoError(t, err)
	assert.NoError(t, admintest.Err(manifest.Rollback(t.Context(), w.gw, admin, "acme", to)))
}

func TestExposuresStayWithWhatTheyUseAndTheirToolsRulesGoBack(t *testing.T) {
	t.Parallel()
	w := newTenant(t)
	w.Expose("local", "ping")
	then := w.now()
	admintest.Put(t, w.Clients(), clientapp.Client{Name: "app"})
	admintest.Put(t, w.Policies(), access.Policy{Name: "staff", Roles: []string{"staff"}})
	require.NoError(t, admintest.Err(w.Registry.Expose(t.Context(), registry.Exposure{Name: "local", Clients: []string{"app"}})))
	w.SetRules("ping", registry.Rules{Policy: "staff"})

	assert.Equal(t, `~ tool ping  LOOSENS
    policy: "staff" → (none)
    loosens: callers no longer need one of the roles ["staff"]
- policy staff
warning: A rollback leaves exposures to the host, so this is not deleted: client "app" is in use by exposure "local".
Changes: 2, of which breaking: 0, and loosening: 1.
`, w.rollBack(whole(then)).String())
}

// asFirstRelease makes a change, and takes from its revision the copies that the first release does not keep.
func (w tenant) asFirstRelease(change func()) {
	before := w.now()
	change()
	_, err := w.Store.Update(w.t.Context(), "acme", func(tx store.Tx) error {
		keys, err := tx.Changes(store.Revision(before))
		for _, key := range keys {
			if strings.HasPrefix(key.Kind, "replaced") {
				err = errors.Join(err, tx.Delete(key))
			}
		}
		return err
	})
	require.NoError(w.t, err)
}

func TestARevisionThatCannotBeRestoredExactlySaysSo(t *testing.T) {
	t.Parallel()
	w := newTenant(t)
	before := w.now()
	w.asFirstRelease(func() { admintest.Put(t, w.Policies(), access.Policy{Name: "agents", Roles: []string{"older"}}) })
	upgrade, state := w.now(), w.state()
	const refusal = `cannot be restored: the policy "agents" has since been changed by an older version of mcpgov`
	assert.ErrorContains(t, w.refused(admin, whole(before)), refusal)

	admintest.Put(t, w.Policies(), access.Policy{Name: "agents", Roles: []string{"newer"}})
	w.Save("support", admintest.Bind("crm", "get"))
	assert.ErrorContains(t, w.refused(admin, whole(before)), refusal)
	assert.ErrorContains(t, w.refused(admin, one(toolset.KindPolicy, "agents", before)), refusal)
	w.rollBack(one(toolset.KindToolset, "support", before))
	w.rollBack(whole(upgrade))
	assert.Equal(t, state, w.state())

	w.asFirstRelease(func() { require.NoError(t, w.Clients().Delete(t.Context(), "bot", 0)) })
	assert.ErrorContains(t, w.refused(admin, whole(upgrade)), "one client has since been changed")
	assert.ErrorContains(t, w.refused(admin, one(toolset.KindClient, "bot", upgrade)), "cannot be restored")
}

func TestAnObjectIsNotRestoredWithoutTheContentThatALaterVersionGaveIt(t *testing.T) {
	t.Parallel()
	w := newTenant(t)
	fixture.Rewrite(t, w.Store, "policy", "agents", func(doc string) string { return strings.Replace(doc, `"roles"`, `"quota":1,"roles"`, 1) })
	then := w.now()
	require.NoError(t, w.Policies().Delete(t.Context(), "agents", 0))
	assert.ErrorContains(t, w.refused(admin, whole(then)), "held content that this version of mcpgov does not know (quota)")
}

func TestADescriptionIsKeptOnceHoweverOftenItComesBack(t *testing.T) {
	t.Parallel()
	w := newTenant(t)
	for i := range 6 {
		api := admintest.API(admintest.CRM()...)
		api.Source = mapping.Source{Type: mapping.OpenAPI, Text: strings.Repeat("ab"[i%2:][:1], 10_000)}
		admintest.Put(t, w.Mappings(), mapping.Mapping{Name: "crm", API: api})
	}
	require.NoError(t, w.Store.View(t.Context(), "acme", func(tx store.ReadTx) error {
		kept, err := tx.List("replaced-value", "", store.Page{})
		assert.Len(t, kept, 2)
		return err
	}))
}

func TestARequiredPolicyThatNoLongerFitsItsToolsIsNotRestored(t *testing.T) {
	t.Parallel()
	f := fixture.NewWith(t, mcpgov.Options{Conditions: celrule.New()})
	demand := func(policy string) {
		fixture.Edit(t, f.Config.Mappings(), "crm", func(m *mapping.Mapping) { m.RequiredPolicy = policy })
	}
	fixture.Put(t, f.Config.Policies(), access.Policy{Name: "gate", Roles: []string{"agent"}})
	demand("gate")
	then, err := f.Config.Revision(t.Context())
	require.NoError(t, err)
	demand("")
	fixture.Put(t, f.Config.Policies(), access.Policy{Name: "gate", When: "args.absent > 1"})

	to := one(toolset.KindMapping, "crm", then)
	assert.ErrorContains(t, admintest.Err(manifest.PlanRollback(t.Context(), f.Gateway, fixture.Platform, fixture.Tenant, to)), "absent")
	assert.ErrorContains(t, admintest.Err(manifest.Rollback(t.Context(), f.Gateway, fixture.Platform, fixture.Tenant, to)), "absent")
}
