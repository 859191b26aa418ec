package mcpgov_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestASlashInAPathValueReachesNoOtherOperation(t *testing.T) {
	reach := map[string]func(*fixture, *mapping.API){
		"quarantined": func(f *fixture, api *mapping.API) {
			put(f.t, f.admin.Mappings(), mapping.Mapping{Name: "other", API: api})
			put(f.t, f.admin.Toolsets(), toolset.Toolset{Name: "other", Mappings: []toolset.Binding{{Mapping: "other", Target: "crm", Include: []string{"list"}}}})
			f.quarantine(f.toolID("other-list"))
		},
		"of the same API": func(f *fixture, api *mapping.API) {
			_, err := f.admin.Republish(f.t.Context(), "crm", api)
			require.NoError(f.t, err)
		},
	}
	for kind, publish := range reach {
		for path, value := range map[string]string{"/customers/all/export": "all/export", "/export": "../export"} {
			t.Run(kind+" "+value, func(t *testing.T) {
				f := newFixture(t)
				publish(f, crmAPI(t, "  /customers:", "  "+path+":"))
				f.fails("support-get", `{"cust_no":"`+value+`"}`)
				assert.Contains(t, f.lastRecord().Reason, "another endpoint")
				assert.Empty(t, f.crm.received())

				f.succeeds("support-get", `{"cust_no":"a/b"}`)
				assert.Contains(t, f.crm.received()[0].uri, "/customers/a%2Fb")
			})
		}
	}
}
