package serve

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgov/mcpgov/internal/shape"
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// Many models write null for an argument, or a member of one, that they do not use. Where
// the schema refuses that, or the request cannot say it, a read-only tool takes it as absent.
// To any other it might mean "clear this", so the model must say.

const (
	// maxNulls is how many arguments are considered for nulls that cannot be sent.
	maxNulls = 1000
	// maxNullRounds is how often refused nulls are left out: without some, another branch of a union may refuse others.
	maxNullRounds = 3
)

// validate returns the arguments that count, and their faults.
func validate(ctx context.Context, v *shape.Validator, arguments json.RawMessage, readOnly bool) (json.RawMessage, problem.List) {
	report := v.Check(ctx, arguments)
	for range maxNullRounds {
		fewer, nulls := report.WithoutNulls(arguments)
		if len(nulls) == 0 {
			break
		}
		remaining := v.Check(ctx, fewer)
		if !readOnly {
			adviseLeavingOut(report.Faults, remaining.Faults, nulls)
			break
		}
		arguments, report = fewer, remaining
	}
	return arguments, report.Faults
}

// adviseLeavingOut says so in each fault that does not remain once the nulls at some paths are left out.
func adviseLeavingOut(faults, remaining problem.List, nulls []string) {
	for i, f := range faults {
		switch {
		case slices.ContainsFunc(remaining, func(other problem.Problem) bool { return other.Path == f.Path }):
		case slices.Contains(nulls, f.Path):
			faults[i].Message += "; leave it out if it has no value"
		case slices.ContainsFunc(nulls, func(path string) bool { return strings.HasPrefix(path, f.Path+".") }):
			faults[i].Message += "; where a member is null, leave it out"
		}
	}
}

// withoutUnsendableNulls takes out the null members that the tool's request has no way to
// say. What is not a valid object is left for validation to refuse.
func (c *call) withoutUnsendableNulls(arguments json.RawMessage) json.RawMessage {
	null, text := []byte("null"), jsontext.Value(arguments)
	if !bytes.Contains(text, null) || text.Kind() != '{' || !text.IsValid(jsontext.AllowDuplicateNames(true)) {
		return arguments
	}
	root, route := jsontree.Root(arguments), c.compiled.Route
	out, considered, dropped := append(make([]byte, 0, len(arguments)), '{'), 0, false
	for name, value := range root.Members {
		carried := true
		if value.Kind() != jsontree.String && considered < maxNulls && bytes.Contains(value.Raw(), null) {
			exposed := string(name.Chars())
			is := func(argument string) bool { return c.compiled.Shape.Exposed(argument) == exposed }
			carried = route.Source.CarriesNull(route, is) || value.Kind() != jsontree.Null && route.Source.EmbedsJSON(is)
			considered++
		}
		if carried {
			out = append(append(append(append(out, name.Raw()...), ':'), value.Raw()...), ',')
		} else {
			out = appendUnlessNull(out, name, value, &dropped)
		}
	}
	if !dropped || root.HasRepeat() {
		return arguments
	}
	return jsontree.AppendClose(out, '}')
}

// appendUnlessNull appends a member and a comma, less the null members of the objects in it. It
// leaves out an object that had nothing else, since where null cannot be said, neither can {}.
func appendUnlessNull(out []byte, name, value jsontree.Value, dropped *bool) []byte {
	start := len(out)
	out = append(append(out, name.Raw()...), ':')
	switch {
	case value.Kind() == jsontree.Null:
		*dropped = true
		return out[:start]
	case value.Kind() != jsontree.Object || !value.First().Exists():
		return append(append(out, value.Raw()...), ',')
	}
	out = append(out, '{')
	opened := len(out)
	for name, member := range value.Members {
		out = appendUnlessNull(out, name, member, dropped)
	}
	if len(out) == opened {
		return out[:start]
	}
	return append(jsontree.AppendClose(out, '}'), ',')
}
