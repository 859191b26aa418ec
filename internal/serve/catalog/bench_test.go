package catalog_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/serve/catalog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

const tenant = "acme"

func put[T any](b *testing.B, c toolset.Collection[T], value T) {
	b.Helper()
	_, err := c.Put(b.Context(), value)
	require.NoError(b, err)
}

// published returns a catalog of tools that the client "assistant" may use with the role "agent".
func published(b *testing.B, tools int) *catalog.Catalog {
	b.Helper()
	api := &mapping.API{}
	for i := range tools {
		key := fmt.Sprint("get", i)
		api.Endpoints = append(api.Endpoints, mapping.Endpoint{
			Key: key, Input: json.RawMessage(`{"type":"object"}`), REST: &mapping.REST{Method: http.MethodGet, Path: "/" + key},
		})
	}
	st := memory.New()
	admin := toolset.NewAdmin(st, access.Actor{Name: "platform", Tenant: tenant, Roles: []access.Role{access.Admin}}, tenant)
	put(b, admin.Targets(), mapping.Target{Name: "crm", URL: "https://crm.example.com"})
	put(b, admin.Mappings(), mapping.Mapping{Name: "crm", API: api})
	put(b, admin.Policies(), access.Policy{Name: "agents", Roles: []string{"agent"}})
	put(b, admin.Clients(), clientapp.Client{Name: "assistant"})
	put(b, admin.Toolsets(), toolset.Toolset{
		Name: "support", Clients: []toolset.Assignment{{Client: "assistant"}},
		Mappings: []toolset.Binding{{Mapping: "crm", Target: "crm", Policy: "agents", Include: []string{toolset.AllEndpoints}}},
	})
	c := catalog.New(catalog.Options{Store: st, Logger: slog.New(slog.DiscardHandler)})
	b.Cleanup(c.Close)
	return c
}

func BenchmarkRevisionCheck(b *testing.B) {
	c := published(b, 1)
	for b.Loop() {
		if _, err := c.Snapshot(b.Context(), tenant); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkThousandDecisions(b *testing.B) {
	snapshot, err := published(b, 1000).Snapshot(b.Context(), tenant)
	require.NoError(b, err)
	for role, want := range map[string]int{"agent": 1000, "stranger": 0} {
		b.Run(role, func(b *testing.B) {
			view := snapshot.View(access.Caller{Tenant: tenant, Client: "assistant", Claims: access.Claims{Roles: []string{role}}}, "")
			listed := 0
			for b.Loop() {
				for range view.Tools() {
					listed++
				}
			}
			require.Equal(b, want*b.N, listed)
		})
	}
}
