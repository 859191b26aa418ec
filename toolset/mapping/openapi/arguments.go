package openapi

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/names"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// An argument is one property of an endpoint's input.
type argument struct {
	// wire is the description's name for it, and name is the endpoint's.
	wire, name string
	in         mapping.Location
	encoding   mapping.Encoding
	schema     string
	required   bool
}

// The places of the arguments that are not parameters.
const (
	asBody mapping.Location = "request"
	inBody mapping.Location = "body"
)

const (
	bodyArgument = "body"
	// digestArgument is what lazy discovery adds to every input.
	digestArgument = "_schema"
)

// nameArguments gives each argument a legal name of its own. The result does
// not depend on the order in which the description lists them.
func nameArguments(arguments []*argument) {
	precedence := []mapping.Location{asBody, mapping.InPath, mapping.InQuery, mapping.InHeader, mapping.InCookie, inBody}
	pending := slices.SortedFunc(slices.Values(arguments), func(a, b *argument) int {
		return cmp.Or(slices.Index(precedence, a.in)-slices.Index(precedence, b.in), cmp.Compare(a.wire, b.wire))
	})
	taken := map[string]bool{digestArgument: true}
	offer := func(contested bool, propose func(*argument) string) {
		wanted := make(map[string]int)
		for _, a := range pending {
			wanted[propose(a)]++
		}
		pending = slices.DeleteFunc(pending, func(a *argument) bool {
			name := propose(a)
			if taken[name] || wanted[name] > 1 && !contested || names.Identifier(name) != nil {
				return false
			}
			a.name, taken[name] = name, true
			return true
		})
	}
	plain := func(a *argument) string { return legalize(a.wire, "", "") }
	offer(true, func(a *argument) string { return a.wire })
	offer(false, plain)
	offer(false, func(a *argument) string {
		if plain(a) == "" {
			return ""
		}
		return string(a.in) + "_" + plain(a)
	})
	for salt := ""; len(pending) > 0; salt += "+" {
		offer(true, func(a *argument) string {
			stem, suffix := cmp.Or(plain(a), string(a.in)), "_"+digest(string(a.in)+" "+a.wire+salt)
			return stem[:min(len(stem), names.MaxLength-len(suffix))] + suffix
		})
	}
}

// legalize joins the runs of legal characters in a name with underscores.
func legalize(name, alsoLegal, fallback string) string {
	words := strings.FieldsFunc(name, func(r rune) bool {
		legal := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '_' || r == '-'
		return !legal && !strings.ContainsRune(alsoLegal, r)
	})
	return cmp.Or(strings.Join(words, "_"), fallback)
}

func digest(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:3])
}

// bindArguments names the arguments and tells the binding where each one goes.
func (d *draft) bindArguments() {
	nameArguments(d.arguments)
	for _, a := range d.arguments {
		d.expanded += len(a.name) + len(a.wire)
		switch a.in {
		case asBody:
			d.binding.Body.Argument = a.name
		case inBody:
			if a.name != a.wire {
				bodyField(d.binding.Body, a.wire).Argument = a.name
			}
		default:
			d.binding.Parameters = append(d.binding.Parameters,
				mapping.Parameter{Argument: a.name, Name: a.wire, In: a.in, Encoding: a.encoding})
		}
	}
}

// bodyField returns the body's entry for a field, adding one if need be.
func bodyField(body *mapping.Body, name string) *mapping.BodyField {
	i := slices.IndexFunc(body.Fields, func(f mapping.BodyField) bool { return f.Name == name })
	if i < 0 {
		i, body.Fields = len(body.Fields), append(body.Fields, mapping.BodyField{Name: name})
	}
	return &body.Fields[i]
}

func (d *draft) input() json.RawMessage {
	out := []byte(`{"type":"object","properties":{`)
	var required []string
	for i, a := range d.arguments {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(appendQuoted(out, a.name), ':'), a.schema...)
		if a.required {
			required = append(required, a.name)
		}
	}
	out = append(out, '}')
	if len(required) > 0 {
		out = newTexts(required).appendJSON(append(out, `,"required":`...))
	}
	if d.additional != "" {
		out = append(append(out, `,"additionalProperties":`...), d.additional...)
	}
	return append(out, '}')
}

func (d *draft) aliases() map[string]string {
	var aliases map[string]string
	for _, a := range d.arguments {
		if a.name != a.wire {
			if aliases == nil {
				aliases = make(map[string]string)
			}
			aliases[a.name] = a.wire
		}
	}
	return aliases
}
