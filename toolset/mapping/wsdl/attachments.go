package wsdl

import (
	"cmp"
	"encoding/xml"
	"mime"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/source/soap"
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

// An attachment is a part of a message that a MIME binding puts beside the envelope.
type attachment struct {
	part       *dom.Node
	mediaTypes []string
	// binary is its type, if that is one for binary data.
	binary *xsd.Type
}

// attachments returns those of a binding's input or output.
func (r callReader) attachments(abstract, bound *dom.Node) (all []attachment, _ error) {
	for holder := range bound.First(mimeNamespace, "multipartRelated").All(mimeNamespace, "part") {
		content := cmp.Or(holder.First(mimeNamespace, "content"), holder.First(mimeNamespace, "mimeXml"))
		if content.Get("part") == "" {
			continue
		}
		message, err := r.find("message", abstract, "message")
		if err != nil {
			return nil, err
		}
		a := attachment{mediaTypes: mediaTypesOf(holder)}
		a.part, err = partNamed(message, content.Get("part"), content)
		if err = cmp.Or(err, xsd.CheckName(content, content.Get("part"))); err != nil {
			return nil, err
		}
		if b, err := r.block(a.part, ""); err == nil && b.content.Simple != nil && strings.HasSuffix(b.content.Simple.Builtin, "Binary") {
			a.binary = b.content
		}
		if !holds(all, a.part) {
			all = append(all, a)
		}
	}
	return all, nil
}

func holds(attachments []attachment, part *dom.Node) bool {
	return slices.ContainsFunc(attachments, func(a attachment) bool { return a.part == part })
}

func mediaTypesOf(holder *dom.Node) (mediaTypes []string) {
	if holder.First(mimeNamespace, "mimeXml") != nil {
		return []string{"text/xml"}
	}
	for content := range holder.All(mimeNamespace, "content") {
		if mediaType, _, err := mime.ParseMediaType(content.Get("type")); err == nil {
			mediaTypes = append(mediaTypes, mediaType)
		}
	}
	return mediaTypes
}

// uploads gives a request's attachments names that are not taken, and reports each with its schema.
func uploads(attachments []attachment, taken map[string]bool, named func(*member, *schema)) (all []soap.Upload) {
	members := make([]*member, len(attachments))
	for i, a := range attachments {
		members[i] = &member{role: asAttachment, wire: xml.Name{Local: a.part.Get("name")}}
	}
	nameMembers(members, taken)
	for i, a := range attachments {
		text := a.binary == nil && a.mediaTypes != nil && !slices.ContainsFunc(a.mediaTypes, func(t string) bool { return !soap.IsText(t) })
		_, s := builtin("base64Binary")
		if text {
			_, s = builtin("string")
		}
		named(members[i], s.describe(documentation(a.part), "An attachment: "+cmp.Or(strings.Join(a.mediaTypes, ", "), "any file")+"."))
		all = append(all, soap.Upload{Member: members[i].name, Part: members[i].wire.Local, MediaTypes: a.mediaTypes, Text: text})
	}
	return all
}

// withAttachments returns a response with a member for each attachment. They stand beside
// the wrapper's children or, if it holds anything else than a plain sequence of those, beside it.
func (r callReader) withAttachments(b *body, attachments []attachment) *body {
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
	for _, a := range attachments {
		content, _ := r.schemas.Type(a.part, xsd.SwaRef)
		element := xsd.Local(xml.Name{Local: a.part.Get("name")}, cmp.Or(a.binary, content))
		element.Doc = documentation(a.part)
		sequence.Children, b.attached = append(sequence.Children, xsd.Once(element)), append(b.attached, element.Name.Local)
	}
	b.content = &extended
	return b
}
