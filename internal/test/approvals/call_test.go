package approvals_test

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/oversight/approval"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestACallWaitsUntilItIsApprovedAndIsThenSentOnce(t *testing.T) {
	t.Parallel()
	fixture.OnEachStore(t, func(t *testing.T, open func() store.Store) {
		g := newGated(t, access.Approval{When: "args.credit > 100"}, mcpgov.Options{Store: open()})
		other := g.replica(open())

		first := g.ends(payloadlog.OutcomePending, credit)
		id := first.ApprovalID
		assert.Contains(t, first.Text, "call the tool again with exactly the same arguments")
		assert.Contains(t, first.Text, "Approval ID: "+id)
		assert.Contains(t, string(first.Structured), `"approvalId":"`+id+`"`)
		assert.Equal(t, id, callAs(other, g.caller, create, credit).ApprovalID)

		_, err := other.Approvals(approver("maria"), fixture.Tenant).Approve(t.Context(), id, "ticket 7")
		require.NoError(t, err)
		assert.Empty(t, g.CRM.Received(), "approving sends nothing")
		sent := g.ends(payloadlog.OutcomeOK, "{ \"credit\": 900,\n \"full_nm\": \"\\u0041na\" }")
		r := g.request(id)
		assert.Equal(t, r.HTTP.Body, g.CRM.Last().Body, "what was shown is what is sent")
		assert.Equal(t, approval.Sent, r.Status)
		assert.Equal(t, &approval.Sending{ApprovalID: id, ExecutionID: sent.ExecutionID, Time: r.Sent.Time, Outcome: payloadlog.OutcomeOK}, r.Sent)

		again := g.ends(payloadlog.OutcomePending, credit)
		assert.Contains(t, again.Text, "An identical call was already approved and sent")
		assert.Equal(t, r.Sent, g.request(again.ApprovalID).AlreadySent)
		assert.Len(t, g.CRM.Received(), 1)
		g.ends(payloadlog.OutcomeOK, creditOf(100))

		records, _, err := g.Audit(t.Context(), fixture.Security, payloadlog.Query{Tenant: fixture.Tenant, ApprovalID: id})
		require.NoError(t, err)
		require.Len(t, records, 3)
		assert.Equal(t, []string{sent.ExecutionID, id, "approved by maria (ticket 7)"}, []string{records[0].ExecutionID, records[0].ApprovalID, records[0].Reason})
		assert.Equal(t, r.ExecutionID, records[2].ExecutionID)
		assert.Equal(t, payloadlog.OutcomePending, records[2].Outcome)
		assert.Equal(t, new(false), records[2].Sent)
	})
}

func TestAfterADenialTheCallerIsToldTheReason(t *testing.T) {
	t.Parallel()
	g := always(t)
	id := g.waits(credit)
	_, err := g.inbox.Deny(t.Context(), id, "Ana was refunded in May")
	require.NoError(t, err)
	for range 2 {
		result := g.ends(payloadlog.OutcomeDenied, credit)
		assert.Contains(t, result.Text, "Ana was refunded in May")
		assert.NotContains(t, result.Text, "maria")
		assert.Equal(t, id, result.ApprovalID)
	}
	assert.Equal(t, []string{id, "denied by maria (Ana was refunded in May)"}, []string{g.LastRecord().ApprovalID, g.LastRecord().Reason})
	assert.Empty(t, g.CRM.Received())
}

func TestADenialDoesNotHoldForACallThatHasChanged(t *testing.T) {
	t.Parallel()
	g := always(t)
	denied, err := g.inbox.Deny(t.Context(), g.waits(credit), "not at that address")
	require.NoError(t, err)
	fixture.Edit(t, g.Config.Targets(), "crm", func(target *mapping.Target) { target.URL = g.CRM.URL + "/v3" })
	assert.NotEqual(t, denied.ID, g.waits(credit))
}

func TestAnApprovalServesNoOtherCall(t *testing.T) {
	t.Parallel()
	g := always(t)
	twin := fixture.CRMToolset("twin", "create")
	twin.Mappings[0].Policy = "credits"
	fixture.Put(t, g.Config.Toolsets(), twin)
	const big = `{"full_nm":"Ana","credit":9007199254740992}`
	g.approve(g.waits(big))

	g.waits(strings.Replace(big, "992", "993", 1))
	g.waits(strings.Replace(big, "Ana", "ana", 1))
	g.waits(strings.Replace(big, "}", `,"tier":"gold"}`, 1))
	assert.Equal(t, payloadlog.OutcomePending, callAs(g.Replica, g.caller, "twin-create", big).Outcome)
	assert.Empty(t, g.CRM.Received())
	g.ends(payloadlog.OutcomeOK, big)
}

