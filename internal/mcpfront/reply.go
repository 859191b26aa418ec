package mcpfront

import (
	"bufio"
	"bytes"
	"maps"
	"net/http"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// A reply is what mcp-go answered, held back so that JSON which is already encoded
// can take the place of an empty array in it. It is a server.HTTPResponseWriter.
type reply struct {
	header    http.Header
	status    int
	body      []byte
	canStream bool

	// The last occurrence of hole in body is replaced by filling. Only the request's
	// ID is the client's to choose, and it comes before the result.
	hole    string
	filling [][]byte
}

func (r *reply) Header() http.Header    { return r.header }
func (r *reply) WriteHeader(status int) { r.status = status }
func (r *reply) Flush()                 {}
func (r *reply) CanStream() bool        { return r.canStream }

func (r *reply) Write(p []byte) (int, error) {
	r.body = append(r.body, p...)
	return len(p), nil
}

func (r *reply) fillTools(tools []Tool) {
	comma := []byte(",")
	r.hole = `"tools":[]`
	r.filling = append(make([][]byte, 0, 2*len(tools)+2), []byte(`"tools":[`))
	for i, tool := range tools {
		if i > 0 {
			r.filling = append(r.filling, comma)
		}
		r.filling = append(r.filling, tool.JSON)
	}
	r.filling = append(r.filling, []byte("]"))
}

func (r *reply) fillResult(result *Result) {
	r.hole = `"content":[]`
	r.filling = append(make([][]byte, 0, 8), []byte(`"content":[`))
	if plain := result.TextBytes(); len(plain) > 0 {
		// Escaped quotes make JSON text grow by about an eighth. The only error is
		// invalid UTF-8, which has been replaced.
		text, _ := jsontext.AppendQuote(make([]byte, 0, len(plain)*5/4+2), plain)
		r.filling = append(r.filling, []byte(`{"type":"text","text":`), text, []byte("}"))
	}
	for _, block := range result.Content {
		if len(r.filling) > 1 {
			r.filling = append(r.filling, []byte(","))
		}
		r.filling = append(r.filling, block)
	}
	r.filling = append(r.filling, []byte("]"))
	if len(result.Structured) > 0 {
		r.filling = append(r.filling, []byte(`,"structuredContent":`), result.Structured)
	}
}

// writeTo sends the reply; buffered writes to w.
func (r *reply) writeTo(w http.ResponseWriter, buffered *bufio.Writer) {
	before, filling, after := r.body, [][]byte(nil), []byte(nil)
	if at := bytes.LastIndex(r.body, []byte(r.hole)); at >= 0 {
		before, filling, after = r.body[:at], r.filling, r.body[at+len(r.hole):]
	}
	length := len(before) + len(after)
	for _, part := range filling {
		length += len(part)
	}
	maps.Copy(w.Header(), r.header)
	w.Header().Set("Content-Length", strconv.Itoa(length))
	w.WriteHeader(r.status)

	// An error here is a client that has left.
	_, _ = buffered.Write(before)
	for _, part := range filling {
		_, _ = buffered.Write(part)
	}
	_, _ = buffered.Write(after)
	_ = buffered.Flush()
}
