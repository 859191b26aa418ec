package browser_test

import (
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/registry/access"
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

func TestAPolicyIsTriedOnAPhoneAndBackLeadsToItsForm(t *testing.T) {
	s := newSite(t)
	s.publishCRM("crm")
	_, err := s.AsAdmin().Policies().Put(t.Context(), access.Policy{Name: "open"})
	require.NoError(t, err)
	s.PublishToolset(t, toolset.Toolset{Name: "crm", Mappings: []toolset.Binding{
		{Mapping: "crm", Target: "crm", Policy: "open", Include: []string{toolset.AllEndpoints}},
	}})
	s.call("crm-listCustomers", `{}`)
	b := s.browse(as(access.Admin))
	run(b, "hold a phone", chromedp.EmulateViewport(390, 844))
	b.open("policies/acme/open")
	b.fill("[name=roles]", "lead")
	b.follow(labelled("Save"))
	b.see("This would have refused 1 of last week's calls")
	assert.True(t, eval[bool](b, "document.documentElement.scrollWidth <= innerWidth"), "the page is wider than the screen")

	b.follow("#save-tried")
	b.see("Saved.")
	eval[bool](b, "setTimeout(() => history.back()), true")
	b.until(`document.querySelector("[name=roles]") && !document.getElementById("trial")`)
	assert.Equal(t, "lead", b.value("[name=roles]"))
}
