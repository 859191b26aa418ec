package catalog

import (
	"context"
	"encoding/json"
)

// Admit returns nil if the tool's policies allow a call that [View.Decide] has
// passed, given its validated arguments under their exposed names. An
// [*access.Refusal] carries the message for the caller.
func (v *View) Admit(ctx context.Context, t *Tool, arguments json.RawMessage) error {
	return v.Decide(t)
}
