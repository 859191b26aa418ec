package replicas

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
)

// memoryCap is what docs/reference/limits.md says to plan for, in KiB. It is set as
// RLIMIT_DATA, which takes no privilege, and counts all that Go has ever mapped for its heap.
var memoryCap = 1 << 20

// objects returns a JSON array of about so many bytes, which is as costly to decode as any.
func objects(size int) string { return "[" + strings.Repeat(`{"a":1},`, size/8) + `{"a":1}]` }

func callBody(tool, arguments string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"bulk-` + tool + `","arguments":` + arguments + `}}`
}

// A flood is what each of many connections does at once.
type flood struct {
	connections int
	body        string
	// clients share the connections. The default is one.
	clients   int
	rateLimit object
	// chunked leaves out Content-Length, stalls keeps back the end of the body, and
	// unread takes only the beginning of the answer.
	chunked, stalls, unread bool
	// outcomes are all that may come of it, and the first must.
	outcomes []string
}

func TestNoFloodTakesTheGatewayPastACapOnMemoryOrFailsAnotherClient(t *testing.T) {
	upload := callBody("store", `{"items":`+objects(4_000_000)+`}`)
	invalid := callBody("store", `{"name":`+objects(4_000_000)+`}`)
	ping := `{"jsonrpc":"2.0","id":1,"method":"ping","params":{"_meta":{"a":` + objects(4_000_000) + `}}}`
	served, hourly := []string{"ok", "busy"}, object{"calls": 1, "per": "1h"}
	for name, f := range map[string]flood{
		"10 large requests":                {connections: 10, body: upload, outcomes: served},
		"30 large requests":                {connections: 30, body: upload, outcomes: served},
		"30 at one call an hour":           {connections: 30, body: upload, rateLimit: hourly, outcomes: []string{"ok", "busy", "refused"}},
		"30 invalid requests":              {connections: 30, body: invalid, outcomes: []string{"refused", "busy"}},
		"30 large pings":                   {connections: 30, body: ping, outcomes: []string{"413", "busy"}},
		"200 large responses":              {connections: 200, body: callBody("read", `{}`), outcomes: served},
		"200 compressed responses":         {connections: 200, body: callBody("read", `{"gzip":true}`), outcomes: served},
		"30 large answers to writes":       {connections: 30, body: callBody("export", `{}`), outcomes: []string{"ok"}},
		"150 unread replies":               {connections: 150, body: callBody("read", `{}`), unread: true, outcomes: served},
		"150 unread replies of 10 clients": {connections: 150, body: callBody("read", `{}`), unread: true, clients: 10, outcomes: served},
		"300 stalled uploads":              {connections: 300, body: upload, stalls: true, outcomes: []string{"stalled"}},
		"300 stalled without a length":     {connections: 300, body: upload, stalls: true, chunked: true, outcomes: []string{"stalled"}},
	} {
		t.Run(name, f.run)
	}
}

func (f flood) run(t *testing.T) {
	cmd := exec.Command("sh", "-c", `ulimit -d "$0" && exec "$@"`, strconv.Itoa(memoryCap),
		program, "-listen", "127.0.0.1:0", "-db", filepath.Join(t.TempDir(), "mcpgov.db"))
	n := tenant{startCommand(t, cmd), "acme"}
	bystander, keys := publishDesk(t, n, startAPI(t)), f.publish(t, n)
	var calls atomic.Int64
	stop := keepBusy(t, func() {
		_, err := n.call(bystander, "")
		assert.NoError(t, err, "the other client's call")
		calls.Add(1)
		time.Sleep(20 * time.Millisecond)
	})

	var mu sync.Mutex
	var connections sync.WaitGroup
	outcomes, body := map[string]int{}, []byte(f.body)
	for i := range f.connections {
		conn, err := net.Dial("tcp", strings.TrimPrefix(n.url, "http://"))
		require.NoError(t, err)
		defer conn.Close()
		connections.Go(func() {
			outcome := f.send(conn, keys[i%len(keys)], body)
			mu.Lock()
			defer mu.Unlock()
			outcomes[outcome]++
		})
	}
	connections.Wait()
	stop()
	_, err := n.call(bystander, "")
	require.NoError(t, err, "while the connections are still open")

	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
	require.NoError(t, err)
	t.Logf("peak RSS %s; %v; %d calls of the other client", regexp.MustCompile(`VmHWM:\s*(.*)`).FindSubmatch(status)[1], outcomes, calls.Load())
	assert.Contains(t, outcomes, f.outcomes[0])
	for outcome := range outcomes {
		assert.Contains(t, f.outcomes, outcome)
	}
}

// publish gives the flood's clients an API whose responses are 15 MB, and returns their keys.
func (f flood) publish(t *testing.T, n tenant) (keys []key) {
	large := []byte(objects(15_000_000))
	var compressed bytes.Buffer
	z := gzip.NewWriter(&compressed)
	_, _ = z.Write(large) // A bytes.Buffer does not fail.
	require.NoError(t, z.Close())
	api := rig.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		answer := large
		if r.URL.Path == "/store" {
			answer = []byte("{}")
		} else if r.URL.Query().Has("gzip") {
			w.Header().Set("Content-Encoding", "gzip")
			answer = compressed.Bytes()
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Length", strconv.Itoa(len(answer)))
		_, _ = w.Write(answer) // The gateway may have had no room.
	}))
	description, err := os.ReadFile("testdata/bulk.yaml")
	require.NoError(t, err)

	set := toolset("bulk")
	var clients, assigned []object
	for i := range max(f.clients, 1) {
		name := "greedy-" + strconv.Itoa(i)
		clients, assigned = append(clients, object{"name": name}), append(assigned, object{"client": name})
		if f.rateLimit != nil {
			clients[i]["rateLimit"] = f.rateLimit
		}
	}
	set["clients"] = assigned
	require.NoError(t, n.admin(http.MethodPost, "apply", object{
		"tenant":   n.name,
		"targets":  []object{{"name": "bulk", "url": api.URL, "timeout": "5m"}},
		"mappings": []object{{"name": "bulk", "source": object{"type": "openapi", "text": string(description)}}},
		"clients":  clients,
		"toolsets": []object{set},
	}, nil))
	for i := range clients {
		k, err := n.createKey("greedy-" + strconv.Itoa(i))
		require.NoError(t, err)
		keys = append(keys, k)
	}
	return keys
}

// send makes one request as the plainest clients do, which read nothing until all is sent.
func (f flood) send(conn net.Conn, k key, body []byte) (outcome string) {
	framing := fmt.Sprintf("Content-Length: %d\r\n\r\n", len(body))
	if f.chunked {
		framing = fmt.Sprintf("Transfer-Encoding: chunked\r\n\r\n%x\r\n", len(body))
	}
	if f.stalls {
		body = body[:len(body)-1]
	}
	head := "POST /mcp/acme HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nAuthorization: Bearer " + k.Secret + "\r\n" + framing
	if _, err := (&net.Buffers{[]byte(head), body}).WriteTo(conn); err != nil {
		return "not sent"
	} else if f.stalls {
		return "stalled"
	}
	resp, err := http.ReadResponse(bufio.NewReader(conn), nil) //nolint:bodyclose // That would read the rest.
	if err != nil {
		return "no answer"
	}
	start, err := io.ReadAll(io.LimitReader(resp.Body, 2000))
	if !f.unread && err == nil {
		_, err = io.Copy(io.Discard, resp.Body)
	}
	var answer struct {
		Result struct {
			StructuredContent struct{ Error struct{ Retryable bool } }
		}
	}
	_ = json.Unmarshal(start, &answer) // A large one is cut short.
	retryable := answer.Result.StructuredContent.Error.Retryable || resp.Header.Get("Retry-After") != ""
	switch {
	case err != nil:
		return "cut short"
	case retryable && bytes.Contains(start, []byte("gateway is busy")):
		return "busy"
	case resp.StatusCode != http.StatusOK:
		return strconv.Itoa(resp.StatusCode)
	case bytes.Contains(start, []byte(`{\"results\":`)):
		return "ok"
	case bytes.Contains(start, []byte("nothing was sent")):
		return "refused"
	}
	return "failed"
}
