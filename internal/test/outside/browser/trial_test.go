package browser_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/toolset"
)

func TestTheEditorShowsWhatASaveWouldHaveRefusedAndThenSaves(t *testing.T) {
	s, b := editSupport(t)
	s.call("support-listCustomers", `{}`)
	b.choose(byName("status"), "inactive")
	b.act("#save")
	b.see("This would have refused 1 of last week's calls")
	b.screenshot("trial")
	assert.Equal(t, toolset.Active, s.toolset("support").Status)

	b.follow("#save-tried")
	assert.Equal(t, toolset.Inactive, s.toolset("support").Status)
}
