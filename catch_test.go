package mcpgov_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/source/netguard"
	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

// A fakeDNS answers from its table, and says that any other name does not exist.
// A name without an address fails.
type fakeDNS struct{ sync.Map }

func (d *fakeDNS) LookupNetIP(_ context.Context, _, host string) ([]netip.Addr, error) {
	address, exists := d.Load(host)
	if !exists || address == "" {
		return nil, &net.DNSError{Name: host, Err: "no answer", IsNotFound: !exists}
	}
	return []netip.Addr{netip.MustParseAddr(address.(string))}, nil
}

// A wipeFixture has the tool main-x for POST /users/{id}/wipe. Every name is
// dialled at its one backend, whatever DNS says.
type wipeFixture struct {
	*fixture
	dns   *fakeDNS
	store store.Store
}

func newWipeFixture(t *testing.T, host string, beside ...string) wipeFixture {
	f := wipeFixture{dns: &fakeDNS{}, store: memory.New()}
	dial := func(ctx context.Context, d *net.Dialer, network, _ string) (net.Conn, error) {
		return d.DialContext(ctx, network, f.crm.Listener.Addr().String())
	}
	f.fixture = newFixtureWith(t, mcpgov.Options{Resolver: netguard.FakeNetwork{Resolver: f.dns, Dial: dial}, Store: f.store})
	f.publishAt("main", host, append([]string{"POST /users/{id}/wipe"}, beside...)...)
	return f
}

// publishAt makes a toolset of the operations, whose keys are x, xx and so on.
func (f wipeFixture) publishAt(name, host string, operations ...string) {
	f.t.Helper()
	var paths []string
	for i, operation := range operations {
		method, path, _ := strings.Cut(operation, " ")
		parameters := `[]`
		if strings.Contains(path, "{id}") {
			parameters = `[{"name":"id","in":"path","required":true,"schema":{"type":"string"}}]`
		}
		paths = append(paths, fmt.Sprintf(`%q:{%q:{"operationId":%q,"parameters":%s,"responses":{"200":{"description":"ok"}}}}`,
			path, strings.ToLower(method), strings.Repeat("x", i+1), parameters))
	}
	api, err := openapi.Import([]byte(`{"openapi":"3.0.3","info":{"title":"t","version":"1"},"paths":{` + strings.Join(paths, ",") + `}}`))
	require.NoError(f.t, err)
	put(f.t, f.admin.Mappings(), mapping.Mapping{Name: name, API: api})
	put(f.t, f.admin.Targets(), mapping.Target{Name: name, URL: strings.Replace(f.crm.URL, "127.0.0.1", host, 1)})
	put(f.t, f.admin.Toolsets(), toolset.Toolset{
		Name: name, Clients: []toolset.Assignment{{Client: "helpdesk"}},
		Mappings: []toolset.Binding{{Mapping: name, Target: name, Include: []string{toolset.AllEndpoints}}},
	})
}

func (f wipeFixture) stopped(tool, arguments string) {
	f.t.Helper()
	before := len(f.crm.received())
	assert.Contains(f.t, f.fails(tool, arguments).text, "offline")
	assert.Equal(f.t, payloadlog.OutcomeQuarantined, f.lastRecord().Outcome)
	assert.Len(f.t, f.crm.received(), before)
}

func (f wipeFixture) overseen(name string) oversight.Tool {
	tools, _, err := f.Oversight(security, tenant).Tools(f.t.Context(), oversight.Query{Search: name})
	require.NoError(f.t, err)
	require.Len(f.t, tools, 1)
	return tools[0]
}

func TestAQuarantineJudgesTheRequestHoweverItsHostAndPathAreSpelt(t *testing.T) {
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
			f := newWipeFixture(t, "127.0.0.1")
			f.dns.Store("alias.test", "127.0.0.1")
			f.publishAt("early", c.host, c.operation)
			f.succeeds("early-x", c.arguments)
			f.quarantine(f.toolID("main-x"))
			f.publishAt("late", c.host, c.operation)
			f.stopped("early-x", c.arguments)
			f.stopped("late-x", c.arguments)
		})
	}
}

