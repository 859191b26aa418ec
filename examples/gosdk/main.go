// Command gosdk adds governed tools to a server on the official Go SDK for MCP, and
// shows what two of its clients then see. The lines that this takes are in govern.go.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/store/memory"
)

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer) (err error) {
	gateway, err := mcpgov.New(mcpgov.Options{Store: memory.New()})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, gateway.Close(ctx)) }()
	keys, err := publish(ctx, gateway)
	if err != nil {
		return err
	}
	web := httptest.NewServer(newHost(gateway))
	defer web.Close()

	storefront, err := connect(ctx, web.URL, keys["storefront"])
	if err != nil {
		return err
	}
	defer storefront.Close()
	helpdesk, err := connect(ctx, web.URL, keys["helpdesk"])
	if err != nil {
		return err
	}
	defer helpdesk.Close()
	if err := errors.Join(visit(ctx, out, "storefront", storefront), visit(ctx, out, "helpdesk", helpdesk)); err != nil {
		return err
	}

	if err := quarantine(ctx, gateway, "refund"); err != nil {
		return err
	}
	if err := helpdesk.awaitChange(ctx); err != nil {
		return err
	}
	fmt.Fprintln(out, "Security quarantines refund, and helpdesk gets list_changed")
	return visit(ctx, out, "helpdesk", helpdesk)
}

// visit lists a client's tools, and tries a refund.
func visit(ctx context.Context, out io.Writer, name string, c client) error {
	names, err := c.names(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintln(out, name, "lists", names)
	if result, err := c.call(ctx, "refund", `{"number": 9007199254740993}`); err != nil {
		fmt.Fprintln(out, "  refund is refused:", err)
	} else {
		fmt.Fprintln(out, "  refund answers:", result.Content[0].(*mcp.TextContent).Text)
	}
	return nil
}

func quarantine(ctx context.Context, gateway *mcpgov.Gateway, name string) error {
	admin := gateway.Oversight(security, tenant)
	tools, _, err := admin.Tools(ctx, oversight.Query{})
	if err != nil {
		return err
	}
	for _, tool := range tools {
		if tool.Name == name {
			return admin.SetOffline(ctx, tool.ID, "refunds are paid twice")
		}
	}
	return fmt.Errorf("there is no tool %q", name)
}
