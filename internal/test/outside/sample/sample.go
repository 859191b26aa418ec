// Package sample makes arguments for a tool from nothing but its listed schema, as a
// model must. It shares no code with the gateway, so it can be used to judge it.
package sample

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const (
	// Optional parts are left out below maxDepth, and, except for the arguments
	// themselves, once maxValues have been made.
	maxDepth  = 10
	maxValues = 3000
	// A value is tried this many times, until maxRetries have been spent in all.
	attempts   = 12
	maxRetries = 5000
)

// Arguments returns a valid instance of a JSON Schema 2020-12 without $ref. It has every
// optional field that fits with the others, and takes one branch of each union. The
// same seed gives the same instance.
func Arguments(schema json.RawMessage, seed uint64) (json.RawMessage, error) {
	return generate(schema, seed, true)
}

// Required is like [Arguments], but leaves out whatever is optional.
func Required(schema json.RawMessage, seed uint64) (json.RawMessage, error) {
	return generate(schema, seed, false)
}

func generate(schema json.RawMessage, seed uint64, optional bool) (json.RawMessage, error) {
	compiled, err := compile(schema)
	if err != nil {
		return nil, fmt.Errorf("compile the schema: %w", err)
	}
	g := generator{Rand: rand.New(rand.NewPCG(seed, 0)), optional: optional}
	value, err := g.value(schemas{compiled}, 0)
	if err != nil {
		return nil, fmt.Errorf("found no valid instance: %w", err)
	}
	return json.Marshal(value)
}

func compile(schema json.RawMessage) (*jsonschema.Schema, error) {
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(schema))
	if err != nil {
		return nil, err
	}
	c := jsonschema.NewCompiler()
	c.DefaultDraft(jsonschema.Draft2020)
	c.UseLoader(jsonschema.SchemeURLLoader{})
	c.UseRegexpEngine(Regexp)
	c.AssertFormat()
	c.AssertContent()
	// The compiler forgets a format that it does not know.
	for _, name := range []string{"byte", "url", "int32", "int64"} {
		c.RegisterFormat(&jsonschema.Format{Name: name, Validate: func(any) error { return nil }})
	}
	const url = "urn:sample"
	if err := c.AddResource(url, doc); err != nil {
		return nil, err
	}
	return c.Compile(url)
}

// schemas all apply to one value.
type schemas []*jsonschema.Schema

func (all schemas) validate(value any) error {
	for _, s := range all {
		if err := s.Validate(value); err != nil {
			return err
		}
	}
	return nil
}

type generator struct {
	*rand.Rand
	optional        bool
	values, retries int
}

func pick[T any](g *generator, from []T) T { return from[g.IntN(len(from))] }

func (g *generator) wantsOptional(depth int) bool {
	return g.optional && (depth == 0 || depth < maxDepth && g.values < maxValues)
}

// value guesses until it has a valid value.
func (g *generator) value(all schemas, depth int) (value any, err error) {
	g.values++
	for range attempts {
		if value, err = g.guess(g.choose(all), all, depth); err == nil {
			err = all.validate(value)
		}
		if err == nil || g.retries >= maxRetries {
			break
		}
		g.retries++
	}
	return value, err
}

// choose adds to the schemas all that they imply, with one branch of each choice.
func (g *generator) choose(all schemas) schemas {
	chosen := slices.Clone(all)
	for i := 0; i < len(chosen); i++ {
		s := chosen[i]
		chosen = append(chosen, s.AllOf...)
		for _, union := range []schemas{s.OneOf, s.AnyOf} {
			if len(union) == 0 {
				continue
			}
			branch := pick(g, union)
			for retry := 0; retry < 3 && slices.Equal(schemas{branch}.types(), []string{"null"}); retry++ {
				branch = pick(g, union) // Null proves little, so it is made as rare as in a list of types.
			}
			chosen = append(chosen, branch)
		}
		switch {
		case s.Then != nil && g.IntN(2) == 0:
			chosen = append(chosen, s.If, s.Then)
		case s.Else != nil:
			chosen = append(chosen, s.Else)
		}
	}
	return chosen
}

func (g *generator) guess(chosen, all schemas, depth int) (any, error) {
	for _, s := range chosen {
		if s.Const != nil {
			return *s.Const, nil
		}
	}
	for _, s := range chosen {
		if s.Enum != nil && len(s.Enum.Values) > 0 {
			return pick(g, s.Enum.Values), nil
		}
	}
	types := chosen.types()
	if len(types) > 1 && g.IntN(8) > 0 {
		types = slices.DeleteFunc(types, func(name string) bool { return name == "null" })
	}
	if len(types) == 0 {
		types = []string{chosen.impliedType()}
	}
	switch kind := pick(g, types); kind {
	case "object":
		return g.object(chosen, all, depth)
	case "array":
		return g.array(chosen, depth)
	case "string":
		return g.text(chosen)
	case "integer", "number":
		return g.number(chosen, kind == "integer"), nil
	case "boolean":
		return g.IntN(2) == 0, nil
	}
	return nil, nil
}

// types returns the types that all the schemas allow, or none if none names any.
func (all schemas) types() []string {
	var common []string
	for _, s := range all {
		if s.Types == nil {
			continue
		}
		own := s.Types.ToStrings()
		if slices.Contains(own, "number") {
			own = append(own, "integer")
		}
		if common != nil {
			own = slices.DeleteFunc(own, func(name string) bool { return !slices.Contains(common, name) })
		}
		common = own
	}
	return common
}

// impliedType returns the type that the keywords of untyped schemas are about.
func (all schemas) impliedType() string {
	for _, s := range all {
		switch {
		case s.Properties != nil || s.Required != nil || s.AdditionalProperties != nil:
			return "object"
		case s.Items2020 != nil || s.PrefixItems != nil:
			return "array"
		case s.Minimum != nil || s.Maximum != nil:
			return "number"
		}
	}
	return "string"
}
