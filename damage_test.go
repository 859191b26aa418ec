package mcpgov_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// rewrite changes the stored documents of a kind that contain a text.
func rewrite(t *testing.T, st store.Store, kind, containing string, change func(string) string) {
	t.Helper()
	changed := 0
	_, err := st.Update(t.Context(), tenant, func(tx store.Tx) error {
		docs, err := tx.List(kind, "", store.Page{})
		for _, doc := range docs {
			if strings.Contains(string(doc.Data), containing) {
				changed++
				err = errors.Join(err, tx.Put(doc.Key, []byte(change(string(doc.Data)))))
			}
		}
		return err
	})
	require.NoError(t, err)
	require.Positive(t, changed)
}

func eachDamage(t *testing.T, test func(t *testing.T, damage func(string) string)) {
	for _, data := range []string{`{"value":7}`, `null`} {
		t.Run(data, func(t *testing.T) { test(t, func(string) string { return data }) })
	}
}

func TestAnUnreadableDocumentCostsOnlyTheToolsThatNeedIt(t *testing.T) {
	for _, kind := range []string{"policy", "auth-profile", "target", "mapping", "api", "toolset", "tool"} {
		t.Run(kind, func(t *testing.T) {
			eachDamage(t, func(t *testing.T, damage func(string) string) {
				st := memory.New()
				f := newFixtureWith(t, mcpgov.Options{Store: st})
				put(t, f.admin.Policies(), access.Policy{Name: "frail"})
				put(t, f.admin.Targets(), mapping.Target{Name: "frail", URL: f.crm.URL})
				put(t, f.admin.AuthProfiles(), mapping.AuthProfile{Name: "frail", Type: mapping.Bearer, Secret: "token", Targets: []string{"frail"}})
				put(t, f.admin.Mappings(), mapping.Mapping{Name: "frail", API: crmAPI(t, "title: CRM", "title: frail")})
				s := crmToolset("frail")
				s.Mappings[0] = toolset.Binding{Mapping: "frail", Target: "frail", Auth: "frail", Policy: "frail", Include: []string{"list"}}
				put(t, f.admin.Toolsets(), s)
				require.Contains(t, f.names(), "frail-list")

				rewrite(t, st, kind, "frail", damage)
				for _, c := range []client{f.client, newReplica(t, mcpgov.Options{Store: st}).connect(f.secret)} {
					c.cannotFind("frail-list")
					assert.Equal(t, supportTools, c.names())
					c.succeeds("support-list", `{}`)
				}
				assert.Contains(t, f.log.String(), "unreadable")
			})
		})
	}
}

func TestAnUnreadableKeyCostsNoOtherKey(t *testing.T) {
	eachDamage(t, func(t *testing.T, damage func(string) string) {
		st := memory.New()
		f := newFixtureWith(t, mcpgov.Options{Store: st})
		other := f.holding(access.Claims{})
		rewrite(t, st, "key", f.key.ID, damage)
		assert.Equal(t, http.StatusUnauthorized, f.ask("tools/list").status)
		assert.Equal(t, supportTools, other.names())
	})
}

func TestAnUnreadableQuarantineRefusesEverythingSinceItCouldCoverAnything(t *testing.T) {
	eachDamage(t, func(t *testing.T, damage func(string) string) {
		st := memory.New()
		f := newFixtureWith(t, mcpgov.Options{Store: st})
		f.succeeds("support-list", `{}`)
		f.quarantine(f.toolID("support-list"))
		rewrite(t, st, "quarantine", "", damage)
		assert.Equal(t, http.StatusServiceUnavailable, f.call("support-list", `{}`).status)
	})
}

func TestAToolThatNoLongerCompilesCostsNoOther(t *testing.T) {
	for name, oldnew := range map[string][2]string{
		"a dangling reference": {`"cust_no":{`, `"cust_no":{"$ref":"#/$defs/Gone",`},
		"no binding":           {`"rest":`, `"soap":`},
	} {
		t.Run(name, func(t *testing.T) {
			st := memory.New()
			f := newFixtureWith(t, mcpgov.Options{Store: st})
			rewrite(t, st, "api", oldnew[0], func(data string) string { return strings.Replace(data, oldnew[0], oldnew[1], 1) })
			f.cannotFind("support-get")
			assert.Equal(t, []string{"support-create", "support-list"}, f.names())
			f.succeeds("support-list", `{}`)
			assert.Equal(t, 1, strings.Count(f.log.String(), "a tool cannot be served"))
		})
	}
}

func TestUnreadableRulesDenyTheirToolAndNoOther(t *testing.T) {
	st := memory.New()
	f := newFixtureWith(t, mcpgov.Options{Store: st})
	f.setRules("get", mapping.Rules{Title: "frail"})
	rewrite(t, st, "mapping", "frail", func(data string) string { return strings.Replace(data, `"title":"frail"`, `"response":7`, 1) })
	f.cannotFind("support-get")
	assert.Equal(t, []string{"support-create", "support-list"}, f.names())
	assert.Contains(t, f.log.String(), "unreadable")
}

// A restorable is a store whose contents can be swapped for a backup's.
type restorable struct{ store.Store }

func TestAStoreRestoredToAnEarlierRevisionIsReadAfresh(t *testing.T) {
	st, backup := &restorable{memory.New()}, memory.New()
	f := newFixtureWith(t, mcpgov.Options{Store: st, Audit: memory.New()})
	_, err := f.Call(t.Context(), helpdesk, mcpgov.Request{Tool: "support-list"})
	require.NoError(t, err)

	put(t, toolset.NewAdmin(backup, platform, tenant).Clients(), clientapp.Client{Name: "helpdesk"})
	st.Store = backup
	_, err = f.Call(t.Context(), helpdesk, mcpgov.Request{Tool: "support-list"})
	require.ErrorIs(t, err, mcpgov.ErrUnknownTool)
}
