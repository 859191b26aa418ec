package wsdl_test

import (
	"context"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/internal/source/soap"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl"
)

const (
	encodedPrefixes = ` xmlns:enc="http://schemas.xmlsoap.org/soap/encoding/" xmlns:e12="http://www.w3.org/2003/05/soap-encoding"
		xmlns:ap="http://xml.apache.org/xml-soap" xmlns:x="http://www.w3.org/2001/XMLSchema" xmlns:i="http://www.w3.org/2001/XMLSchema-instance" `
	encodedBody = `<s:body use="encoded" namespace="urn:rpc" encodingStyle="http://schemas.xmlsoap.org/soap/encoding/"/>`
)

func arrayOf(name, content string) string {
	return `<complexType name="` + name + `"><complexContent><restriction base="enc:Array">` + content + `</restriction></complexContent></complexType>`
}

func arrayType(stated string) string {
	return `<attribute ref="enc:arrayType" w:arrayType="` + stated + `"/>`
}

// procedure describes an rpc/encoded operation that takes and returns a part p of a type.
func procedure(partType string, oldnew ...string) string {
	globals := `<import namespace="http://schemas.xmlsoap.org/soap/encoding/" schemaLocation="http://schemas.xmlsoap.org/soap/encoding/"/>` +
		arrayOf("Ints", arrayType("x:int[]")) + arrayOf("Jagged", arrayType("x:int[][]")) + arrayOf("Grid", arrayType("x:int[,]")) +
		arrayOf("Grids", arrayType("x:int[,][3]")) + arrayOf("Lists", arrayType("t:Ints[]")) + arrayOf("Ts", arrayType("t:T[]")) +
		arrayOf("Words", `<sequence><element name="word" type="string" maxOccurs="unbounded"/></sequence>`) +
		arrayOf("Table", `<attribute ref="e12:itemType" w:itemType="x:int"/><attribute ref="e12:arraySize" w:arraySize="* 2"/>`) +
		`<simpleType name="Colour"><restriction base="enc:string"><enumeration value="red"/></restriction></simpleType>
		<complexType name="D"><complexContent><extension base="t:T"><all><element name="d" type="boolean"/></all></extension></complexContent></complexType>`
	description := strings.NewReplacer(`<w:definitions `, `<w:definitions`+encodedPrefixes, `element="t:Op"`, `type="`+partType+`"`, `<s:binding`, `<s:binding style="rpc"`,
		`<s:body use="literal"/></w:input>`, encodedBody+`</w:input><w:output>`+encodedBody+`</w:output>`,
	).Replace(service(`<all><element name="n" type="int"/><element name="peers" type="t:Ts" minOccurs="0"/></all><attributeGroup ref="enc:commonAttributes"/>`, globals))
	return strings.NewReplacer(oldnew...).Replace(description)
}

func imported(t *testing.T, description string) *mapping.API {
	t.Helper()
	api, err := wsdl.Import([]byte(description))
	require.NoError(t, err)
	require.Empty(t, api.Skipped)
	return api
}

// bodyOf returns what an envelope's Body holds, with the prefixes that the descriptions here use.
func bodyOf(envelope string) string {
	var oldnew []string
	for _, declared := range regexp.MustCompile(`xmlns:(\w+)=("[^"]+")`).FindAllStringSubmatch(envelope, -1) {
		if known := regexp.MustCompile(`xmlns:(\w+)=` + declared[2]).FindStringSubmatch(encodedPrefixes + `xmlns:t="urn:t" xmlns:r="urn:rpc"`); known != nil {
			oldnew = append(oldnew, declared[1]+":", known[1]+":")
		}
	}
	_, body, _ := strings.Cut(strings.TrimSuffix(envelope, "</soap:Body></soap:Envelope>"), "<soap:Body>")
	return strings.NewReplacer(oldnew...).Replace(body)
}

type anyMemory struct{}

func (anyMemory) Reserve(context.Context, int64) error { return nil }

