package serve

import (
	"net/netip"
	"net/url"
	"regexp"
	"strings"
)

const addressMask = "[address]"

// mayBeAddress finds URLs, IP addresses, names with a port, and the names of internal hosts.
var mayBeAddress = regexp.MustCompile(`(?i)\b[a-z][a-z0-9+.-]*:(?://|\\/\\/)(?:\\/|[^\s"'<>\\])+` +
	`|\b\d{1,3}(?:\.\d+){3,}(?::\d+)?\b|\[[0-9a-f]*:[0-9a-f:.]+(?:%[\w.-]+)?\](?::\d+)?` +
	`|\b(?:(?:[23][0-9a-f]|f[cd])[0-9a-f]{2}|fe80)(?::[0-9a-f]{0,4}){1,6}:[0-9a-f]{1,4}\b` +
	`|\b(?:[\w-]+\.)+[a-z][\w-]*(?::\d+)?\b|\blocalhost(?::\d+)?\b`)

// sourceExtensions end the names of source files, which a stack trace gives with a line
// number. Some are top-level domains too.
var sourceExtensions = regexp.MustCompile(`^(?:c|cc|cfg|cjs|clj|conf|cpp|cs|cshtml|css|csv|cxx|dart|erb|erl|ex|exs|fs|go|gradle|groovy|h|hpp|hs|html|ini|java|jl|js|json|jsp|jsx|` +
	`kt|kts|log|lua|m|md|mjs|ml|mm|php|pl|pm|proto|ps1|py|pyx|r|rb|rs|s|scala|sh|sql|svelte|swift|tf|tmpl|toml|ts|tsx|txt|vb|vue|xml|xsd|yaml|yml|zig)$`)

// internalName fits the names of hosts that no public registry knows.
var internalName = regexp.MustCompile(`(?i)^[^.]*$|\.(?:internal|local|localdomain|localhost|svc|lan|corp)$|\.svc\.`)

// withoutAddresses removes the target's host, and any other URL or network address,
// from a downstream's words.
func withoutAddresses(text, targetURL string) string {
	text = mayBeAddress.ReplaceAllStringFunc(text, func(found string) string {
		if isAddress(found) {
			return addressMask
		}
		return found
	})
	if target, err := url.Parse(targetURL); err == nil {
		return withoutHost(text, target)
	}
	return text
}

// isAddress tells an address from what only looks like one: a file and a line, a field's path, a version.
func isAddress(text string) bool {
	if strings.Contains(text, "/") {
		return true
	}
	if rest, bracketed := strings.CutPrefix(text, "["); bracketed {
		host, _, _ := strings.Cut(rest, "]")
		return isIP(host)
	}
	if strings.Count(text, ":") > 1 {
		return isIP(text)
	}
	host, port, _ := strings.Cut(strings.ToLower(text), ":")
	if isInternal(host) {
		return true
	}
	last := host[strings.LastIndexByte(host, '.')+1:]
	return len(port) >= 2 && len(port) <= 5 && last[0] > '9' && !sourceExtensions.MatchString(last)
}

func isIP(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil
}

// isInternal reports whether a host has no public name.
func isInternal(host string) bool {
	return isIP(host) || internalName.MatchString(host)
}

// withoutHost removes the target's host from a text.
func withoutHost(text string, target *url.URL) string {
	name := strings.ToValidUTF8(target.Hostname(), "")
	if name == "" || !strings.Contains(strings.ToLower(text), strings.ToLower(name)) {
		return text
	}
	host := regexp.QuoteMeta(name)
	if strings.ContainsAny(name, ".:") {
		host += `(?::\d+)?`
	} else { // A bare word, such as "orders", is an address only with a port, or in a URL.
		host = `//` + host + `\b(?::\d+)?|` + host + `:\d+`
	}
	return regexp.MustCompile(`(?i)`+host).ReplaceAllLiteralString(text, addressMask)
}
