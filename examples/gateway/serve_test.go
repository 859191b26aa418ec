package main

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/store/sqlite"
)

// newAPI serves the API of [project].
func newAPI(t *testing.T, before func()) string {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		before()
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("ETag", "pong-1")
		fmt.Fprint(w, `{"said": "pong"}`)
	}))
	t.Cleanup(api.Close)
	return api.URL
}

func TestConfigsApplyInOrderAndOutlastARestart(t *testing.T) {
	t.Chdir(t.TempDir())
	second := manifestFile(t, "tenant: acme\ntoolsets:\n  - {name: sales, mappings: [{mapping: crm, target: crm, include: [ping]}], clients: [{client: helpdesk}]}\n")
	first := start(t, withTokens(), "-config", project(t, newAPI(t, func() {})), "-config", second)
	key := first.newKey()
	assert.Contains(t, first.stderr.String(), "level=WARN", "the overlap is logged")
	require.Equal(t, 0, first.stop())
	assert.FileExists(t, "mcpgov.db")

	again := start(t, withTokens())
	assert.Equal(t, http.StatusOK, again.send("GET", "/readyz", "").status)
	for _, tool := range []string{"support-ping", "sales-ping"} {
		assert.Contains(t, roundTrip(again.toolCall("acme", key, tool, `{}`)).body, "pong")
	}
}

func TestAFailedStartSaysWhyAndLeavesNoDatabase(t *testing.T) {
	taken := strings.TrimPrefix(newAPI(t, func() {}), "http://")
	for name, c := range map[string]struct {
		env  variables
		args []string
		code int
		says string
	}{
		"missing manifest":          {nil, []string{"-config", "absent.yaml"}, 1, "absent.yaml"},
		"unknown key":               {nil, []string{"-config", manifestFile(t, "tenant: acme\ntoolset: []\n")}, 1, "line 2"},
		"missing description":       {nil, []string{"-config", manifestFile(t, "tenant: acme\nmappings: [{name: a, source: {type: openapi, file: lost.yaml}}]\n")}, 1, "lost.yaml"},
		"invalid object":            {nil, []string{"-db", "memory", "-config", manifestFile(t, "tenant: acme\ntargets:\n  - {name: a, url: crm}\n")}, 1, "targets[0].url: line 3"},
		"port in use":               {nil, []string{"-listen", taken}, 1, taken},
		"missing folder":            {nil, []string{"-db", "absent/mcpgov.db"}, 1, "absent"},
		"database URL":              {nil, []string{"-db", "mysql://me:hunter2@db.invalid/x"}, 1, "-db takes"},
		"keywords":                  {nil, []string{"-db", "host=db.invalid password=hunter2"}, 1, "-db takes"},
		"URL with one slash":        {nil, []string{"-db", "postgres:/me:hunter2@db.invalid/x"}, 1, "-db takes"},
		"URL by itself":             {nil, []string{"postgres://me:hunter2@db.invalid/x"}, 2, "follows -db"},
		"slash in a password":       {nil, []string{"-db", "postgres://me:1/hunter2@db.invalid/x"}, 1, "%2F"},
		"at in a password":          {nil, []string{"-db", "postgres://me:a@hunter2@db.invalid/x"}, 1, "%40"},
		"at in a parameter":         {nil, []string{"-db", "postgres://db.invalid?password=hunter2@db.invalid"}, 1, "%40"},
		"percent in a password":     {nil, []string{"-db", "postgres://me:hunter2%@db.invalid/x"}, 1, "cannot parse `-db`"},
		"ampersand in a password":   {nil, []string{"-db", "postgres://db.invalid/x?password=a&hunter2"}, 1, "cannot parse `-db`"},
		"unknown sslmode":           {nil, []string{"-db", "postgresql://me:hunter2@db.invalid/x?sslmode=on"}, 1, "sslmode"},
		"not a database":            {nil, []string{"-db", "postgres://me:hunter2@" + taken + "/x?sslmode=disable&connect_timeout=1"}, 1, taken},
		"schema for SQLite":         {nil, []string{"-db-schema", "tools"}, 2, "-db-schema is for PostgreSQL"},
		"name for a network":        {nil, []string{"-allow-network", "10.0.0.0/8,crm.example"}, 2, "crm.example is not an address"},
		"URL for a host":            {nil, []string{"-allowed-hosts", "https://tools.example"}, 2, "no scheme or path"},
		"host for an origin":        {nil, []string{"-allowed-origins", "app.example"}, 2, "app.example needs a scheme"},
		"webhook without a scheme":  {nil, []string{"-approval-webhook", "chat.example/hunter2"}, 2, "-approval-webhook needs"},
		"no network":                {nil, []string{"-allow-network", ""}, 2, "names no network"},
		"age without a unit":        {nil, []string{"-audit-retention", "90"}, 2, "as in 90d"},
		"negative age":              {nil, []string{"-audit-retention", "-1h"}, 2, "as in 90d"},
		"no room for requests":      {nil, []string{"-max-request-bytes", "0"}, 2, "-max-request-bytes must"},
		"no room for responses":     {nil, []string{"-max-response-bytes", "-1"}, 2, "-max-response-bytes must"},
		"no streams":                {nil, []string{"-max-streams", "0"}, 2, "-max-streams must"},
		"a budget in megabytes":     {nil, []string{"-memory-budget", "512"}, 2, "-memory-budget is in bytes"},
		"shared token":              {variables{"MCPGOV_ADMIN_TOKEN": "hunter2", "MCPGOV_VIEWER_TOKEN": "hunter2\n"}, nil, 1, "MCPGOV_ADMIN_TOKEN and MCPGOV_VIEWER_TOKEN are the same"},
		"token shared with metrics": {variables{"MCPGOV_ADMIN_TOKEN": adminToken, "MCPGOV_METRICS_TOKEN": adminToken}, nil, 1, "MCPGOV_METRICS_TOKEN and MCPGOV_ADMIN_TOKEN are the same"},
		"token of two lines":        {variables{"MCPGOV_SECURITY_TOKEN": "hunter2\nmore"}, nil, 1, "MCPGOV_SECURITY_TOKEN holds a line break"},
		"empty database":            {nil, []string{"-db", ""}, 2, "-db needs"},
		"negative staleness":        {nil, []string{"-max-staleness", "-1s"}, 2, "-max-staleness cannot"},
		"no time to drain":          {nil, []string{"-drain-timeout", "0"}, 2, "-drain-timeout must"},
		"unknown flag":              {nil, []string{"-port", "80"}, 2, "-port"},
		"manifest by itself":        {nil, []string{"acme.yaml"}, 2, "follows -config"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			failed := execute(t, c.env, append([]string{"-listen", "127.0.0.1:0"}, c.args...)...)
			assert.Equal(t, c.code, failed.code)
			assert.Contains(t, failed.stderr.String(), c.says)
			assert.NotContains(t, failed.stderr.String(), "hunter2")
			assert.Empty(t, failed.stdout.String())
			assert.NoFileExists(t, "mcpgov.db")
		})
	}
}

