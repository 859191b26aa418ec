package front_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/front"
	"github.com/mcpgov/mcpgov/internal/serve/mailbox"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/masterkey"
)

// A connection is a caller with a session, or with none if the ID is "".
type connection struct {
	caller
	id string
}

func (c caller) connect(capabilities string) connection {
	hello := c.ask("initialize", `"protocolVersion":"`+c.version+`","clientInfo":{"name":"test","version":"1"},"capabilities":`+capabilities)
	require.NotEmpty(c.t, hello.header.Get(mcp.HeaderSessionID), hello.body)
	return connection{c, hello.header.Get(mcp.HeaderSessionID)}
}

// at returns the connection as it reaches another replica.
func (c connection) at(url string) connection {
	c.url = url
	return c
}

func (c connection) within(r *http.Request) *http.Request {
	r.Header.Set(mcp.HeaderSessionID, c.id)
	return r
}

func (c connection) send(id, method string, params ...string) answer {
	return do(c.t, c.within(c.message(id, method, params...)))
}

func (c connection) post(body string) answer { return do(c.t, c.within(c.raw(http.MethodPost, body))) }

func (c connection) end() int { return do(c.t, c.within(c.raw(http.MethodDelete, ""))).status }

// startSlow begins a call that runs until it is cancelled or released.
func (c connection) startSlow(g *gateway, id string) (context.Context, <-chan answer) {
	answered := start(c.within(c.message(id, "tools/call", `"name":"slow"`)))
	return receive(c.t, g.running), answered
}

func (c connection) cancel(id string) {
	require.Equal(c.t, http.StatusAccepted, c.send("", "notifications/cancelled", `"requestId":`+id).status)
}

// twoReplicas returns the URLs of handlers that share only the gateway's state.
func twoReplicas(t *testing.T, g *gateway) (a, b string) {
	return startHandler(t, front.NewHandler(g.options())), startHandler(t, front.NewHandler(g.options()))
}

func TestAnyReplicaKnowsWhatASessionDeclared(t *testing.T) {
	g := newGateway()
	a, b := twoReplicas(t, g)
	ann := caller{t, a, "ann", legacy}.connect(`{"sampling":{},"elicitation":{"url":{}}}`)
	require.Equal(t, http.StatusOK, ann.at(b).send("1", "tools/call", `"name":"crm-find"`).status)
	assert.Equal(t, source.Client{Session: ann.id, Can: source.Samples | source.ElicitsURLs, LogLevel: "debug"}, g.received()[0].Client)
	assert.NotEqual(t, ann.id, ann.connect(`{"sampling":{},"elicitation":{"url":{}}}`).id)
}

