package serve

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"strings"

	"github.com/mcpgov/mcpgov/internal/serve/catalog"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// The JSON-RPC codes of a [Result.Error].
const (
	// CodeNoResource is from the revisions before 2026-07-28, which has codeInvalidParams in its place.
	CodeNoResource    = source.CodeNoResource
	codeInvalidParams = -32602
	codeInternal      = -32603
)

// An item is what a call has if it is for a prompt or a resource, or for completing an argument of
// one. Any other method is decided as a read.
type item struct {
	// Reading has only a Tool and a Decision, unless a URI is read.
	catalog.Reading
	// name is what the item is found by. That is the caller's, unless a rule or an interceptor
	// has led to another URI.
	name string
	// link is nil unless the URI is read by one.
	link *link
	// completion is nil for any other method.
	completion *completion
}

func (c *call) beginItem() {
	c.item = &item{}
	if c.request.Method == Complete {
		asked := readCompletion(c.request.Arguments)
		c.item.completion, c.request.Tool, c.note = &asked, cmp.Or(asked.prompt(), asked.Ref.URI), completionNote
	}
}

// reads reports whether the call is for what a URI names.
func (c *call) reads() bool {
	return c.item != nil && c.request.Method != GetPrompt && c.request.Method != Complete
}

// hasAllArguments reports whether the call's arguments can be held to its tool's schema and
// conditions. A link has none, and a completion is held to them by what it suggests.
func (c *call) hasAllArguments() bool {
	return c.item == nil || c.item.link == nil && c.item.completion == nil
}

// resolve finds the call's item in its present view.
func (c *call) resolve() (r catalog.Reading) {
	switch i := c.item; {
	case c.request.Method == GetPrompt, i.completion != nil && i.completion.prompt() != "":
		r.Tool = c.view.LookupItem(mapping.Prompt, i.name)
	case i.completion != nil && i.completion.Ref.Type == "ref/resource":
		r.Tool = cmp.Or(c.view.LookupItem(mapping.Template, i.name), c.view.LookupItem(mapping.Resource, i.name))
	case i.link != nil:
		return i.link.resolve(c.view)
	case i.completion == nil:
		if r = c.view.Resolve(i.name); r.Tool != nil {
			return r
		}
		r.Tool = c.view.LookupItem(mapping.Resource, i.name) // One that is out of view is denied, for the record.
	}
	if r.Tool != nil {
		r.Decision = c.view.Decide(r.Tool)
	}
	return r
}

// decideItem is [call.decide] for an item. It gives the call the arguments that its URI or completion holds.
func (c *call) decideItem() *failure {
	i := c.item
	i.name = c.request.Tool
	i.Reading = c.resolve()
	if c.tool = i.Tool; c.tool == nil {
		return unknownTool()
	}
	c.compiled, _ = c.tool.Compiled() // One that does not compile has been denied.
	switch {
	case i.Decision != nil:
		return refusal(i.Decision)
	case i.link != nil:
		c.compiled, c.request.Arguments, c.note = c.compiled.ForLinks(), nil, linkNote+i.link.ExecutionID
	case i.completion != nil:
		return c.takeCompletionArguments()
	case c.reads():
		c.request.Arguments = c.compiled.Exposed(i.Values)
	}
	return nil
}

// readsTemplate reports whether the URI of a call that has been decided is made of its arguments.
func (c *call) readsTemplate() bool {
	return c.reads() && c.item.link == nil && c.tool.Template() != nil
}

// followArguments decides the URI again if it does not have the arguments that are to be sent,
// which are under their source names.
func (c *call) followArguments(arguments json.RawMessage) *failure {
	if !c.readsTemplate() {
		return nil
	}
	i, values := c.item, c.compiled.Originals(arguments)
	if maps.Equal(values, i.Values) {
		return nil
	}
	for _, a := range c.compiled.Arguments() {
		if given, has := i.Values[a.Original]; has && a.Exposed == "" && given != values[a.Original] {
			return refusal(errors.New("the URI has a value of its own for " + a.Original + ", which a rule fills or hides"))
		}
	}
	i.name = c.tool.Template().Expand(values)
	r := c.resolve()
	if r.Tool != c.tool {
		return refusal(errors.New("a rule or an interceptor has led to a URI that is not the template's"))
	}
	if i.Reading = r; r.Decision != nil {
		return refusal(r.Decision)
	}
	return nil
}

