package calls_test

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func compressed[W io.WriteCloser](writer func(io.Writer) W, text string) string {
	var out bytes.Buffer
	w := writer(&out)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

func TestAnyContentCodingIsDecodedOrIsAnError(t *testing.T) {
	t.Parallel()
	const body, ranged = `{"a":1}`, `{"Range":"items=0-9"}`
	f := fixture.NewWith(t, mcpgov.Options{MaxResponseBytes: 1 << 10})
	republish(f, "X-Crm-Key", "Range")
	gzipped, deflated := compressed(gzip.NewWriter, body), compressed(zlib.NewWriter, body)
	for coding, coded := range map[string]string{
		"gzip": gzipped, "X-GZIP": gzipped, "deflate": deflated, "identity": body, "deflate, gzip": compressed(gzip.NewWriter, deflated),
	} {
		f.CRM.Reply(http.StatusOK, coded, "Content-Encoding", coding)
		assert.Equal(t, body, f.Results("support-list", `{}`), coding)
		assert.Equal(t, body, f.Results("support-list", ranged), coding)
		assert.Equal(t, "identity", f.CRM.Last().Header.Get("Accept-Encoding"))
	}
	for _, test := range []struct{ coding, body, want string }{
		{"br", body, "content coding"},
		{"gzip", "this is not gzip", "content coding"},
		{"gzip, gzip, gzip", gzipped, "content coding"},
		{"deflate", deflated[:len(deflated)-1] + "?", "content coding"},
		{"gzip", gzipped[:len(gzipped)-9], "The call failed"},
		{"deflate", compressed(zlib.NewWriter, strings.Repeat("1", 100<<10)), "limit of 1024 bytes"},
	} {
		f.CRM.Reply(http.StatusOK, test.body, "Content-Encoding", test.coding, "Content-Type", "text/plain")
		assert.Contains(t, f.Fails("support-list", ranged).Message, test.want, test.coding)
	}
	f.CRM.Reply(http.StatusOK, ``, "Content-Encoding", "br")
	assert.Equal(t, `null`, f.Results("support-list", ranged))
	f.CRM.Reply(http.StatusTooManyRequests, body, "Content-Encoding", "br")
	assert.Equal(t, http.StatusTooManyRequests, f.Fails("support-list", ranged).Status)
}

func TestTextIsDecodedAsItsFormatSays(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	const latin = `<?xml version="1.0" encoding="ISO-8859-1"?>`
	for _, test := range []struct{ contentType, body, want string }{
		{"text/xml", latin + "<n>M\xfcller</n>", "Müller"},
		{"application/atom+xml", "<?xml version='1.0' encoding='iso-8859-2'?><n>\xa3\xf3d\xbc</n>", "Łódź"},
		{"application/xml; charset=utf-8", latin + "<n>Müller</n>", "Müller"},
		{"application/xml", "\uFEFF" + latin + "<n>Müller</n>", "Müller"},
		{"application/xml", `<?xml version="1.0" encoding="UTF-16"?><n>Müller</n>`, "Müller"},
		{"application/xml", "\xfe\xff\x00<\x00n\x00>\x00M\x00\xfc", "<n>Mü"},
		{"application/json; charset=ISO-8859-1", `{"n":"Müller"}`, `{"n":"Müller"}`},
		{"application/problem+json; charset=ISO-8859-1", "{\"n\":\"M\xfcller\"}", `{"n":"Müller"}`},
		{"application/json", "\xff\xfe[\x001\x00]\x00", `[1]`},
		{"text/plain; charset=UTF-16", "\x00M\x00\xfc", "Mü"},
		{"text/plain; charset=UTF-16", "M\x00\xfc\x00", "Mü"},
		{"text/plain; charset=Shift_JIS", "\x93\xfa\x96\x7b", "日本"},
		{"text/plain; charset=us-ascii", "Müller", "Müller"},
		{"text/csv; charset=utf8mb4", "Müller \uFFFD", "Müller \uFFFD"},
		{"text/html", "<meta charset=koi8-r>\xc4\xc1", "да"},
	} {
		f.CRM.Reply(http.StatusOK, test.body, "Content-Type", test.contentType)
		assert.Contains(t, f.Results("support-list", `{}`), test.want, test.contentType)
	}
}

func TestTextThatCannotBeDecodedIsPassedAsBytes(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	for contentType, body := range map[string]string{
		"text/plain":                           "M\xfcller",
		"text/plain; charset=utf-8":            "M\xfcller",
		"text/plain; charset=x-unknown":        "M\xfcller",
		"text/plain; charset=Shift_JIS":        "\x93\xfa\x96",
		"text/csv":                             "\xff\xfe\x00\x00a\x00\x00\x00",
		"application/json":                     "{\"n\":\"M\xfcller\"}",
		"application/zip; charset=iso-8859-15": "PK\x03\x04\xfc",
	} {
		f.CRM.Reply(http.StatusOK, body, "Content-Type", contentType)
		content := f.CallTool("support-list", `{}`).Result.Content
		require.Len(t, content, 2, contentType)
		assert.Equal(t, body, string(content[1].Resource.Blob), contentType)
	}
	f.CRM.Reply(http.StatusBadRequest, "no M\xfcller", "Content-Type", "text/plain")
	assert.Contains(t, f.Fails("support-list", `{}`).Detail, "no M")
}

func TestBrokenJSONIsAnError(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	for body, contentType := range map[string]string{
		`{"a":[1,2`: "application/json", `{} {}`: "application/hal+json; charset=utf-8", `<html>`: "text/json", `{"a":NaN}`: "application/x-amz-json-1.1",
		`[1`: "application/json, application/json", `[2`: "application/json; charset=utf-8; charset=latin1", `[3`: "application/x-json",
	} {
		f.CRM.Reply(http.StatusOK, body, "Content-Type", contentType)
		assert.Contains(t, f.Fails("support-create", `{"full_nm":"A"}`).Message, "acted on the call, but its response is not valid JSON", body)
	}
	f.CRM.Reply(http.StatusOK, "1\n2\n", "Content-Type", "application/x-ndjson")
	assert.Equal(t, `"1\n2\n"`, f.Results("support-list", `{}`))
	f.CRM.Reply(http.StatusPartialContent, `{"a":[`, "Content-Range", "bytes 0-5/99")
	assert.Equal(t, `"{\"a\":["`, f.Results("support-list", `{}`))
}

func TestDescribedJSONIsReadUnderAServersDefaultLabel(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	const body, arguments = `{"updated_at":"now"}`, `{"cust_no":"7"}`
	for _, contentType := range []string{"text/html; charset=UTF-8", "text/plain", ""} {
		f.CRM.Reply(http.StatusOK, body, "Content-Type", contentType)
		assert.Equal(t, body, f.Results("support-get", arguments), contentType)
	}
	f.CRM.Reply(http.StatusOK, body[:15], "Content-Type", "")
	assert.Contains(t, f.Fails("support-get", arguments).Message, "not valid JSON")
	f.CRM.Reply(http.StatusOK, `[ok] done`, "Content-Type", "text/plain")
	assert.Equal(t, `"[ok] done"`, f.Results("support-get", arguments))
	f.CRM.Reply(http.StatusOK, `[1]`, "Content-Type", "text/plain")
	assert.Equal(t, `"[1]"`, f.Results("support-list", `{}`), "nothing is described")
}

func TestAWebPageInPlaceOfTheDescribedResponseIsAnError(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	const page = "<html>Sign in</html>"
	redirect := func(status int) {
		f.CRM.Handle(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/login" {
				http.Redirect(w, r, "/login", status)
				return
			}
			_, _ = io.WriteString(w, page)
		})
	}
	for _, status := range []int{http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect} {
		redirect(status)
		told := f.Fails("support-get", `{"cust_no":"7"}`)
		assert.Contains(t, told.Message, "sign-in page", status)
		assert.NotContains(t, told.Text, "may have acted", status)
		told = f.Fails("support-create", `{"full_nm":"A"}`)
		assert.Contains(t, told.Message, "may have acted", status)
		assert.False(t, told.Retryable, status)
	}
	f.CRM.Reply(http.StatusCreated, "Created", "Content-Type", "text/html")
	assert.Equal(t, `"Created"`, f.Results("support-get", `{"cust_no":"7"}`), "no sign-in page has this status")
	for _, contentType := range []string{"", "text/html, text/html", "text/html"} {
		f.CRM.Reply(http.StatusOK, page, "Content-Type", contentType)
		assert.Contains(t, f.Fails("support-get", `{"cust_no":"7"}`).Message, "sign-in page", contentType)
	}
	assert.Contains(t, f.Results("support-list", `{}`), "Sign in", "nothing is described, and nothing redirected")

	republish(f, "{description: The customers.}", "{description: The customers., content: {text/html: {}}}")
	redirect(http.StatusFound)
	assert.Contains(t, f.Results("support-list", `{}`), "Sign in")
}

