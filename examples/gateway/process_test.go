//go:build unix

package main

import (
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These variables make the test binary the gateway itself, or an MCP server with the tool ping.
const (
	asProgram     = "GATEWAY_TEST_AS_PROGRAM"
	asStdioServer = "GATEWAY_TEST_AS_STDIO_SERVER"
)

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
	}
	if os.Getenv(asStdioServer) != "" {
		s := server.NewMCPServer("local", "1")
		s.AddTool(mcp.NewTool("ping"), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return mcp.NewToolResultText("pong"), nil
		})
		_ = server.ServeStdio(s) // It ends when the gateway hangs up.
		return
	}
	m.Run()
}

func spawn(t *testing.T, args ...string) *command {
	t.Helper()
	c, _ := spawnWith(t, nil, args...)
	return c
}

// spawnWith sets more variables, and also returns a function that sends SIGKILL.
func spawnWith(t *testing.T, env []string, args ...string) (_ *command, kill func()) {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	c := &command{t: t, done: make(chan struct{})}
	process := exec.CommandContext(t.Context(), self, append([]string{"-listen", "127.0.0.1:0"}, args...)...)
	process.Dir, process.Stdout, process.Stderr = t.TempDir(), &c.stdout, &c.stderr
	process.Env = append([]string{asProgram + "=1", "MCPGOV_ADMIN_TOKEN=" + adminToken}, env...)
	require.NoError(t, process.Start())
	c.interrupt = func() { assert.NoError(t, process.Process.Signal(syscall.SIGTERM)) }
	go func() {
		defer close(c.done)
		_ = process.Wait() // The exit code says it.
		c.code = process.ProcessState.ExitCode()
	}()
	t.Cleanup(func() { c.wait() })
	return c, func() { assert.NoError(t, process.Process.Kill()); c.wait() }
}

func TestSIGTERMEndsStreamsFinishesCallsAndKeepsTheirRecords(t *testing.T) {
	arrived, release := make(chan struct{}), make(chan struct{}, 1)
	defer close(release)
	db := filepath.Join(t.TempDir(), "mcpgov.db")
	server := spawn(t, "-db", db, "-config", project(t, newAPI(t, func() { close(arrived); <-release }))).ready()
	key := server.newKey()
	stream, err := http.DefaultClient.Do(server.request("GET", "/mcp/acme", "", "Authorization", "Bearer "+key, "Accept", "text/event-stream"))
	require.NoError(t, err)
	defer stream.Body.Close()
	require.Equal(t, http.StatusOK, stream.StatusCode)
	call, answered := server.toolCall("acme", key, "support-ping", `{}`), make(chan answer, 1)
	go func() { answered <- roundTrip(call) }()
	<-arrived

	server.interrupt()
	_, err = io.ReadAll(stream.Body)
	require.NoError(t, err, "the stream ends cleanly, with the call still under way")
	release <- struct{}{}
	assert.Contains(t, (<-answered).body, "pong")
	assert.Equal(t, 0, server.wait(), server.stderr.String())

	type record struct{ Tool, Outcome string }
	assert.Equal(t, []record{{"support-ping", "ok"}}, items[record](start(t, withTokens(), "-db", db), securityToken, "/tenants/acme/audit"))
}

func TestASecondSignalDoesNotWait(t *testing.T) {
	arrived, release := make(chan struct{}), make(chan struct{})
	defer close(release)
	server := spawn(t, "-db", "memory", "-config", project(t, newAPI(t, func() { close(arrived); <-release }))).ready()
	go roundTrip(server.toolCall("acme", server.newKey(), "support-ping", `{}`))
	<-arrived
	server.interrupt()
	require.Eventually(t, func() bool { return strings.Contains(server.stderr.String(), "stopping") }, patience, 5*time.Millisecond)
	assert.Equal(t, -1, server.stop(), "the signal itself ends it")
}

func TestTheProcessExitsWithTheCommandsCode(t *testing.T) {
	assert.Equal(t, 1, spawn(t, "-config", "absent.yaml").wait())
	assert.Equal(t, 2, spawn(t, "-unknown").wait())
}

func TestPublishTakesAStdioServerInOneCommand(t *testing.T) {
	t.Parallel()
	self, err := os.Executable()
	require.NoError(t, err)
	args := []string{"-listen", "127.0.0.1:0", "-db", filepath.Join(t.TempDir(), "db"), "-publish", "mcp", "-stdio", "local=" + asStdioServer + "=1 '" + self + "'"}
	assert.Contains(t, execute(t, withTokens(), append(args, "-stdio", "other=true")...).stderr.String(), "the name of a -stdio command: local, other")
	assert.Contains(t, execute(t, withTokens(), append(args, "-stdio", "other=true", "-target", "other")...).stderr.String(), "Check the command of -stdio")
	require.Zero(t, start(t, withTokens(), args...).stop())
	again := start(t, withTokens(), args...)
	tenant, key := again.printed("local")
	assert.Contains(t, roundTrip(again.toolCall(tenant, key, "local-ping", "{}")).body, "pong")
}
