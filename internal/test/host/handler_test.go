package host_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/registry/access"
)

func TestA401CarriesTheHostsChallenge(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.Serve(mcpgov.HandlerOptions{
		Authenticate: func(*http.Request, string) (access.Caller, error) { return access.Caller{}, access.ErrUnauthenticated },
		Challenge:    func(r *http.Request) string { return `Bearer resource_metadata="` + r.URL.Path + `"` },
	})
	a := f.Connect("expired").Ask("ping")
	assert.Equal(t, http.StatusUnauthorized, a.Status)
	assert.Equal(t, `Bearer resource_metadata="/ai/mcp/acme"`, a.Header.Get("WWW-Authenticate"))
}

func TestTheHostSetsTheLargestRequest(t *testing.T) {
	t.Parallel()
	const ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	f := fixture.New(t)
	for _, limit := range []int{100, 5 << 20} {
		f.Serve(mcpgov.HandlerOptions{MaxRequestBytes: int64(limit)})
		c := f.Connect(f.Secret)
		assert.Equal(t, http.StatusOK, c.Do(c.Raw(http.MethodPost, strings.Repeat(" ", limit-len(ping))+ping)).Status)

		w := httptest.NewRecorder()
		c.URL = "/" + fixture.Tenant
		f.Handler(mcpgov.HandlerOptions{MaxRequestBytes: int64(limit)}).ServeHTTP(w, c.Raw(http.MethodPost, strings.Repeat(" ", limit+1)))
		assert.Equal(t, http.StatusRequestEntityTooLarge, w.Code)
	}
}

func TestMoreKeysGiveAnApplicationNoMoreStreams(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.Serve(mcpgov.HandlerOptions{MaxStreams: 2})
	f.Connect(f.Secret).Listen()
	c := f.Holding(access.Claims{})
	w, err := fixture.HTTP.Do(c.Raw(http.MethodGet, ""))
	if assert.NoError(t, err) {
		defer w.Body.Close()
		assert.Equal(t, http.StatusTooManyRequests, w.StatusCode)
	}
}