func TestEachTokenHasItsRoleAlone(t *testing.T) {
	server := start(t, withTokens(), "-db", "memory", "-config", manifestFile(t, "tenant: acme\nclients: [{name: helpdesk}]\n"))
	for token, want := range map[string][]int{
		adminToken:       {200, 200, 403},
		securityToken:    {200, 403, 200},
		viewerToken:      {200, 403, 403},
		approverToken:    {403, 403, 403},
		adminToken + "s": {401, 401, 401},
		"":               {401, 401, 401},
	} {
		var got []int
		for _, path := range []string{"clients", "clients/helpdesk/keys", "oversight/tools"} {
			got = append(got, server.api(token, "GET", "/tenants/acme/"+path, "").status)
		}
		assert.Equal(t, want, got, token)
	}
}

func TestOnlyGeneratedTokensArePrinted(t *testing.T) {
	env := variables{"MCPGOV_ADMIN_TOKEN": " " + adminToken + "\r\n", "MCPGOV_VIEWER_TOKEN": ""}
	server, other := start(t, env, "-db", "memory"), start(t, env, "-db", "memory")
	assert.NotContains(t, server.stdout.String()+server.stderr.String(), adminToken)
	assert.Equal(t, http.StatusOK, server.api(adminToken, "GET", "/tenants", "").status)

	printed := regexp.MustCompile(`MCPGOV_(?:SECURITY|VIEWER)_TOKEN=(\S+)`).FindAllStringSubmatch(server.stdout.String(), -1)
	require.Len(t, printed, 2)
	for _, match := range printed {
		assert.Equal(t, http.StatusOK, server.api(match[1], "GET", "/tenants", "").status)
		assert.Equal(t, http.StatusUnauthorized, other.api(match[1], "GET", "/tenants", "").status)
	}
}

func TestOnlyListedOriginsAndHostsReachMCP(t *testing.T) {
	server := start(t, withTokens(), "-db", "memory", "-config", project(t, newAPI(t, func() {})),
		"-allowed-origins", "https://a.example, https://b.example", "-allowed-hosts", "a.example", "-allowed-hosts", "b.example")
	key := server.newKey()
	for name, want := range map[string]int{"a.example": 200, "b.example": 200, "c.example": 403} {
		assert.Equal(t, want, roundTrip(server.toolCall("acme", key, "support-ping", `{}`, "Origin", "https://"+name)).status, "origin %s", name)
		assert.Equal(t, want, roundTrip(server.toolCall("acme", key, "support-ping", `{}`, "Host", name)).status, "host %s", name)
	}
}

