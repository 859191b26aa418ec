package toolrows

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// Check adds what the plan itself would get wrong: a name that is illegal or
// taken, a credential that the tool may not carry, or a condition on an argument
// that it lacks. What a republish left behind is no reason to refuse it.
func (p *Plan) Check(tx *txn.Tx, problems *problem.List) error {
	known, byName := *problems, maps.Clone(p.others)
	earlier := map[string]StoredRow{} // this publisher's rows as they were, by ID
	for _, s := range p.steps {
		earlier[s.after.ID] = s.before
		if s.after.Value.Selected && !s.renamed() {
			byName[nameOf(s.after)] = append(byName[nameOf(s.after)], s.after)
		}
	}
	conditions := conditionProblems{ConditionChecker: NewConditionChecker(tx)}
	conditions.exposing = p.publisher.Signatures
	for _, s := range p.steps {
		if err := cmp.Or(checkAuth(tx, s, s.paths.Auth, problems), conditions.step(s)); err != nil {
			return err
		}
		// A URI cannot be changed to end a clash, so that is left to a warning.
		if !s.renamed() || s.after.Value.Kind.HasURI() {
			continue
		}
		if err := names.Tool(s.after.Name); err != nil && !alreadyReported(known, s) {
			problems.Addf(s.paths.Name, "the %s for %q cannot be named: %v", s.after.Value.Kind.Noun(), s.after.Value.Endpoint, err)
		}
		if taken, err := NamedAsToolset(tx, s.after); err != nil {
			return err
		} else if taken {
			problems.Addf(s.paths.Name, "the prompt for %q would be named %q, as that toolset's own prompt is; rename one of them", s.after.Value.Endpoint, s.after.Name)
		}
		for _, other := range byName[nameOf(s.after)] {
			if was := earlier[other.ID]; was.Value.Selected && s.before.Value.Selected && was.Name == s.before.Name {
				continue // They clashed already, and are renamed together.
			}
			message, err := clash(tx, s.after, other)
			if err != nil {
				return err
			}
			problems.Addf(s.paths.Name, "%s", message)
		}
		byName[nameOf(s.after)] = append(byName[nameOf(s.after)], s.after)
	}
	*problems = append(*problems, conditions.problems()...)
	return nil
}

// NamedAsToolset reports whether a row is a prompt with the name of a toolset, whose own prompt keeps it.
func NamedAsToolset(tx *txn.Tx, t StoredRow) (bool, error) {
	if t.Value.Kind != mapping.Prompt || !t.Value.Selected {
		return false, nil
	}
	_, err := tx.ID(txn.Toolset, t.Name)
	if txn.Failed(err) {
		return false, err
	}
	return err == nil, nil
}

// alreadyReported reports whether a part of the tool's name is known to be wrong
// already, so that one mistake is not reported again for every tool.
func alreadyReported(known problem.List, s step) bool {
	return slices.ContainsFunc(known, func(p problem.Problem) bool {
		return p.Path == s.paths.Name || p.Path == "name" && s.after.Value.Publisher.Kind == txn.Toolset
	})
}

func clash(tx *txn.Tx, t, other StoredRow) (string, error) {
	origins, err := Describe(tx, other, t)
	if err != nil {
		return "", err
	}
	remedy := "rename one of them"
	if t.Value.Publisher == other.Value.Publisher && t.Value.Mapping != other.Value.Mapping {
		remedy = "rename the endpoint in one of the mappings, or put the mappings in separate toolsets"
	}
	return fmt.Sprintf("%s and %s would both be the %s %q; %s", origins[0], origins[1], t.Value.Kind.Noun(), t.Name, remedy), nil
}

// Describe says where each tool comes from, in words that a viewer may read.
func Describe(tx *txn.Tx, tools ...StoredRow) ([]string, error) {
	origins := make([]string, len(tools))
	for i, t := range tools {
		row := t.Value
		if row.Publisher.Kind == txn.Exposure {
			origins[i] = fmt.Sprintf("function %q of exposure %q", row.Endpoint, row.PublisherName)
			continue
		}
		name, err := tx.Name(txn.Mapping, row.Mapping)
		if err != nil {
			return nil, err
		}
		origins[i] = fmt.Sprintf("mapping %q (toolset %q)", name, row.PublisherName)
		if !row.Kind.HasURI() { // Its key would only repeat the URI.
			origins[i] = fmt.Sprintf("endpoint %q of %s", row.Endpoint, origins[i])
		}
	}
	return origins, nil
}
