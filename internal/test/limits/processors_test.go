package limits_test

import (
	"context"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

// A lingering is the context of a call whose validation, once under way, lasts until done is closed.
type lingering struct {
	context.Context
	asked int
	done  chan struct{}
}

func (l *lingering) Err() error {
	if l.asked++; l.asked == askedBeforeLeaving {
		<-l.done
	}
	return nil
}

func TestOneClientsCostlyArgumentsLeaveProcessorsForAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := endpoint{schema: `{"pattern":"[a-z]{1,255}@"}`}
		f, _ := e.publish(t)
		other := access.Caller{Tenant: fixture.Tenant, Client: "other"}
		fixture.Put(t, f.Config.Clients(), clientapp.Client{Name: other.Client})
		f.EditToolset(func(s *toolset.Toolset) { s.Clients = append(s.Clients, toolset.Assignment{Client: other.Client}) })
		costly := text("a")[:16_000] + `"}`
		answer := func(ctx context.Context, caller access.Caller, arguments string) string {
			result, err := f.Call(ctx, caller, e.request(arguments))
			require.NoError(t, err)
			return result.Text
		}

		var running sync.WaitGroup
		done := make(chan struct{})
		for range 2 * max(2, runtime.GOMAXPROCS(0)) {
			running.Go(func() { answer(&lingering{Context: t.Context(), done: done}, fixture.Helpdesk, costly) })
		}
		synctest.Wait()
		assert.Contains(t, answer(t.Context(), fixture.Helpdesk, costly), "busy")
		assert.Contains(t, answer(t.Context(), fixture.Helpdesk, `{"v":"a@"}`), `"results"`, "what is plainly valid needs no turn")
		assert.Contains(t, answer(t.Context(), other, costly), "must match")

		close(done)
		running.Wait()
		assert.Contains(t, answer(t.Context(), fixture.Helpdesk, costly), "must match")
	})
}
