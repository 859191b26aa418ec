package serve

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/mcpgov/mcpgov/payloadlog"
)

// answered is the failure for an error status, if it is sure that nothing was done.
func answered(status int) *failure {
	text := strings.TrimSpace(fmt.Sprintf("%d %s", status, http.StatusText(status)))
	f := &failure{outcome: payloadlog.OutcomeFailed, reason: "the service answered " + text, Message: "The service answered " + text + "."}
	switch status {
	case http.StatusRequestTimeout, http.StatusTooEarly, http.StatusTooManyRequests,
		http.StatusInternalServerError, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		f.Retryable = true
	}
	return f
}

// unsure amends a failure after which it is not known what was done.
func (c *call) unsure(f *failure) *failure {
	f.Retryable = f.Retryable && c.compiled.Hints.ReadOnly && c.compiled.Hints.Idempotent
	if !c.compiled.Hints.ReadOnly {
		f.Message += " It may have acted on the call."
	}
	return f
}
