package wsdl_test

import (
	"fmt"
	"log"

	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl"
)

func ExampleImport() {
	api, err := wsdl.Import([]byte(`
<definitions xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:soap="http://schemas.xmlsoap.org/wsdl/soap/"
    xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:tns="urn:shop" targetNamespace="urn:shop">
  <message name="Cancel"><part name="order" type="xs:string"/></message>
  <portType name="Shop"><operation name="Cancel"><input message="tns:Cancel"/></operation></portType>
  <binding name="Shop" type="tns:Shop">
    <soap:binding style="rpc" transport="http://schemas.xmlsoap.org/soap/http"/>
    <operation name="Cancel"><input><soap:body use="literal" namespace="urn:shop"/></input></operation>
  </binding>
</definitions>`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(api.Endpoints[0].SOAP.Element, string(api.Endpoints[0].Input))
	// Output: {urn:shop}Cancel {"type":"object","properties":{"order":{"type":"string"}},"required":["order"],"additionalProperties":false}
}
