package wsdl_test

import (
	"encoding/xml"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl"
)

const (
	addressing10   = "http://www.w3.org/2005/08/addressing"
	addressing2004 = "http://schemas.xmlsoap.org/ws/2004/08/addressing"

	policyPrefixes = ` xmlns:wsp="http://schemas.xmlsoap.org/ws/2004/09/policy" xmlns:p15="http://www.w3.org/ns/ws-policy"
		xmlns:wsaw="http://www.w3.org/2006/05/addressing/wsdl" xmlns:wsam="http://www.w3.org/2007/05/addressing/metadata"
		xmlns:wsap="` + addressing2004 + `/policy" xmlns:wsa="` + addressing2004 + `" xmlns:sp="http://docs.oasis-open.org/ws-sx/ws-securitypolicy/200702"
		xmlns:wsu="http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-utility-1.0.xsd" `
	stamped = `<sp:TransportBinding><wsp:Policy><sp:IncludeTimestamp/></wsp:Policy></sp:TransportBinding>`
)

// withPolicy is varied with the prefixes of policies, and with more in its binding and its port, and at its end.
func withPolicy(binding, port, end string, oldnew ...string) string {
	return varied(append(oldnew, `<w:definitions `, `<w:definitions`+policyPrefixes, `<s:binding/>`, `<s:binding/>`+binding,
		`</w:definitions>`, `<w:service name="S"><w:port name="A" binding="t:B">`+port+`</w:port></w:service>`+end+`</w:definitions>`)...)
}

// headerBlocks returns the names of a request's header blocks.
func headerBlocks(t *testing.T, api *mapping.API, arguments string) (names []string) {
	t.Helper()
	var sent struct {
		Header struct {
			Blocks []struct{ XMLName xml.Name } `xml:",any"`
		}
	}
	require.NoError(t, xml.Unmarshal([]byte(envelope(t, api, arguments)), &sent))
	for _, b := range sent.Header.Blocks {
		names = append(names, strings.NewReplacer(addressing10, "1.0", addressing2004, "2004",
			"http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-secext-1.0.xsd", "wsse").Replace(b.XMLName.Space)+":"+b.XMLName.Local)
	}
	return names
}

func TestARequestHasTheHeadersThatItsPoliciesDemand(t *testing.T) {
	const (
		w3c, submission, security = "1.0:Action 1.0:To 1.0:MessageID", "2004:Action 2004:To 2004:MessageID", "wsse:Security"
		reference                 = `<wsp:PolicyReference URI="#p"/>`
	)
	policy := func(content string) string { return `<wsp:Policy wsu:Id="p">` + content + `</wsp:Policy>` }
	for name, c := range map[string]struct{ description, blocks, flag string }{
		"none":                 {withPolicy("", "", policy(`<wsam:Addressing/>`)), "", ""},
		"a required extension": {withPolicy(`<wsaw:UsingAddressing w:required="true"/>`, "", ""), w3c, ""},
		"a plain extension":    {withPolicy(`<wsaw:UsingAddressing/>`, "", ""), w3c, ""},
		"on the port":          {withPolicy("", `<wsaw:UsingAddressing/>`, ""), w3c, ""},
		"inline":               {withPolicy(`<p15:Policy><wsam:Addressing><p15:Policy/></wsam:Addressing></p15:Policy>`, "", ""), w3c, ""},
		"as WCF has it": {withPolicy(reference, "", policy(`<wsp:ExactlyOne><wsp:All>`+stamped+`<wsaw:UsingAddressing/></wsp:All></wsp:ExactlyOne>`)),
			w3c + " " + security, ""},
		"the submission": {withPolicy("", reference, policy(`<wsap:UsingAddressing/>`)), submission + " 2004:ReplyTo", ""},
		"with no reply":  {withPolicy(`<wsap:UsingAddressing/>`, "", "", `<w:output message="t:M"/>`, ""), submission, ""},
		"by way of a name": {withPolicy(reference, "", policy(`<wsp:PolicyReference URI="urn:q"/>`+reference)+`<wsp:Policy Name="urn:q">`+stamped+`</wsp:Policy>`),
			security, ""},
		"on the input":         {withPolicy("", "", policy(stamped), `<s:body`, reference+`<s:body`), security, ""},
		"on the port type":     {withPolicy("", "", policy(stamped), `<w:portType`, `<w:portType wsp:PolicyURIs="#p"`), security, ""},
		"on another operation": {withPolicy(`<w:operation name="Other">`+reference+`</w:operation>`, "", policy(stamped)), "", ""},
		"in a file":            {withPolicy(`<wsp:PolicyReference URI="policy.xml#far"/>`, "", ""), security, ""},
		"optional":             {withPolicy(policy(`<wsam:Addressing p15:Optional="true"/><sp:IncludeTimestamp wsp:Optional="1"/>`), "", ""), "", ""},
		"for a bootstrap":      {withPolicy(policy(`<sp:BootstrapPolicy>`+stamped+`</sp:BootstrapPolicy>`), "", ""), "", ""},
		"the alternative that can be met": {withPolicy(policy(`<wsp:ExactlyOne><wsp:All><sp:SymmetricBinding/><wsam:Addressing/></wsp:All>`+stamped+`</wsp:ExactlyOne>`), "", ""),
			security, ""},
		"signatures":         {withPolicy(policy(`<sp:AsymmetricBinding/>`), "", ""), "", "signed or encrypted"},
		"a token that signs": {withPolicy(policy(stamped+`<sp:EndorsingSupportingTokens/>`), "", ""), security, "signed or encrypted"},
		"a callback":         {withPolicy(policy(`<wsam:Addressing><wsp:Policy><wsam:NonAnonymousResponses/></wsp:Policy></wsam:Addressing>`), "", ""), w3c, "an address for replies"},
		"no anonymous replies": {withPolicy(`<wsaw:UsingAddressing/>`, "", "", `<w:input><s:body`, `<wsaw:Anonymous>prohibited</wsaw:Anonymous><w:input><s:body`),
			w3c, "an address for replies"},
		"at a URL": {withPolicy(`<wsp:PolicyReference URI="https://policies.test/all#p"/>`, "", ""), "", "not among the description's files"},
	} {
		t.Run(name, func(t *testing.T) {
			api, err := wsdl.ImportFS(fstest.MapFS{
				"main.wsdl":  {Data: []byte(c.description)},
				"policy.xml": {Data: []byte(`<wsp:Policy wsu:Id="far"` + policyPrefixes + `>` + stamped + `</wsp:Policy>`)},
			}, "main.wsdl")
			require.NoError(t, err)
			assert.Equal(t, c.blocks, strings.Join(headerBlocks(t, api, `{"a":1}`), " "))
			if c.flag == "" {
				assert.Empty(t, api.Flagged)
			} else if assert.Len(t, api.Flagged, 1) {
				assert.Contains(t, api.Flagged[0].Reason, c.flag)
			}
		})
	}
}

