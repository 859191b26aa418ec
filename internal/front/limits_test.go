package front_test

import (
	"bufio"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/front"
)

// padded makes a request's body a MiB longer, and returns the padding.
func padded(r *http.Request, declared bool) *strings.Reader {
	padding := strings.NewReader(strings.Repeat(" ", 1<<20))
	r.Body = io.NopCloser(io.MultiReader(r.Body, padding))
	if r.ContentLength += padding.Size(); !declared {
		r.ContentLength = -1
	}
	return padding
}

func TestLittleIsReadFromASenderWhoIsNotAuthenticated(t *testing.T) {
	for _, declared := range []bool{true, false} {
		r := caller{t, "/acme", "nobody", legacy}.message("1", "ping")
		padding, w := padded(r, declared), httptest.NewRecorder()
		front.NewHandler(newGateway().options()).ServeHTTP(w, r)
		assert.Equal(t, http.StatusUnauthorized, w.Code)
		assert.LessOrEqual(t, int(padding.Size())-padding.Len(), 16<<10)
	}
}

func TestKeyRevokedWhileALargeBodyArrivesIsRefused(t *testing.T) {
	for _, declared := range []bool{true, false} {
		g := newGateway()
		g.opened = func() { delete(g.tools, "ann") }
		r := caller{t, "/acme", "ann", legacy}.message("1", "tools/call", `"name":"crm-find"`)
		padding, w := padded(r, declared), httptest.NewRecorder()
		front.NewHandler(g.options()).ServeHTTP(w, r)
		assert.Zero(t, padding.Len(), "the key still worked when the body began")
		assert.Equal(t, http.StatusUnauthorized, w.Code)
		assert.Empty(t, g.received())
	}
}

func TestAMessageMayBeNested256Deep(t *testing.T) {
	ann := caller{t, startHandler(t, front.NewHandler(newGateway().options())), "ann", legacy}
	// The message, its params and the member's object are three levels.
	nested := func(member string, levels int) answer {
		return ann.call("crm-find", member+`:{"a":`+strings.Repeat("[", levels-3)+strings.Repeat("]", levels-3)+`,"b":[]}`)
	}
	for _, member := range []string{`"arguments"`, `"_meta"`} {
		assert.Contains(t, nested(member, 256).body, exactResult)
		refused := nested(member, 257)
		assert.Equal(t, http.StatusBadRequest, refused.status)
		assert.Contains(t, refused.Error.Message, "256 levels")
	}
	assert.Contains(t, ann.call("crm-find", `"arguments":{"text":"`+strings.Repeat("[", 1000)+`"}`).body, exactResult)
}

func TestAStreamHoldsNoLargeRequest(t *testing.T) {
	ann := caller{t, startHandler(t, front.NewHandler(newGateway().options())), "ann", modern}
	a := do(t, ann.message(`"`+strings.Repeat("7", 16<<10)+`"`, "subscriptions/listen", `"notifications":{}`))
	assert.Equal(t, http.StatusRequestEntityTooLarge, a.status)
}

func TestStreamsOfBothKindsAreSharedOutAmongClients(t *testing.T) {
	g := newGateway()
	g.tools["cat"], g.tools["dan"] = tools(), tools()
	opts := g.options()
	opts.MaxStreams = 4
	h, ended := front.NewHandler(opts), make(chan struct{}, 16)
	url := startHandler(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.ServeHTTP(w, r)
		if w.Header().Get("Content-Type") == "text/event-stream" {
			ended <- struct{}{}
		}
	}))
	refused := func(key string, status int) {
		t.Helper()
		for _, r := range []*http.Request{
			caller{t, url, key, legacy}.raw(http.MethodGet, ""),
			caller{t, url, key, modern}.message("1", "subscriptions/listen", listenToAll),
		} {
			response, err := http.DefaultClient.Do(r)
			require.NoError(t, err)
			require.NoError(t, response.Body.Close())
			assert.Equal(t, status, response.StatusCode)
			assert.NotEmpty(t, response.Header.Get("Retry-After"))
		}
	}

	first := caller{t, url, "ann", legacy}.listen()
	caller{t, url, "ann", modern}.listen()
	refused("ann", http.StatusTooManyRequests)
	caller{t, url, "bob", legacy}.listen()
	refused("bob", http.StatusTooManyRequests)
	caller{t, url, "cat", modern}.listen()
	refused("dan", http.StatusServiceUnavailable)
	assert.Contains(t, caller{t, url, "ann", legacy}.call("crm-find").body, exactResult)
	assert.Empty(t, g.logged())

	first.hangUp()
	receive(t, ended)
	caller{t, url, "dan", legacy}.listen()
}

