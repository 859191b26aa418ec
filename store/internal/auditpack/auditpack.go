// Package auditpack writes audit records as bytes: whole, for a store that keeps them in
// memory, or only their detail, for one that has columns for the rest.
package auditpack

import (
	"encoding/binary"
	"time"

	"github.com/mcpgov/mcpgov/payloadlog"
)

// A Packed is a whole record in one string, in which the garbage collector has no pointers
// to follow. It never leaves the process, so its format may change.
type Packed string

// Pack returns r, whose time it keeps in UTC.
func Pack(r *payloadlog.Record) Packed {
	var buffer [1024]byte
	b := appendNumbers(buffer[:0], r.Time.Unix(), int64(r.Time.Nanosecond()))
	for _, text := range textsOf(r) {
		b = appendText(b, *text)
	}
	b = appendNumbers(b, int64(r.Status), int64(r.Duration), r.Revision, bit(r.Sent != nil), bit(r.Sent != nil && *r.Sent))
	for _, p := range [...]*payloadlog.Payload{r.Request, r.Response} {
		if b = appendNumbers(b, bit(p != nil)); p != nil {
			b = appendNumbers(appendText(b, p.Text), int64(p.Size), bit(p.Truncated))
		}
	}
	return Packed(AppendDetail(b, r))
}

// Brief returns the record's time, outcome and seal, and all that a query filters by.
// It allocates nothing.
func (p Packed) Brief() (r payloadlog.Record) {
	rest := reader(p)
	rest.brief(&r)
	return r
}

// Record returns the record, whose texts are parts of p.
func (p Packed) Record() (r payloadlog.Record) {
	rest := reader(p)
	rest.brief(&r)
	r.Status, r.Duration, r.Revision = int(rest.number()), time.Duration(rest.number()), rest.number()
	if said, sent := rest.flag(), rest.flag(); said {
		r.Sent = new(sent)
	}
	r.Request, r.Response = rest.payload(), rest.payload()
	ReadDetail(string(rest), &r)
	return r
}

// textsOf returns those that are not in the detail.
func textsOf(r *payloadlog.Record) [13]*string {
	return [...]*string{
		&r.Tenant, &r.ExecutionID, &r.Seal, &r.CorrelationID, &r.ApprovalID, &r.Client, &r.KeyID, &r.Subject,
		&r.Tool, &r.ToolID, &r.PublisherID, (*string)(&r.Outcome), &r.Reason,
	}
}

func appendText(b []byte, text string) []byte {
	return append(appendNumbers(b, int64(len(text))), text...)
}

func appendNumbers(b []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		b = binary.AppendVarint(b, n)
	}
	return b
}

func bit(set bool) int64 {
	if set {
		return 1
	}
	return 0
}

// A reader is what is left of a [Packed].
type reader string

func (rest *reader) brief(r *payloadlog.Record) {
	r.Time = time.Unix(rest.number(), rest.number()).UTC()
	for _, text := range textsOf(r) {
		*text = rest.text()
	}
}

func (rest *reader) payload() *payloadlog.Payload {
	if !rest.flag() {
		return nil
	}
	return &payloadlog.Payload{Text: rest.text(), Size: int(rest.number()), Truncated: rest.flag()}
}

func (rest *reader) text() (text string) {
	n := rest.number()
	text, *rest = string((*rest)[:n]), (*rest)[n:]
	return text
}

func (rest *reader) flag() bool { return rest.number() != 0 }

func (rest *reader) number() int64 {
	n, size := binary.Varint([]byte((*rest)[:min(len(*rest), binary.MaxVarintLen64)]))
	*rest = (*rest)[size:]
	return n
}
