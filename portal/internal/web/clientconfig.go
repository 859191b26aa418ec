package web

import (
	"cmp"
	"encoding/json"
	"net/netip"
	"net/url"
	"strings"
)

// These stand in a configuration for what the Portal does not know.
const (
	keyPlaceholder = "YOUR_API_KEY"
	urlPlaceholder = "https://YOUR-GATEWAY/mcp"
)

// A clientConfig tells AI clients where an MCP endpoint is.
type clientConfig struct {
	URL string
	// Unknown reports that the host has not said where it serves MCP, and Local that
	// the address leads there only from its own machine.
	Unknown, Local bool
	// HasKey reports that the snippets hold a key's secret.
	HasKey   bool
	Snippets []snippet
}

// A snippet is the configuration of one kind of client.
type snippet struct{ ID, Client, Where, Text string }

// A serverEntry is one server in a client's file.
type serverEntry struct {
	Type    string            `json:"type,omitempty"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
}

// clientConfig is for the request's tenant, or for one toolset of it. The key may be "".
func (v *visit) clientConfig(toolset, key string) clientConfig {
	address := strings.TrimRight(cmp.Or(v.MCPURL, urlPlaceholder), "/") + "/" + strings.TrimSuffix(link(v.tenant(), toolset), "/")
	c := clientConfig{URL: address, Unknown: v.MCPURL == "", Local: isLoopback(address), HasKey: key != ""}
	name := cmp.Or(strings.Trim(toolset, "-"), v.tenant()) // A command would take a leading hyphen for a flag.
	bearer := "Bearer " + cmp.Or(key, keyPlaceholder)
	header, headers := shellWord("Authorization: "+bearer), map[string]string{"Authorization": bearer}

	// Some clients split an argument at its spaces, so the header's value is a variable, which the bridge reads.
	bridge := []string{"-y", "mcp-remote", address, "--transport", "http-only", "--header", "Authorization:${AUTH_HEADER}"}
	if strings.HasPrefix(address, "http:") {
		bridge = append(bridge, "--allow-http")
	}
	c.Snippets = []snippet{
		{"claude-code", "Claude Code", "Run this in a terminal.",
			"claude mcp add --transport http " + name + " " + shellWord(address) + " \\\n  --header " + header},
		{"cursor", "Cursor", "Add this to ~/.cursor/mcp.json.",
			serverFile("mcpServers", name, serverEntry{URL: address, Headers: headers})},
		{"vs-code", "VS Code", "Add this to the mcp.json of your user profile.",
			serverFile("servers", name, serverEntry{Type: "http", URL: address, Headers: headers})},
		{"stdio", "Claude Desktop, and other stdio clients", "Add this to claude_desktop_config.json, or its like. The bridge, mcp-remote, needs Node.js.",
			serverFile("mcpServers", name, serverEntry{Command: "npx", Args: bridge, Env: map[string]string{"AUTH_HEADER": bearer}})},
		{"curl", "curl", "This lists the tools.", strings.Join([]string{
			"curl " + shellWord(address), "-H " + header, "-H 'Content-Type: application/json'", "-H 'Accept: application/json, text/event-stream'",
			`-d '{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}'`,
		}, " \\\n  ")},
	}
	return c
}

func serverFile(section, name string, server serverEntry) string {
	text, _ := json.MarshalIndent(map[string]map[string]serverEntry{section: {name: server}}, "", "  ") // It holds only strings.
	return string(text)
}

// shellWord quotes a text for a POSIX shell.
func shellWord(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func isLoopback(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname()) // A name is no address.
	return ip.IsLoopback() || u.Hostname() == "localhost"
}
