package limits_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func memoryStats() (stats runtime.MemStats) {
	runtime.GC()
	runtime.GC() // The first only moves what pools hold.
	runtime.ReadMemStats(&stats)
	return stats
}

func TestAGigabyteOfCompressedResponseIsRefusedInBoundedMemory(t *testing.T) {
	var megabyte bytes.Buffer
	z := gzip.NewWriter(&megabyte)
	_, _ = z.Write(bytes.Repeat([]byte(" "), 1<<20))
	require.NoError(t, z.Close())
	bomb := strings.Repeat(megabyte.String(), 1024)

	f := fixture.NewSOAP(t, nil)
	fixture.Put(t, f.Config.Mappings(), mapping.Mapping{Name: "wiki", API: fixture.NewWiki(t).DiscoverTools()})
	wiki := fixture.CRMToolset("wiki", "find")
	wiki.Mappings[0].Mapping = "wiki"
	fixture.Put(t, f.Config.Toolsets(), wiki)
	for _, c := range [][3]string{
		{"support-list", `{}`, "application/json"}, {"billing-find", `{"customer":1}`, "text/xml"},
		{"wiki-find", `{}`, "application/json"}, {"wiki-find", `{}`, "text/event-stream"},
	} {
		f.CRM.Reply(http.StatusOK, bomb, "Content-Encoding", "gzip", "Content-Type", c[2])
		before := memoryStats().TotalAlloc
		assert.Contains(t, f.Fails(c[0], c[1]).Message, "limit of 16777216 bytes", c)
		assert.Less(t, memoryStats().TotalAlloc-before, uint64(128<<20), c)
	}
}

func TestResponseHeadersPastTheLimitFailTheCall(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.CRM.Reply(http.StatusOK, `{}`, "X-Padding", strings.Repeat("a", 1<<20))
	f.Fails("support-list", `{}`)
	assert.Contains(t, f.LastRecord().Reason, "headers exceeded")
}

func nestedArrays(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestArgumentsNestedPastTheLimitAreRejected(t *testing.T) {
	t.Parallel()
	w := fixture.NewWiki(t)
	assert.False(t, w.CallTool("wiki-find", `{"a":`+nestedArrays(63)+`}`).Result.IsError)
	for _, depth := range []int{64, 1_000_000} {
		result, err := w.Call(t.Context(), fixture.Helpdesk, mcpgov.Request{Tool: "wiki-find", Arguments: []byte(`{"a":` + nestedArrays(depth) + `}`)})
		require.NoError(t, err)
		assert.Contains(t, result.Text, "64")
		assert.Contains(t, result.Text, "rejected")
	}
	assert.Len(t, w.Called(), 1)
}

func TestAResponseNestedPastTheLimitIsRefused(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.CRM.Reply(http.StatusOK, nestedArrays(512))
	assert.Equal(t, nestedArrays(512), string(f.Succeeds("support-list", `{}`).Results))
	f.CRM.Reply(http.StatusOK, `["\"`+strings.Repeat("[", 600)+`",`+strings.Repeat("[],", 600)+`1]`)
	f.Succeeds("support-list", `{}`)
	for _, depth := range []int{513, 9_999, 1_000_000} {
		f.CRM.Reply(http.StatusOK, nestedArrays(depth))
		assert.Contains(t, f.Fails("support-list", `{}`).Message, "cannot be shown")
		assert.Contains(t, f.LastRecord().Reason, "512")
	}

	w := fixture.NewWiki(t)
	w.Answer(mcp.NewToolResultStructured(json.RawMessage(`{"a":`+nestedArrays(512)+`}`), "Deep."))
	w.Fails("wiki-find", `{}`)
	assert.Contains(t, w.LastRecord().Reason, "512")
}

func TestUnknownTenantsAndBadKeysLeaveNothingInMemory(t *testing.T) {
	const attempts = 20_000
	b := fixture.NewBare(t, mcpgov.Options{})
	try := func(i int) {
		for _, name := range []string{fixture.Tenant, fmt.Sprint("tenant-", i), fmt.Sprint("Not a tenant ", i)} {
			_, err := b.Authenticate(t.Context(), name, fmt.Sprint("key-", i))
			require.ErrorIs(t, err, mcpgov.ErrUnauthenticated)
		}
	}
	try(attempts)
	before := memoryStats().HeapAlloc
	for i := range attempts {
		try(i)
	}
	assert.Less(t, memoryStats().HeapAlloc, before+16*attempts, "even a name for each would take more")
}
