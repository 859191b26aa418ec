// Package rounds_test proves events and questions, between each kind of service and each kind of client.
package rounds_test

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/upstream"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	book  = "hotel-book"
	token = "plain-old-hotel-words"
	tools = `{"tools":[{"name":"book","inputSchema":{"type":"object","properties":{"nights":{"type":"integer"}}}}]}`

	whichRoom = `{"method":"elicitation/create","params":{"message":"Which room?","requestedSchema":{"type":"object","properties":{"room":{"type":"string"}}}}}`
	suite     = `{"action":"accept","content":{"room":"suite"}}`
	declined  = `{"action":"decline"}`
	elicits   = `{"elicitation":{"form":{},"url":{}}}`
)

func secrets(context.Context, string, string) (string, error) { return token, nil }

// A visit is one tools/call at the hotel's server.
type visit struct {
	ctx     context.Context
	server  *hotel
	w       http.ResponseWriter
	Answers map[string]json.RawMessage              `json:"inputResponses"`
	State   string                                  `json:"requestState"`
	Meta    struct{ ProgressToken json.RawMessage } `json:"_meta"`
}

// send writes a message with these members.
func (v *visit) send(members string) {
	fmt.Fprintf(v.w, "data: {\"jsonrpc\":\"2.0\",%s}\n\n", members)
	v.w.(http.Flusher).Flush()
}

func (v *visit) progress(done int, message string) {
	v.send(fmt.Sprintf(`"method":"notifications/progress","params":{"progressToken":%s,"progress":%d,"message":%q}`, v.Meta.ProgressToken, done, message))
}

func (v *visit) log(data string) {
	v.send(`"method":"notifications/message","params":{"level":"info","data":` + data + `}`)
}

// ask sends a request of the server's, and returns its result or error, or "" if the call ends first.
func (v *visit) ask(question string) string {
	v.send(`"id":"` + rand.Text() + `",` + question[1:len(question)-1])
	select {
	case answer := <-v.server.answers:
		return answer
	case <-v.ctx.Done():
		return ""
	}
}

func text(s string) string { return fmt.Sprintf(`"result":{"content":[{"type":"text","text":%q}]}`, s) }

func needs(state, question string) string {
	return fmt.Sprintf(`"result":{"resultType":"input_required","requestState":%q,"inputRequests":{"room":%s}}`, state, question)
}

// A hotel is an MCP server with the tool "book", behind two replicas of a gateway.
type hotel struct {
	*fixture.Fixture
	other   *fixture.Replica
	caller  access.Caller
	version string
	answers chan string

	mu     sync.Mutex
	script func(*visit) string
	visits int
	// told holds the answers to its requests.
	told string
}

// newHotel starts one that speaks a version. The script returns the result or error member of each answer.
func newHotel(t *testing.T, version string, opts mcpgov.Options, script func(*visit) string) *hotel {
	h := &hotel{version: version, script: script, answers: make(chan string, 8)}
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	if opts.Store == nil {
		opts.Store = memory.New()
	}
	opts.Secrets = secrets
	h.Fixture, h.other = fixture.NewWith(t, opts), fixture.NewReplica(t, opts)
	h.caller = access.Caller{Tenant: fixture.Tenant, KeyID: h.Key.ID}
	h.publish(server.URL + "/mcp")
	return h
}

func (h *hotel) publish(url string) {
	t := h.T
	api, err := upstream.Import([]byte(tools))
	require.NoError(t, err)
	fixture.Put(t, h.Config.Targets(), mapping.Target{Name: "hotel", URL: url})
	fixture.Put(t, h.Config.AuthProfiles(), mapping.AuthProfile{Name: "hotel", Type: mapping.Bearer, Secret: "hotel", Targets: []string{"hotel"}})
	fixture.Put(t, h.Config.Mappings(), mapping.Mapping{Name: "hotel", API: api, Relay: []mapping.Relay{mapping.Elicitation}})
	fixture.Put(t, h.Config.Toolsets(), toolset.Toolset{
		Name: "hotel", Clients: []toolset.Assignment{{Client: "helpdesk"}},
		Mappings: []toolset.Binding{{Mapping: "hotel", Target: "hotel", Auth: "hotel", Include: []string{toolset.AllEndpoints}}},
	})
}

// asking starts a hotel that asks for a room in its version's way, and then books it.
func asking(t *testing.T, version string, opts mcpgov.Options) *hotel {
	return newHotel(t, version, opts, func(v *visit) string {
		answer := string(v.Answers["room"])
		switch {
		case version == fixture.Legacy:
			answer = v.ask(whichRoom)
		case answer == "" || v.State != "the hotel's own":
			return needs("the hotel's own", whichRoom)
		}
		v.progress(1, "booking")
		return text("booked " + answer)
	})
}

// inBothVersions runs a test with a server that blocks while it asks, and with one that wants the call again.
func inBothVersions(t *testing.T, test func(t *testing.T, version string)) {
	t.Parallel()
	for _, version := range []string{fixture.Legacy, fixture.Modern} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			test(t, version)
		})
	}
}