func TestAnApprovalServesNoOtherCaller(t *testing.T) {
	t.Parallel()
	g := always(t)
	callers := g.Lookalikes("support")
	for _, g.caller = range callers {
		g.approve(g.waits(credit))
	}
	assert.Empty(t, g.CRM.Received())
	for _, g.caller = range callers {
		g.ends(payloadlog.OutcomeOK, credit)
	}
}

func TestAnApprovalUnderOneRuleDoesNotServeForAnother(t *testing.T) {
	t.Parallel()
	g := newGated(t, access.Approval{When: `"interns" in caller.groups`}, mcpgov.Options{})
	fixture.Put(t, g.Config.Policies(), access.Policy{Name: "legal", Approval: &access.Approval{When: `"abroad" in caller.groups`, Groups: []string{"legal"}}})
	fixture.Edit(t, g.Config.Mappings(), "crm", func(m *mapping.Mapping) { m.RequiredPolicy = "legal" })
	g.caller = access.Caller{Tenant: fixture.Tenant, Client: "helpdesk", Subject: "ana", Claims: access.Claims{Groups: []string{"interns"}}}
	id := g.approve(g.waits(credit))
	g.caller.Claims.Groups = []string{"abroad"}
	assert.NotEqual(t, id, g.waits(credit))
}

func TestAChangeToWhatWouldBeSentOrToThePolicyVoidsAnApproval(t *testing.T) {
	t.Parallel()
	tier := func(f mapping.Field) mapping.Rules {
		return mapping.Rules{Request: map[string]mapping.Field{"tier": f}}
	}
	moveTo := func(g *gated, path string) {
		fixture.Edit(g.T, g.Config.Targets(), "crm", func(target *mapping.Target) { target.URL = g.CRM.URL + path })
	}
	for name, change := range map[string]func(*gated){
		"the target":           func(g *gated) { moveTo(g, "/v3") },
		"the target, and back": func(g *gated) { moveTo(g, "/v3"); moveTo(g, "/v2") },
		"a fixed value":        func(g *gated) { g.SetRules("create", tier(mapping.Field{Fixed: json.RawMessage(`"gold"`)})) },
		"the policy":           func(g *gated) { g.setRule(&access.Approval{When: "args.credit > 1"}) },
		"the policy, and back": func(g *gated) { g.setRule(nil); g.setRule(&access.Approval{}) },
		"the tool's choice of policy, and back": func(g *gated) {
			g.Override("create", toolset.Override{Policy: new("")})
			g.Override("create", toolset.Override{Policy: new("credits")})
		},
		"the mapping's required policy, and back": func(g *gated) {
			fixture.Put(g.T, g.Config.Policies(), access.Policy{Name: "other"})
			for _, name := range []string{"other", ""} {
				fixture.Edit(g.T, g.Config.Mappings(), "crm", func(m *mapping.Mapping) { m.RequiredPolicy = name })
			}
		},
		"the choice of target, and back": func(g *gated) {
			fixture.Put(g.T, g.Config.Targets(), mapping.Target{Name: "other", URL: g.CRM.URL + "/v3"})
			for _, name := range []string{"other", "crm"} {
				g.EditToolset(func(s *toolset.Toolset) { s.Mappings[0].Target = name })
			}
		},
		"the path": func(g *gated) {
			fixture.Edit(g.T, g.Config.Mappings(), "crm", func(m *mapping.Mapping) { m.API = fixture.CRMAPI(g.T, "/customers:", "/payouts:") })
		},
		"the auth profile": func(g *gated) {
			fixture.Put(g.T, g.Config.AuthProfiles(), mapping.AuthProfile{Name: "crm", Type: mapping.Bearer, Secret: "crm", Targets: []string{"crm"}})
			g.EditToolset(func(s *toolset.Toolset) { s.Mappings[0].Auth = "crm" })
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := always(t)
			g.SetRules("create", tier(mapping.Field{Fixed: json.RawMessage(`"silver"`)}))
			approved, pending := g.approve(g.waits(credit)), g.waits(creditOf(1000))
			change(g)
			assert.Equal(t, []string{pending, approved}, listed(t, g.inbox, approval.Void))
			_, err := g.inbox.Approve(t.Context(), pending, "")
			require.ErrorIs(t, err, approval.ErrNotPending)
			require.ErrorContains(t, err, "void, because")
			renewed := g.waits(credit)
			assert.Equal(t, []string{renewed}, listed(t, g.inbox, approval.Pending))
			assert.NotEqual(t, approved, renewed)
			assert.Empty(t, g.CRM.Received())
		})
	}
	t.Run("the auth profile's secret", func(t *testing.T) {
		t.Parallel()
		g := always(t)
		fixture.Put(t, g.Config.AuthProfiles(), mapping.AuthProfile{Name: "crm", Type: mapping.Bearer, Secret: "crm", Targets: []string{"crm"}})
		g.EditToolset(func(s *toolset.Toolset) { s.Mappings[0].Auth = "crm" })
		id := g.approve(g.waits(credit))
		fixture.Edit(t, g.Config.AuthProfiles(), "crm", func(p *mapping.AuthProfile) { p.Secret = "root" })
		assert.NotEqual(t, id, g.waits(credit))
	})
	t.Run("a claim that fills a field", func(t *testing.T) {
		t.Parallel()
		g := always(t)
		g.SetRules("create", tier(mapping.Field{FromClaim: "tier"}))
		g.caller = access.Caller{Tenant: fixture.Tenant, Client: "helpdesk", Subject: "ana", Claims: access.Claims{Custom: map[string]access.Values{"tier": {"silver"}}}}
		id := g.approve(g.waits(credit))
		g.caller.Claims.Custom["tier"][0] = "gold"
		assert.NotEqual(t, id, g.waits(credit))
		assert.Equal(t, approval.Void, g.request(id).Status)
	})
}

