package web

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/oversight/approval"
	"github.com/mcpgov/mcpgov/portal/internal/refusal"
	"github.com/mcpgov/mcpgov/registry/access"
)

// maxPreview is how many characters of a request's arguments the inbox lists.
const maxPreview = 160

func (s *site) routeApprovals() {
	s.handle("GET /approvals", (*visit).listApprovals)
	s.handle("GET /approvals/{tenant}/{id}", func(v *visit) error { return v.showApproval(form{}) })
	s.handle("POST /approvals/{tenant}/{id}/approve", func(v *visit) error { return v.decide(true) })
	s.handle("POST /approvals/{tenant}/{id}/deny", func(v *visit) error { return v.decide(false) })
}

func (v *visit) inbox() *mcpgov.Inbox {
	return v.Gateway.Approvals(v.actor, cmp.Or(v.tenant(), access.All))
}

// An approvalView is a request as one approver sees it.
type approvalView struct {
	approval.Request
	// Obstacle says why the request, though it is pending, is not for this approver to decide.
	Obstacle string
}

func (v *visit) approvalView(r approval.Request) approvalView {
	view := approvalView{Request: r}
	if err := r.CheckDecider(v.actor); err != nil && r.Status == approval.Pending {
		view.Obstacle = refusal.Of(v.r, err, v.Logger).Message
	}
	return view
}

// Decidable reports whether the approver is offered a decision.
func (a approvalView) Decidable() bool { return a.Status == approval.Pending && a.Obstacle == "" }

// Open reports whether the call may still be sent, if that is in time.
func (a approvalView) Open() bool {
	return a.Status == approval.Pending || a.Status == approval.Approved
}

// SecondsLeft is for approvals.js, which cannot rely on the browser's clock being right.
func (a approvalView) SecondsLeft() int { return max(0, int(time.Until(a.ExpiresAt).Seconds())) }

// TimeLeft gives that in the largest unit of which there are two, as approvals.js does.
func (a approvalView) TimeLeft() string {
	const minute, hour, day = 60, 60 * 60, 24 * 60 * 60
	switch left := a.SecondsLeft(); {
	case left >= 2*day:
		return count(left/day, "day")
	case left >= 2*hour:
		return count(left/hour, "hour")
	case left >= 2*minute:
		return count(left/minute, "minute")
	default:
		return count(left, "second")
	}
}

// Preview returns the start of the arguments.
func (a approvalView) Preview() string {
	text, shown := string(a.Arguments), 0
	for i := range text {
		if shown++; shown > maxPreview {
			return text[:i] + "…"
		}
	}
	return text
}

func (v *visit) listApprovals() error {
	list := struct {
		paging
		All      bool
		Groups   []string
		Requests []approvalView
	}{All: v.field("view") == "all", Groups: v.actor.Groups}
	q := approval.Query{After: v.field("after"), Limit: objectsPerPage}
	if !list.All {
		q.Status = approval.Pending
	}
	requests, next, err := v.inbox().List(v.ctx(), q)
	if err != nil {
		return err
	}
	for _, r := range requests {
		list.Requests = append(list.Requests, v.approvalView(r))
	}
	list.paging = v.pagingOf("approvals", next)
	return v.render(page{Template: "approvals", Title: "Approvals", Script: "approvals.js"}, list)
}

func (v *visit) showApproval(f form) error {
	r, err := v.inbox().Get(v.ctx(), v.r.PathValue("id"))
	if err != nil {
		return err
	}
	return v.render(page{Template: "approval", Title: "Approval of " + r.Tool, Script: "approvals.js", Status: f.status}, struct {
		form
		approvalView
		Reason string
	}{f, v.approvalView(r), v.text("reason")})
}

// decide leads back to the request, which then says what has become of it. So does a
// second submit of the same decision.
func (v *visit) decide(approve bool) error {
	id, decide := v.r.PathValue("id"), v.inbox().Deny
	if approve {
		decide = v.inbox().Approve
	}
	r, err := decide(v.ctx(), id, v.text("reason"))
	if errors.Is(err, approval.ErrNotPending) {
		r, _ = v.inbox().Get(v.ctx(), id) // If this fails, so does the page that shows the refusal.
	}
	made := slices.ContainsFunc(r.Decisions, func(d approval.Decision) bool { return d.Actor == v.actor.Name && d.Approved == approve })
	if !made {
		return v.showApproval(v.refused(err))
	}
	if err != nil && !errors.Is(err, approval.ErrNotPending) {
		v.Logger.ErrorContext(v.ctx(), "mcpgov: a decision was made, but not all went well", "approvalId", id, "error", err)
	}
	return v.redirect(link("approvals", v.tenant(), id))
}
