package sources_test

import (
	"crypto/sha1"
	"encoding/base64"
	"encoding/xml"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestASOAPCallIsGovernedLikeAnyOther(t *testing.T) {
	t.Parallel()
	f := fixture.NewSOAP(t, nil)
	f.ReplySOAP(http.StatusOK, `<b:FindInvoicesResponse><inv inv_no="7"><amt>19.90</amt><iban>NL00</iban></inv><more>true</more></b:FindInvoicesResponse>`)

	got := f.Succeeds("billing-find", `{"filter":{"text":"<b>"},"password":"open sesame","customer":9007199254740993}`)

	assert.Equal(t, `{"invoices":[{"number":7,"amt":19.90}],"more":true}`, string(got.Results))
	assert.Equal(t, "partial", got.Provenance["completeness"])
	sent := f.CRM.Last()
	assert.Contains(t, sent.Body, `<cust_no>9007199254740993</cust_no><pin_cd>open sesame</pin_cd><flt><txt_nm>&lt;b&gt;</txt_nm></flt>`)
	assert.Equal(t, `"urn:billing/find"`, sent.Header.Get("SOAPAction"))
	assert.Equal(t, got.Provenance["executionId"], sent.Header.Get("X-Correlation-Id"))
	assert.NotContains(t, fixture.Encoded(t, f.LastRecord()), "sesame")
	assert.Contains(t, f.LastRecord().Request.Text, "9007199254740993")
}

func TestSOAPArgumentsAreRejectedUnderTheirExposedNames(t *testing.T) {
	t.Parallel()
	f := fixture.NewSOAP(t, nil)
	assert.Equal(t, []string{"customer"}, f.Fails("billing-find", `{"customer":"7"}`).Paths())
	assert.Equal(t, []string{"filter.text"}, f.Fails("billing-find", `{"customer":7,"filter":{"text":"\u0007"}}`).Paths())
	assert.Empty(t, f.CRM.Received())
}

func TestAFaultIsAToolErrorWhateverItsStatus(t *testing.T) {
	t.Parallel()
	f := fixture.NewSOAP(t, nil)
	for _, status := range []int{http.StatusInternalServerError, http.StatusOK} {
		f.ReplySOAP(status, `<s:Fault><faultcode>s:Client</faultcode><faultstring>cust_no is unknown</faultstring>`+
			`<detail><why><code>E17</code><iban>NL00</iban></why></detail></s:Fault>`)
		got := f.Fails("billing-find", `{"customer":7}`)
		assert.Contains(t, got.Text, "the fault Client")
		assert.Contains(t, got.Text, "customer is unknown")
		assert.Contains(t, got.Text, "E17")
		assert.NotContains(t, got.Text, "NL00")
		assert.False(t, got.Retryable)
	}
}

func TestAFaultCodeShowsNoAddress(t *testing.T) {
	t.Parallel()
	f := fixture.NewSOAP(t, nil)
	f.ReplySOAP(http.StatusInternalServerError, `<s:Fault><faultcode>db7.corp.internal</faultcode></s:Fault>`)
	assert.NotContains(t, f.Fails("billing-find", `{"customer":7}`).Text, "db7.") // With the dot, which no execution ID has.
}

func TestAnUnexpectedEnvelopeShowsNoHiddenField(t *testing.T) {
	t.Parallel()
	f := fixture.NewSOAP(t, nil)
	for _, status := range []int{http.StatusOK, http.StatusInternalServerError} {
		for _, body := range []string{
			`<inv><iban>NL00</iban>`, `<b:FindInvoicesResponse><new iban="NL00"/></b:FindInvoicesResponse>`,
			`<b:FindInvoicesResponse><inv><iban>NL00</iban></inv></b:FindInvoicesResponse>`,
		} {
			f.ReplySOAP(status, body)
			assert.NotContains(t, fixture.Encoded(t, f.CallTool("billing-find", `{"customer":7}`).Result), "NL00", "%d %s", status, body)
		}
	}
}

func TestCredentialsInSOAPHeadersAreNoArguments(t *testing.T) {
	t.Parallel()
	assert.Contains(t, string(fixture.NewSOAP(t, nil).Entry("billing-find").InputSchema), "Login")

	f := fixture.NewSOAP(t, &mapping.AuthProfile{
		Type: mapping.SOAPHeaders, SOAPHeaders: map[string]string{"Login.user": "billing-user", "Login.word": "billing-word"},
	})
	assert.NotContains(t, string(f.Entry("billing-find").InputSchema), "Login")
	assert.Equal(t, []string{"Login"}, f.Fails("billing-find", `{"customer":7,"Login":{"user":"root","word":"x"}}`).Paths())

	f.ReplySOAP(http.StatusInternalServerError, `<s:Fault><faultcode>s:Client</faultcode><faultstring>fish&amp;chips&lt;3 is wrong</faultstring></s:Fault>`)
	got := f.Fails("billing-find", `{"customer":7}`)
	assert.Contains(t, f.CRM.Last().Body, `<soap:Header><ns1:Login><user>svc-gateway</user><word>fish&amp;chips&lt;3</word></ns1:Login></soap:Header>`)
	assert.NotContains(t, got.Text+fixture.Encoded(t, f.LastRecord())+f.Log.String(), "chips")
}

func TestAHeaderCredentialThatCannotBeSentFailsTheCall(t *testing.T) {
	t.Parallel()
	for _, path := range []string{"Logon.word", "Login.passwd"} {
		f := fixture.NewSOAP(t, &mapping.AuthProfile{Type: mapping.SOAPHeaders, SOAPHeaders: map[string]string{"Login.user": "billing-user", path: "billing-word"}})
		got := f.Fails("billing-find", `{"customer":7}`)
		assert.Contains(t, got.Message, "credential", path)
		assert.Empty(t, f.CRM.Received())
	}
}

func TestAUsernameTokenIsSentAsTextOrDigest(t *testing.T) {
	t.Parallel()
	for _, digest := range []bool{false, true} {
		f := fixture.NewSOAP(t, &mapping.AuthProfile{Type: mapping.WSSecurity, Username: "svc", Secret: "billing-word", Digest: digest})
		f.Succeeds("billing-find", `{"customer":7}`)
		var sent struct {
			Token struct{ Username, Password, Nonce, Created string } `xml:"Header>Security>UsernameToken"`
		}
		require.NoError(t, xml.Unmarshal([]byte(f.CRM.Last().Body), &sent))
		want := fixture.BillingSecret
		if digest {
			nonce, err := base64.StdEncoding.DecodeString(sent.Token.Nonce)
			require.NoError(t, err)
			require.NotEmpty(t, nonce)
			sum := sha1.Sum([]byte(string(nonce) + sent.Token.Created + fixture.BillingSecret))
			want = base64.StdEncoding.EncodeToString(sum[:])
		}
		assert.Equal(t, "svc", sent.Token.Username)
		assert.Equal(t, want, sent.Token.Password)
	}
}

func TestAQuarantineCoversTheBodyElementUnderAnyName(t *testing.T) {
	t.Parallel()
	f := fixture.NewSOAP(t, nil)
	f.Quarantine(f.ToolID("billing-find"))
	fixture.Put(t, f.Config.Toolsets(), fixture.BillingToolset("fresh"))
	assert.Contains(t, f.Fails("fresh-find", `{"customer":7}`).Message, "offline")
	assert.Empty(t, f.CRM.Received())
}
