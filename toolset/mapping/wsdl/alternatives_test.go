package wsdl_test

import (
	"encoding/json"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/source/soap"
	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl"
)

// definitionOfT imports a service whose request has the type T, and returns the schemas of T and of the input.
func definitionOfT(t *testing.T, declaration string) (definition, input string) {
	t.Helper()
	api, err := wsdl.Import([]byte(`<definitions xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:s="http://schemas.xmlsoap.org/wsdl/soap/"
		xmlns:t="urn:t" targetNamespace="urn:t">
		<types><schema xmlns="http://www.w3.org/2001/XMLSchema" targetNamespace="urn:t">` + declaration + `
			<element name="op"><complexType>
				<choice maxOccurs="2"><element name="x" type="t:T"/><element name="y" type="int"/></choice>
			</complexType></element>
		</schema></types>
		<message name="m"><part name="p" element="t:op"/></message>
		<portType name="p"><operation name="op"><input message="t:m"/></operation></portType>
		<binding name="b" type="t:p"><s:binding transport="http://schemas.xmlsoap.org/soap/http"/>
			<operation name="op"><input><s:body use="literal"/></input></operation></binding>
	</definitions>`))
	require.NoError(t, err)
	require.Len(t, api.Endpoints, 1)
	return string(api.Definitions["T"]), string(api.Endpoints[0].Input)
}

func TestARequiredChoiceThatRepeatsAsksForAtLeastOneMember(t *testing.T) {
	const a, b = `<element name="a" type="int"/>`, `<element name="b" type="int"/>`
	for content, asks := range map[string]bool{
		`<choice maxOccurs="unbounded">` + a + b + `</choice>`:                                 true,
		`<sequence maxOccurs="2"><choice>` + a + b + `</choice></sequence>`:                    true,
		`<choice minOccurs="0" maxOccurs="2">` + a + b + `</choice>`:                           false,
		`<choice maxOccurs="2">` + a + `<element name="b" type="int" minOccurs="0"/></choice>`: false,
		`<choice maxOccurs="2">` + a + b + `<any namespace="##other"/></choice>`:               false,
	} {
		definition, input := definitionOfT(t, `<complexType name="T">`+content+`</complexType>`)
		assert.NotContains(t, input, "anyOf", "the root stays plain")
		var got struct {
			AnyOf      json.RawMessage
			Properties map[string]struct{ MinItems int }
		}
		require.NoError(t, json.Unmarshal([]byte(definition), &got))
		if asks {
			assert.JSONEq(t, `[{"required":["a"]},{"required":["b"]}]`, string(got.AnyOf), content)
			assert.Equal(t, 1, got.Properties["a"].MinItems, content)
		} else {
			assert.Empty(t, got.AnyOf, content)
			assert.Zero(t, got.Properties["a"].MinItems, content)
		}
	}
}

func TestAWildcardThatMustBeFilledSaysSo(t *testing.T) {
	const a, other = `<element name="a" type="int"/>`, `<any namespace="##other"/>`
	for content, says := range map[string]bool{
		`<sequence>` + a + other + `</sequence>`:                                true,
		`<choice>` + other + `<any namespace="##targetNamespace"/></choice>`:    true,
		`<choice>` + a + other + `</choice>`:                                    false,
		`<sequence><any minOccurs="0"/></sequence>`:                             false,
		`<sequence><sequence minOccurs="0">` + other + `</sequence></sequence>`: false,
		`<sequence>` + a + `</sequence>`:                                        false,
	} {
		definition, _ := definitionOfT(t, `<complexType name="T">`+content+`</complexType>`)
		assert.Equal(t, says, strings.Contains(definition, "At least one such member is required."), content)
	}
}

func TestAnUnsignedMemberOfAUnionTakesNoSign(t *testing.T) {
	definition, _ := definitionOfT(t, `<simpleType name="T"><union memberTypes="unsignedShort date"/></simpleType>`)
	assert.Contains(t, definition, `"pattern":"^\\d+$"`)
	assert.Contains(t, definition, "From 0 to 65535.")
}

func TestASchemaSaysWhichMembersAChoiceTakesTogether(t *testing.T) {
	const a, b, c = `<element name="a" type="int"/>`, `<element name="b" type="int"/>`, `<element name="c" type="int"/>`
	for content, values := range map[string]map[string]bool{
		`<choice minOccurs="0">` + a + b + c + `</choice>`: {`{}`: true, `{"b":1}`: true, `{"a":1,"c":1}`: false},
		`<choice minOccurs="2" maxOccurs="2">` + a + b + c + `</choice>`: {
			`{"a":[1,2]}`: true, `{"a":[1],"c":[1]}`: true, `{"a":[1]}`: false, `{"a":[1,2],"b":[1]}`: false, `{"a":[1],"b":[1],"c":[1]}`: false,
		},
		`<choice maxOccurs="2">` + a + b + `</choice>`: {`{"a":[1]}`: true, `{"a":[1],"b":[1]}`: true, `{"a":[1,2],"b":[1]}`: false},
		`<choice><sequence>` + a + `<choice>` + a + b + c + `</choice></sequence>` + b + `</choice>`: {
			`{"a":[1,2]}`: true, `{"a":[1],"c":1}`: true, `{"b":1}`: true, `{"a":[],"b":1}`: true,
			`{}`: false, `{"a":[1]}`: false, `{"c":1}`: false, `{"a":[1,2],"b":1}`: false, `{"a":[1],"b":1,"c":1}`: false,
		},
	} {
		api := imported(t, service(`<all><element name="x" type="t:X"/></all>`, `<complexType name="X">`+content+`</complexType>`))
		for value, valid := range values {
			arguments := `{"x":` + value + `}`
			assert.Equal(t, valid, compile(t, api).Validate(parse(t, arguments)) == nil, "the schema: %s %s", content, value)
			_, err := soap.NewCodec(api.XMLTypes).NewRequest(t.Context(), &url.URL{}, api.Endpoints[0].SOAP, []byte(arguments), nil)
			assert.Equal(t, valid, err == nil, "the codec: %s %s", content, value)
		}
	}
}
