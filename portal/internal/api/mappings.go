package api

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/upstream"
)

// A shownMapping always has the list of what was skipped.
type shownMapping struct {
	mapping.Mapping
	Skipped []mapping.Note `json:"skipped"`
}

func showMapping(m mapping.Mapping) shownMapping { return shownMapping{Mapping: m, Skipped: m.Skipped} }

type shownUsage struct {
	Mapping  shownMapping   `json:"mapping"`
	Toolsets []shownToolset `json:"toolsets"`
}

// An upstreamServer says where an MCP server is, and how to sign in to it.
type upstreamServer struct {
	Target string `json:"target"`
	Auth   string `json:"auth,omitempty"`
}

type drift struct {
	Differences []upstream.Difference `json:"differences"`
}

func mappingRoutes() []route {
	const one = inTenant + "/mappings/{name}"
	mappings := collection[mapping.Mapping, manifest.Mapping, shownMapping]{
		path: "mappings", noun: "mapping", singular: "Mapping", plural: "Mappings", perPage: mappingsPerPage,
		limit: maxDescription, of: (*toolset.Admin).Mappings, show: showMapping, complete: importSource,
		open: func(m manifest.Mapping) (mapping.Mapping, string) { return m.Mapping, m.RenamedFrom },
	}
	return append(mappings.routes(), []route{{
		method: http.MethodGet, path: inTenant + "/by-mapping", id: "listByMapping",
		summary: "List every mapping with the toolsets that draw from it",
		handler: listingAtMost(usagesPerPage, func(c *call, p store.Page) ([]shownUsage, string, error) {
			usages, next, err := c.admin().ByMapping(c.ctx, p)
			return each(usages, func(u toolset.Usage) shownUsage {
				return shownUsage{Mapping: showMapping(u.Mapping), Toolsets: each(u.Toolsets, showToolset)}
			}), next, err
		}),
	}, {
		method: http.MethodGet, path: one + "/endpoints", id: "listEndpoints",
		summary: "List a mapping's endpoints with their schemas, as they were imported",
		handler: listingWhole(func(e mapping.Endpoint) string { return e.Key },
			ofAPI(func(api *mapping.API) []mapping.Endpoint { return api.Endpoints })),
	}, {
		method: http.MethodGet, path: one + "/tags", id: "listTags",
		summary: "List a mapping's tags, each with the keys of its endpoints",
		handler: listingWhole(func(t mapping.Tag) string { return t.Name },
			func(c *call) ([]mapping.Tag, error) { return c.admin().Tags(c.ctx, c.name()) }),
	}, {
		method: http.MethodGet, path: one + "/definitions", id: "getDefinitions",
		summary: "Read the schemas that a mapping's endpoints refer to",
		handler: answering(ofAPI(func(api *mapping.API) map[string]json.RawMessage { return api.Definitions })),
	}, {
		method: http.MethodGet, path: one + "/source", id: "getSource",
		summary: "Read the description that a mapping was last published with",
		handler: answering(ofAPI(func(api *mapping.API) mapping.Source { return api.Source })),
	}, {
		method: http.MethodPut, path: one + "/source", id: "republishMapping", limit: maxDescription,
		summary: "Republish a mapping from a new description, and keep its rules",
		handler: accepting(access.Publisher, republish).writing(txn.Mapping),
	}, {
		method: http.MethodPost, path: one + "/drift", id: "checkDrift",
		summary: "Ask an MCP server for what it offers, and compare that with the mapping's",
		handler: accepting(access.Publisher, checkDrift).writing(txn.Mapping),
	}}...)
}

// ofAPI answers with a part of the mapping's API.
func ofAPI[T any](part func(*mapping.API) T) func(*call) (T, error) {
	return func(c *call) (none T, err error) {
		api, err := c.admin().API(c.ctx, c.name())
		if err != nil {
			return none, err
		}
		return part(api), nil
	}
}

func importSource(c *call, in manifest.Mapping, m *mapping.Mapping) (err error) {
	if in.Source != nil {
		m.API, err = in.Source.Import(c.ctx, c.gateway, c.actor, c.tenant)
	}
	return err
}

// importBody imports a source that is the whole body, and so has no path of its own.
func importBody(c *call, source manifest.Source) (*mapping.API, error) {
	api, err := source.Import(c.ctx, c.gateway, c.actor, c.tenant)
	problems, _ := errors.AsType[problem.List](err)
	for i, p := range problems {
		problems[i].Path = strings.TrimPrefix(strings.TrimPrefix(p.Path, "source"), ".")
	}
	return api, err
}

func republish(c *call, source manifest.Source) (shownMapping, error) {
	api, err := importBody(c, source)
	if err != nil {
		return shownMapping{}, err
	}
	m, err := c.admin().Republish(c.ctx, c.name(), api)
	return showMapping(m), err
}

func checkDrift(c *call, at upstreamServer) (drift, error) {
	pinned, err := c.admin().API(c.ctx, c.name())
	if err != nil {
		return drift{}, err
	}
	switch {
	case pinned.Source.Type != mapping.MCP:
		return drift{}, problem.List{{Message: "only the mapping of an MCP server can be compared with one"}}
	case at.Target == "":
		return drift{}, problem.List{{Path: "target", Message: "name the target of the MCP server"}}
	}
	current, err := importBody(c, manifest.Source{Type: mapping.MCP, Target: at.Target, Auth: at.Auth})
	if err != nil {
		return drift{}, err
	}
	return drift{Differences: upstream.Drift(pinned, current)}, nil
}
