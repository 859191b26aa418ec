// Command embed adds a governed tool to an existing mcp-go server, and shows what
// two of its users then see. The lines that this takes are in govern.go.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer) (err error) {
	host := newHost()
	gateway, err := govern(ctx, host)
	if err != nil {
		return err
	}
	web := httptest.NewServer(signedIn(server.NewStreamableHTTPServer(host)))
	defer web.Close()
	defer func() { err = errors.Join(err, gateway.Close(ctx)) }()

	for _, session := range []string{"agent-session", "lead-session"} {
		if err := visit(ctx, out, web.URL, session); err != nil {
			return err
		}
	}
	return nil
}

// visit lists the tools as one user, and tries both.
func visit(ctx context.Context, out io.Writer, url, session string) error {
	c, err := client.NewStreamableHttpClient(url, transport.WithHTTPHeaders(map[string]string{"X-Session": session}))
	if err != nil {
		return err
	}
	defer c.Close()
	if err := c.Start(ctx); err != nil {
		return err
	}
	hello := mcp.InitializeParams{ClientInfo: mcp.Implementation{Name: "embed", Version: "1"}}
	if _, err := c.Initialize(ctx, mcp.InitializeRequest{Params: hello}); err != nil {
		return err
	}
	list, err := c.ListTools(ctx, mcp.ListToolsRequest{})
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%s lists", session)
	for _, tool := range list.Tools {
		fmt.Fprint(out, " ", tool.Name)
	}
	fmt.Fprintln(out)

	for _, call := range []mcp.CallToolParams{
		{Name: "whoami"},
		{Name: "refund", Arguments: json.RawMessage(`{"order": "A-17", "cents": 1990}`)},
	} {
		result, err := c.CallTool(ctx, mcp.CallToolRequest{Params: call})
		if err != nil {
			fmt.Fprintf(out, "  %s is refused: %v\n", call.Name, err)
			continue
		}
		fmt.Fprintf(out, "  %s answers: %s\n", call.Name, mcp.GetTextFromContent(result.Content[0]))
	}
	return nil
}
