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
	path := r.URL.EscapedPath()
	rest := segments(path)
	sent := rest
	if r.RequestURI != path {
		if u, err := url.ParseRequestURI(r.RequestURI); err == nil && strings.HasSuffix(u.EscapedPath(), path) {
			sent = segments(u.EscapedPath())
		}
	}

	_, pattern, _ := strings.Cut(r.Pattern, "/") // A method and a host may come first.
	mount := slices.DeleteFunc(segments(pattern), func(s string) bool { return s == "{$}" || strings.HasSuffix(s, "...}") })
	matches := func(pattern, segment string) bool { return pattern == segment || strings.HasPrefix(pattern, "{") }
	for end := len(mount); end <= len(sent); end++ {
		if slices.EqualFunc(mount, sent[end-len(mount):end], matches) {
			return sent[max(end, len(sent)-len(rest)):]
		}
	}
	return rest
}

// segments splits an escaped path and unescapes its parts. A final slash is ignored.
func segments(path string) []string {
	path = strings.TrimPrefix(strings.TrimSuffix(path, "/"), "/")
	if path == "" {
		return nil
	}
	parts := strings.Split(path, "/")
	for i, part := range parts {
		parts[i], _ = url.PathUnescape(part) // A bad escape leaves "", which names nothing.
	}
	return parts
}
