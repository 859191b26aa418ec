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

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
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

// Fields names those that a model must not see as they are. Names match in any case.
type Fields struct {
	// Renames pairs source names with exposed ones. Of two for one name, the first holds.
	Renames []Rename
	Hidden  []string
	// Values are JSON values that must not appear.
	Values [][]byte
	// Beside are other JSON documents of the same call. What they hold in hidden
	// fields must not appear either.
	Beside [][]byte
	// Only means that no keys stay but those Kept and the usual ones of an error.
	// Those Unkept count as hidden there.
	Only         bool
	Kept, Unkept []string
}

// A Rename replaces one word with another.
type Rename struct{ From, To string }

// Body returns body under the rules, or "" if nothing of it is known to be safe.
func (r Fields) Body(body []byte) string {
	body = bytes.TrimSpace(bytes.ToValidUTF8(body, []byte("\uFFFD")))
	r.Hidden = slices.Concat(r.Hidden, r.Unkept)
	hiding := len(r.Hidden) > 0 || r.Only
	if !hiding && len(r.Renames) == 0 {
		return string(body)
	}
	if len(body) == 0 || len(body) > MaxBytes {
		return ""
	}

	s := scrubber{Fields: r}
	if !s.collectStated(hiding) {
		return ""
	}
	root, err := parse(body)
	if err != nil {
		// Broken JSON may hold a hidden value whose key was lost or is escaped.
		if r.Only || hiding && (bytes.ContainsAny(body[:1], `{["`) || s.namesHidden(string(body))) {
			return ""
		}
		root = jsontree.NewString(string(body))
	}
	if s.collect(root, false); len(s.values) > maxValues || r.Only && root.Kind != jsontree.Object && root.Kind != jsontree.Array {
		return ""
	}
	// The longest first, so that one which contains another is found whole.
	longest := func(a, b Rename) int { return cmp.Compare(len(b.From), len(a.From)) }
	slices.SortStableFunc(s.values, longest)
	s.Renames = slices.SortedStableFunc(slices.Values(r.Renames), longest)
	if err != nil {
		return s.rewrite(root.Text)
	}
	out, safe := s.write(nil, root)
	if !safe || string(out) == "{}" || string(out) == "[]" {
		return ""
	}
	return string(out)
}

type scrubber struct {
	Fields
	// values replace the values of hidden fields, wherever else they stand.
	values []Rename
}

// collectStated collects the Values and, if any field is hidden, what those Beside hold in one.
// It reports whether it could.
func (s *scrubber) collectStated(hiding bool) bool {
	for _, text := range s.Values {
		if v, err := parse(text); err == nil {
			s.collect(v, true)
		}
	}
	for _, text := range s.Beside {
		if !hiding {
			break
		}
		if len(text) > MaxBytes {
			return false
		}
		if v, err := parse(text); err == nil {
			s.collect(v, false)
		}
	}
	return len(s.values) <= maxValues
}

func (s *scrubber) collect(v *jsontree.Node, hidden bool) {
	masked := Rename{From: v.Text, To: mask}
	if hidden && (v.Kind == jsontree.String || v.Kind == jsontree.Number) && v.Text != "" && len(s.values) <= maxValues && !slices.Contains(s.values, masked) {
		s.values = append(s.values, masked)
	}
	for _, member := range v.Children {
		s.collect(member, hidden || s.namesHidden(member.Key))
	}
}

// write appends a value. It is not safe if it is, or is a list of, text that
// names a hidden field.
func (s *scrubber) write(out []byte, v *jsontree.Node) (_ []byte, safe bool) {
	switch v.Kind {
	case jsontree.Object:
		return s.object(out, v), true
	case jsontree.Array:
		out = append(out, '[')
		for _, item := range v.Children {
			if out, safe = s.write(out, item); !safe {
				return out, false
			}
			out = append(out, ',')
		}
		return jsontree.AppendClose(out, ']'), true
	case jsontree.String:
		return jsontree.AppendString(out, s.rewrite(v.Text)), !s.namesHidden(v.Text)
	}
	if slices.Contains(s.values, Rename{From: v.Text, To: mask}) {
		return jsontree.AppendString(out, mask), true
	}
	return append(out, v.Text...), true
}

func (s *scrubber) object(out []byte, v *jsontree.Node) []byte {
	start := len(out)
	// Of members that end up with one key, a renamed one wins, and then the first.
	keys, winners := make([]string, len(v.Children)), map[string]int{}
	for i, member := range v.Children {
		if s.namesHidden(member.Key) {
			continue
		}
		keys[i] = s.rewrite(member.Key)
		if j, taken := winners[keys[i]]; !taken || keys[i] != member.Key && keys[j] == v.Children[j].Key {
			winners[keys[i]] = i
		}
	}
	out = append(out, '{')
	for i, member := range v.Children {
		if winner, ok := winners[keys[i]]; !ok || winner != i || !s.keeps(member.Key) {
			continue
		}
		var safe bool
		if out, safe = s.write(append(jsontree.AppendString(out, keys[i]), ':'), member); !safe {
			return append(out[:start], "{}"...)
		}
		out = append(out, ',')
	}
	return jsontree.AppendClose(out, '}')
}

func (s *scrubber) keeps(key string) bool {
	is := func(name string) bool { return strings.EqualFold(name, key) }
	return !s.Only || slices.ContainsFunc(s.Kept, is) || slices.ContainsFunc(errorKeys, is)
}

func parse(text []byte) (*jsontree.Node, error) {
	return jsontree.Parse(text, jsontree.Lenient, jsontree.AnyDepth)
}
