package web

import (
	"net/http"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func (s *site) routeToolsets() {
	s.handle("GET /toolsets", (*visit).listToolsets)
	s.handle("GET /toolsets/new", (*visit).openEditor)
	s.handleIf("POST /toolsets/new", (*visit).savesDraft, (*visit).submitEditor)
	s.handle("GET /toolsets/{tenant}/{name}", (*visit).showToolset)
	s.handle("GET /toolsets/{tenant}/{name}/edit", (*visit).openEditor)
	s.handleIf("POST /toolsets/{tenant}/{name}/edit", (*visit).savesDraft, (*visit).submitEditor)
	s.handle("POST /toolsets/{tenant}/{name}/delete", (*visit).deleteToolset)
}

// cardsPerPage is the length of the view by mapping.
const cardsPerPage = 10

// A toolsetList is Tools Management, in either of its views.
type toolsetList struct {
	paging
	ByMapping bool
	Rows      []toolsetRow
	Cards     []usageCard
	// Tenant is empty if the list spans all.
	Tenant string
	// UsedKind and Used name the object that the list is narrowed to the toolsets of, if it is.
	UsedKind, Used string
	CanCreate      bool
	// Guided reports that the actor may add an API step by step.
	Guided bool
}

// A toolsetRow is a toolset as the actor finds it in a list.
type toolsetRow struct {
	toolset.Toolset
	Tenant  string
	CanEdit bool
	// Count is that of all its tools, or on a card of those of the card's mapping. It is nil if that is not known.
	Count   *servedCount
	mapping string
}

// A usageCard is a mapping, with the toolsets that publish from it.
type usageCard struct {
	mapping.Mapping
	Tenant string
	Rows   []toolsetRow
	// All links to the whole list of its toolsets, if Rows are only the first.
	All string
}

func (v *visit) listToolsets() (err error) {
	list := toolsetList{Tenant: v.tenant(), CanCreate: v.has(access.Publisher), Guided: v.has(access.Admin)}
	list.UsedKind, list.Used, _ = strings.Cut(v.field("uses"), "/")
	switch {
	case list.Used != "":
		list.Rows, list.paging, err = byTenant(v, "toolsets", objectsPerPage, v.toolsetsUsing(toolset.Kind(list.UsedKind), list.Used))
	case v.toolsetView() == "mappings":
		list.ByMapping = true
		list.Cards, list.paging, err = byTenant(v, "toolsets", cardsPerPage, v.usageCards)
	default:
		list.Rows, list.paging, err = byTenant(v, "toolsets", objectsPerPage, v.allToolsets)
	}
	if err != nil {
		return err
	}
	v.inspect(list)
	v.countRows(list)
	return v.render(page{Template: "toolsets", Title: "Tools Management"}, list)
}

// toolsetView returns the view that was last asked for in this browser. It also puts
// that into the query, so that this list's links outlast a choice in another tab.
func (v *visit) toolsetView() string {
	const name, year = "mcpgov-view", 365 * 24 * 60 * 60
	view := v.field("view")
	if slices.Contains([]string{"toolsets", "mappings"}, view) {
		// With no path, the cookie is for the mount.
		http.SetCookie(v.w, &http.Cookie{Name: name, Value: view, MaxAge: year, HttpOnly: true, SameSite: http.SameSiteLaxMode})
		return view
	}
	cookie, err := v.r.Cookie(name)
	view = either(err == nil && cookie.Value == "mappings", "mappings", "toolsets")
	v.query.Set("view", view)
	return view
}

func (v *visit) allToolsets(a *toolset.Admin, tenant string, q toolset.Query) ([]toolsetRow, string, error) {
	toolsets, next, err := a.Toolsets().Find(v.ctx(), q)
	return v.toolsetRows(tenant, toolsets, ""), next, err
}

func (v *visit) toolsetsUsing(kind toolset.Kind, name string) func(*toolset.Admin, string, toolset.Query) ([]toolsetRow, string, error) {
	return func(a *toolset.Admin, tenant string, q toolset.Query) ([]toolsetRow, string, error) {
		brief, next, err := a.ToolsetsUsing(v.ctx(), kind, name, q)
		if err != nil {
			return nil, "", err
		}
		toolsets, err := v.whole(a, brief)
		return v.toolsetRows(tenant, toolsets, ""), next, err
	}
}

func (v *visit) usageCards(a *toolset.Admin, tenant string, q toolset.Query) (cards []usageCard, next string, err error) {
	mappings, next, err := a.Mappings().Find(v.ctx(), q)
	for _, m := range mappings {
		u, err := v.usageOf(a, tenant, m)
		if err != nil {
			return nil, "", err
		}
		cards = append(cards, usageCard{m, tenant, v.toolsetRows(tenant, u.Toolsets, m.Name), u.All})
	}
	return cards, next, err
}

func (v *visit) toolsetRows(tenant string, toolsets []toolset.Toolset, mappingName string) (rows []toolsetRow) {
	for _, t := range toolsets {
		rows = append(rows, v.toolsetRow(tenant, t, mappingName))
	}
	return rows
}

// ClientNames returns those of the toolset's clients.
func (r toolsetRow) ClientNames() []string { return clientNames(r.Toolset) }

func clientNames(t toolset.Toolset) []string {
	names := make([]string, len(t.Clients))
	for i, a := range t.Clients {
		names[i] = a.Client
	}
	return names
}

// FirstMappings returns as many of the toolset's mappings as a row names.
func (r toolsetRow) FirstMappings() []toolset.Binding {
	return r.Mappings[:min(len(r.Mappings), namesPerCell)]
}

// toolsetRow is about the tools of one mapping, or of all if that is "".
func (v *visit) toolsetRow(tenant string, t toolset.Toolset, mappingName string) toolsetRow {
	return toolsetRow{Toolset: t, Tenant: tenant, CanEdit: v.actor.ManagesToolset(tenant, t.Name), mapping: mappingName}
}

func (v *visit) deleteToolset() error {
	version, err := v.openedAt()
	if err != nil {
		return err
	}
	_, err = deleteOrAsk(v, (*toolset.Admin).Toolsets, "toolsets", version)
	return err
}
