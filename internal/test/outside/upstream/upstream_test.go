package upstream

import (
	"context"
	"encoding/json"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	importer "github.com/mcpgov/mcpgov/toolset/mapping/upstream"
)

// A front is a gateway that publishes a server as the toolset "up", and a client of it.
type front struct {
	t       *testing.T
	gateway *rig.Gateway
	client  *mcp.ClientSession
}

type bearer string

func (key bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(key))
	return http.DefaultTransport.RoundTrip(r)
}

func newFront(t *testing.T, url string, rules map[string]mapping.Rules) *front {
	f := &front{t: t, gateway: rig.Start(t)}
	_, err := f.gateway.AsAdmin().Targets().Put(t.Context(), mapping.Target{Name: "up", URL: url})
	require.NoError(t, err)
	_, err = f.gateway.AsAdmin().Mappings().Put(t.Context(), mapping.Mapping{Name: "up", API: f.discover(), Endpoints: rules})
	require.NoError(t, err)
	f.gateway.PublishToolset(t, toolset.Toolset{Name: "up"}, "up")

	transport := &mcp.StreamableClientTransport{Endpoint: f.gateway.URL, HTTPClient: &http.Client{Transport: bearer(f.gateway.Key)}}
	f.client, err = mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).Connect(t.Context(), transport, nil)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, f.client.Close()) })
	return f
}

func (f *front) discover() *mapping.API {
	admin := access.Actor{Name: "test", Tenant: rig.Tenant, Roles: []access.Role{access.Admin}}
	api, err := f.gateway.Discover(f.t.Context(), admin, rig.Tenant, "up", "")
	require.NoError(f.t, err)
	return api
}

// call returns the content of a successful call, by the tool's upstream name.
func (f *front) call(tool, arguments string) []mcp.Content {
	f.t.Helper()
	m, err := f.gateway.AsAdmin().Mappings().Get(f.t.Context(), "up")
	require.NoError(f.t, err)
	for _, listing := range m.Published {
		if listing.Key == tool {
			tool = "up-" + listing.Name
		}
	}
	result, err := f.client.CallTool(f.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
	require.NoError(f.t, err)
	require.False(f.t, result.IsError, result.StructuredContent)
	assert.Contains(f.t, text(result.Content[len(result.Content)-1]), `"provenance"`)
	return result.Content
}

func text(content mcp.Content) string { return content.(*mcp.TextContent).Text }

// startEverything returns the reference server's URL. Some of its tools fetch from
// the network or show the environment, so a test calls only those that it names.
func startEverything(t *testing.T) (url string) {
	require.NoError(t, rig.StartScript(t, "testdata/everything.js").Receive(&url))
	return url
}

func TestTheReferenceServersToolsArePublishedAndCalled(t *testing.T) {
	f := newFront(t, startEverything(t), map[string]mapping.Rules{
		"get-structured-content": {Response: map[string]mapping.Field{"humidity": {Hide: true}, "temperature": {As: "degrees"}}},
	})
	pinned, err := f.gateway.AsAdmin().API(t.Context(), "up")
	require.NoError(t, err)
	assert.Empty(t, importer.Drift(pinned, f.discover()))
	require.Len(t, pinned.Skipped, 1)
	assert.Contains(t, pinned.Skipped[0].Reason, "only as a task")
	listed, err := f.client.ListTools(t.Context(), nil)
	require.NoError(t, err)
	assert.Len(t, listed.Tools, 12)

	assert.Equal(t, "Echo: <é>", text(f.call("echo", `{"message":"<é>"}`)[0]))
	assert.Contains(t, text(f.call("get-sum", `{"a":2,"b":3}`)[0]), "is 5")
	assert.Contains(t, text(f.call("trigger-long-running-operation", `{"duration":0.05,"steps":2}`)[0]), "completed")
	assert.IsType(t, &mcp.ImageContent{}, f.call("get-tiny-image", `{}`)[1])
	assert.IsType(t, &mcp.ResourceLink{}, f.call("get-resource-links", `{"count":1}`)[1])
	assert.IsType(t, &mcp.EmbeddedResource{}, f.call("get-resource-reference", `{}`)[1])
	assert.NotNil(t, f.call("get-annotated-message", `{"messageType":"error"}`)[0].(*mcp.TextContent).Annotations)

	weather := f.call("get-structured-content", `{"location":"Chicago"}`)
	require.Len(t, weather, 1)
	assert.Contains(t, text(weather[0]), `"degrees"`)
	assert.NotContains(t, text(weather[0]), "humidity")
}

func TestTheModelIsToldWhenTheReferenceServerHasLostItsSession(t *testing.T) {
	server, err := url.Parse(startEverything(t))
	require.NoError(t, err)
	var session atomic.Value
	proxy := &httputil.ReverseProxy{ErrorLog: log.New(t.Output(), "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL = new(*server)
		if r.In.Method == http.MethodPost {
			session.Store(r.In.Header.Get("Mcp-Session-Id"))
		}
	}}
	f := newFront(t, rig.Serve(t, proxy).URL, nil)
	f.call("echo", `{"message":"first"}`)

	ended := session.Load().(string)
	end, err := http.NewRequestWithContext(t.Context(), http.MethodDelete, server.String(), nil)
	require.NoError(t, err)
	end.Header.Set("Mcp-Session-Id", ended)
	response, err := http.DefaultClient.Do(end)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	require.Equal(t, http.StatusOK, response.StatusCode)

	told, err := f.client.CallTool(t.Context(), &mcp.CallToolParams{Name: "up-echo", Arguments: object{"message": "second"}})
	require.NoError(t, err)
	assert.True(t, told.IsError)
	assert.Contains(t, text(told.Content[0]), "is lost")
	f.call("echo", `{"message":"third"}`)
	assert.NotEqual(t, ended, session.Load())
}

func TestAGoSDKServerIsCalledInEachOfItsModes(t *testing.T) {
	for name, c := range map[string]struct {
		options  mcp.StreamableHTTPOptions
		versions []string
	}{
		"sessions and events": {},
		"sessions and JSON":   {options: mcp.StreamableHTTPOptions{JSONResponse: true}},
		"no sessions":         {options: mcp.StreamableHTTPOptions{Stateless: true}},
		"only 2025-03-26":     {versions: []string{"2025-03-26"}},
		"only 2026-07-28":     {options: mcp.StreamableHTTPOptions{Stateless: true}, versions: []string{"2026-07-28"}},
	} {
		t.Run(name, func(t *testing.T) {
			server := mcp.NewServer(&mcp.Implementation{Name: "test", Version: "1"}, &mcp.ServerOptions{PageSize: 1, SupportedProtocolVersions: c.versions})
			const input = `{"type":"object","properties":{"n":{"type":"integer"},"city":{"type":"string","x-mcp-header":"City"}}}`
			for _, tool := range []string{"first", "second"} {
				server.AddTool(&mcp.Tool{Name: tool, InputSchema: json.RawMessage(input)}, func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
					if c.versions != nil {
						assert.Equal(t, c.versions[0], r.Extra.Header.Get("Mcp-Protocol-Version"))
					} else if !c.options.Stateless && !c.options.JSONResponse {
						assert.NoError(t, r.Session.Ping(ctx, nil))
					}
					return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(r.Params.Arguments)}}}, nil
				})
			}
			handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &c.options)
			const arguments = `{"n":9007199254740993,"city":"Zürich"}`
			assert.Equal(t, arguments, text(newFront(t, rig.Serve(t, handler).URL, nil).call("second", arguments)[0]))
		})
	}
}
