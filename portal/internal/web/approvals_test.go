package web_test

import (
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/oversight/approval"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// holdCalls gives the tools of acme's toolset, with refund, the policy "held" with this rule.
func (f *fixture) holdCalls(rule access.Approval) {
	ctx := f.t.Context()
	must(f.admin("acme").Policies().Put(ctx, access.Policy{Name: "held", Approval: &rule}))
	support := must(f.admin("acme").Toolsets().Get(ctx, "support"))
	support.Mappings[0].Policy, support.Mappings[0].Include = "held", []string{"getCustomer"}
	must(f.admin("acme").Toolsets().Put(ctx, support))
}

// ask looks up a customer in someone's name.
func (f *fixture) ask(subject, customer string) *mcpgov.Result {
	arguments := must(json.Marshal(map[string]string{"cust_no": customer}))
	caller := access.Caller{Tenant: "acme", Client: "helpdesk", Subject: subject}
	return must(f.gateway.Call(f.t.Context(), caller, mcpgov.Request{Tool: "support-getCustomer", Arguments: arguments}))
}

// waiting asks, and returns the page of the request that this opens.
func (f *fixture) waiting(subject, customer string) string {
	f.t.Helper()
	require.Equal(f.t, payloadlog.OutcomePending, f.ask(subject, customer).Outcome)
	requests, _, err := f.gateway.Approvals(approver.actor(), "acme").List(f.t.Context(), approval.Query{Limit: 1})
	return "approvals/acme/" + must(requests, err)[0].ID
}

func because(reason string) url.Values { return url.Values{"reason": {reason}} }

func TestAnApproverLandsInTheInboxAndDecidesOnWhatWouldBeSent(t *testing.T) {
	f := newFixture(t)
	f.holdCalls(access.Approval{Groups: []string{"finance"}})
	assert.Equal(t, "approvals", f.get(approver, "").location)
	f.get(approver, "approvals").want(http.StatusOK, "Nothing is waiting", "your groups: finance").lacks("Tools Management", "Change history")

	page := f.waiting("ana", "7")
	f.get(approver, "approvals").want(http.StatusOK, page, "support-getCustomer", "ana", `{"cust_no":"7"}`, "59 minutes left")
	f.get(approver, page).want(http.StatusOK, "GET "+f.backend.URL+"/customers/7", "[REDACTED]", "helpdesk", "approval by finance").lacks("value-of-the-secret")
	assert.Equal(t, page, f.post(approver, page+"/approve", because("Checked with Ana.")).want(http.StatusSeeOther).location)
	f.get(approver, page).want(http.StatusOK, "Approved by approver", "Checked with Ana.", "when the caller repeats").lacks("<form")
	f.get(approver, "approvals").want(http.StatusOK, "Nothing is waiting")

	sent := f.ask("ana", "7")
	require.Equal(t, payloadlog.OutcomeOK, sent.Outcome)
	f.get(approver, page).want(http.StatusOK, "It was sent", sent.ExecutionID)
	f.get(approver, "approvals?view=all").want(http.StatusOK, page)
	f.get(approver, f.waiting("ana", "7")).want(http.StatusOK, "the same thing again", page)
}

func TestOnlyAnApproverReadsOrDecidesARequest(t *testing.T) {
	f := newFixture(t)
	f.holdCalls(access.Approval{})
	page := f.waiting("ana", "7")
	for _, w := range []who{viewer, publisher, admin, security, outsider, operator} {
		f.get(w, "approvals").want(http.StatusForbidden)
		f.get(w, page).want(http.StatusForbidden).lacks("cust_no")
		f.post(w, page+"/approve", nil).want(http.StatusForbidden).lacks("cust_no")
		f.post(w, page+"/deny", because("No.")).want(http.StatusForbidden)
	}
	forged := f.request(approver, http.MethodPost, page+"/approve", nil)
	forged.Header.Set("Sec-Fetch-Site", "cross-site")
	f.do(forged).want(http.StatusForbidden)
	f.get(approver, page).want(http.StatusOK, ">Approve</button>")
	f.get(approver, "approvals/acme/none").want(http.StatusNotFound)

	own := f.waiting("Approver", "7")
	f.get(approver, own).want(http.StatusOK, "someone else must decide").lacks("<form")
	f.post(approver, own+"/approve", nil).want(http.StatusForbidden)
}

func TestADenialNeedsAReasonAndASecondSubmitOrAStalePageChangesNothing(t *testing.T) {
	f := newFixture(t)
	f.holdCalls(access.Approval{})
	denied, moved := f.waiting("ana", "7"), f.waiting("ana", "8")
	f.post(approver, denied+"/deny", because(" ")).want(http.StatusUnprocessableEntity, `aria-describedby="n-reason" aria-invalid="true"`)
	for _, reason := range []string{markup, "Another reason."} {
		f.post(approver, denied+"/deny", because(reason)).want(http.StatusSeeOther)
	}
	f.post(approver, denied+"/approve", nil).want(http.StatusConflict, "Nothing was changed", "already denied", markup).lacks("Another reason.", "<form")

	must(f.admin("acme").Targets().Put(t.Context(), mapping.Target{Name: "crm", URL: f.backend.URL + "/v2"}))
	f.get(approver, "approvals").want(http.StatusOK, "Nothing is waiting")
	f.post(approver, moved+"/approve", nil).want(http.StatusConflict, "It is void, because").lacks("<form")
}

func TestEveryCharacterOfACallIsShownAsText(t *testing.T) {
	f := newFixture(t)
	f.holdCalls(access.Approval{})
	marks := regexp.MustCompile(`<mark [^>]*>(.*?)</mark>`)
	for text, want := range map[string]string{
		"1\u202e00":                       "1[U+202E]00",
		"a\u200b\u2066\u00adb":            "a[U+200B U+2066 U+00AD]b",
		"a\U000e0041\ufe0fb":              "a[U+E0041 U+FE0F]b",
		"a\u00a0\u3164\u2800\u0085b":      "a[U+00A0 U+3164 U+2800 U+0085]b",
		"e\u0301\u0301\u0301\u0301\u0301": "e\u0301\u0301\u0301\u0301[U+0301]",
		"\u05d0 \u05d1 1-2":               "<bdi>\u05d0 \u05d1</bdi> 1-2",
		"Zoë 山田 हिंदी":                    "Zoë 山田 हिंदी",
	} {
		for _, path := range []string{f.waiting(text, text), "approvals"} {
			shown := html.UnescapeString(marks.ReplaceAllString(f.get(approver, path).want(http.StatusOK).body, "[$1]"))
			assert.Contains(t, shown, "<b>"+want+"</b>", "the subject, at %s", path)
			assert.Contains(t, shown, `"`+want+`"`, "the argument, at %s", path)
		}
	}
	f.get(approver, f.waiting(markup, markup)).want(http.StatusOK, markup)
}

func TestTheInboxComesInPages(t *testing.T) {
	f := newFixture(t)
	f.holdCalls(access.Approval{})
	oldest := f.waiting("ana", "7")
	for i := range 25 {
		f.waiting(fmt.Sprint("user", i), "7")
	}
	next := regexp.MustCompile(`rel="next" href="([^"]*)`).FindStringSubmatch(f.get(approver, "approvals").lacks(oldest).body)
	require.NotNil(t, next)
	f.get(approver, html.UnescapeString(next[1])).want(http.StatusOK, oldest).lacks("user")
}

func TestThePolicyFormEditsAnApprovalRuleAndDropsItOnlyWhenTold(t *testing.T) {
	f := newFixture(t)
	const path = "policies/acme/agents"
	stored := func() *access.Approval { return must(f.admin("acme").Policies().Get(t.Context(), "agents")).Approval }
	f.change(path, "type", "approval").want(http.StatusSeeOther)
	assert.Equal(t, &access.Approval{}, stored())

	f.change(path, "approval.when", markup).want(http.StatusUnprocessableEntity, `aria-describedby="n-approval.when" aria-invalid="true"`)
	f.change(path, "approval.expires", "-1h").want(http.StatusUnprocessableEntity, "Must be from 1s to 30d")
	f.change(path, "approval.when", "args.amount > 100", "approval.groups", "finance\nlegal", "approval.expires", "30m").want(http.StatusSeeOther)
	rule := &access.Approval{When: "args.amount > 100", Groups: []string{"finance", "legal"}, Expires: mapping.Duration(30 * time.Minute)}
	f.change(path, "roles", "lead").want(http.StatusSeeOther)
	assert.Equal(t, rule, stored())

	earlier := f.get(admin, path).filledIn("roles", "agent")
	for _, name := range []string{"type", "approval.when", "approval.groups", "approval.expires"} {
		earlier.Del(name)
	}
	f.post(admin, path, earlier).want(http.StatusSeeOther)
	assert.Equal(t, rule, stored(), "after a form from before there were such controls")

	f.change(path, "type", "none").want(http.StatusSeeOther)
	assert.Nil(t, stored())
	f.change(path, "approval.groups", "finance").want(http.StatusSeeOther)
	assert.Nil(t, stored())
}

func TestAnApprovalRuleIsShownWhereverItsPolicyIs(t *testing.T) {
	f := newFixture(t)
	f.holdCalls(access.Approval{When: `args.cust_no == "7"`, Groups: []string{"finance", "legal"}})
	const words = `Waits up to 1h for approval by finance or legal, if args.cust_no == "7"`
	for _, path := range []string{"policies", "toolsets/acme/support", "toolsets/acme/support/edit", "oversight"} {
		f.get(operator, path).want(http.StatusOK, words)
	}
}

func TestViewAsAndADryRunSayThatApprovalIsNeeded(t *testing.T) {
	f := newFixture(t)
	f.holdCalls(access.Approval{When: `args.cust_no == "7"`})
	f.get(admin, "view-as?client=helpdesk").want(http.StatusOK, "Needs approval", `if args.cust_no == "7" (policy held)`)
	verdict := func(customer string) string {
		form := url.Values{"client": {"helpdesk"}, "tool": {"support-getCustomer"}, "arguments": {`{"cust_no": "` + customer + `"}`}}
		return regexp.MustCompile(`(?s)id="verdict".*?</section>`).FindString(f.explain(admin, "view-as/dry-run", form).want(http.StatusOK).body)
	}
	assert.Regexp(t, `(?s)Valid<.*Needs approval.*/customers/7`, verdict("7"))
	assert.Contains(t, verdict("8"), "Allowed")
	f.get(approver, "approvals").want(http.StatusOK, "Nothing is waiting")
}

func TestTheAuditLogLeadsFromACallToTheOthersOfItsApproval(t *testing.T) {
	f := newFixture(t)
	f.holdCalls(access.Approval{})
	asked, other := f.ask("ana", "7"), f.ask("ana", "8")
	f.post(approver, "approvals/acme/"+asked.ApprovalID+"/approve", because("Checked.")).want(http.StatusSeeOther)
	sent := f.ask("ana", "7")
	filter := "audit?tenant=acme&approvalId=" + asked.ApprovalID
	f.get(security, "audit/acme/"+sent.ExecutionID).want(http.StatusOK, "approved by approver (Checked.)", filter)
	f.get(security, filter).want(http.StatusOK, asked.ExecutionID, sent.ExecutionID).lacks(other.ExecutionID)
	f.get(security, "changes").want(http.StatusOK, asked.ApprovalID, "Checked.")
}