func TestModernCallDeclaresItsOwnCapabilitiesAndHasNoSession(t *testing.T) {
	g := newGateway()
	url, _ := twoReplicas(t, g)
	ann := connection{caller{t, url, "ann", modern}, "made-up"}
	for i, name := range []string{"crm-find", `crm\u002dfind`} { // The second takes no shortcut.
		r := ann.within(ann.raw(http.MethodPost, fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"%s","_meta":{%s:%q,%s:{"roots":{}}}}}`,
			name, metaVersion, modern, metaCapabilities)))
		r.Header.Set(mcp.HeaderMethod, "tools/call")
		r.Header.Set(mcp.HeaderName, "crm-find")
		require.Equal(t, http.StatusOK, do(t, r).status)
		assert.Equal(t, source.Client{Can: source.ListsRoots}, g.received()[i].Client)
	}
}

func TestSessionIsOnlyItsCallers(t *testing.T) {
	g := newGateway()
	url, _ := twoReplicas(t, g)
	ann := caller{t, url, "ann", legacy}.connect("{}")
	strangers := []connection{{caller{t, url, "bob", legacy}, ann.id}, {ann.caller, "made-up"}, {ann.caller, ann.id + "A"}}
	for i := range ann.id {
		other := map[bool]string{true: "B", false: "A"}[ann.id[i] == 'A']
		strangers = append(strangers, connection{ann.caller, ann.id[:i] + other + ann.id[i+1:]})
	}
	for _, c := range strangers {
		assert.Equal(t, http.StatusNotFound, c.send("1", "tools/call", `"name":"slow"`).status, c.id)
		assert.Equal(t, http.StatusNotFound, c.end())
		assert.Equal(t, http.StatusNotFound, do(t, c.within(c.raw(http.MethodGet, ""))).status)
	}
	assert.Empty(t, g.received())
	assert.Equal(t, http.StatusOK, ann.send("1", "ping").status)
	assert.Equal(t, http.StatusOK, strangers[1].send("1", "initialize", `"protocolVersion":"2025-11-25"`).status, "a stale ID does not stop a new beginning")
}

func TestDeleteEndsTheSessionWithItsStreamsAndCalls(t *testing.T) {
	g := newGateway()
	a, b := twoReplicas(t, g)
	ann := caller{t, a, "ann", legacy}.connect("{}")
	other := ann.connect("{}")
	var streams []listener
	for _, c := range []connection{ann, ann.at(b), ann.at(b)} {
		streams = append(streams, stream(t, c.within(c.raw(http.MethodGet, ""))))
	}
	call, answered := ann.startSlow(g, "1")

	require.Equal(t, http.StatusOK, ann.end())
	assert.Equal(t, "ann "+ann.id, receive(t, g.ended))
	receive(t, call.Done())
	receive(t, answered)
	for _, l := range streams {
		assert.Empty(t, l.rest())
	}
	c, _ := twoReplicas(t, g)
	for _, ended := range []connection{ann, ann.at(b), ann.at(c)} {
		assert.Equal(t, http.StatusNotFound, ended.send("2", "tools/list").status)
		assert.Equal(t, http.StatusNotFound, ended.send("3", "tools/call", `"name":"crm-find"`).status)
		assert.Equal(t, http.StatusNotFound, ended.end())
	}
	assert.Equal(t, http.StatusOK, other.send("1", "tools/list").status)
}

// A keyService is a cipher that can be down.
type keyService struct {
	store.Cipher
	down atomic.Bool
}

func (k *keyService) Decrypt(ctx context.Context, ciphertext, associatedData []byte) ([]byte, error) {
	if k.down.Load() {
		return nil, errStore
	}
	return k.Cipher.Decrypt(ctx, ciphertext, associatedData)
}

func TestSessionEndsWithARetiredKeyAndOutlastsAnOutageOfItsCipher(t *testing.T) {
	g := newGateway()
	withNewKey := func() (url string, _ *keyService) {
		cipher, err := masterkey.New(masterkey.Generate())
		require.NoError(t, err)
		opts, keys := g.options(), &keyService{Cipher: cipher}
		opts.Mailbox = mailbox.New(g.state, keys)
		return startHandler(t, front.NewHandler(opts)), keys
	}
	setLevel := func(c connection) int { return c.send("1", "logging/setLevel", `"level":"debug"`).status }
	before, keys := withNewKey()
	ann := caller{t, before, "ann", legacy}.connect("{}")
	require.Equal(t, http.StatusOK, setLevel(ann))
	keys.down.Store(true)
	assert.Equal(t, http.StatusServiceUnavailable, setLevel(ann))
	keys.down.Store(false)
	assert.Equal(t, http.StatusOK, setLevel(ann))

	after, _ := withNewKey()
	assert.Equal(t, http.StatusNotFound, setLevel(ann.at(after)))
	assert.Equal(t, http.StatusNotFound, do(t, ann.within(ann.at(after).raw(http.MethodGet, ""))).status)
	assert.Equal(t, http.StatusOK, setLevel(ann.at(after).connect("{}")))
}

func TestEndOfAHostsSessionEndsItsUpstreamSessions(t *testing.T) {
	g := newGateway()
	ann := caller{t, serveHost(t, attached(t, g), false), "ann", legacy}.connect("{}")
	ann.send("1", "tools/call", `"name":"crm-find"`)
	require.Equal(t, http.StatusOK, ann.end())
	assert.Equal(t, "ann "+g.received()[0].Client.Session, receive(t, g.ended))
}

func TestToolIsNotListedToAClientThatLacksWhatItNeeds(t *testing.T) {
	g := newGateway()
	g.tools["ann"] = tools("plain", "sampling")
	handler, _ := twoReplicas(t, g)
	for _, url := range []string{handler, serveHost(t, attached(t, g), false)} {
		for capabilities, want := range map[string][]string{`{"roots":{}}`: {"plain"}, `{}`: {"plain"}, `{"sampling":{}}`: {"plain", "sampling"}} {
			assert.Equal(t, want, names(caller{t, url, "ann", legacy}.connect(capabilities).send("1", "tools/list").Result.Tools))
			for _, id := range []string{"1", "1.5"} { // The second takes no shortcut.
				r := caller{t, url, "ann", modern}.raw(http.MethodPost, fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":"tools/list","params":{"_meta":{%s:%q,%s:%s}}}`,
					id, metaVersion, modern, metaCapabilities, capabilities))
				r.Header.Set(mcp.HeaderMethod, "tools/list")
				assert.Equal(t, want, names(do(t, r).Result.Tools))
			}
		}
	}
	assert.Len(t, caller{t, handler, "ann", legacy}.ask("tools/list").Result.Tools, 2, "with no session, nothing is known of the client")
}

