package manifest_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

var config = access.Actor{Name: "config", Tenant: access.All, Roles: []access.Role{access.Admin}}

// A host syncs manifests at each start. Its tenant's Admin is someone else.
type host struct {
	tenant
	store store.Store
}

func newHost(t *testing.T) host { return hostOn(t, memory.New()) }

func hostOn(t *testing.T, st store.Store) host {
	gw, err := mcpgov.New(mcpgov.Options{Store: st, Audit: memory.New(), Secrets: everySecret})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, gw.Close(context.Background())) })
	return host{tenant{gw.Admin(actor(access.Admin), "riverside"), t, gw}, st}
}

// start returns the objects that are left alone, as in "policy staff".
func (h host) start(manifests ...manifest.Manifest) (left []string) {
	h.t.Helper()
	results, err := manifest.Sync(h.t.Context(), h.gw, config, manifests...)
	require.NoError(h.t, err)
	for _, result := range results {
		for _, message := range warnings(result, manifest.LeftAlone) {
			left = append(left, strings.Join(regexp.MustCompile(`^The ([\w ]+) "(.*?)"`).FindStringSubmatch(message)[1:], " "))
		}
	}
	return left
}

func (h host) revision() store.Revision {
	revision, err := h.store.Revision(h.t.Context(), "riverside")
	require.NoError(h.t, err)
	return revision
}

func (h host) forgetHistory() {
	_, err := h.store.Update(h.t.Context(), "riverside", func(tx store.Tx) error {
		docs, err := tx.List("change", "", store.Page{})
		require.NotEmpty(h.t, docs)
		for _, doc := range docs {
			require.NoError(h.t, tx.Delete(doc.Key))
		}
		return err
	})
	require.NoError(h.t, err)
}

func get[T any](t *testing.T, c toolset.Collection[T], name string) T {
	t.Helper()
	v, err := c.Get(t.Context(), name)
	require.NoError(t, err)
	return v
}

func change[T any](t *testing.T, c toolset.Collection[T], name string, edit func(*T)) {
	t.Helper()
	v := get(t, c, name)
	edit(&v)
	_, err := c.Update(t.Context(), name, v)
	require.NoError(t, err)
}

func (h host) tighten() {
	change(h.t, h.Policies(), "staff", func(p *access.Policy) { p.Roles = []string{"librarian"} })
}

func (h host) rename(from, to string) {
	change(h.t, h.Policies(), from, func(p *access.Policy) { p.Name = to })
}

func (h host) setRule(endpoint, policy string) {
	change(h.t, h.Toolsets(), "staff", func(ts *toolset.Toolset) {
		o := ts.Mappings[0].Overrides[endpoint]
		o.Policy = &policy
		ts.Mappings[0].Overrides[endpoint] = o
	})
}

func TestAStartLeavesAloneWhatSomeoneElseHasChanged(t *testing.T) {
	for name, c := range map[string]struct {
		do   func(host)
		left []string
	}{
		"nothing":     {func(host) {}, nil},
		"an edit":     {host.tighten, []string{"policy staff"}},
		"an apply":    {func(h host) { h.apply(riverside(h.t, "12s", "3s"), manifest.Options{}) }, []string{"target loans"}},
		"a republish": {func(h host) { h.apply(riverside(h.t, "maximum: 60", "maximum: 7"), manifest.Options{}) }, []string{"mapping loans"}},
		"a deletion":  {func(h host) { require.NoError(h.t, h.Toolsets().Delete(h.t.Context(), "staff", 0)) }, []string{"toolset staff"}},
		"a rename":    {func(h host) { h.rename("staff", "desk") }, []string{"policy staff"}},
		"two renames": {func(h host) { h.rename("librarians", "b"); h.rename("b", "c") }, []string{"policy librarians"}},
		"renames of all that a toolset uses": {func(h host) {
			change(h.t, h.Targets(), "loans", func(v *mapping.Target) { v.Name = "t" })
			change(h.t, h.AuthProfiles(), "loans-login", func(v *mapping.AuthProfile) { v.Name = "a" })
			change(h.t, h.Mappings(), "loans", func(v *mapping.Mapping) { v.Name = "m" })
			change(h.t, h.Clients(), "kiosk", func(v *clientapp.Client) { v.Name = "c" })
		}, []string{"target loans", "auth profile loans-login", "mapping loans", "client kiosk"}},
		"a deactivation": {func(h host) {
			change(h.t, h.Clients(), "kiosk", func(c *clientapp.Client) { c.Active = new(false) })
			change(h.t, h.Clients(), "bookmobile", func(c *clientapp.Client) { c.Active = new(false) })
			change(h.t, h.Toolsets(), "staff", func(ts *toolset.Toolset) { ts.Status = toolset.Inactive })
		}, []string{"client kiosk", "client bookmobile", "toolset staff"}},
		"a tool's stated rule":   {func(h host) { h.setRule("renew", "staff") }, []string{"toolset staff"}},
		"a tool's unstated rule": {func(h host) { h.setRule("readPatron", "librarians") }, []string{"toolset staff"}},
	} {
		for first, publish := range map[string]func(host){
			"after a sync": func(h host) { h.start(riverside(h.t)) },
			"after an apply by the same actor": func(h host) {
				_, err := manifest.Apply(h.t.Context(), h.gw, config, riverside(h.t), manifest.Options{})
				require.NoError(h.t, err)
			},
		} {
			t.Run(name+" "+first, func(t *testing.T) {
				h := newHost(t)
				publish(h)
				c.do(h)
				want := h.export(config)
				assert.Equal(t, c.left, h.start(riverside(t)))
				h.forgetHistory()
				revision := h.revision()
				assert.Equal(t, c.left, h.start(riverside(t)))
				assert.Equal(t, revision, h.revision(), "a start that changes nothing writes nothing")
				assert.Equal(t, want, h.export(config))

				assert.Equal(t, c.left, h.start(riverside(t, "the library card", "a card", "{name: bookmobile}", "{name: bookmobile}\n  - {name: van}")))
				assert.Contains(t, h.export(config), "name: van")
				assert.Equal(t, !strings.Contains(strings.Join(c.left, ","), "toolset"), strings.Contains(h.export(config), "Ask for a card"))
			})
		}
	}
}

