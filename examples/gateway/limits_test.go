package main

import (
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store/sqlite"
)

func TestTheFlagsLimitRequestsResponsesAndStreams(t *testing.T) {
	t.Parallel()
	server := start(t, withTokens(), "-db", "memory", "-config", project(t, newAPI(t, func() {})),
		"-max-request-bytes", "1000", "-max-response-bytes", "10", "-max-streams", "1")
	key := server.newKey()
	assert.Equal(t, http.StatusRequestEntityTooLarge, roundTrip(server.toolCall("acme", key, "support-ping", "{"+strings.Repeat(" ", 1000)+"}")).status)
	tooLong := server.ping(key).body
	assert.Contains(t, tooLong, `"isError":true`)
	assert.NotContains(t, tooLong, "pong")

	for _, opens := range []bool{true, false} {
		stream, err := http.DefaultClient.Do(server.request("GET", "/mcp/acme", "", "Authorization", "Bearer "+key, "Accept", "text/event-stream"))
		require.NoError(t, err)
		defer stream.Body.Close()
		assert.Equal(t, opens, stream.StatusCode == http.StatusOK, stream.Status)
	}
}

func TestOnlyAllowedNetworksAreDialled(t *testing.T) {
	t.Parallel()
	var reached atomic.Int32
	config := project(t, newAPI(t, func() { reached.Add(1) }))
	for networks, want := range map[string]int32{"10.0.0.0/8": 0, "10.0.0.0/8, 127.0.0.1": 1, "127.0.0.9/8": 1} {
		server := start(t, withTokens(), "-db", "memory", "-config", config, "-allow-network", networks)
		require.Equal(t, http.StatusOK, server.ping(server.newKey()).status)
		assert.Equal(t, want, reached.Swap(0), networks)
	}
}

func TestRetentionDeletesOnlyOlderAuditRecords(t *testing.T) {
	t.Parallel()
	db := filepath.Join(t.TempDir(), "mcpgov.db")
	st, err := sqlite.Open(t.Context(), db)
	require.NoError(t, err)
	for tool, age := range map[string]time.Duration{"older": 49 * time.Hour, "newer": 47 * time.Hour} {
		require.NoError(t, st.Append(t.Context(), []payloadlog.Record{{ExecutionID: tool, Tenant: "acme", Tool: tool, Time: time.Now().Add(-age), Outcome: payloadlog.OutcomeOK}}))
	}
	require.NoError(t, st.Close())

	type record struct{ Tool string }
	left := func(c *command) []record { return items[record](c, securityToken, "/tenants/acme/audit") }
	require.Len(t, left(start(t, withTokens(), "-db", db)), 2)
	server := start(t, withTokens(), "-db", db, "-audit-retention", "2d")
	require.Eventually(t, func() bool { return len(left(server)) < 2 }, patience, 10*time.Millisecond)
	assert.Equal(t, []record{{"newer"}}, left(server))
}
