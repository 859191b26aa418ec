package mcpgov_test

import (
	"encoding/json"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestTheHistoryObeysTheHostsRedactionWhenItIsWrittenAndWhenItIsRead(t *testing.T) {
	rules := payloadlog.Rules{
		Fields:   []string{"full_nm", "ssn", "username"},
		Patterns: []*regexp.Regexp{regexp.MustCompile(`hush-\d+`)},
		Values:   []string{"hush hush"},
	}
	for name, under := range map[string]struct{ written, read payloadlog.Rules }{"written": {written: rules}, "read": {read: rules}} {
		t.Run(name, func(t *testing.T) {
			st := memory.New()
			f := newFixtureWith(t, mcpgov.Options{Store: st, Redaction: under.written})
			claims := map[string]access.Values{"ssn": {"hush"}, "region": {"north", "hush-1"}}
			edit(t, f.admin.Mappings(), "crm", func(m *mapping.Mapping) {
				m.Endpoints = map[string]mapping.Rules{
					"get": {Description: "Like hush-2.", Response: map[string]mapping.Field{"ssn": {Hide: true}}},
					"create": {Request: map[string]mapping.Field{
						"full_nm": {Fixed: json.RawMessage(`"hush"`)}, "password": {As: "phrase"},
					}},
				}
			})
			put(t, f.admin.Targets(), mapping.Target{Name: "other", URL: "https://example.com/hush-3", Label: "hush hush"})
			put(t, f.admin.AuthProfiles(), mapping.AuthProfile{Name: "crm", Type: mapping.Basic, Username: "hush", Secret: "crm-word", Targets: []string{"crm"}})
			put(t, f.admin.Policies(), access.Policy{Name: "some", Claims: claims})
			put(t, f.admin.Clients(), clientapp.Client{Name: "other", Prompt: "Use ssn=hush"})
			f.newKey(clientapp.Key{Name: "hush-4", Claims: access.Claims{Custom: claims}})
			f.editToolset(func(s *toolset.Toolset) { s.Prompt = "Say hush-5." })
			e := billing()
			e.Label = "hush-6"
			f.expose(e, constant("refund", "done"))
			require.NoError(t, f.Oversight(security, tenant).SetOffline(t.Context(), f.toolID("support-get"), "It shows hush-7."))
			require.NoError(t, f.admin.Clients().Delete(t.Context(), "other", 0))

			everyone := access.Actor{Name: "all", Tenant: tenant, Roles: []access.Role{access.Admin, access.Security}}
			changes, _, err := newReplica(t, mcpgov.Options{Store: st, Redaction: under.read}).Admin(everyone, tenant).History(t.Context(), store.Page{})
			require.NoError(t, err)
			history := encoded(t, changes)
			assert.NotContains(t, history, "hush")
			for _, kept := range []string{`"It shows [REDACTED]."`, `"ssn":{"hide":true}`, `"password":{"as":"phrase"}`, `"secret":"crm-word"`, `["north","[REDACTED]"]`} {
				assert.Contains(t, history, kept)
			}
		})
	}
}