func TestAnObjectFollowsItsManifestAgainOnceTheTwoAreEqual(t *testing.T) {
	tight := []string{"[volunteer, librarian]", "[librarian]"}
	for name, handBack := range map[string]func(host) manifest.Manifest{
		"the manifest catches up": func(h host) manifest.Manifest { return riverside(h.t, tight...) },
		"an apply overwrites": func(h host) manifest.Manifest {
			change(h.t, h.Toolsets(), "staff", func(ts *toolset.Toolset) { ts.Title = "Ours" })
			require.NoError(h.t, h.Clients().Delete(h.t.Context(), "bookmobile", 0))
			m := riverside(h.t, "[readPatron, renew]", `["*"]`, "{payloadLog: false,", `{policy: "", payloadLog: false,`)
			require.Len(h.t, h.start(m), 3)
			h.apply(m, manifest.Options{})
			return m
		},
	} {
		h := newHost(t)
		h.start(riverside(t))
		h.tighten()
		require.NotEmpty(t, h.start(riverside(t)))
		assert.Empty(t, h.start(handBack(h)), name)
		assert.Empty(t, h.start(riverside(t, "[volunteer, librarian]", "[archivist]", "{name: bookmobile}", "{name: bookmobile, prompt: Hello.}")), name)
		assert.Equal(t, []string{"archivist"}, get(t, h.Policies(), "staff").Roles, name)
		assert.Equal(t, "Hello.", get(t, h.Clients(), "bookmobile").Prompt, name)
	}
}

func TestAStartDoesNotTakeOverWhatSomeoneElseHasMade(t *testing.T) {
	h := newHost(t)
	h.apply(parse(t, "{tenant: riverside, policies: [{name: staff, roles: [librarian]}]}"), manifest.Options{})
	assert.Equal(t, []string{"policy staff"}, h.start(riverside(t)))
	assert.Equal(t, []string{"librarian"}, get(t, h.Policies(), "staff").Roles)
}

func TestAReferenceStaysWithARenamedObjectWhoseNameIsReused(t *testing.T) {
	h := newHost(t)
	h.start(riverside(t))
	h.rename("staff", "desk")
	h.apply(parse(t, "{tenant: riverside, policies: [{name: staff}]}"), manifest.Options{})
	assert.Equal(t, []string{"policy staff"}, h.start(riverside(t)))
	assert.Equal(t, "desk", get(t, h.Toolsets(), "staff").Mappings[0].Policy)
}

func TestAManifestRenamesAtAStartOnlyWhatNobodyElseHasChanged(t *testing.T) {
	renaming := riverside(t, "{name: staff,", "{name: desk, renamedFrom: staff,", "policy: staff", "policy: desk")
	h := newHost(t)
	h.start(riverside(t))
	assert.Empty(t, h.start(renaming))
	assert.Empty(t, h.start(riverside(t)), "the former name is free")

	h = newHost(t)
	h.start(riverside(t))
	h.tighten()
	want := h.export(config)
	for range 2 {
		assert.Equal(t, []string{"policy desk"}, h.start(renaming))
		assert.Equal(t, want, h.export(config))
	}
}