func decodeBody(t *testing.T, api *mapping.API, body string) (soap.Response, error) {
	reply := `<soap:Envelope xmlns:soap="http://schemas.xmlsoap.org/soap/envelope/" xmlns:t="urn:t" xmlns:r="urn:rpc"` + encodedPrefixes + `><soap:Body>` + body + `</soap:Body></soap:Envelope>`
	return soap.NewCodec(api.XMLTypes).Decode(t.Context(), api.Endpoints[0].SOAP, &source.Reply{Body: []byte(reply)}, anyMemory{})
}

func ints(numbers ...int) (items string) {
	for _, n := range numbers {
		items += fmt.Sprintf(`<item i:type="x:int">%d</item>`, n)
	}
	return items
}

func TestEncodedValuesNameTheirTypesAndReadBack(t *testing.T) {
	const array = ` i:type="enc:Array" enc:arrayType=`
	for _, c := range []struct{ partType, value, xml string }{
		{"x:int", `7`, ` i:type="x:int">7`},
		{"enc:long", `9007199254740993`, ` i:type="enc:long">9007199254740993`},
		{"enc:string", `null`, ` i:nil="true">`},
		{"enc:base64", `"AA=="`, ` i:type="enc:base64">AA==`},
		{"t:Colour", `"red"`, ` i:type="t:Colour">red`},
		{"t:T", `{"n":1,"peers":[]}`, ` i:type="t:T"><n i:type="x:int">1</n><peers` + array + `"t:T[0]"></peers>`},
		{"t:Ts", `[{"xsiType":"D","n":1,"d":true}]`, array + `"t:T[1]"><item i:type="t:D"><n i:type="x:int">1</n><d i:type="x:boolean">true</d></item>`},
		{"t:Ints", `[1,null]`, array + `"x:int[2]">` + ints(1) + `<item i:nil="true"></item>`},
		{"t:Words", `["<"]`, array + `"x:string[1]"><word i:type="x:string">&lt;</word>`},
		{"t:Jagged", `[[1,2],[]]`, array + `"x:int[][2]"><item` + array + `"x:int[2]">` + ints(1, 2) + `</item><item` + array + `"x:int[0]"></item>`},
		{"t:Lists", `[[1]]`, array + `"t:Ints[1]"><item` + array + `"x:int[1]">` + ints(1) + `</item>`},
		{"t:Grid", `[[1,2,3],[4,5,6]]`, array + `"x:int[2,3]">` + ints(1, 2, 3, 4, 5, 6)},
		{"t:Grid", `[]`, array + `"x:int[0,0]">`},
		{"t:Grid", `[[],[]]`, array + `"x:int[2,0]">`},
		{"t:Table", `[[1,2]]`, array + `"x:int[1,2]">` + ints(1, 2)},
		{"t:Grids", `[[[1],[2]]]`, array + `"x:int[,][1]"><item` + array + `"x:int[2,1]">` + ints(1, 2) + `</item>`},
		{"enc:Array", `["1",4294967296,19.90]`, array + `"x:anyType[3]"><item i:type="x:string">1</item><item i:type="x:long">4294967296</item><item i:type="x:double">19.90</item>`},
		{"x:anyType", `{"a":[1],"b":{}}`, ` i:type="enc:Struct"><a` + array + `"x:anyType[1]">` + ints(1) + `</a><b i:type="enc:Struct"></b>`},
		{"ap:Vector", `[1]`, ` i:type="ap:Vector">` + ints(1)},
		{"ap:Map", `{"a <b>":true,"":{}}`, ` i:type="ap:Map"><item><key i:type="x:string">a &lt;b&gt;</key><value i:type="x:boolean">true</value></item>` +
			`<item><key i:type="x:string"></key><value i:type="ap:Map"></value></item>`},
	} {
		api, arguments := imported(t, procedure(c.partType)), `{"p":`+c.value+`}`
		body := bodyOf(envelope(t, api, arguments))
		assert.Equal(t, `<r:Op soap:encodingStyle="http://schemas.xmlsoap.org/soap/encoding/"><p`+c.xml+`</p></r:Op>`, body)
		response, err := decodeBody(t, api, body)
		require.NoError(t, err, body)
		assert.Equal(t, arguments, string(response.Result))
	}
}

