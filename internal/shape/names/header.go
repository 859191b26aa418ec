package names

import "strings"

// ReservedHeader reports whether a header belongs to HTTP, to authentication or
// to the binding itself, so that no argument may set it.
func ReservedHeader(name string) bool {
	switch strings.ToLower(name) {
	case "accept", "accept-encoding", "authorization", "connection", "content-encoding", "content-length",
		"content-type", "cookie", "expect", "host", "keep-alive", "proxy-authorization", "proxy-connection",
		"te", "trailer", "transfer-encoding", "upgrade":
		return true
	}
	return false
}
