package tokens_test

import (
	"context"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/discovery/tokens"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

const kubernetes = "kubernetes-all-2.0.json"

func admin() access.Actor {
	return access.Actor{Name: "admin", Tenant: "acme", Roles: []access.Role{access.Admin}}
}

// published returns a store with a description of the corpus as the mapping "api".
func published(t testing.TB, file string) store.Store {
	dir := os.Getenv("MCPGOV_CORPUS")
	if dir == "" {
		t.Skip("MCPGOV_CORPUS is not set")
	}
	description, err := os.ReadFile(filepath.Join(dir, "openapi", file))
	require.NoError(t, err)
	api, err := openapi.Import(description)
	require.NoError(t, err)
	st := memory.New()
	_, err = open(t, st, nil).Admin(admin(), "acme").Mappings().Put(t.Context(), mapping.Mapping{Name: "api", API: api})
	require.NoError(t, err)
	return st
}

func open(t testing.TB, st store.Store, tokenizer discovery.Tokenizer) *mcpgov.Gateway {
	g, err := mcpgov.New(mcpgov.Options{Store: st, Tokenizer: tokenizer})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, g.Close(context.Background())) })
	return g
}

func costOfAll(t testing.TB, g *mcpgov.Gateway) *mcpgov.Costs {
	draft := toolset.Toolset{Name: "api", Mappings: []toolset.Binding{{Mapping: "api", Include: []string{toolset.AllEndpoints}}}}
	costs, err := g.Costs(t.Context(), admin(), "acme", draft)
	require.NoError(t, err)
	return costs
}

// With -v, this prints the figures of docs/reference/discovery.md.
func TestTheEstimateIsNearTheCountOfRealTools(t *testing.T) {
	for _, file := range []string{
		kubernetes, "asana-3.0.yaml", "openai-3.1.yaml", // The estimate was fitted to these,
		"discord-3.1.json", "ory-hydra-2.0.json", "petstore-3.0.yaml", // and not to these.
	} {
		t.Run(file, func(t *testing.T) {
			st := published(t, file)
			exact, estimate := costOfAll(t, open(t, st, tokens.New())), costOfAll(t, open(t, st, nil))
			off := func(estimate, exact int) float64 { return 100 * float64(estimate-exact) / float64(max(exact, 1)) }
			for _, mode := range discovery.Modes() {
				total := off(estimate.Total.Modes[mode], exact.Total.Modes[mode])
				each := make([]float64, len(exact.Tools))
				for i, tool := range exact.Tools {
					each[i] = math.Abs(off(estimate.Tools[i].Modes[mode], tool.Modes[mode]))
				}
				slices.Sort(each)
				t.Logf("%d tools, %s: %d tokens, median tool %d; the estimate is off by %+.1f%%, and for 95%% of tools by at most %.1f%%",
					len(each), mode, exact.Total.Modes[mode], median(exact.Tools, mode), total, each[len(each)*95/100])
				assert.InDelta(t, 0, total, 10, mode)
			}
			assert.Less(t, exact.Total.Modes[discovery.Search], 600)
		})
	}
}

func median(tools []mcpgov.ToolCost, mode discovery.Mode) int {
	sorted := slices.SortedFunc(slices.Values(tools), func(a, b mcpgov.ToolCost) int { return a.Modes[mode] - b.Modes[mode] })
	return sorted[len(sorted)/2].Modes[mode]
}

func BenchmarkCostsOfKubernetes(b *testing.B) {
	st := published(b, kubernetes)
	for _, tokenizer := range []discovery.Tokenizer{tokens.New(), discovery.Estimate{}} {
		b.Run(tokenizer.Name()+"/first", func(b *testing.B) {
			for b.Loop() {
				costOfAll(b, open(b, st, tokenizer))
			}
		})
		b.Run(tokenizer.Name()+"/again", func(b *testing.B) {
			g := open(b, st, tokenizer)
			costOfAll(b, g)
			for b.Loop() {
				costOfAll(b, g)
			}
		})
	}
}
