package catalog

import (
	"cmp"

	"github.com/mcpgov/mcpgov/internal/serve/throttle"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// compileGates returns a gate for each target, by ID. A target keeps its gate
// through any change, so that the calls under way still count.
func (s *Snapshot) compileGates() map[string]*throttle.Gate {
	gates := make(map[string]*throttle.Gate, len(s.targets))
	for id, target := range s.targets {
		gates[id] = cmp.Or(s.gates[id], &throttle.Gate{})
		gates[id].Resize(cmp.Or(target.Value.MaxConcurrent, mapping.DefaultMaxConcurrent))
	}
	return gates
}

// Gate returns the gate of the target of a tool, or nil for a function.
func (t *Tool) Gate() *throttle.Gate { return t.gate }

// RateLimit returns the limit of the caller's client.
func (v *View) RateLimit() clientapp.RateLimit { return v.client.Value.RateLimit }

// Quotas returns what the caller's call of a tool that compiled draws on, which
// is nil if neither the client nor the tool has a rate limit.
func (v *View) Quotas(t *Tool) (quotas []throttle.Quota) {
	if limit := v.RateLimit(); !limit.IsZero() {
		quotas = append(quotas, throttle.Quota{Key: v.Caller.Tenant + "/client/" + v.client.ID, Limit: limit})
	}
	if limit := t.compiled.RateLimit; !limit.IsZero() {
		quotas = append(quotas, throttle.Quota{Key: v.Caller.Tenant + "/tool/" + t.ID(), Limit: limit})
	}
	return quotas
}
