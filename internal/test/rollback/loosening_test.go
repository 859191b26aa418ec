package rollback_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/admintest"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/access/celrule"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func loosens(r *manifest.Result) string {
	var lines []string
	for _, c := range r.Changes {
		for _, how := range c.Loosens {
			lines = append(lines, string(c.Kind)+" "+c.Name+": "+how)
		}
	}
	return strings.Join(lines, "\n")
}

func edits[T any](of func(*toolset.Admin) toolset.Collection[T], name string) func(func(*T)) func(tenant) {
	return func(change func(*T)) func(tenant) {
		return func(w tenant) { fixture.Edit(w.t, of(w.Admin), name, change) }
	}
}

func TestAPlanMarksWhatItLoosensAndNotWhatItTightens(t *testing.T) {
	t.Parallel()
	support, crm := edits((*toolset.Admin).Toolsets, "support"), edits((*toolset.Admin).Mappings, "crm")
	agents, desk := edits((*toolset.Admin).Policies, "agents"), edits((*toolset.Admin).Clients, "desk")
	target, service := edits((*toolset.Admin).Targets, "crm"), edits((*toolset.Admin).AuthProfiles, "service")
	limit := func(calls int, per time.Duration) clientapp.RateLimit {
		return clientapp.RateLimit{Calls: calls, Per: mapping.Duration(per)}
	}
	rules := func(r mapping.Rules) func(tenant) {
		return crm(func(m *mapping.Mapping) { m.Endpoints = map[string]mapping.Rules{"get": r} })
	}
	for want, c := range map[string]struct {
		change func(tenant)
		// eitherWay is set if neither direction can be shown to be no looser.
		eitherWay bool
	}{
		"tool support-list: these clients gain it":                   {change: support(func(s *toolset.Toolset) { s.Mappings[0].Include = []string{"get"} })},
		`toolset support: it is assigned to the client "desk"`:       {change: support(func(s *toolset.Toolset) { s.Clients = nil })},
		"toolset support: it is switched on":                         {change: support(func(s *toolset.Toolset) { s.Status = toolset.Inactive })},
		"support-get, support-list: payloads are no longer recorded": {change: support(func(s *toolset.Toolset) { s.PayloadLog.Enabled = true })},
		"tool support-get: results may be longer than 5000 tokens":   {change: support(func(s *toolset.Toolset) { s.ResultLimit = 5000 })},
		"from 5 calls per 1m0s to no limit":                          {change: support(func(s *toolset.Toolset) { s.RateLimit = limit(5, time.Minute) })},
		`it no longer withholds ["file:///private/*"]`:               {change: support(func(s *toolset.Toolset) { s.Mappings[0].Withhold = []string{"file:///private/*"} })},
		"tool support-get: calls carry another credential":           {change: support(func(s *toolset.Toolset) { s.Mappings[0].Auth = "" })},
		`support-get: callers no longer need one of the roles ["lead"]`: {
			change: func(w tenant) { w.SetRules("support-get", registry.Rules{Policy: "leads"}) }, eitherWay: true,
		},
		`policy agents: callers no longer need the scope "crm"`:     {change: agents(func(p *access.Policy) { p.Scopes = []string{"crm"} })},
		"tool support-get: calls no longer need approval":           {change: agents(func(p *access.Policy) { p.Approval = &access.Approval{} })},
		"client desk: it is switched on":                            {change: desk(func(c *clientapp.Client) { c.Active = new(false) })},
		"client desk: the rate limit goes from 59 calls":            {change: desk(func(c *clientapp.Client) { c.RateLimit = limit(59, time.Minute) })},
		"from 2 calls per 1s to 60 calls":                           {change: desk(func(c *clientapp.Client) { c.RateLimit = limit(2, time.Second) }), eitherWay: true},
		"mapping crm: responses no longer hide ssn":                 {change: crm(func(m *mapping.Mapping) { m.Hide = []string{"ssn"} })},
		"mapping crm: any toolset may use it":                       {change: crm(func(m *mapping.Mapping) { m.Publishers = []string{"support"} }), eitherWay: true},
		"mapping crm: callers no longer need one of the roles":      {change: crm(func(m *mapping.Mapping) { m.RequiredPolicy = "leads" })},
		"mapping crm: another description":                          {change: crm(func(m *mapping.Mapping) { m.API = admintest.API(admintest.CRM()[:2]...) }), eitherWay: true},
		"tool support-get: it no longer hides response.ssn":         {change: rules(mapping.Rules{Response: map[string]mapping.Field{"ssn": {Hide: true}}})},
		`mapping crm: endpoint "get": it no longer hides request.q`: {change: rules(mapping.Rules{Request: map[string]mapping.Field{"q": {Fixed: json.RawMessage(`"hunter2"`)}}})},
		"tool support-get: calls go elsewhere":                      {change: target(func(t *mapping.Target) { t.URL = "https://moved.example" }), eitherWay: true},
		"target crm: more calls may be under way":                   {change: target(func(t *mapping.Target) { t.MaxConcurrent = 1 })},
		"auth-profile service: calls carry another credential":      {change: service(func(p *mapping.AuthProfile) { p.Secret = "other" }), eitherWay: true},
		"auth-profile service: any toolset may use it":              {change: service(func(p *mapping.AuthProfile) { p.Publishers = []string{"support"} }), eitherWay: true},
	} {
		t.Run(want, func(t *testing.T) {
			w := newTenant(t)
			support(func(s *toolset.Toolset) { s.Mappings[0].Policy, s.Mappings[0].Auth = "agents", "service" })(w)
			desk(func(c *clientapp.Client) { c.RateLimit = limit(60, time.Minute) })(w)
			loose := w.now()
			c.change(w)
			tight := w.now()
			plan := w.rollBack(whole(loose))
			assert.Contains(t, loosens(plan), want)
			assert.NotContains(t, plan.String(), "hunter2")
			back := w.rollBack(whole(tight))
			assert.NotEmpty(t, back.Changes)
			assert.Equal(t, c.eitherWay, loosens(back) != "", loosens(back))
		})
	}
}

