package web

import (
	"bytes"
	"cmp"
	"html/template"
	"net/http"
	"slices"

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

// A screen is a page with its content, which a template has escaped.
type screen struct {
	page
	Notice  notice
	Content template.HTML
}

// A frame is the layout's data.
type frame struct {
	screen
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
	// Done is the [visit.mark] of the submit that has led to the page, and Answers that of the one that it answers.
	Done, Answers string
	// Page is the address that the answer to a submit takes in the browser.
	Page string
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
		{"Publish", []entry{
			{"start", "Add an API", []access.Role{access.Admin}},
			{"toolsets", "Tools Management", anyone},
			{"mappings", "API mappings", anyone},
			{"clients", "Client applications", anyone},
		}},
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
	return v.show(screen{page: p, Content: template.HTML(v.withResumedLinks(string(content)))})
}

// show writes a screen within the layout.
func (v *visit) show(s screen) error {
	section := v.section()
	f := frame{
		screen: s, Root: v.root(), Self: withQuery(v.path(), v.query), Actor: v.actor,
		Tenant: v.query.Get("tenant"), Section: section, Menu: v.menu(), SignIn: v.SignIn, SignOut: v.SignOut,
	}
	if v.submitted() {
		f.Answers, f.Page = v.mark(), v.ownPage()
	} else {
		f.Notice, f.Done = v.spendReceipt()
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
	v.shown = &s
	v.rememberList()
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(cmp.Or(s.Status, http.StatusOK))
	_, _ = v.w.Write(html) // An error is a browser that has left.
	return nil
}

func (v *visit) execute(name string, data any) ([]byte, error) {
	var html bytes.Buffer
	err := templates().ExecuteTemplate(&html, name, data)
	return html.Bytes(), err
}
