package front_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/front"
	"github.com/mcpgov/mcpgov/internal/front/session"
	"github.com/mcpgov/mcpgov/internal/serve"
	"github.com/mcpgov/mcpgov/internal/source"
)

// A draft is a request in pieces, for a variation to change.
type draft struct {
	header                 http.Header
	envelope, params, meta []string // Members, as written.
	before, after          string
}

func newDraft(version string, method mcp.MCPMethod) *draft {
	d := &draft{
		header:   http.Header{"Authorization": {"Bearer ann"}, "Content-Type": {"application/json"}},
		envelope: []string{`"jsonrpc":"2.0"`, `"id":1`, `"method":"` + string(method) + `"`, `"params":{PARAMS}`},
	}
	if method == mcp.MethodToolsCall {
		d.params = []string{`"name":"crm-find"`, `"arguments":{"a":1}`}
	}
	if version != "" {
		d.header.Set(mcp.HeaderProtocolVersion, version)
	}
	if version == modern {
		d.meta = []string{metaVersion + `:"` + modern + `"`, metaCapabilities + `:{}`}
		d.header.Set(mcp.HeaderMethod, string(method))
		d.header.Set(mcp.HeaderName, "crm-find")
	}
	return d
}

func (d *draft) body() string {
	params := d.params
	if d.meta != nil {
		params = append(slices.Clone(params), `"_meta":{`+strings.Join(d.meta, ",")+`}`)
	}
	return d.before + "{" + strings.ReplaceAll(strings.Join(d.envelope, ","), "PARAMS", strings.Join(params, ",")) + "}" + d.after
}

const (
	metaVersion      = `"` + mcp.MetaKeyProtocolVersion + `"`
	metaCapabilities = `"` + mcp.MetaKeyClientCapabilities + `"`
)

type variation func(*draft)

// A part is one of a draft's objects.
type part func(*draft) *[]string

func inEnvelope(d *draft) *[]string { return &d.envelope }
func inParams(d *draft) *[]string   { return &d.params }
func inMeta(d *draft) *[]string     { return &d.meta }

// set returns a variation for each value of a member. "" leaves the member out.
func set(in part, name string, values ...string) (variations []variation) {
	for _, value := range values {
		variations = append(variations, func(d *draft) {
			members := in(d)
			*members = slices.DeleteFunc(*members, func(member string) bool { return strings.HasPrefix(member, name+":") })
			if value != "" {
				*members = append(*members, name+":"+value)
			}
		})
	}
	return variations
}

// add returns variations that put each member first, and last.
func add(in part, members ...string) (variations []variation) {
	for _, member := range members {
		variations = append(variations,
			func(d *draft) { *in(d) = slices.Insert(*in(d), 0, member) },
			func(d *draft) { *in(d) = append(*in(d), member) })
	}
	return variations
}

func setHeader(name string, values ...string) (variations []variation) {
	for _, value := range values {
		variations = append(variations, func(d *draft) { d.header[http.CanonicalHeaderKey(name)] = strings.Split(value, "\n") })
	}
	return variations
}

func calling(tool string) variation {
	return func(d *draft) {
		set(inParams, `"name"`, `"`+tool+`"`)[0](d)
		d.header.Set(mcp.HeaderName, tool)
	}
}

// ordinary are the ways in which real clients differ.
func ordinary() []variation {
	return slices.Concat(
		[]variation{
			func(*draft) {},
			func(d *draft) { slices.Reverse(d.envelope); slices.Reverse(d.params) },
			func(d *draft) { d.before, d.after = "\r\n\t ", " \n" },
			func(d *draft) { d.envelope[0] = "\n  " + strings.Replace(d.envelope[0], ":", " : ", 1) + " " },
		},
		set(inEnvelope, `"id"`, `0`, `999999999999999`, `"a"`, `"req 7/0f8fad5b-d9cb"`, `"null"`),
		set(inMeta, `"progressToken"`, `7`, `"p"`),
		set(inMeta, `"`+mcp.MetaKeyLogLevel+`"`, `"info"`),
		set(inMeta, `"traceparent"`, `"00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"`),
		set(inMeta, `"`+mcp.MetaKeyClientInfo+`"`, `{"name":"é","version":"1"}`),
		set(inMeta, metaCapabilities, `{"roots":{"listChanged":true},"elicitation":{"form":{}},"sampling":{}}`),
		setHeader("Content-Type", "application/json; charset=utf-8", "Application/JSON"),
		setHeader("Accept", "application/json, text/event-stream", "text/event-stream", "*/*"),
		setHeader("X-Correlation-Id", "c-1"),
		setHeader("Origin", "http://example.com"),
		setHeader(mcp.HeaderSessionID, session.NewKeeper(nil).Begin(&view{key: "ann"}, legacy, 0).ID),
		setHeader("Mcp-Param-Region", "eu"),
	)
}

