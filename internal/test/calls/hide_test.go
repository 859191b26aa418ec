package calls_test

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl"
)

// hush is the value of every hidden field.
const hush = "078-05-1120"

func hideNames(f *fixture.Fixture, mappingName string, names ...string) {
	f.T.Helper()
	fixture.Edit(f.T, f.Config.Mappings(), mappingName, func(m *mapping.Mapping) { m.Hide = names })
}

func TestAMappingHidesANameAtAnyDepthDescribedOrNot(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	hideNames(f, "crm", "ssn", "Émail", "@type")
	for body, want := range map[string]string{
		`{"@TYPE":1,"type":2}`: `{"type":2}`,
		`{"ssn":1,"a":[[{"b":{"ssn":{"x":1}},"n":1.50}]],"ssn":2}`:   `{"a":[[{"b":{},"n":1.50}]]}`,
		`[{"SSN":1,"Ssn":1,"@ssn":1,"éMAIL":1,"\u0073s\u006e":1}]`:   `[{}]`,
		`{"ssn_checked":true,"has_ssn":1,"note":"the ssn: is <ok>"}`: `{"ssn_checked":true,"has_ssn":1,"note":"the ssn: is <ok>"}`,
		`{"doc":"{ \"n\": 1 }"}`:                                     `{"doc":"{ \"n\": 1 }"}`,
		`{"doc":"{\"n\":1,\"a\":[{\"\\u0073sn\":7}]}"}`:              `{"doc":"{\"n\":1,\"a\":[{}]}"}`,
		`"{\u0022ssn\u0022:7}"`:                                      `"{}"`,
		`["{\"in\":\"{\\\"ssn\\\":7,\\\"n\\\":1}\"}"]`:               `["{\"in\":\"{\\\"ssn\\\":\\\"[hidden]\\\",\\\"n\\\":1}\"}"]`,
		`["Got {\"ssn\": [7], \"n\": 1}."]`:                          `["Got {\"ssn\":\"[hidden]\", \"n\": 1}."]`,
		`["{\"n\":1,\"ssn\":078-05-1120"]`:                           `["{\"n\":1,\"ssn [hidden]"]`,
		`["{'n': 1, 'ssn': '7'}"]`:                                   `["{'n': 1, 'ssn [hidden]"]`,
		`["<p><n>1</n><x:ssn>7</x:ssn></p>","<p n='1' ssn='7'/>"]`:   `["<p><n>1</n><x:ssn [hidden]","<p n='1' ssn [hidden]"]`,
	} {
		f.CRM.Reply(http.StatusOK, body)
		assert.Equal(t, want, f.Results("support-list", `{}`), body)
		assert.Equal(t, want, f.Results("support-get", `{"cust_no":"7"}`), body)
	}
}

func TestNoRuleOfAnEndpointShowsANameThatItsMappingHides(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.CapturePayloads()
	f.EditToolset(func(s *toolset.Toolset) { s.OutputSchema = true })
	hideNames(f, "crm", "ssn", "ord_no", "next_page", "etag", "total_count")
	f.CRM.Reply(http.StatusOK, `{"full_nm":"Ana","ssn":"`+hush+`","orders":[{"ord_no":1}],"next_page":"`+hush+`"}`,
		"ETag", hush, "X-Total-Count", hush, "Location", "/7")
	for _, rules := range []mapping.Rules{
		{Response: map[string]mapping.Field{"ssn": {As: "number"}}},
		{Response: map[string]mapping.Field{"ssn": {Hide: false}}},
		{Keep: []string{"full_nm", "ssn", "orders[].ord_no", "headers"}},
	} {
		rules.Provenance = mapping.Provenance{LastUpdated: "ssn", More: "next_page"}
		f.SetRules("get", rules)
		answer := f.CallTool("support-get", `{"cust_no":"7"}`)
		assert.Contains(t, string(answer.Result.StructuredContent), `{"full_nm":"Ana","orders":[{}]}`)
		assert.Contains(t, string(answer.Result.StructuredContent), `"headers":{"Location":"/7"}`)
		assert.Contains(t, string(answer.Result.StructuredContent), `"completeness":"partial"`)
		assert.NotContains(t, answer.Body+f.LastRecord().Response.Text, hush)
		schema := string(f.Entry("support-get").OutputSchema)
		assert.Contains(t, schema, "full_nm")
		assert.NotRegexp(t, `ssn|"number"|ord_no|next_page`, schema)
	}

	f.SetRules("get", mapping.Rules{Response: map[string]mapping.Field{"full_nm": {As: "ord_no"}}, Keep: []string{}})
	assert.Contains(t, f.Results("support-get", `{"cust_no":"7"}`), `"ord_no":"Ana"`, "it is the source name that counts")
}

