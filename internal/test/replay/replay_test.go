package replay_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// copies stores a record again, a second apart, going back from a time.
func copies(t testing.TB, audit payloadlog.Store, r payloadlog.Record, n int, latest time.Time) {
	records := make([]payloadlog.Record, n)
	for i := range records {
		records[i] = r
		records[i].Time = latest.Add(-time.Duration(i) * time.Second)
		records[i].ExecutionID = fmt.Sprint("copy-", records[i].Time.UnixNano())
	}
	require.NoError(t, audit.Append(t.Context(), records))
}

func TestAPlanReplaysTheCallsOfItsPeriodAndHasNoEffect(t *testing.T) {
	t.Parallel()
	fixture.OnEachStore(t, func(t *testing.T, open func() store.Store) {
		st := open()
		f := newCreating(t, mcpgov.Options{Store: st}, true)
		f.call(as("agent"), create(`{"full_nm":"Ana","credit":5}`))
		f.call(as("agent"), create(`{"full_nm":"Zebedee","credit":500}`))
		large := f.LastRecord()
		copies(t, st.(payloadlog.Store), large, 100, large.Time.Add(-time.Hour))
		copies(t, st.(payloadlog.Store), large, 3, large.Time.Add(-48*time.Hour))
		revision, err := st.Revision(t.Context(), fixture.Tenant)
		require.NoError(t, err)

		m := manifest.Manifest{Tenant: fixture.Tenant, Policies: []manifest.Policy{{Policy: access.Policy{Name: "rule", When: small}}}}
		plan, err := manifest.Plan(t.Context(), f.Gateway, fixture.Platform, m, manifest.Options{Replay: 24 * time.Hour})
		require.NoError(t, err)
		refused := counts{NewlyRefused: 101}
		assert.Equal(t, &mcpgov.Replay{
			Since: plan.Replay.Since, Calls: 102, ReplayCounts: refused,
			Tools: []mcpgov.ReplayGroup{{Name: "support-create", ReplayCounts: refused}}, Clients: []mcpgov.ReplayGroup{{Name: "helpdesk", ReplayCounts: refused}},
			Examples: []mcpgov.ReplayExample{{
				ExecutionID: large.ExecutionID, Time: large.Time, Tool: "support-create", Client: "helpdesk", Subject: "agent-1",
				Verdict: mcpgov.VerdictRefused, Reason: `the condition of policy "rule" is not met`,
			}},
		}, plan.Replay)
		assert.Contains(t, plan.String(), "102, of which 101 newly refused.\n    tool support-create: 101 newly refused\n")
		assert.NotEmpty(t, plan.Changes)

		after, err := st.Revision(t.Context(), fixture.Tenant)
		require.NoError(t, err)
		assert.Equal(t, revision, after)
		assert.Len(t, f.Records(), 105)
		assert.Len(t, f.CRM.Received(), 2)
		assert.Equal(t, mcpgov.VerdictAllowed, f.call(as("agent"), create(`{"full_nm":"Ana","credit":500}`)))
	})
}

func TestAReplaySpendsNoLimitAndLoosensNone(t *testing.T) {
	t.Parallel()
	f := newCreating(t, mcpgov.Options{}, true)
	concurrent := func(n int) change {
		return edit((*toolset.Admin).Targets, "crm", func(target *mapping.Target) { target.MaxConcurrent = n })
	}
	f.save(concurrent(2), edit((*toolset.Admin).Clients, "helpdesk", func(c *clientapp.Client) {
		c.RateLimit = clientapp.RateLimit{Calls: 3, Per: mapping.Duration(24 * time.Hour)}
	}))
	f.Succeeds("support-create", `{"full_nm":"Ana","tier":"gold"}`)
	for range 3 {
		assert.Equal(t, counts{NewlyHeld: 1}, f.try(concurrent(1), fields(map[string]mapping.Field{"code": {Hide: true}}), policy(access.Policy{Approval: &access.Approval{}})))
	}

	arrived, release := f.CRM.Hold()
	defer release()
	for _, client := range []fixture.Client{f.Client, f.Client} {
		fixture.Start(client.CallRequest("support-create", `{"full_nm":"Ana"}`))
		fixture.Receive(t, arrived)
	}
}

