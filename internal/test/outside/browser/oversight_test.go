package browser_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestSecurityFollowsACallToItsToolAndTakesItOfflineWithAPeer(t *testing.T) {
	s := newSite(t)
	s.publishCRM("crm")
	s.PublishToolset(t, toolset.Toolset{Name: "support", PayloadLog: payloadlog.Config{Enabled: true}}, "crm")
	s.PublishToolset(t, toolset.Toolset{Name: "sales"}, "crm")
	const arguments = `{"id": "7"}`
	call := s.call("support-getCustomer", arguments)

	b := s.browse(as(access.Security))
	b.open("audit?outcome=failed")
	b.see("No call matches")
	b.click("[name=outcome][value=ok]")
	b.fill("[name=toolset]", "support")
	b.follow(labelled("Apply"))
	b.see(call.ExecutionID)
	b.screenshot("audit-filters")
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

func TestSecuritySeesWhyAToolIsCaughtAndReleasesIt(t *testing.T) {
	s := newSite(t)
	s.publishCRM("crm")
	s.PublishToolset(t, toolset.Toolset{Name: "support"}, "crm")
	s.Quarantine(t, "support-getCustomer")
	target, err := s.AsAdmin().Targets().Get(t.Context(), "crm")
	require.NoError(t, err)
	s.publishCRM("shop")
	_, err = s.AsAdmin().Targets().Put(t.Context(), mapping.Target{Name: "shop", URL: strings.Replace(target.URL, "127.0.0.1", "localhost", 1)})
	require.NoError(t, err)
	s.PublishToolset(t, toolset.Toolset{Name: "shop"}, "shop")
	const arguments = `{"id": "7"}`
	assert.Equal(t, payloadlog.OutcomeQuarantined, s.call("shop-getCustomer", arguments).Outcome)

	b := s.browse(as(access.Security))
	b.open("oversight")
	b.screenshot("oversight-caught-list")
	b.follow(labelled("See why"))
	b.see("localhost is the same server")
	b.screenshot("oversight-caught")
	b.follow(labelled("Release this tool"))
	b.see("The tool is back online")
	assert.Equal(t, payloadlog.OutcomeOK, s.call("shop-getCustomer", arguments).Outcome)
	assert.Equal(t, payloadlog.OutcomeQuarantined, s.call("support-getCustomer", arguments).Outcome)
}
