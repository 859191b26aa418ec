package ledger

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mcpgov/mcpgov/internal/serve/proof"
	"github.com/mcpgov/mcpgov/payloadlog"
)

// maxLine is far more than a record or a change can take.
const maxLine = 1 << 30

// Verify reads an export, in constant memory, and returns a nil error only if it is intact.
// Any of the public keys may have signed it. Checkpoints from before the export, if there
// are any, also show a tail that was cut off, or a restore. One of them must be the tenant's.
//
// If the export is not intact, the error is the report's first [Finding]. With any other
// error it could not be checked, and there is no report.
func Verify(export io.Reader, keys []string, checkpoints ...string) (*Report, error) {
	verifiers, err := parseKeys(keys)
	if err != nil {
		return nil, err
	}
	var v *verifier
	for l, err := range lines(export) {
		switch {
		case err != nil:
		case v == nil:
			v, err = begin(l.text, verifiers, checkpoints)
		default:
			v.read(l)
		}
		if err != nil {
			return nil, err
		}
	}
	if v == nil {
		return nil, errors.New("the export is empty")
	}
	if v.finish(); len(v.Findings) > 0 {
		return &v.Report, v.Findings[0]
	}
	return &v.Report, nil
}

// FindCheckpoints returns the checkpoints in any text, such as a gateway's log or an earlier export.
func FindCheckpoints(r io.Reader) (checkpoints []string, _ error) {
	token := regexp.MustCompile(regexp.QuoteMeta(proof.Checkpoint{}.Label()) + `[\w-]+`)
	for l, err := range lines(r) {
		if err != nil {
			return nil, err
		}
		for _, found := range token.FindAll(l.text, -1) {
			checkpoints = append(checkpoints, string(found))
		}
	}
	return checkpoints, nil
}

func parseKeys(keys []string) (note.Verifiers, error) {
	if len(keys) == 0 {
		return nil, errors.New("there is no public key to verify with")
	}
	var verifiers []note.Verifier
	seen := map[string]bool{}
	for _, key := range keys {
		key = strings.TrimSpace(key)
		v, err := note.NewVerifier(key)
		if err != nil { // It may be a secret, so it is not repeated.
			return nil, errors.New("a key is not a ledger's public key, which begins with mcpgov+")
		}
		if !seen[key] {
			seen[key], verifiers = true, append(verifiers, v)
		}
	}
	return note.VerifierList(verifiers...), nil
}

type line struct {
	number int
	text   []byte
}

// lines yields those that are not blank, of UTF-8 or of what a byte order mark says.
func lines(r io.Reader) iter.Seq2[line, error] {
	return func(yield func(line, error) bool) {
		scanner := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
		scanner.Buffer(make([]byte, 64<<10), maxLine)
		for number := 1; scanner.Scan(); number++ {
			if text := bytes.TrimSpace(scanner.Bytes()); len(text) > 0 && !yield(line{number, text}, nil) {
				return
			}
		}
		if err := scanner.Err(); err != nil {
			yield(line{}, err)
		}
	}
}

// decode refuses what two readers could take differently: a member that is unknown, repeated or in another case.
func decode[T any](text []byte) (v T, ok bool) {
	err := json.Unmarshal(text, &v, json.RejectUnknownMembers(true), jsonv1.FormatDurationAsNano(true))
	return v, err == nil
}

// A verifier follows an export from its second line.
type verifier struct {
	Report
	keys       note.Verifiers
	trees      map[proof.Log]*tree
	transcript proof.Transcript
	// exported is the time of the export, once its signature has been read.
	exported time.Time
	// ended reports that the last line was read, and signed that it vouches for those before it.
	ended, signed bool

	// adoptedWithin is the size of the log of records when an earlier checkpoint had ended adoption.
	adoptedWithin int64
	// otherLog is the time of an earlier checkpoint whose log began at another time.
	otherLog time.Time

	batch batch
	// intents are the entries of calls whose outcome has yet to follow, by execution ID.
	intents  map[string]placed
	findings findings
}

