package rig

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// BuildExample builds the example gateway in a folder, and returns the program's path.
func BuildExample(dir string) (string, error) {
	program := filepath.Join(dir, "gateway")
	build := exec.Command("go", "build", "-C", "../../../..", "-o", program, "./examples/gateway")
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the gateway: %w\n%s", err, out)
	}
	return program, nil
}

// StartExample runs a command that starts the example gateway, and returns once that
// is listening. Kill sends SIGKILL, and returns once the process is gone. The end of
// the test calls it.
func StartExample(t testing.TB, cmd *exec.Cmd) (url string, kill func()) {
	t.Helper()
	cmd.Stderr = t.Output()
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	kill = start(t, cmd)

	defer time.AfterFunc(Patience, kill).Stop()
	line, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err, "the gateway did not start")
	go func() { _, _ = io.Copy(io.Discard, stdout) }()
	address, ok := strings.CutPrefix(strings.TrimSpace(line), "Listening on ")
	require.True(t, ok, "the gateway began by saying %q", line)
	return "http://" + address, kill
}

func start(t testing.TB, cmd *exec.Cmd) (kill func()) {
	t.Helper()
	require.NoError(t, cmd.Start())
	kill = sync.OnceFunc(func() {
		_ = cmd.Process.Kill() // It fails only if the process has ended,
		_ = cmd.Wait()         // and this only says that it was killed.
	})
	t.Cleanup(kill)
	return kill
}
