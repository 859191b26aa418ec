package browser_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/registry/access"
)

func TestAChangeIsFoundInTheHistoryAndUndone(t *testing.T) {
	b := newSite(t).browse(as(access.Admin))
	b.open("policies")
	b.follow(labelled("New policy"))
	b.fill("[name=name]", "night")
	b.follow(labelled("Save"))
	b.open("policies/acme/night")
	b.fill("[name=roles]", "guard")
	b.follow(labelled("Save"))

	b.open("changes")
	b.fill("[name=name]", "night")
	b.follow(labelled("Filter"))
	b.click(".history summary")
	b.screenshot("history-filtered")
	b.follow(labelled("It, as before this change"))
	b.see(`Callers no longer need one of the roles ["guard"]`)
	b.screenshot("restore-plan")
	b.follow(labelled("Restore"))
	b.see(`Restored policy "night" to revision`)
	b.open("policies/acme/night")
	assert.Empty(t, b.value("[name=roles]"))
}
