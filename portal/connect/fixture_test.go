package connect_test

import (
	"bytes"
	"context"
	"html"
	"io"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/accounttest"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/portal/connect"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

const (
	origin   = "https://tools.example"
	mount    = "/users/connect/"
	accounts = origin + mount + "accounts/acme"
)

// A site is the pages of a gateway whose tenants acme and globex have [accounttest.Manifest].
type site struct {
	t       *testing.T
	gateway *mcpgov.Gateway
	handler http.Handler
	log     bytes.Buffer
}

func newSite(t *testing.T, opts connect.Options) *site {
	t.Helper()
	s := &site{t: t}
	opts.Logger = slog.New(slog.NewTextHandler(&s.log, nil))
	var err error
	s.gateway, err = mcpgov.New(mcpgov.Options{Store: memory.New(), Cipher: fixture.Cipher(t), ConnectURL: origin + mount, Logger: opts.Logger})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.gateway.Close(context.Background())) })
	accounttest.Publish(t, s.gateway, "acme")
	accounttest.Publish(t, s.gateway, "globex")

	opts.Gateway = s.gateway
	pages, err := connect.New(opts)
	require.NoError(t, err)
	mux := http.NewServeMux()
	mux.Handle(mount, pages)
	s.handler = mux
	return s
}

// A user calls tools, with a key or as a subject.
type user struct {
	site *site
	access.Caller
	key string
}

func (s *site) withKey(tenant, name string) user {
	_, key, err := s.gateway.Admin(fixture.Platform, tenant).Keys("helpdesk").Create(s.t.Context(), clientapp.Key{Name: name})
	require.NoError(s.t, err)
	caller, err := s.gateway.Authenticate(s.t.Context(), tenant, key)
	require.NoError(s.t, err)
	return user{s, caller, key}
}

func (s *site) withSubject(name string) user {
	return user{site: s, Caller: access.Caller{Tenant: "acme", Client: "helpdesk", Subject: name}}
}

// me returns the user's login at the provider, or else their link.
func (u user) me() string { return accounttest.Me(u.site.t, u.site.gateway, u.Caller) }

// A browser keeps cookies, and follows the redirects that stay on the site.
type browser struct {
	site   *site
	jar    http.CookieJar
	header http.Header
}

// browser takes the headers to send, as names and values in turn.
func (s *site) browser(headers ...string) *browser {
	jar, err := cookiejar.New(nil)
	require.NoError(s.t, err)
	b := &browser{s, jar, http.Header{}}
	for i := 0; i < len(headers); i += 2 {
		b.header.Set(headers[i], headers[i+1])
	}
	return b
}

type page struct {
	t *testing.T
	*httptest.ResponseRecorder
}

func (b *browser) get(address string) page { return b.send(http.MethodGet, address, nil) }

func (b *browser) post(address string, form url.Values) page {
	return b.send(http.MethodPost, address, strings.NewReader(form.Encode()))
}

func (b *browser) send(method, address string, body io.Reader) page {
	r := httptest.NewRequestWithContext(b.site.t.Context(), method, address, body)
	r.Header = b.header.Clone()
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for _, cookie := range b.jar.Cookies(r.URL) {
		r.AddCookie(cookie)
	}
	p := page{b.site.t, httptest.NewRecorder()}
	b.site.handler.ServeHTTP(p, r)
	b.jar.SetCookies(r.URL, p.Result().Cookies())
	assert.NotContains(p.t, p.Body.String(), "<script", "the page lets markup through")
	assert.NotContains(p.t, p.Body.String(), accounttest.TokenPrefix)
	if strings.HasPrefix(p.location(), "/") {
		return b.get(origin + p.location())
	}
	return p
}

func (b *browser) present(address, key string) page { return b.post(address, url.Values{"key": {key}}) }

// begin presses the button of a link, and returns the provider's URL.
func (b *browser) begin(link string) string {
	b.site.t.Helper()
	return b.post(link, nil).want(http.StatusSeeOther).location()
}

// comeBack brings the provider's answer to the callback.
func (b *browser) comeBack(providerURL, name, value string) page {
	provider, err := url.Parse(providerURL)
	require.NoError(b.site.t, err)
	return b.get(provider.Query().Get("redirect_uri") + "?" + accounttest.Answer(b.site.t, providerURL, name, value).Encode())
}

func (p page) location() string { return p.Header().Get("Location") }
func (p page) text() string     { return html.UnescapeString(p.Body.String()) }

func (p page) want(status int, texts ...string) page {
	p.t.Helper()
	require.Equal(p.t, status, p.Code, p.text())
	for _, text := range texts {
		assert.Contains(p.t, p.text(), text)
	}
	return p
}

func (p page) lacks(texts ...string) {
	p.t.Helper()
	for _, text := range texts {
		assert.NotContains(p.t, p.text(), text)
	}
}
