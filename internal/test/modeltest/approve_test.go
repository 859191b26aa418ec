package modeltest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/oversight/approval"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// A request for approval must stand while nothing that it depends on is touched, and must
// not while what would be sent, or a policy, is not as it was. In between, as after a change
// that was undone, the gateway may do either.
type request struct {
	// id is learnt from the gateway.
	id     string
	caller caller
	tool   *tool
	status approval.Status
	// deciders has the group, or anyApprover, of each rule, and unmet of each that nobody has met.
	deciders, unmet []string
	// effect and footing are the tool's when it was asked for.
	effect, footing string
	disturbed       bool
}

const (
	anyApprover = "*"
	denial      = "Not today."
)

func (t *tool) policies() []*object[demand] {
	all := []*object[demand]{t.inForce().policy}
	if t.mapping != nil {
		all = append(all, t.mapping.is.required)
	}
	return slices.Compact(where(all, func(p *object[demand]) bool { return p != nil }))
}

// deciders returns whom each of the tool's approval rules asks for.
func (t *tool) deciders() (groups []string) {
	for _, p := range t.policies() {
		if p.is.decider != "" {
			groups = append(groups, p.is.decider)
		}
	}
	return groups
}

// effect is what an approver agrees to: what is sent, and under which policies.
func (t *tool) effect() string {
	effect := t.operation
	if t.mapping != nil {
		effect = t.arrival("")
	}
	for _, p := range t.policies() {
		effect += fmt.Sprintf(" %p%v", p, p.is)
	}
	return effect
}

// footing changes with anything that may void an approval. Other endpoints, and names, are no part of it.
func (t *tool) footing() string {
	footing := t.effect() + t.inForce().policy.version() + t.inForce().profile.version() + t.target.version()
	if t.mapping != nil {
		footing += t.mapping.is.required.version() + t.mapping.is.endpoints[t.key].variable
	}
	return footing
}

// callerOf returns the request's caller as it is now, which has no client if it is not let in.
func (m site) callerOf(r *request) caller {
	for _, c := range m.callers() {
		if c.is(r.caller) {
			return c
		}
	}
	return caller{}
}

func (c caller) is(other caller) bool {
	return c.client == other.client && c.KeyID == other.KeyID && c.Subject == other.Subject
}

// void reports whether the request's call cannot be sent as it was asked for.
func (m site) void(r *request) bool {
	t, c := r.tool, m.callerOf(r)
	return !t.active || !slices.Contains(t.publisher.is.clients, c.client) || m.offline(t) || t.effect() != r.effect
}

// settleRequests notes those that the last step may have ended.
func (m site) settleRequests() {
	for _, r := range m.requests {
		c := m.callerOf(r)
		r.disturbed = r.disturbed || m.void(r) || r.tool.footing() != r.footing || m.entitled(c.client, c.roles, "")[m.listedName(r.tool)] != r.tool
	}
}

// checkHeldCall holds a call that needs approval to the model, and reports whether it is to have been sent.
func (m site) checkHeldCall(c caller, t *tool, result *mcpgov.Result) (sent bool) {
	what := fmt.Sprintf("%v calls %s, and is told: %s", c, m.label(t), result.Text)
	own := where(m.requests, func(r *request) bool { return r.tool == t && r.caller.is(c) })
	r := &request{}
	if len(own) > 0 {
		r = own[len(own)-1]
	}
	stands := r.status != approval.Sent && r.effect == t.effect()
	if stands && r.disturbed {
		stands = result.ApprovalID == r.id || !result.IsError()
	}
	switch {
	case !stands:
		require.Equal(m.t, payloadlog.OutcomePending, result.Outcome, what)
		require.False(m.t, slices.ContainsFunc(m.requests, func(r *request) bool { return r.id == result.ApprovalID }), "no new request: %s", what)
		m.seen.note(approvalUsedUp, r.status == approval.Sent)
		m.seen.note(approvalVoided, r.status == approval.Approved && r.effect != t.effect())
		if r.status == approval.Pending || r.status == approval.Approved {
			r.status = approval.Void
		}
		m.requests = append(m.requests, &request{
			id: result.ApprovalID, caller: c, tool: t, status: approval.Pending,
			deciders: t.deciders(), unmet: t.deciders(), effect: t.effect(), footing: t.footing(),
		})
	case r.status == approval.Approved:
		r.status = approval.Sent
		m.seen.note(approvedCallSent, true)
		return true
	case r.status == approval.Denied:
		require.Equal(m.t, payloadlog.OutcomeDenied, result.Outcome, what)
		require.Contains(m.t, result.Text, denial, what)
		m.seen.note(denialTold, true)
	default:
		require.Equal(m.t, payloadlog.OutcomePending, result.Outcome, what)
		require.Equal(m.t, r.id, result.ApprovalID, what)
		m.seen.note(askedAgain, true)
	}
	return false
}

