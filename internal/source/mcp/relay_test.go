package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/source"
)

// A peer is a client that keeps what it is told, and answers as ask does.
type peer struct {
	events chan source.Event
	ask    func(context.Context, source.Question) (json.RawMessage, error)
}

func (p *peer) Notify(e source.Event) {
	if _, forTheGateway := e.(source.SessionBegan); !forTheGateway {
		p.events <- e
	}
}

func (p *peer) Ask(ctx context.Context, q source.Question) (json.RawMessage, error) {
	return p.ask(ctx, q)
}

func (s *Server) withPeer(client source.Client) *peer {
	p := &peer{events: make(chan source.Event, 16)}
	s.Peer, s.Client = p, client
	return p
}

func receive[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(time.Minute):
		t.Error("nothing came")
	}
	return value
}

// await returns once the server has been sent the text.
func (s *script) await(t *testing.T, text string) {
	t.Helper()
	assert.Eventually(t, func() bool { return s.count(text) == 1 }, time.Minute, time.Millisecond, text)
}

func event(method, params string) string {
	return `data: {"method":"` + method + `","params":` + params + "}\n\n"
}

func question(id int, method string) string {
	return fmt.Sprintf(`data: {"id":%d,"method":%q,"params":{}}`+"\n\n", id, method)
}

// withoutStream is a server that has no stream of its own.
func withoutStream(answer func(http.ResponseWriter, *http.Request, message)) func(http.ResponseWriter, *http.Request, message) {
	return func(w http.ResponseWriter, r *http.Request, m message) {
		if r.Method == http.MethodGet {
			http.NotFound(w, r)
		} else {
			answer(w, r, m)
		}
	}
}

func TestEventsPassAsTheyHappenAndWhileAQuestionIsOpen(t *testing.T) {
	var s *script
	s = newScript(t, withoutStream(func(w http.ResponseWriter, _ *http.Request, m message) {
		var p params
		assert.NoError(t, json.Unmarshal(m.Params, &p))
		stream(w, question(7, "sampling/createMessage")+event(methodProgress, `{"progressToken":"another call's","progress":9}`)+
			event(methodProgress, fmt.Sprintf(`{"progressToken":%d,"progress":1,"total":2,"message":"Half"}`, p.Meta.ProgressToken))+
			event(methodLog, `{"level":"info","logger":"db","data":{"n":1.10}}`))
		s.await(t, `"id":7,"result":{"n":1.10}`)
		stream(w, "data: "+result(m, done)+"\n\n")
	}))
	client := s.withPeer(source.Client{Can: source.Samples, LogLevel: "info"})
	client.ask = func(_ context.Context, q source.Question) (json.RawMessage, error) {
		assert.Equal(t, "sampling/createMessage", q.Method)
		assert.Equal(t, source.Progress{Done: 1, Total: 2, Message: "Half"}, receive(t, client.events))
		assert.Equal(t, source.LogLine{Level: "info", Logger: "db", Data: json.RawMessage(`{"n":1.10}`)}, receive(t, client.events))
		return json.RawMessage(`{"n":1.10}`), nil
	}
	require.NoError(t, s.call(t.Context()))
	assert.Equal(t, []int{1, 1}, []int{s.count(`"capabilities":{"sampling":{}}`), s.count("logging/setLevel")})
}

func TestAClientsRefusalGoesToTheServerAndAnyOtherErrorStopsTheCall(t *testing.T) {
	var s *script
	s = newScript(t, func(w http.ResponseWriter, r *http.Request, _ message) {
		stream(w, question(7, "refused"))
		s.await(t, `"id":7,"error":{"code":-1,"message":"No"}`)
		stream(w, question(8, "failed"))
		<-r.Context().Done()
	})
	gone := errors.New("gone")
	s.withPeer(source.Client{}).ask = func(_ context.Context, q source.Question) (json.RawMessage, error) {
		return nil, map[string]error{"refused": &source.RPCError{Code: -1, Message: "No"}, "failed": gone}[q.Method]
	}
	require.ErrorIs(t, s.call(t.Context()), gone)
	s.pool.background.Wait()
	assert.Equal(t, []int{1, 1}, []int{s.count(methodCancelled), s.count(`"id":8,"error"`)})
}

func TestAServerCanWithdrawAQuestionAndAskOnlySoMany(t *testing.T) {
	var s *script
	ended := make(chan struct{}, maxQuestions)
	s = newScript(t, func(w http.ResponseWriter, _ *http.Request, m message) {
		for id := range maxQuestions + 1 {
			stream(w, question(100+id, "elicitation/create"))
		}
		s.await(t, fmt.Sprintf(`"id":%d,"error"`, 100+maxQuestions))
		stream(w, event(methodCancelled, `{"requestId":100}`))
		receive(t, ended)
		stream(w, "data: "+result(m, done)+"\n\n")
	})
	s.withPeer(source.Client{}).ask = func(ctx context.Context, _ source.Question) (json.RawMessage, error) {
		<-ctx.Done()
		ended <- struct{}{}
		return nil, ctx.Err()
	}
	require.NoError(t, s.call(t.Context()))
	assert.Len(t, ended, maxQuestions-1, "none outlasts the call")
	s.pool.background.Wait()
	assert.Zero(t, s.count(`"id":100,`))
}

