package proof

import (
	"bufio"
	"crypto/sha256"
	"encoding/json"
	"io"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/mcpgov/mcpgov/payloadlog"
)

// A Line is one of an export that is not a record. An export is a Begin; then any number
// of Entries, each followed by what they stand for; and an End.
type Line struct {
	Type LineType `json:"ledger"`

	Tenant       string `json:"tenant,omitempty"`
	Unverifiable string `json:"unverifiable,omitempty"`
	Checkpoint   string `json:"checkpoint,omitempty"`
	Dropped      Tree   `json:"dropped,omitzero"`

	Log     Log    `json:"log,omitempty"`
	First   int64  `json:"first,omitempty"`
	Entries []byte `json:"entries,omitempty"`

	ID     string          `json:"id,omitempty"`
	Change json.RawMessage `json:"change,omitempty"`
	Digest tlog.Hash       `json:"digest,omitzero"`

	Signature string `json:"signature,omitempty"`
}

// A LineType says which of a line's fields are set.
type LineType string

// The types of line.
const (
	// BeginLine has the Tenant, and either a Checkpoint and the Dropped tree, or why the export is Unverifiable.
	BeginLine LineType = "begin"
	// EntriesLine has packed Entries of a Log, and the index of the First.
	EntriesLine LineType = "entries"
	// ChangeLine has a Change and its ID.
	ChangeLine LineType = "change"
	// WithheldLine has the ID and the Digest of a stored record or change that the reader may not see.
	WithheldLine LineType = "withheld"
	// RetentionLine has a later Checkpoint, which shows that records were pruned during the export.
	RetentionLine LineType = "retention"
	// EndLine has the Signature, an [Ending], unless the export is unverifiable.
	EndLine LineType = "end"
)

// A Log is a sequence of entries.
type Log string

// The logs.
const (
	Records Log = "records"
	Changes Log = "changes"
	// Unsealed entries are in neither tree. An export makes them for whatever else is stored.
	Unsealed Log = "unsealed"
)

// A Transcript is a digest of what the lines of an export say, in order, however they are laid out.
type Transcript tlog.Hash

// AddRecord adds the line of the record that has the digest.
func (t *Transcript) AddRecord(digest tlog.Hash) {
	*t = Transcript(tlog.NodeHash(tlog.Hash(*t), digest))
}

// Add adds any other line.
func (t *Transcript) Add(l Line) {
	if l.Change != nil {
		digest, _ := DigestChange(l.Change)
		t.AddRecord(digest)
	}
	if l.Change = nil; l.Type == EndLine {
		l.Signature = ""
	}
	text, _ := json.Marshal(l) // Only Change could fail to encode.
	t.AddRecord(sha256.Sum256(text))
}

// A Writer writes an export. What it has written is whole only after End.
type Writer struct {
	buffer     *bufio.Writer
	encoder    *json.Encoder
	transcript Transcript
}

// NewWriter returns a writer to w.
func NewWriter(w io.Writer) *Writer {
	buffer := bufio.NewWriterSize(w, 64<<10)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	return &Writer{buffer: buffer, encoder: encoder}
}

// Record writes a record, as the admin API does.
func (w *Writer) Record(r *payloadlog.Record) error {
	w.transcript.AddRecord(Digest(r))
	return w.encoder.Encode(r)
}

// Line writes any other line but the last.
func (w *Writer) Line(l Line) error {
	l.ID = AsInJSON(l.ID)
	w.transcript.Add(l)
	return w.encoder.Encode(l)
}

// End writes the last line, which is signed unless keys is nil.
func (w *Writer) End(keys *Keys) (err error) {
	last := Line{Type: EndLine}
	if w.transcript.Add(last); keys != nil {
		if last.Signature, err = keys.Sign(Ending{time.Now().UTC(), tlog.Hash(w.transcript)}); err != nil {
			return err
		}
	}
	if err := w.encoder.Encode(last); err != nil {
		return err
	}
	return w.buffer.Flush()
}
