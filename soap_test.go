package mcpgov_test

import (
	"context"
	"crypto/sha1"
	"encoding/base64"
	"encoding/xml"
	"net/http"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl"
)

// billingSecret needs escaping in XML.
const billingSecret = "fish&chips<3"

// soapFixture also publishes testdata/billing.wsdl, renamed, as the tool "billing-find".
func soapFixture(t *testing.T, profile *mapping.AuthProfile) *fixture {
	f := newFixtureWith(t, mcpgov.Options{Secrets: func(_ context.Context, _, name string) (string, error) {
		return map[string]string{"billing-user": "svc-gateway", "billing-word": billingSecret}[name], nil
	}})
	description, err := os.ReadFile("testdata/billing.wsdl")
	require.NoError(t, err)
	api, err := wsdl.Import(description)
	require.NoError(t, err)
	put(t, f.admin.Mappings(), mapping.Mapping{Name: "billing", API: api, Endpoints: map[string]mapping.Rules{"find": {
		Request:    map[string]mapping.Field{"cust_no": {As: "customer"}, "pin_cd": {As: "password"}, "flt": {As: "filter"}, "flt.txt_nm": {As: "text"}},
		Response:   map[string]mapping.Field{"inv": {As: "invoices"}, "inv[].inv_no": {As: "number"}, "inv[].iban": {Hide: true}},
		Provenance: mapping.Provenance{More: "more"},
	}}})
	set := billingToolset("billing")
	if profile != nil {
		profile.Name, profile.Targets, set.Mappings[0].Auth = "billing", []string{"crm"}, "billing"
		put(t, f.admin.AuthProfiles(), *profile)
	}
	put(t, f.admin.Toolsets(), set)
	f.replySOAP(http.StatusOK, `<b:FindInvoicesResponse/>`)
	return f
}

func billingToolset(name string) toolset.Toolset {
	set := crmToolset(name, "find")
	set.Mappings[0].Mapping, set.PayloadLog.Enabled = "billing", true
	return set
}

func (f *fixture) replySOAP(status int, body string) {
	f.crm.reply(status, `<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/" xmlns:b="urn:billing"><s:Body>`+body+`</s:Body></s:Envelope>`,
		"Content-Type", "text/xml")
}

func TestASOAPCallIsGovernedLikeAnyOther(t *testing.T) {
	f := soapFixture(t, nil)
	f.replySOAP(http.StatusOK, `<b:FindInvoicesResponse><inv inv_no="7"><amt>19.90</amt><iban>NL00</iban></inv><more>true</more></b:FindInvoicesResponse>`)

	got := f.succeeds("billing-find", `{"filter":{"text":"<b>"},"password":"open sesame","customer":9007199254740993}`)

	assert.Equal(t, `{"invoices":[{"number":7,"amt":19.90}],"more":true}`, string(got.Results))
	assert.Equal(t, "partial", got.Provenance["completeness"])
	sent := f.crm.last()
	assert.Contains(t, sent.body, `<cust_no>9007199254740993</cust_no><pin_cd>open sesame</pin_cd><flt><txt_nm>&lt;b&gt;</txt_nm></flt>`)
	assert.Equal(t, `"urn:billing/find"`, sent.header.Get("SOAPAction"))
	assert.Equal(t, got.Provenance["executionId"], sent.header.Get("X-Correlation-Id"))
	assert.NotContains(t, encoded(t, f.lastRecord()), "sesame")
	assert.Contains(t, f.lastRecord().Request.Text, "9007199254740993")
}

func TestSOAPArgumentsAreRejectedUnderTheirExposedNames(t *testing.T) {
	f := soapFixture(t, nil)
	assert.Equal(t, []string{"customer"}, f.fails("billing-find", `{"customer":"7"}`).paths())
	assert.Equal(t, []string{"filter.text"}, f.fails("billing-find", `{"customer":7,"filter":{"text":"\u0007"}}`).paths())
	assert.Empty(t, f.crm.received())
}

func TestAFaultIsAToolErrorWhateverItsStatus(t *testing.T) {
	f := soapFixture(t, nil)
	for _, status := range []int{http.StatusInternalServerError, http.StatusOK} {
		f.replySOAP(status, `<s:Fault><faultcode>s:Client</faultcode><faultstring>cust_no is unknown</faultstring>`+
			`<detail><why><code>E17</code><iban>NL00</iban></why></detail></s:Fault>`)
		got := f.fails("billing-find", `{"customer":7}`)
		assert.Contains(t, got.text, "the fault Client")
		assert.Contains(t, got.text, "customer is unknown")
		assert.Contains(t, got.text, "E17")
		assert.NotContains(t, got.text, "NL00")
		assert.False(t, got.Retryable)
	}
}

