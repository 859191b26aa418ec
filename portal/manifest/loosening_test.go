package manifest_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/internal/test/admintest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// payments returns a tenant whose toolset "desk" has the one endpoint of the mapping, under a policy.
func payments(t *testing.T, policy access.Policy) (tenant, mapping.Mapping) {
	w := newTenant(t)
	m := mapping.Mapping{Name: "payments", API: admintest.API("pay POST /payments"), Hide: []string{"name"}, Endpoints: map[string]mapping.Rules{
		"pay": {Response: map[string]mapping.Field{"ssn": {Hide: true}}},
	}}
	admintest.Put(t, w.Mappings(), m)
	admintest.Put(t, w.Targets(), mapping.Target{Name: "payments", URL: "https://payments.example"})
	admintest.Put(t, w.Clients(), clientapp.Client{Name: "desk"})
	policy.Name = "careful"
	admintest.Put(t, w.Policies(), policy)
	admintest.Put(t, w.Toolsets(), admintest.Set("desk", toolset.Binding{Mapping: "payments", Target: "payments", Policy: "careful", Include: []string{"pay"}}))
	return w, m
}

func TestAPlanMarksWhatLetsACallEscapeItsRules(t *testing.T) {
	t.Parallel()
	plain, held := access.Policy{Roles: []string{"clerk"}}, access.Policy{Approval: &access.Approval{When: "!tool.readOnly"}}
	type edit func(*mapping.Endpoint, *mapping.Rules)
	readOnly := func(e *mapping.Endpoint, _ *mapping.Rules) { e.Hints.ReadOnly = true }
	argument := func(e *mapping.Endpoint, r *mapping.Rules) {
		e.Input, r.Request = json.RawMessage(`{"type":"object","properties":{"q":{"type":"string"},"force":{}}}`), map[string]mapping.Field{"force": {}}
	}
	for _, c := range []struct {
		policy  access.Policy
		edit    edit
		loosens string
	}{
		{held, func(e *mapping.Endpoint, _ *mapping.Rules) { e.Description = "Pays." }, ""},
		{plain, argument, ""},
		{held, argument, "it takes new or changed arguments, which its conditions may not cover"},
		{plain, readOnly, "its hints change, so clients may ask their users less"},
		{access.Policy{When: "tool.readOnly"}, readOnly, "its hints change, and its conditions may read them"},
		{held, readOnly, "calls no longer need approval within 1h0m0s when `!tool.readOnly`; its hints change, so clients may ask their users less"},
		{plain, func(e *mapping.Endpoint, _ *mapping.Rules) { e.REST.Headers = map[string]string{"X-Action": "refund"} }, "calls go elsewhere"},
		{plain, func(e *mapping.Endpoint, _ *mapping.Rules) { e.ReturnsFile = true }, "its result counts as a file, in which the mapping hides nothing"},
		{plain, func(_ *mapping.Endpoint, r *mapping.Rules) { r.Provenance.LastUpdated = "ssn" }, "it no longer hides response.ssn"},
	} {
		w, m := payments(t, c.policy)
		rules := m.Endpoints["pay"]
		c.edit(&m.API.Endpoints[0], &rules)
		m.Endpoints["pay"] = rules
		planned := planOf(t, w.gw, func(a *toolset.Admin) error {
			return admintest.Err(a.Mappings().Put(t.Context(), m))
		})
		tool := planned.Changes[len(planned.Changes)-1]
		assert.Equal(t, "desk-pay", tool.Name, c.loosens)
		assert.Equal(t, c.loosens, strings.Join(tool.Loosens, "; "))
	}
}

func TestWithholdingMoreIsBreaking(t *testing.T) {
	t.Parallel()
	w, _ := payments(t, access.Policy{Roles: []string{"clerk"}})
	set := admintest.Get(t, w.Toolsets(), "desk")
	set.Mappings[0].Withhold = []string{"file:///private/*"}
	planned := planOf(t, w.gw, func(a *toolset.Admin) error {
		return admintest.Err(a.Toolsets().Put(t.Context(), set))
	})
	assert.True(t, planned.Changes[0].Breaking)
	assert.Contains(t, planned.Changes[0].Details, `clients can no longer read ["file:///private/*"]`)
}
