package web

import (
	"cmp"
	"net/url"

	"github.com/mcpgov/mcpgov/portal/starter"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// describedRoute returns what the guide's description says, if it has one.
func (v *visit) describedRoute(g *guide) (starter.Route, error) {
	if g.Mapping.Version == 0 {
		return starter.Route{}, nil
	}
	api, err := v.admin().API(v.ctx(), g.Name)
	if err != nil {
		return starter.Route{}, err
	}
	return starter.RouteOf(api), nil
}

// IsServer reports whether the API is an MCP server's, which has no mapping until it is asked.
func (g *guide) IsServer() bool {
	return g.Mapping.Version == 0 || protocolOf(g.Mapping) == mapping.MethodMCP
}

func (v *visit) setTarget(g *guide) error {
	route, err := v.describedRoute(g)
	if err != nil {
		return err
	}
	t := g.Target
	described, err := url.Parse(route.URL)
	if t.Name = g.Name; t.Version == 0 && err == nil && described.Host != "" && described.Scheme != "" {
		t.URL = route.URL
	}
	settings, err := targetCollection().settings(v, &t)
	if err != nil {
		return err
	}
	settings = withNames(settings, either(g.IsServer() && (len(v.commands()) > 0 || t.Command != ""), "url command", "url"))
	switch u := &settings[0]; {
	case g.IsServer():
		*u = u.example("https://mcp.example.com/mcp").hint("The server's endpoint.")
	case route.URL == "":
		*u = u.required().hint("With any base path. The description names no server.")
	default:
		*u = u.required().hint("With any base path. The description says " + route.URL)
	}
	if v.submitted() && v.saveStep(g, cmp.Or(v.unchangedSinceOpened(t.Version), v.fill(settings)), putting(v, (*toolset.Admin).Targets, &t)) {
		return v.redirect(g.After())
	}
	return v.renderStep(g, "", struct {
		*guide
		Settings []setting
	}{g, settings})
}
