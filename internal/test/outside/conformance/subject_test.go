package conformance

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

const (
	// contentToolset holds the tools that return more than JSON.
	contentToolset = "content"
	noArguments    = `{"type":"object"}`
)

// startSubject serves a gateway with the tools and the prompt that the suite asks
// for, and returns its URL. The suite sends no credential, so the caller is fixed.
func startSubject(t *testing.T) (url string) {
	g := rig.Start(t)
	content := publishContent(t, g)
	g.PublishToolset(t, promptToolset("test_simple_prompt", "This is a simple prompt."))
	g.PublishFunctions(t, registry.Exposure{Name: "suite"}, append(plainFunctions(), triggers(g)...)...)

	mux := http.NewServeMux()
	mux.Handle("/mcp/", g.Handler(mcpgov.HandlerOptions{
		Authenticate: func(*http.Request, string) (access.Caller, error) {
			return access.Caller{Tenant: rig.Tenant, Client: rig.Client}, nil
		},
	}))
	return rig.Serve(t, prefixing(t, content, mux)).URL + "/mcp/" + rig.Tenant
}

// publishContent publishes an MCP server's tools, and returns their names on it.
func publishContent(t *testing.T, g *rig.Gateway) (names []string) {
	image := &mcp.ImageContent{MIMEType: "image/png", Data: []byte("\x89PNG\r\n\x1a\n")}
	resource := &mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: "test://note", MIMEType: "text/plain", Text: "A note."}}
	server := mcp.NewServer(&mcp.Implementation{Name: contentToolset, Version: "1"}, nil)
	for name, content := range map[string][]mcp.Content{
		"test_image_content":          {image},
		"test_audio_content":          {&mcp.AudioContent{MIMEType: "audio/wav", Data: []byte("RIFF")}},
		"test_embedded_resource":      {resource},
		"test_multiple_content_types": {&mcp.TextContent{Text: "Three kinds:"}, image, resource},
	} {
		names = append(names, name)
		tool := &mcp.Tool{Name: name, Description: "Returns fixed content.", InputSchema: json.RawMessage(noArguments)}
		server.AddTool(tool, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: content}, nil
		})
	}
	upstream := rig.Serve(t, mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true}))

	_, err := g.AsAdmin().Targets().Put(t.Context(), mapping.Target{Name: contentToolset, URL: upstream.URL})
	require.NoError(t, err)
	admin := access.Actor{Name: "test", Tenant: rig.Tenant, Roles: []access.Role{access.Admin}}
	api, err := g.Discover(t.Context(), admin, rig.Tenant, contentToolset, "")
	require.NoError(t, err)
	_, err = g.AsAdmin().Mappings().Put(t.Context(), mapping.Mapping{Name: contentToolset, API: api})
	require.NoError(t, err)
	g.PublishToolset(t, toolset.Toolset{Name: contentToolset}, contentToolset)
	return names
}

// prefixing puts the toolset's name before the named tools in a request. The suite's
// names have no hyphen, a toolset's always do, and an exposure returns only JSON.
// Other requests, and all responses, pass untouched.
func prefixing(t *testing.T, tools []string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		assert.NoError(t, err)
		for _, name := range tools {
			published := contentToolset + "-" + name
			body = bytes.Replace(body, []byte(strconv.Quote(name)), []byte(strconv.Quote(published)), 1)
			if r.Header.Get("Mcp-Name") == name {
				r.Header.Set("Mcp-Name", published)
			}
		}
		r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		next.ServeHTTP(w, r)
	})
}

// promptToolset is served as a prompt of its name.
func promptToolset(name, prompt string) toolset.Toolset {
	return toolset.Toolset{
		Name: name, Prompt: prompt,
		Mappings: []toolset.Binding{{Mapping: contentToolset, Target: contentToolset, Include: []string{"test_image_content"}}},
		Clients:  []toolset.Assignment{{Client: rig.Client}},
	}
}

func function(name string, run func(context.Context) error) registry.Function {
	return registry.Func(name, "A tool for the conformance suite.", func(ctx context.Context, _ struct{}) (string, error) {
		return "Done.", run(ctx)
	})
}

func plainFunctions() []registry.Function {
	succeed := func(context.Context) error { return nil }
	functions := []registry.Function{
		function("test_error_handling", func(context.Context) error { return &registry.Error{Message: "This tool always fails."} }),
	}
	// All but the first are meant to do more than a governed tool can. They are
	// there so that a check fails for that reason, and not for want of the tool.
	for name := range strings.FieldsSeq(`test_simple_text test_tool_with_progress test_tool_with_logging
		test_logging_tool test_streaming_elicitation test_missing_capability test_reconnection
		test_input_required_result_elicitation`) {
		functions = append(functions, function(name, succeed))
	}

	headers := function("test_custom_headers", succeed)
	headers.Input = json.RawMessage(`{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"}}}`)
	headers.Call = func(_ context.Context, arguments json.RawMessage) (json.RawMessage, error) { return arguments, nil }

	keywords := function("json_schema_2020_12_tool", succeed)
	keywords.Definitions = map[string]json.RawMessage{"address": json.RawMessage(
		`{"$anchor":"addressDef","type":"object","properties":{"street":{"type":"string"},"city":{"type":"string"}}}`)}
	keywords.Input = json.RawMessage(`{
		"$schema": "https://json-schema.org/draft/2020-12/schema", "type": "object", "additionalProperties": false,
		"properties": {
			"name": {"type":"string"}, "address": {"$ref":"#/$defs/address"},
			"contactMethod": {"type":"string","enum":["phone","email"]}, "phone": {"type":"string"}, "email": {"type":"string"}},
		"allOf": [{"anyOf":[{"required":["phone"]},{"required":["email"]}]}],
		"if": {"properties":{"contactMethod":{"const":"phone"}},"required":["contactMethod"]},
		"then": {"required":["phone"]}, "else": {"required":["email"]}}`)
	return append(functions, headers, keywords)
}

// triggers change the lists of tools and prompts, by publishing one more toolset.
func triggers(g *rig.Gateway) []registry.Function {
	var published atomic.Int64
	publish := func(ctx context.Context) error {
		name := "added" + strconv.FormatInt(published.Add(1), 10)
		_, err := g.AsAdmin().Toolsets().Put(ctx, promptToolset(name, "One more prompt."))
		return err
	}
	return []registry.Function{function("test_trigger_tool_change", publish), function("test_trigger_prompt_change", publish)}
}
