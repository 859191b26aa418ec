package api

import (
	"cmp"
	"errors"
	"net/http"
	"slices"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
)

// A shownToolset always has its list of warnings.
type shownToolset struct {
	toolset.Toolset
	Warnings []toolset.Warning `json:"warnings"`
}

func showToolset(t toolset.Toolset) shownToolset {
	return shownToolset{Toolset: t, Warnings: t.Warnings}
}

// A verdict is what saving a draft would give.
type verdict struct {
	Errors   problem.List      `json:"errors"`
	Warnings []toolset.Warning `json:"warnings"`
}

func toolsets() collection[toolset.Toolset, manifest.Toolset, shownToolset] {
	return collection[toolset.Toolset, manifest.Toolset, shownToolset]{
		path: "toolsets", noun: "toolset", singular: "Toolset", plural: "Toolsets", perPage: toolsetsPerPage,
		of: (*toolset.Admin).Toolsets, show: showToolset,
		open: func(t manifest.Toolset) (toolset.Toolset, string) { return t.Toolset, t.RenamedFrom },
	}
}

func toolsetRoutes() []route {
	const one = inTenant + "/toolsets/{name}"
	return append(toolsets().routes(), []route{{
		method: http.MethodPost, path: one + "/check", id: "checkToolset",
		summary: "Get the errors and warnings that saving a draft would give, and save nothing",
		handler: accepting(access.Publisher, checkToolset),
	}, {
		method: http.MethodGet, path: one + "/status", id: "getToolsetStatus",
		summary: "Say of each included endpoint whether it is served, and if not, why",
		handler: answering(toolsetStatus),
	}, {
		method: http.MethodGet, path: one + "/costs", id: "getCosts",
		summary: "Count the tokens of the tools that a toolset lists now, as configured and in each discovery mode",
		handler: answering(func(c *call) (*mcpgov.Costs, error) { return c.gateway.ListedCosts(c.ctx, c.actor, c.tenant, c.name()) }),
	}, {
		method: http.MethodPost, path: one + "/costs", id: "countDraft",
		summary: "Count the tokens of a draft's tools, and save nothing",
		handler: accepting(access.Viewer, draftCosts),
	}, {
		method: http.MethodGet, path: one + "/usage", id: "getToolsetUsage",
		summary: "Find a toolset's tools that are unused for 30 days, with their tokens, and a draft without them",
		handler: answering(func(c *call) (*mcpgov.ToolsetUsage, error) {
			return c.gateway.ToolsetUsage(c.ctx, c.actor, c.tenant, c.name())
		}),
	}, {
		method: http.MethodGet, path: one + "/settings", id: "listSettings",
		summary: "List the included endpoints with the settings in effect for each",
		handler: listingWhole(func(t toolset.Tool) string { return t.Name + " " + t.Mapping + " " + t.Key },
			func(c *call) ([]toolset.Tool, error) { return c.admin().Tools(c.ctx, c.name()) }),
	}, {
		method: http.MethodPost, path: one + "/reset", id: "resetOverrides",
		summary: "Return one endpoint to the toolset's settings, and clear its tool's own rules",
		handler: accepting(access.Publisher, func(c *call, e toolset.EndpointRef) (shownToolset, error) {
			t, err := c.admin().ResetOverrides(c.ctx, c.name(), e)
			return showToolset(t), err
		}),
	}}...)
}

func checkToolset(c *call, in manifest.Toolset) (v verdict, err error) {
	draft, renamedFrom, err := toolsets().draft(c, in)
	if err != nil {
		return v, err
	}
	// As a PUT would, the draft replaces what it is renamed from, else its namesake, else nothing.
	for _, replaced := range slices.Compact([]string{cmp.Or(renamedFrom, draft.Name), draft.Name, ""}) {
		if v.Warnings, err = c.admin().Check(c.ctx, replaced, draft); !errors.Is(err, problem.ErrNotFound) {
			break
		}
	}
	if errors.As(err, &v.Errors) {
		return v, nil
	}
	return v, err
}

func toolsetStatus(c *call) (mcpgov.ToolsetStatus, error) {
	statuses, err := c.gateway.Status(c.ctx, c.actor, c.tenant, c.name())
	status, found := statuses[c.name()]
	if err == nil && !found {
		err = txn.NotFound(txn.Toolset, c.name())
	}
	return status, err
}

func draftCosts(c *call, in manifest.Toolset) (*mcpgov.Costs, error) {
	draft, _, err := toolsets().draft(c, in)
	if err != nil {
		return nil, err
	}
	return c.gateway.Costs(c.ctx, c.actor, c.tenant, draft)
}
