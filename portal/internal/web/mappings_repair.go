package web

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/config/publish"
	"github.com/mcpgov/mcpgov/internal/source/kinds"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A republish is a mapping on its way to another description, with the repairs of the rules that stand in the way.
type republish struct {
	*visit
	mapping mapping.Mapping
	// api is the new description or, if that cannot be imported, the stored one.
	api     *mapping.API
	library *publish.Library
	// carried is the mapping as its stored rules would come out, under the keys of api.
	carried mapping.Mapping
	repairs []*repair
}

// A repair is the controls of one endpoint's rules. Their names are the paths of its problems.
type repair struct {
	Key string
	// Settings are those that are at fault, or have been.
	Settings          []setting
	Request, Response fieldTable
	// Faults are the problems that no control shows.
	Faults []string

	endpoint    mapping.Endpoint
	rules       mapping.Rules
	allSettings []setting
}

func (r *repair) scope() string { return "endpoints." + r.Key + "." }

// Tables returns those that have rows.
func (r *repair) Tables() []fieldTable {
	return slices.DeleteFunc([]fieldTable{r.Request, r.Response}, func(t fieldTable) bool { return len(t.Rows) == 0 })
}

// open adds the repair of an endpoint, unless the mapping has nothing of that key.
func (p *republish) open(key string) *repair {
	if i := slices.IndexFunc(p.repairs, func(r *repair) bool { return r.Key == key }); i >= 0 {
		return p.repairs[i]
	}
	if !slices.Contains(p.keys(), key) {
		return nil
	}
	r := &repair{Key: key, rules: p.carried.Endpoints[key]}
	if i := slices.IndexFunc(p.carried.Published, func(l mapping.Listing) bool { return l.Key == key }); i >= 0 {
		r.endpoint = *p.library.Endpoint(key)
		r.allSettings = slices.Concat(
			forKind(r.endpoint.Kind, "", endpointSettings(p.carried.Published[i], r.endpoint, &r.rules)),
			hintSettings(p.library, &r.endpoint, &r.rules), provenanceSettings(&r.rules.Provenance))
	}
	for i := range r.allSettings {
		s := &r.allSettings[i]
		s.Name, s.Group = r.scope()+s.Name, ""
	}
	p.repairs = append(p.repairs, r)
	return r
}

// keys returns those of the endpoints that would be published or have rules.
func (p *republish) keys() []string {
	if p.library == nil { // A republish that needs no repair does without this work.
		stored, _ := p.admin().API(p.ctx(), p.mapping.Name) // If it is unreadable, it has shown no fields.
		p.api = cmp.Or(p.mapping.API, stored, &mapping.API{})
		p.library = publish.NewLibrary(kinds.New(), p.api)
		p.carried = publish.Mapping(kinds.New(), p.mapping, p.api, publish.Version{Mapping: p.mapping, Description: stored}, new(problem.List))
	}
	keys := slices.Collect(maps.Keys(p.carried.Endpoints))
	for _, l := range p.carried.Published {
		keys = append(keys, l.Key)
	}
	return keys
}

// change returns the republish, with the repairs that the form has.
func (p *republish) change(problems *problem.List) func(*toolset.Admin) error {
	m, repaired := p.mapping, map[string]mapping.Rules{}
	m.Endpoints = maps.Clone(m.Endpoints)
	for _, key := range p.r.PostForm["repair"] {
		r := p.open(key)
		if r == nil {
			continue
		}
		for i := range r.allSettings {
			if slices.Contains(p.r.PostForm["repair-setting"], r.allSettings[i].Name) {
				problems.Add("", p.fill(r.allSettings[i:i+1]))
			}
		}
		rules, inputs := r.rules, ruleForm{p.visit, r.scope()}
		inputs.read(&rules, problems)
		rules.Request, rules.Response = inputs.moved(requestSide, rules.Request, problems), inputs.moved(responseSide, rules.Response, problems)
		for i, path := range rules.Keep {
			rules.Keep[i] = inputs.destination(responseSide, path)
		}
		repaired[key] = rules
	}
	for _, rename := range p.carried.Renames { // Under their former key, the rules would come before the repaired ones.
		if _, ok := repaired[rename.Endpoint]; ok && rename.Argument == "" && p.library.Endpoint(rename.From) == nil {
			delete(m.Endpoints, rename.From)
		}
	}
	return p.replacingRules(m, p.carried.Endpoints, repaired)
}

