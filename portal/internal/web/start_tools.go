package web

import (
	"cmp"
	"errors"
	"slices"

	"github.com/mcpgov/mcpgov/portal/starter"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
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

// assignClient gives the toolset to a client application, which it creates if there is none of the name.
func (v *visit) assignClient(g *guide) error {
	clients, err := choicesOf(v, g.Tenant, (*toolset.Admin).Clients)
	if err != nil {
		return err
	}
	name, isNew := cmp.Or(v.field("existing"), v.field("name")), v.field("existing") == ""
	assign := func(a *toolset.Admin) error {
		t, err := a.Toolsets().Get(v.ctx(), g.Name)
		if err != nil || slices.ContainsFunc(t.Clients, func(a toolset.Assignment) bool { return a.Client == name }) {
			return err
		}
		if isNew {
			if _, err = a.Clients().Create(v.ctx(), clientapp.Client{Name: name}); errors.Is(err, problem.ErrExists) {
				err = problem.List{{Path: "name", Message: "there is a client application of that name; choose it as an existing one, or type another"}}
			}
		}
		if t.Clients = append(t.Clients, toolset.Assignment{Client: name}); err == nil {
			_, err = a.Toolsets().Update(v.ctx(), g.Name, t)
		}
		return err
	}
	if v.submitted() {
		var done bool
		if !isNew {
			done = v.saveStep(g, nil, assign)
		} else if err := v.admin().Atomically(v.ctx(), assign); err != nil { // It has no key yet, so there is nothing to ask.
			g.form = v.refused(err)
		} else {
			done = true
		}
		if done {
			g.Client = name
			return v.redirect(g.Link(keyStep))
		}
	}
	typed, existing := v.field("name"), v.field("existing")
	if !v.submitted() {
		typed, existing = either(clients.Any(), "", "assistant"), g.Client
	}
	return v.renderStep(g, "", struct {
		*guide
		Typed, Existing string
		Clients         choices
	}{g, typed, existing, clients})
}

// issueKey shows how to connect, with a new key's secret in the answer to its form.
func (v *visit) issueKey(g *guide) (err error) {
	var secret string
	keys := v.admin().Keys(g.Client)
	if v.submitted() {
		if v.query.Get("client") != g.Client {
			err = errUnassigned
		} else {
			_, secret, err = keys.Create(v.ctx(), clientapp.Key{Name: v.field("name")})
		}
		if err != nil {
			g.form = v.refused(err)
		}
	}
	earlier, _, err := keys.Find(v.ctx(), toolset.Query{Limit: 1})
	if err != nil && secret == "" { // A secret is shown, or it is lost.
		return err
	}
	return v.renderStep(g, "security.js", struct {
		*guide
		Typed, Secret string
		HasKeys       bool
		Config        clientConfig
	}{g, v.field("name"), secret, len(earlier) > 0, v.clientConfig(g.Name, secret)})
}
