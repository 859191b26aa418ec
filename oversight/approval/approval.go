// Package approval describes the calls that wait for a person.
//
// A policy's [access.Approval] says which calls do. Such a call is not sent: it opens a
// [Request], and its caller is told to repeat it once that is approved. An actor with the
// role [access.Approver] decides, in the inbox that Gateway.Approvals returns.
//
// An approval is bound to the caller, the tool's UUID, and the arguments that the interceptors
// pass on, whatever their order and spacing. It is void once the tool's target, auth profile,
// policies or way of making the request change; a new value of a secret does not void it.
//
// It is taken by one compare-and-swap just before the call is sent, so of any number of repeats
// on any replicas, one is sent. A crash between the two uses the approval for nothing. It covers
// the later rounds of a call that asks for input, whose answers the approver does not see.
package approval

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// ErrNotPending refuses a decision on a request that is already decided, has expired or is void.
var ErrNotPending = errors.New("the request does not wait for this decision")

// MaxReason is the most characters in the reason for a decision.
const MaxReason = 1000

// A Request asks for one call to be sent. Its subject and payloads are the caller's own
// text: escape them wherever they are shown.
type Request struct {
	ID     string `json:"id"`
	Tenant string `json:"tenant"`
	Status Status `json:"status"`
	// VoidReason says why the status is [Void].
	VoidReason string    `json:"voidReason,omitempty"`
	CreatedAt  time.Time `json:"createdAt"`
	// ExpiresAt is when the call must have been approved and sent by. For a request
	// that is denied, it is when the caller may ask again.
	ExpiresAt time.Time `json:"expiresAt"`
	// ExecutionID finds the audit record of the call that asked.
	ExecutionID string `json:"executionId"`

	// Client, KeyID, KeyName and Subject say who made the call. KeyID and KeyName are empty if the host
	// authenticated the caller.
	Client  string `json:"client"`
	KeyID   string `json:"keyId,omitempty"`
	KeyName string `json:"keyName,omitempty"`
	Subject string `json:"subject,omitempty"`

	// Tool and ToolID say what was called, and Publisher names its toolset or exposure.
	Tool      string `json:"tool"`
	ToolID    string `json:"toolId"`
	Publisher string `json:"publisher"`
	// Arguments are under their exposed names, and whole, except for their secrets.
	Arguments json.RawMessage `json:"arguments"`
	// HTTP is what the target would be sent. It is nil for a Go function.
	HTTP *HTTPRequest `json:"request,omitempty"`

	// Rules are those that make the call wait. Each needs an approval, and one can meet several.
	Rules     []Rule     `json:"rules"`
	Decisions []Decision `json:"decisions,omitempty"`
	// Sent is set if the status is [Sent].
	Sent *Sending `json:"sent,omitempty"`
	// AlreadySent is the last time that this caller's identical call was approved and
	// sent, if it recently was. Approving this request would do the same thing again.
	AlreadySent *Sending `json:"alreadySent,omitempty"`
}

// An HTTPRequest is a downstream request with [REDACTED] for each of its secrets.
type HTTPRequest struct {
	Method string      `json:"method"`
	URL    string      `json:"url"`
	Header http.Header `json:"header"`
	Body   string      `json:"body,omitempty"`
}

// A Rule is the approval rule of the named policy.
type Rule struct {
	Policy string `json:"policy"`
	access.Approval
	// ApprovedBy names the actor whose approval met the rule, if one has.
	ApprovedBy string `json:"approvedBy,omitempty"`
}

// Admits reports whether the actor is in one of the rule's groups, or the rule names none.
func (r Rule) Admits(actor access.Actor) bool {
	return len(r.Groups) == 0 || slices.ContainsFunc(r.Groups, func(group string) bool { return slices.Contains(actor.Groups, group) })
}

// A Decision is one approver's answer.
type Decision struct {
	Actor    string    `json:"actor"`
	Time     time.Time `json:"time"`
	Approved bool      `json:"approved"`
	Reason   string    `json:"reason,omitempty"`
}

// A Sending records that an approved call was sent, and how it ended.
type Sending struct {
	ApprovalID  string    `json:"approvalId"`
	ExecutionID string    `json:"executionId"`
	Time        time.Time `json:"time"`
	// Outcome is unknown while the call is under way, and if the gateway stopped before its end.
	Outcome payloadlog.Outcome `json:"outcome"`
}

// A Status is how far a request has come.
type Status string

// The statuses.
const (
	Pending  Status = "pending"  // It waits for a decision.
	Approved Status = "approved" // It waits for the caller to repeat the call.
	Denied   Status = "denied"   // Until it expires, the caller is told why.
	Sent     Status = "sent"     // The approval is used up.
	Expired  Status = "expired"  // It was not approved and sent in time.
	Void     Status = "void"     // The call has changed, or its caller may not make it now.
)

// Statuses returns every status.
func Statuses() []Status { return []Status{Pending, Approved, Denied, Sent, Expired, Void} }

// Validate returns a [problem.List] unless s is one of the statuses, or is empty,
// which in a [Query] matches them all.
func (s Status) Validate() error {
	var problems problem.List
	if s != "" && !slices.Contains(Statuses(), s) {
		problems.Addf("", "%q is not a status; use one of %v", s, Statuses())
	}
	return problems.Err()
}

// A Query selects a page of requests.
type Query struct {
	Status Status
	// After is the cursor returned with the previous page.
	After string
	// Limit is the most requests to return. Zero means no limit.
	Limit int
}

// CheckReader returns nil if the actor is an approver whom one of the rules admits, and
// otherwise a [problem.ErrForbidden].
func (r *Request) CheckReader(actor access.Actor) error {
	if err := actor.Require(access.Approver, r.Tenant); err != nil {
		return err
	}
	var groups []string
	for _, rule := range r.Rules {
		if rule.Admits(actor) {
			return nil
		}
		groups = append(groups, rule.Groups...)
	}
	return fmt.Errorf("%w: %s needs one of the groups %q", problem.ErrForbidden, actor.Name, groups)
}

// CheckDecider returns nil if the actor may approve or deny the request now. Otherwise
// the error says why not, and is a [problem.ErrForbidden] or an [ErrNotPending]. A call is
// the actor's own if its subject or its key has the actor's name, in any letter case.
func (r *Request) CheckDecider(actor access.Actor) error {
	if err := r.CheckReader(actor); err != nil {
		return err
	}
	switch {
	case strings.EqualFold(actor.Name, r.Subject), strings.EqualFold(actor.Name, r.KeyName):
		return fmt.Errorf("%w: the call is %s's own, so someone else must decide", problem.ErrForbidden, actor.Name)
	case r.Status == Void:
		return fmt.Errorf("%w: it is void, because %s", ErrNotPending, r.VoidReason)
	case r.Status != Pending:
		return fmt.Errorf("%w: it is already %s", ErrNotPending, r.Status)
	case !slices.ContainsFunc(r.Rules, func(rule Rule) bool { return rule.ApprovedBy == "" && rule.Admits(actor) }):
		return fmt.Errorf("%w: it is approved for the groups of %s, and waits for another", ErrNotPending, actor.Name)
	}
	return nil
}

// Validate returns a [problem.List] if the reason is too long, or a denial has none.
func (d Decision) Validate() error {
	var problems problem.List
	if !d.Approved && strings.TrimSpace(d.Reason) == "" {
		problems.Addf("reason", "is required to deny a request; the caller is told it")
	}
	if utf8.RuneCountInString(d.Reason) > MaxReason {
		problems.Addf("reason", "is longer than %d characters", MaxReason)
	}
	return problems.Err()
}