// withStream is a server that sends what it is given on the session's stream, where "" ends that.
func withStream(news <-chan string, answer func(http.ResponseWriter, *http.Request, message)) func(http.ResponseWriter, *http.Request, message) {
	return func(w http.ResponseWriter, r *http.Request, m message) {
		if r.Method != http.MethodGet {
			answer(w, r, m)
			return
		}
		for events := ": open\n\n"; events != ""; {
			stream(w, events)
			select {
			case events = <-news:
			case <-r.Context().Done():
				return
			}
		}
	}
}

func TestTheSessionsStreamIsHeldOnlyWhileACallMayNeedIt(t *testing.T) {
	var s *script
	news := make(chan string)
	s = newScript(t, withStream(news, func(w http.ResponseWriter, r *http.Request, m message) {
		if s.count("tools/call") > 1 {
			news <- event(methodLog, `{"level":"info","data":1}`) + question(7, "roots/list")
			s.await(t, `"id":7,"result":{"roots":[]}`)
		}
		succeed(w, r, m)
	}))
	s.withPeer(source.Client{})
	require.NoError(t, s.call(t.Context()))
	require.Zero(t, s.count("GET"))

	client := s.withPeer(source.Client{Can: source.ListsRoots, LogLevel: "debug"})
	client.ask = func(context.Context, source.Question) (json.RawMessage, error) {
		return json.RawMessage(`{"roots":[]}`), nil
	}
	require.NoError(t, s.call(t.Context()))
	assert.Len(t, client.events, 1)
	assert.Nil(t, s.pool.slots[slotKey{"acme", s.Key}].session.Load().news.reader)
}

func TestACallOfAConnectionOpensNoStreamForLogLines(t *testing.T) {
	s := newScript(t, withStream(nil, succeed))
	s.withPeer(source.Client{Session: "one", LogLevel: "debug"})
	require.NoError(t, s.call(t.Context()))
	s.age(t, takeOverTime)
	var sent []string
	do := s.Do
	s.Do = func(r *http.Request) (*http.Response, error) {
		sent = append(sent, r.Method)
		return do(r)
	}
	require.NoError(t, s.call(t.Context()))
	assert.Equal(t, []string{http.MethodPost}, sent)
}

// askedBeforeTheAnswer is a server that asks on the session's stream, and answers a call once its client has that question.
func askedBeforeTheAnswer(t *testing.T, method string) (_ *script, asked chan<- struct{}) {
	news, arrived := make(chan string), make(chan struct{}, 1)
	return newScript(t, withStream(news, func(w http.ResponseWriter, r *http.Request, m message) {
		if m.Method == methodCallTool {
			news <- question(7, method)
			receive(t, arrived)
		}
		succeed(w, r, m)
	})), arrived
}

func TestRootsAreListedThoughTheCallThatWasAskedHasItsAnswer(t *testing.T) {
	s, asked := askedBeforeTheAnswer(t, "roots/list")
	ended := make(chan error, 1)
	s.withPeer(source.Client{Can: source.ListsRoots}).ask = func(ctx context.Context, _ source.Question) (json.RawMessage, error) {
		s.pool.mu.Lock()
		session := s.pool.slots[slotKey{"acme", s.Key}].session.Load()
		s.pool.mu.Unlock()
		asked <- struct{}{}
		assert.Eventually(t, func() bool { return len(session.news.inOrder()) == 0 }, time.Minute, time.Millisecond, "the call is ending")
		ended <- ctx.Err()
		return json.RawMessage(`{"roots":[]}`), ctx.Err()
	}
	s.pool.rootsTimeout = time.Minute
	require.NoError(t, s.call(t.Context()))
	require.NoError(t, receive(t, ended))
	assert.Equal(t, 1, s.count(`"id":7,"result":{"roots":[]}`))
}

func TestAQuestionThatOutlastsACallGoesToTheClientsOwnStream(t *testing.T) {
	s, asked := askedBeforeTheAnswer(t, "elicitation/create")
	require.NoError(t, s.callOn(t.Context(), s.pool, "resources/read"))
	l := listen(t, s.pool, s.Server)
	l.ask = func(context.Context, source.Question) (json.RawMessage, error) {
		return json.RawMessage(`{"action":"accept"}`), nil
	}
	receive(t, l.accepted)
	s.withPeer(source.Client{Can: source.ElicitsForms}).ask = func(ctx context.Context, _ source.Question) (json.RawMessage, error) {
		asked <- struct{}{}
		<-ctx.Done()
		return nil, ctx.Err()
	}
	require.NoError(t, s.call(t.Context()))
	s.await(t, `"id":7,"result":{"action":"accept"}`)
	l.end(t, nil)
	assert.Zero(t, s.count(`"id":7,"error"`))
}

