package discovery_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

// A finding is a result of search_tools, with each group as "name:size".
type finding struct {
	tools, groups []string
	note, next    string
}

func search(c fixture.Client, arguments string) (f finding) {
	c.T.Helper()
	a := c.CallTool("search_tools", arguments)
	require.False(c.T, a.Result.IsError, a.Body)
	var result struct {
		Results []description
		Note    string
		Groups  []struct {
			Name  string
			Tools int
		}
		Provenance fixture.Provenance
	}
	require.NoError(c.T, json.Unmarshal(a.Result.StructuredContent, &result))
	require.NotNil(c.T, result.Results, "results is always a list")
	for _, r := range result.Results {
		f.tools = append(f.tools, r.Name)
	}
	for _, g := range result.Groups {
		f.groups = append(f.groups, fmt.Sprintf("%s:%d", g.Name, g.Tools))
	}
	f.note, f.next = result.Note, result.Provenance["next"]
	return f
}

// taggedAPI has an operation for each list of tags, with the keys op00, op01 and so on.
func taggedAPI(t *testing.T, tags ...string) *mapping.API {
	t.Helper()
	paths := make([]string, len(tags))
	for i, list := range tags {
		paths[i] = fmt.Sprintf(`"/%02[1]d":{"get":{"operationId":"op%02[1]d","tags":%[2]s,"responses":{}}}`, i, fixture.Encoded(t, strings.Fields(list)))
	}
	api, err := openapi.Import([]byte(`{"openapi":"3.0.0","info":{"title":"t","version":"1"},"paths":{` + strings.Join(paths, ",") + `}}`))
	require.NoError(t, err)
	return api
}

// publishTagged publishes a [taggedAPI] as a mapping and a toolset of one name.
func publishTagged(f *fixture.Fixture, name string, tags ...string) {
	f.T.Helper()
	fixture.Put(f.T, f.Config.Mappings(), mapping.Mapping{Name: name, API: taggedAPI(f.T, tags...)})
	set := fixture.CRMToolset(name, toolset.AllEndpoints)
	set.Mappings[0].Mapping, set.Discovery = name, discovery.Search
	fixture.Put(f.T, f.Config.Toolsets(), set)
}

func numbered(prefix string, n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprintf("%s%02d", prefix, i))
	}
	return names
}

func TestAModelCanBrowseGroupsAndThenTheirTools(t *testing.T) {
	t.Parallel()
	f := fixture.NewSearch(t, mcpgov.Options{})
	publishTagged(f, "shop", "Orders", "Orders refunds", "")
	f.ExposeFunctions(fixture.Billing(), fixture.Constant("invoice", "paper"))

	for _, nothing := range []string{`{}`, `{"query":" ","group":""}`, `{"query":null}`} {
		found := search(f.Client, nothing)
		assert.Equal(t, []string{"billing:1", "crm:3", "shop/Orders:2", "shop/other:1", "shop/refunds:1"}, found.groups)
		assert.Contains(t, found.note, "as group")
	}
	for group, want := range map[string][]string{
		"billing": {"invoice"}, "shop/Orders": {"shop-op00", "shop-op01"},
		"shop/other": {"shop-op02"}, "shop": numbered("shop-op", 3),
	} {
		assert.Equal(t, finding{tools: want}, search(f.Client, `{"group":"`+group+`"}`), group)
		assert.Equal(t, finding{tools: want}, search(f.Client, `{"group":" `+strings.ToLower(group)+`"}`), group)
	}
	assert.Equal(t, []string{"shop-op01"}, search(f.Client, `{"group":"shop/refunds","query":"shop"}`).tools)

	fixture.Edit(t, f.Config.Mappings(), "shop", func(m *mapping.Mapping) { m.API = taggedAPI(t, "carts", "carts", "Carts") })
	assert.Equal(t, []string{"shop/Carts:1", "shop/carts:2"}, search(f.Only("shop"), `{}`).groups, "a republish that changes only tags")
	assert.Equal(t, []string{"shop-op02"}, search(f.Client, `{"group":"shop/Carts"}`).tools)
}

func TestManyGroupsAreFoldedIntoMappingsAndPaged(t *testing.T) {
	t.Parallel()
	f := fixture.NewSearch(t, mcpgov.Options{})
	publishTagged(f, "many", numbered("tag", 60)...)
	publishTagged(f, "plain", make([]string, 60)...)
	assert.Equal(t, []string{"crm:3", "many:60", "plain:60"}, search(f.Client, `{}`).groups)

	tags := search(f.Client, `{"group":"many"}`)
	assert.Len(t, tags.groups, 50)
	rest := search(f.Client, tags.next)
	assert.Equal(t, "many/tag50:1", rest.groups[0])
	assert.Empty(t, rest.next)

	var tools []string
	for next := `{"group":"plain","limit":25}`; next != ""; {
		page := search(f.Client, next)
		tools, next = append(tools, page.tools...), page.next
	}
	assert.Equal(t, numbered("plain-op", 60), tools)
	for _, beyond := range []string{`{"group":"plain","offset":999999}`, `{"offset":3}`, `{"query":"plain","offset":60}`} {
		assert.Equal(t, finding{note: "The offset is past the end. Leave it out to start again."}, search(f.Client, beyond), beyond)
	}
	assert.Contains(t, search(f.Client, `{"group":"plain","query":"customer"}`).note, "leave group out")

	offered := search(f.Only("many"), `{"query":"zebra"}`)
	assert.Len(t, offered.groups, 25)
	assert.Contains(t, offered.note, "all 60 groups")
}