func TestTheEncodingOfSOAP12StatesArraysInItsOwnWay(t *testing.T) {
	for partType, c := range map[string]struct{ value, xml string }{
		"t:Table":    {`[[1,2],[3,4]]`, ` e12:itemType="x:int" e12:arraySize="2 2">` + ints(1, 2, 3, 4)},
		"t:Jagged":   {`[[1]]`, ` e12:itemType="x:anyType" e12:arraySize="1"><item e12:itemType="x:int" e12:arraySize="1">` + ints(1) + `</item>`},
		"enc:base64": {`""`, ` i:type="x:base64Binary">`},
	} {
		api := imported(t, procedure(partType, "wsdl/soap/", "wsdl/soap12/", ` encodingStyle="http://schemas.xmlsoap.org/soap/encoding/"`, ""))
		assert.Equal(t, `<r:Op soap:encodingStyle="http://www.w3.org/2003/05/soap-encoding"><p`+c.xml+`</p></r:Op>`, bodyOf(envelope(t, api, `{"p":`+c.value+`}`)))
	}
}

func TestEveryFormOfEncodedReplyIsRead(t *testing.T) {
	const entry = `<item><key>k</key><value i:type="x:int">1</value></item>`
	for name, c := range map[string]struct{ partType, accessors, after, want string }{
		"any item name":      {"t:Ints", `<p><a>1</a><enc:int>2</enc:int></p>`, "", `[1,2]`},
		"an empty array":     {"t:Ints", `<p/>`, "", `[]`},
		"a size too large":   {"t:Ints", `<p enc:arrayType="x:int[999999999999]"><a>1</a></p>`, "", `[1]`},
		"an offset":          {"t:Ints", `<p enc:arrayType="x:int[5]" enc:offset="[2]"><a>1</a><a>2</a></p>`, "", `[null,null,1,2,null]`},
		"positions":          {"t:Ints", `<p enc:arrayType="x:int[]"><a enc:position="[2]">1</a><a enc:position="[0]">2</a></p>`, "", `[2,null,1]`},
		"a sparse grid":      {"t:Grid", `<p enc:arrayType="x:int[2, 2]"><a enc:position="[1,0]">1</a></p>`, "", `[[null,null],[1,null]]`},
		"an open first size": {"t:Table", `<p e12:arraySize="* 2"><a>1</a><a>2</a><a>3</a><a>4</a></p>`, "", `[[1,2],[3,4]]`},
		"multiRef": {"t:Ts", `<p href="#a"/>`, `<multiRef id="a" enc:root="0" enc:arrayType="t:T[2]"><item href="#b"/><item href="#b"/></multiRef>
			<multiRef id="b" enc:root="0" i:type="t:T"><n href="#c"/></multiRef><multiRef id="c" i:type="enc:int">7</multiRef>`, `[{"n":7},{"n":7}]`},
		"a cycle through an array": {"t:Ts", `<p href="#a"/>`, `<enc:Array id="a"><item href="#b"/></enc:Array><t:T id="b"><n>1</n><peers href="#a"/></t:T>`,
			`[{"n":1,"peers":[{"n":1,"#cycle":true}]}]`},
		"items without their array": {"t:Words", `<p>a</p><p i:nil="true"/>`, "", `["a",null]`},
		"one such item":             {"t:Ts", `<p href="#a"/>`, `<multiRef id="a" i:type="t:T"><n>1</n></multiRef>`, `[{"n":1}]`},
		"an empty such item":        {"t:Words", `<p i:type="x:string"/>`, "", `[""]`},
		"text for a collection":     {"t:Jagged", `<p><a>1</a></p>`, "", `["1"]`},
		"an unused ID":              {"t:T", `<p id="a"><n id="b">1</n></p>`, "", `{"n":1}`},
		"derived items":             {"t:Ts", `<p enc:arrayType="t:D[1]"><a><n>1</n><d>1</d></a></p>`, "", `[{"xsiType":"D","n":1,"d":true}]`},
		"another return name":       {"x:int", `<return>1</return>`, "", `1`},
		"rpc:result":                {"x:int", `<result xmlns="http://www.w3.org/2003/05/soap-rpc">r:out</result><r:out>1</r:out>`, "", `1`},
		"untyped items":             {"x:anyType", `<p enc:arrayType="x:int[2]"><a>1</a><a i:type="enc:boolean">1</a></p>`, "", `[1,true]`},
		"typed by name":             {"enc:Array", `<p><enc:int>1</enc:int><a>1</a></p>`, "", `[1,"1"]`},
		"a draft's xsi": {"enc:Array", `<p xmlns:i="http://www.w3.org/1999/XMLSchema-instance" xmlns:x="http://www.w3.org/1999/XMLSchema">
			<a i:type="x:int">1</a><a i:null="1"/></p>`, "", `[1,null]`},
		"a map for a struct":          {"t:T", `<p i:type="ap:Map">` + entry + `</p>`, "", `{"k":1}`},
		"PHP's empty map":             {"ap:Map", `<p i:type="enc:Array" enc:arrayType="x:ur-type[0]"/>`, "", `{}`},
		"a key by reference":          {"ap:Map", `<p><item><key href="#k"/><value href="#k"/></item></p>`, `<multiRef id="k" i:type="x:int">1</multiRef>`, `{"1":1}`},
		"a key that repeats":          {"ap:Map", `<p>` + entry + entry + `</p>`, "", `{"k":[1,1]}`},
		"a struct for an inner array": {"t:Jagged", `<p enc:arrayType="x:int[][1]"><a i:type="enc:Struct"><n>1</n></a></p>`, "", `[[{"n":"1"}]]`},
		"items named as a member":     {"t:Ts", `<p enc:arrayType="t:T[1]"><n><n>1</n></n></p>`, "", `[{"n":1}]`},
		"a key that is a struct":      {"ap:Map", `<p><item><key><a>1</a></key><value>v</value></item></p>`, "", `{"item":{"key":{"a":"1"},"value":"v"}}`},
	} {
		response, err := decodeBody(t, imported(t, procedure(c.partType)), `<r:Answer>`+c.accessors+`</r:Answer>`+c.after)
		require.NoError(t, err, name)
		assert.Equal(t, `{"p":`+c.want+`}`, string(response.Result), name)
	}
}

