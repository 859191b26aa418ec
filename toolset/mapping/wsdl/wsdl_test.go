package wsdl_test

import (
	"encoding/json"
	"io"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/source/soap"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl"
)

// service describes an operation that sends and receives the element Op, of type T.
func service(content, globals string) string {
	return `<w:definitions xmlns:w="http://schemas.xmlsoap.org/wsdl/" xmlns:s="http://schemas.xmlsoap.org/wsdl/soap/"
xmlns="http://www.w3.org/2001/XMLSchema" xmlns:t="urn:t" targetNamespace="urn:t">
<w:types><schema targetNamespace="urn:t">` + globals + `<element name="Op" type="t:T"/><complexType name="T">` + content + `</complexType></schema></w:types>
<w:message name="M"><w:part name="p" element="t:Op"/></w:message>
<w:portType name="P"><w:operation name="Op"><w:input message="t:M"/><w:output message="t:M"/></w:operation></w:portType>
<w:binding name="B" type="t:P"><s:binding/><w:operation name="Op"><w:input><s:body use="literal"/></w:input></w:operation></w:binding>
</w:definitions>`
}

func TestAnOperationCountsAsDestructive(t *testing.T) {
	api, err := wsdl.Import([]byte(service("", "")))
	require.NoError(t, err)
	require.Len(t, api.Endpoints, 1)
	assert.Equal(t, mapping.Hints{Destructive: true}, api.Endpoints[0].Hints)
}

// compile checks every schema and layout, and returns a schema that any of the endpoints' satisfies.
func compile(t testing.TB, api *mapping.API) *jsonschema.Schema {
	t.Helper()
	codec, schemas := soap.NewCodec(api.XMLTypes), []json.RawMessage{[]byte("false")}
	for _, e := range api.Endpoints {
		require.NoError(t, codec.Check(e.SOAP), e.Key)
		if schemas = append(schemas, e.Input); e.Output != nil {
			schemas = append(schemas, e.Output)
		}
	}
	encoded, err := json.Marshal(map[string]any{"$defs": api.Definitions, "anyOf": schemas})
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("urn:api", parse(t, string(encoded))))
	compiled, err := compiler.Compile("urn:api")
	require.NoError(t, err)
	return compiled
}

func parse(t testing.TB, text string) any {
	t.Helper()
	v, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	require.NoError(t, err)
	return v
}

func TestArgumentsAreCheckedWrittenAndReadBack(t *testing.T) {
	for name, c := range map[string]struct{ content, globals, good, bad, xml string }{
		"order and text": {`<sequence><element name="a" type="int"/><element name="b" type="string"/></sequence>`, "",
			`{"b":"<&","a":1}`, `{"a":2147483648,"b":""}`, `><a>1</a><b>&lt;&amp;</b></`},
		"nillable": {`<all><element name="a" type="string" nillable="true"/></all>`, "", `{"a":null}`, `{}`, `nil="true"`},
		"repeated": {`<sequence><element name="a" type="int" maxOccurs="2"/></sequence>`, "", `{"a":[1]}`, `{"a":[1,2,3]}`, `<a>1</a>`},
		"aliases": {`<sequence><element name="a.b" type="int"/><element name="c" type="int"/></sequence><attribute name="c" type="int" fixed="3"/>`, "",
			`{"a_b":1,"c":2,"attribute_c":3}`, `{"a_b":1,"c":2,"attribute_c":4}`, ` c="3"><a.b>1</a.b><c>2</c>`},
		"pattern": {`<attribute name="a" type="t:S"/>`, `<simpleType name="S"><restriction base="string"><pattern value="x\-\d"/></restriction></simpleType>`,
			`{"a":"x-1"}`, `{"a":"x-12"}`, `a="x-1"`},
		"substitution": {`<sequence><element ref="t:h"/></sequence>`, `<element name="h" type="int" abstract="true"/><element name="a" substitutionGroup="t:h"/>`,
			`{"a":1}`, `{"h":1}`, `:a>1</`},
		"empty is not absent": {`<all><element name="a" type="string" minOccurs="0" nillable="true"/></all>`, "", `{"a":""}`, `{"a":1}`, `><a></a></`},
		"choice": {`<sequence><element name="e"><complexType><choice><element name="a" type="int"/><element name="b" type="int"/></choice></complexType></element></sequence>`, "",
			`{"e":{"b":1}}`, `{"e":{}}`, `<e><b>1</b></e>`},
		"list": {`<attribute name="a"><simpleType><list itemType="int"/></simpleType></attribute>`, "", `{"a":[1,2]}`, `{"a":["x"]}`, `a="1 2"`},
		"union": {`<attribute name="a"><simpleType><union memberTypes="t:S t:Z"/></simpleType></attribute>`,
			`<simpleType name="S"><restriction base="string"><enumeration value="s"/></restriction></simpleType>` +
				`<simpleType name="Z"><restriction base="string"><enumeration value="z"/></restriction></simpleType>`, `{"a":"z"}`, `{"a":"y"}`, `a="z"`},
		"bounds": {`<attribute name="a"><simpleType><restriction base="decimal"><maxExclusive value="20"/></restriction></simpleType></attribute>`, "",
			`{"a":19.90}`, `{"a":20}`, `a="19.90"`},
		"length": {`<attribute name="a"><simpleType><restriction base="string"><maxLength value="2"/></restriction></simpleType></attribute>`, "",
			`{"a":"ab"}`, `{"a":"abc"}`, `a="ab"`},
		"simple content": {`<simpleContent><extension base="int"><attribute name="unit" type="string"/></extension></simpleContent>`, "",
			`{"unit":"m","value":3}`, `{"value":"3"}`, ` unit="m">3</`},
		"mixed": {`<complexContent mixed="true"><restriction base="anyType"><sequence><element name="b" type="int"/></sequence></restriction></complexContent>`, "",
			`{"text":"see","b":1}`, `{"text":1,"b":1}`, `>see<b>1</b>`},
		"any": {`<sequence><element name="a" type="int"/><any namespace="##local" minOccurs="0"/></sequence>`, "", `{"x":"y","a":1}`, `{"x":"y"}`, `<a>1</a><x>y</x>`},
		"groups": {`<group ref="t:G"/><attributeGroup ref="t:A"/>`,
			`<group name="G"><sequence><element name="a" type="int"/></sequence></group><attributeGroup name="A"><attribute name="b" type="int" use="required"/></attributeGroup>`,
			`{"a":1,"b":2}`, `{"a":1}`, ` b="2"><a>1</a>`},
		"qualified": {`<sequence><element name="a" type="int" form="qualified"/></sequence>`, "", `{"a":1}`, `{"a":1,"b":1}`, `<ns1:a>1<`},
		"derived": {`<sequence><element name="a" type="t:B"/></sequence>`,
			`<complexType name="B" abstract="true"/><complexType name="D"><complexContent><extension base="t:B"><all><element name="n" type="int"/></all></extension></complexContent></complexType>`,
			`{"a":{"xsiType":"D","n":1}}`, `{"a":{}}`, `:D"><n>1</n>`},
	} {
		t.Run(name, func(t *testing.T) {
			api, err := wsdl.Import([]byte(service(c.content, c.globals)))
			require.NoError(t, err)
			require.Empty(t, api.Skipped)
			schema, codec, op := compile(t, api), soap.NewCodec(api.XMLTypes), api.Endpoints[0].SOAP
			require.NoError(t, schema.Validate(parse(t, c.good)))
			require.Error(t, schema.Validate(parse(t, c.bad)))
			request, err := codec.NewRequest(t.Context(), &url.URL{}, op, []byte(c.good), nil)
			require.NoError(t, err)
			envelope, err := io.ReadAll(request.Body)
			require.NoError(t, err)
			assert.Contains(t, string(envelope), c.xml)
			assert.JSONEq(t, c.good, string(decode(t, api, "text/xml", string(envelope)).Result))
		})
	}
}

