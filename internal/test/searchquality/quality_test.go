package searchquality_test

import (
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/discovery/tokens"
	"github.com/mcpgov/mcpgov/registry/access"
)

// The floors in these tests are what the ranker reaches, and what docs/reference/discovery.md
// reports. Only totals are printed, so that the unseen requests stay unread.

func TestAnAgentsQueryFindsItsToolInTheCorpus(t *testing.T) {
	t.Parallel()
	c := publish(t, "MCPGOV_CORPUS", toolsets)
	require.Len(t, c.answers, 1717)
	var together, apart []outcome
	for _, q := range queries(t, "queries.tsv") {
		together, apart = append(together, c.search(t, "", q)), append(apart, c.search(t, toolsets[q.file()], q))
	}
	require.Len(t, together, 400)
	assert.GreaterOrEqual(t, summarize(t, "the corpus as one catalog", together), 373)
	assert.GreaterOrEqual(t, summarize(t, "each API as its own", apart), 382)
}

func TestAnEndUsersRequestFindsItsToolAmongThreeAPIs(t *testing.T) {
	t.Parallel()
	for _, set := range []struct {
		name            string
		requests, floor int
	}{{"tune", 810, 597}, {"unseen", 270, 211}} {
		t.Run(set.name, func(t *testing.T) {
			catalogs := map[string]map[string]string{}
			for _, api := range rows(t, "apis.tsv") {
				if file, toolset, catalog := api[0], api[1], api[2]; strings.HasPrefix(catalog, set.name) {
					if catalogs[catalog] == nil {
						catalogs[catalog] = map[string]string{}
					}
					catalogs[catalog][file] = toolset
				}
			}
			var outcomes []outcome
			for _, files := range catalogs {
				c := publish(t, "MCPGOV_SEARCH_APIS", files)
				for _, q := range queries(t, "requests-"+set.name+".tsv") {
					if files[q.file()] != "" {
						outcomes = append(outcomes, c.search(t, "", q))
					}
				}
			}
			require.Len(t, outcomes, set.requests)
			assert.GreaterOrEqual(t, summarize(t, "three APIs in a catalog", outcomes), set.floor)
		})
	}
}

// summarize logs the shares of outcomes, and returns how many are in the top five.
func summarize(t *testing.T, setting string, outcomes []outcome) (hits int) {
	t.Helper()
	var deep, weakHits, weakMisses int
	for _, o := range outcomes {
		hit := o.place <= 5
		for count, applies := range map[*int]bool{&hits: hit, &deep: o.place <= deepest, &weakHits: o.weak && hit, &weakMisses: o.weak && !hit} {
			if applies {
				*count++
			}
		}
	}
	report(t, setting+", top five", hits, len(outcomes))
	report(t, setting+", top twenty", deep, len(outcomes))
	t.Logf("%s: called weak were %d of %d hits, and %d of %d misses", setting, weakHits, hits, weakMisses, len(outcomes)-hits)
	return hits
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
	c := publish(t, "MCPGOV_CORPUS", map[string]string{kubernetes: "kubernetes"})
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

// BenchmarkFirstSearch compiles and indexes the 5,263 tools of the tuning APIs, and reads their tags.
func BenchmarkFirstSearch(b *testing.B) {
	files := map[string]string{}
	for _, api := range rows(b, "apis.tsv") {
		if strings.HasPrefix(api[2], "tune") {
			files[api[0]] = api[1]
		}
	}
	for b.Loop() {
		b.StopTimer()
		c := publish(b, "MCPGOV_SEARCH_APIS", files)
		b.StartTimer()
		c.search(b, "", query{text: "cancel an order"})
	}
}
