package access

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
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
}

// ErrNoEngine refuses a policy that has a condition, where nothing can evaluate it.
var ErrNoEngine = errors.New("conditions are not enabled here; the host enables them by setting Options.Conditions to celrule.New()")

// A Rule is a policy with its condition compiled. It decides in two steps:
// [Rule.Check] says whether the caller may use the tool at all, and [Rule.Admit]
// whether with these arguments. It is safe for concurrent use.
type Rule struct {
	policy Policy
	// condition is nil if the policy has none.
	condition Condition
	reads     []ArgumentPath
}

// Compile returns the policy as a rule. The engine may be nil if When is empty.
func (p Policy) Compile(engine Engine) (*Rule, error) {
	if p.When == "" {
		return &Rule{policy: p}, nil
	}
	if engine == nil {
		return nil, ErrNoEngine
	}
	condition, err := engine.Compile(p.When)
	if err != nil {
		return nil, err
	}
	return &Rule{policy: p, condition: condition, reads: condition.Reads()}, nil
}

// Reads returns the paths of the arguments that the condition reads, which must
// not be changed.
func (r *Rule) Reads() []ArgumentPath { return r.reads }

// Check returns nil if the caller meets the policy's requirements, and its
// condition too unless that reads arguments. The reason is for operators.
func (r *Rule) Check(ctx context.Context, caller Caller, tool Tool) error {
	if err := r.policy.checkClaims(caller.Claims); err != nil || r.condition == nil || len(r.reads) > 0 {
		return err
	}
	return r.evaluate(ctx, Call{Caller: caller, Tool: tool})
}

// Admit completes [Rule.Check] for one call. It returns a [*Refusal] if the
// condition reads arguments, and is false or cannot be evaluated.
func (r *Rule) Admit(ctx context.Context, call Call) error {
	if len(r.reads) == 0 {
		return nil
	}
	if err := r.evaluate(ctx, call); err != nil {
		return &Refusal{Policy: r.policy.Name, Message: cmp.Or(r.policy.Message, DefaultMessage), Reason: err}
	}
	return nil
}

func (r *Rule) evaluate(ctx context.Context, call Call) error {
	switch holds, err := r.condition.Holds(ctx, call); {
	case err != nil:
		return fmt.Errorf("the condition of policy %q cannot be evaluated: %w", r.policy.Name, err)
	case !holds:
		return fmt.Errorf("the condition of policy %q is not met", r.policy.Name)
	}
	return nil
}

// DefaultMessage is what a refused caller is told if the policy has no Message.
const DefaultMessage = "A policy does not allow this call with these arguments."

// A Refusal is a policy's answer to a call whose arguments it does not allow.
type Refusal struct {
	// Policy names the policy. It is for operators.
	Policy string
	// Message is all that the caller may be told.
	Message string
	// Reason is for operators, and is the text of the error.
	Reason error
}

func (r *Refusal) Error() string { return r.Reason.Error() }
func (r *Refusal) Unwrap() error { return r.Reason }
