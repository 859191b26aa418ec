package web

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
)

// maxChoices is the most names that a control lists.
const maxChoices = 30

// choices are the names that a control offers. A few make a select. Of more, one
// is typed, and portal.js suggests those that match.
type choices struct {
	Names []string
	// Suggest, set in place of Names, is the link that finds them.
	Suggest string
	// Create links to the form of a new one, and Note says why others are not offered. Both may be empty.
	Create, Note string
}

// Any reports whether there is something to choose.
func (c choices) Any() bool { return len(c.Names) > 0 || c.Suggest != "" }

// choicesOf returns the names in one of a tenant's collections.
func choicesOf[T any](v *visit, tenant string, of func(*toolset.Admin) toolset.Collection[T]) (choices, error) {
	c := of(v.Gateway.Admin(v.actor, tenant))
	names, more, err := c.Names(v.ctx(), toolset.Query{Limit: maxChoices})
	if more != "" {
		return choices{Suggest: tenantList(link("names", string(txn.Of(c).Kind)), tenant)}, err
	}
	return choices{Names: names}, err
}

// tenantChoices returns the tenants in the actor's scope.
func (v *visit) tenantChoices() (choices, error) {
	tenants, err := v.Gateway.Tenants(v.ctx(), v.actor)
	if len(tenants) > maxChoices {
		return choices{Suggest: "names/tenant"}, err
	}
	return choices{Names: tenants}, err
}

// From is [control.Among] for choices. What it calls the empty one becomes the
// placeholder of a name that is typed.
func (c control) From(offered choices) control {
	if c.Suggest = offered.Suggest; c.Suggest != "" && len(c.Options) > 0 {
		c.Placeholder = c.Options[0].Label
	}
	c.Create, c.Help = offered.Create, cmp.Or(offered.Note, c.Help)
	return c.Among(offered.Names)
}

// A nameFinder is the method Names of a collection.
type nameFinder func(context.Context, toolset.Query) ([]string, string, error)

// suggestNames answers with the first names of a kind that match a search, as JSON.
// With the parameter "for", they are those that are open to that toolset.
func (v *visit) suggestNames() error {
	admin := v.admin()
	find := map[toolset.Kind]nameFinder{
		toolset.KindTarget: admin.Targets().Names, toolset.KindAuthProfile: admin.AuthProfiles().Names,
		toolset.KindPolicy: admin.Policies().Names, toolset.KindClient: admin.Clients().Names,
		toolset.KindToolset: admin.Toolsets().Names, "tenant": v.findTenants,
	}[toolset.Kind(v.r.PathValue("kind"))]
	if find == nil {
		return fmt.Errorf("this page: %w", problem.ErrNotFound)
	}
	q, accessFilter := toolset.Query{Search: v.field("search"), Limit: maxChoices}, v.accessFilterFor(v.tenant(), v.field("for"))
	if accessFilter != nil {
		q.Limit = maxSifted
	}
	names, _, err := find(v.ctx(), q)
	if err == nil {
		names, _, err = accessFilter.split(v, admin, txn.Kind(v.r.PathValue("kind")), names)
	}
	if err != nil {
		return err
	}
	names = names[:min(len(names), maxChoices)]
	v.w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(v.w).Encode(append([]string{}, names...)) // An error is a browser that has left.
	return nil
}

func (v *visit) findTenants(ctx context.Context, q toolset.Query) (tenants []string, _ string, err error) {
	words := txn.WordsOf(q.Search)
	tenants, err = v.Gateway.Tenants(ctx, v.actor)
	tenants = slices.DeleteFunc(tenants, func(tenant string) bool { return !words.In(tenant) })
	return tenants[:min(len(tenants), q.Limit)], "", err
}
