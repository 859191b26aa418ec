package compat

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/pgtest"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/postgres"
	"github.com/mcpgov/mcpgov/store/sqlite"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

func TestRecordSample(t *testing.T) {
	t.Parallel()
	pgDump := os.Getenv("MCPGOV_RECORD_WITH")
	if pgDump == "" {
		t.Skip(`".ci/run record-sample" runs this, with the path of pg_dump in $MCPGOV_RECORD_WITH`)
	}
	dir := filepath.Join("testdata", newest)
	require.Empty(t, string(output(t, "git", "log", "--tags", "--oneline", "--", dir)), "%s has been released; raise newest", dir)

	path, url := filepath.Join(t.TempDir(), sqliteFile), pgtest.URL(t)
	file, err := sqlite.Open(t.Context(), path)
	require.NoError(t, err)
	twin := connect(t, url)
	h := newHost(t, mirror{file, twin})
	visits := h.populate()
	exported, err := manifest.Marshal(h.export()...)
	require.NoError(t, err)
	served, err := json.MarshalIndent(visits, "", " ")
	require.NoError(t, err)
	inventory := h.inventory()
	require.NoError(t, h.Close(t.Context())) // or it might sweep
	for tenant, e := range entries() {
		for _, st := range []store.State{file, twin} {
			counts, err := st.Scan(t.Context(), tenant, "", store.Page{}) // Rate limits' would expire while the sample is in use.
			require.NoError(t, err)
			for _, count := range counts {
				require.NoError(t, st.Delete(t.Context(), tenant, count.Key, count.Version))
			}
			writeEntry(t, st, tenant, e)
		}
	}
	keyedPath, keyedURL := filepath.Join(t.TempDir(), keyedSQLiteFile), pgtest.URL(t)
	keyed, err := sqlite.Open(t.Context(), keyedPath)
	require.NoError(t, err)
	populateKeyed(t, keyed)
	populateKeyed(t, connect(t, keyedURL))

	require.NoError(t, os.MkdirAll(dir, 0o755))
	for name, data := range map[string][]byte{
		sqliteFile: closed(t, file, path), dumpFile: dump(t, pgDump, url), manifestFile: exported, servedFile: served, inventoryFile: inventory,
		keyedSQLiteFile: closed(t, keyed, keyedPath), keyedDumpFile: dump(t, pgDump, keyedURL),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), data, 0o644))
	}
}

