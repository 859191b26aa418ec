package connections_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/toolset/account"
)

func TestALinkIsElicitedAndTheCallGoesOnOnceConnected(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		r, ana := start(t), user("ana")
		call := func(capabilities string, answer func() string) string {
			result, err := r.Call(t.Context(), ana, mcpgov.Request{
				Tool: read, Capabilities: json.RawMessage(capabilities),
				Answer: func(_ context.Context, _ string, params json.RawMessage) (json.RawMessage, error) {
					var link struct{ Mode, URL string }
					require.NoError(t, json.Unmarshal(params, &link))
					assert.Equal(t, "url", link.Mode)
					assert.True(t, strings.HasPrefix(link.URL, pages+account.LinkPath), link.URL)
					return json.RawMessage(`{"action":"` + answer() + `"}`), nil
				},
			})
			require.NoError(t, err)
			return string(result.Structured)
		}
		const opensLinks = `{"elicitation":{"url":{}}}`

		began := time.Now()
		assert.Contains(t, call(`{"elicitation":{}}`, func() string { t.Error("a link went to a client of forms"); return "" }), "connectUrl")
		assert.Contains(t, call(opensLinks, func() string { return "decline" }), "connectUrl")
		assert.Contains(t, call(opensLinks, func() string { return "accept" }), "connectUrl")
		assert.Less(t, time.Since(began), 30*time.Second)

		assert.Contains(t, call(opensLinks, func() string {
			time.AfterFunc(10*time.Second, func() { r.connect(ana, "ana-at-crm") })
			return "accept"
		}), "ana-at-crm")
	})
}
