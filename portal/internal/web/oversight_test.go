package web_test

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/toolset"
)

// overseen returns acme's tool of that name.
func (f *fixture) overseen(name string) oversight.Tool {
	tools, _, err := f.gateway.Oversight(operator.actor(), "acme").Tools(f.t.Context(), oversight.Query{Search: name})
	require.NoError(f.t, err)
	require.Len(f.t, tools, 1)
	return tools[0]
}

// lookupPage returns the page of support-getCustomer.
func (f *fixture) lookupPage() string {
	return "oversight/acme/" + f.overseen("support-getCustomer").ID
}

// publishTwin gives acme another toolset that reaches getCustomer.
func (f *fixture) publishTwin(name string) {
	must(f.admin("acme").Toolsets().Put(f.t.Context(), toolset.Toolset{
		Name: name, Mappings: []toolset.Binding{{Mapping: "crm", Target: "crm", Policy: "agents", Include: []string{"getCustomer"}}},
	}))
}

// nextPage returns the link to the following page, or "".
func (r reply) nextPage() string {
	if match := regexp.MustCompile(`rel="next" href="([^"]+)"`).FindStringSubmatch(r.body); match != nil {
		return html.UnescapeString(match[1])
	}
	return ""
}

func TestOversightIsForSecurityAlone(t *testing.T) {
	tryEveryone(t, func(f *fixture, w who) reply { return f.get(w, "oversight?tenant=acme") }, security)
	tryEveryone(t, func(f *fixture, w who) reply { return f.get(w, f.lookupPage()) }, security)
	for _, action := range []string{"offline", "online", "clear"} {
		t.Run(action, func(t *testing.T) {
			tryEveryone(t, func(f *fixture, w who) reply {
				require.NoError(f.t, f.admin("acme").Toolsets().Delete(f.t.Context(), "support", 0))
				require.NoError(f.t, f.gateway.Oversight(operator.actor(), "acme").SetOffline(f.t.Context(), f.overseen("support-getCustomer").ID, "old"))
				return f.post(w, f.lookupPage()+"/"+action, url.Values{"reason": {"leak"}})
			}, security)
		})
	}
}

func TestOversightShowsRulesAndBadges(t *testing.T) {
	f := newFixture(t)
	f.get(security, "oversight").want(http.StatusOK, "support-getCustomer", "crm-service", "Online</span>", "Take offline").
		lacks("globex", "Duplicate name", "Inactive</span>", "Orphan</span>", "Bring online", "Clear")
	f.get(operator, "oversight").want(http.StatusOK, "oversight/acme/", "oversight/globex/")
	f.collide()
	assert.Equal(t, 2, strings.Count(f.get(security, "oversight").body, "Duplicate name"))
	f.changeSupport(func(ts *toolset.Toolset) { ts.Mappings, ts.Status = ts.Mappings[:1], toolset.Inactive })
	f.get(security, "oversight").want(http.StatusOK, "Inactive</span>").lacks("Online</span>")
	f.get(security, "oversight/acme/no-such-tool").want(http.StatusNotFound)
}

func TestOversightPagesKeepTheSearch(t *testing.T) {
	f := newFixture(t)
	for i := range 52 {
		f.publishTwin(fmt.Sprintf("desk%02d", i))
	}
	first := f.get(security, "oversight?search=agents+DESK").want(http.StatusOK, "desk00-", "desk49-").lacks("desk50-")
	last := f.get(security, first.nextPage()).want(http.StatusOK, "desk50-", "desk51-", "First page").lacks("desk49-", "support-")
	assert.Empty(t, last.nextPage())
	f.get(security, "oversight?search="+url.QueryEscape(markup)).want(http.StatusOK, "No tool matches", markup)
}

