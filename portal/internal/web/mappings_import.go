package web

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/portal/internal/strict"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/upstream"
)

type importPage struct {
	catalogForm
	Source   sourceForm
	Settings []setting
	// Repairs hold the rules that stand in the way of a republish, to be changed
	// along with it.
	Repairs []control
}

// importMapping publishes a description: as a new mapping, or in place of the one that a mapping has.
func (v *visit) importMapping() (err error) {
	p := importPage{catalogForm: v.catalogForm()}
	var usage usedMapping
	m := &usage.Mapping
	if p.Name == "" {
		p.Settings, err = v.mappingSettings(m)
	} else {
		usage, err = v.mappingUsage()
	}
	if err != nil {
		return err
	}
	if p.Source, err = v.sourceForm(usage); err != nil {
		return err
	}
	if v.submitted() {
		if p.Name != "" {
			if m.Version, err = v.openedAt(); err != nil {
				return err
			}
		}
		stored := maps.Clone(m.Endpoints)
		if err = v.publishMapping(&p, m); err == nil {
			return v.done(link("mappings", p.Tenant, m.Name), published)
		}
		p.form = v.refused(err)
		p.Repairs = v.repairs(p.form, stored, m.API)
	}
	p.Version = m.Version
	return v.render(page{Template: "mapping-import", Title: cmp.Or(p.Name, "New mapping"), Script: "catalog.js", Status: p.status}, p)
}

func (v *visit) publishMapping(p *importPage, m *mapping.Mapping) (err error) {
	var problems problem.List
	problems.Add("", v.fill(p.Settings))
	for _, key := range slices.Sorted(maps.Keys(m.Endpoints)) {
		switch path := "endpoints." + key; {
		case !v.r.Form.Has(path):
		case v.field(path) == "":
			delete(m.Endpoints, key)
		default:
			m.Endpoints[key], err = strict.Decode[mapping.Rules]([]byte(v.text(path)))
			problems.Add(path, err)
		}
	}
	if len(problems) > 0 {
		return problems
	}
	if m.API, err = v.importSource(p.Source); err != nil {
		return err
	}
	return saveObject(v, v.admin().Mappings(), *m)
}

// repairs returns a control for the rules of each endpoint that has been found at fault.
// Rules that follow a renamed operation are faulted under its new key, so those that
// the API has no key for are offered too.
func (v *visit) repairs(f form, stored map[string]mapping.Rules, api *mapping.API) (controls []control) {
	faulted := api != nil && slices.ContainsFunc(f.Problems, func(p problem.Problem) bool { return strings.HasPrefix(p.Path, "endpoints.") })
	for _, key := range slices.Sorted(maps.Keys(stored)) {
		path := "endpoints." + key
		c := f.Field(path, key, v.text(path))
		if !v.r.Form.Has(path) {
			if c.Problem == "" && (!faulted || slices.ContainsFunc(api.Endpoints, func(e mapping.Endpoint) bool { return e.Key == key })) {
				continue
			}
			text, _ := json.MarshalIndent(stored[key], "", "  ") // They were read from JSON.
			c.Value = string(text)
		}
		controls = append(controls, c)
	}
	return controls
}

type driftPage struct {
	catalogForm
	Source      sourceForm
	Checked     bool
	Differences []upstream.Difference
	// Current is the server's list of tools. Accepting publishes this text, so that
	// the server cannot put in another after the review.
	Current string
}

// checkDrift compares the pinned tools of an MCP server with those that it lists now.
func (v *visit) checkDrift() error {
	usage, err := v.mappingUsage()
	if err != nil {
		return err
	}
	pinned, err := v.admin().API(v.ctx(), usage.Mapping.Name)
	if err != nil {
		return err
	}
	if pinned.Source.Type != mapping.MCP {
		return problem.List{{Message: "only a mapping of an MCP server can be checked for drift"}}
	}
	p := driftPage{catalogForm: v.catalogForm()}
	p.Version = usage.Mapping.Version
	if p.Source, err = v.sourceForm(usage); err != nil {
		return err
	}
	if v.submitted() {
		p.Source.Type = discovered
		if current, err := v.importSource(p.Source); err != nil {
			p.form = v.refused(err)
		} else {
			p.Checked, p.Differences, p.Current = true, driftToReview(pinned, current), current.Source.Text
		}
	}
	return v.render(page{Template: "mapping-drift", Title: "Drift of " + p.Name, Status: p.status}, p)
}

// driftToReview adds to the differences what each new tool says of itself.
func driftToReview(pinned, current *mapping.API) []upstream.Difference {
	descriptions := map[string]string{}
	for _, e := range current.Endpoints {
		descriptions[e.Key] = e.Description
	}
	differences := upstream.Drift(pinned, current)
	for i, d := range differences {
		if d.Change == upstream.Added {
			differences[i].After = descriptions[d.Tool]
		}
	}
	return differences
}
