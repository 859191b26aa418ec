package wsdl

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/internal/alias"
	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl/internal/dom"
)

// An operation is one of a port type's, with the binding that is used for it.
type operation struct {
	key, portType string
	abstract      *dom.Node
	binding       *binding
	// err is why it has no binding.
	err error
}

func (op *operation) note(reason string) mapping.Note {
	return mapping.Note{Key: op.key, Reason: reason, Position: op.abstract.Position()}
}

// A binding is a SOAP binding of a port type.
type binding struct {
	// soap is its soap:binding, whose namespace tells the version.
	soap       *dom.Node
	operations map[string][]*dom.Node
	// demands are those of the binding, its port type, and its ports with their services.
	demands demands
	// drawbacks has a bit for each reason to use another binding, the weightiest highest.
	drawbacks int
}

func (b *binding) version() string {
	if b.soap.Name.Space == soap12Namespace {
		return "1.2"
	}
	return "1.1"
}

func (b *binding) overHTTP() bool {
	transport := strings.ToLower(strings.TrimSuffix(b.soap.Get("transport"), "/"))
	return transport == "" || strings.HasSuffix(transport, "/http") || strings.HasSuffix(transport, "/https")
}

// readBinding returns nil for a binding that is not to SOAP.
func readBinding(n *dom.Node, served bool, asked demands) *binding {
	soap := cmp.Or(n.First(soap11Namespace, "binding"), n.First(soap12Namespace, "binding"))
	if soap == nil {
		return nil
	}
	b := &binding{soap: soap, operations: map[string][]*dom.Node{}, demands: asked}
	literal := false
	for op := range n.All(wsdlNamespace, "operation") {
		b.operations[op.Get("name")] = append(b.operations[op.Get("name")], op)
		literal = literal || envelopeOf(op.First(wsdlNamespace, "input")).First(soap.Name.Space, "body").Get("use") != "encoded"
	}
	for _, drawback := range []bool{!b.overHTTP(), !literal, !served, asked.unmet != nil, asked.addressing != "", b.version() != "1.1"} {
		if b.drawbacks <<= 1; drawback {
			b.drawbacks++
		}
	}
	return b
}

// concrete returns the binding's part of an operation, or nil. Overloaded
// operations differ in the names of their inputs.
func (b *binding) concrete(abstract *dom.Node) *dom.Node {
	candidates := b.operations[abstract.Get("name")]
	if len(candidates) == 1 {
		return candidates[0]
	}
	const mostOverloads = 100
	for _, candidate := range candidates[:min(len(candidates), mostOverloads)] {
		if inputName(candidate) == inputName(abstract) {
			return candidate
		}
	}
	return nil
}

func inputName(op *dom.Node) string { return op.First(wsdlNamespace, "input").Get("name") }

// operations lists every operation but those that are bound only to plain HTTP.
func (d *description) operations() ([]*operation, error) {
	served := map[*dom.Node]demands{}
	for _, service := range d.listed["service"] {
		for port := range service.All(wsdlNamespace, "port") {
			if n, err := d.find("binding", port, "binding"); err == nil {
				served[n] = served[n].and(d.policies.of(port, service))
			}
		}
	}
	var all []*operation
	add := func(owner *dom.Node, b *binding, err error) {
		for n := range owner.All(wsdlNamespace, "operation") {
			all = append(all, &operation{portType: owner.Get("name"), abstract: n, binding: b, err: err})
		}
	}
	// A port type that has bindings, but none to SOAP, maps to nil.
	chosen, undefined := map[*dom.Node]*binding{}, map[string]bool{}
	for _, n := range d.listed["binding"] {
		portType, err := d.find("portType", n, "type")
		ofPorts, hasPort := served[n]
		b := readBinding(n, hasPort, d.policies.of(n, portType).and(ofPorts))
		switch best := chosen[portType]; {
		case err != nil && b != nil && !undefined[n.Get("type")]:
			undefined[n.Get("type")] = true
			add(n, nil, err)
		case best == nil || b != nil && b.drawbacks < best.drawbacks:
			chosen[portType] = b
		}
	}
	for _, portType := range d.listed["portType"] {
		if b, bound := chosen[portType]; b != nil {
			add(portType, b, nil)
		} else if !bound {
			add(portType, nil, d.withCause(portType.Errorf("the port type has no binding: use the WSDL file that binds it to SOAP")))
		}
	}
	switch {
	case len(all) == 0:
		return nil, d.withCause(errNoOperations)
	case len(all) > maxOperations:
		return nil, fmt.Errorf("the description has more than %d operations", maxOperations)
	}
	assignKeys(all)
	return all, nil
}

// assignKeys gives each operation the first of its possible keys that no other
// wants, so that a key does not depend on the order of the description.
func assignKeys(all []*operation) {
	pending, taken := slices.Clone(all), map[string]bool{}
	name := func(op *operation) string { return op.abstract.Get("name") }
	qualified := func(op *operation) string { return op.portType + "." + name(op) }
	for _, propose := range []func(*operation) string{
		name,
		qualified,
		func(op *operation) string {
			return qualified(op) + "." + cmp.Or(inputName(op.abstract), alias.Digest(targetNamespace(op.abstract)))
		},
	} {
		wanted := map[string]int{}
		for _, op := range pending {
			wanted[propose(op)]++
		}
		pending = slices.DeleteFunc(pending, func(op *operation) bool {
			if key := propose(op); wanted[key] == 1 && !taken[key] && key != "" {
				op.key, taken[key] = key, true
			}
			return op.key != ""
		})
	}
	for i, op := range pending {
		op.key = qualified(op) + " #" + strconv.Itoa(i+1)
	}
}