// ordinaryCalls have faults only in their arguments, or fail only in the view.
func ordinaryCalls() []variation {
	return append(
		set(inParams, `"arguments"`, "", `null`, `[]`, `7`, `{ "n" : 1e999 }`, `{"a":1,"a":2}`, "{\"\xff\":\"\\ud800\"}", `{"content":[]}`),
		calling("offline"), calling("unrecordable"), calling("slow"), calling("reporting"), calling("asking"))
}

func oddIDs() []variation {
	return set(inEnvelope, `"id"`, "", `null`, `true`, `{}`, `[1]`, `{"content":[]}`, `-1`, `-0`, `01`, `1.0`, `1.5`, `1e3`, `1e999`,
		`9007199254740993`, `99999999999999999999`, `1000000000000000000000`, `""`, `"<"`, `">"`, `"&"`, `"\u0061"`, `"\/"`, `"é"`,
		"\"\u2028\"", "\"\xff\"", "\"\x7f\"", "\"\t\"", `"\ud800"`, `"\"tools\":[]"`)
}

// odd are the rest. Some are valid, for some versions.
func odd() []variation {
	return slices.Concat(
		[]variation{
			func(d *draft) { d.before = "\ufeff" },
			func(d *draft) { d.before, d.after = "[", "]" },
			func(d *draft) { d.after = "{}" },
			func(d *draft) { d.after = "," },
			func(d *draft) { d.after = "\v" },
			func(d *draft) { d.after = "\u00a0" },
			calling("hr-find"), calling(""), calling("é"), calling("\xff"), calling("<a>"), calling(front.Dispatcher),
		},
		oddIDs(),
		set(inEnvelope, `"jsonrpc"`, "", `"1.0"`, `2.0`, `null`, `"2\u002e0"`),
		set(inEnvelope, `"method"`, "", `null`, `7`, `"tools\/call"`, `"Tools/Call"`, `"tools/list"`, `"tools/call"`, `"ping"`),
		set(inEnvelope, `"params"`, "", `null`, `[]`, `"x"`, `{}`),
		add(inEnvelope, `"id":2`, `"ID":2`, `"\u0069d":2`, `"jsonrpc":"2.0"`, `"jſonrpc":"1"`, `"method":"tools/list"`, `"method":7`,
			`"Method":"ping"`, `"params":{}`, `"params":{"name":"offline"}`, `"Params":{}`, `"result":{}`, `"result":null`, `"error":{}`, `"x":1`, ``),
		set(inParams, `"name"`, "", `null`, `7`, `["crm-find"]`, `"crm\u002dfind"`, `"offline"`),
		set(inParams, `"arguments"`, `{"a":}`, `{"a":01}`, strings.Repeat("[", 300)+strings.Repeat("]", 300)),
		set(inParams, `"_meta"`, `null`, `7`, `[]`, `{}`),
		add(inParams, `"name":"offline"`, `"Name":"offline"`, `"n\u0061me":"offline"`, `"arguments":{"b":2}`, `"ARGUMENTS":{}`, `"_meta":{}`,
			`"_Meta":{}`, `"cursor":""`, `"cursor":"!"`, `"task":{}`, `"task":7`, `"inputResponses":{}`, `"inputResponses":7`, `"requestState":7`, `"x":1`),
		set(inMeta, metaVersion, "", `null`, `7`, `""`, `"`+legacy+`"`, `"`+modern+`"`, `"2099-01-01"`),
		set(inMeta, metaCapabilities, "", `null`, `7`, `[]`, `{"roots":7}`, `{"Roots":{"listChanged":1}}`, `{"x":1e999}`),
		add(inMeta, metaVersion+`:"2099-01-01"`, metaCapabilities+`:null`, `"x":1e999`, "\"\xff\":1", `"progressToken":{}`,
			`"`+mcp.MetaKeyClientInfo+`":7`, `"`+mcp.MetaKeyLogLevel+`":"loud"`),
		setHeader("Content-Type", "", "text/plain", "application/json;;", "application/jsonl", "text/plain\napplication/json"),
		setHeader(mcp.HeaderProtocolVersion, "", legacy, modern, "2099-01-01", "1", legacy+"\n"+modern),
		setHeader(mcp.HeaderMethod, "", "tools/list", "tools/call", "TOOLS/CALL"),
		setHeader(mcp.HeaderName, "", "offline", "=?base64?Y3JtLWZpbmQ=?=", "=?base64?!?=", "offline\ncrm-find", front.Dispatcher),
		setHeader(mcp.HeaderLastEventID, "1"),
		setHeader("Authorization", "Bearer bob", "Bearer nobody"),
	)
}

