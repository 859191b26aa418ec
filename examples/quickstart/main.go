// Command quickstart publishes a small REST API as a governed MCP tool, and shows
// what an AI client, Security and an auditor each see. It needs no arguments, files
// or network.
package main

import (
	"context"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store/sqlite"
)

const tenant = "campus"

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer) (err error) {
	directory := httptest.NewServer(http.HandlerFunc(searchPeople))
	defer directory.Close()

	dir, err := os.MkdirTemp("", "mcpgov-quickstart")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	store, err := sqlite.Open(ctx, filepath.Join(dir, "mcpgov.db"))
	if err != nil {
		return err
	}
	defer store.Close()

	gateway, err := mcpgov.New(mcpgov.Options{
		Store:   store,
		Secrets: func(context.Context, string, string) (string, error) { return directoryToken, nil },
	})
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("/mcp/", gateway.Handler(mcpgov.HandlerOptions{}))
	server := httptest.NewServer(mux)
	defer server.Close()
	defer func() { err = errors.Join(err, gateway.Close(ctx)) }()

	platformTeam := access.Actor{Name: "platform-team", Tenant: tenant, Roles: []access.Role{access.Admin}}
	key, err := publish(ctx, gateway.Admin(platformTeam, tenant), directory.URL)
	if err != nil {
		return err
	}
	return tour(ctx, out, gateway, server.URL+"/mcp/"+tenant, key)
}
