package manifest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// An unaskedServer is the MCP server of a stated mapping, while it is not known that the actor may have it asked.
type unaskedServer struct {
	// pinned is nil if the mapping has no answer yet.
	pinned *mapping.API
	// awaited reports that its answer may be published, and not only compared with the pinned one.
	awaited bool
}

// askServers asks those of the mappings that a publisher manages, if a trial without
// their answers shows that it could apply the manifest.
func (r *run) askServers(ctx context.Context, opts Options) (refusal error) {
	mayAsk := func(m Mapping) bool { return r.unasked[m.Name] != nil && r.actor.ManagesMapping(r.Tenant, m.Name) }
	if slices.ContainsFunc(r.Mappings, mayAsk) {
		refusal = txn.Of(r.admin).Plan(ctx, access.Viewer, func(tx *txn.Tx) error { return r.withStandIns().in(tx).write(ctx, opts) })
	}
	for i, m := range r.Mappings {
		server, path := r.unasked[m.Name], fmt.Sprintf("mappings[%d]", i)
		if refusal != nil || server == nil {
			continue
		}
		err := txn.RequireManages(r.actor, r.Tenant, txn.Mapping, m.Name)
		if err == nil {
			r.Mappings[i].API, err = r.pin(m, server.pinned, func() (*mapping.API, error) {
				return r.gw.Discover(ctx, r.actor, r.Tenant, m.Source.Target, m.Source.Auth)
			})
		}
		if !errors.Is(err, problem.ErrForbidden) {
			delete(r.unasked, m.Name)
		} else if server.pinned != nil {
			continue // It stays pinned.
		}
		refusal = r.note(path, err)
	}
	r.warnOfUnasked()
	return refusal
}

func (r *run) warnOfUnasked() {
	for _, name := range slices.Sorted(maps.Keys(r.unasked)) {
		if r.unasked[name].awaited {
			r.warnf(Incomplete, "The server of mapping %q was not asked on behalf of %s, so what its answer would change is left out.", name, r.actor.Name)
		} else {
			r.warnf(UpstreamUnreachable, "Mapping %q keeps its pinned tools, which were not compared with the server's on behalf of %s.", name, r.actor.Name)
		}
	}
}

// withStandIns returns a copy of a prepared run for a plan that does without the answers of servers.
// Whatever would depend on one stays as it is stored, or empty. It must not be committed.
func (r *run) withStandIns() *run {
	copied := *r
	copied.standIns = map[string]bool{}
	for name, server := range r.unasked {
		copied.standIns[name] = server.awaited
	}
	return &copied
}

// isOfStandIn reports whether a warning only says that a stand-in is empty.
func (r *run) isOfStandIn(w Warning) bool {
	for name, standsIn := range r.standIns {
		if standsIn && w.Kind == toolset.NoEndpoints && strings.Contains(w.Message, fmt.Sprintf("mapping %q", name)) {
			return true
		}
	}
	return false
}

func (r *run) standInForMapping(m, stored *mapping.Mapping) {
	switch {
	case !r.standIns[m.Name]:
	case stored == nil:
		m.API, m.Endpoints, m.Hide, m.Show = &mapping.API{Source: mapping.Source{Type: mapping.MCP}}, nil, nil, nil
	default:
		m.Endpoints, m.Hide, m.Show = stored.Endpoints, stored.Hide, nil
	}
}

func (r *run) standInForBindings(t, stored *toolset.Toolset) {
	for i, b := range t.Mappings {
		if !r.standIns[b.Mapping] {
			continue
		}
		var kept toolset.Binding
		if stored != nil {
			kept = bindingOf(*stored, b.Mapping)
		}
		kept.Mapping, kept.Target, kept.Auth, kept.Policy = b.Mapping, b.Target, b.Auth, b.Policy
		t.Mappings[i] = kept
	}
}