func TestMaxStalenessDelaysAnotherReplicasChange(t *testing.T) {
	db := filepath.Join(t.TempDir(), "shared.db")
	strict := start(t, withTokens(), "-db", db, "-config", project(t, newAPI(t, func() {})))
	key := strict.newKey()
	relaxed := start(t, withTokens(), "-db", db, "-max-staleness", "1h")
	call := func(c *command) int { return roundTrip(c.toolCall("acme", key, "support-ping", `{}`)).status }
	require.Equal(t, []int{200, 200}, []int{call(strict), call(relaxed)})

	start(t, withTokens(), "-db", db, "-config", manifestFile(t, "tenant: acme\nclients: [{name: helpdesk, active: false}]\n"))
	assert.Equal(t, []int{401, 200}, []int{call(strict), call(relaxed)})
}

func TestReadinessFailsWhenTheGatewayCannotServeWithoutItsDatabase(t *testing.T) {
	st, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "mcpgov.db"))
	require.NoError(t, err)
	logger := slog.New(slog.DiscardHandler)
	gateway, err := mcpgov.New(mcpgov.Options{Store: st, Logger: logger})
	require.NoError(t, err)
	defer func() { assert.NoError(t, gateway.Close(t.Context())) }()
	var log strings.Builder
	strict, relaxed := readiness(gateway, st, 0, slog.New(slog.NewTextHandler(&log, nil))), readiness(gateway, st, time.Hour, logger)
	assert.HTTPStatusCode(t, strict, "GET", "/readyz", nil, http.StatusOK)
	require.NoError(t, st.Close())
	for range 3 {
		assert.HTTPStatusCode(t, strict, "GET", "/readyz", nil, http.StatusServiceUnavailable)
	}
	assert.Equal(t, 1, strings.Count(log.String(), "not ready"))
	assert.HTTPStatusCode(t, relaxed, "GET", "/readyz", nil, http.StatusOK)
}

func TestACallThatOutlastsTheDrainTimeoutIsReported(t *testing.T) {
	arrived, release := make(chan struct{}), make(chan struct{})
	defer close(release)
	server := start(t, withTokens(), "-db", "memory", "-drain-timeout", "20ms", "-config", project(t, newAPI(t, func() { close(arrived); <-release })))
	go roundTrip(server.toolCall("acme", server.newKey(), "support-ping", `{}`))
	<-arrived
	assert.Equal(t, 1, server.stop())
	assert.Contains(t, server.stderr.String(), "-drain-timeout of 20ms")
}

func TestAMemoryDatabaseLeavesNoFile(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, db := range []string{"memory", ":memory:"} {
		assert.Contains(t, start(t, nil, "-db", db).stdout.String(), "nothing outlasts")
		assert.NoFileExists(t, db)
	}
}

func TestTheServersTimeoutsSpareALongAnswer(t *testing.T) {
	const scale = 1000
	server := httptest.NewUnstartedServer(nil)
	server.Config = newServer(slog.New(slog.DiscardHandler))
	var longest time.Duration
	for _, timeout := range []*time.Duration{&server.Config.ReadTimeout, &server.Config.WriteTimeout, &server.Config.IdleTimeout} {
		*timeout /= scale
		longest = max(longest, *timeout)
	}
	server.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		select {
		case <-time.After(2 * longest):
			fmt.Fprint(w, "still here")
		case <-r.Context().Done():
		}
	})
	server.Start()
	defer server.Close()
	c := &command{t: t, url: server.URL}
	assert.Equal(t, "still here", c.send("GET", "/", "").body)
	assert.Equal(t, "still here", c.send("POST", "/", "{}").body)
}

func TestHelpListsTheFlags(t *testing.T) {
	for args, flag := range map[string]string{"-h": "-allowed-origins origins", "apply -h": "also delete", "export --help": "-url URL"} {
		help := execute(t, nil, strings.Fields(args)...)
		assert.Equal(t, 0, help.code)
		assert.Contains(t, help.stdout.String(), flag)
	}
}

func TestTheExampleImportsOnlyPublicPackages(t *testing.T) {
	imports, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{join .Imports "\n"}}`, "./...").Output()
	require.NoError(t, err)
	assert.Contains(t, string(imports), "mcpgov/portal\n")
	assert.NotContains(t, string(imports), "/internal/")
}
