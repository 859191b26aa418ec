package transports_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/registry/access"
)

func isRunning(pid int) bool {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return err == nil && !strings.Contains(string(status), "(zombie)")
}

func awaitExit(t *testing.T, pid int) {
	t.Helper()
	require.Eventually(t, func() bool { return !isRunning(pid) }, 3*fixture.Patience, 10*time.Millisecond)
}

func TestCloseEndsAStubbornProcessAndItsChildren(t *testing.T) {
	t.Parallel()
	d := newDesk(t).withCommand()
	stubborn := d.options.Commands["desk"]
	stubborn.Env = []string{role + "=stubborn"}
	d.options.Commands = map[string]mcpgov.Command{"desk": stubborn}
	replica := fixture.NewReplica(t, d.options)
	family := results[state](replica.Connect(d.Secret), "desk-spawn", `{}`)
	require.True(t, isRunning(family.PID) && isRunning(family.Child))

	require.NoError(t, replica.Close(t.Context()))
	assert.False(t, isRunning(family.PID))
	awaitExit(t, family.Child)
}

func TestACrashLeavesNoChildBehind(t *testing.T) {
	t.Parallel()
	d := newDesk(t).withCommand()
	family := results[state](d.Client, "desk-spawn", `{}`)
	d.Fails("desk-crash", `{}`)
	awaitExit(t, family.Child)
}

func TestRevokingAKeyEndsItsProcessAlone(t *testing.T) {
	t.Parallel()
	d := newDesk(t).withCommand()
	other := d.Holding(access.Claims{})
	revoked, kept := count(d.Client), count(other)
	_, err := fixture.NewReplica(t, d.options).Config.Keys("helpdesk").Revoke(t.Context(), d.Key.ID)
	require.NoError(t, err)
	awaitExit(t, revoked.PID)
	assert.Equal(t, state{PID: kept.PID, Count: 2}, count(other))
}

func TestAnIdleProcessEndsAndItsCallerIsTold(t *testing.T) {
	t.Parallel()
	d := newDesk(t, func(_ *mcpgov.Options, c *mcpgov.Command) { c.IdleTimeout = 50 * time.Millisecond }).withCommand()
	awaitExit(t, count(d.Client).PID)
	isToldOfLoss(d.Client)
}

func TestProcessesAreCapped(t *testing.T) {
	t.Parallel()
	d := newDesk(t, func(o *mcpgov.Options, _ *mcpgov.Command) { o.MaxProcesses = 1 }).withCommand()
	first := count(d.Client)
	count(d.Holding(access.Claims{}))
	assert.False(t, isRunning(first.PID))
	isToldOfLoss(d.Client)
}
