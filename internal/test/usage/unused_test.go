package usage_test

import (
	"encoding/json"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/upstream"
)

const wikiListing = `{
	"tools": [
		{"name": "read", "inputSchema": {"type": "object"}},
		{"name": "write", "description": "Replace the text of a page.", "inputSchema": {"type": "object"}},
		{"name": "purge", "inputSchema": {"type": "object"}}],
	"prompts": [{"name": "summarise"}]}`

var platform = access.Actor{Name: "platform", Tenant: "acme", Roles: []access.Role{access.Admin}}

// A wiki is a gateway, in a synctest bubble, whose toolset "docs" gives one client all of the wikiListing.
type wiki struct {
	*mcpgov.Gateway
	t     *testing.T
	store *memory.Store
}

func testWiki(t *testing.T, test func(*testing.T, *wiki)) {
	synctest.Test(t, func(t *testing.T) {
		w := &wiki{t: t, store: memory.New()}
		w.start()
		defer func() { assert.NoError(t, w.Close(t.Context())) }()
		api, err := upstream.Import([]byte(wikiListing))
		require.NoError(t, err)
		ctx, admin := t.Context(), w.Admin(platform, "acme")
		w.ok(admin.Targets().Put(ctx, mapping.Target{Name: "wiki", URL: "https://wiki.invalid/mcp"}))
		w.ok(admin.Mappings().Put(ctx, mapping.Mapping{Name: "wiki", API: api}))
		w.ok(admin.Clients().Put(ctx, clientapp.Client{Name: "assistant"}))
		w.ok(admin.Toolsets().Put(ctx, toolset.Toolset{
			Name:     "docs",
			Mappings: []toolset.Binding{{Mapping: "wiki", Target: "wiki", Include: []string{"*"}}},
			Clients:  []toolset.Assignment{{Client: "assistant"}},
		}))
		test(t, w)
	})
}

func (w *wiki) ok(_ any, err error) { w.t.Helper(); require.NoError(w.t, err) }

