package oidc_test

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/oidctest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/access/oidc"
)

type claims = oidctest.Claims

// A fixture is a verifier of its issuer's tokens, by default for the tenant "acme".
type fixture struct {
	*oidc.Verifier
	*oidctest.Issuer
	t      *testing.T
	log    strings.Builder
	waited atomic.Int64
}

func newFixture(t *testing.T, opts oidc.Options) *fixture {
	f := &fixture{t: t, Issuer: oidctest.New(t)}
	opts.Issuer, opts.Audience = f.URL, oidctest.Audience
	opts.Logger = slog.New(slog.NewTextHandler(&f.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	if opts.TenantClaim == "" && opts.Tenants == nil && opts.Admins == nil {
		opts.Tenants = []string{"acme"}
	}
	began := time.Now()
	var err error
	f.Verifier, err = oidc.NewWithClock(t.Context(), opts, func() time.Time { return began.Add(time.Duration(f.waited.Load())) })
	require.NoError(t, err)
	return f
}

func (f *fixture) wait(d time.Duration) { f.waited.Add(int64(d)) }

// request is one to a handler that is mounted at /mcp/.
func request(path, token string) *http.Request {
	r := httptest.NewRequest(http.MethodPost, path, nil)
	r.Pattern, r.Host = "/mcp/", "elsewhere.example"
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	return r
}

func (f *fixture) present(token string) error {
	_, err := f.Caller(request("/mcp/acme", token), "acme")
	return err
}

func (f *fixture) caller(c claims) access.Caller {
	f.t.Helper()
	caller, err := f.Caller(request("/mcp/acme", f.Token(c)), "acme")
	require.NoError(f.t, err)
	return caller
}

// refuses also checks that no part of the token is in the error or the log.
func (f *fixture) refuses(token, reason string) {
	f.t.Helper()
	err := f.present(token)
	require.ErrorIs(f.t, err, access.ErrUnauthenticated)
	require.ErrorContains(f.t, err, reason)
	for part := range strings.FieldsFuncSeq(token, func(r rune) bool { return r == '.' }) {
		require.NotContains(f.t, err.Error()+f.log.String(), part)
	}
}

func (f *fixture) cannotTell(token string) {
	f.t.Helper()
	err := f.present(token)
	require.ErrorContains(f.t, err, "the issuer's keys")
	require.NotErrorIs(f.t, err, access.ErrUnauthenticated)
}
