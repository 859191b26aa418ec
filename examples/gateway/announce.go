package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/url"
	"strconv"

	"github.com/mcpgov/mcpgov/examples/gateway/demo"
)

// baseURL returns the URL that clients use.
func baseURL(addr *net.TCPAddr, opts options) (*url.URL, error) {
	switch {
	case opts.publicURL != nil:
		return opts.publicURL, nil
	case opts.oidc.Audience != "" && !addr.IP.IsLoopback():
		return nil, usageError("beyond loopback, -oidc-audience needs -public-url, since clients are told where to find the issuer")
	case opts.oidc.SignIn.ClientID != "" && !addr.IP.IsLoopback():
		return nil, usageError("beyond loopback, -oidc-sign-in needs -public-url, since the issuer sends browsers back to it")
	case addr.IP.IsUnspecified():
		return &url.URL{Scheme: "http", Host: net.JoinHostPort("localhost", strconv.Itoa(addr.Port))}, nil
	}
	return &url.URL{Scheme: "http", Host: addr.String()}, nil
}

// announce prints what is needed to use the server. A token that came from the
// environment is not printed.
func announce(w io.Writer, addr net.Addr, base *url.URL, db string, roles tokens, metrics token, keys []demo.Key) error {
	fmt.Fprintf(w, "Listening on %s\n\n  Portal  %s%s\n  MCP     %[2]s%[4]s{tenant}\n\n", addr, base, portalPath, mcpPath)
	if db == inMemory {
		fmt.Fprint(w, "The database is in memory, so nothing outlasts this process.\n\n")
	}
	fmt.Fprint(w, "Sign in with a token. One that is generated lasts until the gateway stops.\n\n")
	for _, t := range roles {
		announceToken(w, t)
	}
	fmt.Fprint(w, "\nScrape /metrics with this one.\n\n")
	announceToken(w, metrics)
	if len(keys) == 0 {
		return nil
	}

	type server struct {
		Type    string            `json:"type"`
		URL     string            `json:"url"`
		Headers map[string]string `json:"headers"`
	}
	servers := map[string]server{}
	for _, key := range keys {
		servers[key.Tenant] = server{"http", base.String() + mcpPath + key.Tenant, map[string]string{"Authorization": "Bearer " + key.Secret}}
	}
	fmt.Fprintf(w, "\nPaste this into the configuration of an MCP client, and ask it %q\n\n", demo.Question)
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(map[string]map[string]server{"mcpServers": servers})
}

func announceToken(w io.Writer, t token) {
	if t.generated {
		fmt.Fprintf(w, "  %s=%s\n", tokenVariable(t.role), t.secret)
	} else {
		fmt.Fprintf(w, "  %s is set in the environment\n", tokenVariable(t.role))
	}
}
