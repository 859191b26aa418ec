package wsdl

import (
	"cmp"
	"encoding/xml"
	"slices"

	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl/internal/dom"
	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl/internal/xsd"
)

// envelopeOf returns what holds the SOAP extensions of a binding's input or output: that
// itself or, in a MIME binding, the part that is the envelope.
func envelopeOf(bound *dom.Node) *dom.Node {
	for part := range bound.First(mimeNamespace, "multipartRelated").All(mimeNamespace, "part") {
		if cmp.Or(part.First(soap11Namespace, "body"), part.First(soap12Namespace, "body")) != nil {
			return part
		}
	}
	return bound
}

// attachedParts returns the parts that a MIME binding has as attachments.
func (r callReader) attachedParts(abstract, bound *dom.Node) (parts []*dom.Node, _ error) {
	for holder := range bound.First(mimeNamespace, "multipartRelated").All(mimeNamespace, "part") {
		// Several are for the media types that one part may have.
		content := cmp.Or(holder.First(mimeNamespace, "content"), holder.First(mimeNamespace, "mimeXml"))
		if content.Get("part") == "" {
			continue
		}
		if abstract.Name.Local == "input" {
			return nil, content.Errorf("the request has a MIME attachment, and those are not sent")
		}
		message, err := r.find("message", abstract, "message")
		if err != nil {
			return nil, err
		}
		part, err := partNamed(message, content.Get("part"), content)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(parts, part) {
			parts = append(parts, part)
		}
	}
	return parts, nil
}

// withAttachments returns a response with a member for each attachment. They stand beside
// the wrapper's children or, if it holds anything else than a plain sequence of those, beside it.
func (r callReader) withAttachments(b *body, parts []*dom.Node) (*body, error) {
	extended := *b.content
	if t := b.content; b.wrapper.Local != "" && (t.Simple != nil || t.Any || isCollection(t) || r.schemas.Derived(t) != nil) {
		extended = xsd.Type{Label: b.wrapper.Local, Complex: true, Content: xsd.Once(xsd.Local(b.wrapper, t))}
		b.wrapper = xml.Name{}
	}
	sequence := &xsd.Particle{Min: 1, Max: 1}
	if extended.Content != nil {
		sequence.Children = []*xsd.Particle{extended.Content}
	}
	// Only a procedure's result is both encoded and without a name.
	extended.Name, extended.Content, extended.Encoded = xml.Name{}, sequence, extended.Encoded && extended.Name.Local == ""
	for _, part := range parts {
		name := xml.Name{Local: part.Get("name")}
		if err := xsd.CheckName(part, name.Local); err != nil {
			return nil, err
		}
		content, _ := r.schemas.Type(part, xsd.SwaRef)
		if declared, err := r.block(part, ""); err == nil && declared.content.Simple != nil &&
			slices.Contains([]string{"base64Binary", "hexBinary"}, declared.content.Simple.Builtin) {
			content = declared.content
		}
		element := xsd.Local(name, content)
		element.Doc = documentation(part)
		sequence.Children, b.attachments = append(sequence.Children, xsd.Once(element)), append(b.attachments, name.Local)
	}
	b.content = &extended
	return b, nil
}