func TestAServerWithNoStreamIsAskedForItOnceAndKeepsItsSession(t *testing.T) {
	s := newScript(t, withoutStream(succeed))
	s.withPeer(source.Client{Can: source.ListsRoots})
	require.ErrorIs(t, receive(t, listen(t, s.pool, s.Server, "a:1").ended), source.ErrNoNews)
	require.NoError(t, s.call(t.Context()))
	assert.Equal(t, []int{1, 1}, []int{s.count("GET"), s.count(`"initialize"`)})
}

func TestAStreamThatBreaksAfterAnEventIDIsTakenUpAgain(t *testing.T) {
	var s *script
	s = newScript(t, func(w http.ResponseWriter, r *http.Request, _ message) {
		switch {
		case r.Method == http.MethodPost:
			stream(w, "id: 7\ndata:\n\nid: 8\ndata: {")
			panic(http.ErrAbortHandler)
		case s.count("GET") == 1:
			w.WriteHeader(http.StatusConflict)
		default:
			assert.Equal(t, "7", r.Header.Get("Last-Event-Id"))
			stream(w, `data: {"id":2,"result":`+done+"}\n\n")
		}
	})
	s.write = true
	require.NoError(t, s.call(t.Context()))
	assert.Equal(t, 1, s.count("tools/call"))
}

func TestEventsAreReadAsTheirStandardSays(t *testing.T) {
	const text = "\uFEFFdata: a\r\rid: 1\r\ndata: b\r\ndata:c\r\n\r\nid: x\x00\nretry: 5\nretry: soon\ndata: d\n\nid: 2\ndata: cut"
	for _, body := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
		var point resumePoint
		var got []string
		for data, err := range events(body, math.MaxInt, &point) {
			require.NoError(t, err)
			got = append(got, string(data))
		}
		assert.Equal(t, []string{"a\n", "b\nc\n", "d\n"}, got)
		assert.Equal(t, resumePoint{"1", 5 * time.Millisecond}, point)
	}
}

// statelessServer leaves all but discovery to answer.
func statelessServer(t *testing.T, answer func(http.ResponseWriter, *http.Request, message)) (*Pool, Server) {
	return serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var m message
		body, _ := io.ReadAll(r.Body)
		switch _ = json.Unmarshal(body, &m); m.Method {
		case methodInitialize:
			w.WriteHeader(http.StatusBadRequest)
		case "server/discover":
			_, _ = io.WriteString(w, result(m, `{"supportedVersions":["2026-07-28"],"capabilities":{"resources":{}}}`))
		default:
			answer(w, r, m)
		}
	}))
}

func TestAStatelessServerIsToldOfTheClientAndOfItsAnswers(t *testing.T) {
	pool, s := statelessServer(t, func(w http.ResponseWriter, r *http.Request, m message) {
		assert.Equal(t, "a:b", r.Header.Get("Mcp-Name"))
		assert.JSONEq(t, `{"uri":"a:b","inputResponses":{"q":{}},"requestState":"one","_meta":{"progressToken":3,
			"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientInfo":`+clientInfo+`,
			"io.modelcontextprotocol/clientCapabilities":{"roots":{}},"io.modelcontextprotocol/logLevel":"error"}}`, string(m.Params))
		_, _ = io.WriteString(w, result(m, `{"resultType":"input_required","requestState":"two","inputRequests":{"r":{"method":"roots/list"}}}`))
	})
	s.withPeer(source.Client{Can: source.ListsRoots, LogLevel: "error"})
	raw, err := pool.Call(t.Context(), s, "resources/read", params{URI: "a:b", State: "one", Answers: map[string]json.RawMessage{"q": []byte(`{}`)}}, false)
	require.NoError(t, err)
	input, err := readInput(raw)
	require.NoError(t, err)
	assert.Equal(t, &source.InputRequired{State: "two", Questions: map[string]source.Question{"r": {Method: "roots/list"}}}, input)

	input, err = readInput([]byte(`{"content":[{"type":"text","text":"input_required"}]}`))
	assert.True(t, input == nil && err == nil)
	_, err = readInput([]byte(`{"resultType":"input_required"}`))
	assert.Error(t, err)
}

func TestOnlyAReadIsRepeatedWhenAStatelessServersStreamBreaks(t *testing.T) {
	for write, want := range map[bool]int{false: 2, true: 1} {
		calls := make(chan struct{}, 3)
		pool, s := statelessServer(t, func(w http.ResponseWriter, _ *http.Request, _ message) {
			calls <- struct{}{}
			stream(w, "id: 1\ndata:\n\n")
		})
		_, err := pool.Call(t.Context(), s, methodCallTool, params{}, write)
		require.ErrorIs(t, err, errCutShort)
		assert.Len(t, calls, want)
	}
}
