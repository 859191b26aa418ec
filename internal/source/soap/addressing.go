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

// appendAddressing adds the blocks of WS-Addressing that the arguments have not given,
// since a service refuses a request that has one twice.
func (e *envelope) appendAddressing(out []byte, target *url.URL) []byte {
	version := e.layout.Addressing
	if version == "" {
		return out
	}
	add := func(local, content string) {
		if !slices.Contains(e.given, Name("{"+string(version)+"}"+local)) {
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
