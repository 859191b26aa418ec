package mcpgov

import (
	"encoding/json"
	"net/http"

	"github.com/mcpgov/mcpgov/oversight/approval"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A View is what a caller would get, as far as an actor may see it.
type View struct {
	// Client and Claims are the caller's. For a key, they are read from the key.
	Client string        `json:"client"`
	Claims access.Claims `json:"claims"`
	// Refusal is set if the caller would not be let in at all.
	Refusal *Refusal `json:"refusal,omitempty"`
	// Tools are those that the caller would get: its list in order, and then
	// those that it finds only by searching, and its prompts, resources and templates.
	Tools []OfferedTool `json:"tools"`
	// Withheld are all the others, by publisher and then by name.
	Withheld []WithheldTool `json:"withheld"`
	Prompt   string         `json:"prompt"`
}

// An OfferedTool is a tool that a caller would get.
type OfferedTool struct {
	Name string `json:"name"`
	// Publisher names the tool's toolset or exposure. It is "" for a meta-tool.
	Publisher   string `json:"publisher,omitempty"`
	Offer       Offer  `json:"offer"`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`
	// InputSchema is as it is listed, and so nil for a tool that is not.
	InputSchema json.RawMessage `json:"inputSchema,omitempty"`
	// Approval lists the rules that make the caller's calls wait for a person. A rule that has a When
	// holds only the calls that meet it.
	Approval []approval.Rule `json:"approval,omitempty"`
	// Kind is empty for a tool. The Name of a resource or a template is its URI.
	Kind mapping.Kind `json:"kind,omitempty"`
}

// An Offer is the way in which a caller gets a tool.
type Offer string

// The offers.
const (
	// OfferListed is a publisher's tool in the caller's list.
	OfferListed Offer = "listed"
	// OfferMeta is one of the gateway's own in that list, such as describe_tools.
	OfferMeta Offer = "meta"
	// OfferSearch is a tool that is not listed, but found with search_tools.
	OfferSearch Offer = "search"
)

// A WithheldTool is a tool that a caller would not get.
type WithheldTool struct {
	Name string `json:"name"`
	// Publisher names the tool's toolset or exposure.
	Publisher string `json:"publisher"`
	Refusal
	// Kind is empty for a tool.
	Kind mapping.Kind `json:"kind,omitempty"`
}

// A Refusal is the first rule that stops a caller. It is for operators: a caller
// is never told.
type Refusal struct {
	Rule Rule `json:"rule"`
	// Reason gives the particulars, such as the policy and the requirement that is not met.
	Reason string `json:"reason"`
}

// A Rule is a kind of reason to withhold a tool.
type Rule string

// The rules, in the order in which they are applied.
const (
	RuleKeyInvalid        Rule = "key-invalid"        // The key is revoked or has expired.
	RuleClientInactive    Rule = "client-inactive"    // The client application is switched off.
	RuleDeselected        Rule = "deselected"         // The publisher no longer includes the tool.
	RuleUnassigned        Rule = "unassigned"         // The client is not assigned the publisher.
	RulePublisherInactive Rule = "publisher-inactive" // The toolset or exposure is switched off.
	RuleOtherEndpoint     Rule = "other-endpoint"     // The endpoint serves another publisher.
	RulePolicy            Rule = "policy"             // A policy is not met, or cannot be evaluated.
	RuleBroken            Rule = "broken"             // The tool cannot be served to anyone.
	RuleMissingClaim      Rule = "missing-claim"      // An argument is filled from a claim that the caller lacks.
	RuleQuarantined       Rule = "quarantined"        // Security has set the tool offline.
	RuleDuplicate         Rule = "duplicate"          // The client gets another prompt or resource under this name or URI.
	RuleCondition         Rule = "condition"          // A policy refuses the arguments of a call.
)

// A DryRun is what a call would come to, up to the moment of sending. Like the
// call, it stops at the first step that refuses.
type DryRun struct {
	// Outcome is ok if the call would be sent, and otherwise what its audit
	// record would say: pending, denied, quarantined, invalid or failed.
	Outcome payloadlog.Outcome `json:"outcome"`
	// Refusal is the decision on a call that is denied or quarantined.
	Refusal *Refusal `json:"refusal,omitempty"`
	// Faults are what is wrong with the arguments of a call that is invalid.
	Faults problem.List `json:"faults,omitempty"`
	// Message is what the caller would be told of a call that is not sent, and
	// Reason what operators would.
	Message string `json:"message,omitempty"`
	Reason  string `json:"reason,omitempty"`

	// Request is what a REST, SOAP or MCP target would be sent.
	Request *DownstreamRequest `json:"request,omitempty"`
	// Arguments are what an exposed function would be given, with secrets redacted.
	Arguments json.RawMessage `json:"arguments,omitempty"`
	// Approval are the rules that make a pending call wait. Any approval that it already has is not looked at.
	Approval []approval.Rule `json:"approval,omitempty"`
	// InterceptorsSkipped reports that the host's interceptors might still block the call, or change it.
	InterceptorsSkipped bool `json:"interceptorsSkipped,omitempty"`
}

// A DownstreamRequest is an HTTP request with [REDACTED] for each of its secrets.
type DownstreamRequest struct {
	Method string      `json:"method"`
	URL    string      `json:"url"`
	Header http.Header `json:"header"`
	Body   string      `json:"body,omitempty"`
}