func TestAnActorIsReplayedOnlyTheCallsThatItMayRead(t *testing.T) {
	t.Parallel()
	f := newCRM(t, mcpgov.Options{})
	fixture.Put(t, f.Config.Toolsets(), fixture.CRMToolset("sales", "list"))
	f.save(only("list"))
	f.Succeeds("support-list", `{}`)
	f.Succeeds("sales-list", `{}`)
	f.CallTool("support-get", `{}`)
	f.CallTool("invented", `{}`)

	publisher := fixture.PublisherOf("sup*")
	fixture.Edit(t, f.Config.Mappings(), "crm", func(m *mapping.Mapping) { m.Publishers = []string{"*"} })
	fixture.Edit(t, f.Config.Targets(), "crm", func(target *mapping.Target) { target.Publishers = &[]string{"*"} })
	assert.Equal(t, 4, f.replayAs(fixture.Security).Calls)
	assert.Equal(t, 2, f.replayAs(fixture.Platform).Calls)
	assert.Equal(t, 0, f.replayAs(fixture.PublisherOf("other")).Calls)
	own := f.replayAs(publisher, only("get"))
	assert.Equal(t, 1, own.Calls)
	assert.Equal(t, counts{NewlyRefused: 1}, own.ReplayCounts)

	gained := f.replayAs(fixture.Platform, only("list", "get"))
	assert.Equal(t, counts{NewlyAllowed: 1}, gained.ReplayCounts)
	assert.Empty(t, gained.Examples, "the record of an unknown tool is for Security")

	viewer := access.Actor{Name: "viewer", Tenant: fixture.Tenant, Roles: []access.Role{access.Viewer}}
	stranger := access.Actor{Name: "stranger", Tenant: "globex", Roles: []access.Role{access.Admin, access.Security}}
	for _, actor := range []access.Actor{viewer, stranger} {
		_, err := f.Replay(t.Context(), actor, fixture.Tenant, lastDay, f.all(nil))
		assert.ErrorIs(t, err, problem.ErrForbidden, actor.Name)
	}
	_, err := f.Replay(t.Context(), publisher, fixture.Tenant, lastDay, func(a *toolset.Admin) error {
		return a.Toolsets().Delete(t.Context(), "sales", 0)
	})
	assert.ErrorIs(t, err, problem.ErrForbidden)
}

func TestAReplayNeedsAPeriodAndKeepsToItsLimit(t *testing.T) {
	t.Parallel()
	f := newCRM(t, mcpgov.Options{})
	for range 3 {
		f.call(as("agent"), list)
	}
	_, err := f.Replay(t.Context(), fixture.Platform, fixture.Tenant, mcpgov.ReplayOptions{}, f.all(nil))
	assert.ErrorAs(t, err, new(problem.List))
	for limit, limited := range map[int]bool{2: true, 3: false} {
		r, err := f.Replay(t.Context(), fixture.Platform, fixture.Tenant, mcpgov.ReplayOptions{Period: time.Hour, Limit: limit}, f.all([]change{needs("manager")}))
		require.NoError(t, err)
		assert.Equal(t, []any{limit, limit, limited}, []any{r.Calls, r.NewlyRefused, r.Limited})
	}
}

func TestANewTenantHasNothingToReplay(t *testing.T) {
	t.Parallel()
	f := newCRM(t, mcpgov.Options{})
	m := manifest.Manifest{Tenant: "globex", Clients: []manifest.Client{{Client: clientapp.Client{Name: "helpdesk"}}}}
	plan, err := manifest.Plan(t.Context(), f.Gateway, fixture.Platform, m, manifest.Options{Replay: time.Hour})
	require.NoError(t, err)
	assert.Contains(t, fixture.Encoded(t, plan.Replay), `"calls":0,"newlyRefused":0,"newlyAllowed":0,"newlyHeld":0,"undecidable":0,"tools":[],"clients":[],"examples":[]`)
}

