package changes_test

import (
	"context"
	"iter"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

type yielded struct {
	mcpgov.Update
	err error
}

func (y yielded) names() (names []string) {
	for _, tool := range y.Tools {
		names = append(names, tool.Name)
	}
	return names
}

// follow runs a watch in the background. The channel closes when the watch ends.
func follow(watch iter.Seq2[mcpgov.Update, error]) <-chan yielded {
	updates := make(chan yielded, 16)
	go func() {
		defer close(updates)
		for update, err := range watch {
			updates <- yielded{update, err}
		}
	}()
	return updates
}

func endsWith(t *testing.T, updates <-chan yielded, want error) {
	t.Helper()
	assert.ErrorIs(t, fixture.Receive(t, updates).err, want)
	assert.Zero(t, fixture.Receive(t, updates), "nothing follows the error")
}

func TestWatchStartsWithTheListAndThenFollowsAnotherReplica(t *testing.T) {
	open := fixture.SQLiteFile(t)
	f := fixture.NewWith(t, mcpgov.Options{Store: open()})
	other := fixture.NewReplica(t, mcpgov.Options{Store: open(), MaxStaleness: time.Hour})
	caller, err := other.Authenticate(t.Context(), fixture.Tenant, f.Secret)
	require.NoError(t, err)
	tools, err := other.List(t.Context(), caller, "")
	require.NoError(t, err)
	prompt, err := other.Prompt(t.Context(), caller, "")
	require.NoError(t, err)

	updates := follow(other.Watch(t.Context(), caller, ""))
	assert.Equal(t, yielded{Update: mcpgov.Update{Tools: tools, Prompt: prompt, ToolsChanged: true, PromptChanged: true}}, fixture.Receive(t, updates))

	f.Quarantine(f.ToolID("support-list"))
	got := fixture.Receive(t, updates)
	assert.Equal(t, []string{"support-create", "support-get"}, got.names())
	assert.True(t, got.ToolsChanged && !got.PromptChanged)

	f.EditToolset(func(s *toolset.Toolset) { s.Prompt = "Be brief." })
	got = fixture.Receive(t, updates)
	assert.Contains(t, got.Prompt, "Be brief.")
	assert.Len(t, got.Tools, 2)
	assert.True(t, got.PromptChanged && !got.ToolsChanged)

	f.Revoke()
	endsWith(t, updates, mcpgov.ErrUnauthenticated)
}

func TestWatchIsSilentAboutChangesThatDoNotAffectItsCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := fixture.NewBare(t, mcpgov.Options{})
		watches := map[string]<-chan yielded{
			"another client":  follow(b.Watch(t.Context(), access.Caller{Tenant: fixture.Tenant, Client: "stranger"}, "")),
			"another toolset": follow(b.Watch(t.Context(), fixture.Helpdesk, "other")),
		}
		affected := follow(b.Watch(t.Context(), fixture.Helpdesk, "support"))
		fixture.Receive(t, affected)
		for name, updates := range watches {
			assert.Empty(t, fixture.Receive(t, updates).Tools, name)
		}

		fixture.Edit(t, b.Config.Toolsets(), "support", func(s *toolset.Toolset) { s.Mappings[0].Include = []string{"get"} })
		assert.Equal(t, []string{"support-get"}, fixture.Receive(t, affected).names())
		time.Sleep(time.Minute)
		for name, updates := range watches {
			assert.Empty(t, updates, name)
		}
	})
}

func TestChangesDuringTheLoopsBodyComeAsOneUpdate(t *testing.T) {
	f := fixture.New(t)
	next, stop := iter.Pull2(f.Watch(t.Context(), fixture.Helpdesk, ""))
	defer stop()
	_, err, _ := next()
	require.NoError(t, err)
	f.Quarantine(f.ToolID("support-list"))
	f.Quarantine(f.ToolID("support-create"))
	update, err, _ := next()
	require.NoError(t, err)
	assert.Equal(t, []string{"support-get"}, yielded{Update: update}.names())
}

func TestWatchWaitsOutAFailureOfTheStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		st, log := &fixture.FlakyStore{Store: memory.New()}, &fixture.LogBuffer{}
		onlyRevisions := struct{ store.Store }{st}
		g, err := mcpgov.New(mcpgov.Options{Store: onlyRevisions, Audit: st, Logger: slog.New(slog.NewTextHandler(log, nil))})
		require.NoError(t, err)
		defer func() { assert.NoError(t, g.Close(t.Context())) }()
		fixture.Put(t, g.Admin(fixture.Platform, fixture.Tenant).Clients(), clientapp.Client{Name: "helpdesk"})

		st.Down.Store(true)
		updates := follow(g.Watch(t.Context(), fixture.Helpdesk, ""))
		time.Sleep(time.Minute)
		require.Empty(t, updates)
		assert.Equal(t, 1, strings.Count(log.String(), "db.internal"))
		st.Down.Store(false)
		assert.True(t, fixture.Receive(t, updates).ToolsChanged)

		st.Down.Store(true)
		require.NoError(t, g.Expose(t.Context(), fixture.Platform, fixture.Tenant, fixture.Billing(), fixture.Constant("refund", "done")))
		time.Sleep(time.Minute)
		require.Empty(t, updates)
		st.Down.Store(false)
		assert.Equal(t, []string{"refund"}, fixture.Receive(t, updates).names())
	})
}

func TestWatchSaysWhyItEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := fixture.NewBare(t, mcpgov.Options{})
		started := func(ctx context.Context, caller access.Caller) <-chan yielded {
			updates := follow(b.Watch(ctx, caller, ""))
			require.NoError(t, fixture.Receive(t, updates).err)
			return updates
		}
		endsWith(t, follow(b.Watch(t.Context(), access.Caller{}, "")), mcpgov.ErrUnauthenticated)

		key, _, err := b.Config.Keys("helpdesk").Create(t.Context(), clientapp.Key{Name: "brief", ExpiresAt: time.Now().Add(time.Second)})
		require.NoError(t, err)
		endsWith(t, started(t.Context(), access.Caller{Tenant: fixture.Tenant, KeyID: key.ID}), mcpgov.ErrUnauthenticated)

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		endsWith(t, started(ctx, fixture.Helpdesk), context.DeadlineExceeded)

		updates := started(t.Context(), fixture.Helpdesk)
		require.NoError(t, b.Close(t.Context()))
		endsWith(t, updates, mcpgov.ErrUnavailable)
		endsWith(t, follow(b.Watch(t.Context(), fixture.Helpdesk, "")), mcpgov.ErrUnavailable)
	})
}
