package web

import (
	"cmp"
	"errors"
	"slices"

	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

// assignClient gives the toolset to a client application, which may be a new one.
func (v *visit) assignClient(g *guide) error {
	clients, err := choicesOf(v, g.Tenant, (*toolset.Admin).Clients)
	if err != nil {
		return err
	}
	typed, existing := v.field("name"), v.field("existing")
	if !v.submitted() {
		typed, existing = either(clients.Any(), "", "assistant"), g.Client
	} else if v.saveAssignment(g, typed, existing) {
		g.Client = cmp.Or(typed, existing)
		return v.redirect(g.Link(keyStep))
	}
	return v.renderStep(g, "", struct {
		*guide
		Typed, Existing string
		Clients         choices
	}{g, typed, existing, clients})
}

// saveAssignment is [visit.saveStep] for the client that is typed, or else the one that exists.
func (v *visit) saveAssignment(g *guide, typed, existing string) bool {
	name := cmp.Or(typed, existing)
	assign := func(a *toolset.Admin) error {
		t, err := a.Toolsets().Get(v.ctx(), g.Name)
		if err != nil || slices.ContainsFunc(t.Clients, func(a toolset.Assignment) bool { return a.Client == name }) {
			return err
		}
		t.Clients = append(t.Clients, toolset.Assignment{Client: name})
		_, err = a.Toolsets().Update(v.ctx(), g.Name, t)
		return err
	}
	switch {
	case typed != "" && existing != "":
		return v.saveStep(g, problem.List{{Path: "name", Message: "choose an existing client application or name a new one, and not both"}}, nil)
	case existing != "":
		return v.saveStep(g, nil, assign)
	}
	// A new client has no key, so there is no plan to show.
	err := v.admin().Atomically(v.ctx(), func(a *toolset.Admin) error {
		if _, err := a.Clients().Create(v.ctx(), clientapp.Client{Name: typed}); err != nil {
			return err
		}
		return assign(a)
	})
	if errors.Is(err, problem.ErrExists) {
		err = problem.List{{Path: "name", Message: "there is a client application of that name; choose it as an existing one, or type another"}}
	}
	if err != nil {
		g.form = v.refused(err)
	}
	return err == nil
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
