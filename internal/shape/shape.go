// Package shape turns an endpoint and its field rules into what a model sees,
// and translates between that and what the API speaks.
//
// A rule belongs to its path, not to every use of a shared definition. The
// exception is a recursive definition: a rule inside one also holds for each
// recurrence below, so "filter.op" covers "filter.filters[].op" at any depth.
// A rule whose own path names the place outranks one that recurs there. In XML, a
// subtype is a recurrence too, and an element shares its rules with its substitutes.
//
// The work is divided among the packages below this one: schema parses,
// fieldmap resolves rules and translates, view rewrites a schema under the
// rules, listing writes it for clients, validate holds arguments to it, and
// scrub cleans error bodies.
package shape

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mcpgov/mcpgov/internal/shape/fieldmap"
	"github.com/mcpgov/mcpgov/internal/shape/listing"
	"github.com/mcpgov/mcpgov/internal/shape/packed"
	"github.com/mcpgov/mcpgov/internal/shape/schema"
	"github.com/mcpgov/mcpgov/internal/shape/validate"
	"github.com/mcpgov/mcpgov/internal/shape/view"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A Library holds the definitions that an API's endpoints share. Each is parsed
// and compiled once, when first needed. It is safe for concurrent use.
type Library struct {
	definitions *schema.Definitions
	rules       fieldmap.Cache
	views       view.Cache
	compiler    validate.Compiler
	fullSchemas fullSchemas
	xmlTypes    XMLTypes
	// sourceNames is nil without xmlTypes.
	sourceNames func() map[string][]string
	lastHidden  atomic.Pointer[hiddenNames]
	// packedSchemas may be nil.
	packedSchemas PackedSchemas
	// outlining holds a [responseCache] for as long as outlines are being made.
	outlining sync.Pool
}

// PackedSchemas returns the Input and the Output of the endpoint with a key.
type PackedSchemas func(key string) (input, output packed.Text)

// XMLTypes tells which types and elements of an API may stand in for which, as
// in XML. A rule then also covers what may stand in for the one that it names.
type XMLTypes interface {
	OfDefinition(name string) *schema.XMLType
	OfArguments(e *mapping.Endpoint) *schema.XMLType
	// SourceNames returns, for each member that has an alias, the names that it stands for.
	SourceNames() map[string][]string
}

// NewLibrary keeps definitions, which must not change afterwards.
func NewLibrary(definitions map[string]json.RawMessage) *Library {
	return &Library{definitions: schema.NewDefinitions(definitions)}
}

// UseXMLTypes must be called, if at all, before the library is used.
func (l *Library) UseXMLTypes(k XMLTypes) {
	l.xmlTypes, l.definitions.XMLTypeOf, l.sourceNames = k, k.OfDefinition, sync.OnceValue(k.SourceNames)
}

// UsePackedSchemas has shapes keep those texts in place of copies of their own. It must be
// called, if at all, before the library is used.
func (l *Library) UsePackedSchemas(f PackedSchemas) { l.packedSchemas = f }

// schemasOf returns e's, which under some rules are not those that were packed.
func (l *Library) schemasOf(e mapping.Endpoint) (input, output packed.Text) {
	if l.packedSchemas != nil {
		input, output = l.packedSchemas(e.Key)
	}
	if !bytes.Equal(input.Bytes(), e.Input) {
		input = packed.Alone(e.Input)
	}
	if !bytes.Equal(output.Bytes(), e.Output) {
		output = packed.Alone(e.Output)
	}
	return input, output
}

// withXMLType completes the schema of an endpoint's arguments, which is no definition.
func (l *Library) withXMLType(input *schema.Node, e mapping.Endpoint) *schema.Node {
	if l.xmlTypes != nil {
		input.XMLType = l.xmlTypes.OfArguments(&e)
	}
	return input
}

// A Shape is one endpoint under its rules. It is immutable, and small: Input,
// Output, Validator and Secrets work afresh on every call, and the caller keeps
// what it needs.
type Shape struct {
	library       *Library
	input, output packed.Text
	aliases       map[string]string
	// headers is the schema of those that the response declares.
	headers     json.RawMessage
	httpHeaders []string

	request, response *fieldmap.ObjectRules
	claims            []*fieldmap.Claim
	provenance        mapping.Provenance
	// nextArgument holds the names on the path of the argument that leads to the next page.
	nextArgument []string
	sign         signPlace
	// keep is whether the response lists the only fields to keep.
	keep, filters, rewrites bool
	file                    bool
}

