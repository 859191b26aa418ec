package wsdl_test

import (
	"io"
	"mime"
	"mime/multipart"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/source/soap"
)

func TestThePartsOfAMIMEBindingAreSentBesideTheEnvelope(t *testing.T) {
	api := imported(t, varied(`<w:portType`, `<w:message name="Q"><w:part name="p" element="t:Op"/>
		<w:part name="a" type="base64Binary"/><w:part name="note" type="string"/></w:message><w:portType`,
		`<w:input message="t:M"`, `<w:input message="t:Q"`, `<s:body use="literal"/>`,
		`<m:multipartRelated xmlns:m="http://schemas.xmlsoap.org/wsdl/mime/"><m:part><s:body use="literal"/></m:part>
		<m:part><m:content part="a" type="image/png"/><m:content part="a" type="image/gif"/></m:part>
		<m:part><m:content part="note" type="text/csv"/></m:part></m:multipartRelated>`))
	const arguments = `{"a":1,"attachment_a":"R0lGODlh/w==","note":"é,<b>"}`
	require.NoError(t, compile(t, api).Validate(parse(t, arguments)))
	codec, op := soap.NewCodec(api.XMLTypes), api.Endpoints[0].SOAP
	request, err := codec.NewRequest(t.Context(), &url.URL{}, op, []byte(arguments), nil)
	require.NoError(t, err)

	mediaType, params, err := mime.ParseMediaType(request.Header.Get("Content-Type"))
	require.NoError(t, err)
	assert.Equal(t, []string{"multipart/related", "text/xml"}, []string{mediaType, params["type"]})
	parts := multipart.NewReader(request.Body, params["boundary"])
	for _, want := range []struct{ id, contentType, content string }{
		{params["start"], "text/xml; charset=utf-8", `<soap:Body><ns1:Op><a>1</a></ns1:Op></soap:Body></soap:Envelope>`},
		{"<a=", "image/gif", "GIF89a\xff"},
		{"<note=", "text/csv; charset=utf-8", "é,<b>"},
	} {
		part, err := parts.NextPart()
		require.NoError(t, err)
		content, err := io.ReadAll(part)
		require.NoError(t, err)
		assert.Contains(t, part.Header.Get("Content-ID"), want.id)
		assert.Equal(t, want.contentType, part.Header.Get("Content-Type"))
		assert.Contains(t, string(content), want.content)
	}
	_, err = parts.NextPart()
	assert.Equal(t, io.EOF, err)

	_, err = codec.NewRequest(t.Context(), &url.URL{}, op, []byte(`{"a":1,"attachment_a":"R","note":""}`), nil)
	assert.ErrorContains(t, err, "attachment_a: must be base64")
}
