package web_test

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
)

// inState returns the tenant and name of each tool that is in a state.
func (f *fixture) inState(state oversight.State) (found []string) {
	tools, _, err := f.gateway.Oversight(operator.actor(), access.All).Tools(f.t.Context(), oversight.Query{State: state})
	require.NoError(f.t, err)
	for _, tool := range tools {
		found = append(found, tool.Tenant+"/"+tool.Name)
	}
	return found
}

func (f *fixture) deleteToolset(tenant, name string) {
	require.NoError(f.t, f.admin(tenant).Toolsets().Delete(f.t.Context(), name, 0))
}

// A lockedStore takes no change to one tenant.
type lockedStore struct {
	*memory.Store
	tenant string
}

func (s *lockedStore) Update(ctx context.Context, tenant string, fn func(store.Tx) error) (store.Revision, error) {
	if tenant == s.tenant {
		return 0, errors.New("the tenant is locked")
	}
	return s.Store.Update(ctx, tenant, fn)
}

func TestClearingSeveralOrphansIsForSecurityAlone(t *testing.T) {
	for _, action := range []string{"clear", "clear-all"} {
		tryEveryone(t, func(f *fixture, w who) reply {
			f.deleteToolset("acme", "support")
			return f.post(w, "oversight/"+action+"?tenant=acme", url.Values{"orphan": {"acme/" + f.overseen("support-getCustomer").ID}})
		}, security)
	}
}

func TestOrphansAreListedAndClearedTogetherOnTheirPage(t *testing.T) {
	f := newFixture(t)
	for _, name := range numbered("desk", 54, f.publishTwin) {
		f.deleteToolset("acme", name)
	}
	f.deleteToolset("globex", "support")
	second := f.get(operator, "oversight?state=orphan&search=getCustomer").want(http.StatusOK, "desk49").lacks("support-").nextPage()
	page := f.get(operator, second)
	action, ticks := page.matches(`id="orphans"[^>]* action="([^"]+)`)[0], page.matches(`name="orphan" value="([^"]+)`)
	require.Len(t, ticks, 5)

	f.post(operator, action, nil).want(http.StatusUnprocessableEntity, "tick the orphans", "desk50").lacks("desk49")
	f.post(security, action, url.Values{"orphan": {ticks[4]}}).want(http.StatusForbidden)
	for range 2 { // The second is from a stale page.
		assert.Equal(t, second+"&done=all-cleared", f.post(operator, action, url.Values{"orphan": {ticks[0], ticks[4]}}).location)
		assert.Equal(t, second+"&done=cleared", f.post(operator, page.matches(`formaction="([^"]+)`)[2], nil).location)
	}
	f.get(operator, second).want(http.StatusOK, "desk52", "desk53").lacks("desk50", "desk51", "support-")

	f.post(operator, "oversight/clear-all?state=offline", nil).want(http.StatusUnprocessableEntity, "no orphan matches")
	assert.Len(t, f.inState(oversight.Orphan), 53, "none of them is offline")
	f.post(operator, page.matches(`formaction="([^"]+)`)[0], nil).want(http.StatusSeeOther)
	assert.Equal(t, []string{"globex/support-listCustomers"}, f.inState(oversight.Orphan))
	f.get(operator, "oversight?state=offline").want(http.StatusOK, "None is in that state")
	f.get(operator, "oversight?state=lost").want(http.StatusUnprocessableEntity, "not a state")
}

func TestClearingAllOrphansTakesOnlyThoseThatWereShown(t *testing.T) {
	f := newFixture(t)
	f.deleteToolset("acme", "support")
	const action = "oversight/clear-all?state=orphan"
	asked := f.submit(operator, action, nil).want(http.StatusOK, "Clear 2 orphans?", "in acme", "support-getCustomer", `href="oversight?state=orphan"`)
	f.deleteToolset("globex", "support")
	asked = f.submit(operator, action, url.Values{"do": {asked.confirmation()}}).want(http.StatusOK, "Clear 4 orphans?", "in globex", "not the orphans that you confirmed")
	assert.Len(t, f.inState(oversight.Orphan), 4)
	assert.Equal(t, "oversight?state=orphan&done=all-cleared", f.submit(operator, action, url.Values{"do": {asked.confirmation()}}).location)
	assert.Empty(t, f.inState(oversight.Orphan))
}

func TestAToolsPageOffersTheSameOperationInTheActorsOtherTenants(t *testing.T) {
	f := newFixture(t)
	path, everywhere := f.lookupPage(), url.Values{"reason": {"leak"}, "elsewhere": {access.All, "globex"}}
	f.get(security, path).want(http.StatusOK).lacks("globex", "Other tenants", "other tenants")
	f.post(security, path+"/offline", everywhere).want(http.StatusSeeOther)
	assert.Equal(t, []string{"acme/support-getCustomer"}, f.inState(oversight.Offline))

	page := f.get(operator, path).want(http.StatusOK, "Online in globex", "can still be reached", `name="elsewhere" value="globex"`)
	f.get(operator, page.matches(`href="([^"]+)">List their tools`)[0]).want(http.StatusOK, "oversight/globex/").lacks("listCustomers")
	f.post(operator, path+"/offline", url.Values{"elsewhere": {"globex"}}).want(http.StatusUnprocessableEntity, "say why", `value="globex" checked`)
	assert.Len(t, f.inState(oversight.Offline), 1)

	f.post(operator, path+"/offline", url.Values{"reason": {"leak"}, "elsewhere": {"globex"}}).want(http.StatusSeeOther)
	assert.Equal(t, []string{"acme/support-getCustomer", "globex/support-getCustomer"}, f.inState(oversight.Offline))
	f.get(operator, path).want(http.StatusOK, "Offline in globex").lacks("can still be reached")
}

func TestAnActionThatStopsHalfwayThroughTheTenantsSaysWhatItChanged(t *testing.T) {
	st := &lockedStore{Store: memory.New()}
	f := newFixture(t, func(o *mcpgov.Options) { o.Store = st })
	st.tenant = "globex"
	f.post(operator, f.lookupPage()+"/offline", url.Values{"reason": {"leak"}, "elsewhere": {access.All}}).
		want(http.StatusServiceUnavailable, "not in every other tenant", "Online in globex").lacks("Nothing was changed")

	st.tenant = ""
	f.deleteToolset("acme", "support")
	f.deleteToolset("globex", "support")
	st.tenant = "globex"
	f.post(operator, "oversight/clear-all", nil).
		want(http.StatusServiceUnavailable, "Only 2 rows could be cleared, and none in globex").lacks("Nothing was changed")
}
