package approvals_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/serve/approvals"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/oversight/approval"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestOnlyAnApproverOfTheRulesGroupsDecidesAndNeverTheirOwnCall(t *testing.T) {
	t.Parallel()
	g := newGated(t, access.Approval{Groups: []string{"finance", "board"}}, mcpgov.Options{})
	g.caller = access.Caller{Tenant: fixture.Tenant, Client: "helpdesk", Subject: "Ana@example.com"}
	id := g.waits(credit)
	finance := []string{"finance"}
	request, err := g.Approvals(approver("fay", finance...), fixture.Tenant).Get(t.Context(), id)
	require.NoError(t, err)
	for _, actor := range []access.Actor{
		{},
		{Name: "boss", Tenant: access.All, Roles: []access.Role{access.Admin, access.Security}, Groups: finance},
		{Name: "stranger", Tenant: "other", Roles: []access.Role{access.Approver}, Groups: finance},
		approver("bo"), approver("bo", "sales"), approver("ana@EXAMPLE.com", "finance"),
	} {
		inbox := g.Approvals(actor, fixture.Tenant)
		_, err := inbox.Approve(t.Context(), id, "")
		require.ErrorIs(t, err, problem.ErrForbidden, actor.Name)
		_, err = inbox.Deny(t.Context(), id, "no")
		require.ErrorIs(t, err, problem.ErrForbidden, actor.Name)
		if !strings.HasPrefix(actor.Name, "ana") {
			_, err = inbox.Get(t.Context(), id)
			require.ErrorIs(t, err, problem.ErrForbidden, actor.Name)
			page, _, _ := inbox.List(t.Context(), approval.Query{})
			assert.Empty(t, page, actor.Name)
		}
		if !actor.Has(access.Approver, fixture.Tenant) {
			_, err = inbox.Get(t.Context(), "unknown")
			require.ErrorIs(t, err, problem.ErrForbidden, actor.Name)
			require.ErrorIs(t, request.CheckReader(actor), problem.ErrForbidden, actor.Name)
		}
	}
	assert.Equal(t, id, g.waits(credit))
	g.inbox = g.Approvals(approver("bo", "board"), fixture.Tenant)
	g.approve(id)
	g.ends(payloadlog.OutcomeOK, credit)

	personal, _ := g.NewKey(clientapp.Key{Name: "Bo"})
	g.caller = access.Caller{Tenant: fixture.Tenant, KeyID: personal.ID}
	_, err = g.inbox.Approve(t.Context(), g.waits(credit), "")
	require.ErrorIs(t, err, problem.ErrForbidden)
}

func TestEachRuleThatHoldsNeedsItsApproval(t *testing.T) {
	t.Parallel()
	g := newGated(t, access.Approval{Groups: []string{"finance"}}, mcpgov.Options{})
	fixture.Put(t, g.Config.Policies(), access.Policy{Name: "legal", Approval: &access.Approval{Groups: []string{"legal"}}})
	fixture.Edit(t, g.Config.Mappings(), "crm", func(m *mapping.Mapping) { m.RequiredPolicy = "legal" })
	as := func(name string, groups ...string) { g.inbox = g.Approvals(approver(name, groups...), fixture.Tenant) }

	as("fay", "finance")
	id := g.approve(g.waits(credit))
	_, err := g.inbox.Approve(t.Context(), id, "")
	require.ErrorIs(t, err, approval.ErrNotPending)
	assert.Equal(t, id, g.waits(credit))
	as("leo", "legal")
	g.approve(id)
	g.ends(payloadlog.OutcomeOK, credit)
	assert.Equal(t, "approved by fay; approved by leo", g.LastRecord().Reason)

	as("both", "finance", "legal")
	g.approve(g.waits(credit))
	g.ends(payloadlog.OutcomeOK, credit)
}