func TestLogLevelIsKeptForTheSessionOnEveryReplica(t *testing.T) {
	a, b := twoReplicas(t, newGateway())
	ann := caller{t, a, "ann", legacy}.connect("{}")
	lines := func(c connection) int {
		return strings.Count(c.send("1", "tools/call", `"name":"reporting"`).body, "notifications/message")
	}
	for level, want := range map[string]int{"debug": 2, "warning": 1, "error": 0} {
		require.Zero(t, ann.send("1", "logging/setLevel", `"level":"`+level+`"`).Error)
		assert.Equal(t, want, lines(ann.at(b)), level)
	}
	assert.Equal(t, mcp.INVALID_PARAMS, ann.send("1", "logging/setLevel", `"level":"loud"`).Error.Code)
	assert.Equal(t, 1, lines(ann.connect("{}")), "the default leaves out debug")
	assert.Zero(t, lines(connection{ann.caller, ""}))
}

func TestCancellationReachesTheSessionsCallOnAnyReplica(t *testing.T) {
	t.Parallel()
	g := newGateway()
	a, b := twoReplicas(t, g)
	ann := caller{t, a, "ann", legacy}.connect("{}")
	for id, url := range map[string]string{`1`: a, `"<b>"`: b} {
		call, answered := ann.startSlow(g, id)
		ann.at(url).cancel(id)
		receive(t, call.Done())
		assert.Empty(t, receive(t, answered).body, "a cancelled request has no response")
	}
}

func TestCallersWithTheSameIDNeitherSeeNorCancelEachOther(t *testing.T) {
	t.Parallel()
	g := newGateway()
	a, b := twoReplicas(t, g)
	ann, bob := caller{t, a, "ann", legacy}, caller{t, a, "bob", legacy}
	kept := []connection{ann.connect("{}"), {caller{t, a, "ann", modern}, ""}}
	var answers []<-chan answer
	for _, c := range kept {
		_, answered := c.startSlow(g, "1")
		answers = append(answers, answered)
	}
	// Each of these cancels a call of its own, which began later than those that are kept.
	for _, c := range []connection{{bob, ""}, {caller{t, a, "bob", modern}, ""}, bob.connect("{}"), ann.connect("{}")} {
		call, answered := c.startSlow(g, "1")
		c.cancel("1")
		receive(t, call.Done())
		receive(t, answered)
		c.cancel("1")
	}
	last := ann.connect("{}")
	call, _ := last.startSlow(g, "1")
	last.at(b).cancel("1")
	receive(t, call.Done())

	close(g.release)
	for _, answered := range answers {
		assert.Equal(t, "for ann", receive(t, answered).Result.Content[0].Text)
	}
}

func TestWithoutASessionAnAmbiguousCancellationCancelsNothing(t *testing.T) {
	g := newGateway()
	url, _ := twoReplicas(t, g)
	ann := connection{caller{t, url, "ann", legacy}, ""}
	_, first := ann.startSlow(g, "1")
	_, second := ann.startSlow(g, "1")
	ann.cancel("1")
	close(g.release)
	assert.Contains(t, receive(t, first).body, "for ann")
	assert.Contains(t, receive(t, second).body, "for ann")
}

func TestNobodyCancelsAnotherCallersCallInAStatelessHost(t *testing.T) {
	eachEra(t, func(t *testing.T, version string) {
		g := newGateway()
		url := serveHost(t, attached(t, g), true)
		ctx, hangUp := context.WithCancel(t.Context())
		start(caller{t, url, "ann", version}.message("1", "tools/call", `"name":"slow"`).WithContext(ctx))
		call := receive(t, g.running)
		connection{caller{t, url, "bob", version}, ""}.cancel("1")
		require.NoError(t, call.Err())
		hangUp()
		receive(t, call.Done())
	})
}
