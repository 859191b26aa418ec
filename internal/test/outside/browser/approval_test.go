package browser_test

import (
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
)

const paymentsDescription = `openapi: 3.0.3
info: {title: Payments, version: "1"}
paths:
  /refunds:
    post:
      operationId: refund
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {amount: {type: number}, to: {type: string}, note: {type: string}}}
      responses: {"200": {description: ok}}
`

func TestAnAdminAsksForApprovalAndAnApproverDecidesOnAPhone(t *testing.T) {
	s := newSite(t)
	s.publish("payments", paymentsDescription, `{"refunded": true}`)
	b := s.browse(as(access.Admin))
	b.open("policies/new")
	b.fill("[name=name]", "refunds")
	assert.False(t, b.shows(`[name="approval.groups"]`))
	b.choose("[name=type]", "approval")
	b.fill(`[name="approval.groups"]`, "finance")
	b.screenshot("policy-approval")
	b.follow(labelled("Create policy"))
	s.PublishToolset(t, toolset.Toolset{Name: "shop", Mappings: []toolset.Binding{
		{Mapping: "payments", Target: "payments", Policy: "refunds", Include: []string{"refund"}},
	}})
	const (
		fair   = `{"amount": 250, "to": "DE89370400440532013000"}`
		tricky = `{"amount": 900, "to": "ana\u200b@example.com\u202e001", "note": "<img src=x onerror=alert(1)> \u05e9\u05dc\u05d5\u05dd 1-2 ` +
			`aVeryLongWordThatNoPhoneIsWideEnoughForAndThatHasNowhereToBreakAtAllHoweverFarItGoesOn"}`
	)
	for _, arguments := range []string{fair, tricky} {
		require.Equal(t, payloadlog.OutcomePending, s.call("shop-refund", arguments).Outcome)
	}

	approver := as(access.Approver)
	approver.Groups = []string{"finance"}
	b.signIn(approver)
	run(b, "take a phone", chromedp.EmulateViewport(360, 740))
	fits := func(page string) {
		t.Helper()
		assert.True(t, eval[bool](b, `[document.documentElement, ...document.querySelectorAll("pre")].every(e => e.scrollWidth <= e.clientWidth)`), "%s scrolls sideways", page)
		b.screenshot(page)
	}
	b.open("")
	b.see("59 minutes left")
	fits("inbox-phone")

	b.follow(".request:first-child")
	assert.Contains(t, b.text("pre"), `"anaU+200B@example.comU+202E001"`)
	assert.Contains(t, b.text("pre"), "<img src=x onerror=alert(1)>")
	fits("approval-phone")
	b.follow(labelled("Deny"))
	b.see("required to deny")
	b.fill("[name=reason]", "That is not Ana's address")
	b.follow(labelled("Deny"))
	b.see("Denied by approver")
	assert.Contains(t, s.call("shop-refund", tricky).Text, "That is not Ana's address")

	b.follow(".crumb")
	b.follow(".request")
	b.follow(labelled("Approve"))
	b.see("Approved by approver")
	fits("approved-phone")
	assert.Equal(t, payloadlog.OutcomeOK, s.call("shop-refund", fair).Outcome)
	assert.Equal(t, payloadlog.OutcomePending, s.call("shop-refund", fair).Outcome)

	eval[bool](b, "history.back(), true")
	b.see("It was sent")
	assert.False(t, b.shows(".verdict"), "Back leads to a page that can still be submitted")
	b.follow(".crumb")
	b.see("Repeats a sent call")
	b.follow(".request")
	b.see("This would do the same thing again")
	fits("approval-again-phone")
	eval[bool](b, `(now => Boolean(Date.now = () => now + 3600e3))(Date.now())`)
	b.see("Expired")
	assert.False(t, b.shows(".verdict button:enabled"))
}