func TestWhatARollbackBringsBackHasNoneOfItsApprovals(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*gated){
		"a toolset": func(g *gated) { require.NoError(g.T, g.Config.Toolsets().Delete(g.T.Context(), "support", 0)) },
		"an assignment": func(g *gated) {
			g.EditToolset(func(s *toolset.Toolset) { s.Clients = nil })
		},
		"an active client": func(g *gated) {
			fixture.Edit(g.T, g.Config.Clients(), "helpdesk", func(c *clientapp.Client) { c.Active = new(false) })
		},
		"a request rule": func(g *gated) {
			g.SetRules("create", mapping.Rules{Request: map[string]mapping.Field{"tier": {Fixed: json.RawMessage(`"gold"`)}}})
		},
		"a client": func(g *gated) {
			g.EditToolset(func(s *toolset.Toolset) { s.Clients = nil })
			require.NoError(g.T, g.Config.Clients().Delete(g.T.Context(), "helpdesk", 0))
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := always(t)
			g.caller = access.Caller{Tenant: fixture.Tenant, Client: "helpdesk", Subject: "ana"}
			for range 2 {
				approved := g.approve(g.waits(credit))
				then, err := g.Config.Revision(t.Context())
				require.NoError(t, err)
				change(g)
				_, err = manifest.Rollback(t.Context(), g.Gateway, fixture.Platform, fixture.Tenant, manifest.Restore{Revision: then})
				require.NoError(t, err)
				assert.NotEqual(t, approved, g.waits(credit))
			}
			assert.Empty(t, g.CRM.Received())
		})
	}
}

func TestACallThatWasSentWhileItsRuleWasLiftedIsNotSentAgain(t *testing.T) {
	t.Parallel()
	g := always(t)
	id := g.approve(g.waits(credit))
	g.Override("create", toolset.Override{Policy: new("")})
	g.ends(payloadlog.OutcomeOK, credit)
	g.Override("create", toolset.Override{Policy: new("credits")})
	assert.NotEqual(t, id, g.waits(credit))
	assert.Len(t, g.CRM.Received(), 1)
}

