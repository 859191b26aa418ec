package mcpgov_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
)

func TestALargeResultIsNotChangedByTheCallsAfterIt(t *testing.T) {
	f := newFixture(t)
	for _, mediaType := range []string{"application/json", "text/plain", "image/png"} {
		call := func(letter string) *mcpgov.Result {
			body := `"` + strings.Repeat(letter, 100_000) + `"`
			f.crm.reply(200, body, "Content-Type", mediaType, "Content-Length", strconv.Itoa(len(body)))
			result, err := f.Call(t.Context(), helpdesk, mcpgov.Request{Tool: "support-list"})
			require.NoError(t, err)
			require.False(t, result.IsError(), result.Text)
			return result
		}
		first := call("a")
		before := encoded(t, first)
		call("b")
		assert.True(t, before == encoded(t, first), mediaType) //nolint:testifylint // A difference is too long to print.
	}
}