// eachDraft calls test with a maker of drafts, for each version and method.
func eachDraft(test func(method mcp.MCPMethod, vary func(...variation) *draft)) {
	for _, version := range append([]string{""}, mcp.ValidProtocolVersions...) {
		for _, method := range []mcp.MCPMethod{mcp.MethodToolsCall, mcp.MethodToolsList} {
			test(method, func(variations ...variation) *draft {
				d := newDraft(version, method)
				for _, vary := range variations {
					vary(d)
				}
				return d
			})
		}
	}
}

// An outcome is all that a client, and a view, can tell of a request's handling.
type outcome struct {
	status int
	header http.Header
	body   string
	calls  []serve.Request
}

// routes are a handler with shortcuts and one without, on one gateway.
type routes struct {
	gateway     *gateway
	short, long http.Handler
}

func newRoutes() routes {
	g := newGateway()
	close(g.closed) // Streams end at once, and so do calls of "slow".
	close(g.release)
	return routes{g, front.NewHandler(g.options()), front.WithoutShortcuts(front.NewHandler(g.options()))}
}

func (r routes) post(h http.Handler, header http.Header, body string) outcome {
	r.gateway.calls, r.gateway.running = nil, make(chan context.Context, 1)
	request, w := httptest.NewRequest(http.MethodPost, "/acme", strings.NewReader(body)), httptest.NewRecorder()
	request.Header = header
	h.ServeHTTP(w, request)
	return outcome{w.Code, w.Header(), w.Body.String(), r.gateway.received()}
}

// compare requires the same outcome of both routes, and reports whether the shortcut was taken.
func (r routes) compare(t *testing.T, header http.Header, body string) bool {
	t.Helper()
	relayed := front.Relayed(r.short)
	want, got := r.post(r.long, header, body), r.post(r.short, header, body)
	require.Equal(t, want, got, "%v\n%s", header, body)
	return front.Relayed(r.short) == relayed && (len(got.calls) > 0 || got.status == http.StatusOK)
}

func TestOrdinaryRequestsTakeTheShortcutToTheSameAnswer(t *testing.T) {
	r, sent := newRoutes(), 0
	eachDraft(func(method mcp.MCPMethod, vary func(...variation) *draft) {
		variations := ordinary()
		if method == mcp.MethodToolsCall {
			variations = append(variations, ordinaryCalls()...)
		}
		for _, v := range variations {
			d := vary(v)
			assert.True(t, r.compare(t, d.header, d.body()), "%v\n%s", d.header, d.body())
			sent++
		}
	})
	assert.EqualValues(t, sent, front.Relayed(r.long), "the other route is mcp-go's")
}

func TestOddRequestsGetTheAnswerOfMCPGo(t *testing.T) {
	r := newRoutes()
	eachDraft(func(_ mcp.MCPMethod, vary func(...variation) *draft) {
		for _, v := range odd() {
			d := vary(v)
			r.compare(t, d.header, d.body())
		}
	})
}

