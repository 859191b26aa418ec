package mcpgov_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/toolset"
)

func TestTenThousandCallsShareOneConnectionThroughErrorsAndChanges(t *testing.T) {
	f := soapFixture(t, nil)
	rest, soap := mcpgov.Request{Tool: "support-list"}, mcpgov.Request{Tool: "billing-find", Arguments: []byte(`{"customer":7}`)}
	rounds := []struct {
		request mcpgov.Request
		fails   bool
		arrange func()
	}{
		{rest, false, func() { f.crm.reply(http.StatusOK, `{"a":1}`) }},
		{rest, false, func() { f.editToolset(func(s *toolset.Toolset) { s.Title = "Edited" }) }},
		{rest, false, func() { f.crm.reply(http.StatusNoContent, "") }},
		{rest, false, func() { f.crm.reply(http.StatusOK, "plain", "Content-Type", "text/plain") }},
		{rest, false, func() { f.crm.reply(http.StatusOK, "\x89PNG", "Content-Type", "image/png") }},
		{rest, true, func() { f.crm.reply(http.StatusNotFound, "") }},
		{rest, true, func() { f.crm.reply(http.StatusServiceUnavailable, "") }},
		{rest, true, func() { f.crm.reply(http.StatusMultipleChoices, "Choose one.") }},
		{soap, false, func() { f.replySOAP(http.StatusOK, `<b:FindInvoicesResponse/>`) }},
		{soap, true, func() {
			f.replySOAP(http.StatusInternalServerError, `<s:Fault><faultcode>s:Client</faultcode></s:Fault>`)
		}},
	}
	for i, round := range rounds {
		round.arrange()
		for range 1000 {
			result, err := f.Call(t.Context(), helpdesk, round.request)
			require.NoError(t, err)
			require.Equal(t, round.fails, result.IsError(), result.Text)
		}
		require.EqualValues(t, 1, f.crm.connections.Load(), "after round %d", i)
	}
	assert.Len(t, f.crm.received(), 10_000)
}
