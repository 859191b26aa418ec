package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/url"
	"strconv"
	"strings"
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
func announce(w io.Writer, addr net.Addr, base *url.URL, db string, roles tokens, metrics token, offers []offer) error {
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
	return announceOffers(w, base, offers)
}

// An offer is what -demo or -publish has made ready for an MCP client.
type offer struct {
	// key is "" if there is none to print.
	name, tenant, key string
	notes             []string
	// question is one to ask the client, if any is known.
	question string
}

// announceOffers ends with a client's configuration, if there is any key.
func announceOffers(w io.Writer, base *url.URL, offers []offer) error {
	type server struct {
		Type    string            `json:"type"`
		URL     string            `json:"url"`
		Headers map[string]string `json:"headers"`
	}
	servers := map[string]server{}
	for _, o := range offers {
		fmt.Fprint(w, ifAny("\n%s\n", printable(strings.Join(o.notes, "\n  "))))
		if o.key != "" {
			servers[o.name] = server{"http", base.String() + mcpPath + o.tenant, map[string]string{"Authorization": "Bearer " + o.key}}
		}
	}
	if len(servers) == 0 {
		return nil
	}
	fmt.Fprintf(w, "\nPaste this into the configuration of an MCP client%s\n\n", cmp.Or(ifAny(", and ask it %q", offers[0].question), ". The client application's page in the Portal has other forms."))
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
