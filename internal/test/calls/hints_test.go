package calls_test

import (
	"context"
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

var (
	onlyReads     = mapping.Hints{ReadOnly: true, Idempotent: true}
	mayDoAnything = mapping.Hints{Destructive: true}
	mayBeRepeated = mapping.Hints{Destructive: true, Idempotent: true}
)

func hints(c fixture.Client, tool string) mapping.Hints {
	a := c.Entry(tool).Annotations
	require.Len(c.T, a, 3)
	return mapping.Hints{ReadOnly: a["readOnlyHint"], Destructive: a["destructiveHint"], Idempotent: a["idempotentHint"]}
}

func TestAPostCountsAsDestructiveInEveryModeHoweverItWasStored(t *testing.T) {
	t.Parallel()
	for _, api := range []*mapping.API{fixture.CRMAPI(t), withoutOverrides(fixture.CRMAPI(t))} {
		f := newItemsFixture(t, api)
		for _, mode := range []discovery.Mode{discovery.Full, discovery.Structure, discovery.Lazy} {
			f.EditToolset(func(s *toolset.Toolset) { s.Discovery = mode })
			assert.Equal(t, mayDoAnything, hints(f.Client, "support-create"), mode)
		}
		f.EditToolset(func(s *toolset.Toolset) { s.Discovery = discovery.Search })
		described := f.CallTool(discovery.DescribeTools, `{"names":["support-create"]}`).Result.StructuredContent
		assert.Contains(t, string(described), `"destructiveHint":true`)
	}
}

func TestAFunctionWrittenAsALiteralCountsAsDestructive(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	require.NoError(t, f.Expose(t.Context(), fixture.Platform, fixture.Tenant, registry.Exposure{Name: "host", Clients: []string{"helpdesk"}}, registry.Function{
		Key: "wipe", Name: "wipe", Input: json.RawMessage(`{"type":"object"}`),
		Call: func(context.Context, json.RawMessage) (json.RawMessage, error) { return nil, context.DeadlineExceeded },
	}))
	assert.Equal(t, mayDoAnything, hints(f.Client, "wipe"))
	told := f.Fails("wipe", `{}`)
	assert.False(t, told.Retryable)
	assert.Contains(t, told.Message, "may have acted")
}

func TestAnOverrideCountsAsTheMethodForHintsAndRetries(t *testing.T) {
	t.Parallel()
	f := newItemsFixture(t, itemsAPI(t))
	for tool, want := range map[string]mapping.Hints{"search": onlyReads, "tunnel": mayDoAnything, "change": mayDoAnything, "purge": mayBeRepeated} {
		assert.Equal(t, want, hints(f.Client, "support-"+tool), tool)
	}
	f.Succeeds("support-tunnel", `{"id":"7"}`)
	f.CRM.Handle(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	assert.False(t, f.Fails("support-tunnel", `{"id":"7","_method":"DELETE"}`).Retryable)
	assert.Len(t, f.CRM.Received(), 2)

	f.SetRules("tunnel", mapping.Rules{Request: map[string]mapping.Field{"_method": {Hide: true}}})
	assert.Equal(t, onlyReads, hints(f.Client, "support-tunnel"))
}

func TestStatedHintsDecideTheListAndTheAdvice(t *testing.T) {
	t.Parallel()
	f, yes, no := fixture.New(t), new(true), new(false)
	f.CRM.Reply(http.StatusServiceUnavailable, "")
	for _, c := range []struct {
		key    string
		stated mapping.StatedHints
		want   mapping.Hints
	}{
		{"create", mapping.StatedHints{ReadOnly: yes}, onlyReads},
		{"create", mapping.StatedHints{Destructive: no}, mapping.Hints{}},
		{"create", mapping.StatedHints{Idempotent: yes}, mayBeRepeated},
		{"list", mapping.StatedHints{ReadOnly: no}, mayDoAnything},
		{"list", mapping.StatedHints{Destructive: yes}, mayDoAnything},
		{"list", mapping.StatedHints{Idempotent: no}, mapping.Hints{ReadOnly: true}},
	} {
		f.SetRules(c.key, mapping.Rules{Hints: c.stated})
		assert.Equal(t, c.want, hints(f.Client, "support-"+c.key), fixture.Encoded(t, c.stated))
		told := f.Fails("support-"+c.key, map[string]string{"create": `{"full_nm":"A"}`, "list": `{}`}[c.key])
		assert.Equal(t, []any{http.StatusServiceUnavailable, c.want == onlyReads}, []any{told.Status, told.Retryable}, fixture.Encoded(t, c.stated))
	}
}

func TestStatedHintsLapseWhenTheMethodChangesUntilTheyAreConfirmed(t *testing.T) {
	t.Parallel()
	for method, versions := range map[string][][]string{
		"PATCH":  {{"    post:\n      operationId: search", "    patch:\n      operationId: search", "header, required: true, schema: {enum: [GET]}", "header, schema: {}"}},
		"DELETE": {{"    post:\n      operationId: search", "    put:\n      operationId: other"}, {"enum: [GET]", "enum: [DELETE]"}},
	} {
		f := newItemsFixture(t, itemsAPI(t))
		m := mapping.Mapping{Name: "crm", Endpoints: map[string]mapping.Rules{"search": {Hints: mapping.StatedHints{ReadOnly: new(true)}}}}
		fixture.Put(t, f.Config.Mappings(), m)
		for _, edits := range versions {
			m.API = itemsAPI(t, edits...)
			fixture.Put(t, f.Config.Mappings(), m)
			fixture.Put(t, f.Config.Mappings(), m) // As a manifest does, at every start.
		}
		reselect(f)
		assert.False(t, hints(f.Client, "support-search").ReadOnly, method)
		stored, err := f.Config.Mappings().Get(t.Context(), "crm")
		require.NoError(t, err)
		assert.Contains(t, fixture.Encoded(t, stored.Flagged), "its hints were stated for GET")

		f.SetRules("search", mapping.Rules{Hints: mapping.StatedHints{ReadOnly: new(true), Method: method}})
		assert.Equal(t, onlyReads, hints(f.Client, "support-search"), method)
	}
}
