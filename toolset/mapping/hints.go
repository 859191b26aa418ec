package mapping

import (
	"strings"

	"github.com/mcpgov/mcpgov/registry/problem"
)

// StatedHints correct what a description implies about an endpoint's effects, as for a POST that only
// searches. A hint that is nil is left to the description.
//
// They are more than advice to clients: a read-only call is sent without first storing an audit
// record, and a failed call that is idempotent may be retried.
type StatedHints struct {
	ReadOnly    *bool `json:"readOnly,omitempty"`
	Destructive *bool `json:"destructive,omitempty"`
	Idempotent  *bool `json:"idempotent,omitempty"`
	// Method, if set, is the one for which the hints hold. For any other, only those
	// that ask for more care do. Saving sets it when the endpoint's method changes
	// and the hints do not. To confirm them, set it to the new method.
	Method string `json:"method,omitempty"`
}

func (h StatedHints) validate() error {
	var problems problem.List
	if h.ReadOnly != nil && *h.ReadOnly && h.Destructive != nil && *h.Destructive {
		problems.Addf("destructive", "an endpoint cannot be both read-only and destructive; remove one of the two")
	}
	if h.Method != strings.ToUpper(h.Method) {
		problems.Addf("method", "%.40q is not a method; use upper case, as in POST", h.Method)
	}
	return problems.Err()
}
