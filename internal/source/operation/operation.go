// Package operation names what a tool reaches, so that two tools can be told to
// reach the same thing however each of them spells it.
package operation

import (
	"net"
	"net/url"
	"path"
	"regexp"
	"strings"
)

// variable stands for every variable of a path template.
const variable = "{}"

// function stands where other operations have a method.
const function = "func"

var namedVariable = regexp.MustCompile(`\{[^{}]*\}`)

// IsProtocol reports whether an endpoint's method stands for a protocol that POSTs
// every operation to the target's own URL, and names it in the body.
func IsProtocol(method string) bool { return method == "SOAP" || method == "MCP" }

// Of names an endpoint at a target, given what its source calls its operation.
func Of(targetURL, method, path string) string {
	if IsProtocol(method) {
		return method + " " + address(targetURL, "") + " " + path
	}
	return REST(targetURL, method, path)
}

// REST names an HTTP method and a path template at a target. Where servers differ
// on what is the same (scheme, letter case, a trailing slash, a query), it errs
// towards taking more as the same.
func REST(targetURL, method, template string) string {
	return named(targetURL, method, template, func(string) string { return variable })
}

// Requested names what a request reaches, with its variables filled in.
func Requested(method string, u *url.URL) string {
	return method + " " + normal(u, "")
}

// Function names an exposed function, whichever exposure publishes it.
func Function(key string) string { return function + " " + key }

func address(targetURL, below string) string {
	u, err := url.Parse(targetURL)
	if err != nil {
		return targetURL + below // Such a target is never saved.
	}
	return normal(u, below)
}

func normal(u *url.URL, below string) string {
	if u.Opaque != "" { // A command. Its name takes the place of a port, so no lookup is needed to tell two apart.
		return strings.ToLower(u.Scheme + ":" + u.Opaque + path.Join("/", below))
	}
	host := strings.TrimSuffix(u.Hostname(), ".")
	if ip := net.ParseIP(host); ip != nil {
		host = ip.String()
	}
	if port := strings.TrimLeft(u.Port(), "0"); port != "" && port != "80" && port != "443" {
		host = net.JoinHostPort(host, port)
	}
	return strings.ToLower(host + path.Join("/", u.Path, below))
}
