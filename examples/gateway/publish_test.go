package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
)

const (
	pumpKey      = "key-of-the-pumps"
	growerClaims = `"roles": ["grower"], "scopes": ["beds.view"], "claims": {"climate": "temperate", "site": "east"}`
)

// A nursery is a gateway to which testdata/fernhill.yaml was applied, and a grower's MCP client.
type nursery struct {
	*command
	grower mcpClient
	// received has a line for each request that reached the controller.
	received *output
}

// startNursery takes edits of the manifest, as old and new text in turn.
func startNursery(t *testing.T, edits ...string) nursery {
	t.Helper()
	t.Setenv("MCPGOV_SECRET_FERNHILL__PUMP_KEY", pumpKey)
	a := nursery{command: start(t, withTokens(), "-db", filepath.Join(t.TempDir(), "fernhill.db")), received: &output{}}
	controller := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		assert.Equal(t, "Bearer "+pumpKey, r.Header.Get("Authorization"))
		fmt.Fprintf(a.received, "%s %s %s\n", r.Method, r.URL, body)
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"gate_code": "4471", "readings": [{"mst_pc": "31"}]}`)
	}))
	t.Cleanup(controller.Close)

	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata")))
	file := filepath.Join(dir, "fernhill.yaml")
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	write(t, file, strings.NewReplacer(append(edits, "https://controller.example", controller.URL)...).Replace(string(text)))
	applied := execute(t, withTokens(), "apply", "-url", a.url, file)
	require.Equal(t, 0, applied.code, applied.stderr.String())

	key := decode[struct{ Secret string }](t, a.admin("POST", "clients/tablet/keys", "{"+growerClaims+"}")).Secret
	a.grower = newMCPClient(t, a.url+"/mcp/fernhill", map[string]string{"X-API-Key": key})
	return a
}

// admin returns the answer to a request that must succeed.
func (a nursery) admin(method, path, body string) string {
	a.t.Helper()
	got := a.api(adminToken, method, "/tenants/fernhill/"+path, body)
	require.Equal(a.t, 2, got.status/100, got.body)
	return got.body
}

type inputSchema struct {
	Required   []string
	Properties map[string]struct{ Const string }
}

// describe asks the grower's describe_tools for one tool.
func (a nursery) describe(tool string) inputSchema {
	a.t.Helper()
	tools := decode[[]struct{ InputSchema inputSchema }](a.t, a.grower.results("describe_tools", `{"names": ["`+tool+`"]}`))
	require.Len(a.t, tools, 1)
	return tools[0].InputSchema
}

// outcomes returns those of a tool's calls, newest first, once there are so many.
func (a nursery) outcomes(tool string, count int) (outcomes []payloadlog.Outcome) {
	a.t.Helper()
	var records []payloadlog.Record
	require.Eventually(a.t, func() bool {
		records = items[payloadlog.Record](a.command, securityToken, "/tenants/fernhill/audit?tool="+tool)
		return len(records) >= count
	}, patience, patience/3000)
	for _, r := range records {
		outcomes = append(outcomes, r.Outcome)
	}
	return outcomes
}

func TestAManifestsConditionAdmits40LitresAndNot41(t *testing.T) {
	a := startNursery(t)
	assert.ElementsMatch(t, []string{"describe_tools", "glasshouse-read_bed", "glasshouse-water"}, a.grower.tools())
	digest := a.describe("glasshouse-read_bed").Properties["_schema"].Const
	bed := a.grower.results("glasshouse-read_bed", `{"bed": "7", "probe": {"depth": "15"}, "_schema": "`+digest+`"}`)
	assert.JSONEq(t, `{"readings": [{"moisture": "31"}]}`, bed)

	a.grower.results("glasshouse-water", `{"litres": 40}`)
	assert.Contains(t, a.grower.refusal("glasshouse-water", `{"litres": 41}`), access.Policy{}.RefusalMessage())
	assert.Equal(t, `POST /r4/beds/7/sample?site=east&units=metric {"probe":{"dpt_cm":"15"}}
