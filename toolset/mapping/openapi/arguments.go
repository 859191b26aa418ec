package openapi

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/schema"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/internal/alias"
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

const bodyArgument = "body"

// bindArguments gives each argument a legal name of its own, whatever the order in
// which the description lists them, and tells the binding where each one goes.
func (d *draft) bindArguments() {
	precedence := []mapping.Location{asBody, mapping.InPath, mapping.InQuery, mapping.InHeader, mapping.InCookie, inBody}
	var claims []alias.Claim
	for _, a := range slices.SortedFunc(slices.Values(d.arguments), func(a, b *argument) int {
		return cmp.Or(slices.Index(precedence, a.in)-slices.Index(precedence, b.in), cmp.Compare(a.wire, b.wire))
	}) {
		claims = append(claims, alias.Claim{Wire: a.wire, Place: string(a.in), Name: &a.name})
	}
	taken := make(map[string]bool)
	d.aliases = alias.Assign(claims, taken)
	if branches := d.bindSubtypes(taken); branches != nil {
		d.subtypes = d.encode(branches)
	}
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
	for _, a := range d.arguments {
		out = fmt.Appendf(jsontree.AppendString(out, a.name), ":%s,", a.schema)
		if a.required {
			required = append(required, a.name)
		}
	}
	out = jsontree.AppendClose(out, '}')
	if len(required) > 0 {
		out = append(append(out, `,"required":`...), newStrings(required).JSON()...)
	}
	if d.additional != "" {
		out = append(append(out, `,"additionalProperties":`...), d.additional...)
	}
	if d.subtypes != "" {
		out = fmt.Appendf(out, `,%q:true,"anyOf":%s`, schema.SubtypesKeyword, d.subtypes)
	}
	return append(out, '}')
}
