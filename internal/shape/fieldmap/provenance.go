package fieldmap

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// maxTimestamp is the longest text that is taken for a time.
const maxTimestamp = 128

// facts is a set of the parts of a [Provenance].
type facts uint8

const (
	factUpdated facts = 1 << iota
	factMore
	factNext
)

// Provenance is what the provenance fields of a document said.
type Provenance struct {
	// LastUpdated is the latest of the times found.
	LastUpdated string
	// More is whether any field signalled a further page.
	More bool
	// MoreFound is whether the field for that was there at all.
	MoreFound bool
	// Next is the last value found of the field that leads to the next page. It is a part of the document.
	Next []byte
}

// ProvenancePaths returns the source paths of a response that provenance is read from.
func ProvenancePaths(p mapping.Provenance) []string {
	return slices.DeleteFunc([]string{p.LastUpdated, p.More, p.Next.Field}, func(path string) bool { return path == "" })
}

// SignOfMore returns the one of them that signals a further page, or "".
func SignOfMore(p mapping.Provenance) string { return cmp.Or(p.More, p.Next.Field) }

func (r *Provenance) take(p facts, value jsontext.Value, inHeaders bool) {
	if p&factMore != 0 { // An HTTP header has only text to say no with.
		r.MoreFound, r.More = true, r.More || truthy(value) && (!inHeaders || string(value) != `"false"` && string(value) != `"0"`)
	}
	if p&factNext != 0 && (truthy(value) || value.Kind() == '0') {
		r.Next = value
	}
	if p&factUpdated == 0 || len(value) > maxTimestamp {
		return
	}
	text := []byte(value)
	if value.Kind() == '"' {
		text, _ = jsontext.AppendUnquote(nil, value) // a lone surrogate is replaced
	} else if value.Kind() != '0' {
		return
	}
	if r.LastUpdated == "" || later(string(text), r.LastUpdated) {
		r.LastUpdated = string(text)
	}
}

// truthy reports whether a value is anything but null, false, zero or empty.
func truthy(value jsontext.Value) bool {
	switch value.Kind() {
	case '0':
		if e := bytes.IndexAny(value, "eE"); e >= 0 {
			value = value[:e]
		}
		return bytes.ContainsAny(value, "123456789")
	case '"':
		return len(value) > len(`""`)
	case '{', '[':
		return len(bytes.TrimSpace(value[1:len(value)-1])) > 0
	}
	return value.Kind() == 't'
}

// later orders RFC 3339 times by instant. Dates and Unix times of one width
// sort as text.
func later(a, b string) bool {
	timeA, errA := time.Parse(time.RFC3339, a)
	timeB, errB := time.Parse(time.RFC3339, b)
	if errA == nil && errB == nil {
		return timeA.After(timeB)
	}
	return a > b
}
