package proof

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/mcpgov/mcpgov/payloadlog"
)

// buffers are empty, and lend their capacity.
var buffers = sync.Pool{New: func() any { return bytes.NewBuffer(make([]byte, 0, 16<<10)) }}

// Digest identifies all that a record's JSON says, so it is the same before the record is
// stored, when it is read back, and in an export.
//
// Each field has a number of its own, and is left out while it is zero. So a new field takes
// the next number, and the digests of earlier records stay as they are.
func Digest(r *payloadlog.Record) tlog.Hash {
	buffer := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(buffer)
	f := fields(buffer.AvailableBuffer())

	f.text(1, r.ExecutionID)
	f.text(2, r.CorrelationID)
	f.number(3, r.Time.Unix())
	f.number(4, int64(r.Time.Nanosecond()))
	f.text(5, r.Tenant)
	f.text(6, r.Client)
	f.text(7, r.KeyID)
	f.text(8, r.KeyName)
	f.text(9, r.Subject)
	f.text(10, r.Tool)
	f.text(11, r.ToolID)
	f.text(12, r.Kind)
	f.text(13, r.Via)
	f.text(14, r.Endpoint)
	f.text(15, r.PublisherID)
	f.text(16, string(r.Outcome))
	f.text(17, r.Reason)
	f.text(18, r.ApprovalID)
	f.flag(19, r.Sent != nil)
	f.flag(20, r.Sent != nil && *r.Sent)
	f.number(21, int64(r.Status))
	f.number(22, int64(r.Duration))
	f.number(23, r.Revision)
	f.number(24, int64(r.ResultSize))
	f.text(25, r.Provenance.Source)
	f.text(26, r.Provenance.RetrievedAt)
	f.text(27, r.Provenance.LastUpdated)
	f.text(28, r.Provenance.Completeness)
	if p := r.Request; f.flag(29, p != nil) {
		f.text(30, p.Text)
		f.number(31, int64(p.Size))
		f.flag(32, p.Truncated)
	}
	if p := r.Response; f.flag(33, p != nil) {
		f.text(34, p.Text)
		f.number(35, int64(p.Size))
		f.flag(36, p.Truncated)
	}
	if c := r.Claims; f.flag(37, c != nil) {
		f.list(38, c.Roles...)
		f.list(39, c.Scopes...)
		f.list(40, c.Groups...)
		f.list(41, c.Omitted...)
		f.list(42, c.Withheld...)
		f.lists(43, 44, c.Custom)
	}
	f.number(45, int64(r.Calls))
	return sha256.Sum256(f)
}

// fields are values, each after the number of its field.
type fields []byte

func (f *fields) flag(field byte, set bool) bool {
	if set {
		*f = append(*f, field)
	}
	return set
}

func (f *fields) number(field byte, n int64) {
	if n != 0 {
		*f = binary.AppendVarint(append(*f, field), n)
	}
}

func (f *fields) text(field byte, text string) {
	if text != "" {
		f.list(field, text)
	}
}

func (f *fields) list(field byte, texts ...string) {
	for _, text := range texts {
		*f = appendText(append(*f, field), AsInJSON(text))
	}
}

func (f *fields) lists(nameField, valueField byte, lists map[string][]string) {
	if len(lists) == 0 {
		return
	}
	byName := func(a, b string) int { return strings.Compare(AsInJSON(a), AsInJSON(b)) }
	for _, name := range slices.SortedFunc(maps.Keys(lists), byName) {
		f.list(nameField, name)
		f.list(valueField, lists[name]...)
	}
}

// AsInJSON returns text as JSON carries it, with U+FFFD for each byte that is not UTF-8.
func AsInJSON(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return string([]rune(text))
}

func appendText(b []byte, text string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(text))), text...)
}

// DigestChange identifies a document of the change history, however its JSON is laid out.
// One that is not JSON is identified by its bytes.
func DigestChange(document []byte) (digest tlog.Hash, isJSON bool) {
	canonical := jsontext.Value(document).Clone()
	if canonical.Canonicalize(jsontext.CanonicalizeRawInts(false)) != nil {
		return sha256.Sum256(document), false
	}
	return sha256.Sum256(canonical), true
}
