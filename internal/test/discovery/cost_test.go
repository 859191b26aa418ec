package discovery_test

import (
	"encoding/json"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/discovery/tokens"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// byteCounter makes a token of every byte, and adds up all that it has counted.
type byteCounter struct{ counted *atomic.Int64 }

func (byteCounter) Name() string { return "bytes" }

func (b byteCounter) Count(text []byte) int {
	b.counted.Add(int64(len(text)))
	return len(text)
}

func draftCosts(r *fixture.Replica, draft toolset.Toolset) *mcpgov.Costs {
	r.T.Helper()
	viewer := access.Actor{Name: "reader", Tenant: fixture.Tenant, Roles: []access.Role{access.Viewer}}
	costs, err := r.Costs(r.T.Context(), viewer, fixture.Tenant, draft)
	require.NoError(r.T, err)
	return costs
}

// onTheWire counts the entries that the client is sent, by name.
func onTheWire(f *fixture.Fixture) (byName map[string]int, total int) {
	var list struct {
		Result struct{ Tools []json.RawMessage }
	}
	a := f.Ask("tools/list")
	require.NoError(f.T, json.Unmarshal([]byte(a.Body), &list))
	byName = map[string]int{}
	for i, entry := range list.Result.Tools {
		n := txn.Of(f.Config).Tokenizer.Count(entry)
		byName[a.Result.Tools[i].Name], total = n, total+n
	}
	return byName, total
}

func TestADraftCostsWhatItsListDoesOnceSaved(t *testing.T) {
	t.Parallel()
	for _, tokenizer := range []discovery.Tokenizer{nil, tokens.New(), byteCounter{new(atomic.Int64)}} {
		f := fixture.NewWith(t, mcpgov.Options{Tokenizer: tokenizer})
		draftCosts(f.Replica, fixture.CRMToolset("support", toolset.AllEndpoints)) // What is remembered of this must not outlive the rules.
		f.SetRules("get", mapping.Rules{Description: `Zoë's <b>"record"</b> & 顧客.`, Request: map[string]mapping.Field{"cust_no": {As: "theNumberOfTheCustomer"}}})
		for _, overrides := range []map[string]toolset.Override{
			nil,
			{"get": {Discovery: discovery.Lazy, Name: "look_up", Title: "Look up…"}},
			{"get": {Discovery: discovery.Search}, "list": {Discovery: discovery.Lazy}},
		} {
			for _, outputSchema := range []bool{false, true} {
				for _, mode := range discovery.Modes() {
					draft := fixture.CRMToolset("support", toolset.AllEndpoints)
					draft.OutputSchema, draft.Mappings[0].Overrides = outputSchema, overrides
					foretold := draftCosts(f.Replica, draft).Total.Modes[mode]
					draft.Discovery = mode
					costs := draftCosts(f.Replica, draft)

					fixture.Put(t, f.Config.Toolsets(), draft)
					listed, total := onTheWire(f)
					assert.Equal(t, total, costs.Total.Tokens, "%s %s", costs.Tokenizer, mode)
					assert.Len(t, listed, costs.Listed)
					require.Len(t, costs.Tools, 3)
					for _, tool := range costs.Tools {
						assert.Equal(t, listed[tool.Name], tool.Tokens, tool.Name)
					}
					if overrides == nil {
						assert.Equal(t, total, foretold, mode)
					}
				}
			}
		}
	}
}

func TestCostsSayHowTheyWereCounted(t *testing.T) {
	t.Parallel()
	estimated := draftCosts(fixture.New(t).Replica, fixture.CRMToolset("", "get"))
	assert.True(t, estimated.Estimated)
	assert.Equal(t, "estimate", estimated.Tokenizer)
	exact := draftCosts(fixture.NewWith(t, mcpgov.Options{Tokenizer: tokens.New()}).Replica, fixture.CRMToolset("", "get"))
	assert.False(t, exact.Estimated)
	assert.Equal(t, "o200k_base", exact.Tokenizer)
}

func TestAViewersCostsFollowAToolsOwnAuthProfileWithoutNamingIt(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	fixture.Put(t, f.Config.AuthProfiles(), mapping.AuthProfile{Name: "private", Type: mapping.APIKey, Header: "X-Crm-Key", Secret: "k", Targets: []string{"crm"}})
	draft := fixture.CRMToolset("support", toolset.AllEndpoints)
	without := draftCosts(f.Replica, draft).Total.Tokens
	f.Override("list", toolset.Override{Auth: new("private")})

	costs := draftCosts(f.Replica, draft)
	_, total := onTheWire(f)
	assert.Equal(t, total, costs.Total.Tokens)
	assert.Less(t, total, without, "the profile fills an argument")
	assert.NotContains(t, fixture.Encoded(t, costs), "private")

	draft.Mappings[0].Overrides = map[string]toolset.Override{"list": {Auth: new("")}}
	assert.Equal(t, without, draftCosts(f.Replica, draft).Total.Tokens)
}

func TestEditingADraftCountsNoSchemaAgain(t *testing.T) {
	t.Parallel()
	counter := byteCounter{new(atomic.Int64)}
	f := fixture.NewWith(t, mcpgov.Options{Tokenizer: counter})
	draftCosts(f.Replica, fixture.CRMToolset("support", toolset.AllEndpoints))
	counter.counted.Store(0)
	draft := fixture.CRMToolset("renamed", toolset.AllEndpoints)
	draft.Mappings[0].Overrides = map[string]toolset.Override{"get": {Description: "Another."}}
	costs := draftCosts(f.Replica, draft)
	assert.EqualValues(t, costs.Total.Modes[discovery.Lazy]+costs.Meta.Modes[discovery.Search], counter.counted.Load())
}

func TestCostsSeeAnotherReplicasWriteWhateverTheStaleness(t *testing.T) {
	t.Parallel()
	st := fixture.SQLiteFile(t)
	f, slow := fixture.NewWith(t, mcpgov.Options{Store: st()}), fixture.NewReplica(t, mcpgov.Options{Store: st(), MaxStaleness: time.Hour})
	before := draftCosts(slow, fixture.CRMToolset("support", "get")).Total.Tokens
	f.SetRules("get", mapping.Rules{Description: "A description that is a good deal longer than the one which the API came with, and so costs more."})
	assert.Greater(t, draftCosts(slow, fixture.CRMToolset("support", "get")).Total.Tokens, before)
}

func TestADraftWithNoToolsCostsNothingInAnyMode(t *testing.T) {
	t.Parallel()
	for _, draft := range []toolset.Toolset{{}, fixture.CRMToolset("support"), fixture.CRMToolset("support", "withdrawn")} {
		costs := draftCosts(fixture.New(t).Replica, draft)
		assert.JSONEq(t, `{"tokens":0,"modes":{"full":0,"structure":0,"lazy":0,"search":0}}`, fixture.Encoded(t, costs.Total))
		assert.Equal(t, "[]", fixture.Encoded(t, costs.Tools))
	}
}

func TestCostsRefuseWhatCannotBeCounted(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	for path, spoil := range map[string]func(*toolset.Toolset){
		"discovery":           func(s *toolset.Toolset) { s.Discovery = "idle" },
		"mappings[0].mapping": func(s *toolset.Toolset) { s.Mappings[0].Mapping = "erp" },
		"mappings[1].mapping": func(s *toolset.Toolset) { s.Mappings = append(s.Mappings, s.Mappings[0]) },
		"mappings[0].auth":    func(s *toolset.Toolset) { s.Mappings[0].Auth = "none" },
		"mappings[0].overrides.get.discovery": func(s *toolset.Toolset) {
			s.Mappings[0].Overrides = map[string]toolset.Override{"get": {Discovery: "idle"}}
		},
	} {
		draft := fixture.CRMToolset("support", "get")
		spoil(&draft)
		_, err := f.Costs(t.Context(), fixture.Platform, fixture.Tenant, draft)
		var problems problem.List
		require.ErrorAs(t, err, &problems, path)
		assert.Equal(t, path, problems[0].Path)
	}

	outsider := access.Actor{Name: "other", Tenant: "globex", Roles: []access.Role{access.Admin}}
	_, want := f.Admin(outsider, fixture.Tenant).Toolsets().Get(t.Context(), "support")
	_, err := f.Costs(t.Context(), outsider, fixture.Tenant, fixture.CRMToolset("support", "get"))
	require.Error(t, err)
	assert.Equal(t, want, err)
}
