package serve

import (
	"context"
	"encoding/json"
	"net/url"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape"
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/source"
)

// maxNext bounds, in bytes, a cursor or a link that is turned into arguments.
const maxNext = 64 << 10

// nextPage returns the arguments that fetch the next page when they are merged over the
// call's own, or nil if there are none that are sure to. Link is the reply's, or "".
func (c *call) nextPage(ctx context.Context, reply *source.Reply, facts shape.Facts, link string) json.RawMessage {
	s := c.compiled.Shape
	if facts.Next != nil && !facts.Complete && len(facts.Next) <= maxNext {
		if !s.NextIsLink() {
			next, _ := c.exposedNext(ctx, s.TiedArguments(facts.Next, c.sourceArguments))
			return next
		}
		link = string(jsontree.Root(facts.Next).Chars())
	}
	reader, ok := c.compiled.Route.Source.(source.LinkReader)
	if !ok || link == "" || len(link) > maxNext {
		return nil
	}
	target, err := reply.Request.URL.Parse(link)
	if err != nil {
		return nil
	}
	arguments := reader.LinkArguments(target, s.SourceInput(), c.sourceArguments)
	if arguments == nil || c.tellsHidden(arguments, jsontree.Root(c.sourceArguments)) {
		return nil
	}
	next, merged := c.exposedNext(ctx, arguments)
	if next == nil || !c.wouldRequest(ctx, reader, merged, target) {
		return nil
	}
	return next
}

// exposedNext returns arguments as a model gives them, and all those of the call that
// it would then make. Both are nil if that call would be refused, or be this one again.
func (c *call) exposedNext(ctx context.Context, arguments *jsontree.Node) (next, merged json.RawMessage) {
	if arguments == nil {
		return nil, nil
	}
	exposed, err := c.compiled.Shape.ExposedArguments(arguments)
	validator, errValidator := c.tool.Validator()
	if err != nil || errValidator != nil {
		return nil, nil
	}
	given, own := jsontree.Root(exposed), jsontree.Root(asObject(c.validated))
	// The caller's own arguments are others, and those that replaced them are not for it to see.
	onlyChanged := c.interception != nil && c.interception.replacedArguments != nil
	next, merged = []byte("{"), []byte("{")
	leadsOn := false
	for name, value := range given.Members {
		was := own.Get(string(name.Chars()))
		changed := !was.Exists() || !sameJSON(was.Raw(), value.Raw())
		if changed || !onlyChanged {
			next = appendMember(next, name, value)
		}
		if value.Kind() != jsontree.Null || !c.compiled.Hints.ReadOnly { // To a read, null is absence.
			leadsOn, merged = leadsOn || changed, appendMember(merged, name, value)
		}
	}
	for name, value := range own.Members {
		if !given.Get(string(name.Chars())).Exists() {
			merged = appendMember(merged, name, value)
		}
	}
	next, merged = jsontree.AppendClose(next, '}'), jsontree.AppendClose(merged, '}')
	if !leadsOn || c.credential.In(next) || len(validator.Check(ctx, merged).Faults) > 0 {
		return nil, nil
	}
	return next, merged
}

// tellsRemoved reports whether the next page's arguments hold a value that the interceptors
// have taken out of the reply, and that the caller did not give.
func (c *call) tellsRemoved(next json.RawMessage, given, reply Reply) bool {
	const distinctive = 4 // A shorter value, such as a page's number, is in most results by chance.
	return anyValue(func(value string) bool {
		holds := func(text string) bool { return strings.Contains(text, value) }
		return len(value) >= distinctive && anyValue(holds, given.Results, given.Headers) && !anyValue(holds, reply.Results, reply.Headers, c.request.Arguments)
	}, next)
}

// anyValue reports whether a name, a string or a number of the JSON documents passes a test.
func anyValue(test func(string) bool, documents ...json.RawMessage) (found bool) {
	for _, document := range documents {
		jsontree.ReplaceText(document, func(text string) string {
			found = found || test(text)
			return text
		}, nil)
	}
	return found
}

func appendMember(object []byte, name, value jsontree.Value) []byte {
	return append(append(append(append(object, name.Raw()...), ':'), value.Raw()...), ',')
}

// wouldRequest builds the request for exposed arguments, and holds it against a link. That
// finds each part of the link which is no argument, or which the rules would fill otherwise.
func (c *call) wouldRequest(ctx context.Context, reader source.LinkReader, arguments json.RawMessage, link *url.URL) bool {
	route := c.compiled.Route
	arguments, err := c.compiled.Shape.Request(arguments, c.view.Caller.Claims.Custom)
	if err != nil {
		return false
	}
	built, err := route.Source.Build(ctx, route, arguments, c.ids)
	if err != nil {
		return false
	}
	req, err := built.HTTP(ctx, c)
	return err == nil && reader.Requests(route, req, link)
}
