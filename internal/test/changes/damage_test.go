package changes_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func eachDamage(t *testing.T, test func(t *testing.T, damage func(string) string)) {
	for _, data := range []string{`{"value":7}`, `null`} {
		t.Run(data, func(t *testing.T) { test(t, func(string) string { return data }) })
	}
}

func TestAnUnreadableDocumentCostsOnlyTheToolsThatNeedIt(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"policy", "auth-profile", "target", "mapping", "api", "toolset", "tool"} {
		t.Run(kind, func(t *testing.T) {
			eachDamage(t, func(t *testing.T, damage func(string) string) {
				st := memory.New()
				f := fixture.NewWith(t, mcpgov.Options{Store: st})
				fixture.Put(t, f.Config.Policies(), access.Policy{Name: "frail"})
				fixture.Put(t, f.Config.Targets(), mapping.Target{Name: "frail", URL: f.CRM.URL})
				fixture.Put(t, f.Config.AuthProfiles(), mapping.AuthProfile{Name: "frail", Type: mapping.Bearer, Secret: "token", Targets: []string{"frail"}})
				fixture.Put(t, f.Config.Mappings(), mapping.Mapping{Name: "frail", API: fixture.CRMAPI(t, "title: CRM", "title: frail")})
				s := fixture.CRMToolset("frail")
				s.Mappings[0] = toolset.Binding{Mapping: "frail", Target: "frail", Auth: "frail", Policy: "frail", Include: []string{"list"}}
				fixture.Put(t, f.Config.Toolsets(), s)
				require.Contains(t, f.Names(), "frail-list")

				fixture.Rewrite(t, st, kind, "frail", damage)
				for _, c := range []fixture.Client{f.Client, fixture.NewReplica(t, mcpgov.Options{Store: st}).Connect(f.Secret)} {
					c.CannotFind("frail-list")
					assert.Equal(t, fixture.SupportTools, c.Names())
					c.Succeeds("support-list", `{}`)
				}
				assert.Contains(t, f.Log.String(), "unreadable")
			})
		})
	}
}

func TestAnUnreadableKeyCostsNoOtherKey(t *testing.T) {
	t.Parallel()
	eachDamage(t, func(t *testing.T, damage func(string) string) {
		st := memory.New()
		f := fixture.NewWith(t, mcpgov.Options{Store: st})
		other := f.Holding(access.Claims{})
		fixture.Rewrite(t, st, "key", f.Key.ID, damage)
		assert.Equal(t, http.StatusUnauthorized, f.Ask("tools/list").Status)
		assert.Equal(t, fixture.SupportTools, other.Names())
	})
}

func TestAnUnreadableQuarantineRefusesEverythingSinceItCouldCoverAnything(t *testing.T) {
	t.Parallel()
	eachDamage(t, func(t *testing.T, damage func(string) string) {
		st := memory.New()
		f := fixture.NewWith(t, mcpgov.Options{Store: st})
		f.Succeeds("support-list", `{}`)
		f.Quarantine(f.ToolID("support-list"))
		fixture.Rewrite(t, st, "quarantine", "", damage)
		assert.Equal(t, http.StatusServiceUnavailable, f.CallTool("support-list", `{}`).Status)
	})
}

func TestAToolThatNoLongerCompilesCostsNoOther(t *testing.T) {
	t.Parallel()
	for name, oldnew := range map[string][2]string{
		"a dangling reference": {`"cust_no":{`, `"cust_no":{"$ref":"#/$defs/Gone",`},
		"no binding":           {`"rest":`, `"soap":`},
	} {
		t.Run(name, func(t *testing.T) {
			st := memory.New()
			f := fixture.NewWith(t, mcpgov.Options{Store: st})
			fixture.Rewrite(t, st, "api", oldnew[0], func(data string) string { return strings.Replace(data, oldnew[0], oldnew[1], 1) })
			f.CannotFind("support-get")
			assert.Equal(t, []string{"support-create", "support-list"}, f.Names())
			f.Succeeds("support-list", `{}`)
			assert.Equal(t, 1, strings.Count(f.Log.String(), "a tool cannot be served"))
		})
	}
}

func TestUnreadableRulesDenyTheirToolAndNoOther(t *testing.T) {
	t.Parallel()
	st := memory.New()
	f := fixture.NewWith(t, mcpgov.Options{Store: st})
	f.SetRules("get", mapping.Rules{Title: "frail"})
	fixture.Rewrite(t, st, "mapping", "frail", func(data string) string { return strings.Replace(data, `"title":"frail"`, `"response":7`, 1) })
	f.CannotFind("support-get")
	assert.Equal(t, []string{"support-create", "support-list"}, f.Names())
	assert.Contains(t, f.Log.String(), "unreadable")
}

// A restorable is a store whose contents can be swapped for a backup's.
type restorable struct{ store.Store }

func TestAStoreRestoredToAnEarlierRevisionIsReadAfresh(t *testing.T) {
	t.Parallel()
	st, backup := &restorable{memory.New()}, memory.New()
	f := fixture.NewWith(t, mcpgov.Options{Store: st, Audit: memory.New()})
	_, err := f.Call(t.Context(), fixture.Helpdesk, mcpgov.Request{Tool: "support-list"})
	require.NoError(t, err)

	fixture.Put(t, toolset.NewAdmin(backup, fixture.Platform, fixture.Tenant).Clients(), clientapp.Client{Name: "helpdesk"})
	st.Store = backup
	_, err = f.Call(t.Context(), fixture.Helpdesk, mcpgov.Request{Tool: "support-list"})
	require.ErrorIs(t, err, mcpgov.ErrUnknownTool)
}

func TestRepublishingMendsAnUnreadableDescription(t *testing.T) {
	t.Parallel()
	for name, republish := range map[string]func(*testing.T, *fixture.Fixture, *mapping.API) error{
		"in Go": func(t *testing.T, f *fixture.Fixture, api *mapping.API) error {
			_, err := f.Config.Republish(t.Context(), "crm", api)
			return err
		},
		"by a manifest": func(t *testing.T, f *fixture.Fixture, api *mapping.API) error {
			m, err := f.Config.Mappings().Get(t.Context(), "crm")
			require.NoError(t, err)
			stated := manifest.Mapping{Mapping: mapping.Mapping{Name: m.Name, Endpoints: m.Endpoints}, Source: &manifest.Source{Type: mapping.OpenAPI, Text: api.Source.Text}}
			_, err = manifest.Apply(t.Context(), f.Gateway, fixture.Platform, manifest.Manifest{Tenant: fixture.Tenant, Mappings: []manifest.Mapping{stated}}, manifest.Options{})
			return err
		},
	} {
		for _, kind := range []string{"api", "source"} {
			for _, title := range []string{"title: CRM", "title: Another"} {
				t.Run(name+", "+kind+", "+title, func(t *testing.T) {
					st := memory.New()
					f := fixture.NewWith(t, mcpgov.Options{Store: st})
					f.SetRules("get", mapping.Rules{Name: "get", Response: map[string]mapping.Field{"ssn": {Hide: true}}})
					fixture.Rewrite(t, st, kind, "", func(string) string { return `{"value":7}` })
					require.NoError(t, republish(t, f, fixture.CRMAPI(t, "title: CRM", title)))
					f.Succeeds("support-list", `{}`)
					m, err := f.Config.Mappings().Get(t.Context(), "crm")
					require.NoError(t, err)
					assert.True(t, m.Endpoints["get"].Response["ssn"].Hide)
				})
			}
		}
	}
}
