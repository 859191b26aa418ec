package wsdl

import (
	"cmp"
	"encoding/xml"
	"fmt"

	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl/internal/dom"
	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl/internal/xsd"
)

const (
	wsdlNamespace   = "http://schemas.xmlsoap.org/wsdl/"
	wsdl2Namespace  = "http://www.w3.org/ns/wsdl"
	soap11Namespace = "http://schemas.xmlsoap.org/wsdl/soap/"
	soap12Namespace = "http://schemas.xmlsoap.org/wsdl/soap12/"
	mimeNamespace   = "http://schemas.xmlsoap.org/wsdl/mime/"
)

// A description is a WSDL document with all that it imports.
type description struct {
	root     *dom.Node
	files    *dom.Files
	schemas  *xsd.Set
	policies *policies
	added    map[*dom.Node]bool

	// named holds messages, port types, bindings and services, and listed the same in order.
	named  map[symbol]*dom.Node
	listed map[string][]*dom.Node
	// importErr is the error of the first wsdl:import that failed.
	importErr error
}

type symbol struct {
	kind string
	name xml.Name
}

func readDescription(files *dom.Files, root *dom.Node) (*description, error) {
	if err := checkRoot(root); err != nil {
		return nil, err
	}
	d := &description{
		root: root, files: files, schemas: xsd.NewSet(files), policies: newPolicies(files),
		added: map[*dom.Node]bool{}, named: map[symbol]*dom.Node{}, listed: map[string][]*dom.Node{},
	}
	d.add(root)
	return d, d.schemas.Err()
}

func checkRoot(root *dom.Node) error {
	switch {
	case root.Name == xml.Name{Space: wsdlNamespace, Local: "definitions"}:
		return nil
	case root.Name.Space == wsdl2Namespace:
		return root.Errorf("this is WSDL 2.0, which is not supported: use the service's WSDL 1.1 description")
	case root.Name.Space == xsd.Namespace:
		return root.Errorf("this is an XML Schema, which has no operations: use the WSDL file that imports it")
	case root.Name.Local == "Envelope":
		return root.Errorf("this is a SOAP message: use the service's WSDL description")
	}
	return root.Errorf("this is not a WSDL 1.1 description: its root is %.200s, and not {%s}definitions", dom.Expanded(root.Name), wsdlNamespace)
}

func (d *description) add(root *dom.Node) {
	if d.added[root] {
		return
	}
	d.added[root] = true
	d.policies.add(root)
	for _, n := range root.Children {
		if n.Name.Space != wsdlNamespace {
			continue
		}
		switch kind := n.Name.Local; kind {
		case "import":
			if err := d.follow(n); err != nil {
				d.importErr = cmp.Or(d.importErr, err)
				d.schemas.Unread(n.Get("namespace"), err)
			}
		case "types":
			d.addSchemas(n)
		default:
			if s := (symbol{kind, xml.Name{Space: targetNamespace(n), Local: n.Get("name")}}); d.named[s] == nil {
				d.named[s], d.listed[kind] = n, append(d.listed[kind], n)
			}
		}
	}
}

func (d *description) addSchemas(types *dom.Node) {
	for _, n := range types.Children {
		if n.Name == (xml.Name{Space: xsd.Namespace, Local: "schema"}) {
			d.schemas.Add(n)
		} else if n.Name.Local == "schema" {
			d.schemas.Unread(n.Get("targetNamespace"), n.Errorf("this schema is in a draft of XML Schema or another language; its namespace must be %s", xsd.Namespace))
		}
	}
}

func (d *description) follow(reference *dom.Node) error {
	f, err := d.files.Follow(reference, reference.Get("location"))
	if err != nil {
		return err
	}
	if f.Root.Name == (xml.Name{Space: xsd.Namespace, Local: "schema"}) {
		d.schemas.Add(f.Root)
		return nil
	}
	if err := checkRoot(f.Root); err != nil {
		return err
	}
	d.add(f.Root)
	return nil
}

// find returns the message, port type or binding that an attribute names.
func (d *description) find(kind string, at *dom.Node, attribute string) (*dom.Node, error) {
	name, err := at.Resolve(at.Get(attribute))
	if err != nil {
		return nil, err
	}
	if n := d.named[symbol{kind, name}]; n != nil {
		return n, nil
	}
	return nil, d.withCause(at.Errorf("the %s %.300s is not defined", kind, dom.Expanded(name)))
}

// withCause adds the likely cause to an error about something that is missing.
func (d *description) withCause(missing error) error {
	if d.importErr != nil {
		return fmt.Errorf("%w: %w", missing, d.importErr)
	}
	return missing
}

func (d *description) title() string {
	if services := d.listed["service"]; len(services) > 0 {
		return services[0].Get("name")
	}
	return d.root.Get("name")
}

func targetNamespace(n *dom.Node) string { return n.File.Root.Get("targetNamespace") }

func documentation(n *dom.Node) string { return n.First(wsdlNamespace, "documentation").Text() }