func TestAMappingsHiddenNamesStayOutOfErrors(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.CapturePayloads()
	hideNames(f, "crm", "ssn")
	for body, want := range map[string]string{
		`{"message":"` + hush + ` is taken","user":{"SSN":"` + hush + `"}}`:   `{"message":"[hidden] is taken","user":{}}`,
		`{"message":"no","echo":{"body":"{\"\\u0073sn\":\"` + hush + `\"}"}}`: `{"message":"no","echo":{}}`,
		`{"ssn":"` + hush: ``,
		`ssn=` + hush:     ``,
		`Try later.`:      `Try later.`,
	} {
		f.CRM.Reply(http.StatusConflict, body)
		assert.Equal(t, want, f.Fails("support-list", `{}`).Detail)
		assert.NotContains(t, fixture.Encoded(t, f.LastRecord()), hush)
	}
}

func TestABodyThatIsNotJSONIsAnErrorWhereItMayHoldAHiddenName(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	hideNames(f, "crm", "ssn")
	for _, test := range []struct{ contentType, body, want string }{
		{"application/json", `{"ssn":"` + hush, ""},
		{"text/plain", `{"\u0073sn":"` + hush, ""},
		{"text/csv", "name,SSN\nAna," + hush, ""},
		{"application/xml", "<p><ssn>" + hush + "</ssn></p>", ""},
		{"application/x-www-form-urlencoded", "user%5Bssn%5D=" + hush, ""},
		{"application/msgpack", "\x81\xa3ssn\xab" + hush, ""},
		{"text/plain", `{"n":1,"ssn":"` + hush + `"}`, `{"n":1}`},
		{"text/plain", "42", `"42"`},
		{"text/html", `<p classname="x">`, `"<p classname=\"x\">"`},
		{"application/json", ``, `null`},
	} {
		f.CRM.Reply(http.StatusOK, test.body, "Content-Type", test.contentType)
		answer := f.CallTool("support-list", `{}`)
		assert.NotContains(t, answer.Body, hush)
		if assert.Equal(t, test.want == "", answer.Result.IsError, test) && test.want != "" {
			assert.Equal(t, test.want, f.Results("support-list", `{}`))
		}
	}
	f.CRM.Reply(http.StatusOK, "%PDF ssn", "Content-Type", "application/pdf")
	assert.False(t, f.CallTool("support-list", `{}`).Result.IsError)
	f.CRM.Reply(http.StatusOK, "Ana|"+hush, "Content-Type", "text/plain")
	assert.NotContains(t, f.Fails("support-get", `{"cust_no":"7"}`).Text, hush, "it is described as an object")
}

func TestAFileIsDownloadedWholeUnderAMappingThatHidesNames(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	for _, content := range []string{
		`application/octet-stream: {}`, `text/plain: {schema: {type: string, format: binary}}`, `"*/*": {schema: {type: string, format: binary}}`,
	} {
		api := fixture.CRMAPI(t, `{description: The customers.}`, `{description: A file., content: {`+content+`}}`)
		fixture.Put(t, f.Config.Mappings(), mapping.Mapping{Name: "crm", API: api, Hide: []string{"ssn"}})
		for _, file := range []string{"Never log an ssn.\n", `{ "ssn": "a schema" }`} {
			f.CRM.Reply(http.StatusOK, file, "Content-Type", "text/plain")
			assert.Equal(t, fixture.Encoded(t, file), f.Results("support-list", `{}`), content)
		}
		f.CRM.Reply(http.StatusOK, `{"ssn":1,"n":1}`)
		assert.Equal(t, `{"n":1}`, f.Results("support-list", `{}`), "the API calls this JSON")
		f.CRM.Reply(http.StatusOK, `{"ssn":"`+hush)
		assert.NotContains(t, f.CallTool("support-list", `{}`).Body, hush, "and this, though it is broken")
	}
	const image, archive = "\x89PNG\x00 ssn", "PK\x00 ssn.go"
	f.CRM.Reply(http.StatusOK, image, "Content-Type", "image/png")
	assert.Equal(t, image, string(f.CallTool("support-get", `{"cust_no":"7"}`).Result.Content[1].Data))
	f.CRM.Reply(http.StatusOK, archive, "Content-Type", "application/zip", "Content-Disposition", "attachment")
	assert.Equal(t, archive, string(f.CallTool("support-create", `{"full_nm":"Ana"}`).Result.Content[1].Resource.Blob))
}

