package searchquality_test

import (
	"maps"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/discovery/tokens"
	"github.com/mcpgov/mcpgov/registry/access"
)

// The floors are what the ranker reaches, and what docs/reference/discovery.md reports. Only
// totals are printed, so that the held-out queries stay unread.
func TestTheRightToolIsInTheTopFive(t *testing.T) {
	t.Parallel()
	c := publish(t, mcpgov.Options{}, slices.Sorted(maps.Keys(toolsets))...)
	require.Len(t, c.answers, 1717)
	for _, half := range []struct {
		name            string
		together, apart int
	}{{"tune", 179, 189}, {"heldout", 180, 186}} {
		t.Run(half.name, func(t *testing.T) {
			all := queries(t, half.name+".tsv")
			require.Equal(t, 200, len(all)) //nolint:testifylint // Len would print the queries.
			var together, apart int
			for _, q := range all {
				right := func(answer string) bool { return slices.Contains(q.answers, answer) }
				if slices.ContainsFunc(c.topFive(t, "", q.text), right) {
					together++
				}
				file, _, _ := strings.Cut(q.answers[0], "#")
				if slices.ContainsFunc(c.topFive(t, toolsets[file], q.text), right) {
					apart++
				}
			}
			report(t, "the corpus as one catalog", together, len(all))
			report(t, "each API as its own", apart, len(all))
			assert.GreaterOrEqual(t, together, half.together)
			assert.GreaterOrEqual(t, apart, half.apart)
		})
	}
}

// report logs a share with its Wilson 95% interval.
func report(t *testing.T, setting string, hits, total int) {
	t.Helper()
	const z = 1.96
	k, n := float64(hits), float64(total)
	centre, margin := (k+z*z/2)/(n+z*z), z*math.Sqrt(k*(n-k)/n+z*z/4)/(n+z*z)
	t.Logf("%s: %d of %d, %.1f%% (%.1f–%.1f%%)", setting, hits, total, 100*k/n, 100*(centre-margin), 100*(centre+margin))
}

func TestAllOfKubernetesIsListedInUnder600Tokens(t *testing.T) {
	t.Parallel()
	c := publish(t, mcpgov.Options{}, kubernetes)
	require.Len(t, c.answers, 738)
	handler := c.Handler(mcpgov.HandlerOptions{Authenticate: func(*http.Request, string) (access.Caller, error) { return agent, nil }})
	request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/acme", strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, request)
	require.Contains(t, response.Body.String(), `"name":"call_tool"`)

	count := tokens.New().Count(response.Body.Bytes())
	t.Log(count, "tokens")
	assert.Less(t, count, 600)
}