func TestAnArrayThatCannotBeLaidOutIsAnError(t *testing.T) {
	api := imported(t, procedure("t:Ints"))
	for array, want := range map[string]string{
		`"x:int[2000000000]"><a enc:position="[1]">1</a>`:       "would grow",
		`"x:int[]" enc:offset="[99999999999999]"><a>1</a>`:      "would grow",
		`"x:int[99999,99999,99999,99999,99999]">`:               "would grow",
		`"x:int[2000000000,0]">`:                                "would grow",
		`"x:int[2]"><a>1</a><a enc:position="[0]">2</a>`:        "do not fit",
		`"x:int[2]"><a enc:position="[-1]">1</a>`:               "do not fit",
		`"x:int[2,2]"><a enc:position="[0,2]">1</a>`:            "do not fit",
		`"x:int[,]"><a>1</a>`:                                   "do not fit",
		`"x:int[1` + strings.Repeat(",1", 1000) + `]"><a>1</a>`: "do not fit",
	} {
		_, err := decodeBody(t, api, `<r:OpResponse><p enc:arrayType=`+array+`</p></r:OpResponse>`)
		assert.ErrorContains(t, err, want, array)
	}
}

func TestWhatTheEncodingCannotCarryIsRefusedByItsPath(t *testing.T) {
	for partType, c := range map[string]struct{ value, path string }{
		"t:Grid":    {`[[1,2],[3]]`, "p[1]"},
		"t:Words":   {`["a","\u0000"]`, "p[1]"},
		"x:anyType": {`{"a":{"@href":"#b"}}`, "p.a.@href"},
		"ap:Map":    {`{"k":["\u0000"]}`, "p.k[0]"},
		"x:int":     {`null`, "p"},
	} {
		api := imported(t, procedure(partType))
		_, err := soap.NewCodec(api.XMLTypes).NewRequest(t.Context(), &url.URL{}, api.Endpoints[0].SOAP, []byte(`{"p":`+c.value+`}`), nil)
		var problems problem.List
		require.ErrorAs(t, err, &problems, partType)
		assert.Equal(t, c.path, problems[0].Path)
	}
}

