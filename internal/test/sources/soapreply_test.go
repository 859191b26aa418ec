package sources_test

import (
	"encoding/base64"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl"
)

func billingEnvelope(header, content string) string {
	return `<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/" xmlns:b="urn:billing"
		xmlns:z="http://schemas.microsoft.com/2003/10/Serialization/" xmlns:i="http://www.w3.org/2001/XMLSchema-instance">
		<s:Header>` + header + `</s:Header><s:Body><b:FindInvoicesResponse>` + content + `</b:FindInvoicesResponse></s:Body></s:Envelope>`
}

func TestADeclaredSOAPHeaderIsInTheResultUnderTheFieldRules(t *testing.T) {
	t.Parallel()
	f := fixture.NewSOAP(t, nil)
	api, err := wsdl.Import(fixture.Description(t, "billing.wsdl",
		`</xs:schema>`, `<xs:element name="Paging"><xs:complexType><xs:all><xs:element name="nxt" type="xs:string"/>
			<xs:element name="left" type="xs:int"/><xs:element name="shard" type="xs:string"/></xs:all></xs:complexType></xs:element></xs:schema>`,
		`<portType`, `<message name="Paging"><part name="p" element="b:Paging"/></message><portType`,
		`<output><soap:body`, `<output><soap:header message="b:Paging" part="p" use="literal"/><soap:body`))
	require.NoError(t, err)
	fixture.Put(t, f.Config.Mappings(), mapping.Mapping{Name: "paged", API: api, Endpoints: map[string]mapping.Rules{"find": {
		Response:   map[string]mapping.Field{"headers.Paging.nxt": {As: "cursor"}, "headers.Paging.shard": {Hide: true}, "inv[].iban": {Hide: true}},
		Request:    map[string]mapping.Field{"flt": {As: "filter"}, "flt.txt_nm": {As: "text"}},
		Provenance: mapping.Provenance{Next: mapping.NextPage{Field: "headers.Paging.nxt", Argument: "flt.txt_nm"}},
	}}})
	set := fixture.BillingToolset("paged")
	set.Mappings[0].Mapping = "paged"
	fixture.Put(t, f.Config.Toolsets(), set)

	const undeclared = `<b:Trace>node-7</b:Trace>`
	f.CRM.Reply(http.StatusOK, billingEnvelope(undeclared+
		`<b:Paging s:mustUnderstand="1"><nxt>p2</nxt><left>40</left><shard>eu-3</shard><iban>NL00</iban></b:Paging>`, `<more>1</more>`), "Content-Type", "text/xml")
	got := f.Succeeds("paged-find", `{"cust_no":7}`)
	assert.JSONEq(t, `{"Paging":{"cursor":"p2","left":40}}`, string(got.Headers))
	assert.JSONEq(t, `{"more":true}`, string(got.Results))
	assert.JSONEq(t, `{"filter":{"text":"p2"}}`, got.Provenance["next"])

	f.CRM.Reply(http.StatusOK, billingEnvelope(undeclared, ``), "Content-Type", "text/xml")
	assert.Empty(t, f.Succeeds("paged-find", `{"cust_no":7}`).Headers)
}

func TestFieldRulesCoverWhatAReferenceStandsFor(t *testing.T) {
	t.Parallel()
	f := fixture.NewSOAP(t, nil)
	f.CRM.Reply(http.StatusOK, billingEnvelope(``,
		`<inv z:Id="1" inv_no="7"><amt>1</amt><iban>NL00</iban></inv><inv z:Ref="1" i:nil="true"/><latest z:Ref="1" i:nil="true"/>`), "Content-Type", "text/xml")
	assert.JSONEq(t, `{"invoices":[{"number":7,"amt":1},{"number":7,"amt":1}],"latest":{"number":7,"amt":1}}`,
		string(f.Succeeds("billing-find", `{"customer":7}`).Results))
}

func TestAMultipartReplyGivesItsAttachmentOrAnError(t *testing.T) {
	t.Parallel()
	f := fixture.NewSOAP(t, nil)
	pdf := base64.StdEncoding.EncodeToString([]byte("%PDF\xff"))
	body := "--b\r\nContent-Type: text/xml\r\n\r\n" + billingEnvelope(``, `<slip href="cid:p1"/><note>pasted&#x1E;text</note>`) +
		"\r\n--b\r\nContent-ID: <p1>\r\nContent-Type: application/pdf\r\nContent-Transfer-Encoding: base64\r\n\r\n" + pdf + "\r\n--b--\r\n"
	const contentType = `Multipart/Related; type="text/xml"; boundary=b`

	f.CRM.Reply(http.StatusOK, body, "Content-Type", contentType)
	assert.JSONEq(t, `{"slip":"`+pdf+`","note":"pasted\uFFFDtext"}`, string(f.Succeeds("billing-find", `{"customer":7}`).Results))

	f.CRM.Reply(http.StatusOK, strings.Replace(body, "<p1>", "<p2>", 1), "Content-Type", contentType)
	assert.Contains(t, f.Fails("billing-find", `{"customer":7}`).Message, "acted on the call")
}
