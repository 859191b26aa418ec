// Package install_test gets the module as a user does, with the go command and
// from outside the checkout. What it gets is the last commit.
package install_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/mod/modfile"
)

const (
	modulePath = "github.com/mcpgov/mcpgov"
	version    = "v0.1.0"
	checkout   = "../../../.."
)

func TestGoModHasNothingThatGoInstallRefuses(t *testing.T) {
	data, err := os.ReadFile(filepath.Join(checkout, "go.mod"))
	require.NoError(t, err)
	file, err := modfile.Parse("go.mod", data, nil)
	require.NoError(t, err)
	assert.Empty(t, file.Replace)
	assert.Empty(t, file.Exclude)
}

func TestTheModuleInstallsAndItsProgramsRunFromAnyFolder(t *testing.T) {
	run(t, checkout, nil, "go", "mod", "download")
	for name, origin := range map[string]func(*testing.T) []string{"from a git URL": gitURL, "from a module zip": moduleZip} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			bin, host := t.TempDir(), t.TempDir()
			env := append(isolated(t), "GOBIN="+bin)
			env = append(env, origin(t)...)

			require.NoError(t, os.CopyFS(host, os.DirFS("testdata/host")))
			run(t, host, env, "go", "mod", "init", "host.example")
			run(t, host, env, "go", "get", modulePath+"@"+version, modulePath+"/store/memory@"+version)
			assert.Equal(t, "ready: <nil>\n", run(t, host, env, "go", "run", "."))

			run(t, t.TempDir(), env, "go", "install", modulePath+"/examples/quickstart@"+version, modulePath+"/examples/gateway@"+version)
			assert.Regexp(t, `(?s) ok .* invalid .* quarantined `, run(t, t.TempDir(), nil, filepath.Join(bin, "quickstart")))
			servesThePortal(t, filepath.Join(bin, "gateway"))
		})
	}
}

// servesThePortal starts the demo, which needs the embedded migrations, manifest,
// descriptions and templates.
func servesThePortal(t *testing.T, gateway string) {
	cmd := exec.CommandContext(t.Context(), gateway, "-demo", "-listen", "127.0.0.1:0", "-db", "demo.db")
	cmd.Dir, cmd.Stderr = t.TempDir(), t.Output()
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	defer func() {
		assert.NoError(t, cmd.Process.Signal(os.Interrupt))
		assert.NoError(t, cmd.Wait())
	}()

	var portal string
	for lines := bufio.NewScanner(stdout); portal == "" && lines.Scan(); {
		_, _ = fmt.Sscanf(lines.Text(), " Portal %s", &portal)
	}
	require.NotEmpty(t, portal, "the gateway did not say where its Portal is")
	response, err := http.Get(portal)
	require.NoError(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Contains(t, string(page), "Sign in")
	assert.FileExists(t, filepath.Join(cmd.Dir, "demo.db"))
}

// run returns what a command prints. Its environment is the test's, and then env.
func run(t *testing.T, dir string, env []string, name string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append(cmd.Environ(), env...)
	stdout, err := cmd.Output()
	require.NoError(t, err, "%s\n%s", cmd, &stderr)
	return string(stdout)
}
