package front

import (
	"encoding/json"
	"net/http"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpgov/mcpgov/internal/serve"
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A reply is an answer that has not been sent yet. It is a server.HTTPResponseWriter.
type reply struct {
	status int
	// header is nil unless mcp-go wrote the reply.
	header    http.Header
	canStream bool
	// isEvent is set if events have gone before, so that the answer is the last of their stream.
	isEvent bool

	// members, if not nil, are the answers to a batch.
	members []reply
	// body is the whole answer, unless there is an id.
	body []byte
	// frame goes around the result of a call, or else the entries of a list, of request id.
	frame   frame
	id      []byte
	method  serve.Method
	result  *serve.Result
	kind    mapping.Kind
	entries serve.List
}

func (r *reply) Header() http.Header    { return r.header }
func (r *reply) WriteHeader(status int) { r.status = status }
func (r *reply) Flush()                 {}
func (r *reply) CanStream() bool        { return r.canStream }

// isEmpty reports whether it holds no message, as for a notification or a cancelled request.
func (r *reply) isEmpty() bool { return r.id == nil && len(r.body) == 0 }

func (r *reply) Write(p []byte) (int, error) {
	r.body = append(r.body, p...)
	return len(p), nil
}

// A frame holds the members that a protocol version adds to a result. Those
// before 2026-07-28 add none.
type frame struct{ serverInfo, complete, cacheHints string }

func modernFrame(self mcp.Implementation) frame {
	info, _ := json.Marshal(self) // It holds only strings.
	return frame{`"` + mcp.MetaKeyServerInfo + `":` + string(info), `"resultType":"complete"`, `"ttlMs":0,"cacheScope":"private"`}
}

// listMembers name the entries in each list's result.
var listMembers = map[mapping.Kind]string{
	"": "tools", mapping.Prompt: "prompts", mapping.Resource: "resources", mapping.Template: "resourceTemplates",
}

const (
	replyEnd = "}}\n"
	listEnd  = "]" + replyEnd
)

// encode writes the answer. If it learns how many bytes remain, it tells declare.
func (r *reply) encode(e serve.Encoder, declare func(remaining int)) {
	if r.members != nil {
		before := "["
		for _, member := range r.members {
			e.Syntax(before)
			member.encode(e, func(int) {})
			before = ","
		}
		e.Syntax("]\n")
		return
	}
	if r.id == nil {
		declare(len(r.body))
		e.Value(r.body)
		return
	}
	e.Syntax(`{"jsonrpc":"2.0","id":`)
	e.Value(r.id)
	e.Syntax(`,"result":{`)
	if r.result != nil {
		r.encodeResult(e)
		e.Syntax(replyEnd)
		return
	}
	if f := r.frame; f.serverInfo != "" {
		e.Syntax(`"_meta":{`, f.serverInfo, "},", f.complete, ",", f.cacheHints, ",")
	}
	e.Syntax(`"`, listMembers[r.kind], `":[`)
	if joined := r.entries.Joined; joined != nil {
		declare(len(joined))
		e.Flush() // Or the buffer would be filled with a copy of its start.
		e.Value(joined)
		return
	}
	declare(r.entries.Length() + len(listEnd))
	for i, entry := range r.entries.Entries {
		if i > 0 {
			e.Syntax(",")
		}
		e.Value(entry.JSON)
	}
	e.Syntax(listEnd)
}

// encodeResult writes the members of a call's result, in the version's frame.
func (r *reply) encodeResult(e serve.Encoder) {
	separator := ""
	next := func(syntax ...string) {
		e.Syntax(separator)
		e.Syntax(syntax...)
		separator = ","
	}
	if meta := metaOf(r.result); r.frame.serverInfo != "" || meta.Exists() {
		next(`"_meta":{`)
		r.frame.encodeMeta(e, meta)
		e.Syntax("}")
	}
	switch {
	case r.method == "":
		next()
		e.Result(r.result)
	case r.result.InputRequired != nil:
		for name, value := range r.result.Members {
			next(`"`, name, `":`)
			e.Value(value)
		}
	default:
		for name, value := range jsontree.Root(r.result.Object).Members {
			if !slices.Contains(framedMembers, string(name.Chars())) {
				next()
				encodeMember(e, name, value)
			}
		}
	}
	if r.frame.complete != "" && r.result.InputRequired == nil {
		if next(r.frame.complete); r.method == serve.ReadResource {
			next(r.frame.cacheHints)
		}
	}
}

// framedMembers are those of a result that are the gateway's to write. What a server says
// of caching does not hold for a caller whose access can end.
var framedMembers = []string{"_meta", "resultType", "ttlMs", "cacheScope"}

// metaOf returns a result's own _meta, which may not exist.
func metaOf(result *serve.Result) jsontree.Value {
	if result.Meta != nil {
		return jsontree.Root(result.Meta)
	}
	if result.Object != nil {
		if meta := jsontree.Root(result.Object).Get("_meta"); meta.Exists() && meta.Kind() == jsontree.Object {
			return meta
		}
	}
	return jsontree.Value{}
}

// encodeMeta writes the members of _meta. Who the server is, the gateway alone says.
func (f frame) encodeMeta(e serve.Encoder, own jsontree.Value) {
	e.Syntax(f.serverInfo)
	if !own.Exists() {
		return
	}
	first := f.serverInfo == ""
	for name, value := range own.Members {
		if string(name.Chars()) == mcp.MetaKeyServerInfo {
			continue
		}
		if !first {
			e.Syntax(",")
		}
		first = false
		encodeMember(e, name, value)
	}
}

func encodeMember(e serve.Encoder, name, value jsontree.Value) {
	e.Value(name.Raw())
	e.Syntax(":")
	e.Value(value.Raw())
}
