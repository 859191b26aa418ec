package manifest_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/internal/test/pgtest"
	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/postgres"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

// A watchedStore calls a function before each read of a document by its key.
type watchedStore struct {
	store.Store
	reading func(key store.Key, locked bool)
}

type watchedTx struct {
	store.Tx // nil in a view
	reader   store.ReadTx
	reading  func(store.Key, bool)
}

func (s watchedStore) View(ctx context.Context, tenant string, fn func(store.ReadTx) error) error {
	return s.Store.View(ctx, tenant, func(tx store.ReadTx) error { return fn(watchedTx{nil, tx, s.reading}) })
}

func (s watchedStore) Update(ctx context.Context, tenant string, fn func(store.Tx) error) (store.Revision, error) {
	return s.Store.Update(ctx, tenant, func(tx store.Tx) error { return fn(watchedTx{tx, tx, s.reading}) })
}

func (tx watchedTx) Get(key store.Key) ([]byte, error) {
	tx.reading(key, tx.Tx != nil)
	return tx.reader.Get(key)
}

func (tx watchedTx) List(kind, prefix string, page store.Page) ([]store.Document, error) {
	return tx.reader.List(kind, prefix, page)
}

func (tx watchedTx) Changes(since store.Revision) ([]store.Key, error) {
	return tx.reader.Changes(since)
}

func (tx watchedTx) Revision() store.Revision { return tx.reader.Revision() }

// onEachDatabase runs a test with a host that has synced the sample manifest.
func onEachDatabase(t *testing.T, test func(*testing.T, host)) {
	t.Parallel()
	run := func(t *testing.T, st store.Store) {
		h := hostOn(t, st)
		h.start(riverside(t))
		test(t, h)
	}
	t.Run("sqlite", func(t *testing.T) { run(t, fixture.SQLiteFile(t)()) })
	t.Run("postgres", func(t *testing.T) {
		pool, err := pgxpool.New(t.Context(), pgtest.URL(t))
		require.NoError(t, err)
		t.Cleanup(pool.Close)
		st, err := postgres.New(t.Context(), pool, "mcpgov")
		require.NoError(t, err)
		run(t, st)
	})
}

// held returns a replica whose first read of a kind of document waits, inside its
// transaction, until meanwhile has run. Reads counts those of that kind.
func (h host) held(kind string, meanwhile func()) (replica host, reads *atomic.Int64) {
	reads = new(atomic.Int64)
	h.t.Cleanup(func() { assert.Positive(h.t, reads.Load(), "nothing was held") })
	return hostOn(h.t, watchedStore{h.store, func(key store.Key, locked bool) {
		if key.Kind == kind && reads.Add(1) == 1 && assert.False(h.t, locked, "the work holds the write lock") {
			meanwhile()
		}
	}}), reads
}

func (h host) applyOnce(m manifest.Manifest) *manifest.Result {
	h.t.Helper()
	result, err := manifest.Apply(h.t.Context(), h.gw, actor(access.Admin), m, manifest.Options{})
	require.NoError(h.t, err)
	return result
}

func (h host) security(tenant string) *oversight.Admin {
	return h.gw.Oversight(access.Actor{Name: "security", Tenant: tenant, Roles: []access.Role{access.Security}}, tenant)
}

func (h host) overseen(tenant, name string) oversight.Tool {
	h.t.Helper()
	tools, _, err := h.security(tenant).Tools(h.t.Context(), oversight.Query{})
	require.NoError(h.t, err)
	for _, tool := range tools {
		if tool.Name == name {
			return tool
		}
	}
	require.FailNow(h.t, "there is no tool "+name)
	return oversight.Tool{}
}

