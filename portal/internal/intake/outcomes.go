package intake

import (
	"strings"

	"github.com/mcpgov/mcpgov/payloadlog"
)

// Outcomes reads a query parameter that may be repeated, or have commas between its values.
func Outcomes(values []string) (outcomes []payloadlog.Outcome) {
	for name := range strings.FieldsSeq(strings.ReplaceAll(strings.Join(values, ","), ",", " ")) {
		outcomes = append(outcomes, payloadlog.Outcome(name))
	}
	return outcomes
}
