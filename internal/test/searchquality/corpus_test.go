package searchquality_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/test/admintest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl"
)

const kubernetes = "openapi/kubernetes-all-2.0.json"

// toolsets names the toolset of each file, as a publisher would: after its product.
var toolsets = map[string]string{
	"openapi/asana-3.0.yaml": "asana", "openapi/discord-3.1.json": "discord", kubernetes: "kubernetes",
	"openapi/openai-3.1.yaml": "openai", "openapi/ory-hydra-2.0.json": "hydra", "openapi/petstore-2.0.json": "petstore2",
	"openapi/petstore-3.0.yaml": "petstore", "openapi/tags-example-3.2.yaml": "flights", "openapi/tictactoe-3.1.yaml": "tictactoe",
	"wsdl/bingads-customer.wsdl": "bingads", "wsdl/cxf-doc-lit.wsdl": "cxf-doc", "wsdl/cxf-rpc-lit.wsdl": "cxf-rpc",
	"wsdl/cxf-header-rpc-lit/header_rpc_lit.wsdl": "cxf-header", "wsdl/cxf-soap12.wsdl": "cxf-soap12",
	"wsdl/exchange-ews/EWSStack.wsdl": "exchange", "wsdl/sharepoint-lists.wsdl": "sharepoint",
}

var agent = access.Caller{Tenant: "acme", Client: "agent"}

// A catalog is a gateway that publishes API descriptions in search mode, with
// no name or description edited.
type catalog struct {
	*mcpgov.Gateway
	// answers holds each tool's "file#key" by its name.
	answers map[string]string
}

// publish makes a catalog of files, each with its toolset's name, in the directory that a variable names.
func publish(t testing.TB, variable string, files map[string]string) catalog {
	t.Helper()
	dir := os.Getenv(variable)
	if dir == "" {
		t.Skip(variable + " is not set")
	}
	g, err := mcpgov.New(mcpgov.Options{Store: memory.New()})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, g.Close(context.Background())) })
	c := catalog{Gateway: g, answers: map[string]string{}}
	admin := g.Admin(access.Actor{Name: "platform", Tenant: access.All, Roles: []access.Role{access.Admin}}, agent.Tenant)
	admintest.Put(t, admin.Clients(), clientapp.Client{Name: agent.Client})
	admintest.Put(t, admin.Targets(), mapping.Target{Name: "unused", URL: "https://api.example.com"})
	for file, name := range files {
		read := openapi.ImportFS
		if strings.HasSuffix(file, ".wsdl") {
			read = wsdl.ImportFS
		}
		api, err := read(os.DirFS(dir), file)
		require.NoError(t, err)
		admintest.Put(t, admin.Mappings(), mapping.Mapping{Name: name, API: api})
		admintest.Put(t, admin.Toolsets(), toolset.Toolset{
			Name: name, Discovery: discovery.Search, Clients: []toolset.Assignment{{Client: agent.Client}},
			Mappings: []toolset.Binding{{Mapping: name, Target: "unused", Include: []string{toolset.AllEndpoints}}},
		})
		tools, err := admin.Tools(t.Context(), name)
		require.NoError(t, err)
		for _, tool := range tools {
			c.answers[tool.Name] = file + "#" + tool.Key
		}
	}
	return c
}

// deepest is how many results are looked at.
const deepest = 20

// An outcome is what came of one query.
type outcome struct {
	// place is that of the first right answer, from 1, or deepest+1.
	place int
	// weak reports that the result called itself weak.
	weak bool
}

// search runs a query in one toolset, or in all.
func (c catalog) search(t testing.TB, toolset string, q query) outcome {
	t.Helper()
	arguments, err := json.Marshal(struct {
		Query string `json:"query"`
		Limit int    `json:"limit"`
	}{q.text, deepest})
	require.NoError(t, err)
	result, err := c.Call(t.Context(), agent, mcpgov.Request{Toolset: toolset, Tool: "search_tools", Arguments: arguments})
	require.NoError(t, err)
	require.False(t, result.IsError(), result.Text)
	var found struct {
		Results []struct{ Name string }
		Note    string
	}
	require.NoError(t, json.Unmarshal(result.Structured, &found))
	for i, r := range found.Results {
		if slices.Contains(q.answers, c.answers[r.Name]) {
			return outcome{i + 1, found.Note != ""}
		}
	}
	return outcome{deepest + 1, found.Note != ""}
}

// rows returns the columns of each line of a file in testdata.
func rows(t testing.TB, file string) (all [][]string) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", file))
	require.NoError(t, err)
	for line := range strings.Lines(string(data)) {
		all = append(all, strings.Split(strings.TrimRight(line, "\r\n"), "\t"))
	}
	return all
}

type query struct {
	text    string
	answers []string
}

// file returns the description that has the query's first answer.
func (q query) file() string {
	file, _, _ := strings.Cut(q.answers[0], "#")
	return file
}

func queries(t *testing.T, file string) (all []query) {
	t.Helper()
	for _, columns := range rows(t, file) {
		all = append(all, query{columns[0], columns[1:]})
	}
	return all
}
