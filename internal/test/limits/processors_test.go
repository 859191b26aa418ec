package limits_test

import (
	"context"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"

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
	t.Parallel()
	e := endpoint{schema: `{"pattern":"[a-z]{1,255}@"}`}
	f, _ := e.publish(t)
	other := access.Caller{Tenant: fixture.Tenant, Client: "other"}
	fixture.Put(t, f.Config.Clients(), clientapp.Client{Name: other.Client})
	f.EditToolset(func(s *toolset.Toolset) { s.Clients = append(s.Clients, toolset.Assignment{Client: other.Client}) })
	costly := text("a")[:16_000] + `"}`
	answer := func(ctx context.Context, caller access.Caller, arguments string) string {
		result, err := f.Call(ctx, caller, e.request(arguments))
		if !assert.NoError(t, err) {
			return ""
		}
		return result.Text
	}

	turns := 2 * max(2, runtime.GOMAXPROCS(0))
	answers, done := make(chan string, turns), make(chan struct{})
	for range turns {
		go func() { answers <- answer(&lingering{Context: t.Context(), done: done}, fixture.Helpdesk, costly) }()
	}
	assert.Contains(t, <-answers, "busy")
	assert.Contains(t, answer(t.Context(), fixture.Helpdesk, `{"v":"a@"}`), `"results"`, "what is plainly valid needs no turn")
	assert.Contains(t, answer(t.Context(), other, costly), "must match")

	close(done)
	for range turns - 1 {
		<-answers
	}
	assert.Contains(t, answer(t.Context(), fixture.Helpdesk, costly), "must match")
}
