package usage_test

import (
	"errors"
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/payloadlog/usage"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

func ask(t *testing.T, g *mcpgov.Gateway, actor access.Actor, q usage.Query) usage.Report {
	t.Helper()
	q.Tenant = fixture.Tenant
	report, err := g.Usage(t.Context(), actor, q)
	require.NoError(t, err)
	return report
}

// lines words each item as its name and its calls.
func lines(report usage.Report) (all []string) {
	for _, item := range report.Items {
		line := fmt.Sprint(item.Name, " ", item.Calls)
		if item.Client != "" {
			line = item.Client + "/" + line
		}
		if item.Removed {
			line += " removed"
		}
		all = append(all, line)
	}
	return all
}

func TestEachReplicaKnowsOfACallAtOnce(t *testing.T) {
	t.Parallel()
	fixture.OnEachStore(t, func(t *testing.T, open func() store.Store) {
		f, other := fixture.NewWith(t, mcpgov.Options{Store: open()}), fixture.NewReplica(t, mcpgov.Options{Store: open()})
		assert.Equal(t, []string{"support-create 0", "support-get 0", "support-list 0"}, lines(ask(t, f.Gateway, fixture.Security, usage.Query{})))

		f.Succeeds("support-get", `{"cust_no":"7"}`)
		assert.EqualValues(t, 1, ask(t, other.Gateway, fixture.Security, usage.Query{}).Total.Calls)
		other.Connect(f.Secret).Fails("support-get", `{}`)
		f.CRM.Reply(http.StatusInternalServerError, `{}`)
		f.Fails("support-get", `{"cust_no":"7"}`)

		report := ask(t, f.Gateway, fixture.Security, usage.Query{Sort: usage.SortCalls})
		require.Equal(t, []string{"support-get 3", "support-create 0", "support-list 0"}, lines(report))
		get := report.Items[0]
		assert.Equal(t, f.ToolID("support-get"), get.ID)
		assert.Equal(t, "support", get.Toolset)
		assert.Equal(t, map[payloadlog.Outcome]int64{"ok": 1, "invalid": 1, "failed": 1}, get.Outcomes)
		assert.EqualValues(t, 2, get.Failures)
		assert.WithinDuration(t, f.LastRecord().Time, get.LastUsed, time.Microsecond)
		assert.Positive(t, get.Latency.Max)
		assert.EqualValues(t, f.Records()[2].ResultSize, get.ResultSize.Total)
		assert.Equal(t, get.Figures, report.Total)
		assert.Zero(t, report.Items[1].LastUsed)
		assert.False(t, report.Incomplete)
	})
}

func TestEachRoleCountsOnlyTheRecordsThatItMayRead(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	fixture.Put(t, f.Config.Toolsets(), fixture.CRMToolset("sales", "list"))
	fixture.Put(t, f.Config.Clients(), clientapp.Client{Name: "stranger"})
	_, both := f.NewKey(clientapp.Key{Name: "both"})
	_, selling := f.NewKey(clientapp.Key{Name: "selling"})
	f.Connect(both).Succeeds("support-list", `{}`)
	f.Connect(both).Succeeds("sales-list", `{}`)
	f.Connect(selling).Succeeds("sales-list", `{}`)
	f.Connect(selling).CallTool("made-up", `{}`)
	publisher := fixture.PublisherOf("support")

	for _, test := range []struct {
		actor access.Actor
		query usage.Query
		want  []string
	}{
		{fixture.Security, usage.Query{By: usage.ByToolset}, []string{"(no toolset) 1", "sales 2", "support 1"}},
		{fixture.Security, usage.Query{By: usage.ByKey}, []string{"helpdesk/both 2", "helpdesk/selling 2"}},
		{fixture.Security, usage.Query{By: usage.ByClient, Toolset: "sales"}, []string{"helpdesk 2"}},
		{fixture.Security, usage.Query{Toolset: "sales"}, []string{"sales-list 2"}},
		{fixture.Platform, usage.Query{By: usage.ByKey}, []string{"helpdesk/ 0", "helpdesk/both 2", "helpdesk/selling 1"}},
		{publisher, usage.Query{}, []string{"support-create 0", "support-get 0", "support-list 1"}},
		{publisher, usage.Query{By: usage.ByClient}, []string{"helpdesk 1", "stranger 0"}},
		{publisher, usage.Query{By: usage.ByKey}, []string{"helpdesk/both 1"}},
		{publisher, usage.Query{By: usage.ByToolset}, []string{"support 1"}},
		{publisher, usage.Query{Toolset: "sales"}, nil},
		{publisher, usage.Query{Toolset: f.Records()[1].PublisherID}, nil},
		{publisher, usage.Query{Tool: f.ToolID("sales-list")}, nil},
		{fixture.PublisherOf("nothing"), usage.Query{}, nil},
	} {
		report := ask(t, f.Gateway, test.actor, test.query)
		assert.Equal(t, test.want, lines(report), "%s: %+v", test.actor.Name, test.query)
		var items, series int64
		for _, item := range report.Items {
			items += item.Calls
		}
		for _, point := range report.Series {
			series += point.Calls
		}
		assert.Equal(t, []int64{items, items}, []int64{report.Total.Calls, series}, "%s: %+v", test.actor.Name, test.query)
	}
	assert.WithinDuration(t, f.Records()[3].Time, ask(t, f.Gateway, publisher, usage.Query{By: usage.ByClient}).Items[0].LastUsed, time.Microsecond)

	for _, actor := range fixture.Outsiders() {
		_, err := f.Usage(t.Context(), actor, usage.Query{Tenant: fixture.Tenant})
		assert.ErrorIs(t, err, problem.ErrForbidden, actor)
	}
}

func TestFiguresFollowARenameAndNotAReusedName(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.Succeeds("support-list", `{}`)
	ask(t, f.Gateway, fixture.Security, usage.Query{})
	f.Succeeds("support-list", `{}`) // This is counted only after the changes.

	fixture.Edit(t, f.Config.Clients(), "helpdesk", func(c *clientapp.Client) { c.Name = "desk" })
	fixture.Put(t, f.Config.Clients(), clientapp.Client{Name: "helpdesk"})
	f.Override("list", toolset.Override{Name: "customers"})
	assert.Equal(t, []string{"desk 2", "helpdesk 0"}, lines(ask(t, f.Gateway, fixture.Security, usage.Query{By: usage.ByClient})))
	assert.Equal(t, "support-customers 2", lines(ask(t, f.Gateway, fixture.Security, usage.Query{Sort: usage.SortCalls}))[0])
}

func TestAToolsetsNameMeansWhatItDoesInTheAuditLog(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.Succeeds("support-list", `{}`)
	require.NoError(t, f.Config.Toolsets().Delete(t.Context(), "support", 0))
	fixture.Put(t, f.Config.Toolsets(), fixture.CRMToolset("support", "get"))
	f.Succeeds("support-get", `{"cust_no":"7"}`)
	for actor, want := range map[*access.Actor]int{new(fixture.Security): 2, new(fixture.PublisherOf("support")): 1} {
		records, _, err := f.Audit(t.Context(), *actor, payloadlog.Query{Tenant: fixture.Tenant, Toolset: "support"})
		require.NoError(t, err)
		assert.Len(t, records, want)
		assert.EqualValues(t, want, ask(t, f.Gateway, *actor, usage.Query{By: usage.ByClient, Toolset: "support"}).Total.Calls)
	}
}

func TestOnlyAnAdminSeesASecretInAKeysName(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	key, secret := f.NewKey(clientapp.Key{Name: "Bearer abcdefghijklmnopqrstuvwxyz0123456789"})
	f.Connect(secret).Succeeds("support-list", `{}`)
	q := usage.Query{By: usage.ByKey, Sort: usage.SortCalls}
	assert.Equal(t, key.Name, ask(t, f.Gateway, fixture.Platform, q).Items[0].Name)
	told := ask(t, f.Gateway, fixture.PublisherOf("support"), q).Items[0].Name
	assert.NotContains(t, told, "abcdef")
	assert.Equal(t, f.LastRecord().KeyName, told)
}

func TestWhatIsDeletedShowsWhileItHasCalls(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	_, secret := f.NewKey(clientapp.Key{Name: "laptop"})
	f.Connect(secret).Succeeds("support-list", `{}`)
	require.NoError(t, f.Config.Toolsets().Delete(t.Context(), "support", 0))
	require.NoError(t, f.Config.Clients().Delete(t.Context(), "helpdesk", 0))
	for by, want := range map[usage.Dimension]string{
		usage.ByTool: "support-list", usage.ByClient: "helpdesk", usage.ByKey: "helpdesk/laptop", usage.ByToolset: "(deleted)",
	} {
		assert.Equal(t, []string{want + " 1 removed"}, lines(ask(t, f.Gateway, fixture.Platform, usage.Query{By: by})))
		assert.Empty(t, ask(t, f.Gateway, fixture.Platform, usage.Query{By: by, Until: time.Now().Add(-2 * time.Hour)}).Items)
	}
}

func TestASearchIsNoCallOfAToolButCallToolIs(t *testing.T) {
	t.Parallel()
	f := fixture.NewSearch(t, mcpgov.Options{})
	f.CallTool("search_tools", `{"query":"customers"}`)
	f.CallTool("call_tool", `{"name":"support-list","arguments":{}}`)
	f.CallTool("one-name", `{}`)
	f.CallTool("another", `{}`)
	assert.Equal(t, []string{"(unknown tools) 2", "search_tools 1", "support-create 0", "support-get 0", "support-list 1"},
		lines(ask(t, f.Gateway, fixture.Security, usage.Query{})))
}

func TestRollupsOutliveTheRecords(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		b, began := fixture.NewBare(t, mcpgov.Options{AuditRetention: 20 * time.Second}), time.Now().UTC()
		synctest.Wait()
		b.CallAs("sales", "support-get")
		time.Sleep(50 * time.Second) // They are pruned before it is time to count them.
		records, _, err := b.Audit(t.Context(), fixture.Security, payloadlog.Query{Tenant: fixture.Tenant})
		require.NoError(t, err)
		require.Empty(t, records)

		report := ask(t, b.Gateway, fixture.Security, usage.Query{By: usage.ByKey})
		assert.Equal(t, []string{"sales/(no key) 1"}, lines(report))
		assert.Equal(t, began, report.FirstCall)
		assert.False(t, report.Incomplete)

		time.Sleep(time.Hour)
		since := ask(t, b.Gateway, fixture.Security, usage.Query{Tool: "support-get", Since: time.Now()})
		require.Equal(t, []string{"support-get 0"}, lines(since))
		assert.Equal(t, began, since.Items[0].LastUsed)
	})
}

