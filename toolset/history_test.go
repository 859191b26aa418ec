package toolset_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/admintest"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func history(t *testing.T, a *toolset.Admin, limit int) []toolset.Change {
	t.Helper()
	changes, _, err := a.History(t.Context(), store.Page{Limit: limit})
	require.NoError(t, err)
	return changes
}

func TestEveryChangeIsRecordedWithWhoWhenBeforeAndAfter(t *testing.T) {
	w, start := admintest.New(t), time.Now()
	first := admintest.Put(t, w.Policies(), access.Policy{Name: "p", Roles: []string{"a"}}).Version
	require.NoError(t, admintest.Err(w.Policies().Update(t.Context(), "p", access.Policy{Name: "q"})))
	require.NoError(t, w.Policies().Delete(t.Context(), "q", 0))

	changes := history(t, w.Admin, 3)
	for i := range changes {
		assert.WithinRange(t, changes[i].Time, start, time.Now())
		changes[i].Time = time.Time{}
	}
	p, q := fmt.Appendf(nil, `{"name":"p","roles":["a"],"version":%d}`, first), fmt.Appendf(nil, `{"name":"q","version":%d}`, first+1)
	assert.Equal(t, []toolset.Change{
		{Revision: first + 2, Actor: "admin", Action: "delete", Kind: "policy", Name: "q", Before: q},
		{Revision: first + 1, Actor: "admin", Action: "update", Kind: "policy", Name: "q", Before: p, After: q},
		{Revision: first, Actor: "admin", Action: "create", Kind: "policy", Name: "p", After: p},
	}, changes)
}

func TestHistoryKeepsNoFixedValueThatLooksLikeASecret(t *testing.T) {
	w := admintest.New(t)
	api := admintest.API("get GET /customers")
	api.Endpoints[0].Input = json.RawMessage(`{"type":"object","properties":{"api_key":{},"login":{},"region":{}}}`)
	fixed := map[string]mapping.Field{
		"api_key": {Fixed: json.RawMessage(`"hunter2"`)},
		"login":   {Fixed: json.RawMessage(`{"user":"svc","password":"hunter2"}`)},
		"region":  {Fixed: json.RawMessage(`"north"`)},
	}
	admintest.Put(t, w.Mappings(), mapping.Mapping{Name: "legacy", API: api, Endpoints: map[string]mapping.Rules{"get": {Request: fixed}}})
	assert.Equal(t, fixed, admintest.Get(t, w.Mappings(), "legacy").Endpoints["get"].Request)
	require.NoError(t, w.Mappings().Delete(t.Context(), "legacy", 0))

	for _, c := range history(t, w.Admin, 2) {
		recorded := string(c.Before) + string(c.After)
		assert.NotContains(t, recorded, "hunter2")
		assert.Contains(t, recorded, "north")
	}
}

func TestHistoryShowsKeysRulesAndQuarantinesOnlyToThoseWhoMaySeeThem(t *testing.T) {
	w, ctx := admintest.New(t), t.Context()
	w.Save("support", admintest.Bind("crm", "get"))
	since := int64(w.Revision())
	require.NoError(t, listErr(w.Keys("desk").Create(ctx, clientapp.Key{})))
	w.SetRules("support-get", registry.Rules{Policy: "leads"})
	require.NoError(t, w.Oversight.SetOffline(ctx, w.Row("support-get").ID, "leak"))
	require.NoError(t, w.Oversight.SetOnline(ctx, w.Row("support-get").ID))

	seen := func(actor access.Actor) (actions []string) {
		for _, c := range history(t, w.As(actor), 0) {
			if c.Revision > since {
				actions = append(actions, string(c.Action)+" "+string(c.Kind))
			}
		}
		return actions
	}
	assert.Empty(t, seen(admintest.Actor(access.Viewer)))
	assert.Empty(t, seen(admintest.Actor(access.Publisher, "sales")))
	assert.Equal(t, []string{"set-rules tool"}, seen(admintest.Actor(access.Publisher, "support")))
	assert.Equal(t, []string{"set-rules tool", "create key"}, seen(admintest.Actor(access.Admin)))
	assert.Equal(t, []string{"lift quarantine", "quarantine quarantine", "set-rules tool"}, seen(admintest.Actor(access.Security)))
}

func TestHistoryUsesTheExportedActionsAndKinds(t *testing.T) {
	w, ctx := admintest.New(t), t.Context()
	everything := admintest.Actor(access.Admin)
	everything.Roles = append(everything.Roles, access.Security)
	last := func(err error, action toolset.Action, kind toolset.Kind) {
		t.Helper()
		require.NoError(t, err)
		changes, _, err := w.As(everything).History(ctx, store.Page{Limit: 1})
		require.NoError(t, err)
		assert.Equal(t, action, changes[0].Action)
		assert.Equal(t, kind, changes[0].Kind)
	}
	w.Save("support", admintest.Bind("crm", "get"))
	id := w.Row("support-get").ID
	key, _, err := w.Keys("desk").Create(ctx, clientapp.Key{})
	last(err, toolset.ActionCreate, toolset.KindKey)
	last(admintest.Err(w.Keys("desk").Revoke(ctx, key.ID)), toolset.ActionRevoke, toolset.KindKey)
	last(w.Oversight.SetOffline(ctx, id, "leak"), toolset.ActionQuarantine, toolset.KindQuarantine)
	last(w.Oversight.SetOnline(ctx, id), toolset.ActionLift, toolset.KindQuarantine)
	last(w.Toolsets().Delete(ctx, "support", 0), toolset.ActionDelete, toolset.KindToolset)
	last(w.Oversight.ClearOrphan(ctx, id), toolset.ActionClear, toolset.KindTool)
}
