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

func TestGroupsThatDoubleAreNotExpanded(t *testing.T) {
	var groups strings.Builder
	groups.WriteString(`<group name="G0"><sequence><element name="a"/></sequence></group>`)
	for i := range 60 {
		fmt.Fprintf(&groups, `<group name="G%d"><sequence><group ref="t:G%d"/><group ref="t:G%[2]d"/></sequence></group>`, i+1, i)
	}
	api, err := wsdl.Import([]byte(service(`<group ref="t:G60"/>`, groups.String())))
	require.NoError(t, err)
	require.Len(t, api.Skipped, 1)
	assert.Contains(t, api.Skipped[0].Reason, "more than 10000 parts")
}

func TestAnIncludedFileTakesTheNamespaceAndIsKeptAsUTF8(t *testing.T) {
	api, err := wsdl.ImportFS(fstest.MapFS{
		"api/main.wsdl": {Data: []byte(service(`<attribute name="a" type="t:A"/>`, `<include schemaLocation="../x.xsd"/>`))},
		"x.xsd": {Data: []byte(`<?xml version="1.0" encoding="ISO-8859-1"?><x:schema xmlns:x="http://www.w3.org/2001/XMLSchema">
<x:simpleType name="A"><x:restriction base="B"/></x:simpleType>
<x:simpleType name="B"><x:restriction base="x:string"><x:enumeration value="caf` + "\xe9" + `"/></x:restriction></x:simpleType></x:schema>`)},
	}, "api/main.wsdl")
	require.NoError(t, err)
	assert.JSONEq(t, `{"type":"string","enum":["café"]}`, string(api.Definitions["A"]))
	assert.Contains(t, api.Source.Files["../x.xsd"], `encoding="UTF-8"`)
}

func TestSOAP11IsChosenOverAnEarlier12(t *testing.T) {
	api, err := wsdl.Import([]byte(strings.Replace(service("", ""), "<w:binding", `<w:binding name="C" type="t:P" xmlns:s="http://schemas.xmlsoap.org/wsdl/soap12/">
<s:binding/><w:operation name="Op"><s:operation soapAction="twelve"/></w:operation></w:binding><w:binding`, 1)))
	require.NoError(t, err)
	require.Len(t, api.Endpoints, 1)
	assert.Equal(t, "1.1", api.Endpoints[0].SOAP.Version)
	assert.Empty(t, api.Endpoints[0].SOAP.Action)
}
