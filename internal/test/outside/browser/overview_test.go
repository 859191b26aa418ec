package browser_test

import (
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
)

func TestABarOfTheOverviewLeadsToItsRecords(t *testing.T) {
	s := newSite(t)
	s.publishCRM("crm")
	s.PublishToolset(t, toolset.Toolset{Name: "crm"}, "crm")
	s.call("crm-listCustomers", `{}`)
	s.call("crm-getCustomer", `{}`) // It lacks its argument.
	b := s.browse(as(access.Admin))
	run(b, "hold a phone", chromedp.EmulateViewport(390, 844))
	b.open("")
	b.follow(labelled("7 days"))
	b.screenshot("overview")
	assert.True(t, eval[bool](b, "document.documentElement.scrollWidth <= innerWidth"), "the overview is wider than the screen")

	b.follow("#failures .chart rect.failures")
	assert.Contains(t, b.text("main tbody"), "crm-getCustomer")
	assert.NotContains(t, b.text("main tbody"), "crm-listCustomers")
	assert.True(t, eval[bool](b, "(e => e.scrollWidth <= e.clientWidth)(document.querySelector('main .scroll'))"), "the records are wider than the screen")

	exported := eval[string](b, "fetch(document.querySelector('a[download]').href).then(r => r.text())")
	assert.Contains(t, exported, "crm-getCustomer")
	assert.NotContains(t, exported, "crm-listCustomers")
}