// destination returns the field that the form gives the rule of a path to.
func (f ruleForm) destination(side fieldSide, path string) string {
	return cmp.Or(f.text("field:"+f.id(side, path)), path)
}

// moved returns the rules at their destinations. One takes the place of a rule that only withholds a new field.
func (f ruleForm) moved(side fieldSide, rules map[string]mapping.Field, problems *problem.List) map[string]mapping.Field {
	moved := map[string]mapping.Field{}
	for _, path := range slices.Sorted(maps.Keys(rules)) {
		to := f.destination(side, path)
		switch other, taken := moved[to]; {
		case !taken || other.Withheld:
			moved[to] = rules[path]
		case !rules[path].Withheld:
			problems.Addf(f.id(side, path), "two rules are for %s; drop one, or choose another field", to)
		}
	}
	return moved
}

// show lays out the repairs that the form had, and one for each endpoint that it is now refused for.
func (p *republish) show(f catalogForm) []*repair {
	faults := map[*repair]problem.List{}
	for _, fault := range f.Problems {
		if r := p.faulted(fault.Path); r != nil {
			faults[r] = append(faults[r], fault)
		}
	}
	for _, r := range p.repairs {
		inputs := ruleForm{p.visit, r.scope()}
		request, response := inputs.tables(f, p.api, r.endpoint, r.rules)
		offerFields(r.allSettings, request, response)
		r.Request, r.Response = inputs.ruledRows(request, f.Problems), inputs.ruledRows(response, f.Problems)
		r.Settings = slices.DeleteFunc(r.allSettings, func(s setting) bool {
			return f.Field(s.Name, "", "").Problem == "" && !slices.Contains(p.r.PostForm["repair-setting"], s.Name)
		})
		for _, fault := range faults[r] {
			inRow := func(row fieldRow) bool { return strings.Contains(row.Problem, fault.Message) }
			atSetting := func(s setting) bool { return strings.HasPrefix(fault.Path, s.Name) }
			if !slices.ContainsFunc(slices.Concat(r.Request.Rows, r.Response.Rows), inRow) && !slices.ContainsFunc(r.Settings, atSetting) {
				r.Faults = append(r.Faults, fault.Message)
			}
		}
	}
	slices.SortFunc(p.repairs, func(a, b *repair) int { return cmp.Compare(a.Key, b.Key) })
	return p.repairs
}

// faulted returns the repair of the endpoint that a problem's path is within, if there is one.
func (p *republish) faulted(path string) *repair {
	rest, ok := strings.CutPrefix(path, "endpoints.")
	if !ok {
		return nil
	}
	// A key may hold dots, so the longest that fits is meant.
	for end := len(rest); end > 0; end = strings.LastIndexByte(rest[:end], '.') {
		if r := p.open(rest[:end]); r != nil {
			return r
		}
	}
	return nil
}

// ruledRows narrows a table to the rows that have a rule, and lets each rule move to another field.
func (f ruleForm) ruledRows(t fieldTable, problems problem.List) fieldTable {
	ruled := fieldTable{Side: t.Side, Scope: t.Scope, Writable: true}
	for _, row := range t.Rows {
		if row.nodes != nil {
			ruled.Fields = append(ruled.Fields, row.Path)
		}
		row.Open, row.Closed, row.Gone, row.Destination = false, false, row.Gone || row.nodes == nil, f.destination(t.Side, row.Path)
		if row.Destination != row.Path {
			row.Problem = cmp.Or(row.Problem, fieldProblem(problems, f.id(t.Side, row.Destination), ""))
		}
		_, typed := f.typedRule(row.ID)
		if typed {
			row.Kept = slices.Contains(f.r.PostForm[t.Scope+"keep"], row.Path)
		}
		if typed || row.Kept || row.ruleInputs != (ruleInputs{}) {
			ruled.Rows = append(ruled.Rows, row)
		}
	}
	return ruled
}
