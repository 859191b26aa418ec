// Package transports_test tests MCP servers that speak stdio or HTTP+SSE.
package transports_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

// role makes the test program one of these: "server"; "stateless", which speaks only 2026-07-28;
// "stubborn", a server that outlives its input and SIGTERM; or "child".
const role = "TRANSPORTS_TEST_ROLE"

func TestMain(m *testing.M) {
	if os.Getenv(role) == "" {
		m.Run()
		return
	}
	if os.Getenv(role) == "stateless" {
		serveStateless()
		return
	}
	if os.Getenv(role) != "server" {
		signal.Ignore(syscall.SIGTERM)
		defer time.Sleep(5 * time.Minute)
	}
	if os.Getenv(role) != "child" {
		fmt.Println("Starting up...")
		fmt.Fprintln(os.Stderr, "Signing in with", os.Getenv("DESK_TOKEN"))
		_ = server.NewStdioServer(newServer()).Listen(context.Background(), os.Stdin, os.Stdout)
	}
}

func serveStateless() {
	for requests, count := json.NewDecoder(os.Stdin), 0; ; {
		var r struct {
			ID     json.RawMessage
			Method string
			Params struct {
				Meta struct {
					Version string `json:"io.modelcontextprotocol/protocolVersion"`
				} `json:"_meta"`
			}
		}
		if requests.Decode(&r) != nil {
			return
		}
		answer := `"error":{"code":-32601,"message":"No such method."}`
		switch r.Method + " " + r.Params.Meta.Version {
		case "server/discover 2026-07-28":
			answer = `"result":{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`
		case "tools/list 2026-07-28":
			answer = `"result":{"tools":[{"name":"count","inputSchema":{"type":"object"}}]}`
		case "tools/call 2026-07-28":
			count++
			answer = fmt.Sprintf(`"result":{"content":[],"structuredContent":{"Count":%d}}`, count)
		}
		if r.ID != nil {
			fmt.Printf(`{"jsonrpc":"2.0","id":%s,%s}`+"\n", r.ID, answer)
		}
	}
}

// A state is what the tool "count" says of its server.
type state struct{ PID, Count, Child int }

func newServer() *server.MCPServer {
	s := server.NewMCPServer("desk", "1")
	add := func(name string, run func(mcp.CallToolRequest) any) {
		s.AddTool(mcp.NewTool(name, mcp.WithString("text")), func(_ context.Context, r mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return mcp.NewToolResultStructured(run(r), "Done."), nil
		})
	}
	var count atomic.Int64
	add("count", func(mcp.CallToolRequest) any { return state{PID: os.Getpid(), Count: int(count.Add(1))} })
	add("crash", func(mcp.CallToolRequest) any { os.Exit(3); return nil })
	add("flood", func(mcp.CallToolRequest) any { return map[string]string{"text": strings.Repeat("a", 1<<20)} })
	add("spawn", func(mcp.CallToolRequest) any {
		child := exec.Command(os.Args[0])
		child.Env, child.Stdout = []string{role + "=child"}, os.Stdout
		if err := child.Start(); err != nil {
			panic(err)
		}
		return state{PID: os.Getpid(), Child: child.Process.Pid}
	})
	add("env", func(r mcp.CallToolRequest) any {
		found := map[string][]string{}
		for _, pair := range os.Environ() {
			name, value, _ := strings.Cut(pair, "=")
			if found["names"] = append(found["names"], name); value == r.GetString("text", "") && value != "" {
				found["holders"] = append(found["holders"], name)
			}
		}
		return found
	})
	return s
}