func TestNotModifiedIsNoRedirect(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.CRM.Reply(http.StatusNotModified, ``)
	told := f.Fails("support-list", `{}`)
	assert.Contains(t, told.Text, "not modified")
	assert.NotContains(t, told.Text, "redirect")
}

func TestTheWaitThatAServiceAsksForIsStated(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	skewed := time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)
	for value, want := range map[string]string{
		"3600": "Wait 3600 s", skewed.Add(90 * time.Second).Format(http.TimeFormat): "Wait 90 s", "Monday, 01-Jan-01 00:02:00 GMT": "Wait 120 s",
		"0.2": "Wait 1 s", "99999999999999999999": "Wait 2147483647 s", "-5": "A retry may help", "soon": "A retry may help", "NaN": "A retry may help",
	} {
		for _, status := range []int{http.StatusTooManyRequests, http.StatusServiceUnavailable} {
			f.CRM.Reply(status, ``, "Retry-After", value, "Date", skewed.Format(http.TimeFormat))
			assert.Contains(t, f.Fails("support-list", `{}`).Text, want, value)
		}
	}
	f.CRM.Reply(http.StatusForbidden, ``, "Retry-After", "60")
	assert.Contains(t, string(f.CallTool("support-list", `{}`).Result.StructuredContent), `"retryable":true,"retryAfterSeconds":60`)

	f.CRM.Reply(http.StatusServiceUnavailable, ``, "Retry-After", "60")
	told := f.Fails("support-create", `{"full_nm":"A"}`)
	assert.Contains(t, told.Text, "60 s")
	assert.Contains(t, told.Text, "not advised", "the write may be done")

	soap := fixture.NewSOAP(t, nil)
	soap.CRM.Reply(http.StatusTooManyRequests, ``, "Retry-After", "60")
	assert.Contains(t, soap.Fails("billing-find", `{"customer":7}`).Text, "Wait 60 s")
}

