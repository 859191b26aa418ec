package audit_test

import (
	"encoding/json"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestTheHistoryObeysTheHostsRedactionWhenItIsWrittenAndWhenItIsRead(t *testing.T) {
	t.Parallel()
	rules := payloadlog.Rules{
		Fields:   []string{"full_nm", "ssn", "username"},
		Patterns: []*regexp.Regexp{regexp.MustCompile(`hush-\d+`)},
		Values:   []string{"hush hush"},
	}
	for name, under := range map[string]struct{ written, read payloadlog.Rules }{"written": {written: rules}, "read": {read: rules}} {
		t.Run(name, func(t *testing.T) {
			st := memory.New()
			f := fixture.NewWith(t, mcpgov.Options{Store: st, Redaction: under.written})
			claims := map[string]access.Values{"ssn": {"hush"}, "region": {"north", "hush-1"}}
			fixture.Edit(t, f.Config.Mappings(), "crm", func(m *mapping.Mapping) {
				m.Endpoints = map[string]mapping.Rules{
					"get": {Description: "Like hush-2.", Response: map[string]mapping.Field{"ssn": {Hide: true}}},
					"create": {Request: map[string]mapping.Field{
						"full_nm": {Fixed: json.RawMessage(`"hush"`)}, "password": {As: "phrase"},
					}},
				}
			})
			fixture.Put(t, f.Config.Targets(), mapping.Target{Name: "other", URL: "https://example.com/hush-3", Label: "hush hush"})
			fixture.Put(t, f.Config.AuthProfiles(), mapping.AuthProfile{Name: "crm", Type: mapping.Basic, Username: "hush", Secret: "crm-word", Targets: []string{"crm"}})
			fixture.Put(t, f.Config.Policies(), access.Policy{Name: "some", Claims: claims})
			fixture.Put(t, f.Config.Clients(), clientapp.Client{Name: "other", Prompt: "Use ssn=hush"})
			f.NewKey(clientapp.Key{Name: "hush-4", Claims: access.Claims{Custom: claims}})
			f.EditToolset(func(s *toolset.Toolset) { s.Prompt = "Say hush-5." })
			e := fixture.Billing()
			e.Label = "hush-6"
			f.ExposeFunctions(e, fixture.Constant("refund", "done"))
			require.NoError(t, f.Oversight(fixture.Security, fixture.Tenant).SetOffline(t.Context(), f.ToolID("support-get"), "It shows hush-7."))
			require.NoError(t, f.Config.Clients().Delete(t.Context(), "other", 0))

			everyone := access.Actor{Name: "all", Tenant: fixture.Tenant, Roles: []access.Role{access.Admin, access.Security}}
			changes, _, err := fixture.NewReplica(t, mcpgov.Options{Store: st, Redaction: under.read}).Admin(everyone, fixture.Tenant).History(t.Context(), store.Page{})
			require.NoError(t, err)
			history := fixture.Encoded(t, changes)
			assert.NotContains(t, history, "hush")
			for _, kept := range []string{`"It shows [REDACTED]."`, `"ssn":{"hide":true}`, `"password":{"as":"phrase"}`, `"secret":"crm-word"`, `["north","[REDACTED]"]`} {
				assert.Contains(t, history, kept)
			}
		})
	}
}
