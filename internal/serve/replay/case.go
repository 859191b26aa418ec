package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/serve"
	"github.com/mcpgov/mcpgov/internal/serve/catalog"
	"github.com/mcpgov/mcpgov/internal/shape"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A callCase is the calls of one tool by one caller, whatever their arguments.
type callCase struct {
	tool, client, subject string
	present, planned      side
	// schema is how the plan changes the arguments that are valid.
	schema shape.ArgumentChange
	// untouched reports that both sides must give any of the calls the same verdict.
	untouched bool
	// foreign reports that the name leads to another publisher's tool, whose rules may not be the actor's to see.
	foreign bool
	// bySubject reports that the verdicts may differ for callers that differ only in their subject.
	bySubject bool
}

// A side is what one configuration makes of a case.
type side struct {
	// view and tool are nil if there is no such client or tool.
	view *catalog.View
	tool *catalog.Tool
	// request is nil if the calls cannot be made again from their records.
	request *serve.Request
	// settled is their verdict if they are valid, and the open terms neither refuse nor hold them.
	settled judgement
	// final reports that settled is the whole verdict, since the URI gave the arguments.
	final bool
	// terms are all of the tool's, and open those that the caller alone does not settle.
	terms, open []term
	// lack is set if an open term needs something other than the arguments.
	lack string
	// misses is the number of calls whose values were new, less those whose values were known.
	misses int
}

// A route is how a record leads to its tool.
type route int

const (
	byName route = iota
	// byURI also gives the arguments.
	byURI
	// byID is for a link, a completion, and a URI that the record does not have whole.
	byID
)

func routeOf(call *pastCall) route {
	switch kind := mapping.Kind(call.Kind); {
	case call.Indirect:
		return byID
	case !kind.HasURI():
		return byName
	case kind == mapping.Template && strings.Contains(call.Tool, "{"), strings.Contains(call.Tool, redacted), strings.HasSuffix(call.Tool, "…"):
		return byID
	}
	return byURI
}

func (p *Replay) newCase(ctx context.Context, call *pastCall, who caller, client txn.NamedClient) *callCase {
	c := &callCase{client: cmp.Or(client.Name, call.Client), subject: call.Subject}
	was, is, how := &c.present, &c.planned, routeOf(call)
	was.view, is.view = p.present.PastView(who.Caller, client.ID, call.Endpoint), p.planned.PastView(who.Caller, client.ID, call.Endpoint)

	// Callers have followed any rename since the call, and will not know of one in the plan.
	name := call.Tool
	if was.view != nil && how == byName {
		if t := was.view.LookupID(call.ToolID); t != nil {
			name = t.Name()
		}
	}
	was.find(call, how, name)
	if is.find(call, how, name); is.tool == nil && name != call.Tool {
		is.find(call, how, call.Tool)
	}
	p.decide(ctx, was, p.present, call, who, how)
	p.decide(ctx, is, p.planned, call, who, how)

	if c.tool = call.Tool; was.tool != nil || is.tool != nil {
		c.tool = cmp.Or(was.tool, is.tool).RegisteredName()
	}
	c.foreign = was.tool != nil && is.tool != nil && was.tool.PublisherID() != is.tool.PublisherID()
	// Which tool a URI leads to depends on the conditions of others.
	c.bySubject = how == byURI || slices.ContainsFunc(slices.Concat(was.terms, is.terms), func(t term) bool { return t.readsCaller("subject") })
	if how != byURI && !call.Indirect {
		c.schema = p.schemaChange(was.tool, is.tool)
	}
	c.untouched = was.settled.verdict == is.settled.verdict &&
		(is.settled.verdict == Refused || !c.schema.Differs && covers(was.open, is.open) && covers(is.open, was.open))
	return c
}

// find looks up the tool as the call would.
func (s *side) find(call *pastCall, how route, name string) {
	switch {
	case s.view == nil:
	case how == byID:
		s.tool = s.view.LookupID(call.ToolID)
	case how == byURI:
		s.tool = cmp.Or(s.view.Resolve(name).Tool, s.view.LookupItem(mapping.Resource, name))
		s.request = &serve.Request{Method: serve.ReadResource, Tool: name}
	case call.Kind != "":
		s.tool, s.request = s.view.LookupItem(mapping.Prompt, name), &serve.Request{Method: serve.GetPrompt, Tool: name}
	default:
		s.tool, s.request = s.view.Lookup(name), &serve.Request{Tool: name}
	}
}

// decide settles all that it can without arguments.
func (p *Replay) decide(ctx context.Context, s *side, snapshot *catalog.Snapshot, call *pastCall, who caller, how route) {
	switch {
	case s.view == nil:
		s.settled = judgement{Refused, "the client is inactive, or does not exist"}
		return
	case s.tool == nil:
		s.settled = judgement{Refused, serve.ErrUnknownTool.Error()}
		return
	}
	s.terms = slices.Clone(p.termsOf(s.view, toolIn{snapshot, s.tool}))
	for i := range s.terms {
		if t := &s.terms[i]; t.readsCaller("client") {
			t.client = s.view.Caller.Client
		}
	}
	if call.Indirect {
		s.terms = slices.DeleteFunc(s.terms, func(t term) bool { return t.approval || len(t.arguments()) > 0 })
	}
	decide := s.view.Decide
	switch {
	case slices.ContainsFunc(s.terms, func(t term) bool { return t.readsAny(who.unknown) }):
		decide, s.request, s.lack = s.view.DecideWithoutClaims, nil, "its record lacks claims that the decision reads"
	case how == byURI:
		s.settled, s.final = prepared(p.pipeline.Prepare(ctx, s.view, *s.request)), true
		return
	case how == byID:
		s.lack = "its record lacks the URI or the arguments"
	}
	if how == byID || how == byURI && s.tool.Kind() == mapping.Template {
		s.terms = append(s.terms, withholding(s.tool)...)
	}
	if err := decide(s.tool); err != nil {
		s.settled = refusal(err)
		return
	}
	s.settle(ctx, who.unknown)
}

// settle puts the caller to each term.
func (s *side) settle(ctx context.Context, unknown []string) {
	s.settled = judgement{verdict: Allowed}
	for _, t := range s.terms {
		holds, err := false, errOpen
		if !t.readsAny(unknown) {
			holds, err = t.holds(ctx, access.Call{Caller: s.view.Caller, Tool: t.tool})
		}
		switch {
		case errors.Is(err, errOpen):
			s.open = append(s.open, t)
		case err != nil:
			s.settled = refusal(err)
			return
		case t.approval && holds:
			s.settled = heldBy(t.policy)
		case !t.approval && !holds:
			s.settled = judgement{Refused, fmt.Sprintf("the condition of policy %q is not met", t.policy)}
			return
		}
	}
}

// schemaChange returns none unless both tools are there, and compile.
func (p *Replay) schemaChange(was, is *catalog.Tool) shape.ArgumentChange {
	if was == nil || is == nil || was == is {
		return shape.ArgumentChange{}
	}
	change, known := p.changes[[2]*catalog.Tool{was, is}]
	if !known {
		before, _ := was.Compiled()
		if after, _ := is.Compiled(); before != nil && after != nil {
			change = before.Shape.ChangeTo(after.Shape)
		}
		p.changes[[2]*catalog.Tool{was, is}] = change
	}
	return change
}

// covers reports whether all has each term of some.
func covers(all, some []term) bool {
	return !slices.ContainsFunc(some, func(t term) bool { return !hasTerm(all, t.termKey) })
}