func TestAQuarantineCatchesNoOtherMethodPathOrServer(t *testing.T) {
	f := newWipeFixture(t, "crm.test")
	f.dns.Store("crm.test", "192.0.2.1")
	f.dns.Store("staging.test", "192.0.2.2")
	f.quarantine(f.toolID("main-x"))
	f.publishAt("same", "crm.test", "GET /users/7/wipe", "POST /users/7/{id}", "POST /users/7/wipe/log")
	f.publishAt("staging", "staging.test", "POST /users/{id}/wipe")
	f.succeeds("same-x", `{}`)
	f.succeeds("same-xx", `{"id":"greet"}`)
	f.succeeds("same-xxx", `{}`)
	f.succeeds("staging-x", `{"id":"7"}`)
	assert.Zero(t, f.overseen("staging-x").Quarantines)

	f.dns.Delete("crm.test")
	f.succeeds("staging-x", `{"id":"7"}`)
}

func TestAnEndpointThatTheAPIDescribedBesideAQuarantinedOneStaysOnline(t *testing.T) {
	f := newWipeFixture(t, "127.0.0.1", "POST /users/me/wipe", "POST /users/7/wipe")
	f.quarantine(f.toolID("main-x"))
	f.succeeds("main-xx", `{}`)
	f.stopped("main-xxx", `{}`)

	f.publishAt("main", "127.0.0.1", "POST /users/{id}/wipe", "POST /users/me/wipe", "POST /users/7/wipe", "POST /users/ada/wipe")
	f.succeeds("main-xx", `{}`)
	f.stopped("main-xxxx", `{}`)
}

func TestAQuarantineThatWasStoredWithoutItsNeighboursGoesByTheAPIUntilThatIsRepublished(t *testing.T) {
	f := newWipeFixture(t, "127.0.0.1", "POST /users/me/wipe")
	f.quarantine(f.toolID("main-x"))
	_, err := f.store.Update(t.Context(), tenant, func(tx store.Tx) error {
		docs, err := tx.List("quarantine", "", store.Page{})
		require.NoError(t, err)
		const field = `,"beside":["POST /users/me/wipe"]`
		require.Contains(t, string(docs[0].Data), field)
		return tx.Put(docs[0].Key, []byte(strings.Replace(string(docs[0].Data), field, "", 1)))
	})
	require.NoError(t, err)
	f.succeeds("main-xx", `{}`)

	f.publishAt("main", "127.0.0.1", "POST /users/{id}/wipe", "POST /users/me/wipe", "POST /users/alice/wipe")
	f.succeeds("main-xx", `{}`)
	f.stopped("main-xxx", `{}`)
}

func TestSecuritySeesWhyAVirtualHostIsCaughtAndReleasesItAlone(t *testing.T) {
	f := newWipeFixture(t, "crm.test")
	for _, name := range []string{"crm.test", "shop.test", "alias.test"} {
		f.dns.Store(name, "127.0.0.1")
	}
	f.quarantine(f.toolID("main-x"))
	f.publishAt("shop", "shop.test", "POST /users/{id}/wipe")
	f.publishAt("alias", "alias.test", "POST /users/{id}/wipe")
	f.stopped("shop-x", `{"id":"7"}`)
	shop := f.overseen("shop-x")
	require.True(t, shop.Quarantined)
	for _, why := range []string{shop.Quarantine.Caught, f.lastRecord().Reason} {
		assert.Regexp(t, `POST crm.test:\d+/users/{}/wipe, and shop.test is the same server \(127.0.0.1\)`, why)
	}
	dry, err := f.DryRun(t.Context(), platform, helpdesk, mcpgov.Request{Tool: "shop-x", Arguments: json.RawMessage(`{"id":"7"}`)})
	require.NoError(t, err)
	assert.Equal(t, payloadlog.OutcomeQuarantined, dry.Outcome)

	require.NoError(t, f.Oversight(security, tenant).SetOnline(t.Context(), shop.ID))
	f.succeeds("shop-x", `{"id":"7"}`)
	f.stopped("main-x", `{"id":"7"}`)
	f.stopped("alias-x", `{"id":"7"}`)

	edit(t, f.admin.Toolsets(), "shop", func(s *toolset.Toolset) { s.Mappings[0].Target = "alias" })
	f.stopped("shop-x", `{"id":"7"}`)
}