func TestTheActionIsTheStatedOneOrTheSOAPActionOrMadeOfNames(t *testing.T) {
	const w3c, submission, input = `<wsaw:UsingAddressing/>`, `<wsap:UsingAddressing/>`, `<w:input message`
	soapAction := []string{`<w:input><s:body`, `<s:operation soapAction="urn:soap"/><w:input><s:body`}
	for want, description := range map[string]string{
		"urn:wsam":                  withPolicy(w3c, "", "", append(soapAction, input, `<w:input wsam:Action="urn:wsam" message`)...),
		"urn:wsaw":                  withPolicy(w3c, "", "", input, `<w:input wsaw:Action=" urn:wsaw " message`),
		"urn:wsa":                   withPolicy(submission, "", "", input, `<w:input wsa:Action="urn:wsa" message`),
		"urn:soap":                  withPolicy(w3c, "", "", soapAction...),
		"urn:t:P:OpRequest":         withPolicy(w3c, "", ""),
		"urn:t:P:Op":                withPolicy(w3c, "", "", `<w:output message="t:M"/>`, ""),
		"urn:t:P:In":                withPolicy(w3c, "", "", input, `<w:input name="In" message`),
		"urn:t/P/OpRequest":         withPolicy(submission, "", ""),
		"http://a.test/P/OpRequest": withPolicy(w3c, "", "", "urn:t", "http://a.test"),
		"http://b.test/P/OpRequest": withPolicy(w3c, "", "", "urn:t", "http://b.test/"),
		"":                          withPolicy("", "", "", input, `<w:input wsam:Action="urn:unused" message`),
	} {
		api, err := wsdl.Import([]byte(description))
		require.NoError(t, err)
		assert.Equal(t, want != "", strings.Contains(envelope(t, api, `{"a":1}`), ">"+want+"</wsa:Action>"), want)
		assert.Equal(t, want, api.Endpoints[0].SOAP.Action)
	}
}

func TestABlockThatTheArgumentsGiveIsNotSentTwice(t *testing.T) {
	const declared = `</schema><schema targetNamespace="` + addressing10 + `"><element name="MessageID" type="string"/></schema>
		<schema targetNamespace="http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-secext-1.0.xsd"><element name="Security"/></schema></w:types>
		<w:message name="H"><w:part name="id" element="a:MessageID" xmlns:a="` + addressing10 + `"/>
		<w:part name="security" element="a:Security" xmlns:a="http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-secext-1.0.xsd"/></w:message>`
	api, err := wsdl.Import([]byte(withPolicy(`<wsp:Policy><wsam:Addressing/>`+stamped+`</wsp:Policy>`, "", "", `</schema></w:types>`, declared,
		`<s:body`, `<s:header message="t:H" part="id"/><s:header message="t:H" part="security"/><s:body`)))
	require.NoError(t, err)

	const given = `{"a":1,"MessageID":"urn:mine","Security":{"@a":">","Ticket":"t"}}`
	assert.Equal(t, []string{"1.0:Action", "1.0:To", "wsse:Security", "1.0:MessageID"}, headerBlocks(t, api, given))
	assert.Regexp(t, `</wsu:Timestamp><ns2:Ticket>t</ns2:Ticket></ns2:Security><ns1:MessageID>urn:mine<`, envelope(t, api, given))
	assert.Equal(t, 1, strings.Count(envelope(t, api, `{"a":1,"Security":{"Timestamp":{"Created":"now"}}}`), "Created>")/2)
}

func TestPoliciesThatReferToOneAnotherAreEachReadOnce(t *testing.T) {
	for length, want := range map[int][]string{100: {"wsse:Security"}, 1000: nil} {
		var chain strings.Builder
		for i := range length {
			fmt.Fprintf(&chain, `<wsp:Policy wsu:Id="p%d"><wsp:PolicyReference URI="#p%d"/><wsp:PolicyReference URI="#p%[2]d"/></wsp:Policy>`, i, i+1)
		}
		fmt.Fprintf(&chain, `<wsp:Policy wsu:Id="p%d">%s</wsp:Policy>`, length, stamped)
		api, err := wsdl.Import([]byte(withPolicy(`<wsp:PolicyReference URI="#p0"/>`, "", chain.String())))
		require.NoError(t, err)
		assert.Equal(t, want, headerBlocks(t, api, `{"a":1}`))
		assert.Equal(t, want == nil, len(api.Flagged) == 1, "a chain that is too long is flagged")
	}
}
