package mcpgov_test

import (
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/toolset"
)

const (
	toolsChanged   = mcp.MethodNotificationToolsListChanged
	promptsChanged = mcp.MethodNotificationPromptsListChanged
)

func eachStream(t *testing.T, test func(t *testing.T, version string)) {
	for name, version := range map[string]string{"GET": legacy, "subscription": modern} {
		t.Run(name, func(t *testing.T) { test(t, version) })
	}
}

func TestEveryStreamHearsOfAChangeToItsListAndOfNoOther(t *testing.T) {
	eachStream(t, func(t *testing.T, version string) {
		f := newFixture(t)
		put(t, f.admin.Toolsets(), crmToolset("sales", "get"))
		c := f.speaking(version)
		first, second, sales := c.listen(), c.listen(), c.only("sales").listen()

		f.quarantine(f.toolID("support-list"))
		assert.Equal(t, toolsChanged, receive(t, first))
		assert.Equal(t, toolsChanged, receive(t, second))

		edit(t, f.admin.Toolsets(), "sales", func(s *toolset.Toolset) { s.Prompt = "Sell." })
		assert.Equal(t, promptsChanged, receive(t, sales), "the quarantine was not its concern")
		assert.Equal(t, promptsChanged, receive(t, first))

		f.expose(billing(), constant("refund", "done"))
		assert.Equal(t, toolsChanged, receive(t, first))
	})
}

func TestAStreamHearsOfAChangeMadeAtAnotherReplica(t *testing.T) {
	open := sqliteFile(t)
	f := newFixtureWith(t, mcpgov.Options{Store: open()})
	other := newReplica(t, mcpgov.Options{Store: open(), MaxStaleness: time.Hour}).connect(f.secret)
	get, subscription := other.listen(), other.speaking(modern).listen()
	f.quarantine(f.toolID("support-list"))
	assert.Equal(t, toolsChanged, receive(t, get))
	assert.Equal(t, toolsChanged, receive(t, subscription))
	assert.NotContains(t, other.names(), "support-list")
}

func TestAStreamEndsWhenItsKeyIsRevoked(t *testing.T) {
	eachStream(t, func(t *testing.T, version string) {
		f := newFixture(t)
		stream := f.speaking(version).listen()
		f.revoke()
		assert.Empty(t, receive(t, stream))
	})
}

func TestAStreamEndsWhenItsKeyExpires(t *testing.T) {
	f := newFixture(t)
	stream := f.listen()
	f.key.ExpiresAt = time.Now().Add(200 * time.Millisecond)
	_, err := f.admin.Keys("helpdesk").Update(t.Context(), f.key)
	require.NoError(t, err)
	assert.Empty(t, receive(t, stream))
	assert.False(t, time.Now().Before(f.key.ExpiresAt))
}
