// Package rollback_test tests going back to an earlier revision.
package rollback_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/admintest"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
)

var admin = admintest.Actor(access.Admin)

// A tenant is that of [admintest.New], with a gateway and the toolset "support", which gives "desk" get and list.
type tenant struct {
	*admintest.Tenant
	t  *testing.T
	gw *mcpgov.Gateway
}

func newTenant(t *testing.T) tenant { return tenantIn(t, memory.New()) }

func tenantIn(t *testing.T, st store.Store) tenant {
	gw, err := mcpgov.New(mcpgov.Options{
		Store: st, Logger: slog.New(slog.DiscardHandler),
		Secrets: func(context.Context, string, string) (string, error) { return "its-value", nil },
	})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, gw.Close(context.Background())) })
	w := tenant{admintest.In(t, st, "acme"), t, gw}
	w.Save("support", admintest.Bind("crm", "get", "list"))
	return w
}

func (w tenant) now() int64 { return int64(w.Revision()) }

// rollBack also holds every rollback to its promises: a plan stores nothing and
// foretells it, it makes one revision, and a second submit changes nothing.
func (w tenant) rollBack(to manifest.Restore) *manifest.Result {
	w.t.Helper()
	ctx, before := w.t.Context(), w.now()
	planned, err := manifest.PlanRollback(ctx, w.gw, admin, "acme", to)
	require.NoError(w.t, err)
	require.Equal(w.t, before, w.now())
	to.From = planned.From
	done, err := manifest.Rollback(ctx, w.gw, admin, "acme", to)
	require.NoError(w.t, err)
	require.Equal(w.t, planned, done)
	again, err := manifest.Rollback(ctx, w.gw, admin, "acme", to)
	require.NoError(w.t, err)
	require.Empty(w.t, again.Changes)
	require.Equal(w.t, before+int64(min(len(done.Changes), 1)), w.now())
	return done
}

// refused returns why the plan and the rollback are both refused.
func (w tenant) refused(actor access.Actor, to manifest.Restore) error {
	w.t.Helper()
	_, planErr := manifest.PlanRollback(w.t.Context(), w.gw, actor, "acme", to)
	err := w.Refused(func() error { return admintest.Err(manifest.Rollback(w.t.Context(), w.gw, actor, "acme", to)) })
	require.Equal(w.t, err, planErr)
	return err
}

func whole(revision int64) manifest.Restore { return manifest.Restore{Revision: revision} }

func one(kind toolset.Kind, name string, revision int64) manifest.Restore {
	return manifest.Restore{Revision: revision, Kind: kind, Name: name}
}

// state returns all that a rollback promises to bring back: the export, each mapping's
// API and publication, each tool's UUID and rules, and each client's list.
func (w tenant) state() string {
	w.t.Helper()
	ctx := w.t.Context()
	var out strings.Builder
	add := func(v any, err error) {
		require.NoError(w.t, err)
		data, err := json.Marshal(v)
		require.NoError(w.t, err)
		fmt.Fprintf(&out, "%s\n", data)
	}
	m, err := manifest.Export(ctx, w.gw, admin, "acme")
	add(m, err)
	for _, stated := range m.Mappings {
		add(w.API(ctx, stated.Name))
		add(admintest.Get(w.t, w.Mappings(), stated.Name).Publication, nil)
	}
	for _, set := range m.Toolsets {
		tools, err := w.Registry.Tools(ctx, registry.Publisher{Kind: registry.ByToolset, Name: set.Name})
		for _, tool := range tools {
			if tool.Active {
				add(tool, err)
			}
		}
	}
	for _, c := range m.Clients {
		if *c.Active {
			add(w.gw.List(ctx, access.Caller{Tenant: "acme", Client: c.Name, Claims: access.Claims{Roles: []string{"agent"}}}, ""))
		}
	}
	return out.String()
}

func (w tenant) listed() (names []string) {
	tools, err := w.gw.List(w.t.Context(), access.Caller{Tenant: "acme", Client: "desk"}, "")
	require.NoError(w.t, err)
	for _, tool := range tools {
		names = append(names, tool.Name)
	}
	return names
}
