package soap

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"encoding/xml"
	"errors"
	"mime"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/source"
)

// attachmentsMember holds the attachments for which nothing else in a result stands.
const attachmentsMember = "#attachments"

// verbatim is the kind of text that is written as it is.
const verbatim Kind = "verbatim"

var (
	include = xml.Name{Space: "http://www.w3.org/2004/08/xop/include", Local: "Include"}

	errNoAttachment = errors.New("the response refers to an attachment that is missing")
)

func isHref(a xml.Attr) bool { return a.Name.Local == "href" && a.Name.Space != "xmlns" }

// href returns the URI by which an element says that its content is elsewhere: that of
// MTOM's xop:Include, or its own if it is empty and not nil.
func (n *node) href() (uri string, included bool) {
	if included = len(n.children) == 1 && n.children[0].Name == include; included {
		n = n.children[0]
	}
	if i := slices.IndexFunc(n.Attr, isHref); i >= 0 && (included || len(n.children) == 0 && n.trimmed() == "" && !n.isNil()) {
		uri = strings.Trim(n.Attr[i].Value, whiteSpace)
	}
	return uri, included
}

// place notes the attachments that an envelope's elements stand for.
func (b *bundle) place(envelope *node) {
	envelope.walk(func(n *node) {
		if uri, _ := n.href(); uri != "" && b.find(uri) != nil {
			b.find(uri).placed = true
		}
	})
}

// declare gives a response's element a child for each part of a MIME binding that it does not refer
// to. WS-I has the part's name start its Content-ID; other services go by their order.
func (b *bundle) declare(m *Message, body *node) error {
	if m == nil || m.Attachments == nil {
		return nil
	}
	holder := body
	if m.Wrapper != "" && len(body.children) > 0 {
		holder = cmp.Or(body.child(m.Wrapper.split().Local), body.children[0])
	}
	var unmatched []*node
	take := func(n *node, fits func(*part) bool) bool {
		i := -1
		if b != nil {
			i = slices.IndexFunc(b.attachments, func(p *part) bool { return !p.placed && fits(p) })
		}
		if i >= 0 {
			b.declared[n], b.attachments[i].placed = b.attachments[i], true
		}
		return i >= 0
	}
	for _, name := range m.Attachments {
		n := holder.child(name)
		if n == nil {
			n = &node{StartElement: xml.StartElement{Name: xml.Name{Local: name}}, parent: holder}
			holder.children = append(holder.children, n)
		} else if uri, _ := n.href(); uri != "" || n.isNil() || n.trimmed() != "" || len(n.children) > 0 {
			continue
		}
		if !take(n, func(p *part) bool { return p.isCalled(name) }) {
			unmatched = append(unmatched, n)
		}
	}
	for _, n := range unmatched {
		if !take(n, func(*part) bool { return true }) {
			return errNoAttachment
		}
	}
	return nil
}

func (p *part) isCalled(name string) bool {
	rest, ok := strings.CutPrefix(unescaped(p.id), name)
	return ok && (rest == "" || rest[0] == '=' || rest[0] == '@')
}

// attached returns an element with the attachment that it stands for as its text, and the
// type to read that as. It returns any other element and its type as they are.
func (r *reader) attached(t *Type, n *node) (*Type, *node) {
	var p *part
	uri, included := n.href()
	if uri != "" {
		p = r.bundle.find(uri)
	} else if r.bundle != nil {
		p = r.bundle.declared[n]
	}
	if p == nil {
		lost := uri != "" && t.bare() && t.Value != Any // Its type has no member for the href.
		if _, isCID := cutCID(uri); isCID || included || lost && r.bundle != nil {
			r.fail(errNoAttachment)
		} else if lost || t.bare() && slices.ContainsFunc(n.Attr, func(a xml.Attr) bool { return isHref(a) && r.bundle.find(a.Value) != nil }) {
			t = r.types[string(Any)]
		}
		return t, n
	}
	kind, filled, plain := t.Value, *n, *t
	if included {
		kind = Base64
	} else if !slices.ContainsFunc(t.Attributes, func(a Attribute) bool { return a.Name.split().Local == "href" }) {
		filled.Attr = slices.DeleteFunc(slices.Clone(n.Attr), isHref)
	}
	filled.children, filled.text = nil, r.content(kind, p)
	if !t.bare() {
		plain.Text = cmp.Or(t.Text, untypedText)
	}
	if t.Value != Any || len(filled.data(t)) == 0 {
		plain.Value, plain.List = verbatim, false
	}
	return &plain, &filled
}

// named returns the attachment that a text stands for, or nil. A swaRef must name one.
// Services put the same in other strings, which stay if they name none that is free.
func (r *reader) named(kind Kind, text string) *part {
	_, isCID := cutCID(text)
	switch {
	case kind == SwaRef || kind == Base64 && isCID:
		p := r.bundle.find(text)
		if p == nil && isCID {
			r.fail(errNoAttachment)
		}
		return p
	case isCID && kind != verbatim:
		if p := r.bundle.find(text); p != nil && !p.placed {
			return p
		}
	}
	return nil
}

// content returns an attachment as text of a kind. Unless that is binary, it is the
// attachment's own text if it has one, and else base64.
func (r *reader) content(kind Kind, p *part) []byte {
	if p.written && !r.expand(2*len(p.content)) {
		return nil
	}
	p.written = true
	if kind == Hex {
		return hex.AppendEncode(nil, p.content)
	}
	if kind != Base64 {
		if text := p.text(); text != nil {
			return text
		}
	}
	return base64.StdEncoding.AppendEncode(nil, p.content)
}

// IsText reports whether an attachment of a media type is text in JSON, and not base64.
func IsText(mediaType string) bool {
	major, minor, _ := strings.Cut(mediaType, "/")
	syntax := minor[strings.LastIndexByte(minor, '+')+1:]
	return major == "text" || syntax == "xml" || syntax == "json"
}

// text returns nil unless the part says that it is text, and can be decoded.
func (p *part) text() []byte {
	mediaType, params := parseContentType(p.contentType)
	if !IsText(mediaType) {
		return nil
	}
	_, text := (&source.Reply{Header: http.Header{"Content-Type": {mime.FormatMediaType(mediaType, params)}}, Body: p.content}).Text()
	return text
}

// otherAttachments adds to the result that has been written those that nothing stands for.
func (r *reader) otherAttachments() {
	others := slices.DeleteFunc(slices.Clone(r.bundle.attachments), func(p *part) bool { return p.placed || p.written })
	if len(others) == 0 || r.err != nil {
		return
	}
	if string(r.out) == "null" {
		r.out = []byte("{}")
	} else if r.out[0] != '{' {
		r.out = slices.Concat([]byte(`{"`+untypedText+`":`), r.out, []byte("}"))
	}
	r.addMember(attachmentsMember)
	r.array(len(others), func(i int) {
		p, form := others[i], "base64"
		if p.text() != nil {
			form = "text"
		}
		r.out = append(r.out, `{"contentId":`...)
		r.quote(p.id)
		r.out = append(r.out, `,"contentType":`...)
		r.quote(cmp.Or(p.contentType, "application/octet-stream"))
		r.out = append(r.out, `,"`+form+`":`...)
		r.quote(string(r.content(String, p)))
		r.out = append(r.out, '}')
	})
	r.out = append(r.out, '}')
}
