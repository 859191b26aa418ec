package web

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape"
	"github.com/mcpgov/mcpgov/internal/shape/fieldmap"
	"github.com/mcpgov/mcpgov/internal/shape/schema"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A fieldSide is the half of a call that a field belongs to.
type fieldSide string

const (
	requestSide  fieldSide = "request"
	responseSide fieldSide = "response"
)

// A fieldAction is what a rule does, named as its member of [mapping.Field] is. "" shows the field.
type fieldAction string

const (
	renameField fieldAction = "as"
	hideField   fieldAction = "hide"
	fixField    fieldAction = "fixed"
	claimField  fieldAction = "fromClaim"
	// These two are on offer only in a row that has them. The second is "hide: false".
	withholdField fieldAction = "withheld"
	showField     fieldAction = "show"
)

// A ruleInputs is a field's rule as a row of the form has it. The inputs are named
// "action:ID", "value:ID" and "description:ID", where ID is as in "request.addr.zip_cd".
type ruleInputs struct {
	Action             fieldAction
	Value, Description string
}

func inputsOf(fields map[string]mapping.Field, path string) ruleInputs {
	f, stated := fields[path]
	in := ruleInputs{Description: f.Description}
	switch {
	case f.Withheld:
		in.Action = withholdField
	case f.As != "":
		in.Action, in.Value = renameField, f.As
	case f.Hide:
		in.Action = hideField
	case len(f.Fixed) > 0:
		in.Action, in.Value = fixField, string(f.Fixed)
	case f.FromClaim != "":
		in.Action, in.Value = claimField, f.FromClaim
	case stated && f.Description == "":
		in.Action = showField
	}
	return in
}

func (in ruleInputs) rule() (f mapping.Field, err error) {
	f.Description = in.Description
	missing := map[fieldAction]string{renameField: "the new name", fixField: "the fixed value, as JSON", claimField: "the name of the claim"}
	switch in.Action {
	case "", showField:
	case hideField, withholdField:
		f.Hide, f.Withheld = true, in.Action == withholdField
	case renameField:
		f.As = in.Value
	case fixField:
		f.Fixed = json.RawMessage(in.Value)
	case claimField:
		f.FromClaim = in.Value
	default:
		return f, fmt.Errorf("%.40q is not a rule", in.Action)
	}
	if missing[in.Action] != "" && in.Value == "" {
		return f, fmt.Errorf("give %s", missing[in.Action])
	}
	return f, nil
}

// A ruleForm is the rows of one endpoint's rules in a submitted form. Their IDs begin
// with the scope, which is empty on the endpoint's own page.
type ruleForm struct {
	*visit
	scope string
}

func (f ruleForm) id(side fieldSide, path string) string { return f.scope + string(side) + "." + path }

// read changes rules as the rows say.
func (f ruleForm) read(rules *mapping.Rules, problems *problem.List) {
	rules.Request = f.readFieldRules(requestSide, rules.Request, problems)
	rules.Response = f.readFieldRules(responseSide, rules.Response, problems)
	rules.Keep = f.readKept(rules.Keep)
}

// typedRule returns a row's inputs, if the submitted form had the row.
func (f ruleForm) typedRule(id string) (ruleInputs, bool) {
	return ruleInputs{fieldAction(f.field("action:" + id)), f.field("value:" + id), f.field("description:" + id)}, f.r.PostForm.Has("action:" + id)
}

