package manifest_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
)

func TestStatedHintsArePlannedExportedAndTiedToTheirMethod(t *testing.T) {
	stated := []string{"name: get_member", "name: get_member\n        hints: {readOnly: false, idempotent: true}"}
	w := newTenant(t, riverside(t))
	assert.Contains(t, changes(w.apply(riverside(t, stated...), manifest.Options{}), true), "hints.readOnly: true")
	assert.Regexp(t, `readOnly: false,?\s+idempotent: true`, w.export(actor(access.Admin)))
	assert.Empty(t, w.apply(riverside(t, stated...), manifest.Options{}).Changes)

	changed := riverside(t, append(stated, " get:", " patch:")...)
	assert.Contains(t, fmt.Sprint(warnings(w.apply(changed, manifest.Options{}), manifest.Flagged)), "its hints were stated for GET")
	assert.Empty(t, w.apply(changed, manifest.Options{}).Changes)
	assert.Contains(t, w.export(actor(access.Admin)), "method: GET")
}