func TestWhatIsLeftAloneDoesNotFailAStartButAFaultOfTheManifestDoes(t *testing.T) {
	h := newHost(t)
	h.start(riverside(t))
	require.NoError(t, h.Clients().Delete(t.Context(), "bookmobile", 0))
	assigning := riverside(t, "      - client: kiosk", "      - client: bookmobile\n      - client: kiosk", "12s", "3s")
	assert.Equal(t, []string{"client bookmobile", "toolset staff"}, h.start(assigning))
	assert.Contains(t, h.export(config), "timeout: 3s")

	revision := h.revision()
	_, err := manifest.Sync(t.Context(), h.gw, config, parse(t, "{tenant: riverside, clients: [{name: van}]}"), riverside(t, "policy: staff", "policy: staf"))
	var failed *manifest.SyncError
	require.ErrorAs(t, err, &failed)
	assert.Equal(t, 1, failed.Index)
	assert.ErrorContains(t, err, `no policy "staf"`)
	assert.Equal(t, revision, h.revision())

	_, err = manifest.Sync(t.Context(), h.gw, actor(access.Viewer), riverside(t))
	assert.ErrorIs(t, err, problem.ErrForbidden)
}

func TestOfTwoManifestsThatStateAnObjectTheLastDecides(t *testing.T) {
	h := newHost(t)
	manifests := []manifest.Manifest{
		riverside(t),
		parse(t, "{tenant: hillside, policies: [{name: staff}]}"),
		parse(t, "{tenant: riverside, policies: [{name: librarians, roles: [librarian, volunteer]}]}"),
	}
	for range 2 {
		assert.Empty(t, h.start(manifests...))
		assert.Len(t, get(t, h.Policies(), "librarians").Roles, 2)
	}
	change(t, h.Policies(), "librarians", func(p *access.Policy) { p.Roles = []string{"librarian"} }) // As the first has it.
	for range 2 {
		assert.Equal(t, []string{"policy librarians", "policy librarians"}, h.start(manifests...))
		assert.Len(t, get(t, h.Policies(), "librarians").Roles, 1)
	}
}

func TestReplicasThatStartTogetherLeaveTheSameAlone(t *testing.T) {
	h := newHost(t)
	h.start(riverside(t))
	h.tighten()
	revision, m := h.revision(), riverside(t, "12s", "3s")
	var replicas sync.WaitGroup
	for range 4 {
		replicas.Go(func() { assert.Equal(t, []string{"policy staff"}, h.start(m)) })
	}
	replicas.Wait()
	assert.Equal(t, revision+1, h.revision())
}

func TestAStartAsksNoServerThatSomeoneHasMovedAwayFrom(t *testing.T) {
	var asked atomic.Int64
	wiki := server.NewStreamableHTTPServer(server.NewMCPServer("wiki", "1", server.WithToolCapabilities(false)))
	old := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			asked.Add(1)
		}
		wiki.ServeHTTP(w, r)
	}))
	t.Cleanup(old.Close)
	moved := httptest.NewServer(wiki)
	t.Cleanup(moved.Close)
	manifests := []manifest.Manifest{
		parse(t, `{tenant: riverside, targets: [{name: wiki, url: "`+old.URL+`"}]}`),
		parse(t, `{tenant: riverside, mappings: [{name: wiki, source: {type: mcp, target: wiki}}]}`),
	}
	h := newHost(t)
	h.start(manifests...)
	require.Positive(t, asked.Swap(0))

	change(t, h.Targets(), "wiki", func(v *mapping.Target) { v.URL = moved.URL })
	assert.Equal(t, []string{"target wiki"}, h.start(manifests...))
	require.NoError(t, h.Targets().Delete(t.Context(), "wiki", 0))
	assert.Equal(t, []string{"target wiki", "mapping wiki"}, h.start(manifests...))
	require.NoError(t, h.Mappings().Delete(t.Context(), "wiki", 0))
	assert.Equal(t, []string{"target wiki", "mapping wiki"}, h.start(manifests...))
	assert.Zero(t, asked.Load())
}

func TestAStartKeepsWhatALaterVersionHasAddedToAnObject(t *testing.T) {
	h := newHost(t)
	h.start(riverside(t))
	eachPolicy := func(visit func(store.Tx, store.Document)) {
		_, err := h.store.Update(t.Context(), "riverside", func(tx store.Tx) error {
			docs, err := tx.List("policy", "", store.Page{})
			require.Len(t, docs, 2)
			for _, doc := range docs {
				visit(tx, doc)
			}
			return err
		})
		require.NoError(t, err)
	}
	eachPolicy(func(tx store.Tx, doc store.Document) {
		require.NoError(t, tx.Put(doc.Key, []byte(strings.Replace(string(doc.Data), `"roles"`, `"requireApproval":true,"roles"`, 1))))
	})
	for range 2 {
		assert.Contains(t, h.start(riverside(t, "[volunteer, librarian]", "[anyone]")), "policy staff")
		eachPolicy(func(_ store.Tx, doc store.Document) { assert.Contains(t, string(doc.Data), "requireApproval") })
	}
}