func TestOfSimultaneousDecisionsOneCountsAndIsInTheHistory(t *testing.T) {
	t.Parallel()
	fixture.OnEachStore(t, func(t *testing.T, open func() store.Store) {
		g := newGated(t, access.Approval{}, mcpgov.Options{Store: open()})
		replicas, id := []*fixture.Replica{g.Replica, g.replica(open())}, g.waits(credit)
		errs := together(8, func(i int) (err error) {
			inbox := replicas[i%2].Approvals(approver(fmt.Sprint("approver-", i)), fixture.Tenant)
			if i < 4 {
				_, err = inbox.Approve(t.Context(), id, "checked")
			} else {
				_, err = inbox.Deny(t.Context(), id, "checked")
			}
			return err
		})
		winner := slices.Index(errs, nil)
		for _, err := range slices.Delete(errs, winner, winner+1) {
			require.ErrorIs(t, err, approval.ErrNotPending)
		}
		decisionsFor := func(actor access.Actor) []toolset.Change {
			changes, _, err := g.Admin(actor, fixture.Tenant).History(t.Context(), store.Page{})
			require.NoError(t, err)
			return slices.DeleteFunc(changes, func(c toolset.Change) bool { return c.Kind != toolset.KindApproval })
		}
		changes := decisionsFor(fixture.Security)
		require.Len(t, changes, 1)
		assert.Equal(t, []string{id, fmt.Sprint("approver-", winner)}, []string{changes[0].Name, changes[0].Actor})
		assert.Equal(t, winner < 4, changes[0].Action == toolset.ActionApprove)
		assert.Contains(t, string(changes[0].After), `"reason":"checked"`)
		assert.Equal(t, winner < 4, !g.call(credit).IsError())
		assert.Empty(t, decisionsFor(fixture.Outsiders()[1]))
	})
}

func TestARequestShowsWhoAsksForWhatAndHoldsNoSecret(t *testing.T) {
	t.Parallel()
	st, notified := memory.New(), make(chan approval.Request, 1)
	g := newGated(t, access.Approval{}, mcpgov.Options{Store: st, NotifyApproval: func(_ context.Context, r approval.Request) {
		notified <- r
		panic("a host's mistake")
	}})
	fixture.Put(t, g.Config.AuthProfiles(), mapping.AuthProfile{Name: "crm", Type: mapping.Bearer, Secret: "crm", Targets: []string{"crm"}})
	g.EditToolset(func(s *toolset.Toolset) { s.Mappings[0].Auth = "crm" })
	g.SetRules("create", mapping.Rules{Request: map[string]mapping.Field{"password": {As: "word"}, "tier": {Fixed: []byte(`"gold"`)}}})
	key, _ := g.NewKey(clientapp.Key{Name: "night shift"})
	g.caller.KeyID = key.ID

	const arguments = `{"word":"hunter2","full_nm":"<b>Ana</b>","code":"hunter3","credit":1.50}`
	r := g.request(g.waits(arguments))
	assert.Equal(t, []string{"helpdesk", "night shift", create, "support"}, []string{r.Client, r.KeyName, r.Tool, r.Publisher})
	assert.Equal(t, `{"code":"[REDACTED]","credit":1.50,"full_nm":"<b>Ana</b>","word":"[REDACTED]"}`, string(r.Arguments)) //nolint:testifylint // Its spelling matters.
	assert.Equal(t, g.CRM.URL+"/v2/customers", r.HTTP.URL)
	assert.JSONEq(t, `{"code":"[REDACTED]","credit":1.50,"full_nm":"<b>Ana</b>","password":"[REDACTED]","tier":"gold"}`, r.HTTP.Body)
	assert.Contains(t, r.HTTP.Header.Get("Authorization"), "[REDACTED]")
	assert.Equal(t, access.DefaultApprovalExpiry, r.ExpiresAt.Sub(r.CreatedAt))
	assert.Equal(t, r, fixture.Receive(t, notified))

	entries, err := st.Scan(t.Context(), fixture.Tenant, "", store.Page{})
	require.NoError(t, err)
	require.NotEmpty(t, entries)
	for _, entry := range entries {
		assert.NotContains(t, string(entry.Value), "hunter")
	}
	assert.NotEqual(t, r.ID, g.waits(strings.Replace(arguments, "hunter2", "hunter4", 1)), "a masked value is bound too")
}

func TestACallerCannotHideAnArgumentByRepeatingItAsASecret(t *testing.T) {
	t.Parallel()
	g := always(t)
	r := g.request(g.waits(`{"full_nm":"Mallory","password":"Mallory"}`))
	const shown = `{"full_nm":"Mallory","password":"[REDACTED]"}`
	assert.JSONEq(t, shown, string(r.Arguments))
	assert.JSONEq(t, shown, r.HTTP.Body)
}

