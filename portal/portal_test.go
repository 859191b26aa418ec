package portal_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/portal"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store/memory"
)

func newPortal(t *testing.T, opts portal.Options) http.Handler {
	t.Helper()
	var err error
	opts.Gateway, err = mcpgov.New(mcpgov.Options{Store: memory.New()})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, opts.Gateway.Close(context.Background())) })
	handler, err := portal.New(opts)
	require.NoError(t, err)
	return handler
}

func get(h http.Handler, path string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
	return w
}

func TestThePortalWorksUnderAnyPrefix(t *testing.T) {
	var sent string
	handler := newPortal(t, portal.Options{Actor: func(r *http.Request) (access.Actor, error) {
		sent = r.RequestURI
		return access.Actor{Name: "ana", Tenant: "admin", Roles: []access.Role{access.Viewer}}, nil
	}})
	mounted := func(pattern string, h http.Handler) http.Handler {
		mux := http.NewServeMux()
		mux.Handle(pattern, h)
		return mux
	}
	for prefix, h := range map[string]http.Handler{
		"":             handler,
		"/admin":       mounted("/admin/", handler),
		"/api":         mounted("/api/", handler),
		"/api/v1":      mounted("/api/v1/", handler),
		"/orgs/7/mcp":  mounted("/orgs/{org}/mcp/{rest...}", handler),
		"/stripped":    http.StripPrefix("/stripped", handler),
		"/both":        mounted("/both/", http.StripPrefix("/both", handler)),
		"/outer/inner": mounted("/outer/", http.StripPrefix("/outer", mounted("/inner/", handler))),
	} {
		t.Run("at "+prefix, func(t *testing.T) {
			assert.JSONEq(t, `{"items": ["admin"]}`, get(h, prefix+"/api/v1/tenants").Body.String())
			assert.Equal(t, prefix+"/api/v1/tenants", sent)
			assert.JSONEq(t, `{"items": []}`, get(h, prefix+"/api/v1/tenants/admin/targets/").Body.String())
			assert.Contains(t, get(h, prefix+"/api/v1/tenants/admin/targets/a%2Fb").Body.String(), `a/b`)

			home := httptest.NewRequest(http.MethodGet, prefix+"/", nil).URL
			next, err := home.Parse(get(h, home.Path).Header().Get("Location"))
			require.NoError(t, err)
			assert.Equal(t, prefix+"/toolsets", next.Path)
			assert.Equal(t, http.StatusOK, get(h, prefix+"/static/portal.css").Code)
		})
	}
}

func TestAFailureOfTheHostsActorIsLoggedAndNotShown(t *testing.T) {
	var log bytes.Buffer
	handler := newPortal(t, portal.Options{
		Logger: slog.New(slog.NewTextHandler(&log, nil)),
		Actor:  func(*http.Request) (access.Actor, error) { return access.Actor{}, errors.New("sso.internal is down") },
	})
	for _, path := range []string{"/api/v1/tenants", "/"} {
		log.Reset()
		got := get(handler, path)
		assert.Equal(t, http.StatusServiceUnavailable, got.Code)
		assert.NotContains(t, got.Body.String(), "sso.internal")
		assert.Contains(t, log.String(), "sso.internal")
	}
}

func TestABrowserIsSentToSignInAndAProgramIsNot(t *testing.T) {
	handler := newPortal(t, portal.Options{
		SignIn: "/login",
		Actor:  func(*http.Request) (access.Actor, error) { return access.Actor{}, mcpgov.ErrUnauthenticated },
	})
	assert.Equal(t, "/login?next=%2F", get(handler, "/").Header().Get("Location"))
	refused := get(handler, "/api/v1/tenants")
	assert.Equal(t, http.StatusUnauthorized, refused.Code)
	assert.Equal(t, "no-store", refused.Header().Get("Cache-Control"))
	assert.Regexp(t, "^default-src 'none'; .*frame-ancestors 'none'$", refused.Header().Get("Content-Security-Policy"))
	assert.Equal(t, "nosniff", refused.Header().Get("X-Content-Type-Options"))
}

func TestNewNamesEachMissingOption(t *testing.T) {
	_, err := portal.New(portal.Options{})
	assert.Equal(t, problem.List{{Path: "Gateway", Message: "is required"}, {Path: "Actor", Message: "is required"}}, err)
}
