package mcp

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/source"
)

// A listening is a subscription that runs until it is stopped.
type listening struct {
	*peer
	accepted chan []string
	updated  chan string
	ended    chan error
	stop     context.CancelCauseFunc
}

func listen(t *testing.T, p *Pool, s Server, uris ...string) listening {
	l := listening{peer: s.withPeer(source.Client{LogLevel: "debug"}), accepted: make(chan []string, 1), updated: make(chan string, 8), ended: make(chan error, 1)}
	ctx, stop := context.WithCancelCause(t.Context())
	l.stop = stop
	go func() {
		l.ended <- p.Listen(ctx, ctx, s, source.Subscription{
			URIs: uris, Started: func(uris []string) { l.accepted <- uris }, Updated: func(uri string) { l.updated <- uri },
		})
	}()
	return l
}

func (l listening) end(t *testing.T, cause error) {
	t.Helper()
	l.stop(cause)
	assert.ErrorIs(t, receive(t, l.ended), context.Canceled)
}

func updated(uri string) string { return event(methodUpdated, `{"uri":"`+uri+`"}`) }

func TestSubscriptionsShareTheSessionsStreamAndTheLastUnsubscribes(t *testing.T) {
	news := make(chan string)
	s := newScript(t, withStream(news, func(w http.ResponseWriter, r *http.Request, m message) {
		if strings.Contains(string(m.Params), "refused") {
			_, _ = io.WriteString(w, `{"error":{"code":-32602}}`)
		} else {
			succeed(w, r, m)
		}
	}))
	require.ErrorIs(t, receive(t, listen(t, s.pool, s.Server).ended), source.ErrNoNews)
	require.Zero(t, s.count("POST"), "no session is started just to listen")

	first := listen(t, s.pool, s.Server, "a:1", "a:refused")
	assert.Equal(t, []string{"a:1"}, receive(t, first.accepted))
	logs := listen(t, s.pool, s.Server)
	receive(t, logs.accepted)
	second := listen(t, s.pool, s.Server, "a:1")
	receive(t, second.accepted)
	news <- updated("a:1") + event(methodLog, `{"level":"info","data":1}`)
	assert.Equal(t, []string{"a:1", "a:1"}, []string{receive(t, first.updated), receive(t, second.updated)})
	receive(t, logs.events)
	assert.Equal(t, 1, s.count("GET"))

	const unsubscribed = `"resources/unsubscribe","params":{"uri":"a:1"}`
	first.end(t, nil)
	assert.Zero(t, s.count(unsubscribed))
	second.end(t, nil)
	assert.Equal(t, 1, s.count(unsubscribed))
	logs.end(t, nil)
}

func TestASubscriptionOutlastsItsStreamAndCanBeHandedOver(t *testing.T) {
	news := make(chan string)
	s := newScript(t, withStream(news, succeed))
	l := listen(t, s.pool, s.Server, "a:1")
	receive(t, l.accepted)
	news <- ""
	news <- updated("a:1")
	assert.Equal(t, "a:1", receive(t, l.updated))
	assert.Eventually(t, func() bool { return s.count("resources/subscribe") >= 2 }, time.Minute, time.Millisecond)
	l.end(t, source.ErrHandedOver)
	assert.Zero(t, s.count("resources/unsubscribe"))
}

func TestASubscriptionThatFindsItsSessionGoneLeavesTheNewsToTheModel(t *testing.T) {
	s := newScript(t, withStream(nil, succeed))
	require.NoError(t, s.call(t.Context()))
	s.expire()
	l := listen(t, s.pool, s.Server, "a:1")
	assert.Equal(t, []string{"a:1"}, receive(t, l.accepted))
	require.ErrorIs(t, s.call(t.Context()), errLost)
	l.end(t, nil)
}

func TestAStatelessServerIsListenedToAgainWhenItsStreamEnds(t *testing.T) {
	pool, s := statelessServer(t, func(w http.ResponseWriter, _ *http.Request, m message) {
		assert.Contains(t, string(m.Params), `"notifications":{"resourceSubscriptions":["a:1","a:2"]}`)
		stream(w, event(methodAcknowledged, `{"notifications":{"resourceSubscriptions":["a:2","a:unasked"]}}`)+updated("a:2"))
	})
	l := listen(t, pool, s, "a:1", "a:2")
	assert.Equal(t, []string{"a:2"}, receive(t, l.accepted))
	assert.Equal(t, []string{"a:2", "a:2"}, []string{receive(t, l.updated), receive(t, l.updated)})
	l.end(t, nil)
}
