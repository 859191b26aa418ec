package serve

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	stored "github.com/mcpgov/mcpgov/internal/config/secrets"
	"github.com/mcpgov/mcpgov/internal/serve/catalog"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// A failure is a call that did not succeed. Its exported fields are what the
// caller is told, and the others what the audit record says.
type failure struct {
	outcome payloadlog.Outcome
	reason  string
	// outdated reports that the call was prepared for a tool that has changed since.
	outdated bool
	// unsure reports that it is not known what the service has done.
	unsure bool
	// private reports that what the caller is told is for them alone, and not for the record.
	private bool
	// unread reports that there was no room to look at the arguments, even for the record.
	unread bool
	// pastAllowance reports that the caller has no allowance left for a refused call.
	pastAllowance bool
	// invalidParams reports that the server of an item has refused its arguments.
	invalidParams bool
	// need is what the service wants before it goes on. input, if set, asks the client for that
	// or for an action, and takes the place of all other words.
	need  *need
	input *InputRequired
	// rpc, if set, is what an MCP client gets in place of the result.
	rpc *source.RPCError
	// errorContent and links are of an MCP server's own error, or nil.
	errorContent *errorContent
	links        []source.Question

	Message string `json:"message"`
	// Note says what became of a call whose Message is not the gateway's own.
	Note   string       `json:"note,omitempty"`
	Faults problem.List `json:"faults,omitempty"`
	Status int          `json:"status,omitzero"`
	// Detail is the downstream's own explanation.
	Detail    string `json:"detail,omitempty"`
	Retryable bool   `json:"retryable"`
	// ConnectURL is where the user can supply the credential that the call lacks.
	ConnectURL string `json:"connectUrl,omitempty"`
	// RetryAfterSeconds is set for a call that was throttled, or whose service has asked for a wait.
	RetryAfterSeconds int `json:"retryAfterSeconds,omitzero"`
	// ApprovalID is that of the request which keeps the call from being sent.
	ApprovalID  string `json:"approvalId,omitempty"`
	ExecutionID string `json:"executionId"`
}

const (
	offlineMessage = "This tool has been taken offline by Security."
	unknownMessage = "There is no such tool."
)

// Error lets a failure pass through the code that sends.
func (f *failure) Error() string { return f.reason }

// hidden reports that the caller must be answered as if the tool did not exist.
func (f *failure) hidden() bool {
	return f.outcome == payloadlog.OutcomeUnknownTool || f.outcome == payloadlog.OutcomeDenied && f.Message == ""
}

func unknownTool() *failure {
	return &failure{outcome: payloadlog.OutcomeUnknownTool, reason: ErrUnknownTool.Error()}
}

// refusal is the failure for a decision against the caller.
func refusal(decision error) *failure {
	if errors.Is(decision, catalog.ErrQuarantined) {
		return &failure{outcome: payloadlog.OutcomeQuarantined, reason: decision.Error(), Message: offlineMessage}
	}
	return &failure{outcome: payloadlog.OutcomeDenied, reason: decision.Error()}
}

// inadmissible is the failure for arguments that a policy's condition refuses. The
// caller can see the tool, and so is told.
func inadmissible(decision error) *failure {
	f := &failure{outcome: payloadlog.OutcomeDenied, reason: decision.Error(), Message: "A policy does not allow this call."}
	if refused, ok := errors.AsType[*access.ConditionError](decision); ok {
		f.Message = cmp.Or(refused.Message, f.Message)
	}
	return f
}

func invalid(faults problem.List) *failure {
	// Not "path: message", where the redactor would take what follows "password:" for one.
	reasons := make([]string, len(faults))
	for i, f := range faults {
		reasons[i] = strings.TrimSpace(f.Path + " " + f.Message)
	}
	return &failure{
		outcome: payloadlog.OutcomeInvalid, reason: strings.Join(reasons, "; "), Faults: faults,
		Message: "The arguments were rejected, and nothing was sent. Correct them and call again.",
	}
}

func internalFailure(cause error) *failure {
	return &failure{outcome: payloadlog.OutcomeFailed, reason: cause.Error(), Message: "The tool failed."}
}

