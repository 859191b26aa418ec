package web

import (
	"bytes"
	"cmp"
	"html/template"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/registry/access"
)

// A page is what the layout needs to know of a screen.
type page struct {
	// Template names the screen's content, which is given the screen's own data.
	Template string
	Title    string
	// Script names a file of static/ that the screen needs besides portal.js.
	Script string
	// Status is 200 by default.
	Status int
	// Unknown is that of the object on the screen.
	Unknown string
}

// A frame is the layout's data.
type frame struct {
	page
	Root, Self string
	Actor      access.Actor
	// Tenants are there to choose from, for an actor of all.
	Tenants choices
	Tenant  string
	// Chooser is the form that chooses one.
	Chooser tenantChooser
	// Section is the first segment of the path.
	Section         string
	Menu            []menu
	SignIn, SignOut string
	Notice          string
	Content         template.HTML
}

type menu struct {
	Title   string
	Entries []entry
}

type entry struct {
	Section, Title string
	// Roles are those of which an actor needs one to have a use for the screen.
	roles []access.Role
}

func (v *visit) menu() (shown []menu) {
	anyone, reviewers := []access.Role{access.Viewer}, []access.Role{access.Security, access.Publisher}
	for _, m := range []menu{
		{"Observe", []entry{{"overview", "Overview", reviewers}, {"usage", "Usage", reviewers}}},
		{"Publish", []entry{{"toolsets", "Tools Management", anyone}, {"mappings", "API mappings", anyone}, {"clients", "Client applications", anyone}}},
		{"Connect", slices.Clone(v.collections)},
		{"Govern", []entry{
			{"approvals", "Approvals", []access.Role{access.Approver}},
			{"oversight", "Tool Oversight", []access.Role{access.Security}},
			{"view-as", "View as", reviewers},
			{"audit", "Audit log", reviewers},
			{"changes", "Change history", anyone},
		}},
	} {
		m.Entries = slices.DeleteFunc(m.Entries, func(e entry) bool { return !slices.ContainsFunc(e.roles, v.has) })
		if len(m.Entries) > 0 {
			shown = append(shown, m)
		}
	}
	return shown
}

// home returns the section that an actor starts at.
func (v *visit) home() string {
	if v.has(access.Security) || v.has(access.Publisher) {
		return "overview"
	}
	return either(v.has(access.Approver) && !v.has(access.Viewer), "approvals", "toolsets")
}

// has reports whether the actor has a role. It decides only what is offered: the
// services decide what is done.
func (v *visit) has(role access.Role) bool { return v.actor.Has(role, v.actor.Tenant) }

// render writes a whole page, or nothing.
func (v *visit) render(p page, data any) error {
	content, err := v.execute(p.Template, data)
	if err, v.failure = cmp.Or(err, v.failure), nil; err != nil {
		return err
	}
	path := strings.TrimPrefix(v.r.URL.EscapedPath(), "/")
	section, _, _ := strings.Cut(path, "/")
	f := frame{
		page: p, Root: v.root(), Self: withQuery(path, v.query), Actor: v.actor,
		Tenant: v.query.Get("tenant"), Section: section, Menu: v.menu(), SignIn: v.SignIn, SignOut: v.SignOut,
		Notice:  notices[notice(v.query.Get("done"))],
		Content: template.HTML(v.withResumedLinks(string(content))), // The template has escaped it.
	}
	if v.actor.Tenant == access.All && v.has(access.Viewer) {
		f.Tenant = cmp.Or(v.r.PathValue("tenant"), f.Tenant)
		f.Chooser = tenantChooser{f.Tenant, tenantProblem(f.Tenant), v.tenantFilters(section)}
		f.Tenant = either(f.Chooser.Problem == "", f.Tenant, "")
		f.Tenants, _ = v.tenantChoices() // Without them, the page can still say what is wrong.
	}
	html, err := v.execute("layout", f)
	if err != nil {
		return err
	}
	v.rememberList()
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(cmp.Or(p.Status, http.StatusOK))
	_, _ = v.w.Write(html) // An error is a browser that has left.
	return nil
}

func (v *visit) execute(name string, data any) ([]byte, error) {
	var html bytes.Buffer
	err := templates().ExecuteTemplate(&html, name, data)
	return html.Bytes(), err
}