func TestMixturesOfVariationsGetTheAnswerOfMCPGo(t *testing.T) {
	r, random := newRoutes(), rand.New(rand.NewPCG(7, 1))
	usual, unusual, taken := append(ordinary(), ordinaryCalls()...), odd(), map[bool]int{}
	eachDraft(func(_ mcp.MCPMethod, vary func(...variation) *draft) {
		for range 400 {
			var variations []variation
			for _, from := range [][]variation{usual, usual, unusual} {
				for range random.IntN(3) {
					variations = append(variations, from[random.IntN(len(from))])
				}
			}
			d := vary(variations...)
			taken[r.compare(t, d.header, d.body())]++
		}
	})
	assert.Greater(t, min(taken[true], taken[false]), 1000, "both routes are tried: %v", taken)
}

// Both routes share the code that writes an answer, so a plain server is the reference for its bytes.
func TestAnswersAreFramedInTheBytesOfAPlainServer(t *testing.T) {
	r := newRoutes()
	var hello struct {
		Result struct{ ServerInfo mcp.Implementation }
	}
	require.NoError(t, json.Unmarshal([]byte(caller{t, startHandler(t, r.short), "ann", legacy}.greet().body), &hello))
	plain := server.NewMCPServer("mcpgov", hello.Result.ServerInfo.Version)
	offline := mcp.NewTool("offline")
	plain.AddTool(offline, func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultError("offline \ufffd\n"), nil
	})
	entry, err := json.Marshal(offline)
	require.NoError(t, err)
	r.gateway.tools["ann"] = []serve.ListedTool{{Name: offline.Name, JSON: entry}}
	reference, compared := server.NewStreamableHTTPServer(plain, server.WithStateLess(true)), 0

	eachDraft(func(method mcp.MCPMethod, vary func(...variation) *draft) {
		for _, tool := range []string{"offline", "<unknown>"} {
			for _, v := range slices.Concat(ordinary(), oddIDs()) {
				d := vary(v)
				if method == mcp.MethodToolsCall {
					calling(tool)(d)
				}
				want, got := r.post(reference, d.header, d.body()), r.post(r.short, d.header, d.body())
				require.Equal(t, want.body, got.body, "%v\n%s", d.header, d.body())
				require.Equal(t, want.status, got.status)
				compared += strings.Count(got.body, `"result":`)
			}
		}
	})
	assert.Greater(t, compared, 500)
}

// FuzzShortcut holds the shortcut to mcp-go's answer, for any body.
func FuzzShortcut(f *testing.F) {
	for _, version := range []string{legacy, modern} {
		for i, vary := range slices.Concat(ordinary(), ordinaryCalls(), odd()) {
			d := newDraft(version, []mcp.MCPMethod{mcp.MethodToolsCall, mcp.MethodToolsList}[i%2])
			vary(d)
			f.Add(d.body(), d.header.Get(mcp.HeaderProtocolVersion), d.header.Get(mcp.HeaderMethod), d.header.Get(mcp.HeaderName))
		}
	}
	r := newRoutes()
	f.Fuzz(func(t *testing.T, body, version, method, name string) {
		header := newDraft("", "").header
		header.Set(mcp.HeaderProtocolVersion, version)
		header.Set(mcp.HeaderMethod, method)
		header.Set(mcp.HeaderName, name)
		r.compare(t, header, body)
	})
}

func BenchmarkCall(b *testing.B) {
	r := newRoutes()
	for _, version := range []string{legacy, modern} {
		for route, h := range map[string]http.Handler{"shortcut": r.short, "relayed": r.long, "session": r.short} {
			if route == "session" && version == modern {
				continue
			}
			b.Run(fmt.Sprint(version, "/", route), func(b *testing.B) {
				d := newDraft(version, mcp.MethodToolsCall)
				if route == "session" {
					d.header.Set(mcp.HeaderSessionID, session.NewKeeper(nil).Begin(&view{key: "ann"}, version, source.ElicitsForms).ID)
				}
				body, w := strings.NewReader(""), httptest.NewRecorder()
				request, text := httptest.NewRequest(http.MethodPost, "/acme", body), d.body()
				request.Header, request.ContentLength, w.Body = d.header, int64(len(text)), nil
				b.ReportAllocs()
				for b.Loop() {
					body.Reset(text)
					clear(w.Header())
					r.gateway.calls = r.gateway.calls[:0]
					h.ServeHTTP(w, request)
				}
				require.Equal(b, http.StatusOK, w.Code)
			})
		}
	}
}
