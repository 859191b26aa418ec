package calls_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestASlashInAPathValueReachesNoOtherOperation(t *testing.T) {
	t.Parallel()
	reach := map[string]func(*fixture.Fixture, *mapping.API){
		"quarantined": func(f *fixture.Fixture, api *mapping.API) {
			fixture.Put(f.T, f.Config.Mappings(), mapping.Mapping{Name: "other", API: api})
			fixture.Put(f.T, f.Config.Toolsets(), toolset.Toolset{Name: "other", Mappings: []toolset.Binding{{Mapping: "other", Target: "crm", Include: []string{"list"}}}})
			f.Quarantine(f.ToolID("other-list"))
		},
		"of the same API": func(f *fixture.Fixture, api *mapping.API) {
			_, err := f.Config.Republish(f.T.Context(), "crm", api)
			require.NoError(f.T, err)
		},
	}
	for kind, publish := range reach {
		for path, value := range map[string]string{"/customers/all/export": "all/export", "/export": "../export"} {
			t.Run(kind+" "+value, func(t *testing.T) {
				f := fixture.New(t)
				publish(f, fixture.CRMAPI(t, "  /customers:", "  "+path+":"))
				f.Fails("support-get", `{"cust_no":"`+value+`"}`)
				assert.Contains(t, f.LastRecord().Reason, "another endpoint")
				assert.Empty(t, f.CRM.Received())

				f.Succeeds("support-get", `{"cust_no":"a/b"}`)
				assert.Contains(t, f.CRM.Received()[0].URI, "/customers/a%2Fb")
			})
		}
	}
}