func TestAnArraysSchemaChecksItsItems(t *testing.T) {
	for partType, bad := range map[string]string{"t:Ints": `["a"]`, "t:Grid": `[1]`, "t:Ts": `[{}]`, "t:Words": `{"word":["a"]}`, "ap:Map": `[]`, "enc:int": `1.5`} {
		assert.Error(t, compile(t, imported(t, procedure(partType))).Validate(parse(t, `{"p":`+bad+`}`)), partType)
	}
}

func TestEncodedPartsGoInParameterOrder(t *testing.T) {
	api := imported(t, procedure("x:int", `</w:message>`, `<w:part name="q" type="x:int"/></w:message>`, `"P"><w:operation `, `"P"><w:operation parameterOrder="q p" `))
	assert.Contains(t, envelope(t, api, `{"p":1,"q":2}`), `2</q><p `)
	assert.Equal(t, "{urn:rpc}Op", api.Endpoints[0].SOAP.Element)
}

func TestAnArrayTypeCountsWithoutItsPrefix(t *testing.T) {
	assert.Contains(t, envelope(t, imported(t, procedure("t:Ints", "w:arrayType", "arrayType")), `{"p":[1]}`), ":int[1]")
}

func TestAResponseInAMIMEBindingMayBeEncoded(t *testing.T) {
	api := imported(t, procedure("x:anyType", `<w:input>`+encodedBody, `<w:input><s:body/>`, `<w:output>`+encodedBody,
		`<w:output><m:multipartRelated xmlns:m="http://schemas.xmlsoap.org/wsdl/mime/"><m:part>`+encodedBody+`</m:part></m:multipartRelated>`))
	response, err := decodeBody(t, api, `<r:OpResponse><p enc:arrayType="x:int[1]"><a>1</a></p></r:OpResponse>`)
	require.NoError(t, err)
	assert.Equal(t, `{"p":[1]}`, string(response.Result))
}

func TestHeadersAndFaultsMayBeEncoded(t *testing.T) {
	api := imported(t, procedure("x:int", `<w:portType`, `<w:message name="H"><w:part name="h" type="t:Ints"/></w:message><w:portType`,
		`<w:output message="t:M"/>`, `<w:output message="t:M"/><w:fault name="F" message="t:H"/>`,
		`</w:input>`, `<s:header message="t:H" part="h" use="encoded" namespace="urn:h"/></w:input>`,
		`</w:output>`, `</w:output><w:fault name="F"><s:fault name="F" use="encoded"/></w:fault>`))
	assert.Regexp(t, `<soap:Header><ns1:h soap:encodingStyle="[^"]+" xsi:type="ns2:Array" ns2:arrayType="ns\d:int\[1\]"><item xsi:type=`, envelope(t, api, `{"p":1,"h":[2]}`))

	response, err := decodeBody(t, api, `<soap:Fault><faultcode>soap:Client</faultcode><detail><h href="#a"/>
		<hostname xmlns="http://xml.apache.org/axis/">db7</hostname></detail></soap:Fault><multiRef id="a"><item>3</item></multiRef>`)
	require.NoError(t, err)
	assert.Equal(t, `{"h":[3]}`, string(response.Fault.Detail))
}

