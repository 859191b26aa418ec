package upstream

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// An object is any JSON object.
type object = map[string]any

// A tour is the input of testdata/tour.js.
type tour struct {
	URLs         []string          `json:"urls"`
	Token        string            `json:"token"`
	Names        map[string]string `json:"names"`
	Capabilities json.RawMessage   `json:"capabilities"`
}

// take returns what the client got at each step.
func (tr tour) take(t *testing.T, client *rig.Script) (got object) {
	require.NoError(t, client.Send(tr))
	require.NoError(t, client.Receive(&got))
	return got
}

// behindTwoReplicas publishes all of a server, and returns the tour that goes to each replica in turn.
func behindTwoReplicas(t *testing.T, url string) tour {
	g := rig.Start(t)
	_, err := g.AsAdmin().Targets().Put(t.Context(), mapping.Target{Name: "up", URL: url})
	require.NoError(t, err)
	api, err := g.Discover(t.Context(), access.Actor{Name: "test", Tenant: rig.Tenant, Roles: []access.Role{access.Admin}}, rig.Tenant, "up", "")
	require.NoError(t, err)
	_, err = g.AsAdmin().Mappings().Put(t.Context(), mapping.Mapping{Name: "up", API: api, Relay: []mapping.Relay{mapping.Elicitation, mapping.Sampling, mapping.Roots}})
	require.NoError(t, err)
	g.PublishToolset(t, toolset.Toolset{Name: "up"}, "up")

	names := map[string]string{}
	for _, e := range api.Endpoints {
		if e.Kind == "" || e.Kind == mapping.Prompt {
			names[e.Upstream] = "up-" + e.Upstream
		}
	}
	return tour{URLs: []string{g.URL, g.Replica(t).URL}, Token: g.Key, Names: names}
}

func TestTheReferenceServerGivesAClientTheSameBehindTwoReplicas(t *testing.T) {
	url := startEverything(t)
	direct, governed := tour{URLs: []string{url}}, behindTwoReplicas(t, url)
	client := rig.StartScript(t, "testdata/tour.js")
	for _, c := range []struct {
		name, capabilities string
		tools, questions   int
	}{
		{"declaring everything", `{"elicitation":{"form":{},"url":{}},"sampling":{},"roots":{"listChanged":true}}`, 16, 4},
		{"declaring nothing", `{}`, 12, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			direct.Capabilities, governed.Capabilities = []byte(c.capabilities), []byte(c.capabilities)
			want, got := direct.take(t, client), governed.take(t, client)
			withoutWhatIsWithheld(want)
			withoutWhatIsAdded(t, got)

			require.Equal(t, slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(got)))
			for step := range want {
				if result, ok := want[step].(object); ok {
					assert.NotContains(t, result, "failed", step)
				}
				if _, isList := lists[step]; isList { // The gateway has its own order.
					assert.ElementsMatch(t, entries(want, step), entries(got, step), step)
				} else {
					assert.Equal(t, want[step], got[step], step)
				}
			}
			for step, length := range map[string]int{"tools": c.tools, "prompts": 4, "resources": 7, "templates": 2} {
				assert.Len(t, entries(got, step), length, step)
			}
			assert.Len(t, got["asked"], c.questions)
			assert.Len(t, got["progress"], 4)
			assert.Contains(t, got, "follow demo://resource/session/a.gz", "it is on no list, and only that session has it")
		})
	}
}

// lists has the member that holds the entries, for each step that lists.
var lists = map[string]string{"tools": "tools", "prompts": "prompts", "resources": "resources", "templates": "resourceTemplates"}

func entries(got object, step string) []any { return got[step].(object)[lists[step]].([]any) }

// withoutWhatIsWithheld takes from a direct tour all that the gateway is meant not to pass on.
func withoutWhatIsWithheld(direct object) {
	// It has no tasks, and so no tool that needs them.
	delete(direct["capabilities"].(object), "tasks")
	direct["tools"] = object{"tools": slices.DeleteFunc(entries(direct, "tools"), func(entry any) bool {
		tool := entry.(object)
		support := tool["execution"].(object)["taskSupport"]
		delete(tool, "execution")
		delete(tool["inputSchema"].(object), "$schema") // It lists every schema as 2020-12, which is the default.
		delete(tool, "outputSchema")                    // That is a setting of the toolset's.
		if hints := tool["annotations"].(object); hints["openWorldHint"] == true {
			delete(hints, "openWorldHint") // That is the default.
		}
		return support == "required"
	})}
	direct["instructions"] = strings.TrimSpace(direct["instructions"].(string))
}

// withoutWhatIsAdded takes from a governed tour all that the gateway is meant to add.
func withoutWhatIsAdded(t *testing.T, governed object) {
	delete(governed["capabilities"].(object), "extensions") // It can serve MCP Apps.
	for _, entry := range slices.Concat(entries(governed, "tools"), entries(governed, "prompts")) {
		entry := entry.(object)
		entry["name"] = strings.TrimPrefix(entry["name"].(string), "up-")
		if input, ok := entry["inputSchema"].(object); ok {
			assert.Equal(t, false, input["additionalProperties"], "it refuses an argument that is not listed")
			delete(input, "additionalProperties")
		}
	}
	for step, value := range governed {
		if result, _ := value.(object); strings.HasPrefix(step, "call ") && result["failed"] == nil {
			withoutProvenance(t, result)
		}
	}
}

// withoutProvenance undoes the envelope of a tool's result: a last block of text, and
// structured content that holds the server's own under "results", or else the text.
func withoutProvenance(t *testing.T, result object) {
	content := result["content"].([]any)
	assert.Contains(t, content[len(content)-1].(object)["text"], `{"provenance":`)
	result["content"] = content[:len(content)-1]
	envelope, _ := result["structuredContent"].(object)
	delete(result, "structuredContent")
	if own, ok := envelope["results"].(object); ok {
		result["structuredContent"] = own
	}
}