// A Mismatch is where an endpoint's rules do not fit its description.
type Mismatch struct {
	// Missing are the rules whose fields the description lacks. They stay in force.
	Missing []fieldmap.MissingField
	// Unchecked are the paths into a part of the response that the description leaves open.
	Unchecked []string
	// Unsendable, if not nil, is why no request can be made under the rules.
	Unsendable error
}

// Compile is [Library.Resolve] for an endpoint that is to be served.
func (l *Library) Compile(e mapping.Endpoint, rules mapping.Rules, omit []string) (*Shape, error) {
	s, mismatch, err := l.Resolve(e, rules, omit)
	if err = cmp.Or(err, mismatch.Unsendable); err != nil {
		return nil, err
	}
	return s, nil
}

// Resolve compiles an endpoint's rules. Omit lists top-level properties that are
// no arguments, such as a header that the auth profile sets: they are not shown,
// accepted or required, and a rule on one is ignored.
//
// The error is a problem.List, with paths such as "request.addr.zip_cd",
// "response.ssn", "keep[0]" and "provenance.more", or "input" or "output" for a
// schema that is itself broken. A broken Output matters only if a rule needs it.
func (l *Library) Resolve(e mapping.Endpoint, rules mapping.Rules, omit []string) (_ *Shape, mismatch Mismatch, _ error) {
	s := &Shape{
		library: l, aliases: e.Aliases, provenance: rules.Provenance,
		keep: len(rules.Keep) > 0, filters: len(rules.Keep) > 0, rewrites: len(rules.Keep) > 0, file: returnsFile(e),
	}
	s.input, s.output = l.schemasOf(e)
	s.useHeaders(e)
	s.useNamedHeaders()
	var problems, faults problem.List
	if input, err := s.parseInput(); err != nil {
		problems.Add("input", err)
	} else {
		s.request, mismatch.Missing, problems = fieldmap.ForRequest(fieldmap.Request{
			Schema: l.withXMLType(input, e), Aliases: e.Aliases, Rules: rules.Request, Omit: omit, Check: l.checkFixed,
			Unsent: func(where string) { mismatch.Unsendable = fmt.Errorf("the API requires %s, which is withheld", where) },
		})
		mismatch.Unsendable = cmp.Or(mismatch.Unsendable, unfilled(rules.Request, mismatch.Missing))
		s.tieNext(e, &mismatch, &problems)
	}
	if s.keep || len(rules.Response) > 0 || len(fieldmap.ProvenancePaths(rules.Provenance)) > 0 {
		if output, err := s.parseOutput(); err != nil {
			problems.Add("output", err)
		} else {
			var missing []fieldmap.MissingField
			s.response, missing, faults = fieldmap.ForResponse(fieldmap.AsOpenAs(output, s.withHeaders(output, rules)), s.reparseOutput, rules)
			for _, field := range missing {
				if field.Unchecked && !s.file && !describedAsText(e) {
					mismatch.Unchecked = append(mismatch.Unchecked, field.Path)
				} else {
					mismatch.Missing = append(mismatch.Missing, field)
				}
			}
			s.sign = s.findSign(missing)
		}
	}
	if problems = append(problems, faults...); len(problems) > 0 {
		return nil, mismatch, problems
	}
	s.request, s.response = l.rules.ShareRequest(s.request), l.rules.ShareResponse(s.response, e.Output)

	for f := range s.request.All() {
		if claim := f.Claim(); claim != nil {
			s.claims = append(s.claims, claim)
		}
	}
	for path, rule := range rules.Response {
		if !s.onlyHeader(path) {
			s.rewrites, s.filters = true, s.filters || rule.Hide
		}
	}
	return s, mismatch, nil
}

// describedAsText reports whether a response has no schema because it is in another format than JSON.
func describedAsText(e mapping.Endpoint) bool {
	return len(e.Output) == 0 && e.REST != nil && e.REST.Accept != "" && !strings.Contains(strings.ToLower(e.REST.Accept), "json") && !strings.Contains(e.REST.Accept, "*")
}

