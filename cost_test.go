package mcpgov_test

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
	"github.com/mcpgov/mcpgov/internal/backstage"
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

func (r *replica) costs(draft toolset.Toolset) *mcpgov.Costs {
	r.t.Helper()
	viewer := access.Actor{Name: "reader", Tenant: tenant, Roles: []access.Role{access.Viewer}}
	costs, err := r.Costs(r.t.Context(), viewer, tenant, draft)
	require.NoError(r.t, err)
	return costs
}

// onTheWire counts the entries that the client is sent, by name.
func (f *fixture) onTheWire() (byName map[string]int, total int) {
	var list struct {
		Result struct{ Tools []json.RawMessage }
	}
	a := f.ask("tools/list")
	require.NoError(f.t, json.Unmarshal([]byte(a.body), &list))
	byName = map[string]int{}
	for i, entry := range list.Result.Tools {
		n := backstage.Of(f.Gateway).Tokenizer.Count(entry)
		byName[a.Result.Tools[i].Name], total = n, total+n
	}
	return byName, total
}

func TestADraftCostsWhatItsListDoesOnceSaved(t *testing.T) {
	for _, tokenizer := range []discovery.Tokenizer{nil, tokens.New(), byteCounter{new(atomic.Int64)}} {
		f := newFixtureWith(t, mcpgov.Options{Tokenizer: tokenizer})
		f.costs(crmToolset("support", toolset.AllEndpoints)) // What is remembered of this must not outlive the rules.
		f.setRules("get", mapping.Rules{Description: `Zoë's <b>"record"</b> & 顧客.`, Request: map[string]mapping.Field{"cust_no": {As: "theNumberOfTheCustomer"}}})
		for _, overrides := range []map[string]toolset.Override{
			nil,
			{"get": {Discovery: discovery.Lazy, Name: "look_up", Title: "Look up…"}},
			{"get": {Discovery: discovery.Search}, "list": {Discovery: discovery.Lazy}},
		} {
			for _, outputSchema := range []bool{false, true} {
				for _, mode := range discovery.Modes() {
					draft := crmToolset("support", toolset.AllEndpoints)
					draft.OutputSchema, draft.Mappings[0].Overrides = outputSchema, overrides
					foretold := f.costs(draft).Total.Modes[mode]
					draft.Discovery = mode
					costs := f.costs(draft)

					put(t, f.admin.Toolsets(), draft)
					listed, total := f.onTheWire()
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
	estimated := newFixture(t).costs(crmToolset("", "get"))
	assert.True(t, estimated.Estimated)
	assert.Equal(t, "estimate", estimated.Tokenizer)
	exact := newFixtureWith(t, mcpgov.Options{Tokenizer: tokens.New()}).costs(crmToolset("", "get"))
	assert.False(t, exact.Estimated)
	assert.Equal(t, "o200k_base", exact.Tokenizer)
}

func TestAViewersCostsFollowAToolsOwnAuthProfileWithoutNamingIt(t *testing.T) {
	f := newFixture(t)
	put(t, f.admin.AuthProfiles(), mapping.AuthProfile{Name: "private", Type: mapping.APIKey, Header: "X-Crm-Key", Secret: "k", Targets: []string{"crm"}})
	draft := crmToolset("support", toolset.AllEndpoints)
	without := f.costs(draft).Total.Tokens
	f.override("list", toolset.Override{Auth: new("private")})

	costs := f.costs(draft)
	_, total := f.onTheWire()
	assert.Equal(t, total, costs.Total.Tokens)
	assert.Less(t, total, without, "the profile fills an argument")
	assert.NotContains(t, encoded(t, costs), "private")

	draft.Mappings[0].Overrides = map[string]toolset.Override{"list": {Auth: new("")}}
	assert.Equal(t, without, f.costs(draft).Total.Tokens)
}

func TestEditingADraftCountsNoSchemaAgain(t *testing.T) {
	counter := byteCounter{new(atomic.Int64)}
	f := newFixtureWith(t, mcpgov.Options{Tokenizer: counter})
	f.costs(crmToolset("support", toolset.AllEndpoints))
	counter.counted.Store(0)
	draft := crmToolset("renamed", toolset.AllEndpoints)
	draft.Mappings[0].Overrides = map[string]toolset.Override{"get": {Description: "Another."}}
	costs := f.costs(draft)
	assert.EqualValues(t, costs.Total.Modes[discovery.Lazy]+costs.Meta.Modes[discovery.Search], counter.counted.Load())
}

func TestCostsSeeAnotherReplicasWriteWhateverTheStaleness(t *testing.T) {
	st := sqliteFile(t)
	f, slow := newFixtureWith(t, mcpgov.Options{Store: st()}), newReplica(t, mcpgov.Options{Store: st(), MaxStaleness: time.Hour})
	before := slow.costs(crmToolset("support", "get")).Total.Tokens
	f.setRules("get", mapping.Rules{Description: "A description that is a good deal longer than the one which the API came with, and so costs more."})
	assert.Greater(t, slow.costs(crmToolset("support", "get")).Total.Tokens, before)
}

func TestADraftWithNoToolsCostsNothingInAnyMode(t *testing.T) {
	for _, draft := range []toolset.Toolset{{}, crmToolset("support"), crmToolset("support", "withdrawn")} {
		costs := newFixture(t).costs(draft)
		assert.JSONEq(t, `{"tokens":0,"modes":{"full":0,"structure":0,"lazy":0,"search":0}}`, encoded(t, costs.Total))
		assert.Equal(t, "[]", encoded(t, costs.Tools))
	}
}

func TestCostsRefuseWhatCannotBeCounted(t *testing.T) {
	f := newFixture(t)
	for path, spoil := range map[string]func(*toolset.Toolset){
		"discovery":           func(s *toolset.Toolset) { s.Discovery = "idle" },
		"mappings[0].mapping": func(s *toolset.Toolset) { s.Mappings[0].Mapping = "erp" },
		"mappings[1].mapping": func(s *toolset.Toolset) { s.Mappings = append(s.Mappings, s.Mappings[0]) },
		"mappings[0].auth":    func(s *toolset.Toolset) { s.Mappings[0].Auth = "none" },
		"mappings[0].overrides.get.discovery": func(s *toolset.Toolset) {
			s.Mappings[0].Overrides = map[string]toolset.Override{"get": {Discovery: "idle"}}
		},
	} {
		draft := crmToolset("support", "get")
		spoil(&draft)
		_, err := f.Costs(t.Context(), platform, tenant, draft)
		var problems problem.List
		require.ErrorAs(t, err, &problems, path)
		assert.Equal(t, path, problems[0].Path)
	}

	outsider := access.Actor{Name: "other", Tenant: "globex", Roles: []access.Role{access.Admin}}
	_, want := f.Admin(outsider, tenant).Toolsets().Get(t.Context(), "support")
	_, err := f.Costs(t.Context(), outsider, tenant, crmToolset("support", "get"))
	require.Error(t, err)
	assert.Equal(t, want, err)
}
