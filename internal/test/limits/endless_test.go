package limits_test

import (
	"io"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/admintest"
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

func TestAStreamThatNeverFallsSilentIsStillEndedByTheTimeout(t *testing.T) {
	t.Parallel()
	f, calls := everyKind(t)
	synctest.Test(t, func(t *testing.T) {
		b := fixture.NewBare(t, mcpgov.Options{Resolver: fixture.Pipes(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			for range 100 {
				if _, _ = io.WriteString(w, ": still here\n\n"); http.NewResponseController(w).Flush() != nil {
					return
				}
				time.Sleep(7 * time.Second)
			}
		})})
		for _, name := range []string{"billing", "wiki"} {
			m := admintest.Get(t, f.Config.Mappings(), name)
			api, err := f.Config.API(t.Context(), name)
			require.NoError(t, err)
			fixture.Put(t, b.Config.Mappings(), mapping.Mapping{Name: name, API: api, Endpoints: m.Endpoints})
			set := fixture.CRMToolset(name, "find")
			set.Mappings[0].Mapping = name
			fixture.Put(t, b.Config.Toolsets(), set)
		}
		for tool, arguments := range calls {
			began := time.Now()
			told, err := b.Call(t.Context(), fixture.Helpdesk, mcpgov.Request{Tool: tool, Arguments: []byte(arguments)})
			require.NoError(t, err)
			assert.Equal(t, mapping.DefaultTimeout, time.Since(began), tool)
			assert.Contains(t, told.Text, "within 30s", tool)
			assert.NotContains(t, told.Text, "localhost", tool)
			assert.Equal(t, payloadlog.OutcomeFailed, told.Outcome, tool)
			assert.NotEmpty(t, b.Reason(told), tool)
		}
		time.Sleep(time.Minute) // The server finds that nobody listens.
	})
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
