package auditorder

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/payloadlog"
)

// On PostgreSQL, writes commit between the reading of a page and that of the queue.
func TestAQueuedWriteIsKeptUnlessTheBacklogHasIt(t *testing.T) {
	type write = payloadlog.Write
	at := func(nanos int64) time.Time { return time.Unix(0, nanos) }
	b := backlog{first: 10, last: 30, page: &page{last: 20, writes: []write{{ExecutionID: "final"}, {ExecutionID: "intent", Intent: true}}}}
	for name, c := range map[string]struct {
		write write
		kept  bool
	}{
		"before the backlog":                   {write{Time: at(9)}, true},
		"after the backlog":                    {write{Time: at(31)}, true},
		"on a later page":                      {write{Time: at(21)}, false},
		"at the backlog's end":                 {write{Time: at(30)}, false},
		"too late for the page":                {write{Time: at(20)}, true},
		"on the page":                          {write{Time: at(10), ExecutionID: "final"}, false},
		"the intent of an outcome on the page": {write{Time: at(10), ExecutionID: "final", Intent: true}, false},
		"an intent on the page":                {write{Time: at(10), ExecutionID: "intent", Intent: true}, false},
		"the outcome of an intent on the page": {write{Time: at(10), ExecutionID: "intent", Replaces: true}, true},
	} {
		assert.Equal(t, c.kept, len(b.withoutOwn([]write{c.write})) == 1, name)
	}
}
