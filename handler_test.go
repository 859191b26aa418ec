package mcpgov_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/registry/access"
)

func TestA401CarriesTheHostsChallenge(t *testing.T) {
	f := newFixture(t)
	f.serve(mcpgov.HandlerOptions{
		Authenticate: func(*http.Request, string) (access.Caller, error) { return access.Caller{}, access.ErrUnauthenticated },
		Challenge:    func(r *http.Request) string { return `Bearer resource_metadata="` + r.URL.Path + `"` },
	})
	a := f.connect("expired").ask("ping")
	assert.Equal(t, http.StatusUnauthorized, a.status)
	assert.Equal(t, `Bearer resource_metadata="/ai/mcp/acme"`, a.header.Get("WWW-Authenticate"))
}

func TestTheHostSetsTheLargestRequest(t *testing.T) {
	const ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	f := newFixture(t)
	for _, limit := range []int{100, 5 << 20} {
		f.serve(mcpgov.HandlerOptions{MaxRequestBytes: int64(limit)})
		c := f.connect(f.secret)
		assert.Equal(t, http.StatusOK, c.do(c.raw(http.MethodPost, strings.Repeat(" ", limit-len(ping))+ping)).status)

		w := httptest.NewRecorder()
		c.url = "/" + tenant
		f.Handler(mcpgov.HandlerOptions{MaxRequestBytes: int64(limit)}).ServeHTTP(w, c.raw(http.MethodPost, strings.Repeat(" ", limit+1)))
		assert.Equal(t, http.StatusRequestEntityTooLarge, w.Code)
	}
}

func TestMoreKeysGiveAnApplicationNoMoreStreams(t *testing.T) {
	f := newFixture(t)
	f.serve(mcpgov.HandlerOptions{MaxStreams: 2})
	f.connect(f.secret).listen()
	c := f.holding(access.Claims{})
	w, err := http.DefaultClient.Do(c.raw(http.MethodGet, ""))
	if assert.NoError(t, err) {
		defer w.Body.Close()
		assert.Equal(t, http.StatusTooManyRequests, w.StatusCode)
	}
}
