package front_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/front"
	"github.com/mcpgov/mcpgov/internal/serve"
)

const withBatches = mcp.ProtocolVersion20250326

func callMember(id int, tool string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":{"n":9007199254740993}}}`, id, tool)
}

func batchOf(members ...string) string { return " [" + strings.Join(members, " ,\n") + "]" }

func postBatch(h http.Handler, c connection, body string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, c.within(c.raw(http.MethodPost, body)))
	return w
}

func sessionless(t *testing.T, version string) connection {
	return connection{caller{t, "/acme", "ann", version}, ""}
}

// outcomes returns the ID and the error code of each answer in a batch.
func outcomes(t *testing.T, w *httptest.ResponseRecorder) (all []string) {
	require.Equal(t, http.StatusOK, w.Code, w.Body)
	var answers []struct {
		ID    json.RawMessage
		Error struct{ Code int }
	}
	require.NoError(t, json.Unmarshal(w.Body.Bytes(), &answers), w.Body)
	for _, a := range answers {
		all = append(all, fmt.Sprintf("%s %d", a.ID, a.Error.Code))
	}
	return all
}

func TestEachMemberOfABatchIsAnsweredAsItWouldBeAlone(t *testing.T) {
	g := newGateway()
	h, ann := front.NewHandler(g.options()), sessionless(t, withBatches)
	members := []string{
		callMember(1, "crm-find"), callMember(2, "hr-find"), `{"jsonrpc":"2.0","id":"l","method":"tools/list"}`,
		`{"jsonrpc":"2.0","id":3,"method":"ping"}`, `{"jsonrpc":"2.0","id":4,"method":"no/such"}`,
	}
	var alone []string
	for _, member := range members {
		alone = append(alone, postBatch(h, ann, member).Body.String())
	}
	const notification = `{"jsonrpc":"2.0","method":"notifications/initialized"}`
	assert.Equal(t, "["+strings.Join(alone, ",")+"]\n", postBatch(h, ann, batchOf(append(members, notification)...)).Body.String())
	assert.Equal(t, g.received()[:2], g.received()[2:])

	unanswered := postBatch(h, ann, batchOf(notification, notification))
	assert.Equal(t, http.StatusAccepted, unanswered.Code)
	assert.Empty(t, unanswered.Body.String())
}

func TestMemberThatFailsLeavesTheOthersAlone(t *testing.T) {
	g := newGateway()
	w := postBatch(front.NewHandler(g.options()), sessionless(t, withBatches), batchOf(
		`7`, batchOf(callMember(9, "crm-find")), `{"jsonrpc":"2.0","id":1,"method":"initialize"}`, callMember(2, "unrecordable"), callMember(3, "crm-find")))
	assert.Equal(t, []string{"null -32600", "null -32600", "1 -32600", "2 -32603", "3 0"}, outcomes(t, w))
	assert.NotContains(t, w.Body.String(), "db.internal")
	assert.Contains(t, g.logged(), "db.internal")
	assert.Len(t, g.received(), 2)
}

func TestRevocationStopsTheRestOfABatch(t *testing.T) {
	g := newGateway()
	revoking := script(func(context.Context, serve.Request) string {
		g.change(func() { delete(g.tools, "ann") })
		return "done"
	})
	w := postBatch(front.NewHandler(revoking.options(g)), sessionless(t, withBatches), batchOf(callMember(1, "a"), callMember(2, "b")))
	assert.Equal(t, []string{"1 0", "2 -32600"}, outcomes(t, w))
}

func TestBatchIsRefusedWholeIfItIsMalformedTooLongOrOfALaterVersion(t *testing.T) {
	g := newGateway()
	h, ann, call := front.NewHandler(g.options()), sessionless(t, withBatches), callMember(1, "crm-find")
	laterSession := connection{ann.caller, caller{t, startHandler(t, h), "ann", legacy}.connect("{}").id}
	for _, c := range []connection{sessionless(t, mcp.ProtocolVersion20250618), sessionless(t, legacy), sessionless(t, modern), laterSession} {
		w := postBatch(h, c, batchOf(call))
		assert.Equal(t, http.StatusBadRequest, w.Code)
		assert.Contains(t, w.Body.String(), "batches are not supported after")
	}
	for _, body := range []string{"[]", "[" + call, "[" + call + ",]", batchOf(call) + call, batchOf(call, strings.Repeat("[", 20_000)+strings.Repeat("]", 20_000))} {
		assert.Equal(t, http.StatusBadRequest, postBatch(h, ann, body).Code)
	}
	calls := slices.Repeat([]string{call}, 51)
	assert.Equal(t, http.StatusRequestEntityTooLarge, postBatch(h, ann, batchOf(calls...)).Code)
	assert.Empty(t, g.received())
	assert.Len(t, outcomes(t, postBatch(h, ann, batchOf(calls[1:]...))), 50)
}

func TestEventTurnsABatchIntoAStream(t *testing.T) {
	url, _ := twoReplicas(t, newGateway())
	ann := caller{t, url, "ann", withBatches}.connect("{}")
	l := stream(t, ann.within(ann.raw(http.MethodPost, batchOf(callMember(1, "crm-find"), callMember(2, "reporting"), `{"jsonrpc":"2.0","id":3,"method":"ping"}`))))
	var got []string
	for e := range l.events {
		got = append(got, e.Method+string(e.ID))
	}
	assert.Equal(t, []string{"notifications/message", "1", "2", "3"}, got)
}
