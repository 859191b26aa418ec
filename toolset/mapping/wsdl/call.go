package wsdl

import (
	"cmp"
	"encoding/xml"
	"slices"
	"strings"
	"unicode"

	"github.com/mcpgov/mcpgov/internal/source/soap"
	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl/internal/dom"
	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl/internal/xsd"
)

// A call is the XML that an operation exchanges. All its types have passed [xsd.Set.Check].
type call struct {
	action, doc     string
	request         *body
	response        *body
	headers, faults []block
	responseHeaders []block
	demands         demands
	encoding        soap.Encoding
	flags           []string
}

// A body is the content of an envelope's Body: one wrapper of a type, or else
// what the type itself holds.
type body struct {
	wrapper xml.Name
	doc     string
	content *xsd.Type
	// uploads are a request's attachments. A response's are the elements of content that attached names.
	uploads  []attachment
	attached []string
}

// A block is an element of a header or of a fault's detail.
type block struct {
	element *xsd.Element
	content *xsd.Type
}

// A callReader reads one operation.
type callReader struct {
	*description
	// schemas are the description's, as a literal or an encoded message reads them.
	schemas                     *xsd.Set
	name, style, parameterOrder string
	// soap is the namespace of the binding's SOAP extensions.
	soap string
}

func (d *description) readCall(op *operation) (*call, error) {
	if op.err != nil {
		return nil, op.err
	}
	concrete := op.binding.concrete(op.abstract)
	input, output := op.abstract.First(wsdlNamespace, "input"), op.abstract.First(wsdlNamespace, "output")
	switch {
	case !op.binding.overHTTP():
		return nil, op.binding.soap.Errorf("the transport %.100q is not HTTP", op.binding.soap.Get("transport"))
	case concrete == nil:
		return nil, op.binding.soap.Errorf("the binding lacks this operation")
	case input == nil || output != nil && slices.Index(op.abstract.Children, output) < slices.Index(op.abstract.Children, input):
		return nil, op.abstract.Errorf("the service starts this exchange, so it cannot be called")
	}
	r := callReader{
		description: d, schemas: d.schemas, soap: op.binding.soap.Name.Space,
		name: op.abstract.Get("name"), parameterOrder: op.abstract.Get("parameterOrder"),
	}
	extension := concrete.First(r.soap, "operation")
	r.style = cmp.Or(extension.Get("style"), op.binding.soap.Get("style"), "document")
	c := &call{action: extension.Get("soapAction"), doc: cmp.Or(documentation(op.abstract), documentation(concrete))}
	bound := concrete.First(wsdlNamespace, "input")
	c.demands = op.binding.demands.and(d.policies.of(concrete, bound, op.abstract, input))
	if r.style != "document" && r.style != "rpc" {
		return nil, concrete.Errorf(`the style %.40q is neither "document" nor "rpc"`, r.style)
	}

	var err error
	if c.encoding, err = r.encoding(concrete); err != nil {
		return nil, err
	}
	if c.request, err = r.body(input, bound, r.name); err != nil {
		return nil, err
	}
	if output != nil {
		answer := concrete.First(wsdlNamespace, "output")
		if c.response, err = r.body(output, answer, r.name+"Response"); err != nil {
			return nil, err
		}
		c.responseHeaders = r.headers(c, answer)
	}
	c.headers = r.headers(c, bound)
	if c.address(op); strings.ContainsFunc(c.action, unicode.IsControl) {
		return nil, concrete.Errorf("the action holds a control character")
	}
	r.using(concrete.First(wsdlNamespace, "fault").First(r.soap, "fault")).faults(c, op.abstract)
	if err := cmp.Or(c.demands.unmet, c.demands.unknown); err != nil {
		c.flags = append(c.flags, err.Error())
	}
	return c, nil
}

// body reads an input or an output. bound is the binding's counterpart of
// abstract, and accessor names the wrapper in rpc style.
func (r callReader) body(abstract, bound *dom.Node, accessor string) (*body, error) {
	attached, err := r.attachments(abstract, bound)
	if err != nil {
		return nil, err
	}
	parts, err := r.bodyParts(abstract, envelopeOf(bound))
	if err != nil {
		return nil, err
	}
	parts = slices.DeleteFunc(parts, func(part *dom.Node) bool { return holds(attached, part) })
	extension := envelopeOf(bound).First(r.soap, "body")
	b, err := r.bodyOf(parts, abstract, extension, accessor)
	switch {
	case err != nil || attached == nil:
		return b, err
	case abstract.Name.Local != "input":
		return r.withAttachments(b, attached), nil
	case isEncoded(extension):
		return nil, extension.Errorf("the request is encoded and has MIME attachments, which only a literal one can have")
	}
	b.uploads = attached
	return b, nil
}