func TestAToolThatIsKnownToBeCaughtLeavesTheList(t *testing.T) {
	f := newWipeFixture(t, "127.0.0.1")
	f.quarantine(f.toolID("main-x"))
	f.publishAt("local", "localhost", "POST /users/7/wipe", "POST /users/8/{id}")
	assert.Equal(t, append([]string{"local-xx"}, supportTools...), f.names())

	partly := f.overseen("local-xx")
	assert.Equal(t, []any{false, 1}, []any{partly.Quarantined, partly.Quarantines})
	require.NoError(t, f.Oversight(security, tenant).SetOnline(t.Context(), partly.ID))
	f.stopped("local-xx", `{"id":"wipe"}`) // It was online, and no quarantine was named.
}

func TestTheAddressThatIsDialledCountsWhateverDNSSaidBefore(t *testing.T) {
	f := newWipeFixture(t, "127.0.0.1")
	f.dns.Store("rebound.test", "192.0.2.1")
	f.quarantine(f.toolID("main-x"))
	f.publishAt("rebound", "rebound.test", "POST /users/{id}/wipe", "GET /users")
	f.stopped("rebound-x", `{"id":"7"}`)
	f.succeeds("rebound-xx", `{}`)
	f.stopped("rebound-x", `{"id":"7"}`) // Over the connection that is open.
	assert.Contains(t, f.lastRecord().Reason, "its connection leads to the same server")
}

func TestARequestThatDNSCannotTellFromAQuarantinedOneIsNotSent(t *testing.T) {
	f := newWipeFixture(t, "crm.test")
	f.dns.Store("crm.test", "")
	f.quarantine(f.toolID("main-x"))
	f.publishAt("direct", "127.0.0.1", "POST /users/{id}/wipe", "GET /users")
	assert.Contains(t, f.fails("direct-x", `{"id":"7"}`).text, "could not be checked")
	assert.Empty(t, f.crm.received())
	assert.Equal(t, 1, f.overseen("direct-x POST").Quarantines)
	f.succeeds("direct-xx", `{}`)
}

func TestARedirectDoesNotLeadIntoAQuarantine(t *testing.T) {
	f := newWipeFixture(t, "127.0.0.1")
	f.quarantine(f.toolID("main-x"))
	f.publishAt("old", "127.0.0.1", "POST /legacy/erase")
	f.crm.reply(http.StatusPermanentRedirect, "", "Location", "/users/7/wipe")
	assert.Contains(t, f.fails("old-x", `{}`).text, "redirected the call")
	assert.Len(t, f.crm.received(), 1)
}

func TestAQuarantinedOverrideCoversTheMethodThatItNames(t *testing.T) {
	f := newWipeFixture(t, "127.0.0.1")
	f.publishAt("tunnel", "127.0.0.1", "POST /users/{id}?_method=DELETE")
	f.publishAt("plain", "127.0.0.1", "DELETE /users/{id}", "GET /users/{id}/")
	f.quarantine(f.toolID("tunnel-x"))
	f.stopped("plain-x", `{"id":"7"}`)
	f.succeeds("plain-xx", `{"id":"7"}`)
}

func TestAnUpstreamToolIsQuarantinedUnderAnyNameForItsServer(t *testing.T) {
	w := newWikiFixture(t)
	w.offer("other", "Does something else.")
	w.quarantine(w.toolID("wiki-find"))
	put(t, w.admin.Targets(), mapping.Target{Name: "local", URL: strings.Replace(w.http.URL, "127.0.0.1", "localhost", 1)})
	edit(t, w.admin.AuthProfiles(), "wiki", func(p *mapping.AuthProfile) { p.Targets = append(p.Targets, "local") })
	put(t, w.admin.Mappings(), mapping.Mapping{Name: "local", API: w.discover()})
	put(t, w.admin.Toolsets(), toolset.Toolset{
		Name: "local", Clients: []toolset.Assignment{{Client: "helpdesk"}},
		Mappings: []toolset.Binding{{Mapping: "local", Target: "local", Auth: "wiki", Include: []string{toolset.AllEndpoints}}},
	})

	assert.Contains(t, w.fails("local-find", `{}`).text, "offline")
	assert.Empty(t, w.called())
	w.succeeds("local-other", `{}`)
}
