package main

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/payloadlog"
)

func TestAuditListAndExportTakeTheFilters(t *testing.T) {
	t.Parallel()
	server := start(t, withTokens(), "-db", "memory", "-config", project(t, newAPI(t, func() {})))
	key := server.newKey()
	roundTrip(server.toolCall("acme", key, "support-ping", `{}`))
	roundTrip(server.toolCall("acme", key, "gone\rfor good", `{}`))
	audit := func(args ...string) *command {
		return execute(t, withTokens(), append(append([]string{"audit"}, args...), "-url", server.url, "acme")...)
	}

	both := audit("list", "-outcome", "ok", "-outcome", "unknown-tool,denied").stdout.String()
	assert.Regexp(t, `support-ping +ok`, both)
	assert.Regexp(t, `gone\\rfor good +unknown-tool`, both)
	assert.Equal(t, "support-ping", decode[payloadlog.Record](t, audit("list", "-toolset", "support", "-json").stdout.String()).Tool)
	assert.Contains(t, audit("list", "-limit", "1").stderr.String(), "add -after ")
	assert.Contains(t, audit("list", "-outcome", "fine").stderr.String(), "is not an outcome")

	assert.Contains(t, audit("list", "-since", "1d").stdout.String(), "support-ping")
	assert.Contains(t, audit("list", "-until", "2001-01-01").stderr.String(), "Nothing matches")

	exported := audit("export", "-outcome", "unknown-tool").stdout.String()
	assert.Contains(t, exported, "gone")
	assert.NotContains(t, exported, "support-ping")
}

func TestRecordsArePostedToTheSinkWhoseSecretsAreNeverLogged(t *testing.T) {
	t.Parallel()
	var tries atomic.Int64
	var received output
	sink := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if tries.Add(1) == 1 {
			panic(http.ErrAbortHandler)
		}
		assert.Equal(t, []string{"application/x-ndjson", "Splunk opensesame"}, []string{r.Header.Get("Content-Type"), r.Header.Get("Authorization")})
		_, _ = received.Write(body)
	}))
	defer sink.Close()
	env := withTokens()
	env[sinkAuthorization] = "Splunk opensesame"
	server := start(t, env, "-db", "memory", "-audit-sink", sink.URL+"/hunter22", "-config", project(t, newAPI(t, func() {})))
	roundTrip(server.toolCall("acme", server.newKey(), "support-ping", `{}`))
	require.Eventually(t, func() bool { return strings.Contains(received.String(), `"outcome":"ok"`) }, time.Minute, 10*time.Millisecond)

	assert.Zero(t, server.stop())
	assert.Contains(t, server.stderr.String(), "cannot send audit records to a sink")
	assert.NotRegexp(t, "hunter22|opensesame", server.stderr.String())
}

func TestOnlyAnAnswerAboutTheContentRejectsABatch(t *testing.T) {
	t.Parallel()
	for status, rejected := range map[int]bool{400: true, 413: true, 422: true, 302: false, 401: false, 429: false, 503: false} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
		err := httpSink{url: server.URL, client: server.Client()}.Send(t.Context(), []payloadlog.Record{{}})
		server.Close()
		require.Error(t, err)
		assert.Equal(t, rejected, errors.Is(err, payloadlog.ErrRejected), status)
	}
}
