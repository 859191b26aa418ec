package serve

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/mcpgov/mcpgov/internal/shape"
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/source"
)

// translate puts a successful reply under the tool's field rules.
func (c *call) translate(ctx context.Context, reply *source.Reply) (*answer, error) {
	if c.item != nil {
		return c.translateItem(ctx, reply)
	}
	c.screen(ctx, reply.Content)
	s, a := c.compiled.Shape, &answer{}
	var facts shape.Facts
	held := int64(len(reply.Body)+len(reply.JSON)+headerCopies*(len(reply.Headers)+len(reply.Meta))) + sizeOf(reply.Content)
	if s.HidesNames() {
		held += roomToHide(reply.JSON) + contentCopies*sizeOf(reply.Content)
	}
	err := c.Reserve(ctx, held+int64(envelopeSize(len(reply.JSON))))
	// Many MCP servers describe no result, and give their JSON only as text.
	if err == nil && reply.Content != nil && reply.JSON == nil && (s.Rewrites() || s.ReadsFacts()) {
		if err = c.Reserve(ctx, held+contentCopies*sizeOf(reply.Content)); err == nil && s.Rewrites() {
			reply.JSON = jsonOf(reply.Content)
			c.NoteSecrets(reply.JSON)
		} else if err == nil {
			_, facts, _ = s.Response(nil, jsonOf(reply.Content)) // Other text tells nothing, and passes.
		}
	}
	if err == nil && reply.Content != nil && s.HidesNames() && !s.Rewrites() {
		reply.Content, err = c.contentWithoutHidden(reply.Content, reply.JSON != nil)
	}
	switch {
	case err != nil:
		return nil, err
	case reply.JSON != nil:
		if a.envelope, facts, err = s.Response(newEnvelope(len(reply.JSON)), reply.JSON); err != nil {
			return nil, source.Unreadable(err.Error())
		}
	case reply.Content == nil:
		if facts, err = c.translateBody(ctx, a, reply); err != nil {
			return nil, err
		}
	case s.Rewrites():
		return nil, source.Unreadable("the result has no structured content for the response rules to apply to")
	default:
		a.setResults(textOf(reply.Content))
		a.mixed = !source.OnlyText(reply.Content)
	}
	// Under response rules a service's content cannot pass, because it may repeat any field.
	if reply.Content != nil && !s.Rewrites() {
		a.content, a.ownContent = reply.Content, reply.JSON == nil || !s.HidesNames()
	}
	headers, headerFacts, err := c.headersOf(reply)
	if err != nil {
		return nil, source.Unreadable(err.Error())
	}
	a.headers, a.provenance = headers, c.provenanceOf(ctx, reply, facts.And(headerFacts))
	a.meta = c.passedMeta(reply.Meta)
	c.removeCredential(a)
	return a, nil
}

// jsonOf returns the text of some content if that begins as an object or a list does, or else nil.
func jsonOf(content []json.RawMessage) json.RawMessage {
	if text := []byte(source.TextOf(content)); opensJSON(text) {
		return text
	}
	return nil
}

// textOf returns the text of some content as JSON, which is null if there is none.
func textOf(content []json.RawMessage) json.RawMessage {
	if text := source.TextOf(content); text != "" {
		return jsontree.AppendString(nil, text)
	}
	return json.RawMessage("null")
}

// removeCredential is for an API that repeats its credential, as in the link to a next
// page. The redactor takes other secrets along, so it is kept away from every other result.
func (c *call) removeCredential(a *answer) {
	if c.credential.In(a.results()) {
		a.setResults(c.redactor().Redact(a.results()))
	}
	if c.credential.In(a.headers) {
		a.headers = c.redactor().Redact(a.headers)
	}
	if c.credential.In(a.meta) {
		a.meta = c.redactor().Redact(a.meta)
	}
	if updated := a.provenance.LastUpdated; updated != "" && c.credential.In(jsontree.AppendString(nil, updated)) {
		a.provenance.LastUpdated = c.Redact(updated)
	}
	for i, block := range a.content {
		if c.credential.In(block) {
			a.content[i] = c.redactor().Redact(block)
		}
	}
}

func (a *answer) tooDeep() bool {
	tooDeep := func(text json.RawMessage) bool { return jsontree.DeeperThan(text, jsontree.MaxResultDepth) }
	return tooDeep(a.results()) || tooDeep(a.headers) || tooDeep(a.meta) || slices.ContainsFunc(a.content, tooDeep)
}

func nestedTooDeep() error {
	return source.Unreadable(fmt.Sprintf("the response is nested more than %d deep", jsontree.MaxResultDepth))
}
