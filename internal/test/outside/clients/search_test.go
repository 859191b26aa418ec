package clients

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

// finds returns the names that search_tools gives for a query.
func (s *session) finds(query string) (names []string) {
	s.t.Helper()
	for _, match := range recode[[]tool](s.t, s.succeeds("search_tools", fmt.Sprintf(`{"query": %q, "limit": 5}`, query)).Results) {
		assert.NotEmpty(s.t, match.Description)
		names = append(names, match.Name)
	}
	return names
}

func (s *session) describes(name string) tool {
	s.t.Helper()
	described := recode[[]tool](s.t, s.succeeds("describe_tools", fmt.Sprintf(`{"names": [%q]}`, name)).Results)
	require.Len(s.t, described, 1)
	return described[0]
}

// relayed returns the arguments of call_tool.
func relayed(name, arguments string) string {
	return fmt.Sprintf(`{"name": %q, "arguments": %s}`, name, arguments)
}

func TestAClientFindsReadsAndCallsAToolThatIsNotListed(t *testing.T) {
	forEachEndpoint(t, func(t *testing.T, c client, path string) {
		g := startDirectory(t,
			toolset.Toolset{Name: "research", Discovery: discovery.Search},
			toolset.Toolset{Name: "payroll", Discovery: discovery.Search, Clients: []toolset.Assignment{}},
		)
		s := c.connect(t, g.URL+path, g.Key)
		require.Equal(t, []string{"call_tool", "describe_tools", "search_tools"}, s.toolNames())

		assert.Equal(t, []string{"research-find"}, s.finds("people who work on a topic"))
		assert.Empty(t, s.finds("payroll"))
		assert.Contains(t, string(s.describes("research-find").InputSchema), `"topic"`)
		assert.JSONEq(t, found, string(s.succeeds("call_tool", relayed("research-find", question)).Results))
		assert.Regexp(t, `(?m)^- topic: `, s.fails("call_tool", relayed("research-find", `{}`)))

		missing, forbidden := s.fails("call_tool", relayed("research-lose", question)), s.fails("call_tool", relayed("payroll-find", question))
		var audited []string
		records := g.Records(t)
		for _, r := range records {
			audited = append(audited, r.Tool+" "+string(r.Outcome))
		}
		require.Equal(t, []string{
			"search_tools ok", "search_tools ok", "describe_tools ok",
			"research-find ok", "research-find invalid", "research-lose unknown-tool", "payroll-find denied",
		}, audited)
		assert.Equal(t, strings.ReplaceAll(missing, records[5].ExecutionID, records[6].ExecutionID), forbidden)
	})
}

func TestAClientReachesAllOfKubernetesFromAShortList(t *testing.T) {
	api, err := openapi.Import(rig.Corpus(t, "openapi/kubernetes-all-2.0.json"))
	require.NoError(t, err)
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/v1/namespaces/shop/configmaps/{name}", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		assert.NoError(t, json.NewEncoder(w).Encode(map[string]map[string]string{"metadata": {"name": r.PathValue("name")}}))
	})
	g := rig.Start(t)
	g.PublishAPI(t, mapping.Mapping{Name: "k8s", API: api}, mux)
	g.PublishToolset(t, toolset.Toolset{Name: "k8s", Discovery: discovery.Search, Mappings: []toolset.Binding{{
		Mapping: "k8s", Target: "k8s", Include: []string{toolset.AllEndpoints},
		Overrides: map[string]toolset.Override{
			"listCoreV1Namespace":           {Name: "namespaces", Discovery: discovery.Full},
			"listCoreV1Node":                {Name: "nodes", Discovery: discovery.Structure},
			"listCoreV1NamespacedPod":       {Name: "pods", Discovery: discovery.Lazy},
			"readCoreV1NamespacedConfigMap": {Name: "readConfigMap"},
		},
	}}})

	forEachClient(t, func(t *testing.T, c client) {
		s := c.connect(t, g.URL, g.Key)
		require.Equal(t, []string{"call_tool", "describe_tools", "k8s-namespaces", "k8s-nodes", "k8s-pods", "search_tools"}, s.toolNames())

		require.Contains(t, s.finds("show a config map"), "k8s-readConfigMap")
		assert.Contains(t, string(s.describes("k8s-readConfigMap").InputSchema), `"namespace"`)
		answer := s.succeeds("call_tool", relayed("k8s-readConfigMap", `{"namespace": "shop", "name": "prices"}`))
		assert.JSONEq(t, `{"metadata": {"name": "prices"}}`, string(answer.Results))
		assert.Contains(t, s.fails("call_tool", relayed("k8s-pods", `{"namespace": "shop"}`)), "describe_tools")
	})
}
