package browser_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
)

func TestSecurityFollowsACallToItsToolAndTakesItOfflineWithAPeer(t *testing.T) {
	s := newSite(t)
	s.publishCRM("crm")
	s.PublishToolset(t, toolset.Toolset{Name: "support", PayloadLog: payloadlog.Config{Enabled: true}}, "crm")
	s.PublishToolset(t, toolset.Toolset{Name: "sales"}, "crm")
	const arguments = `{"id": "7"}`
	call := s.call("support-getCustomer", arguments)

	b := s.browse(as(access.Security))
	b.open("audit")
	b.fill("[name=executionId]", call.ExecutionID)
	b.follow(labelled("Search"))
	b.follow("tbody a")
	b.see(`"name": "Ada"`)
	b.screenshot("audit-record")
	b.follow(labelled("Find in Tool Oversight"))
	b.follow(labelled("Take offline"))
	b.fill("[name=reason]", "It returns too much")
	b.click("[name=include]")
	b.screenshot("oversight-tool")
	b.follow(labelled("Take offline"))
	assert.Equal(t, payloadlog.OutcomeQuarantined, s.call("sales-getCustomer", arguments).Outcome)

	for _, section := range []string{"audit", "changes", "clients", "oversight"} {
		b.open(section)
		eval[bool](b, "document.querySelectorAll('main details:first-of-type').forEach(d => d.open = true), true")
		b.screenshot(section)
	}
	b.follow(labelled("Bring online"))
	assert.Equal(t, payloadlog.OutcomeOK, s.call("support-getCustomer", arguments).Outcome)
}
