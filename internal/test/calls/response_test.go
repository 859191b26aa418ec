package calls_test

import (
	"compress/gzip"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestASuccessIsResultsAndProvenanceBothStructuredAndAsText(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	before := time.Now().Truncate(time.Second)
	result := f.CallTool("support-list", `{}`).Result
	require.Len(t, result.Content, 1)
	assert.JSONEq(t, string(result.StructuredContent), result.Content[0].Text)

	p := f.Succeeds("support-list", `{}`).Provenance
	assert.Equal(t, fixture.Provenance{
		"source": "crm", "retrievedAt": p["retrievedAt"], "completeness": "unknown", "executionId": f.LastRecord().ExecutionID,
	}, p)
	retrieved, err := time.Parse("2006-01-02T15:04:05Z", p["retrievedAt"])
	require.NoError(t, err)
	assert.WithinRange(t, retrieved, before, time.Now())

	fixture.Edit(t, f.Config.Targets(), "crm", func(target *mapping.Target) { target.Label = "Acme CRM" })
	assert.Equal(t, "Acme CRM", f.Succeeds("support-list", `{}`).Provenance["source"])
}

func TestLastUpdatedIsTheMappedFieldElseTheHeader(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.SetRules("get", mapping.Rules{Provenance: mapping.Provenance{LastUpdated: "updated_at"}})
	for _, test := range []struct{ body, header, want string }{
		{`{"updated_at":"2026-01-10"}`, "Fri, 02 Jan 2026 03:04:05 GMT", "2026-01-10"},
		{`{}`, "Fri, 02 Jan 2026 03:04:05 GMT", "2026-01-02T03:04:05Z"},
		{`{}`, "yesterday", ""},
	} {
		f.CRM.Reply(http.StatusOK, test.body, "Last-Modified", test.header)
		assert.Equal(t, test.want, f.Succeeds("support-get", `{"cust_no":"7"}`).Provenance["lastUpdated"])
	}
}

func TestCompletenessIsClaimedOnlyOnEvidence(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	var none mapping.Provenance
	more, declared := mapping.Provenance{More: "next_page"}, mapping.Provenance{Complete: true}
	for _, test := range []struct {
		rules      mapping.Provenance
		status     int
		body, want string
		headers    []string
	}{
		{none, 206, `{}`, "partial", nil},
		{none, 200, `{}`, "partial", []string{"Link", `</1>; rel="prev", </3>; rel="next last"`}},
		{none, 200, `{}`, "partial", []string{"Link", `</3>; REL=next`}},
		{none, 200, `{}`, "unknown", []string{"Link", `</x;rel=next>; rel="next-archive"`}},
		{more, 200, `{"next_page":"2"}`, "partial", nil},
		{more, 200, `{"next_page":null}`, "complete", nil},
		{more, 200, `busy`, "unknown", []string{"Content-Type", "text/plain"}},
		{declared, 200, `{}`, "complete", nil},
		{declared, 200, `a,b`, "complete", []string{"Content-Type", "text/csv"}},
		{declared, 204, ``, "complete", nil},
		{declared, 206, `{}`, "partial", nil},
	} {
		f.SetRules("get", mapping.Rules{Provenance: test.rules})
		f.CRM.Reply(test.status, test.body, test.headers...)
		assert.Equal(t, test.want, f.Succeeds("support-get", `{"cust_no":"7"}`).Provenance["completeness"], test)
	}
}

func TestResultsAreTheBodyWhateverItsKind(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	for _, test := range []struct{ contentType, body, want string }{
		{"application/json", ``, `null`},
		{"application/json", `[{"b":1,"a":2}]`, `[{"b":1,"a":2}]`},
		{"application/hal+json", "\uFEFF{ }\n", `{}`},
		{"text/plain", `42`, `"42"`},
		{"text/plain; charset=iso-8859-1", "caf\xe9", `"café"`},
	} {
		f.CRM.Reply(http.StatusOK, test.body, "Content-Type", test.contentType)
		assert.Equal(t, test.want, string(f.Succeeds("support-list", `{}`).Results), test)
	}
}

func TestABinaryBodyIsAContentBlock(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	const body = "\x89PNG\x00"
	f.CRM.Reply(http.StatusOK, body, "Content-Type", "image/png")
	content := f.CallTool("support-list", `{}`).Result.Content
	require.Len(t, content, 2)
	assert.Equal(t, []string{"image", "image/png", body}, []string{content[1].Type, content[1].MimeType, string(content[1].Data)})

	f.CRM.Reply(http.StatusOK, body, "Content-Type", "application/zip")
	block := f.CallTool("support-list", `{}`).Result.Content[1]
	assert.Equal(t, []string{"resource", "application/zip", body}, []string{block.Type, block.Resource.MimeType, string(block.Resource.Blob)})
}

func TestAResponseIsRenamedAndFilteredEvenIfItDepartsFromItsDescription(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.SetRules("get", fixture.CustomerRules())
	for _, contentType := range []string{"application/json", "text/html"} {
		f.CRM.Reply(http.StatusOK, `{"name":"impostor","full_nm":7,"ssn":{"a":1},"extra":true,"orders":[{"ord_no":"x"}]}`, "Content-Type", contentType)
		assert.Equal(t, `{"name":7,"extra":true,"orders":[{"orderId":"x"}]}`, string(f.Succeeds("support-get", `{"id":"7"}`).Results))
	}
}

func TestABodyThatCannotBeFilteredIsNotShown(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.CapturePayloads()
	f.SetRules("get", fixture.CustomerRules())
	for _, body := range []string{`{"ssn":"078-05-1120"`, `<ssn>078-05-1120</ssn>`, `{} {"ssn":"078-05-1120"}`, "\x00078-05-1120"} {
		f.CRM.Reply(http.StatusOK, body, "Content-Type", "application/octet-stream")
		a := f.CallTool("support-get", `{"id":"7"}`)
		assert.True(t, a.Result.IsError, body)
		assert.NotContains(t, a.Body+fixture.Encoded(t, f.LastRecord()), "078-05-1120")
	}
}

func TestAResponseOverTheLimitIsRefusedWithoutBeingRead(t *testing.T) {
	t.Parallel()
	const limit = 1 << 10
	f := fixture.NewWith(t, mcpgov.Options{MaxResponseBytes: limit})
	f.CRM.Reply(http.StatusOK, strings.Repeat("1", limit))
	f.Succeeds("support-list", `{}`)

	for name, handler := range map[string]http.HandlerFunc{
		"announced": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Length", "20000000")
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		},
		"endless": func(w http.ResponseWriter, _ *http.Request) {
			for err := error(nil); err == nil; {
				_, err = w.Write(make([]byte, limit))
			}
		},
		"compressed": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			z := gzip.NewWriter(w)
			_, _ = z.Write(make([]byte, 100*limit))
			_ = z.Close()
		},
	} {
		f.CRM.Handle(handler)
		assert.Contains(t, f.Fails("support-list", `{}`).Message, "limit of 1024 bytes", name)
	}
}

func TestRenamesReachIntoABodyThatIsText(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.SetRules("get", mapping.Rules{Response: map[string]mapping.Field{"full_nm": {As: "name"}}})
	f.CRM.Reply(http.StatusOK, `<c><full_nm>A</full_nm></c>`, "Content-Type", "application/xml")
	assert.JSONEq(t, `"<c><name>A</name></c>"`, string(f.Succeeds("support-get", `{"cust_no":"7"}`).Results))
}

func TestRepublishKeepsAMappingsRules(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.SetRules("get", mapping.Rules{Response: map[string]mapping.Field{"ssn": {Hide: true}}})
	_, err := f.Config.Republish(t.Context(), "crm", fixture.CRMAPI(t, "one customer", "a customer"))
	require.NoError(t, err)
	f.CRM.Reply(http.StatusOK, `{"full_nm":"A","ssn":"1"}`)
	assert.JSONEq(t, `{"full_nm":"A"}`, string(f.Succeeds("support-get", `{"cust_no":"7"}`).Results))
}
