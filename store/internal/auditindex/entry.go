package auditindex

import (
	"cmp"
	"encoding/binary"
	"iter"
	"slices"

	"github.com/mcpgov/mcpgov/payloadlog"
)

// What this file computes is stored. To change it, or to add a term, add a migration
// that empties the summaries and keeps earlier versions from making more.

// An entry says in which parts of a summary a key occurs, with a bit for each part.
type entry struct {
	key   key
	parts uint32
}

const (
	entrySize = 12
	maxParts  = 32
	// pageEntries keeps a page of entries within one of SQLite's.
	pageEntries = 320
)

// A key is a term with hashes of a publisher and an outcome. A query may accept many
// of those two, so it reads all the entries of its term, and picks among them.
type key uint64

// A term is a hash of what a query asks for exactly.
type term uint32

func newKey(t term, publisher, outcome uint32) key {
	return key(t)<<32 | key(publisher)<<8 | key(outcome)
}

func (k key) term() term        { return term(k >> 32) }
func (k key) publisher() uint32 { return uint32(k) >> 8 }
func (k key) outcome() uint32   { return uint32(k) & 0xff }

func publisherHash(id string) uint32          { return hash(id) >> 8 }
func outcomeHash(o payloadlog.Outcome) uint32 { return hash(string(o)) >> 24 }

// callTerm stands for a client's calls of a tool. Either may be empty, for any. As one
// term, a busy client and a popular tool that never meet are ruled out at the top.
func callTerm(client, tool string) term { return term(hash("call", client, tool)) }

// appendIDTerms appends a term for each of those that is set.
func appendIDTerms(terms []term, correlationID, approvalID, subject, keyID string) []term {
	for _, id := range [...][2]string{{"correlation", correlationID}, {"approval", approvalID}, {"subject", subject}, {"key", keyID}} {
		if id[1] != "" {
			terms = append(terms, term(hash(id[:]...)))
		}
	}
	return terms
}

// keysOf yields the keys under which a query may look for r.
func keysOf(r *payloadlog.Record) iter.Seq[key] {
	return func(yield func(key) bool) {
		terms := make([]term, 0, 10)
		for _, tool := range [...]string{"", r.Tool, r.ToolID} {
			terms = append(terms, callTerm("", tool), callTerm(r.Client, tool))
		}
		terms = appendIDTerms(terms, r.CorrelationID, r.ApprovalID, r.Subject, r.KeyID)
		publisher, outcome := publisherHash(r.PublisherID), outcomeHash(r.Outcome)
		for _, t := range terms {
			if !yield(newKey(t, publisher, outcome)) {
				return
			}
		}
	}
}

// A filter is a query in the terms of summaries. A part must have each of the required
// terms, which come first, and one of the rest if there are any.
type filter struct {
	terms                []term
	required             int
	publishers, outcomes map[uint32]bool // nil for any
}

// maxAmong is the most keys or clients that are looked up, at a page each. More are left to the scan.
const maxAmong = 64

func newFilter(q payloadlog.Query) (f filter) {
	f.terms = appendIDTerms(nil, q.CorrelationID, q.ApprovalID, q.Subject, q.KeyID)
	f.required = len(f.terms)
	switch {
	case len(q.KeyIDs) > 0 && len(q.KeyIDs) <= maxAmong && !slices.Contains(q.KeyIDs, ""):
		if q.Client != "" || q.Tool != "" {
			f.terms, f.required = append(f.terms, callTerm(q.Client, q.Tool)), f.required+1
		}
		for _, id := range q.KeyIDs {
			f.terms = appendIDTerms(f.terms, "", "", "", id)
		}
	case q.Client == "" && len(q.Clients) > 0 && len(q.Clients) <= maxAmong:
		for _, client := range q.Clients {
			f.terms = append(f.terms, callTerm(client, q.Tool))
		}
	case q.Client != "" || q.Tool != "" || f.terms == nil:
		f.terms = append(f.terms, callTerm(q.Client, q.Tool))
	}
	if q.Outcome != "" {
		q.Outcomes = []payloadlog.Outcome{q.Outcome}
	}
	if len(q.Outcomes) > 0 {
		f.outcomes = make(map[uint32]bool, len(q.Outcomes))
		for _, outcome := range q.Outcomes {
			f.outcomes[outcomeHash(outcome)] = true
		}
	}
	if q.PublisherIDs != nil {
		f.publishers = make(map[uint32]bool, len(q.PublisherIDs))
		for _, id := range q.PublisherIDs {
			f.publishers[publisherHash(id)] = true
		}
	}
	return f
}

// parts returns those of a summary that may hold a match, given its page for each term.
func (f filter) parts(pages [][]byte) uint32 {
	all, some := ^uint32(0), uint32(0)
	for i, t := range f.terms {
		var parts uint32
		for e := range entriesOf(pages[i]) {
			if e.key.term() == t && (f.outcomes == nil || f.outcomes[e.key.outcome()]) &&
				(f.publishers == nil || f.publishers[e.key.publisher()]) {
				parts |= e.parts
			}
		}
		if i < f.required {
			all &= parts
		} else {
			some |= parts
		}
	}
	if len(f.terms) > f.required {
		all &= some
	}
	return all
}

// hash is FNV-1a, with a zero byte after each text.
func hash(texts ...string) uint32 {
	const prime = 16777619
	h := uint32(2166136261)
	for _, text := range texts {
		for i := range len(text) {
			h = (h ^ uint32(text[i])) * prime
		}
		h *= prime
	}
	return h
}

// pagesOf yields entries, which are in order, as pages with their first terms. A term
// is never split, so a query reads one page for it.
func pagesOf(entries []entry) iter.Seq2[term, []byte] {
	return func(yield func(term, []byte) bool) {
		for len(entries) > 0 {
			n := 0 // how many fit, or else those of the first term
			for i := 1; i <= len(entries) && (i <= pageEntries || n == 0); i++ {
				if i == len(entries) || entries[i].key.term() != entries[i-1].key.term() {
					n = i
				}
			}
			page := make([]byte, 0, n*entrySize)
			for _, e := range entries[:n] {
				page = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(page, uint64(e.key)), e.parts)
			}
			if !yield(entries[0].key.term(), page) {
				return
			}
			entries = entries[n:]
		}
	}
}

func entriesOf(page []byte) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		for ; len(page) >= entrySize; page = page[entrySize:] {
			if !yield(entry{key(binary.BigEndian.Uint64(page)), binary.BigEndian.Uint32(page[8:])}) {
				return
			}
		}
	}
}

// merge joins lists that are each in order, uniting the parts of equal keys.
func merge(lists [][]entry) []entry {
	if len(lists) == 1 {
		return lists[0]
	}
	a, b := merge(lists[:len(lists)/2]), merge(lists[len(lists)/2:])
	merged := make([]entry, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		switch cmp.Compare(a[0].key, b[0].key) {
		case -1:
			merged, a = append(merged, a[0]), a[1:]
		case 1:
			merged, b = append(merged, b[0]), b[1:]
		default:
			merged, a, b = append(merged, entry{a[0].key, a[0].parts | b[0].parts}), a[1:], b[1:]
		}
	}
	return append(append(merged, a...), b...)
}
