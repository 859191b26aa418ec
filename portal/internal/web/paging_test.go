package web_test

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/prompt"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

// numbered returns the names prefix00 to prefixNN, and has each made.
func numbered(prefix string, n int, create func(name string)) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprintf("%s%02d", prefix, i))
		create(names[i])
	}
	return names
}

func (f *fixture) addClients(tenant string, n int) []string {
	return numbered("app", n, func(name string) { must(f.admin(tenant).Clients().Put(f.t.Context(), clientapp.Client{Name: name})) })
}

// matches returns what the pattern's group finds on the page.
func (r reply) matches(pattern string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(r.content(), -1) {
		found = append(found, html.UnescapeString(match[1]))
	}
	return found
}

// collect gathers matches from each page of a list, none of which may be empty.
func (f *fixture) collect(w who, path, pattern string) (found []string, pages int) {
	for ; path != ""; pages++ {
		page := f.get(w, path).want(http.StatusOK)
		require.NotEmpty(f.t, page.matches(pattern), path)
		found = append(found, page.matches(pattern)...)
		path, _, _ = strings.Cut(page.nextPage(), "#")
	}
	return found, pages
}

func TestAListGoesThroughEveryTenantWithoutAGapOrAnEmptyPage(t *testing.T) {
	const client = `<th scope="row"><a href="clients/([^"]+)`
	for _, sizes := range [][2]int{{24, 24}, {30, 3}, {0, 23}} { // Each tenant has helpdesk too.
		f := newFixture(t)
		must(f.admin("initech").Policies().Put(t.Context(), access.Policy{Name: "no-client"}))
		var want []string
		for i, tenant := range []string{"acme", "globex"} {
			for _, name := range append(f.addClients(tenant, sizes[i]), "helpdesk") {
				want = append(want, tenant+"/"+name)
			}
		}
		got, pages := f.collect(operator, "clients", client)
		assert.Equal(t, want, got)
		assert.Equal(t, (len(want)+24)/25, pages)
	}
}

func TestASearchFindsNamesOnEveryPageAndAStaleCursorSaysSo(t *testing.T) {
	f := newFixture(t)
	numbered("Desk", 30, f.publishTwin)
	second := f.get(viewer, "toolsets").want(http.StatusOK, `name="search"`).lacks("Desk27").nextPage()
	f.get(viewer, "toolsets?search=+27+dESK").want(http.StatusOK, "Desk27").lacks("Desk26", "Next page")
	f.get(viewer, "toolsets?search="+url.QueryEscape(markup)).want(http.StatusOK, "Nothing matches", markup).lacks("No toolsets yet")
	found, _ := f.collect(viewer, "toolsets?search=desk", `<th scope="row"><a href="toolsets/acme/([^"]+)`)
	assert.Len(t, found, 30)

	elsewhere := f.request(viewer, http.MethodGet, second, nil)
	elsewhere.AddCookie(&http.Cookie{Name: "mcpgov-view", Value: "mappings"})
	f.do(elsewhere).want(http.StatusOK, "Desk27").lacks("data-mapping=")

	for _, name := range []string{"Desk24", "Desk25", "Desk26", "Desk27", "Desk28", "Desk29", "support"} {
		require.NoError(t, f.admin("acme").Toolsets().Delete(t.Context(), name, 0))
	}
	for _, path := range []string{second, "toolsets?view=mappings&after=acme/zz", "clients?after=%00%ff", "targets?after=zz/", "clients/acme/helpdesk?after=z"} {
		f.get(admin, path).want(http.StatusOK, "First page").lacks(" yet</h")
	}
}

func TestARowNamesItsFirstToolsetsAndLinksToTheRest(t *testing.T) {
	f := newFixture(t)
	want := append(numbered("desk", 30, f.publishTwin), "support")
	for _, path := range []string{"toolsets?view=mappings", "mappings/acme/crm"} {
		all := f.get(viewer, path).want(http.StatusOK, "desk04").lacks("desk05").matches(`href="(toolsets\?[^"]*uses=[^"]+)`)
		require.NotEmpty(t, all)
		got, _ := f.collect(viewer, all[0], `<th scope="row"><a href="toolsets/acme/([^"]+)`)
		assert.Equal(t, want, got)
	}
	f.get(viewer, "mappings").want(http.StatusOK, "desk04 and more")
	f.get(viewer, f.get(viewer, "auth-profiles/acme/crm-service").matches(`href="([^"]*uses=[^"]+)`)[0]).want(http.StatusOK, "acme/support").lacks("desk00")
	f.get(viewer, "toolsets?uses=client/nobody").want(http.StatusNotFound)
	f.get(viewer, "toolsets?uses=%00/helpdesk").want(http.StatusUnprocessableEntity, "kind")
}

