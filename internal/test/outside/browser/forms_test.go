package browser_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset"
)

const (
	draftIsBack = "These are your unsaved changes."
	// asksFirst is whether closing the tab would ask.
	asksFirst = `!dispatchEvent(new Event("beforeunload", {cancelable: true}))`
	drafts    = `Object.values(sessionStorage).join()`
)

func TestADraftComesBackWithItsVersionUntilItIsSavedOrDiscarded(t *testing.T) {
	s := newSite(t)
	policies := s.AsAdmin().Policies()
	put := func(name string, p access.Policy) {
		_, err := policies.Update(t.Context(), name, p)
		require.NoError(t, err)
	}
	_, err := policies.Create(t.Context(), access.Policy{Name: "agents", Roles: []string{"agent"}})
	require.NoError(t, err)
	b := s.browse(as(access.Admin))
	b.open("policies/acme/agents")
	assert.False(t, eval[bool](b, asksFirst))
	b.follow(labelled("Targets"))
	put("agents", access.Policy{Name: "agents", Roles: []string{"lead"}})
	b.back()
	assert.Equal(t, "lead", b.value("[name=roles]"), "an untouched form shows what is stored")

	b.fill("[name=entry-name]", "region\teu\ttier\tgold")
	assert.True(t, eval[bool](b, asksFirst))
	b.follow(labelled("Targets"))
	put("agents", access.Policy{Name: "agents", Roles: []string{"chief"}})
	b.back()
	b.see(draftIsBack + " Someone has saved this")
	b.screenshot("draft")
	b.follow(labelled("Targets"))
	put("agents", access.Policy{Name: "leads", Roles: []string{"chief"}})
	b.back()
	b.follow(labelled("Go on with them"))
	b.see("Someone has changed this")
	assert.Contains(t, b.text(".changed-since"), "lead → chief")
	b.screenshot("conflict")
	b.fill("[name=name]", "leads")
	eval[bool](b, "window.left = true")
	b.press("\r")
	b.until("!window.left")
	b.follow(labelled("Replace it with mine")) // Enter has not pressed that.
	b.fill("[name=name]", "leads")
	eval[bool](b, "window.left = true")
	b.press("\r")
	b.until("!window.left")
	b.follow("#save-tried") // Nor has it confirmed the plan.
	b.see("Saved.")
	saved, err := policies.Get(t.Context(), "leads")
	require.NoError(t, err)
	assert.Equal(t, []string{"lead"}, saved.Roles)
	assert.Equal(t, map[string]access.Values{"region": {"eu"}, "tier": {"gold"}}, saved.Claims)
	assert.Empty(t, eval[string](b, drafts))
	run(b, "reload", chromedp.Reload())
	assert.NotContains(t, b.text("main"), "Saved.")

	b.open("secrets/new")
	b.fill("[name=name]", "erp-token")
	b.fill("[name=value]", "quince")
	b.follow(labelled("Targets"))
	assert.NotContains(t, eval[string](b, drafts), "quince")
	b.back()
	b.see("enter them again")
	assert.Equal(t, "erp-token", b.value("[name=name]"))
	b.follow(labelled("Discard"))
	assert.Empty(t, b.value("[name=name]"))

	b.fill("[name=name]", "erp-token")
	b.follow(labelled("Sign out"))
	assert.Empty(t, eval[string](b, drafts))
}

func TestTheEditorsDraftOutlivesLeavingTheSessionAndARename(t *testing.T) {
	s, b := editSupport(t)
	b.fill(byName("title"), "Mine")
	b.act(`[value="remove-client ` + rig.Client + `"]`)
	b.follow(labelled("Targets"))
	b.back()
	b.see(draftIsBack)
	assert.Equal(t, "Mine", b.value(byName("title")))
	b.see("no client sees these tools")

	signInAgain := s.endSession()
	b.click("#save")
	b.see("Sign in, in a new tab")
	b.screenshot("session-ended-in-editor")
	signInAgain()
	renamed := s.toolset("support")
	renamed.Name = "service"
	_, err := s.AsAdmin().Toolsets().Update(t.Context(), "support", renamed)
	require.NoError(t, err)
	b.follow(labelled("Submit again"))
	b.wait(labelled("Replace it with mine"))
	assert.Equal(t, "toolsets/acme/service/edit", b.path())
	assert.Equal(t, []string{"service", "Mine"}, []string{b.value(byName("name")), b.value(byName("title"))})

	require.NoError(t, s.AsAdmin().Toolsets().Delete(t.Context(), "service", 0))
	b.click("#save")
	b.follow(labelled("Save it as a new toolset"))
	b.see("Saved.")
	got := s.toolset("service")
	assert.Equal(t, "Mine", got.Title)
	assert.Equal(t, []toolset.Assignment(nil), got.Clients)
	assert.Empty(t, eval[string](b, drafts))
}

// endSession ends the only one.
func (s *site) endSession() (renew func()) {
	var session, actor any
	s.actors.Range(func(k, v any) bool { session, actor = k, v; return false })
	s.actors.Clear()
	return func() { s.actors.Store(session, actor) }
}

// behindSlowLink moves the Portal behind a proxy at which the answer to the first POST never
// arrives. GET /applied answers once the Portal has dealt with that POST.
func (s *site) behindSlowLink() {
	portal, err := url.Parse(s.portal)
	require.NoError(s.t, err)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: portal.Scheme, Host: portal.Host})
	var posted atomic.Bool
	applied := make(chan struct{})
	s.portal = rig.Serve(s.t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/applied":
			<-applied
		case r.Method == http.MethodPost && !posted.Swap(true):
			proxy.ServeHTTP(httptest.NewRecorder(), r)
			close(applied)
			<-r.Context().Done()
		default:
			proxy.ServeHTTP(w, r)
		}
	})).URL + portal.Path
}

func TestADoubleClickMakesOneKeyAndAFormOutlivesItsSessionWithoutJavaScript(t *testing.T) {
	s := newSite(t)
	s.behindSlowLink()
	b := s.browse(as(access.Admin))
	keys := func() int {
		all, _, err := s.AsAdmin().Keys(rig.Client).List(t.Context(), store.Page{})
		require.NoError(t, err)
		return len(all)
	}
	before := keys()
	b.open("clients/acme/" + rig.Client + "/keys/new")
	b.fill("[name=name]", "production")
	assert.Equal(t, "true", eval[string](b, `(button => {
		const wait = setTimeout, long = [];
		window.setTimeout = (f, ms) => ms < 5000 ? wait(f, ms) : void long.push(f);
		fetch("/applied").then(() => {
			long.forEach((f) => f());
			localStorage.said = document.getElementById("unanswered")?.innerText;
			button.click();
		});
		button.click();
		return button.ariaBusy;
	})(`+element(labelled("Create key"))+")"))
	_, err := s.Authenticate(t.Context(), rig.Tenant, strings.TrimSpace(b.text("#secret")))
	require.NoError(t, err)
	assert.Equal(t, before+1, keys())
	assert.Contains(t, eval[string](b, "localStorage.said"), "No answer has come")
	assert.Empty(t, eval[string](b, drafts))

	_, err = chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	require.NoError(t, err)
	b.open("clients/acme/" + rig.Client + "/edit")
	b.fill("[name=prompt]", "Be brief.\rBe kind.")
	signInAgain := s.endSession()
	b.follow(labelled("Save"))
	b.see("You are not signed in")
	b.screenshot("session-ended")
	signInAgain()
	b.follow(labelled("Submit again"))
	b.see("Saved.")
	b.see("Be brief.\nBe kind.")
}
