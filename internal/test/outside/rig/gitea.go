package rig

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// The first user of a [Gitea], who is its administrator.
const (
	GiteaUser  = "ana"
	GiteaEmail = "ana@people.example"
)

// giteaSettings takes a port. Nothing in them reaches beyond loopback.
const giteaSettings = `[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %d
ROOT_URL = http://127.0.0.1:%[1]d/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
`

// A Gitea is a real Gitea server on loopback, with a database of its own.
type Gitea struct {
	URL string
	// Token is an access token of [GiteaUser], with every scope.
	Token string
}

// StartGitea runs the program that $MCPGOV_TEST_GITEA names. Without that the test is
// skipped, unless $CI is set: there it fails.
func StartGitea(t testing.TB) *Gitea {
	t.Helper()
	program := os.Getenv("MCPGOV_TEST_GITEA")
	if program == "" {
		lacks(t, "set MCPGOV_TEST_GITEA to the path of Gitea 1.25")
	}
	dir, err := os.MkdirTemp("", "gitea") // Another user could not get into t.TempDir.
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) }) // A child of the server may still be writing.
	// Gitea must know its port before it listens. That is held meanwhile, or another test could be given it.
	reserved, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer reserved.Close()
	port, settings := reserved.Addr().(*net.TCPAddr).Port, filepath.Join(dir, "app.ini")
	require.NoError(t, os.WriteFile(settings, fmt.Appendf(nil, giteaSettings, port), 0o600))

	line := append(withoutRoot(t, dir), program, "--work-path", dir, "--config", settings)
	command := func(args ...string) *exec.Cmd {
		cmd := exec.Command(line[0], append(line[1:], args...)...)
		cmd.Dir, cmd.Stderr = dir, t.Output()
		cmd.Env = []string{"HOME=" + dir, "PATH=" + filepath.Dir(program) + string(filepath.ListSeparator) + os.Getenv("PATH")}
		return cmd
	}
	run := func(args ...string) string {
		out, err := command(args...).Output()
		require.NoError(t, err, "%s", out)
		return strings.TrimSpace(string(out))
	}
	run("migrate")
	run("admin", "user", "create", "--admin", "--username", GiteaUser, "--email", GiteaEmail, "--random-password", "--must-change-password=false")
	g := &Gitea{
		URL:   fmt.Sprint("http://127.0.0.1:", port),
		Token: run("admin", "user", "generate-access-token", "--username", GiteaUser, "--scopes", "all", "--raw"),
	}

	server := command("web")
	server.Stdout = t.Output()
	require.NoError(t, reserved.Close())
	start(t, server)
	require.Eventually(t, func() bool {
		resp, err := http.Get(g.URL + "/api/healthz")
		return err == nil && resp.Body.Close() == nil && resp.StatusCode == http.StatusOK
	}, 2*Patience, 100*time.Millisecond, "Gitea did not start")
	return g
}

// AddUser adds a user who can sign in with the password that it returns.
func (g *Gitea) AddUser(t testing.TB, name string) (password string) {
	t.Helper()
	password = rand.Text()
	g.create(t, "admin/users", map[string]any{
		"username": name, "email": name + "@people.example", "password": password, "must_change_password": false,
	}, new(struct{}))
	return password
}

// AddApplication registers a confidential OAuth client.
func (g *Gitea) AddApplication(t testing.TB, name, redirectURI string) (clientID, secret string) {
	t.Helper()
	var app struct {
		ID     string `json:"client_id"`
		Secret string `json:"client_secret"`
	}
	g.create(t, "user/applications/oauth2", map[string]any{
		"name": name, "redirect_uris": []string{redirectURI}, "confidential_client": true,
	}, &app)
	return app.ID, app.Secret
}

// create posts to the API as [GiteaUser], and decodes the answer into out.
func (g *Gitea) create(t testing.TB, path string, in map[string]any, out any) {
	t.Helper()
	body, err := json.Marshal(in)
	require.NoError(t, err)
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, g.URL+"/api/v1/"+path, bytes.NewReader(body))
	require.NoError(t, err)
	req.Header = http.Header{"Authorization": {"Bearer " + g.Token}, "Content-Type": {"application/json"}}
	resp, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	require.Equal(t, http.StatusCreated, resp.StatusCode, path)
	require.NoError(t, json.NewDecoder(resp.Body).Decode(out))
}

// withoutRoot returns what to put before a program that refuses to run as root, and
// gives the folder to the user whom it will run as.
func withoutRoot(t testing.TB, dir string) []string {
	if os.Geteuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	require.NoError(t, err)
	require.NoError(t, exec.Command("chown", "-R", nobody.Uid, dir).Run())
	return []string{"setpriv", "--reuid=" + nobody.Uid, "--regid=" + nobody.Gid, "--clear-groups"}
}
