package storetest_test

import (
	"testing"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/store/storetest"
)

func Example() {
	// In the back end's own tests, as func TestContracts(t *testing.T):
	_ = func(t *testing.T) {
		storetest.Run(t, func(*testing.T) store.Store { return memory.New() })
		storetest.RunAudit(t, func(*testing.T) payloadlog.Store { return memory.New() })
		storetest.RunState(t, func(*testing.T) store.State { return memory.New() })
	}
}
