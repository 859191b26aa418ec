package soap_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/mcpgov/mcpgov/internal/source/soap"
)

func TestXMLBecomesJSON(t *testing.T) {
	op := everything(t)
	for content, want := range map[string]string{
		`<text> a &lt; <![CDATA[<b>]]></text>`:                `{"text":" a < <b>"}`,
		`<count>9007199254740993</count><price>19.90</price>`: `{"count":9007199254740993,"price":19.90}`,
		`<count> +007 </count><price>-.5</price>`:             `{"count":7,"price":-0.5}`,
		`<ratio>INF</ratio><flag>1</flag><count/>`:            `{"ratio":"INF","flag":true,"count":null}`,
		`<nillable i:nil="true"/><text/>`:                     `{"nillable":null,"text":""}`,
		`<nillable xsi:nil="true"/><text xsi:nil="0"/>`:       `{"nillable":null,"text":""}`,
		`<notes><k>a</k><k>b</k><note>c</note></notes>`:       `{"notes":{"k":["a","b"],"note":[null,"c"]}}`,
		`<new tax.id="1"><tax.id>2</tax.id></new>`:            `{"new":{"@tax_id":"1","tax_id":"2"}}`,
		`<tag>a</tag>`: `{"tag":["a"]}`,
		`<sizes> 1  2 </sizes><code>t:Red</code>`:           `{"sizes":[1,2],"code":"{urn:t}Red"}`,
		`<money currency="EUR">5</money>`:                   `{"money":{"currency":"EUR","value":5}}`,
		`<pet i:type="t:Dog"><name/><barks>0</barks></pet>`: `{"pet":{"xsiType":"Dog","name":"","barks":false}}`,
		`<loose i:type="x:int">4</loose>`:                   `{"loose":4}`,
		`<loose><row id="1">a</row><row>b</row></loose>`:    `{"loose":{"row":[{"@id":"1","#text":"a"},"b"]}}`,
		`<pairs><k>a</k><v>1</v><k>b</k><v>2</v></pairs>`:   `{"pairs":{"k":["a","b"],"v":[1,2]}}`,
		`<t:count>1</t:count><count>2</count><new>3</new>`:  `{"count":[1,2],"new":"3"}`,
		`<count>many</count><text><b>bold</b></text>`:       `{"count":"many","text":{"b":"bold"}}`,
	} {
		assert.Equal(t, want, op.read(t, content), content)
	}
}

func TestDeclaredEncodingsAreRead(t *testing.T) {
	op := everything(t)
	latin1 := envelope("<t:op><text>\xe9</text></t:op>")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().
		String(`<?xml version="1.0" encoding="UTF-16"?>` + envelope("<t:op><text>é</text></t:op>"))
	require.NoError(t, err)
	for _, c := range [][2]string{
		{"text/xml; charset=ISO-8859-1", latin1},
		{"text/xml", `<?xml version="1.0" encoding="ISO-8859-1"?>` + latin1},
		{"text/xml; charset=ISO-8859-1", `<?xml version="1.0" encoding="ISO-8859-1"?>` + latin1},
		{"application/soap+xml; action=urn:op ; a=\"b;c=/\"; charset=ISO-8859-1", latin1},
		{"text/xml; charset=us-ascii", envelope("<t:op><text>é</text></t:op>")},
		{"text/xml; charset=unknown", envelope("<t:op><text>é</text></t:op>")},
		{"text/xml; charset=unknown", utf16},
		{"text/xml", utf16},
		{"text/xml; charset=utf-8", "\uFEFF" + envelope("<t:op><text>é</text></t:op>")},
	} {
		result, _, err := op.decode(t, c[0], c[1])
		require.NoError(t, err, "%q", c)
		assert.JSONEq(t, `{"text":"é"}`, string(result), "%q", c)
	}
	_, _, err = op.decode(t, "text/xml; charset=IBM850", envelope("<t:op><text>\x82</text></t:op>"))
	assert.ErrorContains(t, err, "encoding that is not known")
}

func TestAnMTOMAttachmentComesBackAsBase64(t *testing.T) {
	op := everything(t)
	const contentType = `multipart/related; boundary=b; start="<root>"`
	response := "--b\r\nContent-ID: <a@b>\r\n\r\n\x00\xff\r\n--b\r\nContent-ID: <root>\r\n\r\n" +
		envelope(`<t:op><text><Include xmlns="http://www.w3.org/2004/08/xop/include" href="cid:a%40b"/></text></t:op>`) + "\r\n--b--\r\n"
	result, _, err := op.decode(t, contentType, response)
	require.NoError(t, err)
	assert.JSONEq(t, `{"text":"AP8="}`, string(result))

	_, _, err = op.decode(t, contentType, strings.Replace(response, "<a@b>", "<other>", 1))
	assert.ErrorContains(t, err, "attachment that is missing")
}

func TestFaultsOfBothVersionsAreRead(t *testing.T) {
	op := everything(t)
	for response, want := range map[string]soap.Fault{
		envelope(`<e:Fault><faultcode>e:Server</faultcode><faultstring> Busy </faultstring><detail/></e:Fault>`): {Code: "Server", Reason: "Busy"},
		envelope(`<Fault><faultcode>Client</faultcode></Fault>`):                                                 {Code: "Client", Sender: true},
		`<Envelope xmlns="http://www.w3.org/2003/05/soap-envelope"><Body><Fault><Code><Value>Sender</Value><Subcode><Value>a:Auth</Value></Subcode></Code>` +
			`<Reason><Text xml:lang="en">No</Text></Reason><Detail><why>locked</why></Detail></Fault></Body></Envelope>`: {
			Code: "Sender.Auth", Reason: "No", Detail: json.RawMessage(`{"why":"locked"}`), Sender: true,
		},
	} {
		_, fault, err := op.decode(t, "", response)
		require.NoError(t, err)
		assert.Equal(t, &want, fault)
	}
}

func TestWhatIsNotAnEnvelopeIsRefused(t *testing.T) {
	op := everything(t)
	for response, want := range map[string]string{
		`<!DOCTYPE e [<!ENTITY a SYSTEM "secret.txt">]>` + envelope(`<t:op><text>&a;</text></t:op>`): "DOCTYPE",
		envelope(`<t:Error/>`):               "another element",
		``:                                   "not well-formed",
		`<html><Body>Sign in</Body></html>`:  "not a SOAP envelope",
		envelope(`<t:op><ssn></t:op>`):       "not well-formed",
		envelope(strings.Repeat("<a>", 300)): "nested more than 256 deep",
	} {
		_, _, err := op.decode(t, "text/xml", response)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "ssn")
	}
}

func FuzzResponse(f *testing.F) {
	f.Add(`<pet i:type="t:Dog"><barks>1</barks></pet><loose a="1">b<c/></loose><sizes>+1 x</sizes><money currency="">1.</money>`)
	op := everything(f)
	f.Fuzz(func(t *testing.T, content string) {
		result, fault, err := op.decode(t, "text/xml", envelope("<t:op>"+content+"</t:op>"))
		require.True(t, err != nil || fault != nil || json.Valid(result), "%s", result)
	})
}
