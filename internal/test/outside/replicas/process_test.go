package replicas

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"testing"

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
	if program, err = rig.BuildExample(dir); err != nil {
		return err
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
	g := &gateway{client: &http.Client{Timeout: 2 * rig.Patience, Transport: &http.Transport{MaxIdleConnsPerHost: 32}}}
	t.Cleanup(g.client.CloseIdleConnections)
	g.url, g.kill = rig.StartExample(t, cmd)
	return g
}