// withdraw makes and revokes a key, and quarantines a tool. It returns a check that both hold.
func (h host) withdraw(tenant string) (check func()) {
	ctx, keys := h.t.Context(), h.gw.Admin(config, tenant).Keys("kiosk")
	key, secret, err := keys.Create(ctx, clientapp.Key{Name: "leaked"})
	require.NoError(h.t, err)
	_, err = h.gw.Authenticate(ctx, tenant, secret)
	require.NoError(h.t, err)
	_, err = keys.Revoke(ctx, key.ID)
	require.NoError(h.t, err)
	require.NoError(h.t, h.security(tenant).SetOffline(ctx, h.overseen(tenant, "staff-renew").ID, "It renews any loan."))
	return func() {
		_, err := h.gw.Authenticate(ctx, tenant, secret)
		assert.Error(h.t, err)
		assert.True(h.t, h.overseen(tenant, "staff-renew").Quarantined)
	}
}

func TestARevocationAndAQuarantineGoThroughWhileAManifestIsAtWork(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, h host) {
		ctx := t.Context()
		for _, c := range []struct {
			tenant, heldAt string
			work           func(*mcpgov.Gateway, manifest.Manifest) error
			want           string
		}{
			{"plan", "api", func(gw *mcpgov.Gateway, m manifest.Manifest) error {
				_, err := manifest.Plan(ctx, gw, config, m, manifest.Options{Prune: true})
				return err
			}, "full"},
			{"export", "toolset", func(gw *mcpgov.Gateway, m manifest.Manifest) error {
				_, err := manifest.Export(ctx, gw, config, m.Tenant)
				return err
			}, "full"},
			{"estimate", "stamp", func(gw *mcpgov.Gateway, m manifest.Manifest) error {
				_, err := gw.Costs(ctx, config, m.Tenant, m.Toolsets[0].Toolset)
				return err
			}, "full"},
			{"apply", "api", func(gw *mcpgov.Gateway, m manifest.Manifest) error {
				_, err := manifest.Apply(ctx, gw, config, m, manifest.Options{Prune: true})
				return err
			}, "structure"},
			{"sync", "api", func(gw *mcpgov.Gateway, m manifest.Manifest) error {
				_, err := manifest.Sync(ctx, gw, config, m)
				return err
			}, "structure"},
		} {
			other := c.tenant + "-other"
			h.start(riverside(t, "tenant: riverside", "tenant: "+c.tenant), riverside(t, "tenant: riverside", "tenant: "+other))
			var checks []func()
			replica, _ := h.held(c.heldAt, func() { checks = append(checks, h.withdraw(c.tenant), h.withdraw(other)) })
			require.NoError(t, c.work(replica.gw, riverside(t, "tenant: riverside", "tenant: "+c.tenant, "discovery: full", "discovery: structure")))
			require.Len(t, checks, 2, c.tenant)
			for _, check := range checks {
				check()
			}
			assert.EqualValues(t, c.want, get(t, h.gw.Admin(config, c.tenant).Toolsets(), "staff").Discovery, c.tenant)
		}
	})
}

func TestAnApplyDoesNotStartAgainForAnUnrelatedChange(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, h host) {
		undisturbed, reads := h.held("api", func() {})
		undisturbed.applyOnce(riverside(t, "discovery: full", "discovery: lazy"))
		replica, disturbedReads := h.held("api", func() {
			h.withdraw("riverside")
			h.applyOnce(parse(t, "tenant: riverside\nclients: [{name: desk}]"))
		})
		replica.applyOnce(riverside(t))
		assert.Equal(t, reads.Load(), disturbedReads.Load())
		assert.EqualValues(t, "full", get(t, h.Toolsets(), "staff").Discovery)
		get(t, h.Clients(), "desk")
	})
}

func TestAnApplyKeepsWhatIsChangedMeanwhileAndItDoesNotState(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, h host) {
		replica, _ := h.held("api", func() {
			change(t, h.Clients(), "kiosk", func(c *clientapp.Client) { c.Active = new(false) })
			h.setRule("readPatron", "librarians")
		})
		result := replica.applyOnce(riverside(t, "every age use this screen., active: true", "all ages use it.", "discovery: full", "discovery: lazy"))

		kiosk, staff := get(t, h.Clients(), "kiosk"), get(t, h.Toolsets(), "staff")
		assert.Equal(t, "Readers of all ages use it.", kiosk.Prompt)
		assert.False(t, *kiosk.Active)
		assert.Equal(t, new("librarians"), staff.Mappings[0].Overrides["readPatron"].Policy)
		assert.Len(t, warnings(result, manifest.UnstatedRule), 1)
		assert.Equal(t, "~ tool staff-renew\n    discovery: \"full\" → \"lazy\"", changes(result, true), "the result is that of the attempt that committed")
	})
}