// onePipe is a listener with one connection, which has no buffer.
type onePipe struct{ net.Conn }

func (l *onePipe) Accept() (net.Conn, error) {
	conn := l.Conn
	if l.Conn = nil; conn == nil {
		return nil, errors.ErrUnsupported
	}
	return conn, nil
}
func (*onePipe) Close() error   { return nil }
func (*onePipe) Addr() net.Addr { return &net.UnixAddr{} }

func TestAStreamWhoseClientStopsReadingIsDropped(t *testing.T) {
	eachEra(t, func(t *testing.T, version string) {
		for _, readFor := range []time.Duration{0, 5 * time.Minute} {
			synctest.Test(t, func(t *testing.T) {
				h, ended := front.NewHandler(newGateway().options()), make(chan time.Time, 1)
				client, conn := net.Pipe()
				defer client.Close()
				server := http.Server{ReadTimeout: time.Second, WriteTimeout: time.Second}
				server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					h.ServeHTTP(w, r)
					ended <- time.Now()
				})
				require.ErrorIs(t, server.Serve(&onePipe{conn}), errors.ErrUnsupported)

				ann := caller{t, "http://localhost/acme", "ann", version}
				r := ann.raw(http.MethodGet, "")
				if version == modern {
					r = ann.message("1", "subscriptions/listen", listenToAll)
				}
				require.NoError(t, r.Write(client))
				stopped := time.Now().Add(readFor)
				for lines := bufio.NewScanner(client); time.Now().Before(stopped); {
					require.True(t, lines.Scan(), "a client that reads keeps its stream")
				}
				assert.WithinRange(t, <-ended, stopped.Add(30*time.Second), stopped.Add(45*time.Second))
			})
		}
	})
}

func TestAClientThatStopsReadingAReplyIsDropped(t *testing.T) {
	for name, c := range map[string]struct{ writeTimeout, readFor, droppedAfter time.Duration }{
		"at once":                 {0, 0, 30 * time.Second},
		"after reading slowly":    {0, 80 * time.Second, 110 * time.Second},
		"by the server's timeout": {time.Hour, 0, time.Hour},
	} {
		synctest.Test(t, func(t *testing.T) {
			g := newGateway()
			g.tools["ann"] = manyTools(5000)
			h, ended := front.NewHandler(g.options()), make(chan time.Time, 1)
			client, conn := net.Pipe()
			defer client.Close()
			server := http.Server{WriteTimeout: c.writeTimeout, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				h.ServeHTTP(w, r)
				ended <- time.Now()
			})}
			require.ErrorIs(t, server.Serve(&onePipe{conn}), errors.ErrUnsupported)

			began := time.Now()
			require.NoError(t, caller{t, "http://localhost/acme", "ann", legacy}.message("1", "tools/list").Write(client))
			for time.Since(began) < c.readFor {
				time.Sleep(20 * time.Second)
				_, err := io.CopyN(io.Discard, client, 100<<10)
				require.NoError(t, err, name)
			}
			assert.Equal(t, c.droppedAfter, (<-ended).Sub(began), name)
		})
	}
}

func TestAnOutageDoesNotFloodTheLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGateway()
		g.down = true
		h := front.NewHandler(g.options())
		linesAfter := func(requests int) int {
			for range requests {
				w := httptest.NewRecorder()
				h.ServeHTTP(w, caller{t, "/acme", "nobody", legacy}.message("1", "ping"))
				require.Equal(t, http.StatusServiceUnavailable, w.Code)
			}
			return strings.Count(g.logged(), errStore.Error())
		}
		assert.Equal(t, 10, linesAfter(100))
		time.Sleep(time.Second)
		assert.Equal(t, 11, linesAfter(100))
	})
}
