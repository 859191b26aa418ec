package payloadlog

import (
	"context"
	"time"
)

// A Record is the audit trail of one authenticated call, refused or not.
type Record struct {
	// ExecutionID identifies the call. It is also in the result's provenance.
	ExecutionID string `json:"executionId"`
	// CorrelationID is the caller's own ID for the call, if it sent one.
	CorrelationID string    `json:"correlationId,omitempty"`
	Time          time.Time `json:"time"`
	Tenant        string    `json:"tenant"`
	Client        string    `json:"client"`
	// KeyID identifies the API key. It is empty if the host authenticated the caller.
	KeyID string `json:"keyId,omitempty"`
	// KeyName is the name that the key had at the time.
	KeyName string `json:"keyName,omitempty"`
	// Subject is the user or service that the host said was calling.
	Subject string `json:"subject,omitempty"`
	// Claims are what policies knew of the caller. They are nil where the record does not say.
	Claims *Claims `json:"claims,omitempty"`
	// Tool is the tool's name or, if there is no such tool, the name asked for.
	Tool   string `json:"tool"`
	ToolID string `json:"toolId,omitempty"`
	// Kind is "prompt", "resource" or "template" if that, and no tool, was asked for.
	Kind string `json:"kind,omitempty"`
	// Via is "call_tool" if the tool was called through that one.
	Via string `json:"via,omitempty"`
	// Endpoint is the toolset whose own MCP endpoint was called. It is empty for the tenant's.
	Endpoint string `json:"endpoint,omitempty"`
	// PublisherID identifies the toolset or exposure that publishes the tool.
	PublisherID string  `json:"publisherId,omitempty"`
	Outcome     Outcome `json:"outcome"`
	// Reason explains any outcome but OutcomeOK to an operator, and says what an
	// interceptor replaced, and who approved or denied the call and why. It is redacted.
	Reason string `json:"reason,omitempty"`
	// Calls is how many refused calls the record stands for, if that is more than one: see [Record.Count].
	Calls int `json:"calls,omitempty"`
	// ApprovalID is that of the request which the call opened, waited for, was denied by or used.
	// An [IntentStore] must keep it, and another may not.
	ApprovalID string `json:"approvalId,omitempty"`
	// Sent reports whether the call was sent, or its function was run. It is nil
	// where the record does not say: in an intent, in a record of an earlier version,
	// and from a store that does not keep it.
	Sent *bool `json:"sent,omitempty"`
	// Status is the downstream's HTTP status, or zero if there was none.
	Status   int           `json:"status,omitempty"`
	Duration time.Duration `json:"durationNs"`
	// Revision is the revision of the tenant's configuration that decided the call.
	Revision int64 `json:"revision"`
	// ResultSize is the length in bytes of the result that the caller got, captured or not.
	// It is zero for a call that had none, and where the record does not say.
	ResultSize int `json:"resultSize,omitempty"`
	// Provenance is that of the result, captured or not.
	Provenance Provenance `json:"provenance,omitzero"`
	// Request and Response are the arguments and the result, where capture is on.
	Request  *Payload `json:"request,omitempty"`
	Response *Payload `json:"response,omitempty"`
	// Seal shows a gateway that keeps a ledger that it wrote the record. It is any bytes,
	// which an [OrderedStore] must keep.
	Seal string `json:"-"`
}

// Count returns how many calls the record stands for. That is one, unless a caller flooded
// the gateway with calls that it refused: those share the record of the first.
func (r *Record) Count() int { return max(r.Calls, 1) }

// Claims are a caller's roles, scopes, groups and custom claims. They are redacted.
type Claims struct {
	Roles  []string            `json:"roles,omitempty"`
	Scopes []string            `json:"scopes,omitempty"`
	Groups []string            `json:"groups,omitempty"`
	Custom map[string][]string `json:"claims,omitempty"`
	// Omitted names the claims that the issuer left out of the caller's token, and Withheld
	// those that the record leaves out, as secret or too large. Each is "roles", "scopes",
	// "groups", or "claims." and the name of a custom one. Withheld has "*" if
	// there are too many to name.
	Omitted  []string `json:"omitted,omitempty"`
	Withheld []string `json:"withheld,omitempty"`
}

