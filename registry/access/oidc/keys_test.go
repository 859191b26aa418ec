package oidc_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/oidctest"
	"github.com/mcpgov/mcpgov/registry/access/oidc"
)

func TestANewKeyWorksWithinFiveSeconds(t *testing.T) {
	f := newFixture(t, oidc.Options{})
	f.Rotate()
	f.wait(5 * time.Second)
	require.NoError(t, f.present(f.Token(nil)))
}

func TestAWithdrawnKeyStopsWorkingWithinAMinute(t *testing.T) {
	f := newFixture(t, oidc.Options{})
	token := f.Token(nil)
	f.Rotate()
	f.wait(59 * time.Second)
	require.NoError(t, f.present(token))
	assert.Equal(t, 1, f.Fetches())
	f.wait(time.Second)
	f.refuses(token, "signature")
}

func TestUnknownKeysCauseOneFetchInFiveSeconds(t *testing.T) {
	for _, down := range []bool{false, true} {
		f := newFixture(t, oidc.Options{})
		f.SetDown(down)
		for range 10 {
			f.wait(time.Second)
			var requests sync.WaitGroup
			for range 20 {
				token := f.Sign(oidctest.NewKey(t), nil)
				requests.Go(func() { assert.Error(t, f.present(token)) })
			}
			requests.Wait()
		}
		assert.Equal(t, 1+2, f.Fetches())
	}
}

func TestAnOutageIsNoRefusalAndKeysOutlastItOnlySoLong(t *testing.T) {
	f := newFixture(t, oidc.Options{MaxKeyAge: 10 * time.Minute})
	token := f.Token(nil)
	f.SetDown(true)
	f.wait(9 * time.Minute)
	require.NoError(t, f.present(token))
	f.cannotTell(f.Sign(oidctest.NewKey(t), nil))
	assert.Contains(t, f.log.String(), "it answered 502")

	f.wait(time.Minute)
	f.cannotTell(token)

	f.SetDown(false)
	f.wait(5 * time.Second)
	require.NoError(t, f.present(token))
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestASlowIssuerHoldsUpOneRequestWhoseHangingUpHarmsNoOther(t *testing.T) {
	var slow atomic.Bool
	arrived, release := make(chan struct{}), make(chan struct{})
	f := newFixture(t, oidc.Options{Transport: transportFunc(func(r *http.Request) (*http.Response, error) {
		if slow.Swap(false) {
			close(arrived)
			<-release
		}
		return http.DefaultTransport.RoundTrip(r)
	})})
	old := f.Token(nil)
	f.Rotate()
	f.wait(time.Minute)
	slow.Store(true)

	ctx, hangUp := context.WithCancel(t.Context())
	var first sync.WaitGroup
	first.Go(func() { _, _ = f.Caller(request("/mcp/acme", old).WithContext(ctx), "acme") })
	<-arrived
	assert.NoError(t, f.present(old))
	hangUp()
	close(release)
	first.Wait()
	assert.NoError(t, f.present(f.Token(nil)))
}

func TestNewSaysWhyItHasNoKeys(t *testing.T) {
	issuer := oidctest.New(t)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/loop" {
			http.Redirect(w, r, "/loop", http.StatusFound)
			return
		}
		_, _ = io.WriteString(w, `{"issuer":"http://`+r.Host+`"}`)
	}))
	defer other.Close()
	for want, opts := range map[string]oidc.Options{
		"discovering the issuer": {Issuer: issuer.URL + "/"},
		"jwks_uri":               {Issuer: other.URL},
		"not a key set":          {Issuer: issuer.URL, KeysURL: other.URL},
		"it answered 302":        {Issuer: issuer.URL, KeysURL: other.URL + "/loop"},
	} {
		opts.Audience, opts.Tenants = "a", []string{"acme"}
		_, err := oidc.New(t.Context(), opts)
		assert.ErrorContains(t, err, want)
	}
}

func TestAKeyWhosePrivateHalfIsPublishedIsNotTrusted(t *testing.T) {
	leaked, sound := oidctest.NewKey(t), oidctest.NewKey(t)
	keys := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		assert.NoError(t, json.NewEncoder(w).Encode(map[string][]jose.JSONWebKey{"keys": {leaked, sound.Public()}}))
	}))
	defer keys.Close()
	f := newFixture(t, oidc.Options{KeysURL: keys.URL})
	require.NoError(t, f.present(f.Sign(sound, nil)))
	f.refuses(f.Sign(leaked, nil), "signature")
}
