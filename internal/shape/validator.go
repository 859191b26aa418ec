package shape

import (
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"

	"github.com/mcpgov/mcpgov/internal/shape/validate"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// maxFull is how many of a Library's Validators keep their full schema.
const maxFull = 128

// A Validator checks arguments against the full exposed schema, whatever the
// listing left out. It is safe for concurrent use.
//
// It is about as small as the schema's text, so keep one for each tool, with no
// cache around it. Ordinary valid arguments take the fast path. The compiled
// schema, ten times larger, checks all others: it is compiled again when first
// needed, and the Library bounds how many are kept.
type Validator struct {
	shape *Shape
	fast  validate.FastPath
	full  atomic.Pointer[validate.Schema]
}

// Validator checks that the whole schema of the arguments compiles, which costs
// about as much as Library.Compile. Its error is a problem.List.
func (s *Shape) Validator() (*Validator, error) {
	full, problems := s.compileArguments()
	if problems != nil {
		return nil, problems
	}
	return &Validator{shape: s, fast: s.library.compiler.FastPath(full)}, nil
}

func (s *Shape) compileArguments() (full *validate.Schema, _ problem.List) {
	arguments, err := s.arguments()
	if err == nil {
		full, err = s.library.compiler.Compile(arguments, s.request)
	}
	if err != nil {
		return nil, problem.List{{Path: "input", Message: err.Error()}}
	}
	return full, nil
}

// PassesQuickly reports whether args can be seen to have no fault, in no more than a moment.
func (v *Validator) PassesQuickly(args json.RawMessage) bool {
	args, ok := asObject(args)
	return ok && v.fast.PassesQuickly(args)
}

// Check reports the faults of args by exposed path, in a fixed order and without their
// values. Args that are empty or null mean {}. If ctx ends first, that is the fault.
func (v *Validator) Check(ctx context.Context, args json.RawMessage) validate.Report {
	args, ok := asObject(args)
	if !ok {
		return validate.Report{Faults: problem.List{{Message: notAnObject}}}
	}
	if v.fast.Passes(args) {
		return validate.Report{}
	}
	return v.checkFull(ctx, args)
}

func (v *Validator) checkFull(ctx context.Context, args json.RawMessage) validate.Report {
	full := v.full.Load()
	if full == nil {
		var problems problem.List
		if full, problems = v.shape.compileArguments(); problems != nil {
			return validate.Report{Faults: problems}
		}
		if v.full.CompareAndSwap(nil, full) {
			v.shape.library.fullSchemas.add(v)
		}
	}
	return full.Validate(ctx, args)
}

// fullSchemas are the Validators that have their full schema, oldest first.
type fullSchemas struct {
	mu    sync.Mutex
	queue []*Validator
}

func (h *fullSchemas) add(v *Validator) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.queue = append(h.queue, v); len(h.queue) > maxFull {
		h.queue[0].full.Store(nil)
		h.queue = h.queue[1:]
	}
}
