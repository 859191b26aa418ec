package publish

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// Hints returns what is known of one of the API's endpoints under its rules.
func (l *Library) Hints(e *mapping.Endpoint, rules mapping.Rules) mapping.Hints {
	h, stated := l.Source(e).Hints(rules), rules.Hints
	if stated.Method != "" && stated.Method != l.Method(e, rules) {
		stated = mapping.StatedHints{
			ReadOnly: only(false, stated.ReadOnly), Destructive: only(true, stated.Destructive), Idempotent: only(false, stated.Idempotent),
		}
	}
	if readOnly := statedOr(stated.ReadOnly, h.ReadOnly && !statedOr(stated.Destructive, false)); readOnly != h.ReadOnly {
		h = mapping.Hints{ReadOnly: readOnly, Destructive: !readOnly, Idempotent: readOnly}
	}
	h.Destructive = !h.ReadOnly && statedOr(stated.Destructive, h.Destructive)
	h.Idempotent = statedOr(stated.Idempotent, h.Idempotent)
	return h
}

func statedOr(hint *bool, otherwise bool) bool { return *cmp.Or(hint, &otherwise) }

// only returns the hint if it has the value, and else nil.
func only(value bool, hint *bool) *bool {
	if statedOr(hint, value) != value {
		return nil
	}
	return hint
}

// Method returns the method that stated hints are tied to. Where an override leaves
// a choice, it lists them all, with commas between.
func (l *Library) Method(e *mapping.Endpoint, rules mapping.Rules) string {
	s := l.Source(e)
	method, _ := s.Operation()
	_, meant := s.Overrides(rules)
	return cmp.Or(strings.Join(meant, ","), method)
}

// tieHints puts a method on each set of hints that is as it was, while its endpoint
// has gone or has another method.
func (u *update) tieHints() {
	for key, r := range u.rules {
		was := u.stored[key].Hints
		tied := was.Method
		if was.Method = ""; r.Hints == (mapping.StatedHints{}) || !reflect.DeepEqual(r.Hints, was) {
			continue
		}
		former := key
		if i := slices.IndexFunc(u.renames, func(n mapping.Rename) bool { return n.Endpoint == key && n.Argument == "" }); i >= 0 {
			former = u.renames[i].From
		}
		if tied = cmp.Or(tied, u.before.methodAt(former, u.earlier[former])); tied != u.now.methodAt(key, r) {
			r.Hints.Method = tied
			u.rules[key] = r
		}
	}
}

// methodAt returns "" if no endpoint has the key.
func (l *Library) methodAt(key string, rules mapping.Rules) string {
	if e := l.Endpoint(key); e != nil {
		return l.Method(e, rules)
	}
	return ""
}

// staleHints flags an endpoint whose hints were stated for another method.
func (l *Library) staleHints(e *mapping.Endpoint, rules mapping.Rules) []mapping.Note {
	stated := rules.Hints.Method
	if stated == "" || stated == l.Method(e, rules) {
		return nil
	}
	return []mapping.Note{{Key: e.Key, Reason: fmt.Sprintf(
		"its hints were stated for %s, so only those that ask for more care hold; to confirm them, set hints.method to %q",
		stated, l.Method(e, rules))}}
}
