package publish

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"strings"

	"github.com/mcpgov/mcpgov/internal/rest"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// Hints returns what is known of one of the API's endpoints under its rules.
func (l *Library) Hints(e *mapping.Endpoint, rules mapping.Rules) mapping.Hints {
	h, stated, method := e.Hints, rules.Hints, l.Method(e, rules)
	if e.REST != nil && method != e.REST.Method {
		h = rest.Hints(strings.Split(method, ",")...)
	}
	if stated.Method != "" && stated.Method != method {
		stated = mapping.StatedHints{
			ReadOnly: only(false, stated.ReadOnly), Destructive: only(true, stated.Destructive), Idempotent: only(false, stated.Idempotent),
		}
	}
	if readOnly := statedOr(stated.ReadOnly, h.ReadOnly && !statedOr(stated.Destructive, false)); readOnly != h.ReadOnly {
		h = mapping.Hints{ReadOnly: readOnly, Destructive: !readOnly, Idempotent: readOnly}
	}
	// Of the sources, only an MCP server can say that a write destroys nothing.
	h.Destructive = !h.ReadOnly && statedOr(stated.Destructive, h.Destructive || e.Upstream == "")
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
	switch {
	case e.REST != nil:
		return strings.Join(rest.MeantMethods(e, rules, l.definitions), ",")
	case e.SOAP != nil:
		return mapping.MethodSOAP
	}
	return mapping.MethodMCP
}

// TieHints returns the rules with a method on each set of hints that is as it was,
// while its endpoint has gone or has another method. The previous API is read
// only if some hints are as they were.
func TieHints(rules, previous map[string]mapping.Rules, api *mapping.API, previousAPI func() (*mapping.API, error)) (map[string]mapping.Rules, error) {
	var before, after *Library
	rules = maps.Clone(rules)
	for key, r := range rules {
		was := previous[key].Hints
		tied := was.Method
		if was.Method = ""; r.Hints == (mapping.StatedHints{}) || !reflect.DeepEqual(r.Hints, was) {
			continue
		}
		if before == nil {
			old, err := previousAPI()
			if err != nil {
				return nil, err
			}
			before, after = NewLibrary(old), NewLibrary(api)
		}
		if tied = cmp.Or(tied, before.methodAt(key, previous[key])); tied != after.methodAt(key, r) {
			r.Hints.Method = tied
			rules[key] = r
		}
	}
	return rules, nil
}

// methodAt returns "" if no endpoint has the key.
func (l *Library) methodAt(key string, rules mapping.Rules) string {
	if e := l.Endpoint(key); e != nil {
		return l.Method(e, rules)
	}
	return ""
}

// lapsedHints flags an endpoint whose hints were stated for another method.
func (l *Library) lapsedHints(e *mapping.Endpoint, rules mapping.Rules) []mapping.Note {
	stated := rules.Hints.Method
	if stated == "" || stated == l.Method(e, rules) {
		return nil
	}
	return []mapping.Note{{Key: e.Key, Reason: fmt.Sprintf(
		"its hints were stated for %s, so only those that ask for more care hold; to confirm them, set hints.method to %q",
		stated, l.Method(e, rules))}}
}