func TestWhatCannotBeImportedNamesTheCause(t *testing.T) {
	for cause, description := range map[string]string{
		"DOCTYPE":               service("", `<!DOCTYPE d [<!ENTITY e "x">]>`),
		"HTML page":             `<!DOCTYPE html><html>`,
		"WSDL 2.0":              `<description xmlns="http://www.w3.org/ns/wsdl"/>`,
		"256 deep":              strings.Repeat("<a>", 300),
		"not SOAP's own":        strings.Replace(service("", ""), `"literal"`, `"encoded" encodingStyle="urn:xmi"`, 1),
		"a draft of XML Schema": strings.Replace(service("", ""), "2001/XMLSchema", "2000/10/XMLSchema", 1),
		"larger than":           strings.Repeat(" ", 33<<20),
		"more.xsd":              service(`<group ref="t:G"/>`, `<include schemaLocation="more.xsd"/>`),
		"in terms of itself":    service(`<complexContent><extension base="t:T"/></complexContent>`, ""),
	} {
		if api, err := wsdl.Import([]byte(description)); err != nil {
			assert.ErrorContains(t, err, cause)
		} else if assert.Len(t, api.Skipped, 1, cause) {
			assert.Contains(t, api.Skipped[0].Reason, cause)
		}
	}
}

func TestANameThatXMLForbidsCostsOnlyWhatUsesIt(t *testing.T) {
	for _, name := range []string{"µg", "Nº", "xmlns"} {
		for _, content := range []string{`<all><element name="` + name + `"/></all>`, `<attribute name="` + name + `"/>`} {
			api, err := wsdl.Import([]byte(service(content, "")))
			require.NoError(t, err)
			if assert.Len(t, api.Skipped, 1, content) {
				assert.Contains(t, api.Skipped[0].Reason, "is not an XML name")
			}
		}
		api, err := wsdl.Import([]byte(service("", `<complexType name="`+name+`"><complexContent><extension base="t:T"/></complexContent></complexType>`)))
		require.NoError(t, err)
		require.Len(t, api.Endpoints, 1)
		assert.NoError(t, soap.NewCodec(api.XMLTypes).Check(api.Endpoints[0].SOAP), "a derived type called %s", name)
	}
}

func TestTheCorpusImportsButForOperationsWhoseElementsItLacks(t *testing.T) {
	if os.Getenv("MCPGOV_CORPUS") == "" {
		t.Skip("MCPGOV_CORPUS is not set")
	}
	var imported, skipped int
	for name := range strings.FieldsSeq(`sharepoint-lists bingads-customer cxf-soap12 cxf-doc-lit cxf-rpc-lit
		cxf-header-rpc-lit/header_rpc_lit exchange-ews/EWSStack`) {
		api, err := wsdl.ImportFS(os.DirFS(os.Getenv("MCPGOV_CORPUS")), "wsdl/"+name+".wsdl")
		require.NoError(t, err)
		compile(t, api)
		imported, skipped = imported+len(api.Endpoints), skipped+len(api.Skipped)
		for _, note := range api.Skipped {
			assert.Contains(t, note.Reason, "Delegate is not defined")
		}
	}
	assert.Equal(t, []int{120, 4}, []int{imported, skipped})
}

func FuzzImport(f *testing.F) {
	f.Add([]byte(service(`<choice><element name="a" type="t:T"/><any/></choice><attribute name="b" type="int" default="1"/>`, "")))
	f.Fuzz(func(t *testing.T, description []byte) {
		if api, err := wsdl.Import(description); err == nil {
			compile(t, api)
		}
	})
}