func TestSecurityChoosesWhichPeersGoOffline(t *testing.T) {
	f := newFixture(t)
	f.publishTwin("sales")
	f.publishTwin("legal")
	path, sales := f.lookupPage(), f.overseen("sales-getCustomer").ID
	f.get(security, path).want(http.StatusOK, "sales-getCustomer", "legal-getCustomer").lacks("support-listCustomers")
	f.post(security, path+"/offline", url.Values{"reason": {" "}, "include": {sales}}).
		want(http.StatusUnprocessableEntity, "say why", sales+`" checked`)

	done := f.post(security, path+"/offline", url.Values{"reason": {markup}, "include": {sales}}).want(http.StatusSeeOther)
	f.get(security, done.location).want(http.StatusOK, markup, "Offline with it", "can still be reached")
	assert.True(t, f.overseen("sales-getCustomer").Quarantined)
	assert.False(t, f.overseen("legal-getCustomer").Quarantined)

	done = f.post(security, path+"/online", url.Values{"search": {"a&b"}}).want(http.StatusSeeOther)
	assert.Equal(t, "oversight?search=a%26b&done=online", done.location)
	assert.False(t, f.overseen("sales-getCustomer").Quarantined)
}

func TestAQuarantineCanBeLiftedAfterItsOrphanIsCleared(t *testing.T) {
	f := newFixture(t)
	path := f.lookupPage()
	f.post(security, path+"/offline", url.Values{"reason": {"leak"}}).want(http.StatusSeeOther)
	f.post(security, path+"/clear", nil).want(http.StatusConflict, "only an orphan")
	require.NoError(t, f.admin("acme").Toolsets().Delete(t.Context(), "support", 0))
	f.get(security, "oversight").want(http.StatusOK, "Orphan</span>", path+"/clear").lacks("without a tool")

	f.post(security, path+"/clear", nil).want(http.StatusSeeOther)
	f.get(security, "oversight").want(http.StatusOK, "without a tool", path+"/online").lacks("support-getCustomer")
	f.post(security, path+"/online", nil).want(http.StatusSeeOther)
	f.get(security, "oversight").lacks("without a tool")
}

// shownForm returns the fields by which a page's first form names a quarantine.
func (r reply) shownForm() url.Values {
	match := regexp.MustCompile(`name="quarantine" value="([^"]+)"><input type="hidden" name="version" value="(\d+)"`).FindStringSubmatch(r.body)
	return url.Values{"quarantine": {match[1]}, "version": {match[2]}}
}

func TestAStalePageNeitherLiftsNorEditsAQuarantineThatHasGrown(t *testing.T) {
	f := newFixture(t)
	path := f.lookupPage()
	f.post(security, path+"/offline", url.Values{"reason": {"leak"}}).want(http.StatusSeeOther)
	list, page := f.get(security, "oversight").shownForm(), f.get(security, path).shownForm()
	f.publishTwin("sales")

	f.post(security, path+"/online", list).want(http.StatusPreconditionFailed, "Nothing was changed", "sales-getCustomer")
	page.Set("reason", "what I typed")
	fresh := f.post(security, path+"/offline", page).want(http.StatusPreconditionFailed, "what I typed", "leak").shownForm()
	assert.Equal(t, "leak", f.overseen("sales-getCustomer").Quarantine.Reason)

	f.post(security, path+"/online", fresh).want(http.StatusSeeOther)
	assert.False(t, f.overseen("sales-getCustomer").Quarantined)
}

func TestAToolsPageShowsEachOfItsQuarantinesAndLiftsOne(t *testing.T) {
	f := newFixture(t)
	path := f.lookupPage()
	f.post(security, path+"/offline", url.Values{"reason": {"leak"}}).want(http.StatusSeeOther)
	f.post(operator, path+"/offline", url.Values{"reason": {"fraud"}}).want(http.StatusSeeOther)
	f.get(security, "oversight").want(http.StatusOK, "2 quarantines", "See why").lacks("Bring online")

	shown := f.get(security, path).want(http.StatusOK, "leak", "fraud", "Lift this quarantine").shownForm()
	done := f.post(security, path+"/online", shown).want(http.StatusSeeOther)
	f.get(security, done.location).want(http.StatusOK, "Another still stops it", "fraud").lacks("leak")
}