func mayMeet(a access.Actor) func(decider string) bool {
	return func(decider string) bool { return decider == anyApprover || slices.Contains(a.Groups, decider) }
}

// decide is done at the replica, while the calls go to the gateway.
func (m site) decide(r *request, approve bool) *operation {
	ours := slices.Contains(m.requests, r)
	op := &operation{what: fmt.Sprintf("approve=%t request %d, of %v for %s", approve, slices.Index(m.requests, r), r.caller, m.label(r.tool))}
	op.who = func(a access.Actor, tenant string) bool {
		own := strings.EqualFold(a.Name, r.caller.Subject)
		return anyOf(access.Approver)(a, tenant) && (!ours || slices.ContainsFunc(r.deciders, mayMeet(a)) && !own)
	}
	var approver access.Actor
	op.run = func(ctx context.Context, a access.Actor) error {
		decide := m.replica.Approvals(a, m.name).Deny
		if approver = a; approve {
			decide = m.replica.Approvals(a, m.name).Approve
		}
		_, err := decide(ctx, r.id, denial)
		op.refusals = nil
		op.refuse(problem.ErrNotFound, !ours)
		if ours {
			waits := r.status == approval.Pending && slices.ContainsFunc(r.unmet, mayMeet(a))
			op.refuse(approval.ErrNotPending, !waits || m.void(r) || r.disturbed && errors.Is(err, approval.ErrNotPending))
			m.seen.note(voidNotDecided, waits && m.void(r) && op.who(a, m.name))
			m.seen.note(ownCallNotDecided, waits && !m.void(r) && strings.EqualFold(a.Name, r.caller.Subject) && a.Name != "")
		}
		return err
	}
	op.apply = func() {
		switch r.unmet = slices.DeleteFunc(r.unmet, mayMeet(approver)); {
		case !approve:
			r.status = approval.Denied
		case len(r.unmet) == 0:
			r.status = approval.Approved
		}
	}
	return op
}

// drawDecision favours a request that waits. With none at all it saves a policy, and
// now and then it moves the target of one that is approved.
func (m site) drawDecision() *operation {
	all := slices.Concat(m.requests, m.other.requests)
	if len(all) == 0 {
		return m.savePolicy("r", "r", demand{decider: anyApprover})
	}
	if approved := where(m.requests, func(r *request) bool { return r.status == approval.Approved && !r.disturbed }); len(approved) > 0 && m.oneIn(3) {
		if target := pick(m, approved...).tool.target; target != nil {
			return m.saveTarget(target.name, target.name, pick(m, places()...))
		}
	}
	return m.decide(mostly(m, where(m.requests, func(r *request) bool { return r.status == approval.Pending }), all), !m.oneIn(4))
}

// checkInbox wants every request that must stand listed as pending, and none that must not.
func (m site) checkInbox() {
	everyone := access.Actor{Name: "checker", Tenant: m.name, Roles: []access.Role{access.Approver}, Groups: []string{"finance", "legal"}}
	listed, _, err := m.gateway.Approvals(everyone, m.name).List(m.t.Context(), approval.Query{Status: approval.Pending})
	require.NoError(m.t, err)
	known := 0
	for i, r := range m.requests {
		isListed := slices.ContainsFunc(listed, func(l approval.Request) bool { return l.ID == r.id })
		if waits := r.status == approval.Pending && !m.void(r); !waits || !r.disturbed {
			require.Equal(m.t, waits, isListed, "request %d is in the inbox", i)
		}
		if isListed {
			known++
		}
	}
	require.Len(m.t, listed, known, "the inbox has a request that no call made")
}
