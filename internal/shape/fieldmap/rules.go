package fieldmap

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/internal/shape/schema"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// Request is what the rules of a request are resolved from.
type Request struct {
	Schema  *schema.Node
	Aliases map[string]string
	Rules   map[string]mapping.Field
	// Omit lists top-level properties that are no arguments.
	Omit []string
	// Check validates a fixed value against the schema of its field.
	Check func(field *schema.Node, value json.RawMessage) error
	// Unsent is told the rule of each field that is withheld though the API requires it.
	Unsent func(where string)
}

// A MissingField is a rule whose field the description lacks.
type MissingField struct {
	// Where locates the rule, as "response.ssn" or "keep[0]" does, and Path is its source path.
	Where, Path string
	// Request is false for a rule of the response.
	Request bool
	// Unchecked means that the description leaves that part of the response open, and so may not
	// contradict the rule. One whose path is in [mapping.Gone] is missing all the same.
	Unchecked bool
	// Err says what the description has instead.
	Err error
}

// ForRequest resolves the rules of a request. Where the description lacks a field,
// nothing can be sent in it, and all that is left of its rule is to refuse its name.
func ForRequest(r Request) (_ *ObjectRules, missing []MissingField, problems problem.List) {
	if len(r.Rules)+len(r.Omit) == 0 {
		return nil, nil, nil
	}
	t := newTree(r.Schema)
	for _, path := range slices.Sorted(maps.Keys(r.Rules)) {
		where, rule := join("request", path), r.Rules[path]
		readings, notFound := resolve(r.Schema, r.Aliases, path)
		if notFound != nil && !slices.Contains(r.Omit, path) {
			missing = append(missing, MissingField{Where: where, Path: path, Request: true, Err: notFound})
			rule = mapping.Field{Hide: rule.Conceals() || rule.As != ""}
		}
		for _, steps := range readings {
			if slices.Contains(r.Omit, steps[0].name) {
				continue
			}
			b, err := t.rule(steps, where, rule)
			if err == nil && notFound == nil {
				err = r.fill(b, rule)
			}
			problems.Add(where, err)
		}
	}

	omit := slices.Clone(r.Omit)
	arguments := schema.At(r.Schema).Names()
	for _, alias := range slices.Sorted(maps.Keys(r.Aliases)) {
		original := r.Aliases[alias]
		if !slices.Contains(arguments, original) {
			// Sent to an open root, the original name would get past its alias's rule.
			if t.root.children[alias] != nil || slices.Contains(r.Omit, alias) {
				omit = append(omit, original)
			}
		} else if b := t.root.children[original]; b != nil {
			b.local = true
		}
	}
	for _, name := range omit {
		b := t.add([]step{{name: name}})
		b.field.Handling, b.local = Omitted, true
	}
	object, problems := t.compile("request", problems)
	return object, missing, problems
}

// fill checks and completes the parts of a rule that only a request has.
func (r Request) fill(b *branch, rule mapping.Field) (err error) {
	switch {
	case rule.Hide:
		required := slices.ContainsFunc(b.owners, func(n *schema.Node) bool { return schema.Requires(n, b.name) })
		switch {
		case !required || slices.ContainsFunc(b.nodes, schema.IsReadOnly):
		case rule.Withheld:
			r.Unsent(b.path)
		default:
			return errors.New("the API requires this field, so it cannot just be hidden; use fixed or fromClaim")
		}
	case rule.FromClaim != "":
		b.details.claim, err = newClaim(rule.FromClaim, schema.Member(b.owners, b.name))
	case len(rule.Fixed) > 0:
		value := jsontext.Value(bytes.Clone(rule.Fixed))
		if !value.IsValid() || value.Compact() != nil {
			return errors.New("the fixed value is not valid JSON")
		}
		b.details.fixed = json.RawMessage(value)
		if err := r.Check(schema.Member(b.owners, b.name), b.details.fixed); err != nil {
			// As text, so that the value's own paths are not taken for the rule's.
			return errors.New("the fixed value does not fit the field: " + err.Error())
		}
	}
	return err
}

