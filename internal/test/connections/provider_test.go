package connections_test

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"golang.org/x/oauth2"
)

const clientSecret = "words-of-the-client"

// A provider is a strict authorization server, with an API under /api that says whose token it
// got. Its refresh tokens rotate, and it revokes a grant if one is used twice.
type provider struct {
	// These are set before the first request.
	public, secretInBody, noRefresh bool
	// life is expires_in, which zero leaves out.
	life int

	mu sync.Mutex
	// intercept, if set, sees each token request first, and may answer it.
	intercept func(http.ResponseWriter, *http.Request) (answered bool)
	codes     map[string]url.Values
	access    map[string]*grant
	refresh   map[string]*grant
	asked     []url.Values
	apiCalls  int
}

type grant struct {
	user, access, refresh string
	revoked               bool
}

func newProvider() *provider {
	return &provider{life: 3600, codes: map[string]url.Values{}, access: map[string]*grant{}, refresh: map[string]*grant{}}
}

// consent is what a user does at the authorization URL. It returns the query of the callback.
func (p *provider) consent(authURL, user string) url.Values {
	u, _ := url.Parse(authURL)
	request, code := u.Query(), rand.Text()
	request.Set("user", user)
	p.locked(func() { p.codes[code] = request })
	return url.Values{"code": {code}, "state": {request.Get("state")}}
}

func (p *provider) locked(do func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	do()
}

func (p *provider) setIntercept(intercept func(http.ResponseWriter, *http.Request) bool) {
	p.locked(func() { p.intercept = intercept })
}

// answerWith has every token request fail.
func (p *provider) answerWith(status int, code string) {
	p.setIntercept(func(w http.ResponseWriter, _ *http.Request) bool {
		reply(w, status, map[string]any{"error": code})
		return true
	})
}

// forgetAccess makes the API refuse every access token so far.
func (p *provider) forgetAccess() { p.locked(func() { clear(p.access) }) }

func (p *provider) revokeAll() {
	p.locked(func() {
		for _, g := range p.access {
			g.revoked = true
		}
	})
}

func (p *provider) requests(grantType string) (requests []url.Values) {
	p.locked(func() {
		requests = slices.DeleteFunc(slices.Clone(p.asked), func(v url.Values) bool { return v.Get("grant_type") != grantType })
	})
	return requests
}

func (p *provider) refreshes() int { return len(p.requests("refresh_token")) }

func (p *provider) tokens() (tokens []string) {
	p.locked(func() { tokens = slices.AppendSeq(slices.Collect(maps.Keys(p.access)), maps.Keys(p.refresh)) })
	return tokens
}

// user returns whose token a request has, or "".
func (p *provider) user(r *http.Request) (user string) {
	p.locked(func() {
		p.apiCalls++
		if g := p.access[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]; g != nil && !g.revoked {
			user = g.user
		}
	})
	return user
}

func (p *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/token" {
		p.token(w, r)
	} else if user := p.user(r); user == "" {
		w.WriteHeader(http.StatusUnauthorized)
	} else if r.URL.Query().Has("fmt") {
		reply(w, http.StatusBadRequest, map[string]any{"message": "no such format for " + strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")})
	} else {
		reply(w, http.StatusOK, map[string]any{"login": user})
	}
}

func (p *provider) token(w http.ResponseWriter, r *http.Request) {
	_ = r.ParseForm()
	var intercept func(http.ResponseWriter, *http.Request) bool
	p.locked(func() { p.asked, intercept = append(p.asked, r.PostForm), p.intercept })
	if intercept == nil || !intercept(w, r) {
		p.issue(w, r)
	}
}

func (p *provider) issue(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	form := r.PostForm
	id, secret, basic := r.BasicAuth()
	if p.public || p.secretInBody {
		id, secret = form.Get("client_id"), form.Get("client_secret")
	}
	if id != "gateway" || p.public && (basic || secret != "") || !p.public && secret != clientSecret {
		reply(w, http.StatusUnauthorized, map[string]any{"error": "invalid_client"})
		return
	}
	g := p.refresh[form.Get("refresh_token")]
	if g != nil && g.refresh != form.Get("refresh_token") {
		g.revoked = true
	}
	if request := p.codes[form.Get("code")]; request != nil {
		delete(p.codes, form.Get("code"))
		if request.Get("code_challenge") == oauth2.S256ChallengeFromVerifier(form.Get("code_verifier")) && request.Get("redirect_uri") == form.Get("redirect_uri") {
			g = &grant{user: request.Get("user")}
		}
	}
	if g == nil || g.revoked {
		reply(w, http.StatusBadRequest, map[string]any{"error": "invalid_grant"})
		return
	}
	g.access, g.refresh = "open-"+strings.ToLower(rand.Text()[:12]), "again-"+rand.Text()
	p.access[g.access], p.refresh[g.refresh] = g, g
	answer := map[string]any{"access_token": g.access, "token_type": "bearer"}
	if p.life != 0 {
		answer["expires_in"] = p.life
	}
	if !p.noRefresh {
		answer["refresh_token"] = g.refresh
	}
	reply(w, http.StatusOK, answer)
}

func reply(w http.ResponseWriter, status int, body map[string]any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}