func TestAnActionOnAKeyComesBackToItsPage(t *testing.T) {
	f := newFixture(t)
	want := numbered("user ", 30, func(name string) {
		_, _, err := f.admin("acme").Keys("helpdesk").Create(t.Context(), clientapp.Key{Name: name})
		require.NoError(t, err)
	})
	got, _ := f.collect(admin, "clients/acme/helpdesk", `">(user \d+)</a>`)
	assert.Equal(t, want, got)
	for _, path := range []string{f.get(admin, "clients/acme/helpdesk").nextPage(), "clients/acme/helpdesk?search=USER+28"} {
		revoke := f.get(admin, path).matches(`formaction="([^"]+/revoke[^"]*)`)[0]
		f.get(admin, f.post(admin, revoke, nil).location).want(http.StatusOK, ">Revoked<", "user 28").lacks("user 00")
	}
}

func TestAmongManyNamesOneIsTypedAndSuggested(t *testing.T) {
	f := newFixture(t)
	numbered("api", 40, func(name string) {
		must(f.admin("acme").Targets().Put(t.Context(), mapping.Target{Name: name, URL: "https://api.example"}))
	})
	p := f.edit(admin, supportEditor)
	suggest := p.lacks("api07").matches(`data-suggest="([^"]+)`)[0]
	assert.JSONEq(t, `["api30", "api31", "api32", "api33", "api34", "api35", "api36", "api37", "api38", "api39"]`, f.get(viewer, suggest+"&search=API3").body)
	p.set("mappings[crm].target", "api3").do("save").want(http.StatusUnprocessableEntity, `there is no target "api3"`)

	form := f.get(admin, "auth-profiles/acme/crm-service").lacks("api07").filledIn()
	form.Add("targets", " api39 ")
	f.post(admin, "auth-profiles/acme/crm-service", form).want(http.StatusSeeOther)
	assert.ElementsMatch(t, []string{"crm", "api39"}, must(f.admin("acme").AuthProfiles().Get(t.Context(), "crm-service")).Targets)
	p.set("mappings[crm].target", "api39").do("save").want(http.StatusSeeOther)

	tryEveryone(t, func(f *fixture, w who) reply { return f.get(w, suggest) }, everyRole...)
	assert.JSONEq(t, `["globex"]`, f.get(outsider, "names/tenant").body)
	f.get(admin, "names/key").want(http.StatusNotFound)
}

func TestTheEditorKeepsTheClientsAndEditsThatAreOutOfView(t *testing.T) {
	f := newFixture(t)
	names := f.addClients("acme", 60)
	f.changeSupport(func(t *toolset.Toolset) {
		for _, name := range names[:30] {
			t.Clients = append(t.Clients, toolset.Assignment{Client: name, UseClientPrompt: true, CustomPrompt: prompt.Custom{Text: "For " + name}})
		}
	})
	want := f.support().Clients
	p := f.edit(admin, supportEditor)
	p.want(http.StatusOK, "1–10 of 31").lacks(`id="client-app09"`, "add-client app59", "add-client app29")
	p.set("clients[app00].customPrompt.text", "First page").do("turn clients 10").want(http.StatusOK, "11–20 of 31")
	p.set("clients[app11].useClientPrompt").set("clients-search", "app2").do().want(http.StatusOK, "1–10 of 10", `id="client-app20"`)
	p.set("add-client", "59").do("remove-client app21").want(http.StatusOK, "add-client app59").lacks("add-client app30")
	p.do("add-client app59").want(http.StatusOK, `id="client-app59"`, "31–31 of 31")
	p.do("save").want(http.StatusSeeOther)

	want[1].CustomPrompt.Text, want[12].UseClientPrompt = "First page", false
	assert.Equal(t, append(slices.Delete(want, 22, 23), toolset.Assignment{Client: "app59"}), f.support().Clients)
	got, _ := f.collect(viewer, "toolsets/acme/support", `<a href="clients/acme/([^"]+)`)
	assert.Len(t, got, 31)
	f.get(viewer, "toolsets/acme/support?clients-search=59&clients-from=500").want(http.StatusOK, "acme/app59").lacks("acme/app00")
}