func TestALiteralMessageKeepsADescriptionsOwnMapAndKnowsTheEncodingsTypes(t *testing.T) {
	const own = `<schema targetNamespace="http://xml.apache.org/xml-soap"><complexType name="Map"><all><element name="size" type="int"/></all></complexType></schema></w:types>`
	literal := []string{encodedBody, `<s:body use="literal" namespace="urn:rpc"/>`, `</w:types>`, own}
	assert.Equal(t, `<r:Op><p><size>1</size></p></r:Op>`, bodyOf(envelope(t, imported(t, procedure("ap:Map", literal...)), `{"p":{"size":1}}`)))
	assert.Equal(t, `<r:Op><p enc:arrayType="x:int[1]"><item>1</item></p></r:Op>`, bodyOf(envelope(t, imported(t, procedure("t:Ints", literal...)), `{"p":[1]}`)))
	assert.Contains(t, envelope(t, imported(t, procedure("ap:Map", `</w:types>`, own)), `{"p":{"size":1}}`), `size</key>`)
}

func TestAnArrayThatCannotBeReadCostsOnlyItsOperations(t *testing.T) {
	for stated, cause := range map[string]string{"t:Gone[]": "Gone is not defined", "x:int[": "arrayType", "x:int" + strings.Repeat("[]", 40): "dimensions"} {
		api, err := wsdl.Import([]byte(procedure("t:Ints", `"x:int[]"`, `"`+stated+`"`)))
		require.NoError(t, err)
		require.Len(t, api.Skipped, 1)
		assert.Contains(t, api.Skipped[0].Reason, cause)
	}
}

func TestAnEncodedValueIsWrittenWithoutAllocating(t *testing.T) {
	api := imported(t, procedure("enc:Array"))
	codec := soap.NewCodec(api.XMLTypes)
	allocations := func(n int) float64 {
		arguments := []byte(`{"p":[` + strings.Repeat(`[1,1.5,"a",true,[]],`, n) + `0]}`)
		return testing.AllocsPerRun(3, func() {
			_, err := codec.NewRequest(t.Context(), &url.URL{}, api.Endpoints[0].SOAP, arguments, nil)
			require.NoError(t, err)
		})
	}
	assert.Less(t, allocations(1000)-allocations(100), 100.0)
}

func TestAMapThatStandsForAStructHasThatStructsAliases(t *testing.T) {
	const reply = `<r:Answer><p i:type="ap:Map"><item><key>tax.id</key><value>1</value></item></p></r:Answer>`
	const taxed = `<schema targetNamespace="urn:a" xmlns:ap="http://xml.apache.org/xml-soap"><complexType name="A"><all>
		<element name="tax.id" type="string"/><element name="m" type="ap:Map"/></all></complexType></schema></w:types>`
	api := imported(t, procedure("a:A", `</w:types>`, taxed, `<w:definitions `, `<w:definitions xmlns:a="urn:a" `))
	for body, want := range map[string]string{
		reply: `{"p":{"tax_id":"1"}}`,
		strings.NewReplacer(`<p `, `<p><m `, `</p>`, `</m></p>`).Replace(reply): `{"p":{"m":{"tax.id":"1"}}}`,
	} {
		response, err := decodeBody(t, api, body)
		require.NoError(t, err)
		assert.Equal(t, want, string(response.Result))
	}
}

func TestAFaultsReasonMayBeAReference(t *testing.T) {
	response, err := decodeBody(t, imported(t, procedure("x:int")),
		`<soap:Fault><faultcode>soap:Server</faultcode><faultstring href="#m"/></soap:Fault><multiRef id="m">Busy</multiRef>`)
	require.NoError(t, err)
	assert.Equal(t, "Busy", response.Fault.Reason)
}
