package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
)

const toolName = "research-find_research_experts"

// tour connects as the client application, and goes from a question to an answer
// that a person can check.
func tour(ctx context.Context, out io.Writer, gateway *mcpgov.Gateway, url, key string) error {
	assistant, err := client.NewStreamableHttpClient(url, transport.WithHTTPHeaders(map[string]string{"Authorization": "Bearer " + key}))
	if err != nil {
		return err
	}
	defer assistant.Close()
	if err := assistant.Start(ctx); err != nil {
		return err
	}
	hello, err := assistant.Initialize(ctx, mcp.InitializeRequest{
		Params: mcp.InitializeParams{ClientInfo: mcp.Implementation{Name: "quickstart", Version: "1"}},
	})
	if err != nil {
		return err
	}
	show(out, "1. The prompt: the toolset's, then the client's own", hello.Instructions)

	list, err := assistant.ListTools(ctx, mcp.ListToolsRequest{})
	if err != nil {
		return err
	}
	listed, err := json.Marshal(list.Tools)
	if err != nil {
		return err
	}
	show(out, "2. The list: topic and role, where the API says kw_txt and rl_cd", string(listed))

	call := func(heading, arguments string) error {
		result, err := assistant.CallTool(ctx, mcp.CallToolRequest{
			Params: mcp.CallToolParams{Name: toolName, Arguments: json.RawMessage(arguments)},
		})
		if err == nil {
			show(out, heading+": "+arguments, mcp.GetTextFromContent(result.Content[0]))
		}
		return err
	}
	const question = `{"topic": "agentic AI", "role": "faculty"}`
	if err := call("3. A result, with its provenance", question); err != nil {
		return err
	}
	if err := call("4. A rejected call", `{"role": "professor"}`); err != nil {
		return err
	}

	security := access.Actor{Name: "security-team", Tenant: tenant, Roles: []access.Role{access.Security}}
	tools, _, err := gateway.Oversight(security, tenant).Tools(ctx, oversight.Query{Search: toolName})
	if err != nil {
		return err
	}
	if err := gateway.Oversight(security, tenant).SetOffline(ctx, tools[0].ID, "Privacy review"); err != nil {
		return err
	}
	if err := call("5. A call after Security has quarantined the tool", question); err != nil {
		return err
	}

	records, _, err := gateway.Audit(ctx, security, payloadlog.Query{Tenant: tenant})
	if err != nil {
		return err
	}
	var lines []string
	for _, r := range slices.Backward(records) {
		lines = append(lines, fmt.Sprintf("%s  %-11s  %s  %s", r.ExecutionID, r.Outcome, r.Client, r.Request.Text))
	}
	show(out, "6. The audit records: execution ID, outcome, client, arguments", strings.Join(lines, "\n"))
	return nil
}

// show prints a heading and, indented below it, text or JSON.
func show(out io.Writer, heading, body string) {
	var indented bytes.Buffer
	if json.Indent(&indented, []byte(body), "", "  ") == nil {
		body = indented.String()
	}
	fmt.Fprintf(out, "%s\n\n", heading)
	for line := range strings.SplitSeq(body, "\n") {
		fmt.Fprintln(out, strings.TrimRight("    "+line, " "))
	}
	fmt.Fprintln(out)
}
