package calls_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestAnErrorBodyOfAnyFormatSpeaksInExposedNames(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.CapturePayloads()
	f.SetRules("get", fixture.CustomerRules())
	for _, test := range []struct{ contentType, body, want string }{
		{"application/problem+json", `{"errors":[{"pointer":"/orders/0/ord_no"}]}`, `{"errors":[{"pointer":"/orders/0/orderId"}]}`},
		{"application/json", `{"current":{"orders":[{"ord_no":1}],"ssn":"hush"}}`, `{"current":{"orders":[{"orderId":1}]}}`},
		{"application/json", `[{"cust_no":["unknown"]}]`, `[{"id":["unknown"]}]`},
		{"application/json", `{"ssn":"hush","full_nm":"cut`, ``},
		{"application/xml", `<error field="cust_no"><full_nm/></error>`, `<error field="id"><name/></error>`},
		{"application/xml", `<error><ssn>hush</ssn></error>`, ``},
		{"text/plain; charset=iso-8859-1", "cust_no \xe9chou\xe9", "id échoué"},
		{"text/plain; charset=utf-16le", "c\x00u\x00s\x00t\x00_\x00n\x00o\x00", "id"},
	} {
		f.CRM.Reply(http.StatusUnprocessableEntity, test.body, "Content-Type", test.contentType)
		told := f.Fails("support-get", `{"id":"7"}`)
		assert.Equal(t, test.want, told.Detail, test.body)
		assert.NotRegexp(t, `cust_no|full_nm|ord_no|hush`, told.Text+fixture.Encoded(t, f.LastRecord()), test.body)
	}
}

func TestASOAPErrorSpeaksInExposedNames(t *testing.T) {
	t.Parallel()
	f := fixture.NewSOAP(t, nil)
	for body, want := range map[string]string{
		`<s:Fault><faultcode>s:Client</faultcode><faultstring>flt.txt_nm is too long</faultstring></s:Fault>`:               "filter.text is too long",
		`<s:Fault><faultcode>s:Client</faultcode><detail><bad><inv_no>7</inv_no><iban>hush</iban></bad></detail></s:Fault>`: `"number"`,
		`<b:FindInvoicesResponse><inv inv_no="7"><iban>hush</iban></inv></b:FindInvoicesResponse>`:                          `{"invoices":[{"number":7}]}`,
	} {
		f.ReplySOAP(http.StatusInternalServerError, body)
		told := f.Fails("billing-find", `{"customer":7}`)
		assert.Contains(t, told.Detail, want)
		assert.NotRegexp(t, `txt_nm|inv_no|iban|hush`, told.Text+fixture.Encoded(t, f.LastRecord()))
	}
}

func TestAnUpstreamsErrorSpeaksInExposedNames(t *testing.T) {
	t.Parallel()
	w := fixture.NewWiki(t)
	w.RuleFind(mapping.Rules{Request: map[string]mapping.Field{"id": {As: "page"}}, Response: map[string]mapping.Field{"author": {Hide: true}}})
	const said = `{"error":"id is locked","author":"ana@example.com"}`

	w.Answer(mcp.NewToolResultError(said))
	assert.JSONEq(t, `{"error":"page is locked"}`, w.Fails("wiki-find", `{}`).Detail, "a tool's error")

	w.MCP.AddTool(w.MCP.GetTool("find").Tool, func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return nil, errors.New(said)
	})
	assert.JSONEq(t, `{"error":"page is locked"}`, w.Fails("wiki-find", `{}`).Detail, "a protocol error")
}

func TestAFaultsCodeSpeaksInExposedNames(t *testing.T) {
	t.Parallel()
	f := fixture.NewSOAP(t, nil)
	codeOf := func(code string) string {
		f.ReplySOAP(http.StatusInternalServerError, `<s:Fault><faultcode>s:`+code+`</faultcode></s:Fault>`)
		return f.Fails("billing-find", `{"customer":7}`).Message
	}
	assert.Contains(t, codeOf("Client.Unknown.cust_no"), "Client.Unknown.customer")
	assert.NotContains(t, codeOf("Client.Invalid.iban"), "iban")

	fixture.Edit(t, f.Config.Mappings(), "billing", func(m *mapping.Mapping) {
		m.Endpoints["find"] = mapping.Rules{Request: m.Endpoints["find"].Request, Keep: []string{"more"}}
	})
	assert.Contains(t, codeOf("Client.Unknown.cust_no"), "Client.Unknown.customer", "also where only some fields are kept")
}

func TestAnErrorDoesNotRepeatAValueThatIsHiddenElsewhereInItsCall(t *testing.T) {
	t.Parallel()
	t.Run("a fault's detail", func(t *testing.T) {
		f := fixture.NewSOAP(t, nil)
		f.ReplySOAP(http.StatusInternalServerError,
			`<s:Fault><faultcode>s:Client</faultcode><faultstring>NL00-1234 is frozen</faultstring><detail><iban>NL00-1234</iban></detail></s:Fault>`)
		assert.Contains(t, f.Fails("billing-find", `{"customer":7}`).Detail, "[hidden] is frozen")
	})
	t.Run("an upstream's structured content", func(t *testing.T) {
		w := fixture.NewWiki(t)
		w.RuleFind(fixture.Hiding("author"))
		result := mcp.NewToolResultStructured(json.RawMessage(fixture.WikiPage), "Locked by ana@example.com")
		result.IsError = true
		w.Answer(result)
		assert.Equal(t, "Locked by [hidden]", w.Fails("wiki-find", `{}`).Detail)
	})
	t.Run("a claim", func(t *testing.T) {
		f := fixture.New(t)
		f.SetRules("list", mapping.Rules{Request: map[string]mapping.Field{"org": {FromClaim: "org"}}})
		f.CRM.Reply(http.StatusNotFound, `{"error":"unit-4711 is closed"}`)
		c := f.Holding(access.Claims{Custom: map[string]access.Values{"org": {"unit-4711"}}})
		assert.JSONEq(t, `{"error":"[hidden] is closed"}`, c.Fails("support-list", `{}`).Detail)
	})
}