func TestAMappingHidesSOAPElementsAndAttributesInResultsAndFaults(t *testing.T) {
	t.Parallel()
	f := fixture.NewSOAP(t, nil)
	// The attribute has the name of an element, and so an alias.
	api, err := wsdl.Import(fixture.Description(t, "billing.wsdl", `<xs:attribute name="inv_no" type="xs:int"/>`,
		`<xs:attribute name="inv_no" type="xs:int"/><xs:attribute name="amt" type="xs:string"/>`))
	require.NoError(t, err)
	fixture.Put(t, f.Config.Mappings(), mapping.Mapping{Name: "ledger", API: api, Hide: []string{"amt", "inv_no", "ssn"}})
	set := fixture.BillingToolset("ledger")
	set.Mappings[0].Mapping = "ledger"
	fixture.Put(t, f.Config.Toolsets(), set)

	f.ReplySOAP(http.StatusOK, `<b:FindInvoicesResponse><inv inv_no="1" amt="2" ssn="3"><amt>4</amt><iban>DE</iban><x><b:ssn>5</b:ssn></x></inv></b:FindInvoicesResponse>`)
	assert.JSONEq(t, `{"inv":[{"iban":"DE","x":{}}]}`, f.Results("ledger-find", `{"cust_no":7}`))

	f.ReplySOAP(http.StatusInternalServerError, `<s:Fault><faultcode>s:Client</faultcode><faultstring>No `+hush+`</faultstring>`+
		`<detail><who ssn="`+hush+`"><amt>`+hush+`</amt><why>late</why></who></detail></s:Fault>`)
	assert.Equal(t, `No [hidden] {"who":{"why":"late"}}`, f.Fails("ledger-find", `{"cust_no":7}`).Detail)
	assert.NotContains(t, fixture.Encoded(t, f.LastRecord()), hush)
}

func TestAMappingHidesNamesInAllThatAnMCPServerReturns(t *testing.T) {
	t.Parallel()
	w := fixture.NewWiki(t)
	hideNames(w.Fixture, "wiki", "author")
	const page = `{"id":1,"by":{"author":"` + hush + `"}}`
	image := mcp.NewImageContent("aGk=", "image/png")
	image.Meta = mcp.NewMetaFromMap(map[string]any{"author": hush})
	content := func(blocks ...mcp.Content) *mcp.CallToolResult { return &mcp.CallToolResult{Content: blocks} }
	structured := content(mcp.NewTextContent("By "+hush), image)
	structured.StructuredContent = json.RawMessage(page)
	failed := mcp.NewToolResultError(page)

	for want, result := range map[string]*mcp.CallToolResult{
		`"results":{"id":1,"by":{}}`: structured,
		`"data":"aGk="`:              structured,
		`{\"id\":1,\"by\":{}}`:       content(mcp.NewTextContent(page), image),
		`"uri":"wiki:1"`:             content(mcp.NewEmbeddedResource(mcp.TextResourceContents{URI: "wiki:1", Text: page})),
		`"text":"Nothing found."`:    content(mcp.NewTextContent("Nothing found.")),
		`cannot be shown`:            content(mcp.NewTextContent("Author: " + hush)),
		`"isError":true`: content(mcp.NewEmbeddedResource(mcp.BlobResourceContents{
			URI: "wiki:1", MIMEType: "application/json", Blob: base64.StdEncoding.EncodeToString([]byte(page)),
		})),
		`reported an error`:        failed,
		`not in the expected form`: content(mcp.NewResourceLink("wiki:1", "page", "Author: "+hush, "text/plain")),
	} {
		w.Answer(result)
		body := w.CallTool("wiki-find", `{}`).Body
		assert.Contains(t, body, want)
		assert.NotContains(t, body, hush)
	}
}

func TestTheNextPagesArgumentsTellNoHiddenName(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	hideNames(f, "crm", "org")
	f.CRM.Reply(http.StatusOK, `[]`, "Link", `<?after=2&org=`+hush+`>; rel=next`)
	body := f.CallTool("support-list", `{}`).Body
	assert.Contains(t, body, `"completeness":"partial"`)
	assert.NotContains(t, body, hush)
	assert.Contains(t, f.CallTool("support-list", `{"org":"`+hush+`"}`).Body, `"next":{`, "the caller has given it")
	assert.NotContains(t, f.CallTool("support-list", `{"org":"another"}`).Body, hush)
}
