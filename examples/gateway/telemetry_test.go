package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMetricsCountThisGatewaysCalls(t *testing.T) {
	t.Parallel()
	server, idle := start(t, withTokens(), "-db", "memory", "-config", project(t, newAPI(t, func() {}))), start(t, withTokens(), "-db", "memory")
	key := server.newKey()
	for range 3 {
		require.Contains(t, server.ping(key).body, "pong")
	}
	scraped := server.scrape(metricsToken)
	assert.Equal(t, http.StatusOK, scraped.status)
	assert.Regexp(t, `(?m)^mcp_server_operation_duration_seconds_count\{.*gen_ai_tool_name="support-ping".*\} 3$`, scraped.body)
	assert.NotContains(t, scraped.body, key)

	other := idle.scrape(metricsToken).body
	assert.Contains(t, other, "go_goroutines")
	assert.NotContains(t, other, "support-ping")
}

func TestMetricsNeedAGeneratedTokenIfNoneIsSet(t *testing.T) {
	t.Parallel()
	server := start(t, nil, "-db", "memory")
	assert.Equal(t, http.StatusUnauthorized, server.send("GET", "/metrics", "").status)
	assert.Equal(t, http.StatusUnauthorized, server.scrape("").status)
	printed := regexp.MustCompile(`MCPGOV_METRICS_TOKEN=(\S+)`).FindStringSubmatch(server.stdout.String())
	require.NotNil(t, printed)
	assert.Equal(t, http.StatusOK, server.scrape(printed[1]).status)
	assert.Equal(t, http.StatusUnauthorized, server.signIn(printed[1], "").status)
}

func TestMetricsNeedTheirTokenOnceItIsSet(t *testing.T) {
	t.Parallel()
	env := withTokens()
	env["MCPGOV_METRICS_TOKEN"] = "token-of-a-scraper\n"
	server := start(t, env, "-db", "memory")
	assert.Equal(t, http.StatusUnauthorized, server.send("GET", "/metrics", "").status)
	for token, want := range map[string]int{"token-of-a-scraper": 200, "token-of-a": 401, adminToken: 401} {
		assert.Equal(t, want, server.send("GET", "/metrics", "", "Authorization", "Bearer "+token).status, token)
	}
	assert.Equal(t, http.StatusUnauthorized, server.api("token-of-a-scraper", "GET", "/tenants", "").status)
}

func TestATraceGoesOnDownstreamAndIsWrittenOnlyOnRequest(t *testing.T) {
	t.Parallel()
	const traceID = "1f2e3d4c5b6a79881f2e3d4c5b6a7988"
	for _, trace := range []bool{false, true} {
		received := make(chan string, 1)
		api := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { received <- r.Header.Get("Traceparent") }))
		t.Cleanup(api.Close)
		server := start(t, withTokens(), "-db", "memory", "-config", project(t, api.URL), fmt.Sprint("-trace=", trace))
		roundTrip(server.toolCall("acme", server.newKey(), "support-ping", `{}`, "Traceparent", "00-"+traceID+"-1122334455667788-01"))
		require.Len(t, received, 1)
		assert.Contains(t, <-received, "00-"+traceID+"-", "with -trace=%t", trace)

		require.Equal(t, 0, server.stop())
		if trace {
			assert.Regexp(t, `"Name":"tools/call support-ping".*`+traceID, server.stderr.String())
		} else {
			assert.NotContains(t, server.stderr.String(), traceID)
		}
	}
}
