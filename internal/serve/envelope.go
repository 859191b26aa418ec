package serve

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgov/mcpgov/internal/shape"
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/payloadlog"
)

// provenance says where a result came from, and how fresh and complete it is.
type provenance struct {
	Source       string
	RetrievedAt  time.Time
	LastUpdated  string
	Completeness string
	ExecutionID  string
	// Next holds the arguments for the next page, or is nil.
	Next json.RawMessage `json:",omitempty"`
	// Cut says what a result limit has left out, and Rest has read_result's arguments for it.
	Cut  string
	Rest json.RawMessage `json:",omitempty"`
}

// appendMember appends the provenance as a member of a JSON object.
func (p provenance) appendMember(dst []byte) []byte {
	dst = jsontree.AppendString(append(dst, `"provenance":{"source":`...), p.Source)
	dst = append(p.RetrievedAt.UTC().AppendFormat(append(dst, `,"retrievedAt":"`...), time.RFC3339), '"')
	if p.LastUpdated != "" {
		dst = jsontree.AppendString(append(dst, `,"lastUpdated":`...), p.LastUpdated)
	}
	dst = jsontree.AppendString(append(dst, `,"completeness":`...), p.Completeness)
	dst = jsontree.AppendString(append(dst, `,"executionId":`...), p.ExecutionID)
	if p.Next != nil {
		dst = append(append(dst, `,"next":`...), p.Next...)
	}
	if p.Cut != "" {
		dst = jsontree.AppendString(append(dst, `,"cut":`...), p.Cut)
	}
	if p.Rest != nil {
		dst = append(append(dst, `,"rest":`...), p.Rest...)
	}
	return append(dst, '}')
}

func (c *call) provenance(origin string) provenance {
	return provenance{Source: origin, RetrievedAt: time.Now(), Completeness: "unknown", ExecutionID: c.ids.Execution}
}

// provenanceOf also says what a reply and its mapped fields tell.
func (c *call) provenanceOf(ctx context.Context, reply *source.Reply, facts shape.Facts) provenance {
	p := c.provenance(c.compiled.Origin)
	p.LastUpdated = facts.LastUpdated
	if header := reply.Header.Get("Last-Modified"); p.LastUpdated == "" && header != "" {
		if modified, err := http.ParseTime(header); err == nil {
			p.LastUpdated = modified.UTC().Format(time.RFC3339)
		}
	}
	link, linked := reply.NextLink()
	switch p.Next = c.nextPage(ctx, reply, facts, link); {
	case facts.More, linked, p.Next != nil, reply.Status == http.StatusPartialContent:
		p.Completeness = "partial"
	case facts.Complete, c.compiled.Complete:
		p.Completeness = "complete"
	}
	return p
}

// An answer is a successful call's, before it is written as a [Result].
type answer struct {
	// envelope is envelopeStart and the results, with room for the rest.
	envelope []byte
	// headers is a JSON object, or nil.
	headers json.RawMessage
	// beside is a JSON object whose members a meta-tool puts beside its results, or nil.
	beside     json.RawMessage
	provenance provenance
	// content holds MCP content blocks. If ownContent is set they are the service's, and
	// a model reads them in place of the envelope.
	content    []json.RawMessage
	ownContent bool
	// meta is a JSON object for the client, and not its model, or nil.
	meta json.RawMessage
	// mixed reports that the results are only the text of content that holds more.
	mixed bool
}

const envelopeStart = `{"results":`

// newEnvelope starts one, for results of about the given size to be appended.
func newEnvelope(size int) []byte {
	return append(make([]byte, 0, envelopeSize(size)), envelopeStart...)
}

func envelopeSize(results int) int {
	const roomForProvenance = 256
	roomForLongerNames := results / 8 // To outgrow the envelope is to copy it.
	return results + roomForLongerNames + roomForProvenance
}

func (a *answer) results() json.RawMessage { return a.envelope[len(envelopeStart):] }

func (a *answer) setResults(results []byte) {
	a.envelope = append(newEnvelope(len(results)), results...)
}

// onlyFile reports whether all that the answer holds is an image or other bytes.
func (a *answer) onlyFile() bool {
	return !a.ownContent && len(a.content) == 1 && string(a.results()) == "null" && !jsontree.Root(a.content[0]).Get("text").Exists()
}

// appendRest ends a JSON object with what a result holds besides its results.
func (a *answer) appendRest(dst []byte) []byte {
	if a.headers != nil {
		dst = append(append(append(dst, `"headers":`...), a.headers...), ',')
	}
	if a.beside != nil {
		dst = append(append(dst, a.beside[1:len(a.beside)-1]...), ',')
	}
	return append(a.provenance.appendMember(dst), '}')
}

// result returns what the caller is told of an answer, or of a failure if there is one.
func (c *call) result(a *answer, failed *failure) *Result {
	if failed != nil {
		return c.errorResult(failed)
	}
	if c.item != nil {
		return &Result{ExecutionID: c.ids.Execution, Outcome: payloadlog.OutcomeOK, Object: a.results()}
	}
	if a.onlyFile() { // Some clients read nothing but structured content, where there is any.
		return &Result{ExecutionID: c.ids.Execution, Outcome: payloadlog.OutcomeOK, Text: string(a.appendRest([]byte("{"))), Content: a.content, Meta: a.meta}
	}
	r := &Result{
		ExecutionID: c.ids.Execution, Outcome: payloadlog.OutcomeOK, TextIsStructured: !a.ownContent, Content: a.content, Meta: a.meta,
		Structured: a.appendRest(append(a.envelope, ',')),
	}
	if a.ownContent {
		note := a.appendRest([]byte("{"))
		r.Content = append(r.Content, appendJSON(nil, source.TextBlock{Type: "text", Text: string(note)}))
		if a.mixed { // As for a file.
			r.Structured = nil
		}
	}
	return r
}

// appendJSON appends one of this package's own values, which always encode.
func appendJSON[T any](dst []byte, value T) []byte {
	data, err := jsonv2.Marshal(value, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		panic(err)
	}
	if dst == nil {
		return data
	}
	return append(dst, data...)
}

// binaryContent returns the MCP content block for a body that is not text.
func binaryContent(mediaType string, body []byte, executionID string) json.RawMessage {
	type resource struct {
		URI       string `json:"uri"`
		MediaType string `json:"mimeType"`
		Blob      []byte `json:"blob"`
	}
	var block struct {
		Type      string    `json:"type"`
		MediaType string    `json:"mimeType,omitempty"`
		Data      []byte    `json:"data,omitempty"`
		Resource  *resource `json:"resource,omitempty"`
	}
	if major, _, _ := strings.Cut(mediaType, "/"); major == "image" || major == "audio" {
		block.Type, block.MediaType, block.Data = major, mediaType, body
	} else {
		block.Type = "resource"
		block.Resource = &resource{URI: "urn:uuid:" + executionID, MediaType: cmp.Or(mediaType, "application/octet-stream"), Blob: body}
	}
	return appendJSON(nil, block)
}
