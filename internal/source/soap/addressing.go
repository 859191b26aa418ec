package soap

import (
	"fmt"
	"net/url"
	"slices"

	"github.com/google/uuid"
)

// Addressing is a version of WS-Addressing, by the namespace of its header blocks.
type Addressing string

// The versions: W3C's, and the submission of August 2004.
const (
	Addressing10   Addressing = "http://www.w3.org/2005/08/addressing"
	Addressing2004 Addressing = "http://schemas.xmlsoap.org/ws/2004/08/addressing"
)

// Routing returns the version of WS-Addressing whose Action or To a header block is, or "".
// Those say which operation a request reaches, so they are never a caller's to give.
func Routing(block Name) Addressing {
	for _, version := range []Addressing{Addressing10, Addressing2004} {
		if block == version.block("Action") || block == version.block("To") {
			return version
		}
	}
	return ""
}

func (a Addressing) block(local string) Name { return Name("{" + string(a) + "}" + local) }

// appendAddressing adds the blocks of WS-Addressing that the arguments have not given,
// since a service refuses a request that has one twice.
func (e *envelope) appendAddressing(out []byte, target *url.URL) []byte {
	version := e.layout.Addressing
	if version == "" {
		return out
	}
	add := func(local, content string) {
		if !slices.Contains(e.given, version.block(local)) {
			out = fmt.Appendf(out, `<wsa:%s xmlns:wsa="%s">%s</wsa:%[1]s>`, local, escape(string(version)), content)
		}
	}
	add("Action", escape(e.op.Action))
	add("To", escape(target.String()))
	add("MessageID", uuid.New().URN())
	// The later version takes it for granted that the reply comes on the same connection.
	if version == Addressing2004 && e.layout.Response != nil {
		add("ReplyTo", "<wsa:Address>"+string(version)+"/role/anonymous</wsa:Address>")
	}
	return out
}
