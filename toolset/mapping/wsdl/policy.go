package wsdl

import (
	"cmp"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/source/soap"
	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl/internal/dom"
)

// These start the names of attributes.
const (
	policy12 = "{http://schemas.xmlsoap.org/ws/2004/09/policy}"
	policy15 = "{http://www.w3.org/ns/ws-policy}"
	utility  = "{http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-utility-1.0.xsd}"
)

// demands are what a service asks of a request, by WS-Policy or by an extension of WSDL.
type demands struct {
	addressing soap.Addressing
	timestamp  bool
	// unmet is one that no request will meet, and unknown a policy that cannot be found.
	unmet, unknown error
}

func (a demands) and(b demands) demands {
	return demands{cmp.Or(a.addressing, b.addressing), a.timestamp || b.timestamp, cmp.Or(a.unmet, b.unmet), cmp.Or(a.unknown, b.unknown)}
}

// policies are those of one description.
type policies struct {
	files *dom.Files
	// named holds them by Name, and by "#" and their ID.
	named map[string]*dom.Node
	added map[*dom.Node]bool
	read  map[*dom.Node]demands
	depth int
}

func newPolicies(files *dom.Files) *policies {
	return &policies{files: files, named: map[string]*dom.Node{}, added: map[*dom.Node]bool{}, read: map[*dom.Node]demands{}}
}

// add takes in a file's policies.
func (p *policies) add(root *dom.Node) {
	if !p.added[root] {
		p.added[root] = true
		p.index(root)
	}
}

func (p *policies) index(n *dom.Node) {
	if n.Name.Local == "Policy" {
		p.named[n.Get("Name")], p.named["#"+cmp.Or(n.Get(utility+"Id"), n.Get("{"+dom.XMLNamespace+"}id"), n.Get("Id"))] = n, n
	}
	for _, child := range n.Children {
		p.index(child)
	}
}

// of returns all that is attached to some elements of WSDL. Any may be nil.
func (p *policies) of(subjects ...*dom.Node) (all demands) {
	for _, subject := range subjects {
		if subject != nil {
			all = all.and(p.demands(subject))
		}
	}
	return all
}

// demands reads an element of WSDL, a policy or a part of one. Of a policy's
// alternatives it takes the first that can be met, and it leaves out what is optional.
func (p *policies) demands(n *dom.Node) (d demands) {
	d, known := p.read[n]
	switch {
	case known || n.Is(policy12+"Optional") || n.Is(policy15+"Optional"):
		return d
	case p.depth > jsontree.MaxDocumentDepth:
		return demands{unknown: n.Errorf("the policies nest more than %d deep, so what they demand is not sent", jsontree.MaxDocumentDepth)}
	}
	p.read[n], p.depth = d, p.depth+1 // A policy may refer to itself.
	defer func() { p.read[n], p.depth = d, p.depth-1 }()

	switch n.Name.Local {
	case "PolicyReference":
		return p.follow(n, n.Get("URI"))
	case "ExactlyOne":
		for i, child := range n.Children {
			if alternative := p.demands(child); i == 0 || d.unmet != nil && alternative.unmet == nil {
				d = alternative
			}
		}
		return d
	case "UsingAddressing", "Addressing":
		d.addressing = addressingVersion(n.Name.Space)
	case "IncludeTimestamp":
		d.timestamp = true
	case "SymmetricBinding", "AsymmetricBinding", "EndorsingSupportingTokens", "SignedEndorsingSupportingTokens",
		"EndorsingEncryptedSupportingTokens", "SignedEndorsingEncryptedSupportingTokens":
		d.unmet = n.Errorf("the policy demands signed or encrypted messages, which are not sent")
	case "NonAnonymousResponses", "Anonymous":
		if n.Name.Local != "Anonymous" || n.Text() == "prohibited" {
			d.unmet = n.Errorf("the service demands an address for replies, and the gateway has none")
		}
	}
	for uri := range strings.FieldsSeq(n.Get(policy12+"PolicyURIs") + " " + n.Get(policy15+"PolicyURIs")) {
		d = d.and(p.follow(n, uri))
	}
	for _, child := range n.Children {
		// An element of WSDL has policies of its own, and BootstrapPolicy is about another exchange.
		if child.Name.Space != wsdlNamespace && child.Name.Local != "BootstrapPolicy" {
			d = d.and(p.demands(child))
		}
	}
	return d
}

// follow reads the policy that a URI refers to, which may be in a file of its own.
func (p *policies) follow(at *dom.Node, uri string) demands {
	location, id, _ := strings.Cut(uri, "#")
	var root *dom.Node
	if location != "" && p.named[uri] == nil {
		if f, err := p.files.Follow(at, location); err == nil {
			root = f.Root
			p.add(root)
		}
	}
	switch {
	case id != "" && p.named["#"+id] != nil:
		return p.demands(p.named["#"+id])
	case location != "" && p.named[uri] != nil:
		return p.demands(p.named[uri])
	case id == "" && root != nil:
		return p.demands(root)
	}
	return demands{unknown: at.Errorf("the policy %.200q is not among the description's files, so what it demands is not sent", uri)}
}