func TestTheEditorLeadsToAProblemOutOfViewAndHoldsOnToUnreadableText(t *testing.T) {
	const calls = "mappings[crm].overrides.getCustomer.rateLimit.calls"
	f := newFixture(t)
	p := f.edit(admin, supportEditor)
	numbered("api", 6, func(name string) {
		must(f.admin("acme").Mappings().Put(t.Context(), mapping.Mapping{Name: name, API: must(openapi.Import([]byte(crmDescription)))}))
		p.do("add-mapping " + name)
	})
	p.want(http.StatusOK, "6–7 of 7")
	p.set("mappings[api04].target", "crm").set("mappings[api05].target", "crm").set("mappings[api05].include", "refund")
	p.do("save").want(http.StatusUnprocessableEntity, `value="show mappings api00">api00<`)
	p.do("show mappings api00", "open crm getCustomer")
	for i := range 4 {
		p.set(fmt.Sprintf("mappings[api%02d].target", i), "crm")
	}
	p.set(calls, "ten").do("turn mappings 5").want(http.StatusOK, "6–7 of 7", `value="show mappings crm"`)
	p.do("save").want(http.StatusUnprocessableEntity, `"ten" is not a whole number`)
	assert.Equal(t, "ten", p.do("show mappings crm", "open crm getCustomer").values.Get(calls))
	p.set(calls, "10").set("mappings[crm].overrides.getCustomer.rateLimit.per", "1m").do("turn mappings 5").want(http.StatusOK, "6–7 of 7")
	p.do("save").want(http.StatusSeeOther)

	saved := f.support().Mappings
	assert.Equal(t, []string{"getCustomer", "listCustomers"}, saved[0].Include)
	assert.Equal(t, 10, saved[0].Overrides["getCustomer"].RateLimit.Calls)
	assert.Equal(t, []string{"refund"}, saved[6].Include)
}

func TestViewAsPagesWhatIsWithheldAndPutsTheClientsOwnFirst(t *testing.T) {
	const withheld = `<th scope="row"><code>([^<]+)</code></th>\s*<td>[^<]*</td>\s*<td><span class="badge warn">`
	f := newFixture(t)
	f.limitRefunds("")
	want := []string{"support-refund"}
	for _, name := range numbered("desk", 55, f.publishTwin) {
		want = append(want, name+"-getCustomer")
	}
	first := f.get(admin, viewAs+"&client=helpdesk").want(http.StatusOK, "Gets 2 tools")
	second := f.explain(admin, viewAs, first.filledIn("turn", first.matches(`name="turn" value="([^"]+)`)[0]))
	assert.Equal(t, want, append(first.matches(withheld), second.matches(withheld)...))
	found := f.explain(admin, viewAs, first.filledIn("search", "desk54", "try", "support-getCustomer")).want(http.StatusOK, "cust_no")
	assert.Equal(t, want[55:], found.matches(withheld))
	f.explain(admin, viewAs, first.filledIn("turn", "x/!")).want(http.StatusUnprocessableEntity, "not a cursor")
}

func TestSecurityCanIncludeMorePeersThanThePageLists(t *testing.T) {
	f := newFixture(t)
	numbered("desk", 30, f.publishTwin)
	path := f.lookupPage()
	f.get(security, path).want(http.StatusOK, "All 30", `name="include" value="all"`).lacks("desk25")
	done := f.post(security, path+"/offline", url.Values{"reason": {"leak"}, "include": {"all"}}).want(http.StatusSeeOther)
	f.get(security, done.location).want(http.StatusOK, "and 5 more").lacks("can still be reached")
	tools, _, err := f.gateway.Oversight(security.actor(), "acme").Tools(t.Context(), oversight.Query{Search: "getCustomer"})
	require.NoError(t, err)
	assert.Len(t, slices.DeleteFunc(tools, func(t oversight.Tool) bool { return !t.Quarantined }), 31)
}