// A watched store tells of each page that is read.
type watched struct {
	payloadlog.Store
	onPage func([]payloadlog.Record) error
}

func (s *watched) Query(ctx context.Context, q payloadlog.Query) ([]payloadlog.Record, string, error) {
	page, next, err := s.Store.Query(ctx, q)
	if err == nil && s.onPage != nil {
		err = s.onPage(page)
	}
	return page, next, err
}

func TestCallsAndChangesGoOnWhileAReplayReads(t *testing.T) {
	t.Parallel()
	st := fixture.SQLiteFile(t)()
	audit := &watched{Store: st}
	f := newCRM(t, mcpgov.Options{Store: st, Audit: audit})
	f.call(as("agent"), list)
	audit.onPage = func([]payloadlog.Record) error {
		assert.Equal(t, mcpgov.VerdictAllowed, f.call(as("agent"), list))
		f.save(needs("manager"))
		return nil
	}
	assert.Equal(t, counts{NewlyRefused: 1}, f.try(needs("auditor")))
}

func TestAReplayThatCannotReadEverythingFails(t *testing.T) {
	t.Parallel()
	audit := &watched{Store: memory.New()}
	f := newCRM(t, mcpgov.Options{Audit: audit})
	f.call(as("agent"), list)
	broken := errors.New("the disk is gone")
	audit.onPage = func([]payloadlog.Record) error { return broken }
	_, err := f.Replay(t.Context(), fixture.Platform, fixture.Tenant, lastDay, f.all(nil))
	assert.ErrorIs(t, err, broken)

	audit.onPage = func([]payloadlog.Record) error { panic(broken) }
	_, err = f.Replay(t.Context(), fixture.Platform, fixture.Tenant, lastDay, f.all(nil))
	assert.ErrorContains(t, err, "panicked")

	ctx, cancel := context.WithCancel(t.Context())
	audit.onPage = func([]payloadlog.Record) error { cancel(); return nil }
	_, err = f.Replay(ctx, fixture.Platform, fixture.Tenant, lastDay, f.all(nil))
	assert.ErrorIs(t, err, context.Canceled)
}

func TestLargePayloadsAreReadAFewAtATime(t *testing.T) {
	t.Parallel()
	audit := &watched{Store: memory.New()}
	f := newCRM(t, mcpgov.Options{Audit: audit})
	f.call(as("agent"), list)
	r := f.LastRecord()
	r.Request = &payloadlog.Payload{Text: strings.Repeat("a", 128<<10)}
	copies(t, audit, r, 150, r.Time)
	audit.onPage = func(page []payloadlog.Record) error {
		assert.LessOrEqual(t, len(page), 40)
		return nil
	}
	assert.Equal(t, 151, f.replayAs(fixture.Platform).Calls)
}

func TestAReplayThatStopsEarlyLeavesNoReadBehind(t *testing.T) {
	t.Parallel()
	audit := &stalling{Store: memory.New()}
	f := newCRM(t, mcpgov.Options{Audit: audit})
	f.call(as("agent"), list)
	copies(t, audit, f.LastRecord(), 100, f.LastRecord().Time)
	r, err := f.Replay(t.Context(), fixture.Platform, fixture.Tenant, mcpgov.ReplayOptions{Period: time.Hour, Limit: 5}, f.all(nil))
	require.NoError(t, err)
	assert.Equal(t, 5, r.Calls)
	assert.True(t, audit.ended)
}

// A stalling store gives no page but the first.
type stalling struct {
	payloadlog.Store
	ended bool
}

func (s *stalling) Query(ctx context.Context, q payloadlog.Query) ([]payloadlog.Record, string, error) {
	if q.After != "" {
		<-ctx.Done()
		s.ended = true
	}
	return s.Store.Query(ctx, q)
}
