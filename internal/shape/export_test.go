package shape

import "github.com/mcpgov/mcpgov/registry/problem"

const MaxFull = maxFull

// Passes is the sieve's answer alone, and Judge the full schema's.
func (v *Validator) Passes(args []byte) bool        { return v.sieve.Passes(args) }
func (v *Validator) Judge(args []byte) problem.List { return v.judge(args) }

func (v *Validator) HoldsFull() bool { return v.full.Load() != nil }

func (s *Shape) SharesRulesWith(other *Shape) bool {
	return s.request == other.request && s.response == other.response
}
