package web

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/portal/starter"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// maxUnfinished is how many of a tenant's mappings the first step looks through. The page
// of any other leads to the guide too.
const maxUnfinished = 10

// A descriptionForm is the guide's first step, before anything has a name.
type descriptionForm struct {
	*guide
	Source sourceForm
	// Typed is the name in the form.
	Typed string
	// Tenants are there to choose from, for an actor of all.
	AllTenants bool
	Tenants    choices
	Unfinished []*guide
}

// begin shows the first step, and imports a submitted description.
func (v *visit) begin() (err error) {
	if err := v.actor.Require(access.Admin, cmp.Or(v.tenant(), v.actor.Tenant)); err != nil {
		return err
	}
	b := descriptionForm{guide: &guide{Tenant: v.tenant(), Step: descriptionStep}, Typed: v.field("name"), AllTenants: v.actor.Tenant == access.All}
	if b.AllTenants {
		if b.Tenants, err = v.tenantChoices(); err != nil {
			return err
		}
	}
	if v.submitted() {
		b.Source = sourceForm{Type: mapping.SourceType(v.field("type")), Text: v.text("text"), Main: v.text("main")}
		if b.Source.files, err = v.uploadedFiles(); err != nil {
			return err
		}
		name, err := v.importFirst(&b)
		if err == nil {
			return v.redirect(link("start", b.Tenant, name, string(targetStep)))
		}
		b.form = v.refused(err)
		return v.renderDescriptionForm(b)
	}
	if b.Tenant == "" && b.Tenants.Suggest == "" && len(b.Tenants.Names) <= 1 {
		b.Tenant = cmp.Or(strings.Join(b.Tenants.Names, ""), "default")
	}
	if names.Slug(b.Tenant) == nil {
		if b.Unfinished, err = v.unfinished(b.Tenant); err != nil {
			return err
		}
	}
	return v.renderDescriptionForm(b)
}

func (v *visit) renderDescriptionForm(b descriptionForm) error {
	return v.render(page{Template: "start", Title: "Add an API", Script: "catalog.js", Status: b.status}, b)
}

// importFirst saves the mapping, and returns its name. An MCP server is asked
// for its tools later, once it has a target and a credential.
func (v *visit) importFirst(b *descriptionForm) (name string, err error) {
	var problems problem.List
	if problems.Add("tenant", names.Slug(b.Tenant)); b.Typed != "" || b.Source.Type == discovered {
		if problems.Add("name", names.Identifier(b.Typed)); len(b.Typed) > starter.MaxName {
			problems.Addf("name", "use at most %d characters, since it begins the name of each tool", starter.MaxName)
		}
	}
	if len(problems) > 0 {
		return "", problems
	}
	m := mapping.Mapping{Name: b.Typed}
	if b.Source.Type != discovered {
		if m.API, err = v.importAnyFormat(b.Source); err != nil {
			return "", err
		}
		file := path.Base(cmp.Or(b.Source.Main, strings.Join(b.Source.Files(), "")))
		m.Name = cmp.Or(m.Name, starter.Name(m.API.Title, strings.TrimSuffix(file, path.Ext(file))))
	}
	if err := v.checkUnused(b, m.Name); err != nil || m.API == nil {
		return m.Name, err
	}
	_, err = v.admin().Mappings().Create(v.ctx(), m)
	return m.Name, err
}

// importAnyFormat refuses a description that would give no tool.
func (v *visit) importAnyFormat(s sourceForm) (*mapping.API, error) {
	source, err := s.source()
	if err != nil {
		return nil, err
	}
	source.Type = starter.TypeOf([]byte(source.Text))
	api, err := source.Import(v.ctx(), v.Gateway, v.actor, v.tenant())
	if err != nil || len(api.Endpoints) > 0 {
		return api, err
	}
	problems := problem.List{{Path: "source", Message: "the description has no operation that could be imported"}}
	for _, note := range api.Skipped[:min(len(api.Skipped), namesPerCell)] {
		problems.Addf("source", "%s was skipped: %s", note.Key, note.Reason)
	}
	return nil, problems
}

// checkUnused refuses a name under which the guide would change what serves others.
func (v *visit) checkUnused(b *descriptionForm, name string) error {
	g, err := v.readGuide(b.Tenant, name)
	if err != nil {
		return err
	}
	taken := func(what string) error {
		b.Typed = name
		return problem.List{{Path: "name", Message: fmt.Sprintf("there is %s %q already; choose another name", what, name)}}
	}
	if g.Mapping.Version != 0 && (g.Toolset.Version == 0 || g.binding() != nil) {
		b.Unfinished = []*guide{g}
	}
	if g.Mapping.Version != 0 || g.Toolset.Version != 0 {
		return taken(either(g.Mapping.Version != 0, "a mapping", "a toolset"))
	}
	for _, kind := range []toolset.Kind{toolset.KindTarget, toolset.KindAuthProfile} {
		using, _, err := v.admin().ToolsetsUsing(v.ctx(), kind, name, toolset.Query{Limit: 1})
		if len(using) > 0 {
			return taken(either(kind == toolset.KindTarget, "a target", "an auth profile"))
		} else if err != nil && !errors.Is(err, problem.ErrNotFound) {
			return err
		}
	}
	return nil
}

// unfinished returns the guides of mappings that reach no client yet.
func (v *visit) unfinished(tenant string) (guides []*guide, _ error) {
	a := v.Gateway.Admin(v.actor, tenant)
	mappings, _, err := a.Mappings().Names(v.ctx(), toolset.Query{Limit: maxUnfinished})
	if err != nil {
		return nil, err
	}
	for _, name := range mappings {
		using, _, err := a.ToolsetsUsing(v.ctx(), toolset.KindMapping, name, toolset.Query{Limit: 1})
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(using, func(t toolset.Summary) bool { return t.Name != name }) {
			continue
		}
		g, err := v.readGuide(tenant, name)
		if err != nil {
			return nil, err
		}
		if g.Client == "" && (g.Toolset.Version == 0 || g.binding() != nil) {
			guides = append(guides, g)
		}
	}
	return guides, nil
}

// showDescription is the first step once it has been taken.
func (v *visit) showDescription(g *guide) error { return v.renderStep(g, "", g) }
