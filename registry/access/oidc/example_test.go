package oidc_test

import (
	"context"
	"fmt"
	"log"
	"net/http"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/access/oidc"
	"github.com/mcpgov/mcpgov/store/memory"
)

func Example() {
	ctx := context.Background()
	verifier, err := oidc.New(ctx, oidc.Options{
		Issuer:     "https://id.example.com/realms/acme",
		Audience:   "mcpgov",
		Resource:   "https://gateway.example.com/mcp",
		Tenants:    []string{"acme"},
		RolesClaim: "realm_access.roles",
	})
	if err != nil {
		log.Fatal(err)
	}
	gateway, err := mcpgov.New(mcpgov.Options{Store: memory.New()})
	if err != nil {
		log.Fatal(err)
	}
	defer gateway.Close(ctx)

	mux := http.NewServeMux()
	mux.Handle("/mcp/", gateway.Handler(mcpgov.HandlerOptions{Authenticate: verifier.Caller, Challenge: verifier.Challenge}))
	mux.Handle(oidc.MetadataPath, verifier.Metadata())
	log.Print(http.ListenAndServe("localhost:8080", mux))
}

func ExampleVerifier_StartSignIn() {
	verifier, err := oidc.New(context.Background(), oidc.Options{
		Issuer:     "https://id.example.com/realms/acme",
		Audience:   "mcpgov",
		AdminClaim: "groups",
		Admins:     []oidc.Grant{{Value: "platform", Tenant: access.All, Roles: []access.Role{access.Admin}}},
		SignIn:     oidc.SignIn{ClientID: "portal", RedirectURL: "https://gateway.example.com/signed-in"},
	})
	if err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /sign-in", func(w http.ResponseWriter, r *http.Request) { verifier.StartSignIn(w, r, oidc.Start{}) })
	mux.HandleFunc("GET /signed-in", func(w http.ResponseWriter, r *http.Request) {
		identity, _, err := verifier.FinishSignIn(w, r)
		if err != nil {
			http.Error(w, "You are not signed in.", http.StatusUnauthorized)
			return
		}
		// Keep the identity in a session, and have portal.Options.Actor do this with it.
		if actor, err := verifier.SignedIn(r, identity); err == nil {
			log.Print(actor.Name, " has signed in")
		}
	})
	log.Print(http.ListenAndServe("localhost:8080", mux))
}

func ExampleOptions_Validate() {
	fmt.Println(oidc.Options{Issuer: "https://id.example.com", Audience: "mcpgov"}.Validate())
	// Output: Tenants: name the tenants that tokens are good for, or the claim that does in TenantClaim
}