func (w *wiki) start() {
	var err error
	w.Gateway, err = mcpgov.New(mcpgov.Options{Store: w.store, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(w.t, err)
}

// wait lets days pass. The gateway is stopped meanwhile, which spares it a tick for each minute.
func (w *wiki) wait(days int) {
	require.NoError(w.t, w.Close(w.t.Context()))
	time.Sleep(time.Duration(days) * 24 * time.Hour)
	w.start()
}

// call leaves a record of each tool. The arguments are wrong, so nothing is sent.
func (w *wiki) call(tools ...string) {
	for _, tool := range tools {
		result, err := w.Call(w.t.Context(), access.Caller{Tenant: "acme", Client: "assistant"}, mcpgov.Request{Tool: tool, Arguments: json.RawMessage(`[]`)})
		require.NoError(w.t, err)
		require.Equal(w.t, payloadlog.OutcomeInvalid, result.Outcome)
	}
}

func (w *wiki) edit(change func(*toolset.Toolset)) {
	toolsets := w.Admin(platform, "acme").Toolsets()
	docs, err := toolsets.Get(w.t.Context(), "docs")
	require.NoError(w.t, err)
	change(&docs)
	w.ok(toolsets.Update(w.t.Context(), "docs", docs))
}

func (w *wiki) usage(name string) *mcpgov.ToolsetUsage {
	w.t.Helper()
	u, err := w.ToolsetUsage(w.t.Context(), platform, "acme", name)
	require.NoError(w.t, err)
	return u
}

func (w *wiki) unused() (names []string) {
	w.t.Helper()
	for _, tool := range w.usage("docs").Tools {
		if tool.Unused {
			names = append(names, tool.Name)
		}
	}
	return names
}

func TestAToolIsUnusedAfterThirtyDaysWithoutACall(t *testing.T) {
	testWiki(t, func(t *testing.T, w *wiki) {
		w.call("docs-read", "docs-write")
		w.wait(29)
		w.call("docs-read")
		early := w.usage("docs")
		assert.Nil(t, early.Unused)
		assert.Equal(t, []string{"docs-purge"}, early.Uncalled.Tools)

		w.wait(2)
		assert.Equal(t, []string{"docs-purge", "docs-write"}, w.unused(), "a prompt is no tool")
		assert.Nil(t, w.usage("docs").Uncalled)

		w.call("docs-write", "docs-purge")
		assert.Nil(t, w.usage("docs").Unused)
	})
}

func TestTheDraftSavesTheTokensThatItSaysAndLosesNoRule(t *testing.T) {
	testWiki(t, func(t *testing.T, w *wiki) {
		ctx, admin := t.Context(), w.Admin(platform, "acme")
		w.ok(admin.Policies().Put(ctx, access.Policy{Name: "editors", Roles: []string{"editor"}}))
		overrides := map[string]toolset.Override{"write": {Title: "Write", Policy: new("editors")}}
		w.edit(func(docs *toolset.Toolset) { docs.Mappings[0].Overrides = overrides })
		w.call("docs-read")
		w.wait(31)
		w.call("docs-read")
		tokens := func() int {
			docs, err := admin.Toolsets().Get(ctx, "docs")
			require.NoError(t, err)
			costs, err := w.Costs(ctx, platform, "acme", docs)
			require.NoError(t, err)
			return costs.Total.Tokens
		}

		before, trim := tokens(), w.usage("docs").Unused
		assert.Equal(t, before, tokens(), "a draft is not saved")
		saved, err := admin.Toolsets().Put(ctx, trim.Draft)
		require.NoError(t, err)
		assert.Equal(t, []string{"prompt:summarise", "read"}, saved.Mappings[0].Include)
		assert.Positive(t, trim.Tokens)
		assert.Equal(t, trim.Tokens, before-tokens())

		w.edit(func(docs *toolset.Toolset) { docs.Mappings[0].Include = []string{"*"} })
		_, err = admin.Toolsets().Put(ctx, trim.Draft)
		require.ErrorIs(t, err, problem.ErrStale)
		back, err := admin.Toolsets().Get(ctx, "docs")
		require.NoError(t, err)
		assert.Equal(t, overrides, back.Mappings[0].Overrides)
	})
}

func TestAToolIsNotUnusedUntilItHasBeenOnOfferForThirtyDays(t *testing.T) {
	for name, withdraw := range map[string]func(*toolset.Toolset){
		"left out":   func(docs *toolset.Toolset) { docs.Mappings[0].Include = []string{"read"} },
		"inactive":   func(docs *toolset.Toolset) { docs.Status = toolset.Inactive },
		"unassigned": func(docs *toolset.Toolset) { docs.Clients = nil },
	} {
		t.Run(name, func(t *testing.T) {
			testWiki(t, func(t *testing.T, w *wiki) {
				w.call("docs-read", "docs-write")
				w.edit(withdraw)
				w.wait(40)
				assert.NotContains(t, w.unused(), "docs-write")

				w.edit(func(docs *toolset.Toolset) {
					docs.Status, docs.Mappings[0].Include, docs.Clients = toolset.Active, []string{"*"}, []toolset.Assignment{{Client: "assistant"}}
				})
				for i := range 25 { // The change that matters is on the second page.
					w.edit(func(docs *toolset.Toolset) { docs.ResultLimit = 1000 + i })
				}
				w.wait(29)
				assert.NotContains(t, w.unused(), "docs-write")
				w.wait(2)
				assert.Contains(t, w.unused(), "docs-write")
			})
		})
	}
}

func TestANewToolsetOfAnOldTenantHasNoUnusedToolsAndARenamedOneKeepsIts(t *testing.T) {
	testWiki(t, func(t *testing.T, w *wiki) {
		w.call("docs-read")
		w.wait(40)
		w.call("docs-read")
		copied := w.usage("docs").Unused.Draft
		copied.Name, copied.Version = "copy", 0
		w.ok(w.Admin(platform, "acme").Toolsets().Create(t.Context(), copied))
		w.edit(func(docs *toolset.Toolset) { docs.Name = "manual" })

		assert.Nil(t, w.usage("copy").Unused)
		assert.Equal(t, []string{"manual-purge", "manual-write"}, w.usage("manual").Unused.Tools)
	})
}

func TestNoToolIsUnusedWhileTheCountDoesNotReachBackThirtyDays(t *testing.T) {
	testWiki(t, func(t *testing.T, w *wiki) {
		w.wait(90) // An earlier version may have deleted the records of this time.
		assert.Empty(t, w.unused())
		w.call("docs-read")
		w.wait(7)
		assert.Empty(t, w.unused())
	})
}

func TestAToolsetsUsageIsForThoseWhoMayReadItsRecords(t *testing.T) {
	testWiki(t, func(t *testing.T, w *wiki) {
		ask := func(role access.Role, manages, name string) error {
			actor := access.Actor{Name: "someone", Tenant: "acme", Roles: []access.Role{role}, Toolsets: []string{manages}}
			_, err := w.ToolsetUsage(t.Context(), actor, "acme", name)
			return err
		}
		assert.NoError(t, ask(access.Security, "", "docs"))
		assert.NoError(t, ask(access.Publisher, "docs", "docs"))
		assert.ErrorIs(t, ask(access.Publisher, "other", "docs"), problem.ErrForbidden)
		assert.ErrorIs(t, ask(access.Viewer, "docs", "docs"), problem.ErrForbidden)
		assert.ErrorIs(t, ask(access.Security, "", "missing"), problem.ErrNotFound)
	})
}
