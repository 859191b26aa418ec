package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"
)

// A job does the nth piece of a server's work, checks the outcome, and returns the
// time that it took without the check. It reads replies into body.
type job func(ctx context.Context, n int, body *bytes.Buffer) (time.Duration, error)

// post returns how long the whole reply took to arrive.
func (p *process) post(ctx context.Context, path string, header http.Header, payload string, body *bytes.Buffer) (time.Duration, error) {
	return p.exchange(ctx, http.MethodPost, path, header, payload, body)
}

// A statusError is the HTTP status of a request that did not succeed.
type statusError int

func (e statusError) Error() string { return fmt.Sprint("status ", int(e)) }

// exchange is [process.post] for any method.
func (p *process) exchange(ctx context.Context, method, path string, header http.Header, payload string, body *bytes.Buffer) (time.Duration, error) {
	r, err := http.NewRequestWithContext(ctx, method, p.url+path, strings.NewReader(payload))
	if err != nil {
		return 0, err
	}
	r.Header = header
	r.Header.Set("Content-Type", "application/json")
	body.Reset()
	start := time.Now()
	response, err := p.client.Do(r)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if _, err := body.ReadFrom(response.Body); err != nil {
		return 0, err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return 0, wrong(statusError(response.StatusCode), body)
	}
	return time.Since(start), nil
}

// A message is an MCP request. With a tool it is a call, and without one a list.
type message struct {
	id, tenant           int
	key, tool, arguments string
}

