package web

import (
	"time"

	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

const newClientTitle = "New client application"

func (s *site) routeClients() {
	const one = "/clients/{tenant}/{name}"
	s.handle("GET /clients", (*visit).listClients)
	s.handle("GET /clients/new", tenantFirst("clients", newClientTitle, (*visit).editClient))
	s.handle("POST /clients/new", adminsOnly((*visit).editClient))
	s.handle("GET "+one, func(v *visit) error { return v.showClient(form{}) })
	s.handle("GET "+one+"/edit", adminsOnly((*visit).editClient))
	s.handle("POST "+one+"/edit", adminsOnly((*visit).editClient))
	s.handle("POST "+one+"/activate", func(v *visit) error { return v.setClientActive(true) })
	s.handle("POST "+one+"/deactivate", func(v *visit) error { return v.setClientActive(false) })
	s.handle("POST "+one+"/delete", (*visit).deleteClient)
}

// A clientRow is a client application with the first toolsets that it is assigned.
type clientRow struct {
	clientapp.Client
	Tenant   string
	Inactive bool
	Toolsets usedBy
}

func (v *visit) clientRow(a *toolset.Admin, tenant string, c clientapp.Client, toolsets int) (row clientRow, err error) {
	row = clientRow{Client: c, Tenant: tenant, Inactive: c.Active != nil && !*c.Active}
	row.Toolsets, err = v.usedBy(a, tenant, toolset.KindClient, c.Name, toolsets)
	return row, err
}

func (v *visit) listClients() error {
	rows, pages, err := byTenant(v, "clients", objectsPerPage, func(a *toolset.Admin, tenant string, q toolset.Query) (rows []clientRow, next string, err error) {
		clients, next, err := a.Clients().Find(v.ctx(), q)
		for _, c := range clients {
			row, err := v.clientRow(a, tenant, c, namesPerCell)
			if err != nil {
				return nil, "", err
			}
			rows = append(rows, row)
		}
		return rows, next, err
	})
	if err != nil {
		return err
	}
	return v.render(page{Template: "clients", Title: "Client applications"}, struct {
		paging
		Rows    []clientRow
		Manages bool
	}{pages, rows, v.has(access.Admin)})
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
	row, err := v.clientRow(v.admin(), v.tenant(), c, objectsPerPage)
	if err != nil {
		return err
	}
	var keys []clientapp.Key
	var next string
	var lastUsed map[string]time.Time
	if v.has(access.Admin) {
		if keys, next, err = v.keys().Find(v.ctx(), toolset.Query{Search: v.field("search"), After: v.field("after"), Limit: objectsPerPage}); err != nil {
			return err
		}
		lastUsed = v.lastUses(c.Name)
	}
	return v.render(page{Template: "client", Title: c.Name, Status: f.status, Unknown: c.Unknown}, struct {
		form
		clientRow
		Link  string
		Keys  []clientapp.Key
		Pages paging
		// LastUsed is by a key's ID. It is nil if calls cannot be counted.
		LastUsed map[string]time.Time
		// Here is the query that brings an action on a key back to this page.
		Here      string
		Now       time.Time
		Manages   bool
		CanViewAs bool
		Config    clientConfig
	}{f, row, v.clientLink(), keys, v.pagingOf(v.clientLink(), next), lastUsed, v.samePage(""), time.Now(), v.has(access.Admin), v.explains(), v.clientConfig("", "")})
}

type clientForm struct {
	form
	clientapp.Client
	// Settings are the controls below the first card.
	Settings []setting
	// Stored is the name of the client that is edited. It is empty for a new one.
	Stored, Tenant string
	// NamedAt is the form's [namedAtField].
	NamedAt string
}

// editClient shows the form of a new or stored client, and saves a submitted one.
func (v *visit) editClient() (err error) {
	f, title := &clientForm{Stored: v.r.PathValue("name"), Tenant: v.tenant(), NamedAt: v.field(namedAtField)}, newClientTitle
	if f.Stored != "" {
		title = "Edit " + f.Stored
		if f.Client, err = v.client(); err != nil {
			return err
		}
	}
	f.Settings = clientSettings(&f.Client)
	if v.submitted() {
		f.Name, f.Title, f.Description, f.Prompt = v.field("name"), v.field("title"), v.text("description"), v.text("prompt")
	}
	own := func() string { return link("clients", f.Tenant, f.Name) }
	if answered, err := submit(v, &f.form, (*toolset.Admin).Clients, &f.Client, f.Settings, "clients", own); answered {
		return err
	}
	return v.render(page{Template: "client-form", Title: title, Status: f.status, Unknown: f.Unknown}, f)
}

func (v *visit) setClientActive(active bool) error {
	c, err := v.client()
	if err != nil {
		return err
	}
	c.Active = &active
	q := question{Verb: either(active, "Activate", "Deactivate"), Object: "the client " + c.Name, Back: v.clientLink(), Next: v.clientLink(), Done: saved}
	return v.orShowClient(v.saveOrAsk(q, saving(v, (*toolset.Admin).Clients, c)))
}

func (v *visit) deleteClient() error {
	version, err := v.openedAt()
	if err != nil {
		return err
	}
	return v.orShowClient(deleteOrAsk(v, (*toolset.Admin).Clients, "clients", version))
}

// orShowClient shows a refusal on the client's page.
func (v *visit) orShowClient(answered bool, err error) error {
	if answered {
		return err
	}
	return v.showClient(v.refused(err))
}
