//go:build linux

package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/pgtest"
	"github.com/mcpgov/mcpgov/payloadlog"
)

func tinyCompany(t *testing.T, args ...string) string {
	t.Helper()
	return output(t, append([]string{"-company", "2", "-records", "1000"}, args...)...)
}

func TestEveryTaskOfACompanyIsMeasuredAndItsDatabaseCanBeKept(t *testing.T) {
	data := t.TempDir()
	out := tinyCompany(t, "-run", "sqlite", "-data", data)
	for _, g := range append(partGroups(), wholeGroup()) {
		for _, task := range g.tasks {
			assert.Contains(t, out, " "+task.name+"\n")
		}
	}
	assert.Regexp(t, `(?m)^\| A Portal screen \| \d+ (\| [\d.]+ ){4}\| 2×, 200 ms`, out)
	assert.Regexp(t, `(?m)^\| An export (\| [\d.]+(, \*\*missed\*\*)? ){5}\|$`, out)

	kept, err := filepath.Glob(filepath.Join(data, "*", "*.db"))
	require.NoError(t, err)
	require.Len(t, kept, 2)
	tinyCompany(t, "-run", "sqlite", "-data", data, "-task", "manifest that|first request")
	again, err := filepath.Glob(filepath.Join(data, "*", "*.db"))
	require.NoError(t, err)
	assert.Equal(t, kept, again)

	db, err := Spec{SQLite: kept[0]}.openSQL()
	require.NoError(t, err)
	defer db.Close()
	var records int
	require.NoError(t, db.QueryRowContext(t.Context(), `SELECT count(*) FROM mcpgov_audit WHERE correlation_id LIKE '%request-%'`).Scan(&records))
	assert.Contains(t, []int{500, 1000}, records)
}

func TestACompanyOnPostgreSQLLeavesNoSchema(t *testing.T) {
	t.Setenv(postgresVariable, pgtest.URL(t))
	assert.Contains(t, tinyCompany(t, "-run", "postgres", "-task", "audit filter|export"), "| An audit filter |")

	conn, err := pgx.Connect(t.Context(), os.Getenv(postgresVariable))
	require.NoError(t, err)
	defer conn.Close(t.Context())
	var schemas int
	require.NoError(t, conn.QueryRow(t.Context(), `SELECT count(*) FROM pg_namespace WHERE nspname LIKE 'mcpgov%'`).Scan(&schemas))
	assert.Zero(t, schemas)
}

func TestACompanysWrongAnswersAreCaught(t *testing.T) {
	failed := func(r payloadlog.Record) bool { return r.Outcome == payloadlog.OutcomeFailed }
	assert.ErrorContains(t, allMatch(failed)([]byte(`{"items":[{"outcome":"failed"},{"outcome":"ok"}]}`)), "does not match")
	assert.ErrorContains(t, allMatch(failed)([]byte(`{"items":[]}`)), "0 records")
	assert.ErrorContains(t, allMatch(nil)([]byte(`{"items":[{}]}`)), "1 records")
	assert.ErrorContains(t, changing(1)([]byte(`{"changes":[{"kind":"tool"}]}`)), "should change 1")
	assert.ErrorContains(t, list{fixed: 2}.page(&site{}, "").check([]byte(`{"items":[{}]}`)), "should have 2")
}

func TestATaskMissesByItsRatioOrItsTime(t *testing.T) {
	missed := func(cpu, wall float64) bool {
		return comparison{small: cost{cpu: series{0.01}}, large: cost{cpu: series{cpu}, wall: series{wall}}, ratioLimit: partRatio, timeLimit: partTime}.missed()
	}
	assert.False(t, missed(0.019, 0.19))
	assert.True(t, missed(0.021, 0.19))
	assert.True(t, missed(0.019, 0.21))
}
