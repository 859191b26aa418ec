package wsdl

import (
	"cmp"
	"slices"

	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl/internal/dom"
)

const (
	utilityID = "{http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-utility-1.0.xsd}Id"
	required  = "{" + wsdlNamespace + "}required"
)

// addressingPolicies returns the references, such as "#Orders_policy", to the
// policies that demand WS-Addressing.
func (d *description) addressingPolicies() map[string]bool {
	references := map[string]bool{}
	for root := range d.added {
		for _, n := range root.Children {
			if n.Name.Local == "Policy" && demandsAddressing(n) {
				references["#"+cmp.Or(n.Get(utilityID), n.Get("{"+dom.XMLNamespace+"}id"))] = true
			}
		}
	}
	return references
}

func demandsAddressing(policy *dom.Node) bool {
	return slices.ContainsFunc(policy.Children, func(n *dom.Node) bool {
		asserts := n.Name.Local == "UsingAddressing" || n.Name.Local == "Addressing"
		return asserts && !n.Is("{"+policy.Name.Space+"}Optional") || !asserts && demandsAddressing(n)
	})
}

func needsAddressing(binding *dom.Node, policies map[string]bool) bool {
	return slices.ContainsFunc(binding.Children, func(n *dom.Node) bool {
		switch n.Name.Local {
		case "UsingAddressing":
			return n.Is(required)
		case "PolicyReference":
			return policies[n.Get("URI")]
		case "Policy":
			return demandsAddressing(n)
		}
		return false
	})
}
