package access_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestAQuarantineJudgesTheRequestHoweverItsHostAndPathAreSpelt(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ host, operation, arguments string }{
		{"localhost", "POST /users/{id}/wipe", `{"id":"7"}`},
		{"api.LOCALHOST.", "POST /users/{id}/wipe", `{"id":"7"}`},
		{"[::1]", "POST /users/{id}/wipe", `{"id":"7"}`},
		{"[::ffff:127.0.0.1]", "POST /users/7/wipe", `{}`},
		{"0.0.0.0", "POST /users/{id}/wipe", `{"id":"7"}`},
		{"alias.test", "POST /users/{id}/wipe", `{"id":"7"}`},
		{"127.0.0.1", "POST /users/7/wipe", `{}`},
		{"alias.test", "POST /Users/ada/wipe/", `{}`},
		{"127.0.0.1", "POST /users/u-{id}/wipe", `{"id":"7"}`},
		{"127.0.0.1", "POST /users/7/{id}", `{"id":"wipe"}`},
		{"127.0.0.1", "POST /users/7/{id}", `{"id":"wipe;v=1"}`},
		{"127.0.0.1", "POST /users/a%2Fb/wipe", `{}`},
		{"localhost", "POST /{id}", `{"id":"users/7/wipe"}`},
		{"127.0.0.1", "PUT /users/7/wipe?_method=post", `{}`},
	} {
		t.Run(c.host+" "+c.operation, func(t *testing.T) {
			f := fixture.NewWipe(t, "127.0.0.1")
			f.DNS.Store("alias.test", "127.0.0.1")
			f.PublishAt("early", c.host, c.operation)
			f.Succeeds("early-x", c.arguments)
			f.Quarantine(f.ToolID("main-x"))
			f.PublishAt("late", c.host, c.operation)
			f.Stopped("early-x", c.arguments)
			f.Stopped("late-x", c.arguments)
		})
	}
}

func TestAQuarantineCatchesNoOtherMethodPathOrServer(t *testing.T) {
	t.Parallel()
	f := fixture.NewWipe(t, "crm.test")
	f.DNS.Store("crm.test", "192.0.2.1")
	f.DNS.Store("staging.test", "192.0.2.2")
	f.Quarantine(f.ToolID("main-x"))
	f.PublishAt("same", "crm.test", "GET /users/7/wipe", "POST /users/7/{id}", "POST /users/7/wipe/log")
	f.PublishAt("staging", "staging.test", "POST /users/{id}/wipe")
	f.Succeeds("same-x", `{}`)
	f.Succeeds("same-xx", `{"id":"greet"}`)
	f.Succeeds("same-xxx", `{}`)
	f.Succeeds("staging-x", `{"id":"7"}`)
	assert.Zero(t, f.Overseen("staging-x").Quarantines)

	f.DNS.Delete("crm.test")
	f.Succeeds("staging-x", `{"id":"7"}`)
}

func TestAnEndpointThatTheAPIDescribedBesideAQuarantinedOneStaysOnline(t *testing.T) {
	t.Parallel()
	f := fixture.NewWipe(t, "127.0.0.1", "POST /users/me/wipe", "POST /users/7/wipe")
	f.Quarantine(f.ToolID("main-x"))
	f.Succeeds("main-xx", `{}`)
	f.Stopped("main-xxx", `{}`)

	f.PublishAt("main", "127.0.0.1", "POST /users/{id}/wipe", "POST /users/me/wipe", "POST /users/7/wipe", "POST /users/ada/wipe")
	f.Succeeds("main-xx", `{}`)
	f.Stopped("main-xxxx", `{}`)
}

func TestAQuarantineThatWasStoredWithoutItsNeighboursGoesByTheAPIUntilThatIsRepublished(t *testing.T) {
	t.Parallel()
	f := fixture.NewWipe(t, "127.0.0.1", "POST /users/me/wipe")
	f.Quarantine(f.ToolID("main-x"))
	_, err := f.Store.Update(t.Context(), fixture.Tenant, func(tx store.Tx) error {
		docs, err := tx.List("quarantine", "", store.Page{})
		require.NoError(t, err)
		const field = `,"beside":["POST /users/me/wipe"]`
		require.Contains(t, string(docs[0].Data), field)
		return tx.Put(docs[0].Key, []byte(strings.Replace(string(docs[0].Data), field, "", 1)))
	})
	require.NoError(t, err)
	f.Succeeds("main-xx", `{}`)

	f.PublishAt("main", "127.0.0.1", "POST /users/{id}/wipe", "POST /users/me/wipe", "POST /users/alice/wipe")
	f.Succeeds("main-xx", `{}`)
	f.Stopped("main-xxx", `{}`)
}