// closed closes a store, and returns its file.
func closed(t *testing.T, st *sqlite.Store, path string) []byte {
	require.NoError(t, st.Close())
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

// dump leaves out comments, psql's commands and session settings, which are particular to one version of PostgreSQL.
func dump(t *testing.T, pgDump, url string) []byte {
	return regexp.MustCompile(`(?m)^((--|\\|SET |SELECT pg_catalog\.set_config).*)?\n`).
		ReplaceAll(output(t, pgDump, "--inserts", "--rows-per-insert=1000", "--no-owner", "--no-privileges", "--schema="+schema, url), nil)
}

// writeEntry stores e, and beside it an entry that has expired.
func writeEntry(t *testing.T, st store.State, tenant string, e store.Entry) {
	_, err := st.Swap(t.Context(), tenant, e.Key, 0, e.Value, e.Expires)
	require.NoError(t, err)
	_, err = st.Swap(t.Context(), tenant, "expired", 0, nil, time.Unix(1, 0))
	require.NoError(t, err)
}

// populate gives the tenants a past, and returns what their clients are then served.
func (h *host) populate() (visits []visit) {
	t, ctx, acme := h.t, h.t.Context(), h.Admin(operator(), "acme")
	source, err := manifest.Load(os.DirFS("testdata/source"), "manifest.yaml")
	require.NoError(t, err)
	_, err = manifest.Sync(ctx, h.Gateway, operator(), source...)
	require.NoError(t, err)
	h.expose()
	h.quarantine("acme", "sales-purge")

	// The first leaves an orphan, and the second a deselected tool that keeps its policy.
	gone, err := acme.Toolsets().Get(ctx, "gone")
	require.NoError(t, err)
	require.NoError(t, acme.Toolsets().Delete(ctx, gone.Name, gone.Version))
	sales, err := acme.Toolsets().Get(ctx, "sales")
	require.NoError(t, err)
	sales.Mappings[0].Include = []string{"getOrder", "refund", "purge"}
	_, err = acme.Toolsets().Put(ctx, sales)
	require.NoError(t, err)

	// What this replaces is large enough to be kept apart.
	_, err = acme.Clients().Put(ctx, clientapp.Client{Name: "wordy", Description: strings.Repeat("Long. ", 1000)})
	require.NoError(t, err)
	require.NoError(t, acme.Clients().Delete(ctx, "wordy", 0))

	// This ends its connections, and so starts an epoch.
	own, err := acme.AuthProfiles().Get(ctx, "own")
	require.NoError(t, err)
	own.Scopes = append(own.Scopes, "write")
	_, err = acme.AuthProfiles().Put(ctx, own)
	require.NoError(t, err)

	holder := func(tenant, client string, key clientapp.Key, calls ...call) clientapp.Key {
		key, secret, err := h.Admin(operator(), tenant).Keys(client).Create(ctx, key)
		require.NoError(t, err)
		visits = append(visits, visit{Name: key.Name, Tenant: tenant, Key: secret, Calls: calls})
		return key
	}
	to := func(tool, arguments, outcome string) call {
		return call{Tool: tool, Arguments: arguments, Outcome: outcome}
	}
	holder("acme", "desk", clientapp.Key{
		Name: "manager", Description: "May do everything.", ExpiresAt: time.Date(9000, 1, 1, 0, 0, 0, 0, time.UTC),
		Claims: access.Claims{Roles: []string{"manager"}, Groups: []string{"finance"}, Scopes: []string{"refund"}, Custom: map[string]access.Values{"branch": {"north"}}},
	},
		to("sales-order", `{"number":9007199254740993,"tags":["a","b"]}`, "ok"),
		to("sales-order", `{"number":"one"}`, "invalid"),
		to("sales-pay_back", `{"amount":101}`, "denied"),
		to("sales-pay_back", `{"amount":19.90}`, "ok"),
		to("sales-pay_back", `{"amount":1}`, "throttled"),
		to("sales-purge", `{}`, "quarantined"),
		to("sales-list", `{}`, "unknown"),
		to("paused-find", `{"customer":1}`, "unknown"),
		to("docs-find", `{"customer":1}`, "ok"),
		to("ledger-find", `{"customer":1,"Login":"guest"}`, "ok"),
		to("docs-page", `{"page":"home"}`, "ok"),
		to("shout", `{"text":"é"}`, "ok"),
		to("search_tools", `{"query":"cookie"}`, "ok"),
		to("auth-basic", `{}`, "ok"), to("auth-header", `{}`, "ok"), to("auth-query", `{}`, "ok"), to("auth-cookie", `{}`, "ok"),
		to("auth-oauth", `{}`, "ok"), to("auth-exchange", `{}`, "ok"), to("auth-mtls", `{}`, "ok"),
	)
	holder("acme", "desk", clientapp.Key{Name: "no claims"}, to("sales-order", `{"number":1}`, "unknown"))
	holder("globex", "desk", clientapp.Key{Name: "second tenant"}, to("docs-page", `{"id":"home"}`, "ok"), to("docs-find", `{}`, "unknown"))
	visits = append(visits, visit{Name: "of another tenant", Tenant: "globex", Key: visits[0].Key})
	holder("acme", "retired", clientapp.Key{Name: "of an inactive client"})
	_, err = acme.Keys("desk").Revoke(ctx, holder("acme", "desk", clientapp.Key{Name: "revoked"}).ID)
	require.NoError(t, err)
	holder("acme", "desk", clientapp.Key{Name: "expired", ExpiresAt: time.Unix(0, 0)})

	// A sample must not record a mistake as the right answer.
	for i, plan := range visits {
		visits[i] = h.visit(plan)
		require.Len(t, visits[i].Calls, len(plan.Calls), plan.Name)
		require.Equal(t, len(plan.Calls) > 0, visits[i].Caller != nil, plan.Name)
		for j, c := range visits[i].Calls {
			assert.Equal(t, plan.Calls[j].Outcome, c.Outcome, "%s %s", c.Tool, c.Arguments)
		}
	}
	if t.Failed() {
		t.FailNow()
	}
	return visits
}

// A mirror repeats every write on PostgreSQL, so that both databases hold the same
// IDs, times and revisions.
type mirror struct {
	*sqlite.Store
	twin *postgres.Store
}

func (m mirror) Update(ctx context.Context, tenant string, fn func(store.Tx) error) (revision store.Revision, err error) {
	_, err = m.twin.Update(ctx, tenant, func(twin store.Tx) (err error) {
		revision, err = m.Store.Update(ctx, tenant, func(tx store.Tx) error { return fn(mirrorTx{tx, twin}) })
		return err
	})
	return revision, err
}

func (m mirror) Append(ctx context.Context, records []payloadlog.Record) error {
	return errors.Join(m.Store.Append(ctx, records), m.twin.Append(ctx, records))
}

type mirrorTx struct {
	store.Tx
	twin store.Tx
}

func (m mirrorTx) Put(key store.Key, data []byte) error {
	return errors.Join(m.Tx.Put(key, data), m.twin.Put(key, data))
}

func (m mirrorTx) Delete(key store.Key) error {
	return errors.Join(m.Tx.Delete(key), m.twin.Delete(key))
}

func output(t *testing.T, name string, args ...string) []byte {
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Stderr = t.Output()
	data, err := cmd.Output()
	require.NoError(t, err)
	return data
}
