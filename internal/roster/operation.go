package roster

import (
	"net"
	"net/url"
	"path"
	"regexp"
	"strings"
)

var variable = regexp.MustCompile(`\{[^{}]*\}`)

// Operation names what an endpoint reaches at a target, so that every way of
// spelling the same thing gives the same text. Where servers differ on what is
// the same (scheme, letter case, a trailing slash, a query), it errs towards
// covering more.
func Operation(targetURL, method, endpointPath string) string {
	u, err := url.Parse(targetURL)
	if err != nil {
		return method + " " + targetURL + endpointPath // Such a target is never saved.
	}
	host := strings.TrimSuffix(u.Hostname(), ".")
	if ip := net.ParseIP(host); ip != nil {
		host = ip.String()
	}
	if port := strings.TrimLeft(u.Port(), "0"); port != "" && port != "80" && port != "443" {
		host = net.JoinHostPort(host, port)
	}
	template, _, _ := strings.Cut(endpointPath, "?")
	template, _, _ = strings.Cut(template, "#")
	if unescaped, err := url.PathUnescape(template); err == nil {
		template = unescaped
	}
	full := path.Join("/", u.Path, variable.ReplaceAllLiteralString(template, "{}"))
	return strings.ToUpper(method) + " " + strings.ToLower(host+full)
}

// FunctionOperation names an exposed function, whichever exposure publishes it.
func FunctionOperation(key string) string { return "func " + key }