// bodyOf returns the body that holds some parts, as a soap:body binds them.
func (r callReader) bodyOf(parts []*dom.Node, abstract, extension *dom.Node, accessor string) (*body, error) {
	r, encoded, isRequest := r.using(extension), isEncoded(extension), abstract.Name.Local == "input"
	if encoded && isRequest {
		inParameterOrder(parts, r.parameterOrder)
	}
	b := &body{content: &xsd.Type{Label: accessor, Complex: true, Encoded: encoded}}
	if r.style == "rpc" {
		b.wrapper = xml.Name{Space: cmp.Or(extension.Get("namespace"), targetNamespace(abstract)), Local: accessor}
		if err := xsd.CheckName(abstract, accessor); err != nil {
			return nil, err
		}
	}
	var sequence []*xsd.Particle
	for _, part := range parts {
		only, err := r.block(part, "")
		if err != nil {
			return nil, err
		}
		byType := part.Get("element") == ""
		if byType && encoded {
			only.element.Nillable = !isRequest || takesNull(only.content)
		}
		switch sole := r.style == "document" && len(parts) == 1; {
		case sole && byType && !encoded && only.content.Complex && !isCollection(only.content) && only.content.Simple == nil && !only.content.Abstract:
			return &body{content: only.content}, nil
		case sole && !only.element.Abstract:
			return &body{wrapper: only.element.Name, doc: only.element.Doc, content: only.content}, nil
		case !only.element.Abstract:
			sequence = append(sequence, xsd.Once(only.element))
		default:
			substitutes, err := r.schemas.Reference(part, only.element.Name)
			if substitutes == nil {
				return nil, cmp.Or(err, part.Errorf("the part's element is abstract, and none substitutes for it"))
			}
			sequence = append(sequence, substitutes)
		}
	}
	if sequence != nil {
		b.content.Content = &xsd.Particle{Min: 1, Max: 1, Children: sequence}
	}
	return b, r.schemas.Check(b.content)
}

// bodyParts returns the parts that the binding lists or, if it lists none, all
// that are not headers.
func (r callReader) bodyParts(abstract, bound *dom.Node) ([]*dom.Node, error) {
	message, err := r.find("message", abstract, "message")
	if err != nil {
		return nil, err
	}
	inHeader := map[string]bool{}
	for header := range bound.All(r.soap, "header") {
		if from, _ := r.find("message", header, "message"); from == message {
			inHeader[header.Get("part")] = true
		}
	}
	all, err := partsOf(message)
	extension := bound.First(r.soap, "body")
	list, listed := extension.Lookup("parts")
	if err != nil || !listed {
		return slices.DeleteFunc(all, func(part *dom.Node) bool { return inHeader[part.Get("name")] }), err
	}
	wanted := map[*dom.Node]bool{}
	for name := range strings.FieldsSeq(list) {
		part, err := partNamed(message, name, extension)
		if err != nil {
			return nil, err
		}
		wanted[part] = true
	}
	return slices.DeleteFunc(all, func(part *dom.Node) bool { return !wanted[part] }), nil
}

func partsOf(message *dom.Node) ([]*dom.Node, error) {
	const mostParts = 1000
	if len(message.Children) > mostParts {
		return nil, message.Errorf("the message has more than %d parts", mostParts)
	}
	return slices.Collect(message.All(wsdlNamespace, "part")), nil
}

func partNamed(message *dom.Node, name string, at *dom.Node) (*dom.Node, error) {
	parts, err := partsOf(message)
	if i := slices.IndexFunc(parts, func(part *dom.Node) bool { return part.Get("name") == name }); i >= 0 {
		return parts[i], nil
	}
	return nil, cmp.Or(err, at.Errorf("the message %.100s has no part %.100q", message.Get("name"), name))
}

// block reads a part. One that has a type is an element of the part's name, in a namespace.
func (r callReader) block(part *dom.Node, namespace string) (b block, err error) {
	reference := cmp.Or(part.Get("element"), part.Get("type"))
	if reference == "" {
		return b, part.Errorf("the part has neither an element nor a type")
	}
	name, err := part.Resolve(reference)
	if err != nil {
		return b, err
	}
	if part.Get("element") == "" {
		b.content, err = r.schemas.Type(part, name)
		b.element = xsd.Local(xml.Name{Space: namespace, Local: part.Get("name")}, b.content)
		b.element.Doc = documentation(part)
		err = cmp.Or(err, xsd.CheckName(part, part.Get("name")))
	} else if b.element, err = r.schemas.Element(part, name); err == nil {
		b.content, err = b.element.Type()
	}
	if err != nil {
		return b, err
	}
	return b, r.schemas.Check(b.content)
}

// headers are optional, so one that cannot be read is only flagged.
func (r callReader) headers(c *call, bound *dom.Node) (blocks []block) {
	seen := map[xml.Name]bool{}
	for header := range envelopeOf(bound).All(r.soap, "header") {
		if b, err := r.header(header); err != nil {
			c.flags = append(c.flags, "a header is left out: "+err.Error())
		} else if !seen[b.element.Name] {
			seen[b.element.Name], blocks = true, append(blocks, b)
		}
	}
	return blocks
}

func (r callReader) header(header *dom.Node) (block, error) {
	message, err := r.find("message", header, "message")
	if err != nil {
		return block{}, err
	}
	part, err := partNamed(message, header.Get("part"), header)
	if err != nil {
		return block{}, err
	}
	return r.using(header).block(part, header.Get("namespace"))
}

// faults leaves out one that cannot be read, whose detail is then decoded without its types.
func (r callReader) faults(c *call, abstract *dom.Node) {
	seen := map[xml.Name]bool{}
	for fault := range abstract.All(wsdlNamespace, "fault") {
		message, _ := r.find("message", fault, "message")
		if part := message.First(wsdlNamespace, "part"); part != nil {
			if b, err := r.block(part, ""); err == nil && !seen[b.element.Name] {
				seen[b.element.Name], c.faults = true, append(c.faults, b)
			}
		}
	}
}
