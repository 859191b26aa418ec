package web

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

const newClientTitle = "New client application"

func (s *site) routeClients() {
	const one = "/clients/{tenant}/{name}"
	s.handle("GET /clients", (*visit).listClients)
	s.handle("GET /clients/new", tenantFirst("clients", newClientTitle, func(v *visit) error { return v.renderClientForm(clientForm{}) }))
	s.handle("POST /clients/new", adminsOnly((*visit).saveClient))
	s.handle("GET "+one, func(v *visit) error { return v.showClient(form{}) })
	s.handle("GET "+one+"/edit", adminsOnly((*visit).editClient))
	s.handle("POST "+one+"/edit", adminsOnly((*visit).saveClient))
	s.handle("POST "+one+"/activate", func(v *visit) error { return v.setClientActive(true) })
	s.handle("POST "+one+"/deactivate", func(v *visit) error { return v.setClientActive(false) })
	s.handle("POST "+one+"/delete", (*visit).deleteClient)
}

// A clientRow is a client application with the toolsets that it is assigned.
type clientRow struct {
	clientapp.Client
	Tenant   string
	Inactive bool
	Toolsets []toolset.Toolset
}

func newClientRow(tenant string, c clientapp.Client, all []toolset.Toolset) clientRow {
	row := clientRow{Client: c, Tenant: tenant, Inactive: c.Active != nil && !*c.Active}
	for _, ts := range all {
		if slices.ContainsFunc(ts.Clients, func(a toolset.Assignment) bool { return a.Client == c.Name }) {
			row.Toolsets = append(row.Toolsets, ts)
		}
	}
	return row
}

func (v *visit) listClients() error {
	tenants, err := v.tenants()
	if err != nil {
		return err
	}
	var rows []clientRow
	for _, tenant := range tenants {
		admin := v.Gateway.Admin(v.actor, tenant)
		clients, _, err := admin.Clients().List(v.ctx(), store.Page{})
		if err != nil {
			return err
		}
		toolsets, _, err := admin.Toolsets().List(v.ctx(), store.Page{})
		if err != nil {
			return err
		}
		for _, c := range clients {
			rows = append(rows, newClientRow(tenant, c, toolsets))
		}
	}
	return v.render(page{Template: "clients", Title: "Client applications"}, struct {
		paging
		Rows    []clientRow
		Manages bool
	}{v.pagingOf("clients", ""), rows, v.has(access.Admin)})
}

func (v *visit) clientLink() string { return link("clients", v.tenant(), v.r.PathValue("name")) }

func (v *visit) client() (clientapp.Client, error) {
	return v.admin().Clients().Get(v.ctx(), v.r.PathValue("name"))
}

// showClient shows a client, and why an action on it was refused, if one was.
func (v *visit) showClient(f form) error {
	c, err := v.client()
	if err != nil {
		return err
	}
	toolsets, _, err := v.admin().Toolsets().List(v.ctx(), store.Page{})
	if err != nil {
		return err
	}
	var keys []clientapp.Key
	if v.has(access.Admin) {
		if keys, _, err = v.keys().List(v.ctx(), store.Page{}); err != nil {
			return err
		}
	}
	return v.render(page{Template: "client", Title: c.Name, Status: f.status}, struct {
		form
		clientRow
		Link    string
		Keys    []clientapp.Key
		Now     time.Time
		Manages bool
	}{f, newClientRow(v.tenant(), c, toolsets), v.clientLink(), keys, time.Now(), v.has(access.Admin)})
}

type clientForm struct {
	form
	clientapp.Client
	Pairs []namedValue
	// Stored is the name of the client that is edited. It is empty for a new one.
	Stored, Tenant string
}

func (v *visit) editClient() error {
	c, err := v.client()
	if err != nil {
		return err
	}
	f := clientForm{Client: c}
	for _, name := range slices.Sorted(maps.Keys(c.Metadata)) {
		f.Pairs = append(f.Pairs, namedValue{name, c.Metadata[name]})
	}
	return v.renderClientForm(f)
}

func (v *visit) renderClientForm(f clientForm) error {
	f.Stored, f.Tenant = v.r.PathValue("name"), v.tenant()
	title := newClientTitle
	if f.Stored != "" {
		title = "Edit " + f.Stored
	}
	return v.render(page{Template: "client-form", Title: title, Script: "security.js", Status: f.status}, f)
}

func (v *visit) saveClient() (err error) {
	stored := v.r.PathValue("name")
	var version int64
	if stored != "" {
		if version, err = v.openedAt(); err != nil {
			return err
		}
	}
	var problems problem.List
	f := clientForm{Pairs: v.namedValues("metadata", &problems), Client: clientapp.Client{
		Name: v.field("name"), Title: v.field("title"), Description: v.text("description"), Prompt: v.text("prompt"),
		Metadata: map[string]string{}, Version: version,
	}}
	for _, pair := range f.Pairs {
		f.Metadata[pair.Name] = pair.Value
	}
	switch {
	case len(problems) > 0:
		err = problems
	case stored == "":
		_, err = v.admin().Clients().Create(v.ctx(), f.Client)
	default:
		_, err = v.admin().Clients().Update(v.ctx(), stored, f.Client)
	}
	if err != nil {
		f.form = v.refused(err)
		return v.renderClientForm(f)
	}
	return v.done(link("clients", v.tenant(), f.Name), saved)
}

func (v *visit) setClientActive(active bool) error {
	c, err := v.client()
	if err != nil {
		return err
	}
	c.Active = &active
	if _, err := v.admin().Clients().Update(v.ctx(), c.Name, c); err != nil {
		return v.showClient(v.refused(err))
	}
	return v.done(v.clientLink(), saved)
}

func (v *visit) deleteClient() error {
	version, err := v.openedAt()
	if err != nil {
		return err
	}
	if err := v.admin().Clients().Delete(v.ctx(), v.r.PathValue("name"), version); err != nil {
		return v.showClient(v.refused(err))
	}
	return v.done("clients", deleted)
}

// A namedValue is a row of the template "named-values".
type namedValue struct{ Name, Value string }

// namedValues returns the rows that are not blank. Their problems go under path.
func (v *visit) namedValues(path string, problems *problem.List) (rows []namedValue) {
	names, values := v.r.PostForm["entry-name"], v.r.PostForm["entry-value"]
	seen := map[string]bool{}
	for i := range min(len(names), len(values)) {
		row := namedValue{strings.TrimSpace(names[i]), strings.TrimSpace(strings.ReplaceAll(values[i], "\r\n", "\n"))}
		switch {
		case row == namedValue{}:
			continue
		case row.Name == "":
			problems.Addf(path, "the value %.40q needs a name", row.Value)
		case seen[row.Name]:
			problems.Addf(path, "%.40q is there twice; keep one row", row.Name)
		}
		seen[row.Name] = true
		rows = append(rows, row)
	}
	return rows
}