// unfilled returns an error if a request would go without what limits it: a claim
// whose field has gone, or a fixed value whose field may live on as a withheld one.
func unfilled(rules map[string]mapping.Field, missing []fieldmap.MissingField) error {
	withholds := false
	for path, rule := range rules {
		withholds = withholds || rule.Withheld && !slices.ContainsFunc(missing, func(g fieldmap.MissingField) bool { return g.Path == path })
	}
	for _, g := range missing {
		switch rule := rules[g.Path]; {
		case rule.FromClaim != "":
			return fmt.Errorf("the description lacks %s, so the claim %q cannot be sent", g.Where, rule.FromClaim)
		case len(rule.Fixed) > 0 && withholds:
			return fmt.Errorf("the description lacks %s, and its fixed value may belong in a withheld argument", g.Where)
		}
	}
	return nil
}

// VisibleFields returns the fields that a model sees of an endpoint's request or
// response. A schema that is broken has none. The limit is that of [fieldmap.Side.VisibleFields].
func (l *Library) VisibleFields(e mapping.Endpoint, rules mapping.Rules, request bool, limit int) (fieldmap.VisibleFields, error) {
	text, side := e.Output, fieldmap.Side{Rules: rules.Response, Keep: rules.Keep}
	if request {
		text, side = e.Input, fieldmap.Side{Rules: rules.Request, Aliases: e.Aliases, Request: true}
	}
	side.Schema = &schema.Node{}
	if root, err := l.definitions.Parse(text); err == nil && request {
		side.Schema = l.withXMLType(root, e)
	} else if err == nil {
		side.Schema = root
	}
	if !request {
		return l.visibleResponse(e, side, limit)
	}
	return side.VisibleFields(limit)
}

func (l *Library) checkFixed(field *schema.Node, value json.RawMessage) error {
	compiled, err := l.compiler.Compile(l.views.Of(field, view.Request, nil), nil)
	if err != nil {
		return err
	}
	return compiled.Validate(context.Background(), value).Faults.Err()
}

// Input returns the schema of the arguments as it is listed: valid JSON Schema
// 2020-12 with an object at its root and no references, cut to fit
// listing.MaxBytes and listing.MaxDepth.
func (s *Shape) Input() json.RawMessage {
	arguments, err := s.arguments()
	if err != nil {
		return json.RawMessage(`{"type":"object"}`) // not reached: Compile has parsed it
	}
	return listing.Write(arguments)
}

// Output is like Input for a successful response, whose root may be of any type.
// It is nil if the response is not described, or not validly.
func (s *Shape) Output() json.RawMessage {
	output, err := s.parseOutput()
	if err != nil || s.output.IsEmpty() {
		return nil
	}
	return listing.Write(s.library.views.Of(output, view.Response, s.response))
}

// arguments returns the full exposed schema of the arguments.
func (s *Shape) arguments() (*schema.Node, error) {
	input, err := s.parseInput()
	if err != nil {
		return nil, err
	}
	root := s.library.views.Of(input, view.Request, s.request)
	root.Types, root.Closed = schema.Object, true
	return root, nil
}

func (s *Shape) parseInput() (*schema.Node, error) {
	if s.input.IsEmpty() {
		return &schema.Node{}, nil
	}
	input, err := s.library.definitions.Parse(s.input.Bytes())
	if err != nil {
		return nil, fmt.Errorf("the schema of the arguments is not valid: %w", err)
	}
	if (schema.Typing{}).Of(input)&schema.Object == 0 {
		return nil, errors.New("the schema of the arguments must describe an object")
	}
	return input, nil
}

// reparseOutput returns the schema of the response, once Compile has found it valid.
func (s *Shape) reparseOutput() *schema.Node {
	output, err := s.parseOutput()
	if err != nil {
		return &schema.Node{} // not reached; what declares nothing hides the most
	}
	return output
}

func (s *Shape) parseOutput() (*schema.Node, error) {
	if s.output.IsEmpty() {
		return &schema.Node{}, nil
	}
	output, err := s.library.definitions.Parse(s.output.Bytes())
	if err != nil {
		return nil, fmt.Errorf("the schema of the response is not valid: %w", err)
	}
	return output, nil
}
