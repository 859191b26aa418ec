package sources_test

import (
	"net/http"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/toolset"
)

// It runs on synctest's clock, which stands still while a socket is read, because
// net/http gives up a connection whose writing goroutine is 50 ms late.
func TestTenThousandCallsShareOneConnectionThroughErrorsAndChanges(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := fixture.NewSOAP(t, nil)
		rest, soap := mcpgov.Request{Tool: "support-list"}, mcpgov.Request{Tool: "billing-find", Arguments: []byte(`{"customer":7}`)}
		rounds := []struct {
			request mcpgov.Request
			fails   bool
			arrange func()
		}{
			{rest, false, func() { f.CRM.Reply(http.StatusOK, `{"a":1}`) }},
			{rest, false, func() { f.EditToolset(func(s *toolset.Toolset) { s.Title = "Edited" }) }},
			{rest, false, func() { f.CRM.Reply(http.StatusNoContent, "") }},
			{rest, false, func() { f.CRM.Reply(http.StatusOK, "plain", "Content-Type", "text/plain") }},
			{rest, false, func() { f.CRM.Reply(http.StatusOK, "\x89PNG", "Content-Type", "image/png") }},
			{rest, true, func() { f.CRM.Reply(http.StatusNotFound, "") }},
			{rest, true, func() { f.CRM.Reply(http.StatusServiceUnavailable, "") }},
			{rest, true, func() { f.CRM.Reply(http.StatusMultipleChoices, "Choose one.") }},
			{soap, false, func() { f.ReplySOAP(http.StatusOK, `<b:FindInvoicesResponse/>`) }},
			{soap, true, func() {
				f.ReplySOAP(http.StatusInternalServerError, `<s:Fault><faultcode>s:Client</faultcode></s:Fault>`)
			}},
		}
		for i, round := range rounds {
			round.arrange()
			for range 1000 {
				result, err := f.Call(t.Context(), fixture.Helpdesk, round.request)
				require.NoError(t, err)
				require.Equal(t, round.fails, result.IsError(), result.Text)
			}
			require.EqualValues(t, 1, f.CRM.Connections.Load(), "after round %d", i)
		}
		assert.Len(t, f.CRM.Received(), 10_000)
	})
}