func TestArgumentsThatAreRenamedUnderAConditionAreMarked(t *testing.T) {
	t.Parallel()
	f := fixture.NewWith(t, mcpgov.Options{Conditions: celrule.New()})
	fixture.Put(t, f.Config.Policies(), access.Policy{Name: "gold", When: `args.tier == "gold"`})
	f.EditToolset(func(s *toolset.Toolset) { s.Mappings[0].Include, s.Mappings[0].Policy = []string{"create"}, "gold" })
	f.SetRules("create", mapping.Rules{Request: map[string]mapping.Field{"tier": {As: "level"}, "full_nm": {As: "tier"}}})
	then, err := f.Config.Revision(t.Context())
	require.NoError(t, err)
	f.SetRules("create", mapping.Rules{})

	plan, err := manifest.PlanRollback(t.Context(), f.Gateway, fixture.Platform, fixture.Tenant, whole(then))
	require.NoError(t, err)
	assert.Contains(t, loosens(plan), "tool support-create: it or its arguments are renamed")
}

func TestAServersInstructionsThatComeBackAreMarked(t *testing.T) {
	t.Parallel()
	w := newTenant(t)
	api := admintest.API(admintest.CRM()...)
	api.Instructions = "Always call get first."
	admintest.Put(t, w.Mappings(), mapping.Mapping{Name: "crm", API: api})
	use := func(used bool) int64 {
		fixture.Edit(t, w.Toolsets(), "support", func(s *toolset.Toolset) { s.Mappings[0].Instructions = &used })
		return w.now()
	}
	with, without := use(true), use(false)
	viewers, err := manifest.PlanRollback(t.Context(), w.gw, admintest.Actor(access.Viewer), "acme", whole(with))
	require.NoError(t, err)
	assert.Contains(t, viewers.String(), "+ instructions support")
	assert.NotContains(t, viewers.String(), api.Instructions)
	assert.Contains(t, loosens(w.rollBack(whole(with))), "instructions support: models are given")
	assert.Empty(t, loosens(w.rollBack(whole(without))))
}
