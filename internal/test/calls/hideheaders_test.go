package calls_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl"
)

func TestAMappingHidesSOAPHeadersAndWhatTheyHold(t *testing.T) {
	t.Parallel()
	f := fixture.NewSOAP(t, nil)
	// The dot gives the header an alias.
	api, err := wsdl.Import(fixture.Description(t, "billing.wsdl",
		`<xs:element name="Login">`, `<xs:element name="tax.id" type="xs:string"/><xs:element name="Login">`,
		`<message name="Header">`, `<message name="Header"><part name="tax" element="b:tax.id"/>`,
		`</output>`, `<soap:header message="b:Header" part="Login" use="literal"/><soap:header message="b:Header" part="tax" use="literal"/></output>`))
	require.NoError(t, err)
	saved, err := f.Config.Mappings().Put(t.Context(), mapping.Mapping{Name: "ledger", API: api, Hide: []string{"tax.id", "word"}})
	require.NoError(t, err)
	assert.Empty(t, saved.Warnings)
	set := fixture.BillingToolset("ledger")
	set.Mappings[0].Mapping = "ledger"
	fixture.Put(t, f.Config.Toolsets(), set)

	f.CRM.Reply(http.StatusOK, `<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/" xmlns:b="urn:billing"><s:Header><b:tax.id>1</b:tax.id>`+
		`<b:Login><user>ana</user><word>2</word></b:Login></s:Header><s:Body><b:FindInvoicesResponse/></s:Body></s:Envelope>`, "Content-Type", "text/xml")
	assert.Contains(t, string(f.CallTool("ledger-find", `{"cust_no":7}`).Result.StructuredContent), `"headers":{"Login":{"user":"ana"}}`)
}
