package connect_test

import (
	"context"
	"fmt"
	"log"
	"net/http"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/portal/connect"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store/masterkey"
	"github.com/mcpgov/mcpgov/store/memory"
)

func Example() {
	cipher, err := masterkey.New(masterkey.Generate()) // Keep a real key with your other secrets.
	if err != nil {
		log.Fatal(err)
	}
	gateway, err := mcpgov.New(mcpgov.Options{Store: memory.New(), Cipher: cipher, ConnectURL: "https://app.example.com/connect"})
	if err != nil {
		log.Fatal(err)
	}
	defer gateway.Close(context.Background())

	sessions := map[string]string{} // The application's own: the user of each cookie.
	pages, err := connect.New(connect.Options{
		Gateway: gateway,
		SignIn:  "/login",
		SignedIn: func(r *http.Request, _ string) (access.Caller, error) {
			cookie, err := r.Cookie("session")
			if err != nil || sessions[cookie.Value] == "" {
				return access.Caller{}, mcpgov.ErrUnauthenticated
			}
			return access.Caller{Tenant: "acme", Subject: sessions[cookie.Value]}, nil
		},
	})
	if err != nil {
		log.Print(err)
		return
	}
	mux := http.NewServeMux()
	mux.Handle("/connect/", pages)

	fmt.Println("Register with the provider:", gateway.Accounts().RedirectURL("acme", "git-user"))
	// Output: Register with the provider: https://app.example.com/connect/callback/acme/git-user
}
