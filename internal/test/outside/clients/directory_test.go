package clients

import (
	_ "embed"
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

//go:embed testdata/directory.yaml
var directoryDescription []byte

// A search of the directory, and what it finds.
const (
	question = `{"topic": "robots & ethics"}`
	found    = `[{"name": "Example Person", "topic": "robots & ethics", "office": null}]`
)

// startDirectory starts a gateway that has the API "directory", with the endpoints
// "find" and "ping", and publishes it in each of the toolsets.
func startDirectory(t *testing.T, toolsets ...toolset.Toolset) *rig.Gateway {
	t.Helper()
	api, err := openapi.Import(directoryDescription)
	require.NoError(t, err)

	mux := http.NewServeMux()
	mux.HandleFunc("POST /ping", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	mux.HandleFunc("GET /people", func(w http.ResponseWriter, r *http.Request) {
		assert.Empty(t, r.Header.Get("Authorization"), "the client's key reached the API")
		if r.FormValue("kw_txt") == "outage" {
			http.Error(w, "try later", http.StatusServiceUnavailable)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Last-Modified", "Sat, 10 Jan 2026 00:00:00 GMT")
		w.Header().Set("Link", `<?page=2>; rel="next"`)
		assert.NoError(t, json.NewEncoder(w).Encode([]map[string]any{
			{"prsn_nm": "Example Person", "kw_txt": r.FormValue("kw_txt"), "office": nil, "emp_no": 4101},
		}))
	})

	g := rig.Start(t)
	g.PublishAPI(t, mapping.Mapping{Name: "directory", API: api, Endpoints: map[string]mapping.Rules{"pplSrch": {
		Name:     "find",
		Request:  map[string]mapping.Field{"kw_txt": {As: "topic"}, "rl_cd": {As: "role"}},
		Response: map[string]mapping.Field{"[].prsn_nm": {As: "name"}, "[].kw_txt": {As: "topic"}, "[].emp_no": {Hide: true}},
	}}}, mux)
	for _, ts := range toolsets {
		g.PublishToolset(t, ts, "directory")
	}
	return g
}
