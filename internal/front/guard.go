package front

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// A guard keeps web pages from using a visitor's browser to reach the endpoint.
type guard struct {
	origins, hosts []string
}

func newGuard(origins, hosts []string) guard {
	var g guard
	for _, origin := range origins {
		g.origins = append(g.origins, normalOrigin(origin))
	}
	for _, host := range hosts {
		g.hosts = append(g.hosts, strings.ToLower(strings.TrimSpace(host)))
	}
	return g
}

// admit returns why the request may not go on. It answers a preflight itself.
func (g guard) admit(w http.ResponseWriter, r *http.Request) (answered bool, err error) {
	if !g.allowsHost(r) {
		return false, &refusal{http.StatusForbidden, "a server on a loopback address does not answer to this Host: add it to the allowed hosts"}
	}

	header := w.Header()
	if header["Vary"] == nil {
		header["Vary"] = onlyOrigin
	} else {
		header.Add("Vary", "Origin")
	}
	sent := r.Header.Get("Origin")
	if sent == "" {
		return false, nil
	}
	origin := normalOrigin(sent)
	// A proxy that ends TLS hides the scheme, so either is the same origin.
	if origin == normalOrigin("https://"+r.Host) || r.TLS == nil && origin == normalOrigin("http://"+r.Host) {
		return false, nil
	}
	if !slices.Contains(g.origins, origin) && !slices.Contains(g.origins, "*") {
		return false, &refusal{http.StatusForbidden, "pages from this Origin may not call this endpoint: add it to the allowed origins"}
	}

	header.Set("Access-Control-Allow-Origin", sent)
	if r.Method != http.MethodOptions {
		header.Set("Access-Control-Expose-Headers", "WWW-Authenticate, Retry-After, "+sessionHeader)
		return false, nil
	}
	// Mcp-Param-* headers have no fixed names, so whatever is asked for is allowed.
	header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
	header.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
	header.Set("Access-Control-Max-Age", "600")
	w.WriteHeader(http.StatusNoContent)
	return true, nil
}

// allowsHost stops DNS rebinding: a page whose own name has been pointed at
// 127.0.0.1 is same-origin, and only its Host gives it away.
func (g guard) allowsHost(r *http.Request) bool {
	local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	if !ok || !local.IP.IsLoopback() {
		return true
	}
	host := strings.ToLower(r.Host)
	name := (&url.URL{Host: host}).Hostname()
	if ip, err := netip.ParseAddr(name); err == nil && (ip.IsLoopback() || ip.IsUnspecified()) {
		return true
	}
	return name == "localhost" || slices.ContainsFunc(g.hosts, func(allowed string) bool {
		return allowed == "*" || allowed == host || strings.Trim(allowed, "[]") == name
	})
}

// normalOrigin writes an origin as browsers do: lower case, with no default port or final slash.
func normalOrigin(origin string) string {
	origin = strings.TrimSuffix(strings.ToLower(strings.TrimSpace(origin)), "/")
	if strings.HasPrefix(origin, "https://") {
		return strings.TrimSuffix(origin, ":443")
	}
	return strings.TrimSuffix(origin, ":80")
}
