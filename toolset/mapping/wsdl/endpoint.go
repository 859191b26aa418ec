package wsdl

import (
	"cmp"
	"encoding/xml"
	"maps"

	"github.com/mcpgov/mcpgov/internal/source/soap"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl/internal/dom"
	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl/internal/xsd"
)

const bodyArgument = "body"

func (ts *types) endpoint(op *operation, c *call) mapping.Endpoint {
	e := mapping.Endpoint{Key: op.key, Description: cmp.Or(c.doc, c.request.doc, c.request.content.Doc)}
	e.Hints.Destructive = true // A description does not say what an operation changes.
	e.SOAP = &mapping.SOAP{Version: op.binding.version(), Action: c.action, Element: dom.Expanded(c.request.firstElement())}
	layout := soap.Layout{Request: ts.message(c.request), Encoding: c.encoding, Addressing: c.demands.addressing, Timestamp: c.demands.timestamp}
	noteAlias := func(m *member) {
		if m.name != m.wire.Local {
			if e.Aliases == nil {
				e.Aliases = map[string]string{}
			}
			e.Aliases[m.name] = m.wire.Local
		}
	}

	input, taken := &schema{Type: "object", Properties: &properties{}, Additional: new(false)}, map[string]bool{}
	if t := c.request.content; ts.isObject(t) && (!t.Abstract || len(ts.derived(t)) == 0) {
		o := ts.object(t)
		input, taken = ts.objectSchema(t), maps.Clone(o.taken)
		e.Description = sentences(e.Description, input.Description)
		input.Description, input.OneOf, input.AnyOf, input.AllOf = "", nil, nil, nil
		for _, m := range o.members {
			noteAlias(m)
		}
	} else {
		layout.Request.Member, taken[bodyArgument] = bodyArgument, true
		input.add(bodyArgument, ts.use(t), true)
	}

	layout.Headers = ts.blocks(c.headers, taken, func(m *member, b block) {
		noteAlias(m)
		input.add(m.name, ts.elementSchema(b.element).describe("A SOAP header."), false)
		e.SOAP.Headers = append(e.SOAP.Headers, mapping.SOAPHeader{Argument: m.name, Name: m.wire.Local})
	})
	layout.Uploads = uploads(c.request.uploads, taken, func(m *member, s *schema) {
		noteAlias(m)
		input.add(m.name, s, true)
	})
	layout.Faults = ts.blocks(c.faults, map[string]bool{}, func(*member, block) {})
	if c.response != nil {
		layout.Response = new(ts.message(c.response))
		e.Output = ts.encode(ts.use(c.response.content))
	}
	if c.responseHeaders != nil {
		headers := &schema{Type: "object", Properties: &properties{}}
		layout.ResponseHeaders = ts.blocks(c.responseHeaders, map[string]bool{}, func(m *member, b block) {
			headers.add(m.name, ts.elementSchema(b.element), false)
		})
		e.OutputHeaders = ts.encode(headers)
	}
	e.Input, e.SOAP.Layout = ts.encode(input), ts.encode(layout)
	ts.spent += len(e.Description)
	ts.finish()
	return e
}

func (ts *types) message(b *body) soap.Message {
	return soap.Message{Wrapper: soap.Name(dom.Expanded(b.wrapper)), Type: ts.modelID(b.content), Attachments: b.attached}
}

// blocks gives header or fault elements names that are not taken, and reports each.
func (ts *types) blocks(blocks []block, taken map[string]bool, named func(*member, block)) []soap.Element {
	members := make([]*member, len(blocks))
	for i, b := range blocks {
		members[i] = &member{role: asHeader, wire: b.element.Name, element: b.element, occurs: occurs{0, 1}}
	}
	nameMembers(members, taken)
	var elements []soap.Element
	for i, m := range members {
		named(m, blocks[i])
		elements = append(elements, *ts.elementModel(m))
	}
	return elements
}

func (b *body) firstElement() xml.Name {
	first := b.wrapper
	b.content.Content.Walk(func(p *xsd.Particle) {
		if first.Local == "" && p.Element != nil {
			first = p.Element.Name
		}
	})
	return first
}