func TestAFileHasItsProvenanceAsTextAndNoStructuredContent(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.CapturePayloads()
	f.CRM.Reply(http.StatusOK, "%PDF-", "Content-Type", "application/pdf", "Content-Disposition", `attachment; filename="a.pdf"`)
	result := f.CallTool("support-list", `{}`).Result
	assert.Nil(t, result.StructuredContent)
	require.Len(t, result.Content, 2)
	var note fixture.Success
	require.NoError(t, json.Unmarshal([]byte(result.Content[0].Text), &note))
	assert.Nil(t, note.Results)
	assert.Contains(t, string(note.Headers), "a.pdf")
	assert.Equal(t, f.LastRecord().ExecutionID, note.Provenance["executionId"])
	assert.Contains(t, f.LastRecord().Response.Text, "a.pdf")
}

func TestAFileSuitsAToolsetThatListsOutputSchemas(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.EditToolset(func(s *toolset.Toolset) { s.OutputSchema = true })
	f.CRM.Reply(http.StatusOK, "%PDF-", "Content-Type", "application/pdf")
	assert.Contains(t, f.Results("support-list", `{}`), `"blob":"JVBERi0="`, "a listed schema calls for structured content")
	assert.True(t, f.CallTool("support-get", `{"cust_no":"7"}`).Result.IsError, "an object is described")

	republish(f, "{description: The customers.}", "{description: The customers., content: {application/pdf: {}}}")
	assert.Nil(t, f.Entry("support-list").OutputSchema)
	assert.Nil(t, f.CallTool("support-list", `{}`).Result.StructuredContent)
}

func TestAResultFitsTheListedOutputSchemaOrIsAnError(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	republish(f, "updated_at: {type: string}", "updated_at: {oneOf: [{type: string, format: date-time}, {type: string}]}",
		"{description: Created.}", "{description: Created., content: {application/json: {schema: {type: object, required: [id]}}}}")
	f.SetRules("get", mapping.Rules{Response: map[string]mapping.Field{"orders[].ord_no": {As: "orderId"}}})
	f.CRM.Reply(http.StatusOK, `{"orders":[{"ord_no":"private"}]}`)
	f.Succeeds("support-get", `{"cust_no":"7"}`)

	f.EditToolset(func(s *toolset.Toolset) { s.OutputSchema = true })
	result := f.CallTool("support-get", `{"cust_no":"7"}`).Result
	assert.True(t, result.IsError)
	assert.Nil(t, result.StructuredContent)
	assert.Contains(t, result.Content[0].Text, "output schema")
	assert.Contains(t, result.Content[0].Text, "results.orders[0].orderId: must be an integer")
	assert.NotContains(t, result.Content[0].Text, "private")
	assert.Contains(t, f.CallTool("support-create", `{"full_nm":"A"}`).Result.Content[0].Text, "The write was done")

	for _, body := range []string{``, `{"updated_at":"","other":1}`} {
		f.CRM.Reply(http.StatusOK, body)
		f.Succeeds("support-get", `{"cust_no":"7"}`)
	}
	assert.NotRegexp(t, "oneOf|date-time", string(f.Entry("support-get").OutputSchema), "a strict client would refuse what the gateway lets pass")
}