POST /r4/waterings {"litres":40}
`, a.received.String())
	assert.Equal(t, []payloadlog.Outcome{"denied", "ok"}, a.outcomes("glasshouse-water", 2))
}

func TestAConditionIsCheckedAndChangedThroughTheAdminAPI(t *testing.T) {
	a := startNursery(t)
	for when, cause := range map[string]string{"args.litres <=": "when", "args.total <= 40": "total"} {
		got := a.api(adminToken, "PUT", "/tenants/fernhill/policies/light-watering", `{"when": "`+when+`"}`)
		assert.Equal(t, http.StatusUnprocessableEntity, got.status, got.body)
		assert.Contains(t, got.body, cause)
	}
	a.admin("PUT", "policies/light-watering", `{"when": "args.litres <= 20", "message": "Ask the foreman."}`)
	assert.Contains(t, a.grower.refusal("glasshouse-water", `{"litres": 21}`), "Ask the foreman.")
	assert.Empty(t, a.received.String())
}

func TestAnOrdinaryClientSearchesDescribesAndCalls(t *testing.T) {
	a := startNursery(t, "discovery: full", "discovery: search", "discovery: lazy, ", "")
	assert.ElementsMatch(t, []string{"search_tools", "describe_tools", "call_tool"}, a.grower.tools())

	found := decode[[]named](t, a.grower.results("search_tools", `{"query": "run the sprinklers", "limit": 1}`))
	require.Equal(t, []named{{"glasshouse-water"}}, found)
	require.Equal(t, []string{"litres"}, a.describe(found[0].Name).Required)

	a.grower.results("call_tool", `{"name": "glasshouse-water", "arguments": {"litres": 40}}`)
	assert.Contains(t, a.grower.refusal("call_tool", `{"name": "glasshouse-water", "arguments": {"litres": 41}}`), access.Policy{}.RefusalMessage())
	assert.Equal(t, "POST /r4/waterings {\"litres\":40}\n", a.received.String())
	assert.Equal(t, []payloadlog.Outcome{"denied", "ok"}, a.outcomes("glasshouse-water", 2))
}

func TestViewAsAndADryRunForetellWhatTheClientGets(t *testing.T) {
	a := startNursery(t)
	const grower = `{"client": "tablet", ` + growerClaims
	var offered []string
	for _, tool := range decode[mcpgov.View](t, a.admin("POST", "view-as", grower+"}")).Tools {
		offered = append(offered, tool.Name)
	}
	assert.Equal(t, a.grower.tools(), offered)

	water := func(litres string) mcpgov.DryRun {
		answer := a.admin("POST", "dry-run", grower+`, "tool": "glasshouse-water", "arguments": {"litres": `+litres+`}}`)
		assert.NotContains(t, answer, pumpKey)
		return decode[mcpgov.DryRun](t, answer)
	}
	allowed, denied := water("40"), water("41")
	require.NotNil(t, denied.Refusal)
	assert.Equal(t, mcpgov.RuleCondition, denied.Refusal.Rule)
	assert.Empty(t, a.received.String())

	require.NotNil(t, allowed.Request)
	a.grower.results("glasshouse-water", `{"litres": 40}`)
	assert.Equal(t, "POST /r4/waterings "+allowed.Request.Body+"\n", a.received.String())
}

func TestCostsAreExactWhetherAManifestCameAtTheStartOrLater(t *testing.T) {
	later := decode[mcpgov.Costs](t, startNursery(t).admin("GET", "toolsets/glasshouse/costs", ""))
	assert.Equal(t, "o200k_base", later.Tokenizer)
	assert.Positive(t, later.Total.Tokens)

	configured := nursery{command: start(t, withTokens(), "-db", "memory", "-config", "testdata/fernhill.yaml")}
	assert.Equal(t, later, decode[mcpgov.Costs](t, configured.admin("GET", "toolsets/glasshouse/costs", "")))
}
