package serve

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/payloadlog"
)

// Reply is mcpgov.Reply, which documents it.
type Reply struct {
	Outcome         payloadlog.Outcome
	Sent            bool
	Results         json.RawMessage
	Content         []json.RawMessage
	Message, Detail string
	Headers         json.RawMessage
	Meta            json.RawMessage
	IsItem          bool
}

func (r Reply) clone() Reply {
	r.Results, r.Headers, r.Content = bytes.Clone(r.Results), bytes.Clone(r.Headers), slices.Clone(r.Content)
	r.Meta = bytes.Clone(r.Meta)
	for i, block := range r.Content {
		r.Content[i] = bytes.Clone(block)
	}
	return r
}

func (r Reply) sameAs(other Reply) bool {
	return r.Outcome == other.Outcome && r.Message == other.Message && r.Detail == other.Detail &&
		sameJSON(r.Results, other.Results) && sameJSON(r.Headers, other.Headers) && sameJSON(r.Meta, other.Meta) &&
		slices.EqualFunc(r.Content, other.Content, sameJSON)
}

// check returns an error unless interceptors that were given one reply may return this
// one. It also puts its JSON on one line, as a stream of events needs.
func (r *Reply) check(given Reply) error {
	switch {
	case r.Outcome == payloadlog.OutcomeOK:
	case r.Outcome == payloadlog.OutcomeBlocked, r.Outcome == given.Outcome && r.Outcome != "":
		return nil
	default:
		return fmt.Errorf("its reply has the outcome %.40q; set it to ok or blocked, or leave it as next gave it", r.Outcome)
	}
	if len(r.Results) == 0 {
		r.Results = json.RawMessage("null")
	}
	if compact(&r.Results) != nil {
		return errors.New("the results of its reply are not JSON")
	}
	if !compactObject(&r.Headers) {
		return errors.New("the headers of its reply are no JSON object")
	}
	if !compactObject(&r.Meta) {
		return errors.New("the meta of its reply is no JSON object")
	}
	for i := range r.Content {
		var block struct {
			Type string
			Text *string
		}
		if compact(&r.Content[i]) != nil || json.Unmarshal(r.Content[i], &block) != nil || block.Type == "" || block.Type == "text" && block.Text == nil {
			return errors.New("its reply has content that is no JSON object with a type, or a text block without text")
		}
	}
	return nil
}

// compactObject reports whether a text is a JSON object, or else empty, which it makes nil.
func compactObject(text *json.RawMessage) bool {
	if len(*text) == 0 {
		*text = nil
		return true
	}
	return compact(text) == nil && (*text)[0] == '{'
}

func compact(text *json.RawMessage) error {
	return (*jsontext.Value)(text).Compact(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(false))
}

// sameJSON overlooks what encoding a value again may change: spacing, escapes and the order of members.
func sameJSON(a, b json.RawMessage) bool {
	if bytes.Equal(a, b) {
		return true
	}
	x, errX := jsontext.AppendFormat(nil, a, jsontext.ReorderRawObjects(true))
	y, errY := jsontext.AppendFormat(nil, b, jsontext.ReorderRawObjects(true))
	return errX == nil && errY == nil && bytes.Equal(x, y)
}

// isReadable reports whether a content block holds text, and not only an image or other bytes.
func isReadable(block json.RawMessage) bool {
	b := jsontree.Root(block)
	return !b.Get("data").Exists() && !b.Get("resource").Get("blob").Exists()
}

func isBytes(block json.RawMessage) bool { return !isReadable(block) }
