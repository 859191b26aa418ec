package view

import (
	"bytes"
	"encoding/json"
	"regexp/syntax"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgov/mcpgov/internal/shape/fieldmap"
	"github.com/mcpgov/mcpgov/internal/shape/schema"
)

// ruled reports whether a document may be changed here, or anywhere inside.
func (s scope) ruled() bool { return s.rules != nil || s.hidden != nil }

func (s scope) handling(name string) fieldmap.Handling {
	if s.hidden.Has(name) {
		return fieldmap.Hidden
	}
	if f := s.rules.Field(name); f != nil {
		return f.Handling
	}
	if s.rules != nil && s.rules.Rest != nil {
		return s.rules.Rest.Handling
	}
	return fieldmap.Shown
}

func (s scope) shown(name string) bool {
	return s.handling(name) == fieldmap.Shown && !slices.Contains(s.oneWay, name)
}

func (s scope) filled(name string) bool { return s.handling(name) == fieldmap.Filled }

func (s scope) exposed(name string) string {
	if f := s.rules.Field(name); f != nil {
		return f.Exposed
	}
	return name
}

// excludes reports whether the rules leave no request that could match n: it
// needs a field that is never sent, or disagrees with a fixed value.
func (s scope) excludes(n *schema.Node) bool {
	for _, name := range n.Required {
		// A read-only property is required of responses alone.
		if oneWay := slices.Contains(s.oneWay, name); oneWay && s.test && !s.filled(name) || !oneWay && s.handling(name) == fieldmap.Hidden {
			return true
		}
	}
	for name, property := range n.Each(schema.Properties) {
		f := s.rules.Field(name)
		if f == nil || f.Fixed() == nil {
			continue
		}
		isFixed := func(c json.RawMessage) bool { return equal(c, f.Fixed()) }
		for _, part := range schema.Certain(property) {
			if choices := part.Choices(); choices != nil && string(f.Fixed()) != "null" && !slices.ContainsFunc(choices, isFixed) {
				return true
			}
			if ruledOut := part.Sub(schema.Not); ruledOut != nil && len(ruledOut.Values) == 1 && slices.ContainsFunc(ruledOut.Choices(), isFixed) {
				return true
			}
		}
	}
	return false
}

func equal(a, b []byte) bool {
	x, y := jsontext.Value(bytes.Clone(a)), jsontext.Value(bytes.Clone(b))
	return x.Canonicalize() == nil && y.Canonicalize() == nil && bytes.Equal(x, y)
}

// requirements rewrites required and dependentRequired.
func (s scope) requirements(n *schema.Node) (required []string, dependents []schema.Dependent) {
	if !s.ruled() && len(s.oneWay) == 0 {
		return n.Required, n.Dependents
	}
	add := func(to, names []string) []string {
		for _, name := range names {
			f := s.rules.Field(name)
			if s.shown(name) && (f == nil || !f.Implied) && !slices.Contains(to, s.exposed(name)) {
				to = append(to, s.exposed(name))
			}
		}
		return to
	}
	required = add(nil, n.Required)
	for _, d := range n.Dependents {
		if s.filled(d.Name) {
			required = add(required, d.Needs)
		} else if needs := add(nil, d.Needs); s.shown(d.Name) && len(needs) > 0 {
			dependents = append(dependents, schema.Dependent{Name: s.exposed(d.Name), Needs: needs})
		}
	}
	return required, dependents
}

// values rewrites the keywords that hold sample documents or count members.
func (r *rewriter) values(n *schema.Node, s scope) []schema.Value {
	if s.rules == nil && r.side == Request {
		return n.Values
	}
	var values []schema.Value
	for _, v := range n.Values {
		switch v.Keyword {
		case "default", "const", "enum", "examples":
			// A list of documents is translated as one, since arrays are transparent.
			data, _, err := s.rules.Hiding(s.hidden).ToExposed(nil, v.JSON)
			if err != nil {
				continue
			}
			v.JSON = data
		case "minProperties", "maxProperties", "uniqueItems":
			if s.ruled() && r.side == Response {
				continue
			}
			if count, err := strconv.Atoi(string(v.JSON)); err == nil && s.rules != nil {
				for _, f := range s.rules.Fields {
					if f.Handling == fieldmap.Filled && count > 0 {
						count--
					}
				}
				v.JSON = strconv.AppendInt(nil, int64(count), 10)
			}
		case "format":
			// A strict client asserts it, each by its own rules, and the gateway does not.
			if r.side == Response {
				continue
			}
		case "pattern":
			// Nothing proves a response's patterns, and a client may refuse a broken one.
			if r.side == Response && !isPattern(v.JSON) {
				continue
			}
		}
		values = append(values, v)
	}
	return values
}

func isPattern(quoted json.RawMessage) bool {
	var pattern string
	if json.Unmarshal(quoted, &pattern) != nil {
		return false
	}
	_, err := syntax.Parse(pattern, syntax.Perl)
	return err == nil
}

// propertyNames makes a constraint on source names hold for exposed ones.
func (s scope) propertyNames(n *schema.Node) *schema.Node {
	if s.rules == nil {
		return n
	}
	var allowed []string
	for _, f := range s.rules.Fields {
		if f.Renamed() {
			allowed = append(allowed, f.Exposed)
		}
	}
	listed := false
	for _, part := range schema.Certain(n) {
		for _, choice := range part.Choices() {
			listed = true
			var name string
			if json.Unmarshal(choice, &name) == nil && s.shown(name) && s.exposed(name) == name {
				allowed = append(allowed, name)
			}
		}
	}
	names := &schema.Node{Never: len(allowed) == 0}
	if enum, err := json.Marshal(allowed); err == nil && len(allowed) > 0 {
		names.Values = []schema.Value{{Keyword: "enum", JSON: enum}}
	}
	if listed {
		return names
	}
	return &schema.Node{Subs: []schema.Sub{{Keyword: schema.AnyOf, Node: n}, {Keyword: schema.AnyOf, Node: names}}}
}
