package web

import (
	"net/http"
	"slices"

	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func (s *site) routeToolsets() {
	s.handle("GET /toolsets", (*visit).listToolsets)
	s.handle("GET /toolsets/new", (*visit).openEditor)
	s.handle("POST /toolsets/new", (*visit).submitEditor)
	s.handle("GET /toolsets/{tenant}/{name}", (*visit).showToolset)
	s.handle("GET /toolsets/{tenant}/{name}/edit", (*visit).openEditor)
	s.handle("POST /toolsets/{tenant}/{name}/edit", (*visit).submitEditor)
	s.handle("POST /toolsets/{tenant}/{name}/delete", (*visit).deleteToolset)
}

// A toolsetList is Tools Management, in either of its views.
type toolsetList struct {
	ByMapping bool
	Rows      []toolsetRow
	Cards     []usageCard
	// Tenant is empty if the list spans all.
	Tenant    string
	CanCreate bool
}

// A toolsetRow is a toolset as the actor finds it in a list.
type toolsetRow struct {
	toolset.Toolset
	Tenant  string
	CanEdit bool
	// Included counts its endpoints: all of them, or on a card those of the card's mapping.
	Included int
}

// A usageCard is a mapping, with the toolsets that publish from it.
type usageCard struct {
	mapping.Mapping
	Tenant string
	Rows   []toolsetRow
}

func (v *visit) listToolsets() error {
	tenants, err := v.tenants()
	if err != nil {
		return err
	}
	list := toolsetList{ByMapping: v.toolsetView() == "mappings", Tenant: v.tenant(), CanCreate: v.has(access.Publisher)}
	add := v.addToolsetRows
	if list.ByMapping {
		add = v.addUsageCards
	}
	for _, tenant := range tenants {
		if err := add(&list, tenant); err != nil {
			return err
		}
	}
	return v.render(page{Template: "toolsets", Title: "Tools Management"}, list)
}

// toolsetView returns the view that was last asked for in this browser.
func (v *visit) toolsetView() string {
	const name, year = "mcpgov-view", 365 * 24 * 60 * 60
	if view := v.field("view"); slices.Contains([]string{"toolsets", "mappings"}, view) {
		// With no path, the cookie is for the mount.
		http.SetCookie(v.w, &http.Cookie{Name: name, Value: view, MaxAge: year, HttpOnly: true, SameSite: http.SameSiteLaxMode})
		return view
	}
	if cookie, err := v.r.Cookie(name); err == nil {
		return cookie.Value
	}
	return ""
}

func (v *visit) addToolsetRows(list *toolsetList, tenant string) error {
	toolsets, _, err := v.Gateway.Admin(v.actor, tenant).Toolsets().List(v.ctx(), store.Page{})
	for _, t := range toolsets {
		list.Rows = append(list.Rows, v.toolsetRow(tenant, t, ""))
	}
	return err
}

func (v *visit) addUsageCards(list *toolsetList, tenant string) error {
	usages, _, err := v.Gateway.Admin(v.actor, tenant).ByMapping(v.ctx(), store.Page{})
	for _, u := range usages {
		card := usageCard{Mapping: u.Mapping, Tenant: tenant}
		for _, t := range u.Toolsets {
			card.Rows = append(card.Rows, v.toolsetRow(tenant, t, card.Name))
		}
		list.Cards = append(list.Cards, card)
	}
	return err
}

// toolsetRow counts the endpoints of one mapping, or of all if that is "".
func (v *visit) toolsetRow(tenant string, t toolset.Toolset, mappingName string) toolsetRow {
	row := toolsetRow{Toolset: t, Tenant: tenant, CanEdit: v.actor.ManagesToolset(tenant, t.Name)}
	for _, b := range t.Mappings {
		if mappingName == "" || b.Mapping == mappingName {
			row.Included += len(b.Include)
		}
	}
	return row
}

func (v *visit) deleteToolset() error {
	version, err := v.openedAt()
	if err != nil {
		return err
	}
	if err := v.admin().Toolsets().Delete(v.ctx(), v.r.PathValue("name"), version); err != nil {
		return err
	}
	return v.done("toolsets", deleted)
}
