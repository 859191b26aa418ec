package shape

import (
	"encoding/json"

	"github.com/mcpgov/mcpgov/internal/shape/fieldmap"
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/schema"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// tieNext resolves the argument that the rules tie to a field of the response.
func (s *Shape) tieNext(e mapping.Endpoint, mismatch *Mismatch, problems *problem.List) {
	const where = "provenance.next.argument"
	next := s.provenance.Next
	switch {
	case next == mapping.NextPage{}:
	case next.Field == "":
		problems.Addf("provenance.next.field", "name the response field or header whose value the argument takes")
	case next.Argument == "" && e.REST == nil:
		problems.Addf(where, "name the argument that takes the field's value; only a REST endpoint's field can hold a URL")
	case next.Argument != "":
		names, err := fieldmap.FieldNames(s.SourceInput(), e.Aliases, next.Argument)
		if err != nil {
			mismatch.Missing = append(mismatch.Missing, fieldmap.MissingField{Where: where, Path: next.Argument, Request: true, Err: err})
		} else if s.request.Conceals(names) {
			problems.Addf(where, "a model cannot give this argument, because a rule hides or fills it")
		}
		s.nextArgument = names
	}
}

// NextIsLink reports whether [Facts.Next] is a URL, and no argument's value.
func (s *Shape) NextIsLink() bool { return s.provenance.Next.Argument == "" }

// TiedArguments returns the one argument, under its source name, that takes [Facts.Next]. If that
// goes inside the argument, the rest is as it was sent. It is nil if the description lacks the argument.
func (s *Shape) TiedArguments(next, sent json.RawMessage) *jsontree.Node {
	value, err := jsontree.Parse(next, jsontree.Lenient, jsontree.MaxArgumentDepth)
	if err != nil || s.nextArgument == nil {
		return nil
	}
	arguments, nodes, was := jsontree.NewObject(), []*schema.Node{s.SourceInput()}, jsontree.Root(sent)
	for object, names := arguments, s.nextArgument; ; names = names[1:] {
		if nodes, was = schema.At(nodes...).Property(names[0]), was.Get(names[0]); len(names) == 1 {
			if value.Is(jsontree.String) || value.Is(jsontree.Number) && schema.AdmittedBy(nodes)&(schema.Integer|schema.Number) == 0 {
				value = schema.FromText(nodes, value.Text)
			}
			object.Set(names[0], value)
			return arguments
		}
		inner := jsontree.NewObject()
		if was.Exists() && was.Kind() == jsontree.Object {
			inner, _ = jsontree.Parse(was.Raw(), jsontree.Lenient, jsontree.AnyDepth) // It has been validated.
		}
		object.Set(names[0], inner)
		object = inner
	}
}

// SourceInput returns the schema of the arguments under their source names.
func (s *Shape) SourceInput() *schema.Node {
	input, err := s.parseInput()
	if err != nil {
		return &schema.Node{} // Resolve reports it.
	}
	return input
}

// ExposedArguments undoes [Shape.Request]: it leaves out what a model does not give.
func (s *Shape) ExposedArguments(arguments *jsontree.Node) (json.RawMessage, error) {
	exposed, _, err := s.request.ToExposed(nil, arguments.JSON())
	return exposed, err
}