func TestSecuritySeesWhyAVirtualHostIsCaughtAndReleasesItAlone(t *testing.T) {
	t.Parallel()
	f := fixture.NewWipe(t, "crm.test")
	for _, name := range []string{"crm.test", "shop.test", "alias.test"} {
		f.DNS.Store(name, "127.0.0.1")
	}
	f.Quarantine(f.ToolID("main-x"))
	f.PublishAt("shop", "shop.test", "POST /users/{id}/wipe")
	f.PublishAt("alias", "alias.test", "POST /users/{id}/wipe")
	f.Stopped("shop-x", `{"id":"7"}`)
	shop := f.Overseen("shop-x")
	require.True(t, shop.Quarantined)
	for _, why := range []string{shop.Quarantine.Caught, f.LastRecord().Reason} {
		assert.Regexp(t, `POST crm.test:\d+/users/{}/wipe, and shop.test is the same server \(127.0.0.1\)`, why)
	}
	dry, err := f.DryRun(t.Context(), fixture.Platform, fixture.Helpdesk, mcpgov.Request{Tool: "shop-x", Arguments: json.RawMessage(`{"id":"7"}`)})
	require.NoError(t, err)
	assert.Equal(t, payloadlog.OutcomeQuarantined, dry.Outcome)

	require.NoError(t, f.Oversight(fixture.Security, fixture.Tenant).SetOnline(t.Context(), shop.ID))
	f.Succeeds("shop-x", `{"id":"7"}`)
	f.Stopped("main-x", `{"id":"7"}`)
	f.Stopped("alias-x", `{"id":"7"}`)

	fixture.Edit(t, f.Config.Toolsets(), "shop", func(s *toolset.Toolset) { s.Mappings[0].Target = "alias" })
	f.Stopped("shop-x", `{"id":"7"}`)
}

func TestAToolThatIsKnownToBeCaughtLeavesTheList(t *testing.T) {
	t.Parallel()
	f := fixture.NewWipe(t, "127.0.0.1")
	f.Quarantine(f.ToolID("main-x"))
	f.PublishAt("local", "localhost", "POST /users/7/wipe", "POST /users/8/{id}")
	assert.Equal(t, append([]string{"local-xx"}, fixture.SupportTools...), f.Names())

	partly := f.Overseen("local-xx")
	assert.Equal(t, []any{false, 1}, []any{partly.Quarantined, partly.Quarantines})
	require.NoError(t, f.Oversight(fixture.Security, fixture.Tenant).SetOnline(t.Context(), partly.ID))
	f.Stopped("local-xx", `{"id":"wipe"}`) // It was online, and no quarantine was named.
}

func TestTheAddressThatIsDialledCountsWhateverDNSSaidBefore(t *testing.T) {
	t.Parallel()
	f := fixture.NewWipe(t, "127.0.0.1")
	f.DNS.Store("rebound.test", "192.0.2.1")
	f.Quarantine(f.ToolID("main-x"))
	f.PublishAt("rebound", "rebound.test", "POST /users/{id}/wipe", "GET /users")
	f.Stopped("rebound-x", `{"id":"7"}`)
	f.Succeeds("rebound-xx", `{}`)
	f.Stopped("rebound-x", `{"id":"7"}`) // Over the connection that is open.
	assert.Contains(t, f.LastRecord().Reason, "its connection leads to the same server")
}

func TestARequestThatDNSCannotTellFromAQuarantinedOneIsNotSent(t *testing.T) {
	t.Parallel()
	f := fixture.NewWipe(t, "crm.test")
	f.DNS.Store("crm.test", "")
	f.Quarantine(f.ToolID("main-x"))
	f.PublishAt("direct", "127.0.0.1", "POST /users/{id}/wipe", "GET /users")
	assert.Contains(t, f.Fails("direct-x", `{"id":"7"}`).Text, "could not be checked")
	assert.Empty(t, f.CRM.Received())
	assert.Equal(t, 1, f.Overseen("direct-x POST").Quarantines)
	f.Succeeds("direct-xx", `{}`)
}

func TestARedirectDoesNotLeadIntoAQuarantine(t *testing.T) {
	t.Parallel()
	f := fixture.NewWipe(t, "127.0.0.1")
	f.Quarantine(f.ToolID("main-x"))
	f.PublishAt("old", "127.0.0.1", "POST /legacy/erase")
	f.CRM.Reply(http.StatusPermanentRedirect, "", "Location", "/users/7/wipe")
	assert.Contains(t, f.Fails("old-x", `{}`).Text, "redirected the call")
	assert.Len(t, f.CRM.Received(), 1)
}

func TestAQuarantinedOverrideCoversTheMethodThatItNames(t *testing.T) {
	t.Parallel()
	f := fixture.NewWipe(t, "127.0.0.1")
	f.PublishAt("tunnel", "127.0.0.1", "POST /users/{id}?_method=DELETE")
	f.PublishAt("plain", "127.0.0.1", "DELETE /users/{id}", "GET /users/{id}/")
	f.Quarantine(f.ToolID("tunnel-x"))
	f.Stopped("plain-x", `{"id":"7"}`)
	f.Succeeds("plain-xx", `{"id":"7"}`)
}

func TestAnUpstreamToolIsQuarantinedUnderAnyNameForItsServer(t *testing.T) {
	t.Parallel()
	w := fixture.NewWiki(t)
	w.Offer("other", "Does something else.")
	w.Quarantine(w.ToolID("wiki-find"))
	fixture.Put(t, w.Config.Targets(), mapping.Target{Name: "local", URL: strings.Replace(w.HTTP.URL, "127.0.0.1", "localhost", 1)})
	fixture.Edit(t, w.Config.AuthProfiles(), "wiki", func(p *mapping.AuthProfile) { p.Targets = append(p.Targets, "local") })
	fixture.Put(t, w.Config.Mappings(), mapping.Mapping{Name: "local", API: w.DiscoverTools()})
	fixture.Put(t, w.Config.Toolsets(), toolset.Toolset{
		Name: "local", Clients: []toolset.Assignment{{Client: "helpdesk"}},
		Mappings: []toolset.Binding{{Mapping: "local", Target: "local", Auth: "wiki", Include: []string{toolset.AllEndpoints}}},
	})

	assert.Contains(t, w.Fails("local-find", `{}`).Text, "offline")
	assert.Empty(t, w.Called())
	w.Succeeds("local-other", `{}`)
}