func (h *hotel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var m struct {
		ID, Result, Error json.RawMessage
		Method            string
		Params            visit
	}
	if r.Method != http.MethodPost || json.NewDecoder(r.Body).Decode(&m) != nil {
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	}
	if m.Method == "" {
		h.mu.Lock()
		h.told += string(m.Result)
		h.mu.Unlock()
		h.answers <- string(m.Result) + string(m.Error)
	}
	if m.Method == "" || m.ID == nil {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	v, answer := &m.Params, `"error":{"code":-32601,"message":"no such method"}`
	v.ctx, v.server, v.w = r.Context(), h, w
	switch {
	case m.Method == "initialize" && h.version == fixture.Legacy:
		w.Header().Set("Mcp-Session-Id", "one")
		answer = `"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}}}`
	case m.Method == "server/discover":
		answer = `"result":{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`
	case m.Method == "tools/list":
		answer = `"result":` + tools
	case m.Method == "tools/call":
		h.mu.Lock()
		h.visits++
		h.mu.Unlock()
		answer = h.script(v)
	}
	v.send(fmt.Sprintf(`"id":%s,%s`, m.ID, answer))
}

func (h *hotel) visited() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.visits
}

func (h *hotel) wasTold() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.told
}

func (h *hotel) editMapping(change func(*mapping.Mapping)) {
	fixture.Edit(h.T, h.Config.Mappings(), "hotel", change)
}

func (h *hotel) setPolicy(p access.Policy) {
	p.Name = "bookings"
	fixture.Put(h.T, h.Config.Policies(), p)
	fixture.Edit(h.T, h.Config.Toolsets(), "hotel", func(s *toolset.Toolset) { s.Mappings[0].Policy = p.Name })
}

// outcomes returns those of the audit records, oldest first.
func (h *hotel) outcomes() (outcomes []payloadlog.Outcome) {
	for _, r := range slices.Backward(h.Records()) {
		outcomes = append(outcomes, r.Outcome)
	}
	return outcomes
}

// call is the client that can be asked while its call runs.
func (h *hotel) call(r mcpgov.Request) *mcpgov.Result {
	h.T.Helper()
	if r.Tool == "" {
		r.Tool = book
	}
	result, err := h.Call(h.T.Context(), h.caller, r)
	require.NoError(h.T, err)
	return result
}

// answering returns a request whose questions are answered by what answer returns for their params.
func answering(answer func(params string) string) mcpgov.Request {
	return mcpgov.Request{Capabilities: json.RawMessage(elicits), Answer: func(_ context.Context, _ string, params json.RawMessage) (json.RawMessage, error) {
		return json.RawMessage(answer(string(params))), nil
	}}
}

func always(answer string) mcpgov.Request { return answering(func(string) string { return answer }) }

// allOf returns all that a result holds.
func allOf(r *mcpgov.Result) string { return fmt.Sprintf("%s %s %s", r.Text, r.Structured, r.Content) }

// A round is a request of a client of 2026-07-28, which repeats a call to answer its questions.
type round struct {
	client                fixture.Client
	tool, arguments, can  string
	state, inputResponses string
}

func (h *hotel) first() round {
	return round{client: h.Client, tool: book, arguments: `{"nights":2}`, can: elicits}
}

// at returns the round for another replica.
func (r round) at(replica *fixture.Replica) round {
	r.client.URL = replica.Base + fixture.Tenant
	return r
}

// A reply is what a round got.
type reply struct {
	round  round
	body   string
	Result struct {
		ResultType, RequestState string
		InputRequests            map[string]json.RawMessage
		IsError                  bool
	}
	Error struct {
		Code int
		Data json.RawMessage
	}
}

func (r round) request() *http.Request {
	params := fmt.Sprintf(`{"name":%q,"arguments":%s,"_meta":{"progressToken":7,%q:%q,%q:%s}`,
		r.tool, r.arguments, mcp.MetaKeyProtocolVersion, fixture.Modern, mcp.MetaKeyClientCapabilities, r.can)
	if r.state != "" {
		params += fmt.Sprintf(`,"requestState":%q`, r.state)
	}
	if r.inputResponses != "" {
		params += `,"inputResponses":` + r.inputResponses
	}
	return r.client.Speaking(fixture.Modern).With("Mcp-Method", "tools/call").With("Mcp-Name", r.tool).
		Raw(http.MethodPost, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":`+params+`}}`)
}

func (r round) send() reply {
	r.client.T.Helper()
	return r.got(r.client.Do(r.request()).Body)
}

func (r round) got(body string) reply {
	r.client.T.Helper()
	got := reply{round: r, body: body}
	last := got.body
	for lines := bufio.NewScanner(strings.NewReader(got.body)); lines.Scan(); {
		if data, ok := strings.CutPrefix(lines.Text(), "data: "); ok {
			last = data
		}
	}
	require.NoError(r.client.T, json.Unmarshal([]byte(last), &got), got.body)
	return got
}

// answered returns the round that gives an answer to the reply's one question.
func (r reply) answered(answer string) round {
	next := r.round
	next.client.T.Helper()
	require.Equal(next.client.T, "input_required", r.Result.ResultType, r.body)
	require.Len(next.client.T, r.Result.InputRequests, 1)
	for name := range r.Result.InputRequests {
		next.state, next.inputResponses = r.Result.RequestState, fmt.Sprintf(`{%q:%s}`, name, answer)
	}
	return next
}
