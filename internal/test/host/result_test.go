package host_test

import (
	"encoding/json"
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
)

func TestResultsJSONIsWhatTheHandlerSends(t *testing.T) {
	f := fixture.New(t)
	ofThisCall := regexp.MustCompile(`[0-9a-f-]{36}|\d{4}-[\d-]+T[\d:]+Z`)
	for want, reply := range map[string]func(){
		`9007199254740993`: func() { f.CRM.Reply(http.StatusOK, `[{"id":9007199254740993}]`) },
		`"type":"image"`:   func() { f.CRM.Reply(http.StatusOK, "\x89PNG", "Content-Type", "image/png") },
		`"isError":true`:   func() { f.CRM.Reply(http.StatusConflict, `{}`) },
	} {
		reply()
		var sent struct{ Result json.RawMessage }
		require.NoError(t, json.Unmarshal([]byte(f.Speaking(fixture.Legacy).CallTool("support-list", `{}`).Body), &sent))
		result, err := f.Call(t.Context(), fixture.Helpdesk, mcpgov.Request{Tool: "support-list"})
		require.NoError(t, err)
		assert.Contains(t, string(result.JSON()), want)
		assert.Equal(t, ofThisCall.ReplaceAllString(string(sent.Result), ""), ofThisCall.ReplaceAllString(string(result.JSON()), ""))
	}
}
