package shape

import "github.com/mcpgov/mcpgov/registry/problem"

const MaxFull = maxFull

// Passes is the fast path's answer alone, and ValidateFull the full schema's.
func (v *Validator) Passes(args []byte) bool               { return v.fast.Passes(args) }
func (v *Validator) ValidateFull(args []byte) problem.List { return v.validateFull(args) }

func (v *Validator) HoldsFull() bool { return v.full.Load() != nil }

func (s *Shape) SharesRulesWith(other *Shape) bool {
	return s.request == other.request && s.response == other.response
}
