package front_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/front"
	"github.com/mcpgov/mcpgov/internal/front/session"
	"github.com/mcpgov/mcpgov/internal/serve"
	"github.com/mcpgov/mcpgov/internal/serve/mailbox"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/store"
)

// A script is the text with which a call is answered.
type script func(context.Context, serve.Request) string

// A performingView is a caller's own view, with every call run by a script.
type performingView struct {
	front.View
	script script
}

func (v performingView) Call(ctx context.Context, r serve.Request) (*serve.Result, error) {
	return &serve.Result{Text: v.script(ctx, r)}, nil
}

func (s script) options(g *gateway) front.HandlerOptions {
	opts := g.options()
	opts.Open = func(r *http.Request, _, _ string) (front.View, error) {
		view, err := g.open(keyOf(r))
		return performingView{view, s}, err
	}
	return opts
}

func (s script) start(t *testing.T, g *gateway) string {
	return startHandler(t, front.NewHandler(s.options(g)))
}

// asking puts a question to the client, and reports what came of it.
func asking(method, params string) script {
	return func(ctx context.Context, r serve.Request) string {
		if r.Ask == nil {
			return "cannot ask"
		}
		result, err := r.Ask(ctx, source.Question{Method: method, Params: []byte(params)})
		if refused, ok := errors.AsType[*source.RPCError](err); ok {
			return fmt.Sprint("refused ", refused.Code, " ", refused.Message)
		} else if err != nil {
			return err.Error()
		}
		return string(result)
	}
}

// question begins a call, and returns its stream and the first request on it.
func (c connection) question() (listener, event) {
	l := stream(c.t, c.within(c.message("1", "tools/call", `"name":"any"`)))
	return l, l.next()
}

func (c connection) reply(to event, member string) int {
	return c.post(`{"jsonrpc":"2.0","id":` + string(to.ID) + `,` + member + `}`).status
}

func textOf(t *testing.T, e event) string {
	var result struct{ Content []struct{ Text string } }
	require.NoError(t, json.Unmarshal(e.Result, &result))
	return result.Content[0].Text
}

