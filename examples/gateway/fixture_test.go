package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	adminToken    = "token-of-the-admin"
	securityToken = "token-of-security"
	viewerToken   = "token-of-a-viewer"
	approverToken = "token-of-an-approver"
	metricsToken  = "token-of-a-scraper"

	patience = 30 * time.Second
)

// standardInput is the key of [variables] that holds what a command reads.
const standardInput = "<"

// variables are a process's environment.
type variables map[string]string

func withTokens() variables {
	return variables{
		"MCPGOV_ADMIN_TOKEN": adminToken, "MCPGOV_SECURITY_TOKEN": securityToken, "MCPGOV_VIEWER_TOKEN": viewerToken, "MCPGOV_METRICS_TOKEN": metricsToken,
		"MCPGOV_APPROVER_TOKEN": approverToken,
	}
}

// An output can be read while it is written.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// A command is a run of the program.
type command struct {
	t              *testing.T
	stdout, stderr output
	interrupt      func()
	done           chan struct{}
	code           int
	url            string
}

func launch(t *testing.T, env variables, args ...string) *command {
	ctx, cancel := context.WithCancel(t.Context())
	c := &command{t: t, interrupt: cancel, done: make(chan struct{})}
	go func() {
		defer close(c.done)
		c.code = run(ctx, args, environment{getenv: func(name string) string { return env[name] }, stdin: strings.NewReader(env[standardInput]), stdout: &c.stdout, stderr: &c.stderr})
	}()
	t.Cleanup(func() { c.stop() })
	return c
}

// execute runs a command that ends by itself.
func execute(t *testing.T, env variables, args ...string) *command {
	t.Helper()
	c := launch(t, env, args...)
	c.wait()
	return c
}

// start runs a server on a free port, until the test ends.
func start(t *testing.T, env variables, args ...string) *command {
	t.Helper()
	return launch(t, env, append([]string{"-listen", "127.0.0.1:0"}, args...)...).ready()
}

func (c *command) ready() *command {
	c.t.Helper()
	listening := regexp.MustCompile(`Listening on (\S+)\n`)
	for c.url == "" {
		select {
		case <-c.done:
			require.FailNow(c.t, "the server did not start", c.stderr.String())
		case <-time.After(5 * time.Millisecond):
		}
		if match := listening.FindStringSubmatch(c.stdout.String()); match != nil {
			c.url = "http://" + match[1]
		}
	}
	// It answers only after it has printed everything.
	require.Equal(c.t, http.StatusOK, c.send("GET", "/healthz", "").status)
	return c
}

func (c *command) wait() int {
	c.t.Helper()
	select {
	case <-c.done:
	case <-time.After(patience):
		require.FailNow(c.t, "the command did not end", c.stderr.String())
	}
	return c.code
}

func (c *command) stop() int {
	c.t.Helper()
	c.interrupt()
	return c.wait()
}

type answer struct {
	status  int
	header  http.Header
	cookies []*http.Cookie
	body    string
}

func (c *command) request(method, path, body string, header ...string) *http.Request {
	c.t.Helper()
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.url+path, strings.NewReader(body))
	require.NoError(c.t, err)
	request.Close = true
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	request.Host = request.Header.Get("Host")
	return request
}

// roundTrip follows no redirect. A failure is an answer with no status.
func roundTrip(request *http.Request) answer {
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return answer{body: err.Error()}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return answer{body: err.Error()}
	}
	return answer{response.StatusCode, response.Header, response.Cookies(), string(body)}
}

// send takes headers as names and values in turn.
func (c *command) send(method, path, body string, header ...string) answer {
	c.t.Helper()
	return roundTrip(c.request(method, path, body, header...))
}

func (c *command) api(token, method, path, body string) answer {
	c.t.Helper()
	return c.send(method, "/admin/api/v1"+path, body, "Authorization", "Bearer "+token, "Content-Type", "application/json")
}

func (c *command) scrape(token string) answer {
	c.t.Helper()
	return c.send("GET", "/metrics", "", "Authorization", "Bearer "+token)
}

// items returns the first page of a list of the admin API.
func items[T any](c *command, token, path string) []T {
	c.t.Helper()
	a := c.api(token, "GET", path, "")
	require.Equal(c.t, http.StatusOK, a.status, a.body)
	return decode[struct{ Items []T }](c.t, a.body).Items
}

func decode[T any](t *testing.T, text string) (v T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &v), text)
	return v
}

// newKey makes a key for the client of [project].
func (c *command) newKey() string {
	c.t.Helper()
	a := c.api(adminToken, "POST", "/tenants/acme/clients/helpdesk/keys", `{"name": "test"}`)
	key := decode[struct{ Secret string }](c.t, a.body).Secret
	require.NotEmpty(c.t, key, a.body)
	return key
}

func (c *command) toolCall(tenant, key, tool, arguments string, header ...string) *http.Request {
	c.t.Helper()
	body := fmt.Sprintf(`{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": %q, "arguments": %s}}`, tool, arguments)
	return c.request("POST", "/mcp/"+tenant, body,
		append(header, "Authorization", "Bearer "+key, "Content-Type", "application/json", "Accept", "application/json, text/event-stream")...)
}

func write(t *testing.T, name, text string) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
	require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	return name
}

// project writes a manifest that publishes the tool support-ping, with the
// description in a folder beside its own, and returns the manifest's path.
func project(t *testing.T, targetURL string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "my project")
	write(t, filepath.Join(dir, "apis", "crm.yaml"), `openapi: 3.0.3
info: {title: CRM, version: "1"}
paths:
  /ping:
    get: {operationId: ping, responses: {"200": {description: OK}}}
`)
	return write(t, filepath.Join(dir, "tenants", "acme.yaml"), `tenant: acme
targets:
  - {name: crm, url: "`+targetURL+`"}
mappings:
  - {name: crm, source: {type: openapi, file: ../apis/crm.yaml}}
clients:
  - {name: helpdesk}
toolsets:
  - name: support
    mappings: [{mapping: crm, target: crm, include: [ping]}]
    clients: [{client: helpdesk}]
`)
}

func manifestFile(t *testing.T, text string) string {
	t.Helper()
	return write(t, filepath.Join(t.TempDir(), "manifest.yaml"), text)
}

// named is any object of the admin API.
type named struct{ Name string }
