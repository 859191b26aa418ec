// Package mount lets a handler work under any prefix, without being told which.
package mount

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// Below returns the segments of the path that neither the mux's pattern nor
// StripPrefix has used. The two may have used the same ones, and a tenant may be
// named like the prefix, so the pattern is located in the path as it was sent.
func Below(r *http.Request) []string {
	return below(make([]string, 0, 8), r) // Once this is inlined, the room can be on the caller's stack.
}

func below(room []string, r *http.Request) []string {
	path := r.URL.EscapedPath()
	rest := appendSegments(room, path)
	sent := rest
	if r.RequestURI != path {
		if u, err := url.ParseRequestURI(r.RequestURI); err == nil && strings.HasSuffix(u.EscapedPath(), path) {
			sent = appendSegments(nil, u.EscapedPath())
		}
	}

	_, pattern, _ := strings.Cut(r.Pattern, "/") // A method and a host may come first.
	mount := slices.DeleteFunc(appendSegments(make([]string, 0, 8), pattern), func(s string) bool { return s == "{$}" || strings.HasSuffix(s, "...}") })
	matches := func(pattern, segment string) bool { return pattern == segment || strings.HasPrefix(pattern, "{") }
	for end := len(mount); end <= len(sent); end++ {
		if slices.EqualFunc(mount, sent[end-len(mount):end], matches) {
			return sent[max(end, len(sent)-len(rest)):]
		}
	}
	return rest
}

// appendSegments splits an escaped path and unescapes its parts. A final slash is ignored.
func appendSegments(parts []string, path string) []string {
	path = strings.TrimPrefix(strings.TrimSuffix(path, "/"), "/")
	if path == "" {
		return parts
	}
	for part := range strings.SplitSeq(path, "/") {
		part, _ = url.PathUnescape(part) // A bad escape leaves "", which names nothing.
		parts = append(parts, part)
	}
	return parts
}
