//go:build linux

package main

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/pgtest"
)

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) != "" {
		serveParent()
		return
	}
	m.Run()
}

func tiny(more ...string) []string {
	return append(strings.Fields("-tools 10 -tenants 2 -requests 10 -rounds 1 -body 5000"), more...)
}

func output(t *testing.T, args ...string) string {
	t.Helper()
	var out strings.Builder
	require.NoError(t, run(t.Context(), tiny(args...), &out))
	return out.String()
}

func TestEveryScenarioEndsInAVerdict(t *testing.T) {
	t.Setenv(postgresVariable, "")
	out := output(t)
	for _, s := range scenarios() {
		if s.name != "call/postgres" {
			assert.Regexp(t, `(?m)^`+s.name+` .* at most [\d.]+: (met|MISSED)$`, out)
		}
	}
	assert.Contains(t, out, "skipped: $"+postgresVariable)
}

func TestPostgreSQLIsReportedWithoutATarget(t *testing.T) {
	t.Setenv(postgresVariable, pgtest.URL(t))
	assert.Regexp(t, `(?m)^call/postgres .* no target$`, output(t, "-run", "postgres"))
}

func TestTheClientSpeaksOtherVersions(t *testing.T) {
	for _, version := range []string{mcp.ProtocolVersion20250326, mcp.ProtocolVersion20260728} {
		assert.Contains(t, output(t, "-run", "call/memory|list/small", "-protocol", version), "MCP "+version)
	}
}

func TestCatalogsAreKeptUnchangedAndProfilesWritten(t *testing.T) {
	data, profiles := t.TempDir(), t.TempDir()
	catalog := filepath.Join(data, "catalog-1x10x1-capture-false-writes-false-limit-0.db")
	output(t, "-run", "call/sqlite", "-data", data)
	first, err := os.Stat(catalog)
	require.NoError(t, err)

	output(t, "-run", "call/sqlite", "-data", data, "-profile", profiles)
	second, err := os.Stat(catalog)
	require.NoError(t, err)
	assert.Equal(t, first.ModTime(), second.ModTime())
	assert.FileExists(t, filepath.Join(profiles, "call-sqlite-mcpgov.cpu.pprof"))
	assert.FileExists(t, filepath.Join(profiles, "call-sqlite-mcpgov.heap.pprof"))
}

func TestWrongRepliesAndMissingRecordsAreCaught(t *testing.T) {
	ctx := t.Context()
	o, err := parse(tiny())
	require.NoError(t, err)
	b, err := newBench(o, io.Discard)
	require.NoError(t, err)
	defer func() { require.NoError(t, b.close()) }()
	trial := b.shared
	gateway, err := trial.gateway(ctx, inMemory, b.layout(), usualBody)
	require.NoError(t, err)

	servers := []*process{gateway}
	for _, kind := range []Kind{bareKind, proxyKind} {
		p, err := trial.baseline(ctx, kind, gateway)
		require.NoError(t, err)
		servers = append(servers, p)
	}
	for _, p := range servers {
		c, misled := b.calling(string(p.Kind), p), newCaller(p)
		require.NoError(t, trial.compare(ctx, c))
		misled.page.tail = strings.Replace(misled.page.tail, "8005", "8006", 1)
		c.job = misled.call
		assert.ErrorIs(t, trial.compare(ctx, c), errNotThePage, p.Kind)
	}

	var body bytes.Buffer
	_, err = lister(gateway, []*viewer{{key: gateway.keys[0], hidden: 3}})(ctx, 0, &body)
	assert.ErrorContains(t, err, "set003-search000 is hidden")

	_, err = newCaller(gateway).call(ctx, 0, &body)
	require.NoError(t, err)
	assert.ErrorContains(t, checkOffline(body.Bytes(), 1), "not the refusal")

	gateway.calls.Add(1)
	assert.ErrorContains(t, trial.compare(ctx, b.calling("unrecorded", gateway)), "audit records")
}

func TestBadFlagsAreRefusedByName(t *testing.T) {
	for name, value := range map[string]string{"-run": "nothing", "-rounds": "0", "-tools": "15", "-protocol": "1999-01-01", "-company": "101", "-task": "("} {
		_, err := parse([]string{name, value})
		assert.ErrorContains(t, err, name)
	}
}

func TestAVerdictGoesByTheMedianOfEachRoundsRatio(t *testing.T) {
	ratios := series{2, 90, 12}.over(series{1, 10, 4})
	assert.Equal(t, "3 (2–9)", ratios.format("%g", 1))
	assert.Equal(t, "at most 3: met", verdict{value: ratios, limit: 3}.outcome())
	assert.Equal(t, "at most 2.9: MISSED", verdict{value: ratios, limit: 2.9}.outcome())
}

func TestTheWorkloadHasTheDocumentedSizes(t *testing.T) {
	for v, size := range map[Variant]int{small: 300, usual: 1500, varied: 1500, large: 5000} {
		assert.InEpsilon(t, size, len(tool{variant: v}.inputSchema()), 0.1, v)
	}
	assert.InEpsilon(t, 1000, len(newPage(usualBody).of(tool{})), 0.1)
}

func TestVariedToolsShareNoOutputSchemaAndNoRename(t *testing.T) {
	l, seen := Layout{Tenants: 3, Sets: 3, PerSet: 3, Variant: varied}, map[string]bool{}
	for n := range l.size() {
		one := l.tool(n)
		seen[one.outputSchema()] = true
		seen[one.rules().Request["cust_no"].As], seen[one.rules().Response["ord_lst"].As] = true, true
	}
	assert.Len(t, seen, 3*l.size())
}
