package changes_test

import (
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/toolset"
)

const (
	toolsChanged   = mcp.MethodNotificationToolsListChanged
	promptsChanged = mcp.MethodNotificationPromptsListChanged
)

func eachStream(t *testing.T, test func(t *testing.T, version string)) {
	for name, version := range map[string]string{"GET": fixture.Legacy, "subscription": fixture.Modern} {
		t.Run(name, func(t *testing.T) { test(t, version) })
	}
}

func TestEveryStreamHearsOfAChangeToItsListAndOfNoOther(t *testing.T) {
	t.Parallel()
	eachStream(t, func(t *testing.T, version string) {
		f := fixture.New(t)
		fixture.Put(t, f.Config.Toolsets(), fixture.CRMToolset("sales", "get"))
		c := f.Speaking(version)
		first, second, sales := c.Listen(), c.Listen(), c.Only("sales").Listen()

		f.Quarantine(f.ToolID("support-list"))
		assert.Equal(t, toolsChanged, fixture.Receive(t, first))
		assert.Equal(t, toolsChanged, fixture.Receive(t, second))

		fixture.Edit(t, f.Config.Toolsets(), "sales", func(s *toolset.Toolset) { s.Prompt = "Sell." })
		assert.Equal(t, promptsChanged, fixture.Receive(t, sales), "the quarantine was not its concern")
		assert.Equal(t, promptsChanged, fixture.Receive(t, first))

		f.ExposeFunctions(fixture.Billing(), fixture.Constant("refund", "done"))
		assert.Equal(t, toolsChanged, fixture.Receive(t, first))
	})
}

func TestAStreamHearsOfAChangeMadeAtAnotherReplica(t *testing.T) {
	t.Parallel()
	open := fixture.SQLiteFile(t)
	f := fixture.NewWith(t, mcpgov.Options{Store: open()})
	other := fixture.NewReplica(t, mcpgov.Options{Store: open(), MaxStaleness: time.Hour}).Connect(f.Secret)
	get, subscription := other.Listen(), other.Speaking(fixture.Modern).Listen()
	f.Quarantine(f.ToolID("support-list"))
	assert.Equal(t, toolsChanged, fixture.Receive(t, get))
	assert.Equal(t, toolsChanged, fixture.Receive(t, subscription))
	assert.NotContains(t, other.Names(), "support-list")
}

func TestAStreamEndsWhenItsKeyIsRevoked(t *testing.T) {
	t.Parallel()
	eachStream(t, func(t *testing.T, version string) {
		f := fixture.New(t)
		stream := f.Speaking(version).Listen()
		f.Revoke()
		assert.Empty(t, fixture.Receive(t, stream))
	})
}

func TestAStreamEndsWhenItsKeyExpires(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	stream := f.Listen()
	f.Key.ExpiresAt = time.Now().Add(200 * time.Millisecond)
	_, err := f.Config.Keys("helpdesk").Update(t.Context(), f.Key)
	require.NoError(t, err)
	assert.Empty(t, fixture.Receive(t, stream))
	assert.False(t, time.Now().Before(f.Key.ExpiresAt))
}
