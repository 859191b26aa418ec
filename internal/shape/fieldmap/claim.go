package fieldmap

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/schema"
	"github.com/mcpgov/mcpgov/registry/access"
)

const scalars = schema.String | schema.Integer | schema.Number | schema.Boolean

// A Claim fills a field from one of the caller's claims.
type Claim struct {
	name string
	// one and each are the types that the field takes alone and in a list.
	one, each schema.Types
}

func newClaim(name string, field *schema.Node) (*Claim, error) {
	typing := schema.Typing{}
	types := typing.Of(field)
	claim := &Claim{name: name, one: types & scalars}
	if types&schema.Array != 0 {
		items := schema.At(field).Items()
		if len(items) == 0 {
			claim.each = scalars
		}
		for _, item := range items {
			claim.each |= typing.Of(item) & scalars
		}
	}
	if claim.one|claim.each == 0 {
		return nil, errors.New("a claim can fill only a string, a number, a boolean or a list of them")
	}
	return claim, nil
}

// Name returns the name of the caller's claim.
func (c *Claim) Name() string { return c.name }

// Append appends the caller's claim as a JSON value of the field's type. Its
// error names the claim, but neither the field nor the claim's value.
func (c *Claim) Append(dst []byte, claims map[string]access.Values) ([]byte, error) {
	values := claims[c.name]
	switch {
	case len(values) == 0:
		return nil, fmt.Errorf("the caller has no claim %q", c.name)
	case len(values) == 1 && c.one != 0:
		return c.appendOne(dst, values[0], c.one)
	case c.each == 0:
		return nil, fmt.Errorf("the caller's claim %q has %d values, and one is needed", c.name, len(values))
	}
	dst = append(dst, '[')
	for _, value := range values {
		var err error
		if dst, err = c.appendOne(dst, value, c.each); err != nil {
			return nil, err
		}
		dst = append(dst, ',')
	}
	return jsontree.AppendClose(dst, ']'), nil
}

func (c *Claim) appendOne(dst []byte, value string, types schema.Types) ([]byte, error) {
	switch {
	case value == "":
		// Many APIs read an empty filter as no filter.
		return nil, fmt.Errorf("the caller's claim %q is empty", c.name)
	case types&schema.String != 0:
		if quoted, err := jsontext.AppendQuote(dst, value); err == nil {
			return quoted, nil
		}
	case types&schema.Boolean != 0 && (value == "true" || value == "false"),
		types&schema.Number != 0 && isNumber(value),
		types&schema.Integer != 0 && isNumber(value) && !strings.ContainsAny(value, ".eE"):
		return append(dst, value...), nil
	}
	return nil, fmt.Errorf("the caller's claim %q is not a valid %s", c.name, strings.Join(types.Names(), " or "))
}

func isNumber(text string) bool {
	value := jsontext.Value(text)
	return text == strings.TrimSpace(text) && value.Kind() == '0' && value.IsValid() && schema.SaneNumber(value)
}
