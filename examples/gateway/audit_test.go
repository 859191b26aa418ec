package main

import (
	"database/sql"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func openDatabase(t *testing.T, path string) *sql.DB {
	db, err := sql.Open("sqlite", path+"?_pragma=busy_timeout(10000)")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	return db
}

func TestACallThatOutlastsTheDrainTimeoutIsRecorded(t *testing.T) {
	arrived, release := make(chan struct{}), make(chan struct{})
	defer close(release)
	path := filepath.Join(t.TempDir(), "mcpgov.db")
	server := start(t, withTokens(), "-db", path, "-drain-timeout", "20ms", "-config", project(t, newAPI(t, func() { close(arrived); <-release })))
	go roundTrip(server.toolCall("acme", server.newKey(), "support-ping", `{}`))
	<-arrived
	server.stop()
	var outcome string
	require.NoError(t, openDatabase(t, path).QueryRow(`SELECT outcome FROM mcpgov_audit`).Scan(&outcome))
	assert.Equal(t, "canceled", outcome)
}

func TestAGatewayThatCannotRecordIsNotReadyAndLogsItsRecordsAsItStops(t *testing.T) {
	path := filepath.Join(t.TempDir(), "mcpgov.db")
	server := start(t, withTokens(), "-db", path, "-max-staleness", "1h", "-drain-timeout", "100ms", "-config", project(t, newAPI(t, func() {})))
	key := server.newKey()
	call := func() int { return roundTrip(server.toolCall("acme", key, "support-ping", `{}`)).status }
	require.Equal(t, http.StatusOK, call())

	_, err := openDatabase(t, path).Exec(`DROP TABLE mcpgov_audit; DROP TABLE mcpgov_tenants`)
	require.NoError(t, err)
	assert.Equal(t, []int{http.StatusOK, http.StatusServiceUnavailable}, []int{call(), call()})
	ready, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.url+"/readyz", nil)
	require.NoError(t, err)
	assert.Equal(t, http.StatusServiceUnavailable, roundTrip(ready).status)

	assert.Equal(t, 1, server.stop())
	assert.Regexp(t, "could not be stored before shutdown.* tool=support-ping .*outcome=ok", server.stderr.String())
}
