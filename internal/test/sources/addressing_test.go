package sources_test

import (
	"encoding/xml"
	"html"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl"
)

// newAddressed is [fixture.NewSOAP] with a policy that demands WS-Addressing and a Timestamp.
func newAddressed(t *testing.T, profile *mapping.AuthProfile) *fixture.Fixture {
	f := fixture.NewSOAP(t, profile)
	api, err := wsdl.Import([]byte(strings.NewReplacer(
		`<soap:binding`, `<Policy xmlns="http://www.w3.org/ns/ws-policy"><Addressing xmlns="http://www.w3.org/2007/05/addressing/metadata"/>
			<TransportBinding xmlns="http://docs.oasis-open.org/ws-sx/ws-securitypolicy/200702"><IncludeTimestamp/></TransportBinding></Policy><soap:binding`,
		`<input message`, `<input xmlns:m="http://www.w3.org/2007/05/addressing/metadata" m:Action="urn:billing:find" message`,
	).Replace(string(fixture.Description(t, "billing.wsdl")))))
	require.NoError(t, err)
	fixture.Edit(t, f.Config.Mappings(), "billing", func(m *mapping.Mapping) { m.API = api })
	fixture.Edit(t, f.Config.Targets(), "crm", func(target *mapping.Target) { target.URL = f.CRM.URL + "/billing?a=1&b=2" })
	return f
}

type addressedHeader struct {
	Action, To, MessageID string
	Security              []struct {
		Timestamp     struct{ Created, Expires time.Time }
		UsernameToken struct{ Password string }
	}
}

func lastHeader(f *fixture.Fixture) addressedHeader {
	var sent struct{ Header addressedHeader }
	require.NoError(f.T, xml.Unmarshal([]byte(f.CRM.Last().Body), &sent))
	return sent.Header
}

func TestEachAddressedCallNamesItsTargetAndHasAnIDOfItsOwn(t *testing.T) {
	t.Parallel()
	f := newAddressed(t, nil)
	f.Succeeds("billing-find", `{"customer":7}`)
	first := lastHeader(f)
	f.Succeeds("billing-find", `{"customer":7}`)

	assert.Equal(t, f.CRM.URL+"/billing?a=1&b=2", first.To)
	assert.Equal(t, "urn:billing:find", first.Action)
	assert.Equal(t, `"urn:billing:find"`, f.CRM.Last().Header.Get("SOAPAction"))
	assert.Regexp(t, `^urn:uuid:[0-9a-f-]{36}$`, first.MessageID)
	assert.NotEqual(t, first.MessageID, lastHeader(f).MessageID)
}

func TestADeclaredActionOrToIsNoArgument(t *testing.T) {
	t.Parallel()
	f := fixture.NewSOAP(t, nil)
	api, err := wsdl.Import(fixture.Description(t, "billing.wsdl",
		`</types>`, `<xs:schema targetNamespace="http://www.w3.org/2005/08/addressing">
			<xs:element name="Action" type="xs:anyURI"/><xs:element name="To" type="xs:anyURI"/></xs:schema></types>`,
		`<message name="Header">`, `<message name="Header" xmlns:a="http://www.w3.org/2005/08/addressing"><part name="Action" element="a:Action"/><part name="To" element="a:To"/>`,
		`<soap:header `, `<soap:header message="b:Header" part="Action" use="literal"/><soap:header message="b:Header" part="To" use="literal"/><soap:header `))
	require.NoError(t, err)
	fixture.Edit(t, f.Config.Mappings(), "billing", func(m *mapping.Mapping) { m.API = api })

	assert.Equal(t, []string{"Action", "To"}, f.Fails("billing-find", `{"customer":7,"Action":"urn:billing:wipe","To":"urn:other"}`).Paths())
	f.Succeeds("billing-find", `{"customer":7}`)
	assert.Equal(t, `"`+lastHeader(f).Action+`"`, f.CRM.Last().Header.Get("SOAPAction"))
	assert.Equal(t, f.CRM.URL+"/v2", lastHeader(f).To)
}

func TestATimestampSharesTheSecurityBlockWithTheToken(t *testing.T) {
	t.Parallel()
	for password, profile := range map[string]*mapping.AuthProfile{
		"": nil, fixture.BillingSecret: {Type: mapping.WSSecurity, Username: "svc", Secret: "billing-word"},
	} {
		f := newAddressed(t, profile)
		f.Succeeds("billing-find", `{"customer":7}`)
		security := lastHeader(f).Security
		require.Len(t, security, 1)
		assert.Equal(t, password, security[0].UsernameToken.Password)
		assert.Equal(t, 5*time.Minute, security[0].Timestamp.Expires.Sub(security[0].Timestamp.Created))
	}
}

func TestAnAddressedCallShowsNoAddressOrSecret(t *testing.T) {
	t.Parallel()
	f := newAddressed(t, &mapping.AuthProfile{Type: mapping.WSSecurity, Username: "svc", Secret: "billing-word"})
	shown := f.DryRunAs(fixture.Helpdesk, "billing-find", `{"customer":7}`).Request
	assert.Contains(t, shown.Body, html.EscapeString(shown.URL)+"</wsa:To>")
	assert.NotContains(t, shown.Body, "chips")

	f.Succeeds("billing-find", `{"customer":7}`)
	seen := fixture.Encoded(t, f.LastRecord())
	f.ReplySOAP(http.StatusInternalServerError, `<s:Fault><faultcode>s:Client</faultcode><faultstring>Cannot process `+
		html.EscapeString(f.CRM.Last().Body)+`</faultstring></s:Fault>`)
	got := f.Fails("billing-find", `{"customer":7}`)
	assert.Contains(t, got.Text, "Cannot process")
	assert.NotRegexp(t, `127\.0\.0\.1|/billing\?|chips`, seen+got.Text+fixture.Encoded(t, f.LastRecord())+f.Log.String())
}
