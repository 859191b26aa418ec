package auditindex

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/payloadlog"
)

// Summaries that were stored with other keys would hide their records.
func TestTheKeysOfARecordNeverChange(t *testing.T) {
	r := payloadlog.Record{Client: "web", Tool: "find", ToolID: "t1", PublisherID: "p1", Outcome: payloadlog.OutcomeOK, CorrelationID: "c1", Subject: "ann", KeyID: "k1"}
	assert.Equal(t, []key{
		0xb55a0883d61ba293, 0xd295beebd61ba293, 0x2ceae45ad61ba293, 0xa34ee702d61ba293,
		0xb6e1acbed61ba293, 0x23e15e26d61ba293, 0x3c718863d61ba293, 0x3346dc80d61ba293, 0x7c48656cd61ba293,
	}, slices.Collect(keysOf(&r)))
}

func TestNoTwoOutcomesShareAHash(t *testing.T) {
	hashes := map[uint32]bool{}
	for _, outcome := range payloadlog.Outcomes() {
		hashes[outcomeHash(outcome)] = true
	}
	assert.Len(t, hashes, len(payloadlog.Outcomes()))
}