// ForResponse resolves the response rules, kept fields and provenance fields of rules.
// Reparse returns root again, which is not kept. A rule whose field the description
// lacks holds wherever the API still sends that field.
func ForResponse(root *schema.Node, reparse func() *schema.Node, rules mapping.Rules) (_ *ObjectRules, missing []MissingField, problems problem.List) {
	t := newTree(root)
	each := func(where, path string, apply func([]step) error) {
		readings, notFound := resolve(root, nil, path)
		if notFound != nil {
			_, open := errors.AsType[openError](notFound)
			if open = open && !slices.Contains(rules.Gone.Fields, path); open {
				markUnchecked(readings)
			}
			missing = append(missing, MissingField{Where: where, Path: path, Unchecked: open, Err: notFound})
		}
		for _, steps := range readings {
			problems.Add(where, apply(steps))
		}
	}

	for _, path := range slices.Sorted(maps.Keys(rules.Response)) {
		where, rule := join("response", path), rules.Response[path]
		if len(rule.Fixed) > 0 || rule.FromClaim != "" {
			problems.Addf(where, "fixed and fromClaim fill a request; a response field can only be renamed, described or hidden")
			continue
		}
		each(where, path, func(steps []step) error {
			_, err := t.rule(steps, where, rule)
			return err
		})
	}
	for i, path := range rules.Keep {
		each(fmt.Sprintf("keep[%d]", i), path, func(steps []step) error {
			if hidden := t.keep(steps); hidden != nil {
				return fmt.Errorf("it cannot be kept, because %s hides it; do not keep it, or set hide: false there", hidden.path)
			}
			return nil
		})
	}
	watch := func(where, path string, p facts) {
		if path == "" {
			return
		}
		each(where, path, func(steps []step) error {
			end := t.add(steps)
			end.field.tells |= p
			for b := end; b != nil; b = b.parent {
				b.field.hasProvenance = true
			}
			return nil
		})
	}
	watch("provenance.lastUpdated", rules.Provenance.LastUpdated, factUpdated)
	watch("provenance.more", rules.Provenance.More, factMore)
	if rules.Provenance.More == "" {
		watch("provenance.next.field", rules.Provenance.Next.Field, factNext|factMore)
	} else {
		watch("provenance.next.field", rules.Provenance.Next.Field, factNext)
	}
	object, problems := t.compile("response", problems)
	if object != nil {
		object.undeclared = newUndeclaredRules(reparse, object)
	}
	return object, missing, problems
}

// rule checks a rule and puts it on its branch.
func (t *tree) rule(steps []step, where string, rule mapping.Field) (*branch, error) {
	if last := steps[len(steps)-1]; last.rest || last.listed {
		return nil, errors.New("a rule is for a named field; end the path with a name, not with [] or *")
	}
	actions := 0
	for _, set := range [...]bool{rule.As != "", rule.Hide, len(rule.Fixed) > 0, rule.FromClaim != ""} {
		if set {
			actions++
		}
	}
	if actions > 1 {
		return nil, errors.New("set only one of as, hide, fixed and fromClaim")
	}
	if rule.As == discovery.DigestArgument {
		return nil, fmt.Errorf("%q is reserved for schema discovery; choose another name", rule.As)
	}
	if err := names.Identifier(rule.As); err != nil && rule.As != "" {
		return nil, err
	}
	b := t.add(steps)
	if b.path != "" {
		return nil, fmt.Errorf("%s is a rule for the same field; keep one of the two", b.path)
	}
	b.path, b.field.Exposed, b.details.description = where, rule.As, rule.Description
	b.shown = actions == 0 && rule.Description == ""
	switch {
	case rule.Hide:
		b.field.Handling = Hidden
	case actions == 1 && rule.As == "":
		b.field.Handling = Filled
	}
	return b, nil
}

// compile makes the checks that need every rule, and then builds the ObjectRules.
func (t *tree) compile(side string, problems problem.List) (*ObjectRules, problem.List) {
	for _, b := range t.branches {
		// To hide a field inside a hidden one still counts, should that be shown.
		changes := b.path != "" && b.field.Handling != Hidden && !b.shown && (len(b.nodes) > 0 || b.unchecked)
		for above := b.parent; above != nil && changes; above = above.parent {
			if above.field.Handling != Shown {
				problems.Addf(b.path, "the rule has no effect, because %s hides the field that it is in; set hide: false on one of the two", above.path)
				break
			}
		}
	}
	if u := expand(t, side, maxObjects, &problems); len(problems) == 0 {
		return u.prune(), nil
	}
	slices.SortStableFunc(problems, func(a, b problem.Problem) int { return strings.Compare(a.Path, b.Path) })
	return nil, slices.Compact(problems)
}

func join(side, path string) string {
	if path == "" || path[0] == '[' {
		return side + path
	}
	return side + "." + path
}