func begin(text []byte, keys note.Verifiers, earlier []string) (*verifier, error) {
	first, ok := decode[proof.Line](text)
	if !ok || first.Type != proof.BeginLine {
		return nil, errors.New("this does not begin as an export of the audit log does")
	}
	if first.Unverifiable != "" {
		return nil, fmt.Errorf("the export cannot be verified: it says %q", first.Unverifiable)
	}
	c, err := proof.Open[proof.Checkpoint](first.Checkpoint, keys)
	if err != nil {
		return nil, fmt.Errorf("the export's checkpoint cannot be trusted: %w", err)
	}
	v := &verifier{
		Report: Report{Tenant: c.Tenant, Began: c.Began, Sealed: c.Time, PrunedBefore: c.Pruned},
		keys:   keys, intents: map[string]placed{}, adoptedWithin: math.MaxInt64,
		trees: map[proof.Log]*tree{
			proof.Records: {log: proof.Records, Tree: first.Dropped, signed: c.Records, broken: !first.Dropped.Has(c.Dropped)},
			proof.Changes: {log: proof.Changes, signed: c.Changes},
		},
	}
	v.transcript.Add(first)
	return v, v.expect(earlier, c)
}

func (v *verifier) read(l line) {
	if r, ok := decode[payloadlog.Record](l.text); ok && r.ExecutionID != "" {
		digest := proof.Digest(&r)
		v.transcript.AddRecord(digest)
		v.match(proof.EntryOf(&r, digest), l.number)
		return
	}
	other, ok := decode[proof.Line](l.text)
	if !ok || v.ended || !v.follow(other, l.number) {
		v.reject(l)
	}
}

// follow takes in a line that is not a record, and reports whether it makes sense.
func (v *verifier) follow(l proof.Line, number int) bool {
	v.transcript.Add(l)
	switch l.Type {
	case proof.EntriesLine:
		entries, err := proof.Unpack(l.Entries)
		v.closeBatch()
		if t := v.trees[l.Log]; t != nil {
			t.extend(l.First, entries)
		}
		v.disown(l, entries)
		v.openBatch(entries, v.trees[l.Log] != nil)
		return err == nil
	case proof.ChangeLine:
		var c struct {
			Revision int64 `json:"revision"`
		}
		_ = json.Unmarshal(l.Change, &c) // It only serves to name a change that has no entry.
		digest, _ := proof.DigestChange(l.Change)
		v.match(proof.Entry{Kind: proof.Change, ID: l.ID, At: c.Revision, Digest: digest}, number)
	case proof.WithheldLine:
		v.Withheld++
		v.match(proof.Entry{ID: l.ID, Digest: l.Digest}, number)
	case proof.RetentionLine:
		c, err := proof.Open[proof.Checkpoint](l.Checkpoint, v.keys)
		if err != nil || c.Tenant != v.Tenant {
			return false
		}
		v.closeBatch()
		v.PrunedBefore = c.Pruned
	case proof.EndLine:
		v.closeBatch()
		ending, err := proof.Open[proof.Ending](l.Signature, v.keys)
		v.ended, v.exported, v.signed = true, ending.Time, err == nil && ending.Transcript == tlog.Hash(v.transcript)
	default:
		return false
	}
	return true
}

// reject reports a line that no gateway wrote, under the name of the record that it seems to be.
func (v *verifier) reject(l line) {
	var seems struct {
		ExecutionID string `json:"executionId"`
	}
	_ = json.Unmarshal(l.text, &seems, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) // What it did read will do.
	if seems.ExecutionID != "" {
		v.match(proof.Entry{ID: seems.ExecutionID}, l.number)
		return
	}
	v.findings.add(v.batch.next, "", Finding{Fault: Inserted, Line: l.number, Detail: "this is not a line that a gateway wrote here"})
}

// finish adds the findings that only the whole export shows. Those that name a record come first.
func (v *verifier) finish() {
	v.closeBatch()
	var last []Finding
	if v.ended {
		for _, intent := range v.intents {
			v.missing(intent)
		}
		last = v.checkTrees()
	} else {
		last = []Finding{{Fault: Cut, Detail: "the export breaks off before its last line"}}
	}
	v.Findings = append(v.findings.list(), last...)
	if len(v.Findings) == 0 && !v.signed {
		v.Findings = []Finding{{Fault: Edited, Detail: "the export's lines are not those that the gateway signed"}}
	}
	if len(v.Findings) > 0 {
		v.Findings, v.Extends = v.Findings[:min(len(v.Findings), maxFindings)], 0
	}
}
