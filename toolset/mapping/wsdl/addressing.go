package wsdl

import (
	"cmp"
	"strings"

	"github.com/mcpgov/mcpgov/internal/source/soap"
	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl/internal/dom"
)

// addressingVersion returns the version of WS-Addressing that an assertion asks for, by its
// namespace. Each version has had several.
func addressingVersion(space string) soap.Addressing {
	if strings.HasPrefix(space, "http://schemas.xmlsoap.org/ws/2004/") {
		return soap.Addressing2004
	}
	return soap.Addressing10
}

// address gives a call its action under WS-Addressing, if a policy or a declared header asks for that.
func (c *call) address(op *operation) {
	for _, header := range c.headers {
		c.demands.addressing = cmp.Or(c.demands.addressing, soap.Routing(soap.Name(dom.Expanded(header.element.Name))))
	}
	if c.demands.addressing != "" {
		c.action = addressingAction(op, c.action, c.demands.addressing)
	}
}

// addressingAction returns the action of an operation's request: the one that its
// input states, or else its soapAction, or else one made of its names.
func addressingAction(op *operation, soapAction string, version soap.Addressing) string {
	input := op.abstract.First(wsdlNamespace, "input")
	for _, space := range []string{
		"http://www.w3.org/2007/05/addressing/metadata", "http://www.w3.org/2007/02/addressing/metadata",
		"http://www.w3.org/2006/05/addressing/wsdl", "http://www.w3.org/2006/02/addressing/wsdl",
		string(soap.Addressing10), string(soap.Addressing2004),
	} {
		if stated := input.Get("{" + space + "}Action"); stated != "" {
			return stated
		}
	}
	space, delimiter, name := targetNamespace(op.abstract), "/", op.abstract.Get("name")
	if version == soap.Addressing10 && strings.HasPrefix(strings.ToLower(space), "urn:") {
		delimiter = ":"
	} else {
		space = strings.TrimSuffix(space, "/")
	}
	if op.abstract.First(wsdlNamespace, "output") != nil {
		name += "Request"
	}
	return cmp.Or(soapAction, space+delimiter+op.portType+delimiter+cmp.Or(input.Get("name"), name))
}
