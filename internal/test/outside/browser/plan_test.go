package browser_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl"
)

// confirm presses a button that is answered with a plan, and then the plan's.
func (b *tab) confirm(selector string) {
	b.t.Helper()
	b.wait(selector)
	b.click(selector)
	b.follow("#save-tried")
}

// ledgerFiles describe a SOAP service. Ping needs no other file, and 35 operations need types.xsd.
func ledgerFiles(amountType string) map[string]string {
	var elements, messages, operations, bound strings.Builder
	for i := range 36 {
		name, part := fmt.Sprint("Book", i), fmt.Sprintf(`<part name="body" element="t:Book%d"/>`, i)
		if i == 0 {
			name, part = "Ping", ""
		}
		fmt.Fprintf(&elements, `<element name="%s"><complexType><sequence><element name="amount" type="%s"/><element name="note" type="string"/></sequence></complexType></element>`, name, amountType)
		fmt.Fprintf(&messages, `<message name="%s">%s</message>`, name, part)
		fmt.Fprintf(&operations, `<operation name="%s"><input message="t:%[1]s"/><output message="t:Ping"/></operation>`, name)
		fmt.Fprintf(&bound, `<operation name="%s"><soap:operation soapAction="%[1]s"/><input><soap:body use="literal"/></input><output><soap:body use="literal"/></output></operation>`, name)
	}
	return map[string]string{
		"types.xsd": `<schema xmlns="http://www.w3.org/2001/XMLSchema" targetNamespace="urn:ledger">` + elements.String() + `</schema>`,
		"ledger.wsdl": `<definitions xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:soap="http://schemas.xmlsoap.org/wsdl/soap/" xmlns:t="urn:ledger" targetNamespace="urn:ledger">
<types><schema xmlns="http://www.w3.org/2001/XMLSchema" targetNamespace="urn:ledger"><include schemaLocation="types.xsd"/></schema></types>
` + messages.String() + `<portType name="Ledger">` + operations.String() + `</portType>
<binding name="Ledger" type="t:Ledger"><soap:binding style="document" transport="http://schemas.xmlsoap.org/soap/http"/>` + bound.String() + `</binding></definitions>`,
	}
}

func TestARepublishShowsWhatItWouldTurnOffAndItsRulesAreRepairedInPlace(t *testing.T) {
	s := newSite(t)
	files := fstest.MapFS{}
	for name, text := range ledgerFiles("string") {
		files[name] = &fstest.MapFile{Data: []byte(text)}
	}
	api, err := wsdl.ImportFS(files, "ledger.wsdl")
	require.NoError(t, err)
	s.PublishAPI(t, mapping.Mapping{Name: "ledger", API: api, Endpoints: map[string]mapping.Rules{
		"Book1": {Request: map[string]mapping.Field{"amount": {Fixed: []byte(`"none"`)}}},
	}}, http.NotFoundHandler())
	s.PublishToolset(t, toolset.Toolset{Name: "books"}, "ledger")
	served := func() int {
		tools, err := s.AsAdmin().Tools(t.Context(), "books")
		require.NoError(t, err)
		return len(tools)
	}
	b := s.browse(as(access.Admin))

	b.open("mappings/acme/ledger/republish")
	b.upload(ledgerFiles("int"))
	b.choose("#f-main", "ledger.wsdl")
	b.follow(labelled("Republish"))
	b.see("The rules of Book1 no longer fit")
	b.screenshot("republish-repair")
	b.choose(`[name="field:endpoints.Book1.request.amount"]`, "note")
	b.follow(labelled("Republish"))
	b.see("may break calls of 35 tools")
	b.screenshot("republish-repaired")
	b.follow("#save-tried")
	m, err := s.AsAdmin().Mappings().Get(t.Context(), "ledger")
	require.NoError(t, err)
	assert.Equal(t, map[string]mapping.Field{"note": {Fixed: []byte(`"none"`)}}, m.Endpoints["Book1"].Request)

	b.follow(labelled("Republish"))
	b.upload(map[string]string{"ledger.wsdl": ledgerFiles("int")["ledger.wsdl"]})
	b.follow(labelled("Republish"))
	b.see("This takes away 35 tools")
	assert.Contains(t, b.text("#trial"), "types.xsd", "the cause is named")
	b.screenshot("republish-plan")
	assert.Equal(t, 36, served())

	b.follow("#save-tried")
	b.see("that has taken tools away")
	assert.False(t, b.shows(".banner.good"))
	b.screenshot("republish-done")
	assert.Equal(t, 1, served())
}
