package web

import (
	"cmp"

	"github.com/mcpgov/mcpgov/portal/starter"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

type toolsForm struct {
	*guide
	// Groups has the endpoints that only read, and then the others.
	Groups   [2][]starter.Endpoint
	Ticked   map[string]bool
	Warnings []secretWarning
}

func (v *visit) chooseTools(g *guide) error {
	if g.Mapping.Version == 0 {
		return v.askServer(g)
	}
	endpoints, err := starter.Endpoints(v.ctx(), v.admin(), g.Name)
	if err != nil {
		return err
	}
	f, b := toolsForm{guide: g, Ticked: map[string]bool{}, Warnings: v.secretWarnings(g.Profile)}, g.binding()
	ticked := v.r.PostForm["include"]
	if b != nil && !v.submitted() {
		ticked = b.Include
	}
	for _, key := range ticked {
		f.Ticked[key] = true
	}
	var included []starter.Endpoint
	for _, e := range endpoints {
		if e.ReadOnly {
			f.Groups[0] = append(f.Groups[0], e)
			f.Ticked[e.Key] = f.Ticked[e.Key] || b == nil && !v.submitted()
		} else {
			f.Groups[1] = append(f.Groups[1], e)
		}
		if f.Ticked[e.Key] {
			included = append(included, e)
		}
	}
	t := g.Toolset
	if v.submitted() {
		if b == nil {
			t = starter.Toolset(v.admin(), toolset.Binding{Mapping: g.Name, Target: g.Name, Auth: g.Profile.Name}, included)
		} else {
			b.Include = ticked
		}
		if len(included) == 0 {
			err = problem.List{{Message: "tick at least one endpoint"}}
		}
		if v.saveStep(g, cmp.Or(v.unchangedSinceOpened(g.Toolset.Version), err), putting(v, (*toolset.Admin).Toolsets, &t)) {
			return v.redirect(g.After())
		}
	}
	return v.renderStep(g, "start.js", f)
}

// askServer makes the mapping of an MCP server, which it contacts only when the form is submitted.
func (v *visit) askServer(g *guide) error {
	if v.submitted() {
		api, err := v.importSource(sourceForm{Type: discovered, Target: g.Name, Auth: g.Profile.Name})
		if v.saveStep(g, err, func(a *toolset.Admin) error {
			_, err := a.Mappings().Create(v.ctx(), mapping.Mapping{Name: g.Name, API: api})
			return err
		}) {
			return v.redirect(g.Link(toolsStep))
		}
	}
	return v.render(page{Template: "start-ask", Title: "Add an API: tools", Status: g.status}, toolsForm{guide: g, Warnings: v.secretWarnings(g.Profile)})
}
