package access_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/registry/access"
)

func TestPrintingLoggingOrEncodingACallerShowsNoToken(t *testing.T) {
	const value = "plain-old-words"
	caller := access.Caller{Client: "helpdesk", Token: access.NewToken(value)}
	require.Equal(t, value, caller.Clone().Token.Reveal())

	var shown strings.Builder
	for _, v := range []any{caller, &caller, caller.Token, struct{ unexported access.Caller }{caller}, access.NewContext(t.Context(), caller)} {
		for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%d"} {
			fmt.Fprintf(&shown, verb, v)
		}
		require.NoError(t, json.NewEncoder(&shown).Encode(v))
		slog.New(slog.NewTextHandler(&shown, nil)).Info("call", "by", v)
		slog.New(slog.NewJSONHandler(&shown, nil)).Info("call", "by", v)
	}
	assert.Contains(t, shown.String(), "helpdesk")
	assert.NotContains(t, shown.String(), value)
}