func TestPagesHaveEachItemOnceInEveryOrder(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	for range 4 {
		_, secret := f.NewKey(clientapp.Key{Name: "alike"})
		f.Connect(secret).Succeeds("support-list", `{}`)
	}
	f.Fails("support-get", `{}`)
	for _, order := range []usage.Order{usage.SortName, usage.SortCalls, usage.SortFailures, usage.SortLatency, usage.SortSize, usage.SortLastUsed} {
		q := usage.Query{By: usage.ByKey, Sort: order}
		whole := ask(t, f.Gateway, fixture.Platform, q).Items
		require.Len(t, whole, 5)
		var paged []usage.Item
		for q.Limit = 2; len(paged) == 0 || q.After != ""; {
			page := ask(t, f.Gateway, fixture.Platform, q)
			paged, q.After = append(paged, page.Items...), page.Next
		}
		assert.Equal(t, whole, paged, order)
		assert.Equal(t, order == usage.SortLatency || order == usage.SortSize, whole[4].ID == f.Key.ID, order)
	}
}

func TestAStoreThatCannotCountSaysWhatItLacks(t *testing.T) {
	t.Parallel()
	f := fixture.NewWith(t, mcpgov.Options{Store: memory.New(), Audit: struct{ payloadlog.IntentStore }{memory.New()}})
	f.Succeeds("support-list", `{}`)
	_, err := f.Usage(t.Context(), fixture.Security, usage.Query{Tenant: fixture.Tenant})
	assert.ErrorIs(t, err, errors.ErrUnsupported)
	assert.ErrorContains(t, err, "payloadlog.OrderedStore")
}
