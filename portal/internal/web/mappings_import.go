package web

import (
	"cmp"

	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/upstream"
)

type importPage struct {
	catalogForm
	Source   sourceForm
	Settings []setting
	// Repairs hold the rules that stand in the way of a republish, to be changed along with it.
	Repairs []*repair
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
		if v.publishMapping(&p, m) {
			return v.donePublishing(m.Name, p.plan)
		}
	}
	p.Version = m.Version
	return v.render(page{Template: "mapping-import", Title: cmp.Or(p.Name, "New mapping"), Script: "catalog.js", Status: p.status}, p)
}

// publishMapping reports whether it has published what the form says. If not, the page has why.
func (v *visit) publishMapping(p *importPage, m *mapping.Mapping) bool {
	var problems problem.List
	var err error
	if problems.Add("", v.fill(p.Settings)); len(problems) == 0 {
		m.API, err = v.importSource(p.Source)
	}
	change, r := saving(v, (*toolset.Admin).Mappings, *m), &republish{visit: v, mapping: *m}
	if p.Name != "" {
		change = r.change(&problems)
	}
	if err = cmp.Or(err, problems.Err()); err != nil {
		p.form = v.refused(err)
	} else if v.save(&p.form, p.Tenant, change) {
		return true
	}
	if p.Name != "" {
		p.Repairs = r.show(p.catalogForm)
	}
	return false
}

// donePublishing leads to a mapping that has been published, with a notice that says whether all of it was.
func (v *visit) donePublishing(name string, done *plan) error {
	n := published
	if m, err := v.admin().Mappings().Get(v.ctx(), name); err != nil || len(m.Skipped) > 0 {
		n = publishedInPart
	}
	if done == nil || done.TakesAway() {
		n = publishedWithLoss
	}
	return v.done(link("mappings", v.tenant(), name), n)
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