func TestAnUnrelatedChangeLeavesAnApproval(t *testing.T) {
	t.Parallel()
	g := always(t)
	id := g.approve(g.waits(credit))
	g.setRule(&access.Approval{})
	g.SetRules("get", fixture.CustomerRules())
	fixture.Edit(t, g.Config.Mappings(), "crm", func(m *mapping.Mapping) { m.API = fixture.CRMAPI(t, "Look up one", "Find one") })
	g.EditToolset(func(s *toolset.Toolset) { s.Prompt, s.PayloadLog.Enabled = "Be brief.", true })
	fixture.Edit(t, g.Config.Clients(), "helpdesk", func(c *clientapp.Client) { c.Name = "desk" })
	fixture.Put(t, g.Config.Policies(), access.Policy{Name: "other", Approval: &access.Approval{}})
	assert.Equal(t, approval.Approved, g.request(id).Status)
	g.ends(payloadlog.OutcomeOK, credit)
}

func TestQuarantineAndRevocationWinOverAnApproval(t *testing.T) {
	t.Parallel()
	g := always(t)
	id := g.approve(g.waits(credit))
	g.Quarantine(g.ToolID(create))
	g.ends(payloadlog.OutcomeQuarantined, credit)
	assert.Equal(t, "the tool is quarantined", g.request(id).VoidReason)

	require.NoError(t, g.Oversight(fixture.Security, fixture.Tenant).SetOnline(t.Context(), g.ToolID(create)))
	assert.Equal(t, approval.Approved, g.request(id).Status)
	g.Revoke()
	assert.Equal(t, http.StatusUnauthorized, g.CallTool(create, credit).Status)
	assert.Equal(t, approval.Void, g.request(id).Status)
	assert.Empty(t, g.CRM.Received())
}

func TestARequestIsVoidOnceItsCallerHasLostTheTool(t *testing.T) {
	t.Parallel()
	g := always(t)
	fixture.Put(t, g.Config.Policies(), access.Policy{Name: "credits", Roles: []string{"lead"}, Approval: &access.Approval{}})
	key, _ := g.NewKey(clientapp.Key{Claims: access.Claims{Roles: []string{"lead"}}})
	g.caller.KeyID = key.ID
	id := g.waits(credit)
	key.Roles = nil
	_, err := g.Config.Keys("helpdesk").Update(t.Context(), key)
	require.NoError(t, err)
	assert.Equal(t, "the caller may no longer use the tool", g.request(id).VoidReason)
	g.EditToolset(func(s *toolset.Toolset) { s.Clients = nil })
	assert.Equal(t, "the client no longer has the tool", g.request(id).VoidReason)
}

