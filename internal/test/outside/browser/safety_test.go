package browser_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/prompt"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// markup leaves an element in any page that fails to escape it.
const markup = `'"></textarea></title><b data-leak>bold</b>`

// fillWithMarkup puts markup wherever a user, an API or a caller may write freely.
func (s *site) fillWithMarkup() {
	t, ctx, admin := s.t, s.t.Context(), s.AsAdmin()
	t.Helper()
	s.publish("crm", strings.ReplaceAll(`{"openapi": "3.0.3", "info": {"title": MARKUP, "version": MARKUP}, "paths": {"/customers": {"get": {
		"operationId": "find", "summary": MARKUP, "description": MARKUP,
		"parameters": [{"name": MARKUP, "in": "query", "description": MARKUP, "schema": {"type": "string"}}, {"name": "q", "in": "query", "schema": {"type": "string"}}],
		"responses": {"200": {"description": MARKUP, "content": {"application/json": {"schema": {"type": "object", "properties": {MARKUP: {"type": "string"}}}}}}}
	}}}}`, "MARKUP", quoted(markup)), fmt.Sprintf(`{%[1]s: %[1]s}`, quoted(markup)))
	claims := access.Claims{Roles: []string{markup}, Scopes: []string{markup}, Groups: []string{markup}, Custom: map[string]access.Values{markup: {markup}}}

	_, err := admin.Policies().Put(ctx, access.Policy{Name: "agents", Roles: claims.Roles, Claims: claims.Custom})
	require.NoError(t, err)
	_, err = admin.AuthProfiles().Put(ctx, mapping.AuthProfile{Name: "service", Type: mapping.Basic, Username: markup, Secret: "password", Targets: []string{"crm"}})
	require.NoError(t, err)
	_, err = admin.Clients().Put(ctx, clientapp.Client{Name: rig.Client, Title: markup, Description: markup, Prompt: markup, Metadata: map[string]string{markup: markup}})
	require.NoError(t, err)
	_, _, err = admin.Keys(rig.Client).Create(ctx, clientapp.Key{Name: markup, Description: markup, Claims: claims})
	require.NoError(t, err)
	s.PublishToolset(t, toolset.Toolset{
		Name: "support", Title: markup, Prompt: markup, PayloadLog: payloadlog.Config{Enabled: true},
		Clients: []toolset.Assignment{{Client: rig.Client, UseClientPrompt: true, CustomPrompt: prompt.Custom{Text: markup}}},
	}, "crm")
	require.False(t, s.call("support-find", `{"q": `+quoted(markup)+`}`).IsError())
	require.True(t, s.call("support-find", `{`+quoted("x"+markup)+`: 1}`).IsError())
}

// slicing finds what only sorts the figures of usage, or picks the calls that one counts.
var slicing = regexp.MustCompile(`^(usage)\?(by=\w+)?.*|^(audit)\?.*\b(since)=.*`)

// screenOf returns an address without that, since each of its many values shows the same text again.
func screenOf(address string) string { return slicing.ReplaceAllString(address, "$1$3?$2$4") }

func TestMarkupStaysTextOnEveryPageThatALinkLeadsTo(t *testing.T) {
	s := newSite(t)
	s.fillWithMarkup()
	actor := as(access.Admin, access.Security)
	actor.Name = markup
	b := s.browse(actor)
	b.open("oversight")
	b.follow(labelled("Take offline"))
	b.fill("[name=reason]", markup)
	b.follow(labelled("Take offline"))

	showing := map[string]bool{}
	queue, seen := []string{"toolsets"}, map[string]bool{"toolsets": true}
	for i := 0; i < len(queue); i++ {
		require.Less(t, i, 200, "the links have no end")
		path := queue[i]
		assert.EqualValues(t, http.StatusOK, run(b, path, chromedp.NavigateResponse(s.portal+path)).Status, path)
		found := eval[struct {
			Leaks int
			Text  string
			Links []string
		}](b, `({
			Leaks: document.querySelectorAll("[data-leak]").length,
			Text: [...document.querySelectorAll("main, main input")].map(e => e.value ?? e.textContent).join(" "),
			Links: [...document.links].filter(a => !a.hasAttribute("download")).map(a => a.href.split("#")[0]),
		})`)
		assert.Zero(t, found.Leaks, "%s lets markup through", path)
		if strings.Contains(found.Text, "<b data-leak>") {
			showing[path[:strings.IndexAny(path+"/", "/?")]] = true
		}
		for _, link := range found.Links {
			to, within := strings.CutPrefix(link, s.portal)
			if assert.True(t, within, "%s links to %s", path, link) && !seen[screenOf(to)] {
				queue, seen[screenOf(to)] = append(queue, to), true
			}
		}
	}
	t.Logf("%d pages", len(queue))
	for _, section := range []string{"toolsets", "mappings", "clients", "auth-profiles", "policies", "oversight", "audit", "changes", "overview", "usage"} {
		assert.True(t, showing[section], "no page of %s shows the markup as text", section)
	}
}

func TestAFormOfAnotherOriginChangesNothing(t *testing.T) {
	s := newSite(t)
	b := s.browse(as(access.Admin))
	active := func() bool {
		client, err := s.AsAdmin().Clients().Get(t.Context(), rig.Client)
		require.NoError(t, err)
		return *client.Active
	}
	// Another port of the same host is given the cookie, whatever its SameSite says.
	other := rig.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `<!doctype html><form method="post" action="%sclients/acme/assistant/deactivate"><button>Send</button></form>`, s.portal)
	}))
	run(b, "open the other origin", chromedp.Navigate(other.URL))
	b.follow(labelled("Send"))
	b.see("a page of another site")
	assert.True(t, active())

	b.open("clients/acme/assistant")
	b.confirm(labelled("Deactivate"))
	assert.False(t, active(), "the Portal's own form does the same post")
}
