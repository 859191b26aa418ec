package sources_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl"
)

const staffWSDL = `<definitions xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:w="http://schemas.xmlsoap.org/wsdl/" xmlns:s="http://schemas.xmlsoap.org/wsdl/soap/"
	xmlns:x="http://www.w3.org/2001/XMLSchema" xmlns:e="http://schemas.xmlsoap.org/soap/encoding/" xmlns:b="urn:billing" targetNamespace="urn:billing">
<types><x:schema targetNamespace="urn:billing">
	<x:complexType name="Person"><x:all><x:element name="full_nm" type="x:string"/><x:element name="password" type="x:string" minOccurs="0"/>
		<x:element name="iban" type="x:string" minOccurs="0"/></x:all></x:complexType>
	<x:complexType name="People"><x:complexContent><x:restriction base="e:Array">
		<x:attribute ref="e:arrayType" w:arrayType="b:Person[]"/></x:restriction></x:complexContent></x:complexType>
</x:schema></types>
<message name="M"><part name="people" type="b:People"/></message>
<portType name="P"><operation name="find"><input message="b:M"/><output message="b:M"/></operation></portType>
<binding name="B" type="b:P"><s:binding style="rpc"/>
	<operation name="find"><input><s:body use="encoded"/></input><output><s:body use="encoded"/></output></operation></binding>
</definitions>`

// newEncoded publishes an rpc/encoded operation, with field rules, as the tool "staff-find".
func newEncoded(t *testing.T) *fixture.Fixture {
	f := fixture.NewSOAP(t, nil)
	api, err := wsdl.Import([]byte(staffWSDL))
	require.NoError(t, err)
	fixture.Put(t, f.Config.Mappings(), mapping.Mapping{Name: "staff", API: api, Endpoints: map[string]mapping.Rules{"find": {
		Request:  map[string]mapping.Field{"people[].full_nm": {As: "name"}},
		Response: map[string]mapping.Field{"people[].full_nm": {As: "name"}, "people[].iban": {Hide: true}},
	}}})
	set := fixture.BillingToolset("staff")
	set.Mappings[0].Mapping = "staff"
	fixture.Put(t, f.Config.Toolsets(), set)
	return f
}

func TestFieldRulesCoverAnEncodedResultHoweverItIsLaidOut(t *testing.T) {
	t.Parallel()
	f := newEncoded(t)
	const ana = `<full_nm>Ana</full_nm><iban>NL00</iban>`
	for _, body := range []string{
		`<b:findResponse><people><item>` + ana + `</item></people></b:findResponse>`,
		`<b:findResponse><return href="#a"/></b:findResponse><multiRef id="a"><item href="#b"/></multiRef><multiRef id="b">` + ana + `</multiRef>`,
		`<b:findResponse><people>` + ana + `</people></b:findResponse>`,
		`<b:findResponse><people><item i:type="m:Map"><item><key>iban</key><value>NL00</value></item><item><key>full_nm</key><value>Ana</value></item><item><key>iban</key><value>NL01</value></item></item></people></b:findResponse>`,
		`<b:findResponse href="#r"></b:findResponse><multiRef id="r"><return><item>` + ana + `</item></return></multiRef>`,
		`<b:findResponse><people i:type="b:Person">` + ana + `</people></b:findResponse>`,
		`<b:findResponse><people><item i:type="m:Map"><item><key>full_nm</key><value>Ana</value></item><item><key>iban</key><value>NL00</value></item></item></people></b:findResponse>`,
	} {
		f.ReplySOAP(http.StatusOK, strings.Replace(body, ">", ` xmlns:i="http://www.w3.org/2001/XMLSchema-instance" xmlns:m="http://xml.apache.org/xml-soap">`, 1))
		assert.Equal(t, `{"people":[{"name":"Ana"}]}`, string(f.Succeeds("staff-find", `{"people":[]}`).Results), body)
	}
}

func TestAnEncodedCallGoesByItsExposedNamesAndShowsNoSecret(t *testing.T) {
	t.Parallel()
	f := newEncoded(t)
	assert.Equal(t, []string{"people[1].name"}, f.Fails("staff-find", `{"people":[null,{"name":"\u0007"}]}`).Paths())

	shown := dryRunThenCall(f, fixture.Helpdesk, "staff-find", `{"people":[{"name":"Ana","password":"open sesame"}]}`)
	assert.Contains(t, shown.Body, `>Ana</full_nm>`)
	assert.Contains(t, f.CRM.Last().Body, `>open sesame</password>`)
	assert.NotContains(t, shown.Body+fixture.Encoded(t, f.LastRecord()), "sesame")
}
