package payloadlog

import (
	"context"
	"time"
)

// An OrderedStore also numbers the writes of each tenant's records, so that a reader can
// follow them and miss none, however late a record comes and whichever process stores it.
// Usage, sinks and the ledger need one.
//
// It keeps every field of a [Record], and has every filter of a [Query].
type OrderedStore interface {
	IntentStore

	// Latest numbers the writes that were committed before it was called, and returns each
	// tenant's highest position, which pruning does not lower. With a large backlog it
	// numbers a part, and reports that there are more. While nothing is written it only reads.
	Latest(ctx context.Context) (positions map[string]int64, more bool, err error)

	// Writes returns up to limit of a tenant's numbered writes, in order, from the first
	// after a position. Those of pruned records may be left out.
	Writes(ctx context.Context, tenant string, after int64, limit int) ([]Write, error)

	// Records returns those that it holds of q.Tenant's records with the execution IDs, in
	// any order. Of q's other fields, only OmitRequest and OmitResponse count.
	Records(ctx context.Context, q Query, executionIDs []string) ([]Record, error)
}

// A Write is one entry in the order of an [OrderedStore]: it says that a record was stored. A call
// whose intent was stored has two, the intent's and the outcome's.
type Write struct {
	// Position counts a tenant's writes from one. It never changes.
	Position    int64
	ExecutionID string
	// Time and Seal are the record's, as it was written.
	Time time.Time
	Seal string
	// Intent reports that the record's outcome was [OutcomeUnknown], and Replaces that it
	// took the place of such a record. That one's write comes first, if it has one.
	Intent, Replaces bool
}
