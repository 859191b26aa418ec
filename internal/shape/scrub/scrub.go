// Package scrub makes a downstream error body fit for a model.
//
// No description says how an error is laid out, so fields are found by name
// alone: as keys at any depth, and as words in text. Text that names a hidden
// field may quote its value, and so may the members beside that text; the
// whole object that holds it is left out.
package scrub

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// MaxBytes is the largest body that is scrubbed. A larger one is withheld.
	MaxBytes = 256 << 10
	// maxValues is the most hidden values that are searched for.
	maxValues = 256
	mask      = "[hidden]"
)

// errorKeys are where APIs commonly say what went wrong.
var errorKeys = []string{"error", "errors", "message", "code", "detail", "reason", "error_description"}

// Rules name the fields that a model must not see as they are. Names match in any case.
type Rules struct {
	// Renames pairs source names with exposed ones. Of two for one name, the first holds.
	Renames []Rename
	Hidden  []string
	// Values are JSON values that must not appear.
	Values [][]byte
	// Beside are other JSON documents of the same call. What they hold in hidden
	// fields must not appear either.
	Beside [][]byte
	// Only means that no keys stay but those Kept and the usual ones of an error.
	Only bool
	Kept []string
}

// A Rename replaces one word with another.
type Rename struct{ From, To string }

// Body returns body under the rules, or "" if nothing of it is known to be safe.
func (r Rules) Body(body []byte) string {
	body = bytes.TrimSpace(bytes.ToValidUTF8(body, []byte("\uFFFD")))
	hiding := len(r.Hidden) > 0 || r.Only
	if !hiding && len(r.Renames) == 0 {
		return string(body)
	}
	if len(body) == 0 || len(body) > MaxBytes {
		return ""
	}

	s := scrubber{Rules: r}
	for _, text := range r.Values {
		if v, err := parse(text); err == nil {
			s.collect(v, true)
		}
	}
	for _, text := range r.Beside {
		if len(text) > MaxBytes && hiding {
			return ""
		}
		if v, err := parse(text); err == nil {
			s.collect(v, false)
		}
	}
	root, err := parse(body)
	if err != nil {
		// Broken JSON may hold a hidden value whose key was lost or is escaped.
		if r.Only || hiding && (bytes.ContainsAny(body[:1], `{["`) || s.namesHidden(string(body))) {
			return ""
		}
		root = value{kind: '"', text: string(body)}
	}
	if s.collect(root, false); len(s.values) > maxValues || r.Only && root.kind != '{' && root.kind != '[' {
		return ""
	}
	// The longest first, so that one which contains another is found whole.
	longest := func(a, b Rename) int { return cmp.Compare(len(b.From), len(a.From)) }
	slices.SortStableFunc(s.values, longest)
	s.Renames = slices.SortedStableFunc(slices.Values(r.Renames), longest)
	if err != nil {
		return s.rewrite(root.text)
	}
	out, safe := s.write(nil, root)
	if !safe || string(out) == "{}" || string(out) == "[]" {
		return ""
	}
	return string(out)
}

type scrubber struct {
	Rules
	// values replace the values of hidden fields, wherever else they stand.
	values []Rename
}

func (s *scrubber) collect(v value, hidden bool) {
	masked := Rename{From: v.text, To: mask}
	if hidden && (v.kind == '"' || v.kind == '0') && v.text != "" && len(s.values) <= maxValues && !slices.Contains(s.values, masked) {
		s.values = append(s.values, masked)
	}
	for _, member := range v.members {
		s.collect(member, hidden || s.namesHidden(member.key))
	}
}

// write appends a value. It is not safe if it is, or is a list of, text that
// names a hidden field.
func (s *scrubber) write(out []byte, v value) (_ []byte, safe bool) {
	switch v.kind {
	case '{':
		return s.object(out, v), true
	case '[':
		out = append(out, '[')
		for _, item := range v.members {
			if out, safe = s.write(out, item); !safe {
				return out, false
			}
			out = append(out, ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), ']'), true
	case '"':
		return quote(out, s.rewrite(v.text)), !s.namesHidden(v.text)
	}
	if slices.Contains(s.values, Rename{From: v.text, To: mask}) {
		return quote(out, mask), true
	}
	return append(out, v.text...), true
}

func (s *scrubber) object(out []byte, v value) []byte {
	start := len(out)
	// Of members that end up with one key, a renamed one wins, and then the first.
	keys, winners := make([]string, len(v.members)), map[string]int{}
	for i, member := range v.members {
		if s.namesHidden(member.key) {
			continue
		}
		keys[i] = s.rewrite(member.key)
		if j, taken := winners[keys[i]]; !taken || keys[i] != member.key && keys[j] == v.members[j].key {
			winners[keys[i]] = i
		}
	}
	out = append(out, '{')
	for i, member := range v.members {
		if winner, ok := winners[keys[i]]; !ok || winner != i || !s.keeps(member.key) {
			continue
		}
		var safe bool
		if out, safe = s.write(append(quote(out, keys[i]), ':'), member); !safe {
			return append(out[:start], "{}"...)
		}
		out = append(out, ',')
	}
	return append(bytes.TrimSuffix(out, []byte(",")), '}')
}

func (s *scrubber) keeps(key string) bool {
	is := func(name string) bool { return strings.EqualFold(name, key) }
	return !s.Only || slices.ContainsFunc(s.Kept, is) || slices.ContainsFunc(errorKeys, is)
}

func quote(out []byte, text string) []byte {
	// Invalid UTF-8, the only possible error, has been replaced.
	out, _ = jsontext.AppendQuote(out, text)
	return out
}