func TestAClientCanHaveOnlySoManyRequestsWaiting(t *testing.T) {
	t.Parallel()
	fixture.OnEachStore(t, func(t *testing.T, open func() store.Store) {
		g := newGated(t, access.Approval{}, mcpgov.Options{Store: open()})
		replicas := []*fixture.Replica{g.Replica, g.replica(open())}
		user := func(n int) access.Caller {
			return access.Caller{Tenant: fixture.Tenant, Client: "helpdesk", Subject: fmt.Sprint("user-", n)}
		}
		// ask makes so many different calls, eight at a time, and returns how many wait.
		ask := func(calls int, caller func(i int) access.Caller) (waiting int) {
			for batch := range calls / 8 {
				for _, result := range together(8, func(i int) *mcpgov.Result {
					return callAs(replicas[i%2], caller(8*batch+i), create, creditOf(8*batch+i))
				}) {
					if result.Outcome == payloadlog.OutcomePending {
						waiting++
					} else {
						assert.Contains(t, result.Text, "too many requests already wait")
					}
				}
			}
			return waiting
		}
		assert.Equal(t, approvals.MaxPerCaller, ask(56, func(int) access.Caller { return g.caller }))
		assert.Equal(t, approvals.MaxPerClient-approvals.MaxPerCaller, ask(152, user))
		pending := listed(t, g.inbox, approval.Pending)
		assert.Len(t, pending, approvals.MaxPerClient)
		assert.Equal(t, pending, listed(t, g.inbox, ""))

		g.waits(creditOf(0))
		g.ends(payloadlog.OutcomeThrottled, credit)
		g.approve(g.waits(creditOf(0)))
		g.waits(credit)
		g.Revoke()
		g.caller = user(1000)
		g.waits(credit) // The revoked key's requests have made room.
	})
}

func TestARefusalForAFullQueueDoesNotReadItsRequestsAgain(t *testing.T) {
	inBubble(t, func(t *testing.T, g *gated, st *hookedStore, _ *atomic.Int32) {
		for i := range approvals.MaxPerCaller {
			g.waits(fmt.Sprintf(`{"n":%d}`, i))
		}
		g.ends(payloadlog.OutcomeThrottled, `{}`)
		st.loads.Store(0)
		g.ends(payloadlog.OutcomeThrottled, `{}`)
		assert.EqualValues(t, 2, st.loads.Load())
		time.Sleep(time.Hour)
		g.waits(`{}`)
	})
}

func TestAnInboxSpansTheActorsTenantsNewestFirst(t *testing.T) {
	t.Parallel()
	g := always(t)
	other := g.Admin(fixture.Platform, "other")
	fixture.Put(t, other.Clients(), clientapp.Client{Name: "helpdesk"})
	fixture.Put(t, other.Policies(), access.Policy{Name: "credits", Approval: &access.Approval{}})
	exposure := fixture.Billing()
	exposure.Policy = "credits"
	require.NoError(t, g.Expose(t.Context(), fixture.Platform, "other", exposure, fixture.Constant("pay", "paid")))
	var all, own []string
	for i := range 9 {
		own = append(own, g.waits(creditOf(i)))
		all = append(all, own[i], callAs(g.Replica, access.Caller{Tenant: "other", Client: "helpdesk", Subject: fmt.Sprint(i)}, "pay", `{}`).ApprovalID)
	}
	slices.Reverse(all)
	slices.Reverse(own)
	everywhere := approver("maria")
	everywhere.Tenant = access.All
	for _, status := range []approval.Status{"", approval.Pending} {
		assert.Equal(t, all, listed(t, g.Approvals(everywhere, access.All), status))
		assert.Equal(t, own, listed(t, g.Approvals(approver("maria"), access.All), status))
	}
	for _, id := range []string{all[0], "", "../queue", strings.ToUpper(own[0])} {
		_, err := g.inbox.Approve(t.Context(), id, "")
		require.ErrorIs(t, err, problem.ErrNotFound, id)
	}
	for _, q := range []approval.Query{{Status: "open"}, {After: "x"}} {
		_, _, err := g.inbox.List(t.Context(), q)
		require.ErrorAs(t, err, new(problem.List))
	}
	for _, reason := range []string{" ", strings.Repeat("x", approval.MaxReason+1)} {
		_, err := g.inbox.Deny(t.Context(), own[0], reason)
		require.ErrorAs(t, err, new(problem.List))
	}
}
