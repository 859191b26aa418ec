package sources_test

import (
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// An oauthWiki is a [fixture.Wiki] behind a front that takes the issuer's tokens.
type oauthWiki struct {
	*fixture.Wiki
	issuer  *issuer
	front   *fixture.Backend
	revoked sync.Map
}

func newOAuthWiki(t *testing.T) *oauthWiki {
	w := &oauthWiki{Wiki: fixture.NewWiki(t), issuer: &issuer{Backend: fixture.NewBackend(t)}, front: fixture.NewBackend(t)}
	w.issuer.Handle(w.issuer.grant(`,"expires_in":3600`))
	w.front.Handle(func(rw http.ResponseWriter, r *http.Request) {
		if _, revoked := w.revoked.Load(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")); !revoked {
			r = r.Clone(r.Context())
			r.Header.Set("Authorization", "Bearer "+fixture.WikiToken)
		}
		w.HTTP.Config.Handler.ServeHTTP(rw, r)
	})
	fixture.Edit(t, w.Config.Targets(), "wiki", func(target *mapping.Target) { target.URL = w.front.URL + "/mcp" })
	fixture.Edit(t, w.Config.AuthProfiles(), "wiki", func(p *mapping.AuthProfile) {
		p.Type, p.TokenURL, p.ClientID = mapping.OAuth2, w.issuer.URL, "svc"
	})
	return w
}

// resources returns the resource of each request for a token.
func (i *issuer) resources(t *testing.T) (resources []string) {
	for _, r := range i.Received() {
		form, err := url.ParseQuery(r.Body)
		require.NoError(t, err)
		resources = append(resources, strings.Join(form["resource"], " "))
	}
	return resources
}

// refuseResource has the issuer answer so to any request with a resource.
func (i *issuer) refuseResource(status int, code string) {
	i.Handle(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("resource") == "" {
			i.grant(`,"expires_in":3600`)(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = w.Write([]byte(`{"error":"` + code + `"}`))
	})
}

func TestATokenIsAskedForTheProfilesResource(t *testing.T) {
	t.Parallel()
	for _, kind := range []mapping.AuthType{mapping.OAuth2, mapping.TokenExchange} {
		f, i := oauthFixture(t, mcpgov.Options{})
		f.Client = f.Connect(trustIssuer(f).Token(nil))
		resources := []string{"", "https://crm.example/v2?a=1&b=2", "urn:crm"}
		for _, resource := range resources {
			fixture.Edit(t, f.Config.AuthProfiles(), "crm", func(p *mapping.AuthProfile) { p.Type, p.Resource = kind, resource })
			assert.Equal(t, nextToken(f), nextToken(f))
		}
		assert.Equal(t, resources, i.resources(t), kind)
	}
}

func TestEachMCPServerOfAProfileGetsATokenForItsOwnURL(t *testing.T) {
	t.Parallel()
	w := newOAuthWiki(t)
	fixture.Put(t, w.Config.Targets(), mapping.Target{Name: "other", URL: w.front.URL + "/other"})
	fixture.Edit(t, w.Config.AuthProfiles(), "wiki", func(p *mapping.AuthProfile) { p.Targets = []string{"wiki", "other", "crm"} })
	w.Publish("other", "wiki")
	fixture.Edit(t, w.Config.Toolsets(), "other", func(s *toolset.Toolset) { s.Mappings[0].Target = "other" })
	w.EditToolset(func(s *toolset.Toolset) { s.Mappings[0].Auth = "wiki" })

	w.DiscoverTools()
	for range 2 {
		w.Succeeds("wiki-find", `{}`)
		w.Succeeds("other-find", `{}`)
		assert.Equal(t, "granted-3", nextToken(w.Fixture))
	}
	assert.Equal(t, []string{w.front.URL + "/mcp", w.front.URL + "/other", ""}, w.issuer.resources(t))
	for _, r := range w.front.Received() {
		assert.Equal(t, map[string]string{"/mcp": "Bearer granted-1", "/other": "Bearer granted-2"}[r.URI], r.Header.Get("Authorization"))
	}
}

func TestAnIssuerThatRefusesAnMCPServersURLIsAskedWithoutIt(t *testing.T) {
	t.Parallel()
	for code, status := range map[string]int{"invalid_target": 400, "invalid_request": 400, "access_denied": 403} {
		w := newOAuthWiki(t)
		w.issuer.refuseResource(status, code)
		w.Succeeds("wiki-find", `{}`)
		asked := len(w.issuer.Received())
		w.Succeeds("wiki-find", `{}`)
		assert.Len(t, w.issuer.Received(), asked, code)
	}
}

func TestAResourceIsNotLeftOutIfTheProfileNamesItOrTheIssuerHasOtherTrouble(t *testing.T) {
	t.Parallel()
	w := newOAuthWiki(t)
	for code, status := range map[string]int{"invalid_client": 400, "unauthorized_client": 401, "temporarily_unavailable": 503} {
		w.issuer.refuseResource(status, code)
		w.Fails("wiki-find", `{}`)
	}
	w.issuer.refuseResource(http.StatusBadRequest, "invalid_target")
	fixture.Edit(t, w.Config.AuthProfiles(), "wiki", func(p *mapping.AuthProfile) { p.Resource = w.front.URL + "/mcp" })
	w.Fails("wiki-find", `{}`)
	assert.Contains(t, w.LastRecord().Reason, "400 invalid_target")
	assert.NotContains(t, w.issuer.resources(t), "")
}

func TestTheRecordHasBothOfAnIssuersRefusals(t *testing.T) {
	t.Parallel()
	w := newOAuthWiki(t)
	w.issuer.Handle(func(rw http.ResponseWriter, r *http.Request) {
		rw.Header().Set("Content-Type", "application/json")
		rw.WriteHeader(http.StatusBadRequest)
		_, _ = rw.Write([]byte(map[bool]string{true: `{"error":"invalid_scope"}`, false: `{"error":"invalid_target"}`}[r.FormValue("resource") == ""]))
	})
	w.Fails("wiki-find", `{}`)
	assert.Regexp(t, "invalid_scope.*without a resource.*invalid_target", w.LastRecord().Reason)
}
