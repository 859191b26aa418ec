// Package uri compares the URIs of resources, and matches them against URI templates.
//
// There are two comparisons. [Normal] equates only what every server must take for the
// same, and finds the resource that is asked for. [Loose] equates whatever some server
// may take for the same, and keeps a withheld resource out of reach.
package uri

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// MaxLength is the most bytes in a URI or a template.
const MaxLength = 8192

var (
	// components is the expression of RFC 3986, appendix B. It matches any text.
	components = regexp.MustCompile(`(?s)^([^:/?#]+:)?(//[^/?#]*)?([^?#]*)(.*)$`)
	expression = regexp.MustCompile(`\{[^{}]+\}`)

	defaultPorts = map[string]string{"http:": ":80", "ws:": ":80", "https:": ":443", "wss:": ":443", "ftp:": ":21"}
)

// Clean normalises a URI as RFC 3986 §6.2.2 and §6.2.3 do, except that the host keeps its
// case: in users://Ann/profile it is a name that the server will look up.
func Clean(uri string) string {
	parts := components.FindStringSubmatch(normalEncoding(uri))
	scheme, authority, path, rest := strings.ToLower(parts[1]), parts[2], parts[3], parts[4]
	if port, known := defaultPorts[scheme]; known && authority != "" {
		authority = strings.TrimSuffix(strings.TrimSuffix(authority, port), ":")
		if path == "" {
			path = "/"
		}
	}
	if path = withoutDots(path); authority == "" && strings.HasPrefix(path, "//") {
		path = "/." + path // Its first segment must not turn into a host.
	}
	return scheme + authority + path + rest
}

// Normal is [Clean] with the host in lower case. It takes a template too, whose
// expressions stay as they are.
func Normal(uri string) string {
	expressions := expression.FindAllString(uri, -1)
	if expressions == nil {
		return withLowerHost(Clean(uri))
	}
	literals := expression.Split(uri, -1)
	for i, literal := range literals {
		literals[i] = normalEncoding(literal)
	}
	var normal strings.Builder
	for i, literal := range strings.Split(withLowerHost(strings.Join(literals, "\x00")), "\x00") {
		if normal.WriteString(literal); i < len(expressions) {
			normal.WriteString(expressions[i])
		}
	}
	return normal.String()
}

func withLowerHost(uri string) string {
	parts := components.FindStringSubmatch(uri)
	host := strings.LastIndexByte(parts[2], '@') + 1
	return strings.ToLower(parts[1]) + parts[2][:host] + strings.ToLower(parts[2][host:]) + parts[3] + parts[4]
}

const reserved = ":/?#[]@!$&'()*+,;="

func isUnreserved(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte("-._~", c) >= 0
}

// escapeAt returns the byte that s encodes at i, if a percent-encoding begins there.
func escapeAt(s string, i int) (c byte, found bool) {
	if s[i] != '%' || i+3 > len(s) {
		return 0, false
	}
	n, err := strconv.ParseUint(s[i+1:i+3], 16, 8)
	return byte(n), err == nil
}

// normalEncoding decodes what need not be encoded, and encodes what must be, in upper case.
func normalEncoding(s string) string {
	normal := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		c, escaped := escapeAt(s, i)
		if escaped {
			i += 2
		} else {
			c = s[i]
		}
		if isUnreserved(c) || !escaped && strings.IndexByte(reserved, c) >= 0 {
			normal = append(normal, c)
		} else {
			normal = fmt.Appendf(normal, "%%%02X", c)
		}
	}
	return string(normal)
}

// withoutDots removes the segments "." and ".." from a path, and keeps empty ones.
func withoutDots(path string) string {
	if !strings.HasPrefix(path, "/") {
		return path // It is opaque, as in urn:a/../b.
	}
	segments := strings.Split(path[1:], "/")
	kept := make([]string, 0, len(segments))
	for i, segment := range segments {
		if segment != "." && segment != ".." {
			kept = append(kept, segment)
			continue
		}
		if segment == ".." && len(kept) > 0 {
			kept = kept[:len(kept)-1]
		}
		if i == len(segments)-1 {
			kept = append(kept, "")
		}
	}
	return "/" + strings.Join(kept, "/")
}