// typedPaths returns the paths of the rows that the submitted form had.
func (f ruleForm) typedPaths(side fieldSide) (paths []string) {
	for name := range f.r.PostForm {
		if path, ok := strings.CutPrefix(name, "action:"+f.id(side, "")); ok {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// readFieldRules returns the stored rules, as changed by the rows of the form.
func (f ruleForm) readFieldRules(side fieldSide, stored map[string]mapping.Field, problems *problem.List) map[string]mapping.Field {
	rules := map[string]mapping.Field{}
	maps.Copy(rules, stored)
	for _, path := range f.typedPaths(side) {
		id := f.id(side, path)
		typed, _ := f.typedRule(id)
		shown := inputsOf(stored, path)
		if untouched("input", shown.Value, typed.Value) {
			typed.Value = shown.Value
		}
		if untouched("textarea", shown.Description, typed.Description) {
			typed.Description = shown.Description
		}
		rule, err := typed.rule()
		problems.Add(id, err)
		rules[path] = rule
		if typed.Action == "" && typed.Description == "" {
			delete(rules, path)
		}
	}
	return rules
}

// readKept returns the stored list of kept fields, as changed by the rows of the form.
func (f ruleForm) readKept(stored []string) []string {
	ticked, rows := f.r.PostForm[f.scope+"keep"], f.typedPaths(responseSide)
	kept := slices.DeleteFunc(slices.Clone(stored), func(path string) bool { return slices.Contains(rows, path) && !slices.Contains(ticked, path) })
	for _, path := range ticked {
		if !slices.Contains(kept, path) {
			kept = append(kept, path)
		}
	}
	return kept
}

// A fieldTable is the fields of a request or a response, with their rules.
type fieldTable struct {
	Side     fieldSide
	Scope    string
	Writable bool
	Rows     []fieldRow
	// Fields are those that a rule can be moved to, in a repair.
	Fields []string
}

type fieldRow struct {
	describedField
	ruleInputs
	ID, Problem string
	// Parent and Leaf are the two parts of Path.
	Parent, Leaf string
	Kept         bool
	// Destination is the field that a repair gives the rule to.
	Destination string
	// Gone marks a rule whose field the description lacks.
	Gone bool
	// A field with others inside it is Open or Closed. Opening means that it was opened just now.
	Open, Closed, Opening bool
}

func (t fieldTable) paths() []string {
	paths := make([]string, len(t.Rows))
	for i, row := range t.Rows {
		paths[i] = row.Path
	}
	return paths
}

// tables returns those of an endpoint's request and response.
func (f ruleForm) tables(page catalogForm, api *mapping.API, e mapping.Endpoint, rules mapping.Rules) (request, response fieldTable) {
	definitions := schema.NewDefinitions(api.Definitions)
	output := describedFields(definitions, e.Output)
	if headers := shape.HeadersSchema(definitions, e); headers != nil {
		output.nodes = append(output.nodes, headers)
	}
	return f.fieldTable(page, requestSide, describedFields(definitions, e.Input), rules), f.fieldTable(page, responseSide, output, rules)
}

// fieldTable outlines a schema: its first levels, the fields that were opened, and the way to each rule.
func (f ruleForm) fieldTable(page catalogForm, side fieldSide, root describedField, rules mapping.Rules) fieldTable {
	fields, kept, provenance := rules.Request, []string(nil), []string(nil)
	if side == responseSide {
		fields, kept, provenance = rules.Response, rules.Keep, fieldmap.ProvenancePaths(rules.Provenance)
	}
	ruled := slices.Concat(slices.Sorted(maps.Keys(fields)), kept)
	table, levels, listed := fieldTable{Side: side, Scope: f.scope, Writable: page.Writable}, root.levels(side), map[string]bool{}
	var add func(field, parent describedField, level int)
	add = func(field, parent describedField, level int) {
		if listed[field.Path] {
			return
		}
		listed[field.Path] = true
		row := fieldRow{describedField: field, ID: f.id(side, field.Path), Parent: parent.Path, Leaf: strings.TrimPrefix(field.Path, parent.Path)}
		var typed bool
		if row.ruleInputs, typed = f.typedRule(row.ID); !typed {
			row.ruleInputs = inputsOf(fields, field.Path)
		}
		keptAt := slices.Index(kept, field.Path)
		row.Kept, row.Problem = keptAt >= 0, fieldProblem(page.Problems, row.ID, fmt.Sprintf("%skeep[%d]", f.scope, keptAt))
		row.Gone = field.nodes == nil && slices.Contains(rules.Gone.Fields, field.Path)
		row.Opening = f.text("opening") == row.ID || side == responseSide && f.field("add") == field.Path
		members := field.members(side)
		row.Open = len(members) > 0 && (level < levels || row.Opening || slices.Contains(f.r.PostForm["open"], row.ID) ||
			slices.ContainsFunc(ruled, field.holds) || slices.ContainsFunc(provenance, field.holds))
		row.Closed = len(members) > 0 && !row.Open
		table.Rows = append(table.Rows, row)
		if row.Open {
			for _, member := range members {
				add(member, field, level+1)
			}
		}
	}
	for _, field := range root.members(side) {
		add(field, root, 1)
	}
	// A rule may spell its path in a way that the outline does not, as by an alias, or be for a field that is not described.
	if side == responseSide {
		ruled = slices.Concat(ruled, provenance, f.typedPaths(side), []string{f.field("add")})
	}
	for _, path := range ruled {
		if path != "" {
			add(describedField{Path: path}, root, 1)
		}
	}
	return table
}

// fieldProblem returns what is wrong with one row. Unlike [form.Field], it leaves out the fields inside.
func fieldProblem(problems problem.List, id, keepPath string) string {
	id = strings.Replace(id, string(responseSide)+".[]", string(responseSide)+"[]", 1) // As a problem.List joins them.
	paths := []string{id, cmp.Or(keepPath, id)}
	for _, action := range []fieldAction{renameField, hideField, fixField, claimField} {
		paths = append(paths, id+"."+string(action))
	}
	var messages []string
	for _, p := range problems {
		if slices.Contains(paths, p.Path) {
			messages = append(messages, p.Message)
		}
	}
	return strings.Join(messages, "; ")
}
