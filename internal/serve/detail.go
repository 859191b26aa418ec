package serve

func (c *call) Detail(errorContent []byte, beside ...[]byte) string {
	if len(errorContent) == 0 {
		return ""
	}
	c.findSecrets(errorContent)
	return c.Redact(withoutAddresses(c.errorWords(errorContent, beside...), c.compiled.Route.Target.URL))
}

// reworded puts a downstream's words under the tool's field rules. Secret fields go
// first, while they still have the names that give them away. Secret values must wait:
// a caller could give a hidden field's name as its password, and so get the field past its rule.
func (c *call) reworded(errorContent []byte, beside ...[]byte) string {
	redact := c.fieldRedactor().Redact
	scrub := func(text []byte) []byte {
		return []byte(c.compiled.Shape.FailureOf(c.view.Caller.Claims.Custom, text, beside...))
	}
	c.findAltered(redact)
	c.findAltered(scrub)
	return string(scrub(redact(errorContent)))
}

// maxScanned is how much of an error body is searched for addresses, which is slow.
// It is far more than is shown.
const maxScanned = 32 * maxReason
