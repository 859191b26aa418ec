package limits_test

import (
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// everyKind returns a fixture whose one backend is the target of a REST, a SOAP
// and an MCP tool, and valid arguments for each.
func everyKind(t *testing.T) (*fixture.Fixture, map[string]string) {
	f := fixture.NewSOAP(t, nil)
	fixture.Put(t, f.Config.Mappings(), mapping.Mapping{Name: "wiki", API: fixture.NewWiki(t).DiscoverTools()})
	wiki := fixture.CRMToolset("wiki", "find")
	wiki.Mappings[0].Mapping = "wiki"
	fixture.Put(t, f.Config.Toolsets(), wiki)
	return f, map[string]string{"support-list": `{}`, "billing-find": `{"customer":7}`, "wiki-find": `{}`}
}

// Not parallel: the request must arrive within a short timeout.
func TestAStreamThatNeverFallsSilentIsStillEndedByTheTimeout(t *testing.T) {
	f, calls := everyKind(t)
	fixture.Edit(t, f.Config.Targets(), "crm", func(target *mapping.Target) { target.Timeout = mapping.Duration(200 * time.Millisecond) })
	f.CRM.Handle(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for end := time.Now().Add(fixture.Patience / 2); r.Context().Err() == nil && time.Now().Before(end); time.Sleep(time.Millisecond) {
			_, _ = io.WriteString(w, ": still here\n\n")
			_ = http.NewResponseController(w).Flush()
		}
	})
	for tool, arguments := range calls {
		told := f.Fails(tool, arguments)
		assert.Contains(t, told.Message, "within 200ms", tool)
		assert.NotContains(t, told.Text, "127.0.0.1", tool)
		assert.Equal(t, payloadlog.OutcomeFailed, f.LastRecord().Outcome, tool)
	}
}

func TestAnUpgradeIsRefusedByNameAndItsConnectionClosed(t *testing.T) {
	t.Parallel()
	f, calls := everyKind(t)
	hungUp := make(chan error, 16)
	f.CRM.Handle(func(w http.ResponseWriter, _ *http.Request) {
		conn, _, err := http.NewResponseController(w).Hijack()
		if err == nil {
			defer conn.Close()
			_ = conn.SetDeadline(time.Now().Add(fixture.Patience / 2))
			_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
			_, err = io.Copy(io.Discard, conn)
		}
		hungUp <- err
	})
	for tool, arguments := range calls {
		told := f.Fails(tool, arguments)
		assert.Contains(t, told.Message, "101 Switching Protocols", tool)
		assert.False(t, told.Retryable, tool)
		assert.Equal(t, http.StatusSwitchingProtocols, f.LastRecord().Status, tool)
	}
	for range f.CRM.Received() {
		assert.NoError(t, fixture.Receive(t, hungUp), "the gateway hangs up first")
	}
}
