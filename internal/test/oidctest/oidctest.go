// Package oidctest runs an OpenID Connect issuer on loopback, for tests.
package oidctest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/stretchr/testify/require"
)

// Audience is that of a token whose claims name no other.
const Audience = "mcpgov"

// Claims are a token's. A nil value removes a default.
type Claims map[string]any

// An Issuer serves discovery and its keys, and signs tokens.
type Issuer struct {
	// URL is the issuer's name too.
	URL string
	// Mux is where a test adds /token and /userinfo, which discovery names.
	Mux *http.ServeMux
	t   testing.TB

	mu        sync.Mutex
	signing   jose.JSONWebKey
	published []jose.JSONWebKey
	down      bool
	fetches   int
}

// New starts an issuer with one ES256 key. It stops with the test.
func New(t testing.TB) *Issuer {
	mux := http.NewServeMux()
	i := &Issuer{t: t, Mux: mux}
	i.Rotate()
	mux.HandleFunc("GET /.well-known/openid-configuration", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		url := "http://" + r.Host
		_ = json.NewEncoder(w).Encode(Claims{
			"issuer": url, "jwks_uri": url + "/keys", "scopes_supported": []string{"openid", "email", "groups", "phone"},
			"authorization_endpoint": url + "/authorize", "token_endpoint": url + "/token", "userinfo_endpoint": url + "/userinfo",
		})
	})
	mux.HandleFunc("GET /keys", func(w http.ResponseWriter, _ *http.Request) {
		i.mu.Lock()
		defer i.mu.Unlock()
		if i.fetches++; i.down {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		_ = json.NewEncoder(w).Encode(jose.JSONWebKeySet{Keys: i.published})
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	i.URL = server.URL
	return i
}

// Token signs the claims. By default they are for the subject "ana", the client
// "helpdesk" and [Audience], and good for an hour.
func (i *Issuer) Token(claims Claims) string {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.Sign(i.signing, claims)
}

// Typed is [Issuer.Token] with a "typ" in the header.
func (i *Issuer) Typed(typ string, claims Claims) string {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.sign(i.signing, new(jose.SignerOptions).WithType(jose.ContentType(typ)), claims)
}

// Sign is [Issuer.Token] with any key, under that key's algorithm.
func (i *Issuer) Sign(key jose.JSONWebKey, claims Claims) string { return i.sign(key, nil, claims) }

func (i *Issuer) sign(key jose.JSONWebKey, header *jose.SignerOptions, claims Claims) string {
	all := Claims{"iss": i.URL, "aud": Audience, "sub": "ana", "client_id": "helpdesk", "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(all, claims)
	maps.DeleteFunc(all, func(_ string, value any) bool { return value == nil })
	payload, err := json.Marshal(all)
	require.NoError(i.t, err)
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.SignatureAlgorithm(key.Algorithm), Key: key}, header)
	require.NoError(i.t, err)
	signed, err := signer.Sign(payload)
	require.NoError(i.t, err)
	token, err := signed.CompactSerialize()
	require.NoError(i.t, err)
	return token
}

// NewKey returns an ES256 key that no issuer has published.
func NewKey(t testing.TB) jose.JSONWebKey {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	return jose.JSONWebKey{Key: key, KeyID: rand.Text(), Algorithm: "ES256", Use: "sig"}
}

// Publish adds a key to the key set.
func (i *Issuer) Publish(key jose.JSONWebKey) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.published = append(i.published, key.Public())
}

// Rotate signs with a new key from now on, and withdraws all others.
func (i *Issuer) Rotate() {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.signing = NewKey(i.t)
	i.published = []jose.JSONWebKey{i.signing.Public()}
}

// SetDown makes requests for the keys fail, or work again.
func (i *Issuer) SetDown(down bool) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.down = down
}

// Fetches counts the requests for the keys.
func (i *Issuer) Fetches() int {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.fetches
}
