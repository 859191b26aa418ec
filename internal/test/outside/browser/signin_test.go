package browser_test

import (
	"net/http"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/masterkey"
)

func TestAnAdministratorSignsInAtTheIssuerAndOutOfEveryReplica(t *testing.T) {
	t.Parallel()
	var (
		replicas []*url.URL
		turn     atomic.Int64
		cookie   atomic.Pointer[http.Cookie]
	)
	balancer := rig.Serve(t, &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(replicas[turn.Add(1)%2])
		r.Out.Host = r.In.Host
		if sent, err := r.In.Cookie("mcpgov_session"); err == nil {
			cookie.Store(sent)
		}
	}})
	public := strings.Replace(balancer.URL, "127.0.0.1", "localhost", 1) // To a browser, another site than the issuer.
	var issuer string
	require.NoError(t, rig.StartScript(t, "testdata/issuer.js", public+"/admin/sign-in/callback").Receive(&issuer))
	program, err := rig.BuildExample(t.TempDir())
	require.NoError(t, err)
	database, key := rig.Database(t), masterkey.Generate()
	for range 2 {
		cmd := exec.Command(program, "-listen", "127.0.0.1:0", "-db", database, "-public-url", public, "-oidc-issuer", issuer,
			"-oidc-sign-in", "portal", "-oidc-subject-claim", "email", "-oidc-admin", "platform=admin@acme")
		cmd.Env = []string{"MCPGOV_OIDC_CLIENT_SECRET=the secret: 100% of it", "MCPGOV_MASTER_KEY=" + key}
		address, _ := rig.StartExample(t, cmd)
		replica, err := url.Parse(address)
		require.NoError(t, err)
		replicas = append(replicas, replica)
	}
	statuses := func(copied *http.Cookie) (all []int) {
		for _, replica := range replicas {
			request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, replica.String()+"/admin/api/v1/tenants", nil)
			require.NoError(t, err)
			request.AddCookie(copied)
			response, err := http.DefaultClient.Do(request)
			require.NoError(t, err)
			require.NoError(t, response.Body.Close())
			all = append(all, response.StatusCode)
		}
		return all
	}

	b := (&site{t: t, portal: public + "/admin/"}).visit()
	signIn := func(name string) {
		b.follow(labelled("Sign in with your organization"))
		b.fill("[name=name]", name)
		b.follow(labelled("Continue"))
	}
	b.open("policies/new?tenant=acme")
	b.screenshot("sign-in")
	signIn("visitor")
	b.see("holds no value that makes an administrator")
	b.screenshot("sign-in-refused")
	signIn("platform")
	b.fill("#f-name", "agents")
	b.follow("main button.primary")
	b.open("changes")
	assert.Contains(t, b.text("main"), "platform@example.com")

	// When a session's time is up, the issuer renews it without a question, even on the way from
	// a form, whose redirects a browser follows only within the site.
	first, state := cookie.Load(), rig.OpenStore(t, database).(store.State)
	stored, err := state.Scan(t.Context(), "admin.sessions", "", store.Page{})
	require.NoError(t, err)
	require.Len(t, stored, 1)
	require.NoError(t, state.Delete(t.Context(), "admin.sessions", stored[0].Key, stored[0].Version))
	b.click("details.filters summary")
	b.fill("[name=name]", "agents")
	b.follow(labelled("Apply"))
	b.until(`location.pathname === "/admin/changes" && location.search.includes("name=agents")`)
	copied := cookie.Load()
	assert.Equal(t, []int{401, 401, 200, 200}, append(statuses(first), statuses(copied)...))

	b.follow(labelled("Sign out"))
	assert.Equal(t, []int{401, 401}, statuses(copied))
	b.follow(labelled("Sign in with your organization"))
	assert.True(t, b.shows("[name=name]"), "the issuer asks who it is")
}