func TestGroupsCountOnlyWhatTheCallerMayUse(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	publishTagged(f, "shop", "", "", "orders", "layoffs")
	fixture.Put(t, f.Config.Policies(), access.Policy{Name: "leads", Roles: []string{"lead"}})
	fixture.Edit(t, f.Config.Toolsets(), "shop", func(s *toolset.Toolset) {
		s.Mappings[0].Overrides = map[string]toolset.Override{"op01": {Policy: new("leads")}, "op03": {Policy: new("leads")}}
	})
	c := f.Only("shop")
	assert.Equal(t, []string{"shop/orders:1", "shop/other:1"}, search(c, `{}`).groups)
	assert.Equal(t, c.Fails("search_tools", `{"group":"shop/nothing"}`).Faults, c.Fails("search_tools", `{"group":"shop/layoffs"}`).Faults)
	f.Quarantine(f.ToolID("shop-op02"))
	assert.Equal(t, []string{"shop:1"}, search(c, `{}`).groups, "nothing shows that other tools have tags")
}

type doubtfulRanker struct{}

func (doubtfulRanker) Rank(_ context.Context, q discovery.Query) ([]string, error) {
	if q.Text == "vague" {
		q.ReportWeak()
	}
	return []string{"shop-op01"}, nil
}

func TestAWeakSearchSaysSoAndOffersTheGroupsOfItsBestToolsFirst(t *testing.T) {
	t.Parallel()
	f := fixture.NewSearch(t, mcpgov.Options{Ranker: doubtfulRanker{}})
	publishTagged(f, "shop", "orders", "refunds")
	assert.Equal(t, finding{tools: []string{"shop-op01"}}, search(f.Client, `{"query":"precise"}`))

	weak := search(f.Client, `{"query":"vague"}`)
	assert.Equal(t, []string{"shop-op01"}, weak.tools)
	assert.Contains(t, weak.note, "only weakly")
	assert.Equal(t, []string{"shop/refunds:1", "crm:3", "shop/orders:1"}, weak.groups)
}

func TestASearchThatFindsNothingOffersTheGroups(t *testing.T) {
	t.Parallel()
	found := search(fixture.NewSearch(t, mcpgov.Options{}).Client, `{"query":"zebra"}`)
	assert.Contains(t, found.note, "No tool matches")
	assert.Equal(t, []string{"crm:3"}, found.groups)
}

// A flakyStore fails its views while it is down, but for those that confirm a snapshot.
type flakyStore struct {
	*memory.Store
	down atomic.Bool
}

func (s *flakyStore) View(ctx context.Context, tenant string, fn func(store.ReadTx) error) error {
	if s.down.Load() && store.ViewHintOf(ctx).Actor != "" {
		return errors.New("the store is down")
	}
	return s.Store.View(ctx, tenant, fn)
}

func TestTagsThatCouldNotBeReadAreReadByTheNextSearch(t *testing.T) {
	t.Parallel()
	st := &flakyStore{Store: memory.New()}
	f := fixture.NewWith(t, mcpgov.Options{Store: st})
	publishTagged(f, "shop", "orders")
	c := f.Only("shop")
	require.Equal(t, metaTools, c.Names())
	st.down.Store(true)
	c.Fails("search_tools", `{}`)
	st.down.Store(false)
	assert.Equal(t, []string{"shop/orders:1"}, search(c, `{}`).groups)
}

func TestKeywordsFindAToolAndAreShownToNoModel(t *testing.T) {
	t.Parallel()
	f := fixture.NewSearch(t, mcpgov.Options{})
	require.Empty(t, finds(f.Client, "onboarding"))
	f.Override("create", toolset.Override{Keywords: "onboard, new logo"})
	assert.Equal(t, []string{"support-create"}, finds(f.Client, "onboarding"))
	assert.NotContains(t, f.CallTool("search_tools", `{"group":"crm"}`).Body+f.CallTool("describe_tools", `{"names":["support-create"]}`).Body, "onboard")

	refund := fixture.Constant("refund", "money")
	refund.Keywords = "chargeback"
	f.ExposeFunctions(fixture.Billing(), refund)
	assert.Equal(t, []string{"refund"}, finds(f.Client, "chargeback"))
	refund.Keywords = discovery.Keywords(strings.Repeat("a,", 21))
	assert.ErrorContains(t, f.Expose(t.Context(), fixture.Platform, fixture.Tenant, fixture.Billing(), refund), "keywords: there are 21")
}
