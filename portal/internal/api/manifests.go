package api

import (
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"time"

	"github.com/mcpgov/mcpgov/portal/internal/strict"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func manifestRoutes() []route {
	prune := parameter{"prune", "Also delete the objects that the actor manages and the manifest does not name.", flag}
	replay := parameter{"replay", "Also try the plan on the recorded calls of this last period, such as 24h or 7d.", text}
	return []route{{
		method: http.MethodPost, path: inTenant + "/plan", id: "planManifest", query: []parameter{prune, replay}, limit: maxDescription,
		summary: "Say what applying a manifest would change, and change nothing",
		handler: parsing(access.Viewer, parseManifest, func(c *call, m manifest.Manifest) (*manifest.Result, error) {
			var period mapping.Duration
			if given := c.text("replay"); given != "" && (period.UnmarshalText([]byte(given)) != nil || period <= 0) {
				return nil, problem.List{{Path: "replay", Message: "must be a period such as 24h or 7d"}}
			}
			return manifest.Plan(c.ctx, c.gateway, c.actor, m, manifest.Options{Prune: c.flag("prune"), Replay: time.Duration(period)})
		}),
	}, {
		method: http.MethodPost, path: inTenant + "/apply", id: "applyManifest", query: []parameter{prune}, limit: maxDescription,
		summary: "Apply a manifest, in one transaction",
		handler: parsing(access.Publisher, parseManifest, func(c *call, m manifest.Manifest) (*manifest.Result, error) {
			return manifest.Apply(c.ctx, c.gateway, c.actor, m, manifest.Options{Prune: c.flag("prune")})
		}),
	}, {
		method: http.MethodGet, path: inTenant + "/export", id: "exportManifest",
		summary: "Write the tenant's configuration as a manifest",
		handler: answering(func(c *call) (yamlText, error) {
			m, err := manifest.Export(c.ctx, c.gateway, c.actor, c.tenant)
			if err != nil {
				return nil, err
			}
			return manifest.Marshal(m)
		}),
	}}
}

// parseManifest reads a body that is one manifest, of the tenant in the path.
func parseManifest(c *call) (m manifest.Manifest, err error) {
	all, err := manifest.Parse(c.body)
	switch {
	case err != nil:
		return parseTenantless(c, err)
	case len(all) != 1:
		return m, problem.List{{Message: fmt.Sprintf("the body holds %d manifests; send one, to the path of its tenant", len(all))}}
	case all[0].Tenant != c.tenant:
		return m, problem.List{{Path: "tenant", Message: fmt.Sprintf("is %.100q, but the path says %.100q", all[0].Tenant, c.tenant)}}
	}
	return all[0], nil
}

// parseTenantless reads a manifest that leaves its tenant to the path. For any other
// body, the refusal stands: one that states nothing at all would prune everything.
func parseTenantless(c *call, refused error) (manifest.Manifest, error) {
	// Nothing else is worth a second reading.
	if problems, _ := errors.AsType[problem.List](refused); len(problems) != 1 || problems[0].Path != "tenant" {
		return manifest.Manifest{}, refused
	}
	m, err := strict.Decode[manifest.Manifest](c.body)
	if err != nil || m.Tenant != "" || reflect.ValueOf(m).IsZero() {
		return m, refused
	}
	m.Tenant = c.tenant
	return m, nil
}