// Provenance is what a result said of where it came from.
type Provenance struct {
	Source       string `json:"source,omitempty"`
	RetrievedAt  string `json:"retrievedAt,omitempty"`
	LastUpdated  string `json:"lastUpdated,omitempty"`
	Completeness string `json:"completeness,omitempty"`
}

// A Payload is a captured request or response: redacted first, and then cut.
type Payload struct {
	Text string `json:"text"`
	// Size is the payload's original length in bytes.
	Size int `json:"size"`
	// Truncated reports that Text is only the beginning.
	Truncated bool `json:"truncated,omitempty"`
}

// A Store keeps audit records. It is safe for concurrent use. Package storetest
// proves an implementation.
type Store interface {
	// Append stores all of the records or none. It skips a record whose tenant
	// and execution ID it already holds, so a batch can safely be sent again.
	//
	// Callers choose much of a record's text, which may be long, and hold NUL or
	// invalid UTF-8. That must not fail a batch. Bytes that cannot be kept may be
	// replaced, if the same is done to a [Query].
	Append(ctx context.Context, records []Record) error

	// Query returns the matching records, newest first, and the cursor of the
	// next page, which is empty on the last. It fails with a problem.List for
	// a cursor that it did not issue. A cursor is a place in the order, and
	// survives appends and pruning.
	Query(ctx context.Context, q Query) (records []Record, next string, err error)

	// Prune deletes the records of every tenant that are older than before, and
	// returns how many there were.
	Prune(ctx context.Context, before time.Time) (int, error)
}

// An IntentStore also keeps a call's intent: its record from before it is sent,
// with [OutcomeUnknown]. With any other store, a gateway that is killed leaves no
// record there of the calls that were under way.
//
// To Query and Prune, an intent is a record like any other. Append replaces one that it
// holds with the record that has the call's outcome, so that a call has one record. An
// intent itself replaces nothing, since it may be late. The store must keep
// [Record.Sent] and [Record.ApprovalID].
//
// A type that embeds a ready-made store inherits AppendIntents. If it overrides Append to change
// or divert records, it must override AppendIntents too, or embed the interface [Store] instead.
type IntentStore interface {
	Store

	// AppendIntents is Append, but returns only once the records would survive a power cut.
	AppendIntents(ctx context.Context, records []Record) error
}

// A BusyStore shares a lock with other work, such as a change to configuration in
// the same SQLite file. While it is busy, calls wait longer for their records before
// the store counts as failing.
type BusyStore interface {
	Store

	// Busy reports whether such work holds the lock, or did so a moment ago. It must
	// not block.
	Busy() bool
}

// A Query selects records of one tenant. A record must match every field that
// is set.
type Query struct {
	Tenant string
	// Since and Until bound the record's time: Since <= Time < Until.
	Since, Until time.Time
	// Tool is a tool's name or its UUID.
	Tool          string
	Client        string
	Outcome       Outcome
	ExecutionID   string
	CorrelationID string
	ApprovalID    string
	Subject       string
	KeyID         string
	// Key is a key's name or ID, and Toolset the name or ID of a toolset or an exposure. They
	// are for the gateway's Audit, which gives a store IDs in their place.
	Key, Toolset string
	// Clients, KeyIDs and Outcomes, if not empty, are the only ones whose records match.
	Clients, KeyIDs []string
	Outcomes        []Outcome
	// PublisherIDs, if not nil, are the only publishers whose records match. An
	// empty slice matches nothing.
	PublisherIDs []string

	// OmitRequest and OmitResponse let the store leave out that payload, which saves reading it.
	OmitRequest, OmitResponse bool

	// After is the cursor returned with the previous page.
	After string
	// Limit is the most records to return. Zero means no limit.
	Limit int
}
