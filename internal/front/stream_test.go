package front_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/front"
	"github.com/mcpgov/mcpgov/internal/serve"
)

func TestEveryStreamOfTheCallerHearsOfAChange(t *testing.T) {
	eachVersion(t, func(t *testing.T, version string) {
		g := newGateway()
		ann := caller{t, startHandler(t, front.NewHandler(g.options())), "ann", version}
		first, second := ann.listen(), ann.listen()

		g.change(func() { g.tools["ann"] = tools("crm-find") })
		assert.Equal(t, toolsChanged, first.next().Method)
		assert.Equal(t, toolsChanged, second.next().Method)

		first.hangUp()
		g.change(func() { g.prompts["ann"] = nil })
		assert.Equal(t, promptsChanged, second.next().Method)
	})
}

func TestChangeRightAfterOpeningIsNotLost(t *testing.T) {
	eachEra(t, func(t *testing.T, version string) {
		g := newGateway()
		g.opened = func() { g.tools["ann"] = tools() }
		assert.Equal(t, toolsChanged, caller{t, startHandler(t, front.NewHandler(g.options())), "ann", version}.listen().next().Method)
	})
}

func TestStreamEndsOnRevocationAndOnClose(t *testing.T) {
	eachEra(t, func(t *testing.T, version string) {
		g := newGateway()
		url := startHandler(t, front.NewHandler(g.options()))
		ann, bob := caller{t, url, "ann", version}.listen(), caller{t, url, "bob", version}.listen()
		g.change(func() { delete(g.tools, "ann") })
		assert.Empty(t, ann.rest())
		close(g.closed)
		assert.Empty(t, bob.rest())
	})
}

func TestSubscriptionIsAcknowledgedTaggedFilteredAndClosed(t *testing.T) {
	const id = "9007199254740993"
	g := newGateway()
	ann := caller{t, startHandler(t, front.NewHandler(g.options())), "ann", modern}
	l := stream(t, ann.message(id, "subscriptions/listen", `"notifications":{"promptsListChanged":true,"resourcesListChanged":true}`))

	ack := l.next()
	assert.JSONEq(t, `{"promptsListChanged":true,"resourcesListChanged":true}`, string(ack.Params.Notifications))
	assert.Equal(t, id, string(ack.Params.Meta[mcp.MetaKeySubscriptionID]))

	g.change(func() { g.tools["ann"], g.prompts["ann"] = tools(), nil })
	changed := l.next()
	assert.Equal(t, promptsChanged, changed.Method)
	assert.Equal(t, id, string(changed.Params.Meta[mcp.MetaKeySubscriptionID]))

	close(g.closed)
	closing := string(l.next().Result)
	assert.Contains(t, closing, `"resultType":"complete"`)
	assert.Contains(t, closing, id)

	nothing := stream(t, ann.message("1", "subscriptions/listen", `"notifications":{}`))
	assert.Equal(t, []string{mcp.MethodNotificationSubscriptionsAcknowledged}, nothing.rest())
}

func TestInvalidSubscriptionOpensNoStream(t *testing.T) {
	r := caller{t, startHandler(t, front.NewHandler(newGateway().options())), "ann", modern}.message("1", "subscriptions/listen", listenToAll)
	r.Header.Del(mcp.HeaderMethod)
	assert.Equal(t, mcp.HEADER_MISMATCH, do(t, r).Error.Code)
}

// inFakeTime runs a test against ann's open stream. sent returns what has been written since it was last called.
func inFakeTime(t *testing.T, test func(t *testing.T, g *gateway, sent func() string, ended <-chan struct{})) {
	eachEra(t, func(t *testing.T, version string) {
		synctest.Test(t, func(t *testing.T) {
			g := newGateway()
			ann := caller{t, "/acme", "ann", version}
			r := ann.raw(http.MethodGet, "")
			if version == modern {
				r = ann.message("1", "subscriptions/listen", listenToAll)
			}
			w, ended := wire{httptest.NewRecorder(), make(chan string, 100)}, make(chan struct{})
			go func() {
				defer close(ended)
				front.NewHandler(g.options()).ServeHTTP(w, r)
			}()
			sent := func() string {
				synctest.Wait()
				var all strings.Builder
				for len(w.written) > 0 {
					all.WriteString(<-w.written)
				}
				return all.String()
			}
			sent()
			test(t, g, sent, ended)
		})
	})
}

type wire struct {
	*httptest.ResponseRecorder
	written chan string
}

func (w wire) Write(p []byte) (int, error) {
	w.written <- string(p)
	return len(p), nil
}

func TestStreamIsSilentUnlessItsOwnListsChange(t *testing.T) {
	inFakeTime(t, func(t *testing.T, g *gateway, sent func() string, _ <-chan struct{}) {
		g.change(func() { g.tools["bob"], g.prompts["bob"] = tools(), nil })
		assert.Empty(t, sent(), "another caller's change")
		g.change(func() { g.tools["ann"] = tools("crm-find", "slow") })
		assert.Empty(t, sent(), "the same list, built again")
		g.change(func() { g.tools["ann"] = []serve.ListedTool{{Name: "crm-find", JSON: []byte(`{}`)}, g.tools["ann"][1]} })
		assert.Contains(t, sent(), toolsChanged, "the same names, another schema")
	})
}

func TestStreamIsKeptAliveWhileOthersChangeThings(t *testing.T) {
	inFakeTime(t, func(t *testing.T, g *gateway, sent func() string, _ <-chan struct{}) {
		for range 5 {
			time.Sleep(7 * time.Second)
			g.change(func() {})
		}
		assert.Equal(t, ": keep-alive\n\n: keep-alive\n\n", sent())
	})
}

func TestStreamEndsWhenAKeyExpiresWithoutAnyChange(t *testing.T) {
	inFakeTime(t, func(t *testing.T, g *gateway, _ func() string, ended <-chan struct{}) {
		g.mu.Lock()
		delete(g.tools, "ann")
		g.mu.Unlock()
		time.Sleep(15 * time.Second)
		receive(t, ended)
	})
}

func TestChangeDuringAnOutageIsHeardAfterIt(t *testing.T) {
	inFakeTime(t, func(t *testing.T, g *gateway, sent func() string, _ <-chan struct{}) {
		g.change(func() { g.tools["ann"], g.down = tools(), true })
		time.Sleep(5 * time.Second)
		require.Empty(t, sent())
		g.change(func() { g.down = false })
		time.Sleep(time.Second)
		assert.Contains(t, sent(), toolsChanged)
		assert.Equal(t, 1, strings.Count(g.logged(), "db.internal"))
	})
}

func TestWriterThatCannotFlushGetsAClearRefusal(t *testing.T) {
	g, w := newGateway(), httptest.NewRecorder()
	front.NewHandler(g.options()).ServeHTTP(struct{ http.ResponseWriter }{w}, caller{t, "/acme", "ann", legacy}.raw(http.MethodGet, ""))
	assert.Equal(t, http.StatusMethodNotAllowed, w.Code)
	assert.Contains(t, g.logged(), "Flush")
}
