package replay

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/mcpgov/mcpgov/internal/serve"
	"github.com/mcpgov/mcpgov/internal/shape"
	"github.com/mcpgov/mcpgov/oversight/approval"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// A judgement is a verdict with its reason.
type judgement struct {
	verdict Verdict
	reason  string
}

func refusal(decision error) judgement { return judgement{Refused, decision.Error()} }

func heldBy(policy string) judgement {
	return judgement{Held, fmt.Sprintf("it waits for approval under policy %q", policy)}
}

// admitted is the judgement on a call that nothing refuses.
func admitted(rules []approval.Rule) judgement {
	if len(rules) > 0 {
		return heldBy(rules[0].Policy)
	}
	return judgement{verdict: Allowed}
}

func prepared(run serve.DryRun) judgement {
	if run.Outcome != payloadlog.OutcomeOK {
		return judgement{Refused, run.Reason}
	}
	return admitted(run.Approval)
}

// judge returns the verdict of one side of a case on one call.
func (p *Replay) judge(ctx context.Context, call *pastCall, c *callCase, s *side) judgement {
	if s.final || s.settled.verdict == Refused {
		return s.settled
	}
	var schema shape.ArgumentChange
	if s == &c.planned {
		schema = c.schema
	}
	args := call.arguments
	undecidable := judgement{Undecidable, cmp.Or(s.lack, args.lack)}
	// What was wrong with an invalid call may be what its record hides.
	invalid := call.Outcome == payloadlog.OutcomeInvalid
	switch {
	case s.request != nil && args.have(nil) && (!invalid || args.secrets == nil) &&
		!slices.ContainsFunc(s.open, func(t term) bool { return !args.have(t.arguments()) }):
		was := c.present.tool
		stillValid := call.Accepted && !schema.Narrows && was != nil && was.ID() == call.ToolID && was.Revisions().Schema <= call.Revision
		if stillValid { // What it met then need not be evaluated again.
			if j, told := s.byOutcome(call, &c.present); told && j.verdict == Allowed {
				return j
			}
		}
		if j, told := p.byArguments(ctx, s, args, stillValid, schema); told {
			return j
		}
	case invalid && !schema.Differs:
		return judgement{Refused, "its arguments are invalid"}
	case !invalid && !schema.Narrows:
		if j, told := s.byOutcome(call, &c.present); told {
			return j
		}
	}
	return undecidable
}

// byArguments judges a call whose record has all the arguments that the open terms read.
func (p *Replay) byArguments(ctx context.Context, s *side, args arguments, stillValid bool, schema shape.ArgumentChange) (_ judgement, told bool) {
	if !stillValid {
		request := *s.request
		request.Arguments = args.text
		run := p.pipeline.Prepare(ctx, s.view, request)
		if args.secrets == nil || slices.ContainsFunc(run.Faults, func(f problem.Problem) bool { return !args.mayCause(f) }) {
			return prepared(run), true
		}
		if args.anySecret(schema.Concerns) {
			return judgement{}, false
		}
	}
	return p.byValues(ctx, s, args), true
}

// maxMisses is how many more new values than known ones show that a side's are not worth remembering.
const maxMisses = 500

// byValues is [side.byConditions], once for all calls that are the same in what is read.
func (p *Replay) byValues(ctx context.Context, s *side, args arguments) judgement {
	brief := false
	if s.misses < maxMisses {
		p.key, brief = args.appendRead(p.key[:0], s.terms)
	}
	if !brief {
		return s.byConditions(ctx, args)
	}
	if j, known := p.judged[valuesAt{s, string(p.key)}]; known {
		s.misses--
		return j
	}
	s.misses++
	j := s.byConditions(ctx, args)
	p.judged.put(valuesAt{s, string(p.key)}, j)
	return j
}

// valuesAt are the arguments that one side's conditions read. Many calls differ only in others.
type valuesAt struct {
	side *side
	read string
}

// byConditions judges a call whose arguments are valid.
func (s *side) byConditions(ctx context.Context, args arguments) judgement {
	if err := s.view.Admit(ctx, s.tool, args.text); err != nil {
		return refusal(err)
	}
	rules, err := s.view.ApprovalRules(ctx, s.tool, args.text)
	if err != nil {
		return refusal(err)
	}
	return admitted(rules)
}

// byOutcome judges a call by how it fared under the terms that the tool had then, and still has.
func (s *side) byOutcome(call *pastCall, present *side) (_ judgement, told bool) {
	if len(s.open) == 0 {
		return s.settled, true
	}
	// A term that is newer than the call says that it has been put to others.
	asThen := present.tool != nil && present.tool.ID() == call.ToolID && present.tool.Revisions().Row <= call.Revision &&
		!slices.ContainsFunc(present.terms, func(t term) bool { return !t.appliedTo(call) })
	if !call.Accepted {
		// If nothing else can have denied it, an open term has.
		denied := call.Outcome == payloadlog.OutcomeDenied && asThen && present.tool.Revisions().Publisher <= call.Revision &&
			present.settled.verdict != Refused && len(present.open) > 0
		return judgement{Refused, "what denied it has not changed"}, denied && covers(s.open, present.open)
	}
	for _, t := range s.open {
		if !slices.ContainsFunc(present.terms, func(had term) bool { return had.termKey == t.termKey && had.appliedTo(call) }) {
			return judgement{}, false
		}
	}
	i := slices.IndexFunc(s.open, func(t term) bool { return t.approval })
	if i < 0 || call.NotHeld || s.settled.verdict == Held {
		return s.settled, true
	}
	// If nothing else can have held it, an open term has.
	holders := slices.DeleteFunc(slices.Clone(present.open), func(t term) bool { return !t.approval })
	return heldBy(s.open[i].policy), call.Held && asThen && present.settled.verdict == Allowed && covers(s.open, holders)
}
