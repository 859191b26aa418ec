package names

import (
	"slices"
	"strings"
)

// PrivateHeader reports whether a response header is kept from a model even if the API
// declares it: it carries a credential or the API's addresses, or is about the message's framing.
func PrivateHeader(name string) bool {
	return slices.Contains([]string{
		"set-cookie", "set-cookie2", "cookie", "authorization", "proxy-authorization", "authentication-info", "proxy-authentication-info",
		"link", "content-type", "content-length", "content-encoding", "transfer-encoding", "connection",
	}, strings.ToLower(name))
}
