package audit_test

import (
	"context"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

// An earlierStore is a host's, which has only the filters of the first release.
type earlierStore struct{ payloadlog.Store }

func (s earlierStore) Query(ctx context.Context, q payloadlog.Query) ([]payloadlog.Record, string, error) {
	return s.Store.Query(ctx, payloadlog.Query{
		Tenant: q.Tenant, Since: q.Since, Until: q.Until, Tool: q.Tool, Client: q.Client, Outcome: q.Outcome,
		ExecutionID: q.ExecutionID, CorrelationID: q.CorrelationID, PublisherIDs: q.PublisherIDs, After: q.After, Limit: q.Limit,
	})
}

// A searched log has calls that are known by one letter, which is their correlation ID.
type searched struct{ *fixture.Fixture }

func onEachAuditStore(t *testing.T, test func(*testing.T, searched)) {
	t.Run("a host's", func(t *testing.T) {
		test(t, searched{fixture.NewWith(t, mcpgov.Options{Audit: earlierStore{memory.New()}})})
	})
	fixture.OnEachStore(t, func(t *testing.T, open func() store.Store) {
		test(t, searched{fixture.NewWith(t, mcpgov.Options{Store: open()})})
	})
}

func (s searched) call(letters string, caller access.Caller, tool string) {
	caller.Tenant = fixture.Tenant
	for _, letter := range letters {
		_, _ = s.Call(s.T.Context(), caller, mcpgov.Request{Tool: tool, CorrelationID: string(letter)}) // A refusal is recorded too.
	}
}

// find returns the letters of the matching calls, in order. Pages of any size must be full, and give the same.
func (s searched) find(actor access.Actor, q payloadlog.Query) string {
	s.T.Helper()
	var answers []string
	for _, q.Limit = range []int{0, 1, 2} {
		var letters []byte
		for q.Tenant, q.After = fixture.Tenant, ""; ; {
			records, next, err := s.Audit(s.T.Context(), actor, q)
			require.NoError(s.T, err)
			for _, r := range records {
				letters = append(letters, r.CorrelationID...)
			}
			if q.After = next; next == "" {
				break
			}
			require.Len(s.T, records, q.Limit)
		}
		slices.Sort(letters)
		answers = append(answers, string(letters))
	}
	require.Len(s.T, slices.Compact(answers), 1)
	return answers[0]
}

func (s searched) byClient(name string) string {
	s.T.Helper()
	return s.find(fixture.Security, payloadlog.Query{Client: name})
}

func (s searched) rename(from, to string) {
	fixture.Edit(s.T, s.Config.Clients(), from, func(c *clientapp.Client) { c.Name = to })
}

func TestRecordsAreFoundBySubjectKeyToolsetAndOutcomes(t *testing.T) {
	t.Parallel()
	onEachAuditStore(t, func(t *testing.T, s searched) {
		fixture.Put(t, s.Config.Toolsets(), fixture.CRMToolset("sales", "list"))
		s.ExposeFunctions(fixture.Billing(), fixture.Constant("total", "7"))
		old, _ := s.NewKey(clientapp.Key{Name: "the server's"})
		rotated, _ := s.NewKey(clientapp.Key{Name: "the server's"})
		laptop, _ := s.NewKey(clientapp.Key{Name: "laptop"})
		s.call("a", access.Caller{KeyID: old.ID, Subject: "ann"}, "support-list")
		s.call("b", access.Caller{KeyID: rotated.ID, Subject: "bob"}, "support-get")
		s.call("c", access.Caller{KeyID: laptop.ID, Subject: "ann"}, "sales-list")
		s.call("defgh", fixture.Helpdesk, "nothing")
		s.call("i", access.Caller{Client: "helpdesk", Subject: "ann"}, "total")
		require.NoError(t, s.Config.Keys("helpdesk").Delete(t.Context(), old.ID, 0))
		laptop.Name = "desktop"
		_, err := s.Config.Keys("helpdesk").Update(t.Context(), laptop)
		require.NoError(t, err)
		require.NoError(t, s.Config.Toolsets().Delete(t.Context(), "sales", 0))

		type outcomes = []payloadlog.Outcome
		for q, want := range map[*payloadlog.Query]string{
			{Subject: "ann"}: "aci", {Subject: "an"}: "",
			{Key: "the server's"}: "ab", {Key: "laptop"}: "c", {Key: "desktop"}: "c", {Key: old.ID}: "a", {Key: "none"}: "",
			{Toolset: "support"}: "ab", {Toolset: "sales"}: "c", {Toolset: "billing"}: "i", {Toolset: "none"}: "", {Toolset: "\x00"}: "",
			{Outcomes: outcomes{"ok", "invalid"}}: "abci", {Outcomes: outcomes{"invalid"}}: "b", {Outcome: "ok", Outcomes: outcomes{"invalid"}}: "",
			{Subject: "ann", Key: "the server's", Toolset: "support", Client: "helpdesk", Outcomes: outcomes{"ok", "failed"}}: "a",
		} {
			assert.Equal(t, want, s.find(fixture.Security, *q), "%+v", *q)
		}
		publisher := fixture.PublisherOf("support")
		assert.Equal(t, "a", s.find(publisher, payloadlog.Query{Subject: "ann"}))
		assert.Empty(t, s.find(publisher, payloadlog.Query{Toolset: "billing"}))

		_, _, err = s.Audit(t.Context(), fixture.Security, payloadlog.Query{Tenant: fixture.Tenant, Outcomes: outcomes{"ok", "fine"}})
		assert.ErrorAs(t, err, new(problem.List))
	})
}

func TestARenamedClientsEarlierCallsAreFoundAndAReusedNameMixesNone(t *testing.T) {
	t.Parallel()
	onEachAuditStore(t, func(t *testing.T, s searched) {
		s.call("ab", fixture.Helpdesk, "support-list")
		s.rename("helpdesk", "desk")
		s.call("c", access.Caller{Client: "desk"}, "support-list")
		assert.Equal(t, "abc", s.byClient("desk"))
		assert.Equal(t, "ab", s.byClient("helpdesk"), "an old link still finds what it did")

		fixture.Put(t, s.Config.Clients(), clientapp.Client{Name: "helpdesk"})
		s.call("defghij", fixture.Helpdesk, "support-list")
		s.rename("desk", "front")
		assert.Equal(t, "abc", s.byClient("front"))
		assert.Equal(t, "defghij", s.byClient("helpdesk"))

		s.rename("helpdesk", "retired")
		require.NoError(t, s.Config.Clients().Delete(t.Context(), "retired", 0))
		s.rename("front", "helpdesk")
		s.call("k", fixture.Helpdesk, "support-list")
		assert.Equal(t, "abck", s.byClient("helpdesk"))
		assert.Equal(t, "defghij", s.byClient("retired"))
		assert.Equal(t, "abcdefghijk", s.find(fixture.Security, payloadlog.Query{Clients: []string{"helpdesk", "retired"}}))
		assert.Empty(t, s.byClient("nobody"))
	})
}

func TestClientsAreToldApartThoughTheySwapNamesInOneRevision(t *testing.T) {
	t.Parallel()
	s := searched{fixture.New(t)}
	fixture.Put(t, s.Config.Clients(), clientapp.Client{Name: "sales"})
	s.call("a", fixture.Helpdesk, "support-list")
	s.call("b", access.Caller{Client: "sales"}, "support-list")
	require.NoError(t, s.Config.Atomically(t.Context(), func(tx *toolset.Admin) error {
		for _, names := range [][2]string{{"helpdesk", "spare"}, {"sales", "helpdesk"}, {"spare", "sales"}} {
			fixture.Edit(t, tx.Clients(), names[0], func(c *clientapp.Client) { c.Name = names[1] })
		}
		return nil
	}))
	s.call("c", fixture.Helpdesk, "support-list")
	assert.Equal(t, "a", s.byClient("sales"))
	assert.Equal(t, "bc", s.byClient("helpdesk"))
}

func TestRenamesAndKeysOfTheFirstReleaseAreFollowed(t *testing.T) {
	t.Parallel()
	st := memory.New()
	s := searched{fixture.NewWith(t, mcpgov.Options{Store: st})}
	key, _ := s.NewKey(clientapp.Key{Name: "laptop"})
	revision, err := st.Revision(t.Context(), fixture.Tenant)
	require.NoError(t, err)
	require.NoError(t, st.Append(t.Context(), []payloadlog.Record{
		{Tenant: fixture.Tenant, ExecutionID: "old", CorrelationID: "a", Time: time.Now(), Client: "helpdesk", KeyID: key.ID, Revision: int64(revision)},
	}))
	s.rename("helpdesk", "desk")
	s.rename("desk", "front")
	fixture.Put(t, s.Config.Clients(), clientapp.Client{Name: "helpdesk"})
	fixture.Rewrite(t, st, "change", `"kind":"client"`, func(change string) string { return objectID.ReplaceAllString(change, "") })

	assert.Equal(t, "a", s.byClient("front"))
	assert.Empty(t, s.byClient("helpdesk"))
	assert.Equal(t, "laptop", s.LastRecord().KeyName)
}

// objectID matches the member of a change that the first release did not write.
var objectID = regexp.MustCompile(`,"id":"[^"]+"`)
