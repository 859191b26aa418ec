package replicas

import (
	"context"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
)

const servers = "../node_modules/@modelcontextprotocol/"

// A roundRobin sends each request to the next gateway, with a key.
type roundRobin struct {
	gateways []*gateway
	key      string
	requests atomic.Int64
}

func (b *roundRobin) RoundTrip(r *http.Request) (*http.Response, error) {
	g := b.gateways[int(b.requests.Add(1))%len(b.gateways)]
	to, err := url.Parse(g.url)
	if err != nil {
		return nil, err
	}
	r = r.Clone(r.Context())
	r.URL.Host, r.Host = to.Host, to.Host
	r.Header.Set("Authorization", "Bearer "+b.key)
	return g.client.Transport.RoundTrip(r)
}

// connectBehindTwoReplicas publishes the MCP server at a target as the toolset "up", and connects a client to it.
func connectBehindTwoReplicas(t *testing.T, target object, options *mcp.ClientOptions, flags ...string) *mcp.ClientSession {
	db := filepath.Join(t.TempDir(), "mcpgov.db")
	gateways := []*gateway{startGateway(t, db, flags...), startGateway(t, db, flags...)}
	n := tenant{gateways[0], "acme"}
	target["name"], target["timeout"] = "up", "1m"
	require.NoError(t, n.admin(http.MethodPost, "apply", object{
		"tenant":   n.name,
		"targets":  []object{target},
		"mappings": []object{{"name": "up", "source": object{"type": "mcp", "target": "up"}, "relay": []string{"elicitation"}}},
		"clients":  []object{{"name": "up"}},
		"toolsets": []object{toolset("up")},
	}, nil))
	k, err := n.createKey("up")
	require.NoError(t, err)

	transport := &mcp.StreamableClientTransport{Endpoint: n.url + "/mcp/acme", HTTPClient: &http.Client{Transport: &roundRobin{gateways: gateways, key: k.Secret}}}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, options).Connect(t.Context(), transport, nil)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, session.Close()) })
	return session
}

// said returns all the text of a call's result.
func said(t *testing.T, session *mcp.ClientSession, params *mcp.CallToolParams) (text string, isError bool) {
	t.Helper()
	result, err := session.CallTool(t.Context(), params)
	require.NoError(t, err)
	for _, content := range result.Content {
		if block, ok := content.(*mcp.TextContent); ok {
			text += block.Text
		}
	}
	return text, result.IsError
}

func succeeds(t *testing.T, session *mcp.ClientSession, tool string, arguments object) string {
	t.Helper()
	text, isError := said(t, session, &mcp.CallToolParams{Name: tool, Arguments: arguments})
	require.False(t, isError, text)
	return text
}

func TestTheFilesystemServerRunsOverStdioBehindTwoReplicas(t *testing.T) {
	rig.NeedNode(t)
	root := filepath.Join(t.TempDir(), "My Files")
	require.NoError(t, os.Mkdir(root, 0o700))
	session := connectBehindTwoReplicas(t, object{"command": "files"}, nil, "-stdio", "files=node "+servers+"server-filesystem/dist/index.js '"+root+"'")

	path := filepath.Join(root, "note.txt")
	succeeds(t, session, "up-write_file", object{"path": path, "content": "Grüße,\nAnn"})
	written, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "Grüße,\nAnn", string(written))
	for range 2 {
		assert.Contains(t, succeeds(t, session, "up-read_text_file", object{"path": path}), "Grüße,")
	}

	text, isError := said(t, session, &mcp.CallToolParams{Name: "up-list_directory", Arguments: object{"path": filepath.Dir(root)}})
	assert.True(t, isError)
	assert.Contains(t, text, "outside allowed directories")
}

func TestTheReferenceServerLosesNothingOverStdioOrHTTPAndSSE(t *testing.T) {
	rig.NeedNode(t)
	var address string
	require.NoError(t, rig.StartScript(t, "testdata/everything-sse.js").Receive(&address))
	for name, target := range map[string]object{"stdio": {"command": "everything"}, "sse": {"url": address}} {
		t.Run(name, func(t *testing.T) {
			progress := make(chan float64, 8)
			session := connectBehindTwoReplicas(t, target, &mcp.ClientOptions{
				ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) { progress <- r.Params.Progress },
				ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
					return &mcp.ElicitResult{Action: "accept", Content: object{"name": "Ann Example"}}, nil
				},
			}, "-stdio", "everything=node "+servers+"server-everything/dist/index.js stdio")

			// The server keeps this switch in its session, and each call arrives at another replica than the last.
			assert.Contains(t, succeeds(t, session, "up-toggle-simulated-logging", object{}), "Started")
			assert.Contains(t, succeeds(t, session, "up-toggle-simulated-logging", object{}), "Stopped")

			for range 2 {
				params := &mcp.CallToolParams{Name: "up-trigger-long-running-operation", Arguments: object{"duration": 0.01, "steps": 1}}
				params.SetProgressToken("mine")
				text, isError := said(t, session, params)
				require.False(t, isError, text)
				select {
				case <-progress:
				case <-time.After(rig.Patience):
					require.FailNow(t, "no progress arrived")
				}
			}
			assert.Contains(t, succeeds(t, session, "up-trigger-elicitation-request", object{}), "Ann Example")

			prompt, err := session.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: "up-simple-prompt"})
			require.NoError(t, err)
			assert.NotEmpty(t, prompt.Messages)
			read, err := session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: "demo://resource/dynamic/text/7"})
			require.NoError(t, err)
			assert.Contains(t, read.Contents[0].Text, "Resource 7")
		})
	}
}
