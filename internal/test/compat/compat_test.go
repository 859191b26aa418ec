package compat

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/serve/metatool"
	"github.com/mcpgov/mcpgov/internal/test/pgtest"
	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/store/postgres"
	"github.com/mcpgov/mcpgov/store/sqlite"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// newest is the sample of the present format.
const newest = "v2"

const (
	sqliteFile    = "database.sqlite"
	dumpFile      = "postgres.sql"
	manifestFile  = "manifest.yaml"
	servedFile    = "served.json"
	inventoryFile = "inventory.json"

	schema = "mcpgov"
)

func TestASQLiteFileOpensWholeAndServesTheSame(t *testing.T) {
	t.Parallel()
	forEachSample(t, func(s sample) { s.check(s.openSQLite(sqliteFile)) })
}

func TestAPostgreSQLDumpOpensWholeAndServesTheSame(t *testing.T) {
	t.Parallel()
	forEachSample(t, func(s sample) { s.check(s.openPostgres(dumpFile)) })
}

// A manifest holds no exposure, quarantine or key, so the host supplies those.
func TestAManifestAppliesWholeAndServesTheSame(t *testing.T) {
	t.Parallel()
	forEachSample(t, func(s sample) {
		h := newHost(s.t, memory.New())
		h.apply(s.manifests())
		s.checkExport(h)

		h.expose()
		for tenant, held := range decode[map[string]struct{ Tools []oversight.Tool }](s.t, s.read(inventoryFile)) {
			for _, tool := range held.Tools {
				if tool.Quarantined {
					h.quarantine(tenant, tool.Name)
				}
			}
		}
		for _, want := range s.visits() {
			if want.Caller != nil {
				want.Caller.KeyID = ""
				h.authenticate = func(context.Context, string, string) (access.Caller, error) { return *want.Caller, nil }
				assert.Equal(s.t, want, h.visit(want))
			}
		}
	})
}

func TestTheNewestSampleHasEveryKindOfDocument(t *testing.T) {
	t.Parallel()
	sources, err := filepath.Glob("../../config/txn/*.go")
	require.NoError(t, err)
	var kinds []string
	for _, path := range sources {
		source, err := os.ReadFile(path)
		require.NoError(t, err)
		for _, match := range regexp.MustCompile(`\bKind += "(.+?)"`).FindAllSubmatch(source, -1) {
			kinds = append(kinds, string(match[1]))
		}
	}
	require.Contains(t, kinds, "toolset", "the kinds are no longer declared where this test looks")

	require.NoError(t, sample{t, newest}.openSQLite(sqliteFile).View(t.Context(), "acme", func(tx store.ReadTx) error {
		for _, kind := range kinds {
			documents, err := tx.List(kind, "", store.Page{})
			require.NoError(t, err)
			assert.NotEmpty(t, documents, "no sample has a %q document; see doc.go", kind)
		}
		return nil
	}))
}

func TestTheNewestSampleHasEveryTypeOfAuthProfile(t *testing.T) {
	t.Parallel()
	var types []mapping.AuthType
	for _, m := range (sample{t, newest}).manifests() {
		for _, profile := range m.AuthProfiles {
			types = append(types, profile.Type)
		}
	}
	assert.Subset(t, types, mapping.AuthTypes())
}

type sample struct {
	t    *testing.T
	name string
}

func forEachSample(t *testing.T, test func(sample)) {
	dirs, err := filepath.Glob("testdata/v*")
	require.NoError(t, err)
	require.Contains(t, dirs, filepath.Join("testdata", newest))
	for _, dir := range dirs {
		t.Run(filepath.Base(dir), func(t *testing.T) { test(sample{t, filepath.Base(dir)}) })
	}
}

type stateStore interface {
	store.Store
	store.State
}

// check compares a database with what the version that wrote it found there.
func (s sample) check(st stateStore) {
	s.checkState(st)
	h := newHost(s.t, st)
	want := decode[any](s.t, s.read(inventoryFile))
	require.Equal(s.t, want, asFarAs(want, decode[any](s.t, h.inventory())))
	s.checkExport(h)

	h.expose()
	h.apply(s.manifests())
	require.Equal(s.t, want, asFarAs(want, decode[any](s.t, h.inventory())), "starting the host again changed something")

	for _, want := range s.visits() {
		assert.Equal(s.t, want, h.visit(want))
	}
}

