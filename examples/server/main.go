// Command server is a small gateway to copy into an empty module. It serves MCP and the
// admin API, and needs MCPGOV_MASTER_KEY and MCPGOV_ADMIN_TOKEN in its environment.
// For a complete one, see examples/gateway.
package main

import (
	"context"
	"crypto/subtle"
	"log"
	"net/http"
	"os"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/payloadlog/ledger"
	"github.com/mcpgov/mcpgov/portal"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/access/celrule"
	"github.com/mcpgov/mcpgov/store/masterkey"
	"github.com/mcpgov/mcpgov/store/sqlite"
)

func main() {
	masterKey := os.Getenv("MCPGOV_MASTER_KEY")
	gateway := must(mcpgov.New(mcpgov.Options{
		Store:      must(sqlite.Open(context.Background(), "server.db")),
		Cipher:     must(masterkey.New(masterKey)),  // encrypts stored secrets
		Ledger:     must(ledger.NewKeys(masterKey)), // signs the audit log
		Conditions: celrule.New(),                   // evaluates a policy's "when"
	}))
	http.Handle("/mcp/", gateway.Handler(mcpgov.HandlerOptions{}))
	http.Handle("/admin/", must(portal.New(portal.Options{Gateway: gateway, Actor: actor})))
	log.Fatal(http.ListenAndServe("127.0.0.1:8090", nil))
}

// actor says who is behind a request to /admin/. Put your own sign-in here.
func actor(r *http.Request) (access.Actor, error) {
	token := os.Getenv("MCPGOV_ADMIN_TOKEN")
	if token == "" || subtle.ConstantTimeCompare([]byte(mcpgov.APIKey(r)), []byte(token)) != 1 {
		return access.Actor{}, mcpgov.ErrUnauthenticated
	}
	return access.Actor{Name: "admin", Tenant: access.All, Roles: []access.Role{access.Admin}}, nil
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
