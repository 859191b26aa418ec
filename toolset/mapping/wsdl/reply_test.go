package wsdl_test

import (
	"context"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/internal/source/soap"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

type unlimited struct{}

func (unlimited) Reserve(context.Context, int64) error { return nil }

// decode reads a reply to an API's only operation.
func decode(t *testing.T, api *mapping.API, contentType, body string) soap.Response {
	t.Helper()
	require.Len(t, api.Endpoints, 1, api.Skipped)
	reply := &source.Reply{Header: http.Header{"Content-Type": {contentType}}, Body: []byte(body)}
	response, err := soap.NewCodec(api.XMLTypes).Decode(t.Context(), api.Endpoints[0].SOAP, reply, unlimited{})
	require.NoError(t, err)
	return response
}

func answer(body string) string {
	return `<e:Envelope xmlns:e="http://schemas.xmlsoap.org/soap/envelope/" xmlns:t="urn:t" xmlns:i="http://www.w3.org/2001/XMLSchema-instance">` +
		`<e:Body>` + body + `</e:Body></e:Envelope>`
}

const money = `<complexType name="Money"><simpleContent><extension base="decimal">
	<attribute name="currency" type="string" use="required"/></extension></simpleContent></complexType>
	<complexType name="Box"><sequence><element name="n" type="int"/></sequence><attribute name="why" type="string"/></complexType>`

func TestAResultHoldsWhatTheSchemaSaysAnElementMeans(t *testing.T) {
	for _, c := range []struct{ content, xml, want string }{
		{`<sequence><element name="a" type="int" default="7" maxOccurs="3" nillable="true"/><element name="b" type="string" fixed="x"/>
			<element name="c" type="int" default="1" minOccurs="0"/></sequence>`,
			`<a/><a>1</a><a i:nil="true"/><b></b>`, `{"a":[7,1,null],"b":"x"}`},
		{`<attribute name="a" type="boolean" default="1"/><attribute name="b" type="NMTOKENS" fixed="x y"/><attribute name="c" type="QName" default="t:Red"/>`,
			``, `{"a":true,"b":["x","y"],"c":"{urn:t}Red"}`},
		{`<all><element name="a"><complexType><attribute name="b" type="int" default="1"/></complexType></element></all>`, `<a b="2"/>`, `{"a":{"b":2}}`},
		{`<all><element name="a" type="t:Money" default="0"/></all>`, `<a currency="EUR"/>`, `{"a":{"currency":"EUR","value":0}}`},
		{`<all><element name="a" type="t:Money" nillable="true"/><element name="b" type="t:Box" nillable="true"/><element name="c" type="t:Box" nillable="true"/></all>`,
			`<a currency="EUR" i:nil="true"/><b why="withheld" i:nil="1"/><c i:nil="1"/>`,
			`{"a":{"currency":"EUR","value":null},"b":{"why":"withheld","xsiNil":true},"c":null}`},
		{`<all><element name="a" type="token"/><element name="b" type="normalizedString"/><element name="c" type="date"/><element name="d" type="base64Binary"/>
			<element name="e"><simpleType><restriction base="string"><whiteSpace value="collapse"/></restriction></simpleType></element><element name="f" type="string"/></all>`,
			"<a> x \n y </a><b> x\ty</b><c>\n2024-05-31\n</c><d>AP\n8=</d><e> x </e><f> x\n</f>", `{"a":"x y","b":" x y","c":"2024-05-31","d":"AP8=","e":"x","f":" x\n"}`},
		{`<all><element name="a" type="t:Box"/><element name="b"/></all>`, `<a><n>1</n></a><b i:type="t:Box"><n>2</n></b>`, `{"a":{"n":1},"b":{"n":2}}`},
	} {
		api := imported(t, service(c.content, money))
		result := string(decode(t, api, "text/xml", answer(`<t:Op>`+c.xml+`</t:Op>`)).Result)
		assert.JSONEq(t, c.want, result, c.xml)
		assert.NoError(t, compile(t, api).Validate(parse(t, result)), c.xml)
	}
}

func TestANilElementIsSentWithItsAttributes(t *testing.T) {
	api := imported(t, service(`<sequence><element name="a" type="t:Money" nillable="true"/><element name="b" type="t:Box" nillable="true"/></sequence>`, money))
	assert.Contains(t, envelope(t, api, `{"a":{"currency":"EUR","value":null},"b":{"why":"x","xsiNil":true}}`),
		`<a currency="EUR" xsi:nil="true"></a><b why="x" xsi:nil="true"></b>`)
	assert.Contains(t, envelope(t, api, `{"a":{"currency":"EUR","value":1},"b":{"n":1}}`), `<a currency="EUR">1</a><b><n>1</n></b>`)
}

func TestASwaRefNeedsNoSchemaOfItsOwn(t *testing.T) {
	api := imported(t, service(`<all xmlns:r="http://ws-i.org/profiles/basic/1.1/xsd"><element name="a" type="r:swaRef"/></all>`,
		`<import namespace="http://ws-i.org/profiles/basic/1.1/xsd" schemaLocation="http://ws-i.org/profiles/basic/1.1/swaref.xsd"/>`))
	body := "--b\r\n\r\n" + answer(`<t:Op><a>cid:p</a></t:Op>`) + "\r\n--b\r\nContent-ID: <p>\r\n\r\n\x00\xff\r\n--b--"
	assert.JSONEq(t, `{"a":"AP8="}`, string(decode(t, api, "multipart/related; boundary=b", body).Result))
}

func TestThePartsOfAMIMEBindingAreMembersOfTheResult(t *testing.T) {
	const mime = `<m:multipartRelated xmlns:m="http://schemas.xmlsoap.org/wsdl/mime/"><m:part><s:body use="literal"/></m:part>`
	const parts = `<w:part name="scan" type="base64Binary"/><w:part name="note" type="string"/>`
	const scan, note = "\r\n\r\n\x00\xff\r\n--b", "\r\nContent-Type: text/plain\r\n\r\nHello\r\n--b"
	for _, c := range []struct{ style, part, xml, attachments, want string }{
		{"document", `<w:part name="p" element="t:Op"/>`, `<t:Op><a>1</a></t:Op>`,
			"\r\nContent-ID: <note=1@h>" + note + "\r\nContent-ID: <scan=2@h>" + scan, `{"a":1,"scan":"AP8=","note":"Hello"}`},
		{"document", `<w:part name="p" element="t:N"/>`, `<t:N>1</t:N>`, scan + note, `{"N":1,"scan":"AP8=","note":"Hello"}`},
		{"document", ``, ``, scan + note, `{"scan":"AP8=","note":"Hello"}`},
		{"rpc", ``, `<t:OpResponse><note href="cid:x"/></t:OpResponse>`, "\r\nContent-ID: <x>" + note + scan, `{"scan":"AP8=","note":"Hello"}`},
	} {
		api := imported(t, varied(`<w:portType`, `<w:message name="R">`+c.part+parts+`</w:message><w:portType`, `<w:output message="t:M"`, `<w:output message="t:R"`,
			`<s:binding`, `<s:binding style="`+c.style+`"`, `<w:input><s:body use="literal"/></w:input>`, `<w:input>`+mime+`</m:multipartRelated></w:input><w:output>`+mime+
				`<m:part><m:content part="scan" type="image/png"/><m:content part="scan" type="image/gif"/></m:part><m:part><m:content part="note"/></m:part></m:multipartRelated></w:output>`))
		result := string(decode(t, api, "multipart/related; boundary=b", "--b\r\n\r\n"+answer(c.xml)+"\r\n--b"+c.attachments+"--").Result)
		assert.JSONEq(t, c.want, result)
		assert.NoError(t, compile(t, api).Validate(parse(t, result)), result)

		_, err := soap.NewCodec(api.XMLTypes).Decode(t.Context(), api.Endpoints[0].SOAP, &source.Reply{Body: []byte(answer(c.xml))}, unlimited{})
		assert.ErrorContains(t, err, "attachment that is missing")
	}
}
