// Package company makes the configuration of a real company's tenant, or of a
// fraction of one, for tests of scale and the benchmark.
//
// Only the number of objects depends on the size. An object that is there at two
// sizes, such as toolset 0, is as large at both and refers to as many others.
package company

import (
	"context"
	"fmt"
	"slices"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

// These are the same at every size.
const (
	EndpointsPerMapping = 60
	ToolsPerToolset     = 24
	ToolsetsPerClient   = 3
	KeysPerClient       = 50

	// Secret names the bearer token of every auth profile.
	Secret = "api-token"
)

// A Company is a tenant of a given size.
type Company struct {
	Tenant string
	// Percent is from 1 to 100. At 100 there are 200 mappings, 12,000 tools, 500
	// toolsets, 1,000 clients and 50,000 keys.
	Percent int
	// URL is where the APIs are. Each target adds the name of its mapping as a path.
	URL string
}

// Mappings returns the number of mappings. Each has a target and an auth profile of its name.
func (c Company) Mappings() int { return 2 * c.Percent }

// Toolsets returns the number of toolsets.
func (c Company) Toolsets() int { return 5 * c.Percent }

// Clients returns the number of client applications.
func (c Company) Clients() int { return 10 * c.Percent }

// Mapping returns the name of a mapping, its target and its auth profile. All objects count from zero.
func Mapping(n int) string { return fmt.Sprintf("api%03d", n) }

// Toolset returns the name of a toolset.
func Toolset(n int) string { return fmt.Sprintf("team%03d", n) }

// Client returns the name of a client application.
func Client(n int) string { return fmt.Sprintf("app%04d", n) }

// Policy returns the name of the policy of a toolset, and of the role that it asks for. Five toolsets share one.
func Policy(toolset int) string { return fmt.Sprintf("department%03d", toolset/5) }

// Tool returns the name of a toolset's nth tool. The first tool of toolset 0
// takes no arguments, and clients 0 and 1 may call it.
func Tool(toolset, n int) string { return Toolset(toolset) + "-" + endpointOf(toolset, n).key() }

// toolsetsOf returns the toolsets that are assigned to a client.
func (c Company) toolsetsOf(client int) (toolsets []int) {
	for i := range ToolsetsPerClient {
		toolsets = append(toolsets, (client/2+i)%c.Toolsets())
	}
	return toolsets
}

// Quarantined returns the names of the tools that [Company.Fill] sets offline, one in every 25 toolsets.
func (c Company) Quarantined() (tools []string) {
	for n := 3; n < c.Toolsets(); n += 25 {
		tools = append(tools, Tool(n, 10))
	}
	return tools
}

// Operator returns the actor that fills a tenant.
func Operator() access.Actor {
	return access.Actor{Name: "operator", Tenant: access.All, Roles: []access.Role{access.Admin, access.Security}}
}

// Fill applies the manifest, and creates the keys and the quarantines. It returns
// the secret of each client's first key, which passes the policies of all its tools.
func (c Company) Fill(ctx context.Context, gw *mcpgov.Gateway) (secrets []string, err error) {
	if _, err := manifest.Apply(ctx, gw, Operator(), c.Manifest(), manifest.Options{}); err != nil {
		return nil, err
	}
	secrets = make([]string, c.Clients())
	const clientsAtOnce = 10
	for first := 0; first < c.Clients(); first += clientsAtOnce {
		err := gw.Admin(Operator(), c.Tenant).Atomically(ctx, func(admin *toolset.Admin) (err error) {
			for client := first; client < first+clientsAtOnce && err == nil; client++ {
				secrets[client], err = c.createKeys(ctx, admin, client)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return secrets, c.quarantine(ctx, gw.Oversight(Operator(), c.Tenant))
}

func (c Company) createKeys(ctx context.Context, admin *toolset.Admin, client int) (first string, err error) {
	var roles []string
	for _, n := range c.toolsetsOf(client) {
		roles = append(roles, Policy(n))
	}
	for n := range KeysPerClient {
		key := clientapp.Key{Name: fmt.Sprintf("user%02d", n), Claims: access.Claims{Roles: slices.Compact(slices.Clone(roles))}}
		if n%10 == 0 {
			key.Scopes = []string{Deleters}
		}
		_, secret, err := admin.Keys(Client(client)).Create(ctx, key)
		if err != nil {
			return "", err
		}
		if n == 0 {
			first = secret
		}
	}
	return first, nil
}

// StoredTools is [oversight.Admin.Tools] from the store alone, so that no gateway loads or
// compiles what is yet to be measured.
func StoredTools(ctx context.Context, security *oversight.Admin, q oversight.Query) ([]oversight.Tool, error) {
	scope := txn.Of(security)
	tools, _, err := oversight.NewAdmin(scope.Store, scope.Actor, scope.Tenant).Tools(ctx, q)
	return tools, err
}

func (c Company) quarantine(ctx context.Context, security *oversight.Admin) error {
	tools, err := StoredTools(ctx, security, oversight.Query{})
	if err != nil {
		return err
	}
	offline := c.Quarantined()
	for _, t := range tools {
		if !slices.Contains(offline, t.Name) {
			continue
		}
		if err := security.SetOffline(ctx, t.ID, "It returns other customers' records."); err != nil {
			return err
		}
	}
	return nil
}