// buildItem is [call.build] for an item.
func (c *call) buildItem(arguments json.RawMessage) (source.Request, error) {
	if c.request.Method == Subscribe {
		return subscribing{c}, nil
	}
	route := c.compiled.Route
	builder, ok := route.Source.(source.ItemSource)
	if !ok {
		return nil, errors.New("its source has only tools")
	}
	request := source.Item{Method: string(c.request.Method), URI: c.item.URI, Arguments: c.compiled.Originals(arguments)}
	if c.item.completion != nil {
		request.Completing = c.item.completion.argument.Original
	}
	if c.readsTemplate() && !maps.Equal(request.Arguments, c.item.Values) { // It is to be shown, without its secrets.
		request.URI = c.tool.Template().Expand(request.Arguments)
	}
	return builder.BuildItem(route, request, c.ids)
}

// aliases returns the names of the quarantined operations that the call may reach, besides its tool's own.
func (c *call) aliases() []string {
	if !c.reads() {
		return nil
	}
	return c.view.Aliases(c.item.Reading)
}

// uri returns the URI that the call reads, or "".
func (c *call) uri() string {
	if !c.reads() {
		return ""
	}
	return c.item.URI
}

// recordsURI reports whether the record names the caller's URI, which says more than the name of its template
// or of what gave the link. One with a secret variable is not named, since it may be encoded past recognition.
func (c *call) recordsURI() bool {
	if !c.reads() || c.tool == nil || c.tool.Kind() == mapping.Resource {
		return false
	}
	for _, variables := range [][]byte{appendJSON(nil, c.item.Values), c.request.Arguments} {
		for range c.fieldRedactor().Find(variables) {
			return false
		}
	}
	return true
}

// itemRefused amends the failure of an item that its server has refused. A URI that the server does
// not have is answered as one that is withheld, or the two could be told apart.
func (c *call) itemRefused(f *failure, refused *source.RPCError) *failure {
	if c.reads() && (refused.Code == CodeNoResource || refused.Code == codeInvalidParams) {
		return &failure{outcome: payloadlog.OutcomeUnknownTool, reason: "the server has no such resource"}
	}
	f.invalidParams = refused.Code == codeInvalidParams
	return f
}

// itemError returns the error for a failure that has been worded, since only a tool's result can be one.
func (c *call) itemError(f *failure, worded *Result) *source.RPCError {
	e, kind := &source.RPCError{Code: codeInternal, Data: appendJSON(nil, f)}, "prompt"
	if c.reads() || c.item.completion != nil && c.item.completion.prompt() == "" {
		kind = "resource"
	}
	switch forbidden := f.outcome == payloadlog.OutcomeQuarantined || f.outcome == payloadlog.OutcomeDenied; {
	case forbidden && c.reads():
		e.Code = CodeNoResource
	case forbidden, f.outcome == payloadlog.OutcomeInvalid, f.invalidParams:
		e.Code = codeInvalidParams
	}
	if f.Message == offlineMessage {
		f.Message = strings.Replace(offlineMessage, "tool", kind, 1)
		worded.Text, e.Data = strings.Replace(worded.Text, offlineMessage, f.Message, 1), appendJSON(nil, f)
	}
	e.Message = worded.Text
	return e
}

// Readable reports whether the caller may read a URI, given any approval that it takes. It sends
// nothing, and leaves no record.
func (s Session) Readable(ctx context.Context, uri string) bool {
	_, failed := s.Pipeline.tryRead(ctx, s.View, Request{Tool: uri})
	return failed == nil
}
