package portal_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/portal"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store/memory"
)

func Example() {
	gateway, err := mcpgov.New(mcpgov.Options{Store: memory.New()})
	if err != nil {
		panic(err)
	}
	defer gateway.Close(context.Background())

	// These stand for the host's own sign-in.
	sessions := map[string]access.Actor{
		"session-1": {Name: "ana", Tenant: "acme", Roles: []access.Role{access.Admin}},
	}
	handler, err := portal.New(portal.Options{
		Gateway: gateway,
		Actor: func(r *http.Request) (access.Actor, error) {
			if actor, ok := sessions[mcpgov.APIKey(r)]; ok {
				return actor, nil
			}
			return access.Actor{}, mcpgov.ErrUnauthenticated
		},
	})
	if err != nil {
		panic(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/admin/", handler)

	request := httptest.NewRequest(http.MethodPut, "/admin/api/v1/tenants/acme/policies/agents", strings.NewReader(`{"roles": ["agent"]}`))
	request.Header.Set("Authorization", "Bearer session-1")
	response := httptest.NewRecorder()
	mux.ServeHTTP(response, request)
	fmt.Println(response.Code, response.Body)
	// Output: 200 {"name":"agents","roles":["agent"],"version":1}
}
