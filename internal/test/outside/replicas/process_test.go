package replicas

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
)

const (
	adminToken    = "admin-token-of-the-replica-tests"
	securityToken = "security-token-of-the-replica-tests"
)

var (
	full = flag.Bool("full", false, "run as many rounds and kills as docs/operations.md reports")
	// program is the example gateway, which TestMain builds.
	program string
)

func TestMain(m *testing.M) {
	if err := buildAndRun(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func buildAndRun(m *testing.M) error {
	dir, err := os.MkdirTemp("", "replicas")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	program = filepath.Join(dir, "gateway")
	build := exec.Command("go", "build", "-C", "../../../..", "-o", program, "./examples/gateway")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building the gateway: %w\n%s", err, out)
	}
	m.Run()
	return nil
}

// count chooses between the everyday count and that of -full.
func count(usual, whenFull int) int {
	if *full {
		return whenFull
	}
	return usual
}

// A gateway is a running process of the example gateway.
type gateway struct {
	url    string
	client *http.Client
	// kill sends SIGKILL, and returns once the process is gone.
	kill func()
}

// startGateway returns once the process is listening. The end of the test kills it.
func startGateway(t *testing.T, db string, flags ...string) *gateway {
	t.Helper()
	return startCommand(t, exec.Command(program, append([]string{"-listen", "127.0.0.1:0", "-db", db}, flags...)...))
}

func startCommand(t *testing.T, cmd *exec.Cmd) *gateway {
	t.Helper()
	cmd.Env = append(os.Environ(), "MCPGOV_ADMIN_TOKEN="+adminToken, "MCPGOV_SECURITY_TOKEN="+securityToken)
	cmd.Stderr = t.Output()
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())

	g := &gateway{client: &http.Client{Timeout: 2 * rig.Patience, Transport: &http.Transport{MaxIdleConnsPerHost: 32}}}
	g.kill = sync.OnceFunc(func() {
		_ = cmd.Process.Kill() // It fails only if the process has ended,
		_ = cmd.Wait()         // and this only says that it was killed.
		g.client.CloseIdleConnections()
	})
	t.Cleanup(g.kill)

	defer time.AfterFunc(rig.Patience, g.kill).Stop()
	line, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err, "the gateway did not start")
	go func() { _, _ = io.Copy(io.Discard, stdout) }()
	address, ok := strings.CutPrefix(strings.TrimSpace(line), "Listening on ")
	require.True(t, ok, "the gateway began by saying %q", line)
	g.url = "http://" + address
	return g
}
