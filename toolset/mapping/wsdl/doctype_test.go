package wsdl_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl"
)

func TestAnImportedSchemaMayOpenWithADoctype(t *testing.T) {
	files := fstest.MapFS{
		"main.wsdl": {Data: []byte(`<!DOCTYPE definitions SYSTEM "wsdl.dtd">` +
			service(`<all xmlns:s="urn:sig#"><element ref="s:Seal"/></all>`, `<import namespace="urn:sig#" schemaLocation="sig.xsd"/>`))},
		"sig.xsd": {Data: []byte(`<?xml version="1.0"?>
<!-- <!DOCTYPE not [ -->
<!DOCTYPE schema PUBLIC "-//W3C//DTD XMLSchema 200102//EN" "XMLSchema.dtd" [
  <!-- It's a comment with ]> in it. -->
  <!ATTLIST schema id ID #IMPLIED
     xmlns:ds CDATA #FIXED "&sig;" elementFormDefault (qualified | unqualified) 'qualified'>
  <!ATTLIST element type CDATA "int">
  <!ENTITY urn 'urn&#58;'> <!ENTITY sig "&urn;sig#"> <!ENTITY sig 'urn:later'>
  <!ENTITY % p ''> %p;
  <!ENTITY % more '<!ENTITY size "<element name=&#39;size&#39;/>">'> %more;
  <!ENTITY % outside SYSTEM "XMLSchema.dtd"> %outside;
  <!ENTITY said '"a" > b &amp; c'>
  <!ELEMENT schema ANY>
]>
<schema xmlns="http://www.w3.org/2001/XMLSchema" targetNamespace="&sig;">
  <element name="Seal" type="ds:SealType"/>
  <complexType name="SealType"><annotation><documentation>&said; <![CDATA[&sig;]]></documentation></annotation>
    <sequence>&size;</sequence><attribute name="by" type="string" fixed="&said;"/></complexType>
</schema>`)},
		"XMLSchema.dtd": {Data: []byte(`<!ATTLIST complexType abstract CDATA "true">`)},
	}
	api, err := wsdl.ImportFS(files, "main.wsdl")
	require.NoError(t, err)
	assert.Contains(t, envelope(t, api, `{"Seal":{"size":1}}`), `xmlns:ns2="urn:sig#"><soap:Body><ns1:Op><ns2:Seal><ns2:size>1</ns2:size>`)
	assert.JSONEq(t, `{"type":"object","description":"\"a\" > b & c &sig;","required":["size"],"additionalProperties":false,"properties":{
		"size":{"type":"integer","minimum":-2147483648,"maximum":2147483647},"by":{"type":"string","const":"\"a\" > b & c"}}}`, string(api.Definitions["SealType"]))
	assert.Len(t, api.Source.Files, 1, "no DTD is read")

	again, err := wsdl.ImportFS(fstest.MapFS{"main.wsdl": {Data: []byte(api.Source.Text)}, "sig.xsd": {Data: []byte(api.Source.Files["sig.xsd"])}}, "main.wsdl")
	require.NoError(t, err)
	assert.Equal(t, api, again)
}

func TestADoctypeFetchesNothingAndExpandsOnlySoFar(t *testing.T) {
	general, parameter := `<!ENTITY e0 "">`, `<!ENTITY % e0 "">`
	for i := range 30 {
		general += fmt.Sprintf(`<!ENTITY e%d "&e%d;&e%[2]d;">`, i+1, i)
		parameter += fmt.Sprintf(`<!ENTITY %% e%d "&#37;e%d;&#37;e%[2]d;">`, i+1, i)
	}
	large := strings.Repeat("x", 1<<20)
	for _, c := range []struct{ declarations, use, want string }{
		{`<!ENTITY e SYSTEM "secret.txt">`, `&e;`, `"e", and nothing is fetched`},
		{``, `<a b="&e;"/>`, `"e", and nothing is fetched`},
		{`<!ENTITY e "&f;"><!ENTITY f "&e;">`, `&e;`, "holds itself"},
		{`<!ENTITY % e "&#37;e;">%e;`, ``, "holds itself"},
		{general, `&e30;`, "more than 4 MiB"},
		{general, `<a b="&e30;"/>`, "more than 4 MiB"},
		{parameter + `%e30;`, ``, "more than 4 MiB"},
		{`<!ATTLIST a b CDATA "` + large + `">`, strings.Repeat(`<a/>`, 5), "more than 4 MiB"},
		{`<!ENTITY e "open>`, ``, "DOCTYPE is not well formed"},
		{"\n\n", `<a>`, "line 5"},
	} {
		_, err := wsdl.ImportFS(fstest.MapFS{
			"main.wsdl":  {Data: []byte(`<!DOCTYPE d [` + c.declarations + `]>` + service("", `<annotation>`+c.use+`</annotation>`))},
			"secret.txt": {Data: []byte("secret")},
		}, "main.wsdl")
		assert.ErrorContains(t, err, c.want, c.use)
	}
}
