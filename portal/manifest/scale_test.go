package manifest_test

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/company"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset"
)

func companyOf(percent int) company.Company {
	return company.Company{Tenant: "riverside", Percent: percent, URL: "https://apis.example"}
}

// A cost is what some work asked of the store, and how often it allocated.
type cost struct {
	company.Counts
	allocations int
}

// allocations counts those of the whole process, so a test that uses it is not parallel.
func allocations(work func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return int(after.Mallocs - before.Mallocs)
}

// costsAt measures each kind of work in a company of the size. Some is on the whole tenant, and some on one object.
func costsAt(t *testing.T, percent int) (whole, single map[string]cost) {
	st, c := company.NewCountingStore(), companyOf(percent)
	h := hostOn(t, st)
	measure := func(work func()) (c cost) {
		c.Counts = st.Count(func() { c.allocations = allocations(work) })
		return c
	}
	apply := func(m manifest.Manifest, changes bool) cost {
		m.Tenant = c.Tenant
		return measure(func() { require.Equal(t, changes, len(h.applyOnce(m).Changes) > 0) })
	}
	m := c.Manifest()
	whole = map[string]cost{"first apply": apply(m, true), "second apply": apply(m, false), "export": measure(func() { h.export(config) })}
	m.Toolsets[1].Discovery = "lazy"
	whole["plan"] = measure(func() {
		_, err := manifest.Plan(t.Context(), h.gw, config, m, manifest.Options{Prune: true})
		require.NoError(t, err)
	})
	whole["apply of one change"] = apply(m, true)
	whole["sync"] = measure(func() { h.start(m) })

	m.Clients[0].Name, m.Clients[4].Active, m.Toolsets[4].Discovery = "new", new(false), "search"
	m.Targets[1].URL, m.AuthProfiles[1].Publishers, m.Policies[0].Scopes = "https://moved.example", []string{company.Toolset(3)}, []string{"read"}
	m.Mappings[0].Source.Text = strings.ReplaceAll(m.Mappings[0].Source.Text, "maxLength: 120", "maxLength: 100")
	return whole, map[string]cost{
		"nothing":         apply(manifest.Manifest{}, false),
		"a new client":    apply(manifest.Manifest{Clients: m.Clients[:1]}, true),
		"a client":        apply(manifest.Manifest{Clients: m.Clients[4:5]}, true),
		"a toolset":       apply(manifest.Manifest{Toolsets: m.Toolsets[4:5]}, true),
		"a target":        apply(manifest.Manifest{Targets: m.Targets[1:2]}, true),
		"a policy":        apply(manifest.Manifest{Policies: m.Policies[:1]}, true),
		"a mapping":       apply(manifest.Manifest{Mappings: m.Mappings[:1]}, true),
		"an auth profile": apply(manifest.Manifest{AuthProfiles: m.AuthProfiles[1:2]}, true),
	}
}

func TestAManifestCostsWhatItStatesAndAffects(t *testing.T) {
	smallWhole, smallSingle := costsAt(t, 2)
	largeWhole, largeSingle := costsAt(t, 20)
	atMost := func(times float64, small, large map[string]cost) {
		for name, s := range small {
			l := large[name]
			assert.LessOrEqual(t, float64(l.Reads), times*float64(s.Reads), "reads of %s", name)
			assert.LessOrEqual(t, float64(l.Bytes), times*float64(s.Bytes), "bytes of %s", name)
			assert.LessOrEqual(t, float64(l.allocations), times*float64(s.allocations)+1000, "allocations of %s", name)
		}
	}
	atMost(11, smallWhole, largeWhole)
	atMost(1.5, smallSingle, largeSingle)
	for _, name := range []string{"plan", "export", "second apply"} {
		assert.Zero(t, largeWhole[name].Updates, name)
	}
	assert.Equal(t, 1, largeWhole["first apply"].Updates)
	assert.Less(t, largeWhole["apply of one change"].allocations, largeWhole["first apply"].allocations/4)
}

func TestADescriptionThatIsPublishedAlreadyIsNotImportedAgain(t *testing.T) {
	m := manifest.Manifest{Tenant: "riverside", Mappings: companyOf(1).Manifest().Mappings[:1]}
	m.Mappings[0].Source.Text += "# Accepted: to accept an order, update it.\n"
	h := newHost(t)
	h.applyOnce(m)
	importing := allocations(func() {
		_, err := m.Mappings[0].Source.Import(t.Context(), h.gw, config, m.Tenant)
		require.NoError(t, err)
	})
	assert.Less(t, allocations(func() { h.applyOnce(m) }), importing/2)
}