func TestEveryRouteWaitsForApproval(t *testing.T) {
	t.Parallel()
	rule := access.Policy{Name: "credits", Approval: &access.Approval{}}
	gate := func(f *fixture.Fixture, set string) *fixture.Fixture {
		fixture.Put(f.T, f.Config.Policies(), rule)
		fixture.Edit(f.T, f.Config.Toolsets(), set, func(s *toolset.Toolset) { s.Mappings[0].Policy = rule.Name })
		return f
	}
	check := func(f *fixture.Fixture, client fixture.Client, tool, arguments string, sent func() int) {
		t := f.T
		inbox := f.Approvals(approver("maria"), fixture.Tenant)
		client.CallTool(tool, arguments)
		answer := client.With("X-Correlation-Id", "again").CallTool(tool, arguments)
		ids := listed(t, inbox, approval.Pending)
		require.Len(t, ids, 1, answer.Body)
		assert.True(t, answer.Result.IsError)
		assert.Contains(t, answer.Result.Content[0].Text, ids[0])
		assert.Zero(t, sent())
		_, err := inbox.Approve(t.Context(), ids[0], "")
		require.NoError(t, err)
		client.Succeeds(tool, arguments)
		assert.True(t, client.CallTool(tool, arguments).Result.IsError)
		assert.Equal(t, 1, sent())
	}
	rest := func(f *fixture.Fixture, client fixture.Client, tool, arguments string) {
		check(f, client, tool, arguments, func() int { return len(f.CRM.Received()) })
	}
	for name, test := range map[string]func(*testing.T){
		"a read": func(t *testing.T) { f := gate(fixture.New(t), "support"); rest(f, f.Client, "support-list", `null`) },
		"modern": func(t *testing.T) {
			f := gate(fixture.New(t), "support")
			rest(f, f.Speaking(fixture.Modern), create, credit)
		},
		"attached": func(t *testing.T) {
			f := gate(fixture.New(t), "support")
			rest(f, fixture.Attach(t, f.Gateway), create, credit)
		},
		"an output schema": func(t *testing.T) {
			f := gate(fixture.New(t), "support")
			f.EditToolset(func(s *toolset.Toolset) { s.OutputSchema = true })
			rest(f, f.Client, "support-get", `{"cust_no":"7"}`)
		},
		"call_tool": func(t *testing.T) {
			f := gate(fixture.NewSearch(t, mcpgov.Options{}), "support")
			rest(f, f.Client, discovery.CallTool, `{"name":"`+create+`","arguments":`+credit+`}`)
		},
		"SOAP": func(t *testing.T) {
			f := gate(fixture.NewSOAP(t, nil), "billing")
			rest(f, f.Client, "billing-find", `{"customer":7}`)
		},
		"an MCP server": func(t *testing.T) {
			w := fixture.NewWiki(t)
			check(gate(w.Fixture, "wiki"), w.Client, "wiki-find", `{"q_txt":"x"}`, func() int { return len(w.Called()) })
		},
		"a function": func(t *testing.T) {
			f, exposure, runs := gate(fixture.New(t), "support"), fixture.Billing(), make(chan struct{}, 9)
			exposure.Policy = rule.Name
			f.ExposeFunctions(exposure, registry.Func("pay", "Pays.", func(context.Context, struct{}) (string, error) {
				runs <- struct{}{}
				return "paid", nil
			}))
			check(f, f.Client, "pay", `{}`, func() int { return len(runs) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

func TestWhatTheInterceptorsPassOnIsWhatIsApproved(t *testing.T) {
	t.Parallel()
	replacement := credit
	g := newGated(t, access.Approval{When: "args.credit > 100"}, mcpgov.Options{Interceptors: []mcpgov.Interceptor{func(next mcpgov.CallFunc) mcpgov.CallFunc {
		return func(ctx context.Context, call mcpgov.Call) (mcpgov.Reply, error) {
			call.Arguments = json.RawMessage(replacement)
			_, err := next(ctx, call)
			return mcpgov.Reply{Outcome: payloadlog.OutcomeOK, Results: json.RawMessage(`"done"`)}, err
		}
	}}})
	id := g.approve(g.waits(creditOf(1)))
	assert.JSONEq(t, credit, string(g.request(id).Arguments))
	replacement = creditOf(5000)
	assert.NotEqual(t, id, g.waits(creditOf(1)))
	replacement = credit
	g.ends(payloadlog.OutcomeOK, creditOf(1))
	assert.JSONEq(t, credit, g.CRM.Last().Body)
}

func TestAnApprovalConditionThatCannotBeEvaluatedDenies(t *testing.T) {
	t.Parallel()
	g := newGated(t, access.Approval{When: "args.credit > 100"}, mcpgov.Options{})
	assert.Contains(t, g.ends(payloadlog.OutcomeDenied, `{"full_nm":"Ana"}`).Text, "cannot tell from these arguments")
	assert.Contains(t, g.LastRecord().Reason, `the approval condition of policy "credits" cannot be evaluated`)

	g.setRule(&access.Approval{When: `"interns" in caller.groups`})
	overage := access.Caller{Tenant: fixture.Tenant, Client: "helpdesk", Claims: access.Claims{Omitted: []string{"groups"}}}
	_, err := g.Call(t.Context(), overage, fixture.Trial(create, credit))
	require.ErrorIs(t, err, mcpgov.ErrUnknownTool)
	assert.Empty(t, g.CRM.Received())
}

func TestARuleThatCannotWorkIsRefusedWhenItIsSaved(t *testing.T) {
	t.Parallel()
	save := func(admin *toolset.Admin, rule access.Approval) string {
		_, err := admin.Policies().Put(t.Context(), access.Policy{Name: "credits", Approval: &rule})
		var problems problem.List
		require.ErrorAs(t, err, &problems)
		return problems[0].String()
	}
	g := always(t)
	assert.Regexp(t, `^approval\.when: `, save(g.Config, access.Approval{When: "args.credit >"}))
	assert.Regexp(t, `^approval\.when: .*"amount", which is not an argument`, save(g.Config, access.Approval{When: "args.amount > 1"}))
	assert.Regexp(t, `^approval\.groups\[0\]: `, save(g.Config, access.Approval{Groups: []string{" "}}))
	assert.Equal(t, "approval.expires: must be from 1s to 30d", save(g.Config, access.Approval{Expires: -1}))
	assert.Regexp(t, `^approval\.when: conditions are not enabled`, save(fixture.New(t).Config, access.Approval{When: "true"}))
	stateless := toolset.NewAdmin(struct{ store.Store }{memory.New()}, fixture.Platform, fixture.Tenant)
	assert.Regexp(t, `^approval: .*store\.State`, save(stateless, access.Approval{}))
}

func TestAReplicaWithoutStateSendsNothingThatNeedsApproval(t *testing.T) {
	t.Parallel()
	st := memory.New()
	g := newGated(t, access.Approval{}, mcpgov.Options{Store: st, Audit: st})
	assert.Equal(t, payloadlog.OutcomeFailed, callAs(g.replica(struct{ store.Store }{st}), g.caller, create, credit).Outcome)
	assert.Empty(t, g.CRM.Received())
}

// An olderAudit was written before queries had an approval ID.
type olderAudit struct{ payloadlog.Store }

func (s olderAudit) Query(ctx context.Context, q payloadlog.Query) ([]payloadlog.Record, string, error) {
	q.ApprovalID = ""
	return s.Store.Query(ctx, q)
}

func TestAnAuditStoreThatIgnoresApprovalIDsGivesNoWrongTrail(t *testing.T) {
	t.Parallel()
	g := newGated(t, access.Approval{}, mcpgov.Options{Audit: olderAudit{memory.New()}})
	g.waits(creditOf(1))
	_, _, err := g.Audit(t.Context(), fixture.Security, payloadlog.Query{Tenant: fixture.Tenant, ApprovalID: g.waits(credit)})
	require.ErrorAs(t, err, new(problem.List))
}

func TestACallThatCannotBeShownWholeIsRefused(t *testing.T) {
	t.Parallel()
	g := always(t)
	large := `{"full_nm":"` + strings.Repeat("a", 64<<10) + `"}`
	assert.Contains(t, g.ends(payloadlog.OutcomeInvalid, large).Text, "at most 64 KiB")
	assert.Equal(t, payloadlog.OutcomeInvalid, g.DryRunAs(g.caller, create, large).Outcome)
	g.ends(payloadlog.OutcomeInvalid, `{"full_nm":"Ana","credit":1,"credit":900}`)
	g.ends(payloadlog.OutcomeInvalid, `{"full_nm":"\ud800"}`)
	g.SetRules("create", mapping.Rules{Request: map[string]mapping.Field{"full_nm": {FromClaim: "name"}}})
	g.caller = fixture.Helpdesk
	g.caller.Claims.Custom = map[string]access.Values{"name": {strings.Repeat("a", 256<<10)}}
	assert.Contains(t, g.ends(payloadlog.OutcomeInvalid, `{}`).Text, "at most 256 KiB")
	assert.Empty(t, listed(t, g.inbox, ""))
}

func TestViewAsAndDryRunsSayThatApprovalIsNeeded(t *testing.T) {
	t.Parallel()
	rule := access.Approval{When: "args.credit > 100", Groups: []string{"finance"}}
	g := newGated(t, rule, mcpgov.Options{})
	want := []approval.Rule{{Policy: "credits", Approval: rule}}
	rulesInView := func() map[string][]approval.Rule {
		view, err := g.ViewAs(t.Context(), fixture.Platform, fixture.Helpdesk, "")
		require.NoError(t, err)
		rules := map[string][]approval.Rule{}
		for _, tool := range view.Tools {
			if tool.Approval != nil {
				rules[tool.Name] = tool.Approval
			}
		}
		return rules
	}
	assert.Equal(t, map[string][]approval.Rule{create: want}, rulesInView())

	run := g.DryRunAs(g.caller, create, credit)
	assert.Equal(t, payloadlog.OutcomePending, run.Outcome)
	assert.Equal(t, want, run.Approval)
	assert.JSONEq(t, credit, run.Request.Body)
	assert.Equal(t, payloadlog.OutcomeOK, g.DryRunAs(g.caller, create, creditOf(5)).Outcome)
	assert.Empty(t, listed(t, g.Approvals(approver("maria", "finance"), fixture.Tenant), ""))

	g.setRule(&access.Approval{When: `"interns" in caller.groups`})
	assert.Empty(t, rulesInView(), "this caller never waits")
}
