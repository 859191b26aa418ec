package browser_test

import (
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
	"github.com/mcpgov/mcpgov/portal"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

// A site is a gateway with its Portal. It starts as [rig.Start] leaves it.
type site struct {
	*rig.Gateway
	t *testing.T
	// portal is the address of the mount, with its last slash.
	portal string
	// actors holds the actor of each session cookie.
	actors sync.Map
}

const sessionCookie = "session"

func newSite(t *testing.T) *site {
	t.Helper()
	gateway := rig.Start(t)
	s := &site{Gateway: gateway, t: t}
	handler, err := portal.New(portal.Options{
		Gateway: s.Gateway.Gateway, Actor: s.actor, SignOut: "/ops/portal/sign-out", Logger: slog.New(slog.NewTextHandler(t.Output(), nil)),
		MCPURL: gateway.Server.URL + "/mcp",
	})
	require.NoError(t, err)
	mux := http.NewServeMux()
	mux.Handle("/ops/portal/", handler)
	mux.HandleFunc("GET /ops/portal/sign-in/{session}", func(w http.ResponseWriter, r *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: sessionCookie, Value: r.PathValue("session"), Path: "/", HttpOnly: true})
		http.Redirect(w, r, "/ops/portal/static/icon.svg", http.StatusSeeOther)
	})
	mux.Handle("POST /ops/portal/sign-out", http.RedirectHandler("/ops/portal/static/icon.svg", http.StatusSeeOther))
	s.portal = rig.Serve(t, mux).URL + "/ops/portal/"
	return s
}

func (s *site) actor(r *http.Request) (access.Actor, error) {
	if cookie, err := r.Cookie(sessionCookie); err == nil {
		if actor, ok := s.actors.Load(cookie.Value); ok {
			return actor.(access.Actor), nil
		}
	}
	return access.Actor{}, mcpgov.ErrUnauthenticated
}

// as returns an actor of [rig.Tenant] who is named after its first role.
func as(roles ...access.Role) access.Actor {
	return access.Actor{Name: string(roles[0]), Tenant: rig.Tenant, Roles: roles, Toolsets: []string{access.All}}
}

const crmDescription = `openapi: 3.0.3
info: {title: CRM, version: "1"}
paths:
  /customers:
    get:
      operationId: listCustomers
      summary: List customers
      responses: {"200": {description: ok}}
  /customers/{id}:
    get:
      operationId: getCustomer
      summary: Look up a customer
      parameters: [{name: id, in: path, required: true, schema: {type: string}}]
      responses: {"200": {description: ok}}
`

// publishCRM saves a mapping and a target of the given name, with the endpoints
// listCustomers and getCustomer. Its API answers with the name Ada.
func (s *site) publishCRM(name string) {
	s.t.Helper()
	s.publish(name, crmDescription, `{"name": "Ada"}`)
}

// publish saves a mapping and a target, whose API gives one answer to everything.
func (s *site) publish(name, description, answer string) {
	s.t.Helper()
	api, err := openapi.Import([]byte(description))
	require.NoError(s.t, err)
	s.PublishAPI(s.t, mapping.Mapping{Name: name, API: api}, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, answer)
	}))
}

// call calls a tool with the key of [rig.Client], without the MCP handler.
func (s *site) call(tool, arguments string) *mcpgov.Result {
	s.t.Helper()
	caller, err := s.Authenticate(s.t.Context(), rig.Tenant, s.Key)
	require.NoError(s.t, err)
	result, err := s.Call(s.t.Context(), caller, mcpgov.Request{Tool: tool, Arguments: json.RawMessage(arguments)})
	require.NoError(s.t, err)
	return result
}