func TestQuestionIsAnsweredOnceAtAnyReplicaByItsSessionAlone(t *testing.T) {
	g, s := newGateway(), asking("roots/list", "")
	a, b := s.start(t, g), s.start(t, g)
	ann := caller{t, a, "ann", legacy}.connect(`{"roots":{}}`)
	bob := caller{t, a, "bob", legacy}.connect(`{"roots":{}}`)
	const forged, result = `"result":{"roots":[]}`, `{"roots":[],"_meta":{"n":9007199254740993}}`
	for _, url := range []string{a, b} {
		l, q := ann.question()
		require.Equal(t, "roots/list", q.Method)
		for _, other := range []connection{bob, ann.connect(`{"roots":{}}`), {ann.caller, ""}} {
			assert.Equal(t, http.StatusBadRequest, other.at(url).reply(q, forged))
		}
		assert.Equal(t, http.StatusNotFound, connection{bob.caller, ann.id}.reply(q, forged))
		for _, malformed := range []string{`"result":null`, `"result":[]`, `"error":"no"`} {
			assert.Equal(t, http.StatusBadRequest, ann.at(url).reply(q, malformed), malformed)
		}

		require.Equal(t, http.StatusAccepted, ann.at(url).reply(q, `"result":`+result))
		assert.Equal(t, http.StatusBadRequest, ann.at(url).reply(q, forged))
		assert.Equal(t, result, textOf(t, l.next()))
	}
	l, q := ann.question()
	require.Equal(t, http.StatusAccepted, ann.at(b).reply(q, `"error":{"code":-1,"message":"No."}`))
	assert.Equal(t, "refused -1 No.", textOf(t, l.next()))

	left, err := g.state.Scan(t.Context(), "acme", "", store.Page{})
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestClientIsAskedOnlyIfItHasASessionACapabilityAndAStream(t *testing.T) {
	ann := caller{t, asking("roots/list", "").start(t, newGateway()), "ann", legacy}
	able := ann.connect(`{"roots":{}}`)
	jsonOnly := able.within(able.message("1", "tools/call", `"name":"any"`))
	jsonOnly.Header.Set("Accept", "application/json")
	for _, got := range []answer{ann.call("any"), ann.connect("{}").send("1", "tools/call", `"name":"any"`), do(t, jsonOnly)} {
		assert.Equal(t, "cannot ask", got.Result.Content[0].Text)
	}
}

func TestQuestionThatOutlivesItsCallIsCancelledAtTheClient(t *testing.T) {
	finish := make(chan struct{})
	s := script(func(ctx context.Context, r serve.Request) string {
		go asking("roots/list", "")(context.WithoutCancel(ctx), r)
		select {
		case <-finish:
		case <-ctx.Done():
		}
		return "did without"
	})
	ann := caller{t, s.start(t, newGateway()), "ann", legacy}.connect(`{"roots":{}}`)
	l, q := ann.question()
	close(finish)
	cancelled := l.next()
	assert.EqualValues(t, mcp.MethodNotificationCancelled, cancelled.Method)
	assert.Equal(t, q.ID, cancelled.Params.RequestID)
	assert.Equal(t, "did without", textOf(t, l.next()))
	assert.Equal(t, http.StatusBadRequest, ann.reply(q, `"result":{}`))
}

func TestElicitationByURLHasAnID(t *testing.T) {
	for params, want := range map[string]string{
		`{ "mode":"url","url":"https://a.example"}`:                    `^\w{26}$`,
		`{"mode":"url","url":"https://a.example","elicitationId":"e"}`: `^e$`,
		`{"message":"Name?"}`:                                          `^$`,
	} {
		ann := caller{t, asking("elicitation/create", params).start(t, newGateway()), "ann", legacy}
		l, q := ann.connect(`{"elicitation":{"form":{},"url":{}}}`).question()
		assert.Regexp(t, want, q.Params.ElicitationID)
		l.hangUp()
	}
}

type helpful struct{ agreeing }

func (helpful) ListRoots(context.Context, mcp.ListRootsRequest) (*mcp.ListRootsResult, error) {
	return &mcp.ListRootsResult{Roots: []mcp.Root{{URI: "file:///work"}}}, nil
}

func (helpful) CreateMessage(_ context.Context, r mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) {
	return &mcp.CreateMessageResult{Model: "m", SamplingMessage: mcp.SamplingMessage{Role: mcp.RoleAssistant, Content: mcp.NewTextContent(r.SystemPrompt)}}, nil
}

func TestEitherFrontPutsEachKindOfQuestionToARealClient(t *testing.T) {
	for want, s := range map[string]script{
		`{"action":"accept"}`:                asking("elicitation/create", `{"message":"Sure?","requestedSchema":{"type":"object","properties":{}}}`),
		`{"roots":[{"uri":"file:///work"}]}`: asking("roots/list", ""),
		`{"model":"m","role":"assistant","content":{"type":"text","text":"Hi"}}`: asking("sampling/createMessage", `{"messages":[],"systemPrompt":"Hi","maxTokens":5}`),
	} {
		g, host := newGateway(), server.NewMCPServer("host", "1")
		front.Attach(host, func(context.Context) (front.View, error) {
			view, err := g.open("ann")
			return performingView{view, s}, err
		}, g.logger(), nil)
		t.Cleanup(func() { close(g.closed) })
		for _, url := range []string{s.start(t, g), serveHost(t, host, false)} {
			c := annsClient(t, url, legacy, client.WithElicitationHandler(helpful{}), client.WithRootsHandler(helpful{}), client.WithSamplingHandler(helpful{}))
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			result, err := c.CallTool(ctx, mcp.CallToolRequest{Params: mcp.CallToolParams{Name: "any"}})
			cancel()
			require.NoError(t, err, want)
			assert.JSONEq(t, want, mcp.GetTextFromContent(result.Content[0]))
		}
	}
}

// A countedState counts the calls that read it.
type countedState struct {
	store.State
	reads atomic.Int64
}

func (s *countedState) Load(ctx context.Context, tenant, key string) (store.Entry, error) {
	s.reads.Add(1)
	return s.State.Load(ctx, tenant, key)
}

func TestOnlyALongCallAsksTheStoreAndItsStreamIsKeptAlive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGateway()
		var lasts time.Duration
		opts := script(func(_ context.Context, r serve.Request) string {
			r.Notify(source.Progress{Done: 1})
			time.Sleep(lasts)
			return "done"
		}).options(g)
		state := &countedState{State: g.state}
		opts.Mailbox = mailbox.New(state, nil)
		h, ann := front.NewHandler(opts), connection{caller{t, "/acme", "ann", legacy}, ""}
		send := func(method, params string) *httptest.ResponseRecorder {
			w := httptest.NewRecorder()
			h.ServeHTTP(w, ann.within(ann.message("1", method, params)))
			return w
		}
		ann.id = send("initialize", `"protocolVersion":"2025-11-25","capabilities":{"roots":{}}`).Header().Get(mcp.HeaderSessionID)

		lasts = 450 * time.Millisecond
		for range 10 {
			assert.Equal(t, "application/json", send("tools/call", `"name":"any"`).Header().Get("Content-Type"))
		}
		assert.Zero(t, state.reads.Load())

		lasts = 40 * time.Second
		assert.Equal(t, 2, strings.Count(send("tools/call", `"name":"any","_meta":{"progressToken":1}`).Body.String(), ": keep-alive\n\n"))
		assert.NotZero(t, state.reads.Load())
	})
}

func TestClientThatWritesToItsSessionsTooOftenSlowsOnlyItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		keeper := session.NewKeeper(mailbox.New(newGateway().state, nil))
		end := func(key string) error { return keeper.Begin(&view{key: key}, legacy, 0).End(t.Context()) }
		for range 2000 {
			require.NoError(t, end("ann"))
		}
		require.ErrorIs(t, end("ann"), session.ErrTooOften)
		require.NoError(t, end("bob"))
		time.Sleep(time.Second)
		require.NoError(t, end("ann"))
	})
}
