package manifest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
)

func TestATieForTheNextPageIsPlannedAndExported(t *testing.T) {
	tied := []string{"{more: sync.cursor,", "{next: {field: sync.cursor, argument: card_nr}, more: sync.cursor,"}
	w := newTenant(t, riverside(t))
	assert.Contains(t, changes(w.apply(riverside(t, tied...), manifest.Options{}), false), "provenance.next")
	assert.Regexp(t, `next:\s+\{?field: sync.cursor,?\s+argument: card_nr`, w.export(actor(access.Admin)))
	assert.Empty(t, w.apply(riverside(t, tied...), manifest.Options{}).Changes)
}
