package wsdl_test

import (
	"io"
	"net/url"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/source/soap"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl"
)

// varied is a service with the further elements N and S, after each old text is replaced with the new.
func varied(oldnew ...string) string {
	const globals = `<element name="N" type="int"/><element name="S" type="string"/>`
	return strings.NewReplacer(oldnew...).Replace(service(`<sequence><element name="a" type="int"/></sequence>`, globals))
}

func envelope(t *testing.T, api *mapping.API, arguments string) string {
	t.Helper()
	require.Len(t, api.Endpoints, 1, api.Skipped)
	require.NoError(t, compile(t, api).Validate(parse(t, arguments)))
	request, err := soap.NewCodec(api.XMLTypes).NewRequest(t.Context(), &url.URL{}, api.Endpoints[0].SOAP, []byte(arguments), nil)
	require.NoError(t, err)
	body, err := io.ReadAll(request.Body)
	require.NoError(t, err)
	return string(body)
}

func TestEveryFormOfMessageIsWritten(t *testing.T) {
	const part = `<w:part name="p" element="t:Op"/>`
	for name, c := range map[string]struct{ description, arguments, xml string }{
		"a simple part": {varied(part, `<w:part name="p" element="t:N"/>`), `{"body":1}`, `<soap:Body><ns1:N>1</ns1:N></soap:Body>`},
		"several parts": {varied(part, `<w:part name="N" element="t:N"/><w:part name="S" element="t:S"/>`), `{"S":"s","N":1}`, `<ns1:N>1</ns1:N><ns1:S>s</ns1:S>`},
		"no parts":      {varied(part, ``), `{}`, `<soap:Body></soap:Body>`},
		"rpc": {varied(part, `<w:part name="n" type="int"/>`, `<s:binding`, `<s:binding style="rpc"`, `<s:body`, `<s:body namespace="urn:rpc"`),
			`{"n":1}`, `xmlns:ns1="urn:rpc"><soap:Body><ns1:Op><n>1</n></ns1:Op>`},
		"a header": {varied(part, part+`<w:part name="S" element="t:S"/>`, `<s:body`, `<s:header message="t:M" part="S" use="literal"/><s:body parts="p"`),
			`{"a":1,"S":"s"}`, `<soap:Header><ns1:S>s</ns1:S></soap:Header><soap:Body><ns1:Op><a>1</a></ns1:Op></soap:Body>`},
	} {
		t.Run(name, func(t *testing.T) {
			api, err := wsdl.Import([]byte(c.description))
			require.NoError(t, err)
			assert.Contains(t, envelope(t, api, c.arguments), c.xml)
		})
	}
}

func TestADeclaredFaultHasATypedDetail(t *testing.T) {
	api, err := wsdl.Import([]byte(varied(`<w:portType`, `<w:message name="F"><w:part name="f" element="t:N"/></w:message><w:portType`,
		`<w:output message="t:M"/>`, `<w:output message="t:M"/><w:fault name="F" message="t:F"/>`)))
	require.NoError(t, err)
	fault := decode(t, api, "text/xml",
		`<e:Envelope xmlns:e="http://schemas.xmlsoap.org/soap/envelope/"><e:Body><e:Fault><faultcode>e:Client</faultcode><detail><N xmlns="urn:t">7</N></detail></e:Fault></e:Body></e:Envelope>`).Fault
	assert.JSONEq(t, `{"N":7}`, string(fault.Detail))
}

func TestADescriptionMayImportAnother(t *testing.T) {
	api, err := wsdl.ImportFS(fstest.MapFS{
		"main.wsdl":      {Data: []byte(`<definitions xmlns="http://schemas.xmlsoap.org/wsdl/"><import namespace="urn:t" location="parts/all.wsdl"/></definitions>`)},
		"parts/all.wsdl": {Data: []byte(varied())},
	}, "main.wsdl")
	require.NoError(t, err)
	assert.Contains(t, envelope(t, api, `{"a":1}`), `<a>1</a>`)
	assert.Equal(t, map[string]string{"parts/all.wsdl": varied()}, api.Source.Files)
}
