package front

import (
	"bytes"
	"net/http"

	"github.com/mcpgov/mcpgov/internal/serve"
)

// A reply is an answer that is held back, so that JSON which is already encoded can
// take the place of an empty array in it. It is a server.HTTPResponseWriter.
type reply struct {
	// header is nil for a shortcut's reply, which is always JSON.
	header    http.Header
	status    int
	body      []byte
	canStream bool

	// At most one of these is set, to fill the array.
	tools  []serve.ListedTool
	result *serve.Result
}

func (r *reply) Header() http.Header    { return r.header }
func (r *reply) WriteHeader(status int) { r.status = status }
func (r *reply) Flush()                 {}
func (r *reply) CanStream() bool        { return r.canStream }

func (r *reply) Write(p []byte) (int, error) {
	r.body = append(r.body, p...)
	return len(p), nil
}

// writeBody writes the body, with its array filled.
func (r *reply) writeBody(out *sender) {
	if before, after, ok := r.cut(`"content":[]`); ok && r.result != nil {
		out.write(before)
		writeResult(out, r.result)
		out.write(after)
	} else if before, after, ok := r.cut(`"tools":[]`); ok && len(r.tools) > 0 {
		out.declare(len(r.body) + listLength(r.tools))
		out.write(before)
		writeTools(out, r.tools)
		out.write(after)
	} else {
		out.declare(len(r.body))
		out.write(r.body)
	}
}

// cut returns the body up to the inside of an empty array, and from its end. It takes
// the last: only the request's ID is the client's to choose, and it comes before the result.
func (r *reply) cut(member string) (before, after []byte, found bool) {
	at := bytes.LastIndex(r.body, []byte(member))
	if at < 0 {
		return nil, nil, false
	}
	end := at + len(member)
	return r.body[:end-len("]")], r.body[end:], true
}

// listLength is that of the tools and the commas between them.
func listLength(tools []serve.ListedTool) int {
	length := len(tools) - 1
	for _, tool := range tools {
		length += len(tool.JSON)
	}
	return length
}

func writeTools(out *sender, tools []serve.ListedTool) {
	for i, tool := range tools {
		if i > 0 {
			out.punctuate(",")
		}
		out.write(tool.JSON)
	}
	out.punctuate("]")
}

func writeResult(out *sender, result *serve.Result) {
	text := result.TextBytes()
	if len(text) > 0 {
		out.punctuate(`{"type":"text","text":`)
		out.quote(text)
		out.punctuate("}")
	}
	for i, block := range result.Content {
		if i > 0 || len(text) > 0 {
			out.punctuate(",")
		}
		out.write(block)
	}
	out.punctuate("]")
	if len(result.Structured) > 0 {
		out.punctuate(`,"structuredContent":`)
		out.write(result.Structured)
	}
}