func TestAFaultCodeShowsNoAddress(t *testing.T) {
	f := soapFixture(t, nil)
	f.replySOAP(http.StatusInternalServerError, `<s:Fault><faultcode>db7.corp.internal</faultcode></s:Fault>`)
	assert.NotContains(t, f.fails("billing-find", `{"customer":7}`).text, "db7.") // With the dot, which no execution ID has.
}

func TestAnUnexpectedEnvelopeShowsNoHiddenField(t *testing.T) {
	f := soapFixture(t, nil)
	for _, status := range []int{http.StatusOK, http.StatusInternalServerError} {
		for _, body := range []string{
			`<inv><iban>NL00</iban>`, `<b:FindInvoicesResponse><new iban="NL00"/></b:FindInvoicesResponse>`,
			`<b:FindInvoicesResponse><inv><iban>NL00</iban></inv></b:FindInvoicesResponse>`,
		} {
			f.replySOAP(status, body)
			assert.NotContains(t, encoded(t, f.call("billing-find", `{"customer":7}`).Result), "NL00", "%d %s", status, body)
		}
	}
}

func TestCredentialsInSOAPHeadersAreNoArguments(t *testing.T) {
	assert.Contains(t, string(soapFixture(t, nil).entry("billing-find").InputSchema), "Login")

	f := soapFixture(t, &mapping.AuthProfile{
		Type: mapping.SOAPHeaders, SOAPHeaders: map[string]string{"Login.user": "billing-user", "Login.word": "billing-word"},
	})
	assert.NotContains(t, string(f.entry("billing-find").InputSchema), "Login")
	assert.Equal(t, []string{"Login"}, f.fails("billing-find", `{"customer":7,"Login":{"user":"root","word":"x"}}`).paths())

	f.replySOAP(http.StatusInternalServerError, `<s:Fault><faultcode>s:Client</faultcode><faultstring>fish&amp;chips&lt;3 is wrong</faultstring></s:Fault>`)
	got := f.fails("billing-find", `{"customer":7}`)
	assert.Contains(t, f.crm.last().body, `<soap:Header><ns1:Login><user>svc-gateway</user><word>fish&amp;chips&lt;3</word></ns1:Login></soap:Header>`)
	assert.NotContains(t, got.text+encoded(t, f.lastRecord())+f.log.String(), "chips")
}

func TestAHeaderCredentialThatCannotBeSentFailsTheCall(t *testing.T) {
	for _, path := range []string{"Logon.word", "Login.passwd"} {
		f := soapFixture(t, &mapping.AuthProfile{Type: mapping.SOAPHeaders, SOAPHeaders: map[string]string{"Login.user": "billing-user", path: "billing-word"}})
		got := f.fails("billing-find", `{"customer":7}`)
		assert.Contains(t, got.Message, "credential", path)
		assert.Empty(t, f.crm.received())
	}
}

func TestAUsernameTokenIsSentAsTextOrDigest(t *testing.T) {
	for _, digest := range []bool{false, true} {
		f := soapFixture(t, &mapping.AuthProfile{Type: mapping.WSSecurity, Username: "svc", Secret: "billing-word", Digest: digest})
		f.succeeds("billing-find", `{"customer":7}`)
		var sent struct {
			Token struct{ Username, Password, Nonce, Created string } `xml:"Header>Security>UsernameToken"`
		}
		require.NoError(t, xml.Unmarshal([]byte(f.crm.last().body), &sent))
		want := billingSecret
		if digest {
			nonce, err := base64.StdEncoding.DecodeString(sent.Token.Nonce)
			require.NoError(t, err)
			require.NotEmpty(t, nonce)
			sum := sha1.Sum([]byte(string(nonce) + sent.Token.Created + billingSecret))
			want = base64.StdEncoding.EncodeToString(sum[:])
		}
		assert.Equal(t, "svc", sent.Token.Username)
		assert.Equal(t, want, sent.Token.Password)
	}
}

func TestAQuarantineCoversTheBodyElementUnderAnyName(t *testing.T) {
	f := soapFixture(t, nil)
	f.quarantine(f.toolID("billing-find"))
	put(t, f.admin.Toolsets(), billingToolset("fresh"))
	assert.Contains(t, f.fails("fresh-find", `{"customer":7}`).Message, "offline")
	assert.Empty(t, f.crm.received())
}
