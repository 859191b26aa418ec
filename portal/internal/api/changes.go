package api

import (
	"net/http"

	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset"
)

// A shownChange is an entry of the history, with what it did in one line.
type shownChange struct {
	toolset.Change
	Summary string `json:"summary"`
}

type shownRevision struct {
	Revision int64 `json:"revision"`
}

// changeRoutes are those of the history, and of going back in it.
func changeRoutes() []route {
	return []route{{
		method: http.MethodGet, path: inTenant + "/changes", id: "listChanges",
		summary: "List the administrative changes that the actor may see and that match every filter, newest first",
		query: []parameter{
			{"kind", "The kind of what was changed, such as toolset or auth-profile.", text},
			{"name", "An object's name. Its changes under earlier names are found too.", text},
			{"actor", "Who made the change.", text},
			{"since", "The earliest time.", instant},
			{"until", "The time that changes must be before.", instant},
		},
		handler: listing(func(c *call, p store.Page) ([]shownChange, string, error) {
			changes, next, err := c.admin().FindChanges(c.ctx, toolset.ChangeQuery{
				Kind: toolset.Kind(c.text("kind")), Name: c.text("name"), Actor: c.text("actor"),
				Since: c.instant("since"), Until: c.instant("until"), After: p.After, Limit: p.Limit,
			})
			return each(changes, func(c toolset.Change) shownChange { return shownChange{c, c.Summary()} }), next, err
		}),
	}, {
		method: http.MethodGet, path: inTenant + "/revision", id: "getRevision",
		summary: "Get the tenant's latest revision",
		handler: answering(func(c *call) (shownRevision, error) {
			revision, err := c.admin().Revision(c.ctx)
			return shownRevision{revision}, err
		}),
	}, {
		method: http.MethodPost, path: inTenant + "/rollback", id: "rollBack",
		summary: "Restore the tenant, or one object, to an earlier revision, as a new revision",
		query:   []parameter{{"plan", "Only say what it would change.", flag}},
		handler: accepting(access.Viewer, func(c *call, to manifest.Restore) (*manifest.Result, error) {
			if c.flag("plan") {
				return manifest.PlanRollback(c.ctx, c.gateway, c.actor, c.tenant, to)
			}
			if err := c.actor.Require(access.Publisher, c.tenant); err != nil {
				return nil, err
			}
			return manifest.Rollback(c.ctx, c.gateway, c.actor, c.tenant, to)
		}),
	}}
}
