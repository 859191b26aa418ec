package oversight

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
)

// A search finds the tools that have some words. No index can, since a word may be any
// part of a name, so it reads every row of the tenant, and decodes as few as it can.
type search struct {
	tenant string
	words  txn.Words
	// names are those of all that a row can refer to, by ID.
	names map[string]string
}

// matching returns a test of whether the tool with an ID has the words.
func matching(tx *txn.Tx, words txn.Words) (_ func(id string) bool, err error) {
	s := search{tenant: tx.Tenant, words: words}
	if s.names, err = tx.NamesByID(txn.Mapping, txn.Policy, txn.AuthProfile); err != nil {
		return nil, err
	}
	traces, candidates := s.traces(), map[string][]byte{}
	for doc, err := range tx.Documents(txn.Tool) {
		if err != nil {
			return nil, err
		}
		if holdsOneOfEach(bytes.ToLower(doc.Data), traces) {
			candidates[doc.ID] = doc.Data
		}
	}
	return func(id string) bool { return candidates[id] != nil && s.matches(candidates[id]) }, nil
}

// traces returns, for each word that it can, the texts of which a matching row must hold
// one: the word as JSON spells it, and the IDs of the objects that have it in their names.
func (s search) traces() (traces [][][]byte) {
	const most = 20 // Looking for more takes longer than decoding.
	for _, word := range s.words {
		quoted, _ := json.Marshal(word) // Any string can be marshalled.
		texts := [][]byte{quoted[1 : len(quoted)-1]}
		for id, name := range s.names {
			if strings.Contains(strings.ToLower(name), word) {
				texts = append(texts, []byte(id))
			}
		}
		if len(texts) <= most && !(txn.Words{word}).In(s.tenant, txn.Deleted) {
			traces = append(traces, texts)
		}
	}
	return traces
}

func holdsOneOfEach(data []byte, traces [][][]byte) bool {
	return !slices.ContainsFunc(traces, func(texts [][]byte) bool {
		return !slices.ContainsFunc(texts, func(text []byte) bool { return inValue(data, text) })
	})
}

// inValue reports whether JSON holds the text other than in the name of a member.
func inValue(data, text []byte) bool {
	for {
		_, rest, found := bytes.Cut(data, text)
		if end := bytes.IndexAny(rest, `"\`); !found || end < 0 || !bytes.HasPrefix(rest[end:], []byte(`":`)) {
			return found
		}
		data = rest
	}
}

// matches passes a row that cannot be decoded, so that reading it says what is wrong.
func (s search) matches(data []byte) bool {
	var stored toolrows.StoredRow
	if json.Unmarshal(data, &stored) != nil {
		return true
	}
	t := toolOf(s.tenant, stored)
	for _, ref := range t.refs() {
		if *ref.Field != "" {
			*ref.Field = cmp.Or(s.names[*ref.Field], txn.Deleted)
		}
	}
	return t.has(s.words)
}

func (t Tool) has(words txn.Words) bool {
	return words.BeyondID(t.ID).In(t.Tenant, t.Name, t.Publisher.Name, t.Mapping, t.Endpoint, t.Operation, t.Rules.Policy, t.Rules.Auth, t.RequiredPolicy)
}
