package conformance

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// reference names the target, the mapping and the toolset.
const reference = "ref"

// buildReference builds go-sdk's conformance server, and returns the program's path.
func buildReference(t *testing.T) string {
	program := filepath.Join(t.TempDir(), "everything-server")
	out, err := exec.Command("go", "build", "-o", program, "github.com/modelcontextprotocol/go-sdk/conformance/everything-server").CombinedOutput()
	require.NoError(t, err, string(out))
	return program
}

// startSubject serves a gateway that publishes all of a new reference server, and
// returns its URL. The suite sends no credential, so the caller is fixed.
func startSubject(t *testing.T, program string, stateless bool) (url string) {
	g := rig.Start(t)
	var target mapping.Target
	var api *mapping.API
	for attempt := 1; api == nil; attempt++ {
		require.LessOrEqual(t, attempt, 5, "the reference server does not start")
		target, api = startReference(t, g, program, stateless)
	}
	_, err := g.AsAdmin().Targets().Put(t.Context(), target)
	require.NoError(t, err)
	relay := []mapping.Relay{mapping.Elicitation, mapping.Sampling, mapping.Roots}
	_, err = g.AsAdmin().Mappings().Put(t.Context(), mapping.Mapping{Name: reference, API: api, Relay: relay})
	require.NoError(t, err)
	g.PublishToolset(t, toolset.Toolset{Name: reference}, reference)

	mux := http.NewServeMux()
	mux.Handle("/mcp/", g.Handler(mcpgov.HandlerOptions{
		Authenticate: func(*http.Request, string) (access.Caller, error) {
			return access.Caller{Tenant: rig.Tenant, Client: rig.Client, Subject: "suite"}, nil
		},
	}))
	return rig.Serve(t, prefixing(t, api, mux)).URL + "/mcp/" + rig.Tenant
}

// startReference starts the server, and returns what the gateway discovers there. The
// server must be told its port, so that is nil if another program took the port first.
func startReference(t *testing.T, g *rig.Gateway, program string, stateless bool) (mapping.Target, *mapping.API) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	cmd := exec.CommandContext(t.Context(), program, "-http", free.Addr().String(), fmt.Sprint("-stateless=", stateless))
	cmd.Stderr = t.Output()
	require.NoError(t, cmd.Start())
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // It never ends well.
		close(exited)
	}()
	t.Cleanup(func() { <-exited })

	target := mapping.Target{Name: reference, URL: "http://" + free.Addr().String()}
	admin := access.Actor{Name: "test", Tenant: rig.Tenant, Roles: []access.Role{access.Admin}}
	for timeout := time.After(rig.Patience); ; {
		api, err := g.DiscoverAt(t.Context(), admin, rig.Tenant, target, nil)
		select {
		case <-exited:
			return target, nil
		case <-timeout:
			require.NoError(t, err)
		case <-time.After(20 * time.Millisecond):
		}
		if err == nil {
			return target, api
		}
	}
}

// prefixing puts the toolset's name before those of the server's tools and prompts, in
// requests. Nothing else is touched, and no response.
func prefixing(t *testing.T, api *mapping.API, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		assert.NoError(t, err)
		for _, e := range api.Endpoints {
			if e.Kind != "" && e.Kind != mapping.Prompt {
				continue
			}
			published := reference + "-" + e.Upstream
			body = bytes.Replace(body, fmt.Appendf(nil, `"name":%q`, e.Upstream), fmt.Appendf(nil, `"name":%q`, published), 1)
			if r.Header.Get("Mcp-Name") == e.Upstream {
				r.Header.Set("Mcp-Name", published)
			}
		}
		r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		next.ServeHTTP(w, r)
	})
}
