package payloadlog

import (
	"context"
	"errors"
)

// ErrRejected is wrapped by the error of a [Sink] that would never accept a batch as it is,
// for its size or its content.
var ErrRejected = errors.New("the records were rejected")

// A Sink is given a copy of the audit records, as for a SIEM.
type Sink interface {
	// Send returns nil once the records are safe. They are of one tenant, in the order
	// of writing, and must not be changed. Each replica sends one batch at a time.
	//
	// After an error they are sent again, for as long as it takes, so a record may come
	// twice. A call that is still under way may come with [OutcomeUnknown], and later
	// with its outcome. The execution ID and the outcome together identify a record.
	//
	// After [ErrRejected] they are sent in smaller batches. A record that is rejected alone
	// is sent without its payloads, and then without any text that a caller chose.
	Send(ctx context.Context, records []Record) error
}