func (p *process) send(ctx context.Context, m message, body *bytes.Buffer) (time.Duration, error) {
	header := http.Header{"Accept": {"application/json, text/event-stream"}}
	header.Set(mcp.HeaderProtocolVersion, p.protocol)
	if m.key != "" {
		header.Set("Authorization", "Bearer "+m.key)
		header.Set("X-Correlation-Id", fmt.Sprint("bench-", m.id))
	}
	method, members := mcp.MethodToolsList, []string{}
	if m.tool != "" {
		method, members = mcp.MethodToolsCall, append(members, `"name":"`+m.tool+`"`, `"arguments":`+m.arguments)
		p.calls.Add(1)
	}
	if p.protocol == mcp.ProtocolVersion20260728 {
		members = append(members, fmt.Sprintf(`"_meta":{%q:%q,%q:{}}`, mcp.MetaKeyProtocolVersion, p.protocol, mcp.MetaKeyClientCapabilities))
	}
	params := "{" + strings.Join(members, ",") + "}"
	for name, value := range mcp.StandardHeaders(p.protocol, method, []byte(params)) {
		header.Set(name, value)
	}
	payload := fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`, m.id, method, params)
	return p.post(ctx, "/mcp/"+tenantName(m.tenant), header, payload, body)
}

// wrong adds the start of a reply to what is wrong with it, if anything is.
func wrong(err error, body *bytes.Buffer) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("wrong reply: %w: %.500s", err, body)
}

type result struct {
	IsError bool `json:"isError"`
	Content []struct {
		Text string `json:"text"`
	} `json:"content"`
	Structured jsontext.Value `json:"structuredContent"`
	Tools      []struct {
		Name        string         `json:"name"`
		InputSchema jsontext.Value `json:"inputSchema"`
	} `json:"tools"`
}

func decode(body []byte, id int) (*result, error) {
	var reply struct {
		ID     int     `json:"id"`
		Result *result `json:"result"`
	}
	if err := json.Unmarshal(body, &reply); err != nil {
		return nil, err
	}
	if reply.ID != id || reply.Result == nil {
		return nil, fmt.Errorf("not a result for request %d", id)
	}
	return reply.Result, nil
}

// A caller calls a server's tools, and knows what they must answer.
type caller struct {
	*process
	arguments string
	page      page
}

func newCaller(p *process) caller {
	c := caller{process: p, arguments: arguments, page: newPage(p.Body)}
	if p.Kind == gatewayKind {
		rename := renamer().Replace
		c.arguments, c.page = rename(c.arguments), page{rename(c.page.head), rename(c.page.tail)}
	}
	return c
}

// message returns the nth call.
func (c caller) message(n int) message {
	t := c.Layout.tool(n)
	m := message{id: n + 1, tenant: t.tenant, tool: t.name(), arguments: t.named(c.arguments)}
	if c.keys != nil {
		m.key = c.keys[t.tenant]
	}
	return m
}

// call is a [job].
func (c caller) call(ctx context.Context, n int, body *bytes.Buffer) (time.Duration, error) {
	t := c.Layout.tool(n)
	if c.Kind != proxyKind {
		return c.callWith(ctx, c.message(n), t, body)
	}
	took, err := c.post(ctx, t.path(), http.Header{}, c.arguments, body)
	if err == nil && body.String() != c.page.of(t) {
		err = wrong(errNotThePage, body)
	}
	return took, err
}

func (c caller) callWith(ctx context.Context, m message, t tool, body *bytes.Buffer) (time.Duration, error) {
	took, err := c.send(ctx, m, body)
	if err != nil {
		return 0, err
	}
	return took, wrong(checkCall(c.Kind, body.Bytes(), m.id, c.page.of(t)), body)
}

// callCut is a [job] for a tool whose page is over its result limit.
func (c caller) callCut(ctx context.Context, n int, body *bytes.Buffer) (time.Duration, error) {
	m := c.message(n)
	took, err := c.send(ctx, m, body)
	if err != nil {
		return 0, err
	}
	var envelope struct {
		Results    jsontext.Value `json:"results"`
		Provenance struct {
			Rest jsontext.Value `json:"rest"`
		} `json:"provenance"`
	}
	r, err := decode(body.Bytes(), m.id)
	if err == nil {
		err = json.Unmarshal(r.Structured, &envelope)
	}
	start, closed := strings.CutSuffix(string(envelope.Results), "}]}")
	if err == nil && (!closed || envelope.Provenance.Rest == nil || !strings.HasPrefix(c.page.of(c.Layout.tool(n)), start+"},")) {
		err = errors.New("not the first items of the page, with the rest held")
	}
	return took, wrong(err, body)
}

var errNotThePage = errors.New("not the backend's page for this tool")

func checkCall(kind Kind, body []byte, id int, want string) error {
	r, err := decode(body, id)
	switch {
	case err != nil:
		return err
	case r.IsError || len(r.Content) != 1:
		return errors.New("not a success with one block of text")
	case kind == gatewayKind:
		return checkEnvelope(r, want)
	case r.Content[0].Text != want:
		return errNotThePage
	}
	return nil
}

func checkEnvelope(r *result, want string) error {
	var envelope struct {
		Results    jsontext.Value    `json:"results"`
		Provenance map[string]string `json:"provenance"`
	}
	err := json.Unmarshal(r.Structured, &envelope)
	switch p := envelope.Provenance; {
	case err != nil:
		return err
	case string(envelope.Results) != want:
		return errNotThePage
	case r.Content[0].Text != string(r.Structured):
		return errors.New("the text and the structured content differ")
	case p["source"] != targetName || p["lastUpdated"] != lastUpdated || p["completeness"] != "complete" || p["executionId"] == "":
		return errors.New("the provenance is incomplete")
	}
	return nil
}

func checkOffline(body []byte, id int) error {
	r, err := decode(body, id)
	if err == nil && (!r.IsError || len(r.Content) != 1 || !strings.Contains(r.Content[0].Text, "offline")) {
		return errors.New("not the refusal of a quarantined tool")
	}
	return err
}

// A viewer lists tools, and must see all but one toolset.
type viewer struct {
	key    string
	hidden int
	// checked is a reply that has passed. Decoding each would cost more than serving it.
	checked atomic.Pointer[[]byte]
}

// lister returns a job in which the viewers take turns.
func lister(p *process, viewers []*viewer) job {
	return func(ctx context.Context, n int, body *bytes.Buffer) (time.Duration, error) {
		v := viewers[n%len(viewers)]
		took, err := p.send(ctx, message{id: 1, key: v.key}, body)
		if checked := v.checked.Load(); err != nil || checked != nil && bytes.Equal(*checked, body.Bytes()) {
			return took, err
		}
		if err := checkList(p.Spec, v.hidden, body.Bytes()); err != nil {
			return 0, wrong(err, body)
		}
		v.checked.Store(new(bytes.Clone(body.Bytes())))
		return took, nil
	}
}

func checkList(s Spec, hidden int, body []byte) error {
	r, err := decode(body, 1)
	if err != nil {
		return err
	}
	want := map[string]tool{}
	for n := range s.Layout.size() {
		if t := s.Layout.tool(n); t.set != hidden {
			want[t.name()] = t
		}
	}
	for _, listed := range r.Tools {
		t, ok := want[listed.Name]
		if !ok || !bytes.Contains(listed.InputSchema, []byte(t.collection())) {
			return fmt.Errorf("%s is hidden, repeated or without its schema", listed.Name)
		}
		delete(want, listed.Name)
	}
	if len(want) > 0 {
		return fmt.Errorf("%d tools are missing", len(want))
	}
	return nil
}
