package shape

import (
	"context"

	"github.com/mcpgov/mcpgov/internal/shape/packed"
	"github.com/mcpgov/mcpgov/registry/problem"
)

const MaxFull = maxFull

// Passes is the fast path's answer alone, and ValidateFull the full schema's.
func (v *Validator) Passes(args []byte) bool { return v.fast.Passes(args) }
func (v *Validator) ValidateFull(args []byte) problem.List {
	return v.checkFull(context.Background(), args).Faults
}

// Validate is Check for a caller that stays.
func (v *Validator) Validate(args []byte) problem.List {
	return v.Check(context.Background(), args).Faults
}

func (v *Validator) HoldsFull() bool { return v.full.Load() != nil }

func (s *Shape) Schemas() (input, output packed.Text) { return s.input, s.output }

func (s *Shape) SharesRulesWith(other *Shape) bool {
	return s.request == other.request && s.response == other.response
}