func TestAManifestsWorkStopsOnceItsCallerHasGone(t *testing.T) {
	t.Parallel()
	h, m := newHost(t), companyOf(2).Manifest()
	h.start(m)
	for i := range m.Policies {
		m.Policies[i].Scopes = []string{"read"}
	}
	for name, work := range map[string]func(context.Context, host) error{
		"plan": func(ctx context.Context, h host) error {
			_, err := manifest.Plan(ctx, h.gw, config, m, manifest.Options{})
			return err
		},
		"export": func(ctx context.Context, h host) error {
			_, err := manifest.Export(ctx, h.gw, config, m.Tenant)
			return err
		},
	} {
		readsUntil := func(gone int) (reads int, err error) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			err = work(ctx, hostOn(t, watchedStore{neverCancelled{h.store}, func(store.Key, bool) {
				if reads++; reads == gone {
					cancel()
				}
			}}))
			return reads, err
		}
		all, err := readsUntil(0)
		require.NoError(t, err)
		for gone := 1; gone < all; gone += all / 8 {
			reads, err := readsUntil(gone)
			require.ErrorIs(t, err, context.Canceled, "%s, at read %d", name, gone)
			assert.Less(t, reads-gone, all/3, "%s, at read %d", name, gone)
		}
	}
}

// A neverCancelled store leaves it to the reader of a view to notice that its caller has gone.
type neverCancelled struct{ store.Store }

func (s neverCancelled) View(ctx context.Context, tenant string, fn func(store.ReadTx) error) error {
	return s.Store.View(context.WithoutCancel(ctx), tenant, fn)
}

// crowd returns a manifest of toolsets that all publish one endpoint, with the override.
func crowd(t *testing.T, toolsets int, override string) manifest.Manifest {
	var text strings.Builder
	for i := range toolsets {
		fmt.Fprintf(&text, "\n- {name: t%04d, mappings: [{mapping: loans, target: loans, policy: staff, include: [renew], overrides: {renew: %s}}]}", i, override)
	}
	return parse(t, "tenant: riverside\ntoolsets:"+text.String())
}

func TestAPlanListsSoManyWarningsOfEachKindAndCountsTheRest(t *testing.T) {
	t.Parallel()
	w, m := newTenant(t, riverside(t)), crowd(t, 200, "{}")
	for i := range m.Toolsets {
		m.Toolsets[i].Clients = []toolset.Assignment{{Client: "bookmobile"}}
	}
	m.Toolsets[199].Mappings[0].Overrides["renew"] = toolset.Override{Policy: new("librarians")}
	result, err := manifest.Apply(t.Context(), w.gw, config, m, manifest.Options{})
	require.NoError(t, err)

	stored, _, err := w.Toolsets().List(t.Context(), store.Page{})
	require.NoError(t, err)
	unlisted := map[toolset.WarningKind]int{}
	for _, set := range stored {
		for _, warning := range set.Warnings {
			unlisted[warning.Kind]++
		}
	}
	for _, warning := range result.Warnings {
		unlisted[warning.Kind] -= max(1, warning.More)
	}
	assert.Equal(t, map[toolset.WarningKind]int{toolset.Overlap: 0, toolset.TooManyTools: 0, manifest.WeakerPolicy: -1}, unlisted)
	assert.Len(t, result.Warnings, 2*101+1)
	assert.Contains(t, result.String(), "\nwarning: 100 more of the kind \"too-many-tools\", beyond the 100 that are listed.")
	assert.Less(t, len(result.String()), 100<<10)
}

func TestAChangeAmongManyToolsetsOfOneClientAndTargetCostsNoMoreThanAmongFewer(t *testing.T) {
	t.Parallel()
	among := func(toolsets int) (company.Counts, *manifest.Result) {
		st, m := company.NewCountingStore(), crowd(t, toolsets, "{}")
		for i := range m.Toolsets {
			m.Toolsets[i].Clients = []toolset.Assignment{{Client: "bookmobile"}}
		}
		h := hostOn(t, st)
		h.applyOnce(riverside(t))
		h.applyOnce(m)
		m.Toolsets, m.Targets = m.Toolsets[:1], riverside(t, "12s", "5s").Targets
		m.Toolsets[0].Mappings[0].Include = []string{"renew", "readPatron"}
		var result *manifest.Result
		return st.Count(func() { result = h.applyOnce(m) }), result
	}
	few, _ := among(50)
	many, result := among(100)
	const toCountItsTools = 2
	assert.LessOrEqual(t, many.Reads, few.Reads+50*toCountItsTools)
	assert.Contains(t, result.String(), "warning: 68 more toolsets share a client with one that changes, and were not examined.")
}

func TestARuleThatAPlanLoosensIsListedBeforeThoseThatWereLooseAlready(t *testing.T) {
	t.Parallel()
	h, m := newHost(t), crowd(t, 1002, "{policy: librarians}")
	h.applyOnce(riverside(t))
	h.applyOnce(manifest.Manifest{Tenant: m.Tenant, Toolsets: m.Toolsets[:1001]})
	result, err := manifest.Plan(t.Context(), h.gw, actor(access.Admin), m, manifest.Options{})
	require.NoError(t, err)
	weaker := warnings(result, manifest.WeakerPolicy)
	require.Len(t, weaker, 1001)
	assert.Contains(t, weaker[0], `Toolset "t1001"`)
	assert.Equal(t, 2, result.Warnings[1000].More)
}