// failureOf returns the failure for an error of a source or of sending, and nil for nil.
func (c *call) failureOf(err error) *failure {
	if err == nil {
		return nil
	}
	if stopped, ok := errors.AsType[*failure](err); ok {
		return stopped
	}
	if faults, ok := errors.AsType[problem.List](err); ok {
		return c.unsendable(faults)
	}
	e, ok := errors.AsType[*source.Error](err)
	if !ok {
		return internalFailure(err)
	}
	c.status, c.sent = cmp.Or(e.Status, c.status), c.sent && !e.Unsent
	f := &failure{outcome: payloadlog.OutcomeFailed, reason: e.Reason, Message: e.Message, Detail: e.Detail, Retryable: e.Retryable, ConnectURL: e.ConnectURL}
	f.private = e.ConnectURL != "" || errors.Is(e, stored.ErrPerCaller)
	header := e.Header
	if c.reply != nil {
		header = c.reply.Header
	}
	if c.status >= http.StatusBadRequest && errors.Unwrap(e) == nil { // It is the service's answer, and no failure to read one.
		f.RetryAfterSeconds = source.RetryAfter(header)
		f.Retryable = f.Retryable || f.RetryAfterSeconds > 0
	}
	c.passOn(f, e)
	if c.item != nil && e.Refusal != nil {
		f = c.itemRefused(f, e.Refusal)
	}
	if e.Unsure {
		return c.unsure(f)
	}
	return f
}

// unsure amends a failure after which it is not known what was done.
func (c *call) unsure(f *failure) *failure {
	f.unsure, f.Retryable = true, f.Retryable && c.compiled.Route.Repeatable()
	if !c.compiled.Hints.ReadOnly {
		f.Message += " It may have acted on the call."
	}
	return f
}

// errorResult words a failure for a model, and structures it for a program.
func (c *call) errorResult(f *failure) *Result {
	if f.input != nil {
		return &Result{ExecutionID: c.ids.Execution, ApprovalID: f.ApprovalID, Outcome: f.outcome, InputRequired: f.input}
	}
	f.Status, f.ExecutionID = c.status, c.ids.Execution
	var text strings.Builder
	text.WriteString(f.Message)
	if f.Note != "" {
		fmt.Fprintf(&text, "\n%s", f.Note)
	}
	for _, fault := range f.Faults {
		fmt.Fprintf(&text, "\n- %s", fault)
	}
	if f.Detail != "" {
		fmt.Fprintf(&text, "\nIt said: %s", f.Detail)
	}
	if f.ApprovalID != "" {
		fmt.Fprintf(&text, "\nApproval ID: %s", f.ApprovalID)
	}
	switch {
	case f.outcome == payloadlog.OutcomePending: // Its message says when to call again.
	case f.ConnectURL != "":
		fmt.Fprintf(&text, "\nAsk the user to open this link, and make the same call again when they are done:\n%s", f.ConnectURL)
	case f.RetryAfterSeconds > 0 && !f.Retryable:
		fmt.Fprintf(&text, "\nThe service asks for a wait of %d s before any further call. A retry of the same call is not advised.", f.RetryAfterSeconds)
	case f.RetryAfterSeconds > 0:
		fmt.Fprintf(&text, "\nWait %d s, then make the same call again.", f.RetryAfterSeconds)
	case f.Retryable:
		text.WriteString("\nA retry may help.")
	case f.outcome != payloadlog.OutcomeInvalid:
		text.WriteString("\nA retry of the same call is not advised.")
	}
	fmt.Fprintf(&text, "\nExecution ID: %s", f.ExecutionID)

	result := &Result{ExecutionID: f.ExecutionID, ApprovalID: f.ApprovalID, Outcome: f.outcome, IsError: true, Text: text.String()}
	if result.Error = f.rpc; c.item != nil && f.rpc == nil {
		result.Error = c.itemError(f, result)
	}
	// Strict clients hold even an error's structured content against the output schema.
	if !c.heldToSchema() {
		result.Structured = append(appendJSON([]byte(`{"error":`), f), '}')
	}
	f.errorContent.addTo(result)
	return result
}
