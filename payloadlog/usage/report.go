package usage

import (
	"time"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A Report answers a [Query].
type Report struct {
	// Since and Until are the period, as it was rounded.
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
	// FirstCall is the time of the tenant's earliest call that was counted, whatever the
	// query. Nothing is known of the time before it.
	FirstCall time.Time `json:"firstCall,omitzero"`
	// Incomplete reports that calls may be missing: a backlog of records is still being
	// counted, or records of the period were deleted before they could be.
	Incomplete bool `json:"incomplete,omitempty"`

	// Total is that of the items on all pages.
	Total Figures `json:"total"`
	// Series divides the total over the period, without gaps: by hour for up to three
	// days, by day for up to 400, and else by month. Its ends may be shorter.
	Series []Point `json:"series"`

	// Items are a page of what was called in the period, and of what exists and was not.
	Items []Item `json:"items"`
	// Next is the cursor of the next page. It is empty on the last.
	Next string `json:"next,omitempty"`
}

// A Point counts the calls that began from Since, and before Until.
type Point struct {
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
	Figures
}

// These name the items that stand for no one thing.
const (
	// UnknownTools has the calls of all names that are no tool's.
	UnknownTools = "(unknown tools)"
	// NoKey has the calls of a client that the host authenticated.
	NoKey = "(no key)"
	// NoToolset has the calls of unknown tools and of the gateway's own, such as search_tools.
	NoToolset = "(no toolset)"
)

// An Item is a tool, client, key or toolset, with its figures for the period.
type Item struct {
	// Name is the present one, or the last that is known. A key may have none.
	Name string `json:"name"`
	// ID identifies it to the audit log's filters. It is empty for the gateway's own tools,
	// and for an item that stands for no one thing.
	ID string `json:"id,omitempty"`
	// Kind is that of a prompt, resource or template, which are listed with the tools.
	Kind mapping.Kind `json:"kind,omitempty"`
	// Toolset names a tool's toolset or exposure, and Client a key's client.
	Toolset string `json:"toolset,omitempty"`
	Client  string `json:"client,omitempty"`
	// Removed reports that it has been deleted or, if a tool, is no longer selected.
	Removed bool `json:"removed,omitempty"`
	// LastUsed is when its latest call began, in the period or not. It is zero if none is known.
	LastUsed time.Time `json:"lastUsed,omitzero"`
	Figures
}

// Figures are the totals of a group of calls, such as one tool's.
type Figures struct {
	Calls int64 `json:"calls"`
	// Failures counts the calls with one of the [FailureOutcomes].
	Failures int64 `json:"failures"`
	// Outcomes counts the calls by outcome, and leaves out those with none.
	Outcomes map[payloadlog.Outcome]int64 `json:"outcomes,omitempty"`
	// Latency is that of the calls that were not refused.
	Latency Latency `json:"latency,omitzero"`
	// ResultSize is that of the calls that succeeded, where their records say.
	ResultSize Size `json:"resultSize,omitzero"`
}

// Latency is how long calls took. The percentiles are estimates, within a fifth of the truth.
type Latency struct {
	Mean time.Duration `json:"meanNs"`
	P50  time.Duration `json:"p50Ns"`
	P95  time.Duration `json:"p95Ns"`
	P99  time.Duration `json:"p99Ns"`
	Max  time.Duration `json:"maxNs"`
}

// Size is how large results were, in bytes.
type Size struct {
	Mean  int64 `json:"mean"`
	Max   int64 `json:"max"`
	Total int64 `json:"total"`
}

// FailureOutcomes returns the outcomes that count as failures: all but success, and
// those of a call that has yet to end or is to be repeated.
func FailureOutcomes() []payloadlog.Outcome {
	return []payloadlog.Outcome{
		payloadlog.OutcomeUnknownTool, payloadlog.OutcomeDenied, payloadlog.OutcomeQuarantined, payloadlog.OutcomeThrottled,
		payloadlog.OutcomeInvalid, payloadlog.OutcomeBlocked, payloadlog.OutcomeFailed, payloadlog.OutcomeCanceled,
	}
}
