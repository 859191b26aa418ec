package serve

import (
	"net/url"
	"regexp"
	"strings"
)

func (c *call) Detail(said []byte, beside ...[]byte) string {
	if len(said) == 0 {
		return ""
	}
	c.findSecrets(said)
	told := c.reworded(said, beside...)
	told = string(c.valueRedactor().Redact([]byte(told[:min(len(told), maxScanned)])))
	return c.Redact(withoutAddresses(told, c.compiled.Route.Target.URL))
}

// reworded puts a downstream's words under the tool's field rules. Secret fields go
// first, while they still have the names that give them away. Secret values must wait:
// a caller could give a hidden field's name as its password, and so get the field past its rule.
func (c *call) reworded(said []byte, beside ...[]byte) string {
	redact := c.fieldRedactor().Redact
	scrub := func(text []byte) []byte {
		return []byte(c.compiled.Shape.FailureOf(c.view.Caller.Claims.Custom, text, beside...))
	}
	c.findAltered(redact)
	c.findAltered(scrub)
	return string(scrub(redact(said)))
}

// maxScanned is how much of an error body is searched for addresses, which is slow.
// It is far more than is shown.
const maxScanned = 32 * maxReason

var address = regexp.MustCompile(`(?i)\b[a-z][a-z0-9+.-]*:(?://|\\/\\/)(?:\\/|[^\s"'<>\\])+` +
	`|\b\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?\b|\[[0-9a-f]*:[0-9a-f:.]+\](?::\d+)?` +
	`|\b[a-z][a-z0-9-]*(?:\.[a-z0-9-]+)+:\d{2,5}\b|\b[a-z0-9.-]+\.(?:internal|local|svc|lan|corp)\b|\blocalhost(?::\d+)?\b`)

// withoutAddresses removes the target's host, and whatever else looks like a URL
// or a network address, from a downstream's words.
func withoutAddresses(text, targetURL string) string {
	const mask = "[address]"
	text = address.ReplaceAllLiteralString(text, mask)
	u, err := url.Parse(targetURL)
	if err != nil {
		return text
	}
	port := `:\d+` // A bare word, such as "orders", is an address only with a port.
	if strings.ContainsAny(u.Hostname(), ".:") {
		port = `(?::\d+)?`
	}
	host := regexp.MustCompile(`(?i)` + regexp.QuoteMeta(strings.ToValidUTF8(u.Hostname(), "")) + port)
	return host.ReplaceAllLiteralString(text, mask)
}
