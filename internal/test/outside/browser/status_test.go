package browser_test

import (
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

func TestListsAndDetailsSayWhatIsServedAfterARepublishAndAQuarantine(t *testing.T) {
	s := newSite(t)
	s.publish("billing", billingDescription, `{}`)
	s.PublishToolset(t, toolset.Toolset{Name: "support"}, "billing")
	s.PublishToolset(t, toolset.Toolset{Name: "archive", Status: toolset.Inactive}, "billing")
	changed, err := openapi.Import([]byte(strings.NewReplacer("operationId: listCustomers", "operationId: find", "post:", "put:").Replace(billingDescription)))
	require.NoError(t, err)
	_, err = s.AsAdmin().Republish(t.Context(), "billing", changed)
	require.NoError(t, err)

	const served = `tr:has(a[href="toolsets/acme/support"]) [data-served]`
	b := s.browse(as(access.Publisher))
	b.open("toolsets")
	assert.Equal(t, "1 of 3", b.text(served))
	b.screenshot("status-list")
	b.follow(`a[href="toolsets/acme/support"]`)
	b.see("1 of 3 tools served")
	b.see("1 tool listed")
	assert.Regexp(t, `(?s)getCustomer.*Served.*listCustomers.*Gone.*refund.*Blocked`, b.text("#tools"))

	s.Quarantine(t, "support-getCustomer")
	b.open("toolsets/acme/support")
	b.see("Security has set support-getCustomer offline")
	b.see("0 tools listed")
	assert.NotContains(t, b.text("main"), "Under review")
	b.screenshot("status-details")
	b.open("toolsets?view=mappings")
	assert.Equal(t, "0 of 3", b.text(served))
}

func TestSlipsInAPolicyAndAKeyAreCaughtAndViewAsFollowsTheKey(t *testing.T) {
	s := newSite(t)
	s.publish("billing", billingDescription, `{}`)
	b := s.browse(as(access.Admin))
	b.open("policies/new")
	b.paste("[name=name]", "small-refunds")
	b.paste("[name=roles]", "agent, lead")
	for when, told := range map[string]string{"args.amount = 100": "write == in place of =", `args.amount <= "100"`: "write 100 without quotes"} {
		b.paste("[name=when]", when)
		b.follow(labelled("Create policy"))
		assert.Contains(t, b.text("#n-when"), told)
	}
	b.screenshot("policy-slip")
	b.paste("[name=when]", "args.amount <= 100")
	b.follow(labelled("Create policy"))
	b.see("role agent or lead")
	_, err := s.AsAdmin().Toolsets().Put(t.Context(), toolset.Toolset{
		Name: "support", Clients: []toolset.Assignment{{Client: rig.Client}},
		Mappings: []toolset.Binding{{Mapping: "billing", Target: "billing", Policy: "small-refunds", Include: []string{"refund"}}},
	})
	require.NoError(t, err)
	lead := access.Claims{Roles: []string{"lead"}}
	expired, _, err := s.AsAdmin().Keys(rig.Client).Create(t.Context(), clientapp.Key{Name: "old", ExpiresAt: time.Unix(1, 0), Claims: lead})
	require.NoError(t, err)

	b.open("clients/acme/" + rig.Client + "/keys/new")
	b.paste("[name=name]", "desk")
	b.paste("[name=roles]", "auditor, lead")
	b.choose("[name=expiresAt]", "2001-01-31T17:00")
	b.follow(labelled("Create key"))
	assert.Contains(t, b.text("#n-expiresAt"), "in the past")
	b.choose("[name=expiresAt]", "")
	b.follow(labelled("Create key"))
	b.open("clients/acme/" + rig.Client)
	b.screenshot("status-client")
	b.follow(`//tr[.//a[.="desk"]]//a[.="View as this key"]`)
	b.see("Gets 1 tool")

	b.follow(`[aria-label="Dry run of support-refund"]`)
	b.paste("[name=arguments]", `{"amount": 99, "reason": "bent spoon"}`)
	b.follow("#run")
	assert.Contains(t, b.text("#verdict"), "Allowed")
	assert.NotContains(t, b.path(), "spoon")
	b.screenshot("view-as-key")
	run(b, "reload", chromedp.Reload())
	assert.Contains(t, b.text("#verdict"), "bent spoon")

	b.choose("[name=key]", expired.ID)
	b.see("The key is expired")
	b.see("Gets 0 tools")
	b.back()
	assert.Contains(t, b.text("#verdict"), "Allowed")
	assert.Contains(t, b.value("[name=arguments]"), "bent spoon")
	assert.NotEqual(t, expired.ID, b.value("[name=key]"))
}
