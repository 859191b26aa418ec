package access

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// An Engine compiles the conditions of policies. Package celrule has one.
type Engine interface {
	// Compile returns the condition, or an error that tells its author what is
	// wrong and where. It must be safe for concurrent use.
	Compile(expression string) (Condition, error)
}

// A Condition is a compiled [Policy.When]. It is safe for concurrent use.
type Condition interface {
	// Reads returns the paths of the arguments that the condition reads. The empty
	// path stands for the arguments as a whole. A condition that returns no
	// path at all is evaluated without arguments.
	Reads() []ArgumentPath
	// Holds evaluates the condition. Its error must quote no argument's value.
	Holds(ctx context.Context, call Call) (bool, error)
}

// A ClaimReader is a [Condition] that knows which claims it reads. Any other is
// taken to read them all, and so denies a caller who has [Claims.Omitted].
type ClaimReader interface {
	// ReadsClaim reports whether the condition may read the claim, which is named
	// as in [Claims.Omitted].
	ReadsClaim(claim string) bool
}

// An ArgumentPath leads from a call's arguments to a field, by exposed names.
type ArgumentPath []string

// Each is the step of an [ArgumentPath] to any item of a list or value of an object.
const Each = "[]"

// String returns the path as in "lines[].price".
func (p ArgumentPath) String() (text string) {
	for i, step := range p {
		if i > 0 && step != Each {
			text += "."
		}
		text += step
	}
	return text
}

// A Call is what a condition is evaluated over.
type Call struct {
	Caller Caller
	Tool   Tool
	// Arguments are valid, and under their exposed names. Empty or null means {}.
	Arguments json.RawMessage
}

// A Tool is what a condition knows of the tool that is asked for.
type Tool struct {
	// Name is the tool's registered name, and Publisher that of its toolset or exposure.
	Name, Publisher string
	// Endpoint is the key of the endpoint or the function.
	Endpoint                          string
	ReadOnly, Destructive, Idempotent bool
	// Kind is "prompt", "resource" or "template", or "" for a tool.
	Kind string
}

// ErrNoEngine refuses a policy that has a condition, where nothing can evaluate it.
var ErrNoEngine = errors.New("conditions are not enabled here; the host enables them by setting Options.Conditions to celrule.New()")

// A CompiledPolicy decides in two steps: [CompiledPolicy.Check] says whether the
// caller may use the tool at all, and [CompiledPolicy.Admit] whether with these
// arguments. It is safe for concurrent use.
type CompiledPolicy struct {
	policy Policy
	// condition is When, and approval that of the approval rule. Either may be nil.
	condition, approval Condition
	// reads are the paths that condition reads, and allReads those that either does.
	reads, allReads []ArgumentPath
}

// Compile readies the policy to decide. The engine may be nil unless it [Policy.HasCondition].
func (p Policy) Compile(engine Engine) (_ *CompiledPolicy, err error) {
	if engine == nil && p.HasCondition() {
		return nil, ErrNoEngine
	}
	c := &CompiledPolicy{policy: p}
	if p.When != "" {
		if c.condition, err = engine.Compile(p.When); err != nil {
			return nil, err
		}
		c.reads, c.allReads = c.condition.Reads(), c.condition.Reads()
	}
	if when := p.ApprovalCondition(); when != "" {
		if c.approval, err = engine.Compile(when); err != nil {
			return nil, err
		}
		c.allReads = slices.Concat(c.reads, c.approval.Reads())
	}
	return c, nil
}

// Reads returns the paths of the arguments that the policy's conditions read, which must
// not be changed.
func (c *CompiledPolicy) Reads() []ArgumentPath { return c.allReads }

// Check returns nil if the caller meets the policy's requirements, and its
// condition too unless that reads arguments. A condition that reads an omitted
// claim is never met. The reason is for operators.
func (c *CompiledPolicy) Check(ctx context.Context, caller Caller, tool Tool) error {
	if err := c.policy.checkClaims(caller.Claims); err != nil {
		return err
	}
	if err := checkKnown(c.condition, caller); err != nil {
		return c.unevaluated(err)
	}
	if err := checkKnown(c.approval, caller); err != nil {
		return c.approvalUnevaluated(err)
	}
	if c.condition == nil || len(c.reads) > 0 {
		return nil
	}
	return c.evaluate(ctx, Call{Caller: caller, Tool: tool})
}

// Admit completes [CompiledPolicy.Check] for one call. It returns a [*ConditionError] if the
// condition reads arguments, and is false or cannot be evaluated.
func (c *CompiledPolicy) Admit(ctx context.Context, call Call) error {
	if len(c.reads) == 0 {
		return nil
	}
	if err := c.evaluate(ctx, call); err != nil {
		return &ConditionError{Policy: c.policy.Name, Message: c.policy.RefusalMessage(), Reason: err}
	}
	return nil
}

func (c *CompiledPolicy) evaluate(ctx context.Context, call Call) error {
	switch holds, err := c.condition.Holds(ctx, call); {
	case err != nil:
		return c.unevaluated(err)
	case !holds:
		return fmt.Errorf("the condition of policy %q is not met", c.policy.Name)
	}
	return nil
}

func (c *CompiledPolicy) unevaluated(why error) error {
	return fmt.Errorf("the condition of policy %q cannot be evaluated: %w", c.policy.Name, why)
}

// checkKnown returns an error if the condition, which may be nil, reads a claim that is omitted.
func checkKnown(condition Condition, caller Caller) error {
	reader, knows := condition.(ClaimReader)
	return caller.Claims.checkKnown(func(claim string) bool { return condition != nil && (!knows || reader.ReadsClaim(claim)) })
}

// RefusalMessage returns what a caller is told when the condition refuses its
// arguments: Message, or else a sentence that gives nothing away.
func (p Policy) RefusalMessage() string {
	return cmp.Or(p.Message, "A policy does not allow this call with these arguments.")
}

// A ConditionError is a policy's answer to a call whose arguments it does not allow.
type ConditionError struct {
	// Policy names the policy. It is for operators.
	Policy string
	// Message is all that the caller may be told.
	Message string
	// Reason is for operators, and is the text of the error.
	Reason error
}

func (e *ConditionError) Error() string { return e.Reason.Error() }
func (e *ConditionError) Unwrap() error { return e.Reason }