// entries are the state in a sample, by tenant, once what has expired is left out.
func entries() map[string]store.Entry {
	return map[string]store.Entry{
		"acme":   {Key: "token/é", Value: []byte("\x00\xff")},
		"globex": {Key: "lease", Value: []byte("replica"), Expires: time.Date(9000, 1, 1, 0, 0, 0, 0, time.UTC)},
	}
}

func (s sample) checkState(st store.State) {
	t, ctx := s.t, s.t.Context()
	for tenant, want := range entries() {
		if s.name == "v1" { // It had no state, so the migrated database is given some.
			writeEntry(t, st, tenant, want)
		}
		got, err := st.Scan(ctx, tenant, "", store.Page{})
		require.NoError(t, err)
		require.Len(t, got, 1)
		want.Version = got[0].Version
		assert.Equal(t, want, got[0])
		assert.NoError(t, st.Delete(ctx, tenant, want.Key, want.Version))
	}
	swept, err := st.Sweep(ctx)
	require.NoError(t, err)
	assert.Equal(t, len(entries()), swept)
}

// visits returns what the sample's version answered, but for what it got wrong.
func (s sample) visits() []visit {
	visits := decode[[]visit](s.t, s.read(servedFile))
	for i := range visits {
		if s.name == "v1" {
			visits[i].List = listedSinceV1(visits[i].List)
		}
		visits[i].List = searchWithoutGroups.ReplaceAllLiteralString(visits[i].List, string(metatool.Search.Definitions()[0].Entry))
	}
	return visits
}

// searchWithoutGroups matches the entry of search_tools from before it could browse.
var searchWithoutGroups = regexp.MustCompile(`\{"name":"search_tools","description":"[^"]*try other words\.".*?"idempotentHint":true\}\}`)

// listedSinceV1 makes a POST destructive. It also gives each output schema provenance.next
// and, for the REST tools, whose names begin with "sales-", headers.
func listedSinceV1(list string) string {
	list = strings.NewReplacer(
		`"readOnlyHint":false,"destructiveHint":false`, `"readOnlyHint":false,"destructiveHint":true`,
		`"executionId":{"type":"string"}}`, `"executionId":{"type":"string"},"next":{"type":"object"}}`,
	).Replace(list)
	return regexp.MustCompile(`("name":"sales-.*?)("provenance":)`).ReplaceAllString(list, `$1"headers":{"type":"object","properties":{}},$2`)
}

func (s sample) checkExport(h *host) {
	want, err := manifest.Marshal(s.manifests()...)
	require.NoError(s.t, err)
	got, err := manifest.Marshal(h.export()...)
	require.NoError(s.t, err)
	assert.Equal(s.t, string(want), string(got))
}

func (s sample) read(name string) []byte {
	data, err := os.ReadFile(filepath.Join("testdata", s.name, name))
	require.NoError(s.t, err)
	return data
}

func (s sample) manifests() []manifest.Manifest {
	manifests, err := manifest.Parse(s.read(manifestFile))
	require.NoError(s.t, err)
	return manifests
}

// openSQLite opens a copy, since opening may migrate.
func (s sample) openSQLite(name string) *sqlite.Store {
	path := filepath.Join(s.t.TempDir(), name)
	require.NoError(s.t, os.WriteFile(path, s.read(name), 0o600))
	st, err := sqlite.Open(s.t.Context(), path)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { assert.NoError(s.t, st.Close()) })
	return st
}

func (s sample) openPostgres(dump string) *postgres.Store {
	ctx, url := s.t.Context(), pgtest.URL(s.t)
	conn, err := pgx.Connect(ctx, url)
	require.NoError(s.t, err)
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, string(s.read(dump)))
	require.NoError(s.t, err)
	return connect(s.t, url)
}

func connect(t *testing.T, url string) *postgres.Store {
	pool, err := pgxpool.New(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	st, err := postgres.New(t.Context(), pool, schema)
	require.NoError(t, err)
	return st
}

// asFarAs drops from decoded JSON the members that want lacks: a later version may add some.
func asFarAs(want, got any) any {
	switch got := got.(type) {
	case map[string]any:
		want, _ := want.(map[string]any)
		maps.DeleteFunc(got, func(name string, _ any) bool { _, ok := want[name]; return !ok })
		for name := range got {
			asFarAs(want[name], got[name])
		}
	case []any:
		want, _ := want.([]any)
		for i := range min(len(want), len(got)) {
			asFarAs(want[i], got[i])
		}
	}
	return got
}

func decode[T any](t *testing.T, data []byte) (value T) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&value))
	return value
}
