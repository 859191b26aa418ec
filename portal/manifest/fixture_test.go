package manifest_test

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/access/celrule"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
)

func actor(role access.Role, toolsets ...string) access.Actor {
	return access.Actor{Name: string(role), Tenant: "riverside", Roles: []access.Role{role}, Toolsets: toolsets}
}

// riverside loads the manifest in testdata, after replacing pairs of texts in it or its description.
func riverside(t *testing.T, edits ...string) manifest.Manifest {
	t.Helper()
	files, all := fstest.MapFS{}, ""
	for _, name := range []string{"riverside.yaml", "loans.yaml"} {
		text := sample(t, name)
		files[name], all = &fstest.MapFile{Data: []byte(strings.NewReplacer(edits...).Replace(text))}, all+text
	}
	for pair := range slices.Chunk(edits, 2) {
		require.Contains(t, all, pair[0])
	}
	manifests, err := manifest.Load(files, "riverside.yaml")
	require.NoError(t, err)
	return manifests[0]
}

func sample(t testing.TB, name string) string {
	data, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return string(data)
}

func parse(t *testing.T, text string) manifest.Manifest {
	t.Helper()
	manifests, err := manifest.Parse([]byte(text))
	require.NoError(t, err)
	return manifests[0]
}

func marshal(t *testing.T, m manifest.Manifest) string {
	t.Helper()
	data, err := manifest.Marshal(m)
	require.NoError(t, err)
	return string(data)
}

type tenant struct {
	*toolset.Admin
	t  *testing.T
	gw *mcpgov.Gateway
}

func newTenant(t *testing.T, manifests ...manifest.Manifest) tenant {
	gw, err := mcpgov.New(mcpgov.Options{Store: memory.New(), Conditions: celrule.New(), Secrets: everySecret})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, gw.Close(context.Background())) })
	w := tenant{gw.Admin(actor(access.Admin), "riverside"), t, gw}
	for _, m := range manifests {
		w.apply(m, manifest.Options{})
	}
	return w
}

// apply also holds every manifest to the package's promises: a plan stores nothing
// and foretells the apply, and a second apply changes nothing.
func (w tenant) apply(m manifest.Manifest, opts manifest.Options) *manifest.Result {
	w.t.Helper()
	ctx, admin, history := w.t.Context(), actor(access.Admin), w.history()
	planned, err := manifest.Plan(ctx, w.gw, admin, m, opts)
	require.NoError(w.t, err)
	require.Equal(w.t, history, w.history())
	applied, err := manifest.Apply(ctx, w.gw, admin, m, opts)
	require.NoError(w.t, err)
	require.Equal(w.t, planned, applied)
	require.Equal(w.t, len(applied.Changes) == 0, history == w.history())
	history = w.history()
	again, err := manifest.Apply(ctx, w.gw, admin, m, opts)
	require.NoError(w.t, err)
	require.Empty(w.t, again.Changes)
	require.Equal(w.t, history, w.history())
	return applied
}

func (w tenant) history() int {
	changes, _, err := w.History(w.t.Context(), store.Page{})
	require.NoError(w.t, err)
	return len(changes)
}

func (w tenant) export(as access.Actor) string {
	m, err := manifest.Export(w.t.Context(), w.gw, as, "riverside")
	require.NoError(w.t, err)
	return marshal(w.t, m)
}

// changes returns the text of the changes to tools, or of those to anything else.
func changes(r *manifest.Result, toTools bool) string {
	only := manifest.Result{Changes: slices.DeleteFunc(slices.Clone(r.Changes), func(c manifest.Change) bool { return (c.Kind == toolset.KindTool) != toTools })}
	text := strings.TrimSpace(only.String())
	return text[:max(0, strings.LastIndex(text, "\n"))]
}

func warnings(r *manifest.Result, kind toolset.WarningKind) (messages []string) {
	for _, w := range r.Warnings {
		if w.Kind == kind {
			messages = append(messages, w.Message)
		}
	}
	return messages
}

func everySecret(context.Context, string, string) (string, error) { return "the-lending-key", nil }
