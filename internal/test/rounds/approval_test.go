package rounds_test

import (
	"context"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

const accepted = `{"action":"accept","content":{}}`

var approvalID = regexp.MustCompile(`approval ID ([0-9a-f-]{36})`)

func (h *hotel) needApproval() { h.setPolicy(access.Policy{Approval: &access.Approval{}}) }

func (h *hotel) inbox() *mcpgov.Inbox {
	return h.Approvals(access.Actor{Name: "maria", Tenant: fixture.Tenant, Roles: []access.Role{access.Approver}}, fixture.Tenant)
}

// approve approves the request that a question names, and returns its ID.
func (h *hotel) approve(question string) string {
	h.T.Helper()
	id := approvalID.FindStringSubmatch(question)
	require.NotNil(h.T, id, question)
	_, err := h.inbox().Approve(h.T.Context(), id[1], "")
	require.NoError(h.T, err)
	return id[1]
}

func TestAnApprovedCallTakesItsRoundsUnderOneApproval(t *testing.T) {
	inBothVersions(t, func(t *testing.T, version string) {
		h := asking(t, version, mcpgov.Options{})
		h.needApproval()
		waiting := h.first().send()
		id := h.approve(waiting.body)
		last := waiting.answered(accepted).at(h.other).send().answered(suite).at(h.Replica)
		assert.Contains(t, last.send().body, "booked")
		assert.Equal(t, []payloadlog.Outcome{payloadlog.OutcomePending, payloadlog.OutcomeInputRequired, payloadlog.OutcomeOK}, h.outcomes())
		assert.Equal(t, id, h.LastRecord().ApprovalID)
		assert.Contains(t, h.LastRecord().Reason, "approved by maria")

		visits := h.visited()
		assert.Equal(t, invalidParams, last.send().Error.Code)
		last.state = ""
		assert.Regexp(t, approvalID, last.send().body)
		assert.Equal(t, visits, h.visited())
		request, err := h.inbox().Get(t.Context(), id)
		require.NoError(t, err)
		assert.Equal(t, payloadlog.OutcomeOK, request.Sent.Outcome)
	})
}

func TestACallGoesOnOnceItIsApproved(t *testing.T) {
	inBothVersions(t, func(t *testing.T, version string) {
		h := asking(t, version, mcpgov.Options{})
		h.needApproval()
		result := h.call(answering(func(params string) string {
			if !approvalID.MatchString(params) {
				return suite
			}
			assert.Zero(t, h.visited())
			h.approve(params)
			return accepted
		}))
		assert.Regexp(t, "booked.*suite", allOf(result))
	})
}

func TestDecliningSendsNothingEvenIfApproved(t *testing.T) {
	t.Parallel()
	h := asking(t, fixture.Modern, mcpgov.Options{})
	h.needApproval()
	assert.NotEmpty(t, h.call(always(declined)).ApprovalID)
	waiting := h.first().send()
	id := h.approve(waiting.body)
	assert.Contains(t, waiting.answered(declined).send().body, `"approvalId":"`+id)
	assert.Zero(t, h.visited())
}

func TestARoundCannotPassAnApprovalRuleThatCameAfterTheFirst(t *testing.T) {
	inBothVersions(t, func(t *testing.T, version string) {
		h := asking(t, version, mcpgov.Options{})
		next := h.first().send().answered(suite)
		h.needApproval()
		assert.Contains(t, next.send().body, "What needs approval has changed")

		asked := asking(t, version, mcpgov.Options{})
		result := asked.call(answering(func(string) string {
			asked.needApproval()
			return suite
		}))
		assert.Contains(t, result.Text, "What needs approval has changed")
	})
}

func TestALaterRoundLosesItsApprovalIfTheRuleOrWhatIsSentHasChanged(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*hotel){
		"the rule":                   func(h *hotel) { h.setPolicy(access.Policy{Approval: &access.Approval{Groups: []string{"board"}}}) },
		"a claim that fills a field": func(h *hotel) { h.setNights("20") },
	} {
		h := asking(t, fixture.Modern, mcpgov.Options{})
		h.needApproval()
		h.setNights("2")
		h.editMapping(func(m *mapping.Mapping) {
			m.Endpoints = map[string]mapping.Rules{"book": {Request: map[string]mapping.Field{"nights": {FromClaim: "nights"}}}}
		})
		first := h.first()
		first.arguments = `{}`
		waiting := first.send()
		h.approve(waiting.body)
		last := waiting.answered(accepted).send().answered(suite)
		change(h)
		assert.Contains(t, last.send().body, "What needs approval has changed", name)
		assert.Equal(t, 1, h.visited(), name)
	}
}

// setNights sets a claim of the fixture's key.
func (h *hotel) setNights(nights string) {
	key := clientapp.Key{ID: h.Key.ID, Claims: access.Claims{Custom: map[string]access.Values{"nights": {nights}}}}
	_, err := h.Config.Keys("helpdesk").Update(h.T.Context(), key)
	require.NoError(h.T, err)
}

func TestAnInterceptorCannotAnswerInPlaceOfAQuestion(t *testing.T) {
	t.Parallel()
	h := asking(t, fixture.Modern, mcpgov.Options{Interceptors: []mcpgov.Interceptor{func(next mcpgov.CallFunc) mcpgov.CallFunc {
		return func(ctx context.Context, call mcpgov.Call) (mcpgov.Reply, error) {
			_, err := next(ctx, call)
			return mcpgov.Reply{Outcome: payloadlog.OutcomeOK, Results: []byte(`"done"`)}, err
		}
	}}})
	assert.Equal(t, "input_required", h.first().send().Result.ResultType)
}