const deskToolset = "tenant: riverside\ntoolsets: [{name: desk, clients: [{client: bookmobile}], mappings: [{mapping: loans, target: loans, include: [renew]}]}]"

func TestAnApplyIsRefusedIfWhatItRefersToIsDeletedMeanwhile(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, h host) {
		replica, _ := h.held("api", func() { require.NoError(t, h.Clients().Delete(t.Context(), "bookmobile", 0)) })
		_, err := manifest.Apply(t.Context(), replica.gw, config, parse(t, deskToolset), manifest.Options{})
		assert.ErrorContains(t, err, `there is no client "bookmobile"`)
	})
}

func TestWhatAnApplyPublishesComesUnderAQuarantineThatIsSetMeanwhile(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, h host) {
		replica, _ := h.held("api", func() { h.withdraw("riverside") })
		replica.applyOnce(parse(t, deskToolset+"\ntargets: [{name: loans, url: 'https://moved.example/api'}]"))
		assert.True(t, h.overseen("riverside", "staff-renew").Quarantined)
		assert.True(t, h.overseen("riverside", "desk-renew").Quarantined)
	})
}

func TestAnApplyImportsADescriptionAfterAllIfItsMappingIsRepublishedMeanwhile(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, h host) {
		exported := h.export(config)
		replica, _ := h.held("source", func() {
			h.applyOnce(manifest.Manifest{Tenant: "riverside", Mappings: riverside(t, "maximum: 60", "maximum: 7").Mappings})
		})
		assert.Contains(t, changes(replica.applyOnce(riverside(t)), false), "source: republished")
		assert.Equal(t, exported, h.export(config))
	})
}

func TestTwoAppliesAtOnceEndAsIfOneHadFollowedTheOther(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, h host) {
		var first *manifest.Result
		replica, _ := h.held("api", func() { first = h.applyOnce(parse(t, deskToolset)) })
		second := replica.applyOnce(parse(t, deskToolset))
		assert.Equal(t, "+ toolset desk", changes(first, false))
		assert.Empty(t, second.Changes)

		var applies sync.WaitGroup
		for i := range 4 {
			m := parse(t, fmt.Sprintf("tenant: riverside\nclients: [{name: van}]\n"+
				"toolsets: [{name: van%d, clients: [{client: van}], mappings: [{mapping: loans, target: loans, include: [renew]}]}]", i))
			applies.Go(func() {
				_, err := manifest.Apply(t.Context(), h.gw, config, m, manifest.Options{})
				assert.NoError(t, err)
			})
		}
		applies.Wait()
		for i := range 4 {
			assert.Len(t, get(t, h.Toolsets(), fmt.Sprint("van", i)).Warnings, 3, "each overlaps with the others, on the one client")
		}
	})
}

func TestAStartLeavesAloneWhatSomeoneElseChangesWhileItRuns(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, h host) {
		replica, _ := h.held("api", h.tighten)
		assert.Equal(t, []string{"policy staff"}, replica.start(riverside(t, "[loans.view]", "[loans.read]", "12s", "5s")))
		assert.Equal(t, []string{"librarian"}, get(t, h.Policies(), "staff").Roles)
		assert.Contains(t, h.export(config), "timeout: 5s")
	})
}

func TestAStartDoesNotTakeAnothersObjectForItsOwnBecauseTheirCommitsCrossed(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, h host) {
		replica, _ := h.held("api", func() { h.start(parse(t, "tenant: riverside\npolicies: [{name: night}]")) })
		replica.applyOnce(parse(t, deskToolset+"\nclients: [{name: van, prompt: Theirs.}]"))
		assert.Equal(t, []string{"client van"}, h.start(parse(t, "tenant: riverside\nclients: [{name: van, prompt: Ours.}]")))
	})
}
