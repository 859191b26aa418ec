package access_test

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/admintest"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/access/celrule"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

var smallCredit = access.Policy{Name: "small-credit", When: "args.credit <= 500", Message: "Ask a lead for more than 500."}

// newConditionFixture binds smallCredit to the tool support-create.
func newConditionFixture(t *testing.T, opts mcpgov.Options) *fixture.Fixture {
	t.Helper()
	if opts.Conditions == nil {
		opts.Conditions = celrule.New()
	}
	f := fixture.NewWith(t, opts)
	fixture.Put(t, f.Config.Policies(), smallCredit)
	f.Override("create", toolset.Override{Policy: &smallCredit.Name})
	return f
}

func setCondition(f *fixture.Fixture, when string) {
	f.T.Helper()
	fixture.Edit(f.T, f.Config.Policies(), smallCredit.Name, func(p *access.Policy) { p.When = when })
}

func creditRenamed() mapping.Rules {
	return mapping.Rules{Request: map[string]mapping.Field{"credit": {As: "limit"}}}
}

func TestAConditionOnArgumentsRefusesTheCallAndLeavesTheToolListed(t *testing.T) {
	t.Parallel()
	f := newConditionFixture(t, mcpgov.Options{})
	assert.Equal(t, fixture.SupportTools, f.Names())
	for _, credit := range []string{`,"credit":501`, `,"credit":500.01`, `,"credit":500.0000000000000001`, `,"credit":1e30`, ``} {
		assert.Equal(t, smallCredit.Message, f.Fails("support-create", `{"full_nm":"A"`+credit+`}`).Message, credit)
		record := f.LastRecord()
		assert.Equal(t, payloadlog.OutcomeDenied, record.Outcome)
		assert.Contains(t, record.Reason, `policy "small-credit"`)
	}
	assert.Equal(t, []string{"credit"}, f.Fails("support-create", `{"full_nm":"A","credit":"1"}`).Paths(), "validation comes first")
	assert.Empty(t, f.CRM.Received())

	for _, credit := range []string{"500", "19.90", "500.0", "5e2"} {
		f.Succeeds("support-create", `{"full_nm":"A","credit":`+credit+`}`)
	}
	fixture.Edit(t, f.Config.Policies(), smallCredit.Name, func(p *access.Policy) { p.Message = "" })
	assert.Equal(t, access.Policy{}.RefusalMessage(), f.Fails("support-create", `{"full_nm":"A","credit":501}`).Message)
}

func TestTheRequiredPolicysConditionHoldsBesideTheToolsOwn(t *testing.T) {
	t.Parallel()
	f := newConditionFixture(t, mcpgov.Options{})
	f.EditToolset(func(s *toolset.Toolset) { s.Mappings[0].Include = []string{"create"} })
	fixture.Put(t, f.Config.Policies(), access.Policy{Name: "local", Roles: []string{"agent"}, When: "args.addr.zip_cd < 2000", Message: "Too far."})
	fixture.Edit(t, f.Config.Mappings(), "crm", func(m *mapping.Mapping) { m.RequiredPolicy = "local" })

	f.CannotFind("support-create")
	agent := f.Holding(access.Claims{Roles: []string{"agent"}})
	assert.Equal(t, "Too far.", agent.Fails("support-create", `{"full_nm":"A","credit":1,"addr":{"zip_cd":9000}}`).Message)
	assert.Equal(t, smallCredit.Message, agent.Fails("support-create", `{"full_nm":"A","credit":900,"addr":{"zip_cd":1000}}`).Message)
	agent.Succeeds("support-create", `{"full_nm":"A","credit":1,"addr":{"zip_cd":1000}}`)
}

func TestAConditionWithoutArgumentsDecidesListingAndCallingAlike(t *testing.T) {
	t.Parallel()
	f := newConditionFixture(t, mcpgov.Options{})
	setCondition(f, `tool.readOnly || "eu" in caller.claims.region`)
	f.EditToolset(func(s *toolset.Toolset) { s.Mappings[0].Policy = smallCredit.Name })
	region := func(name string) fixture.Client {
		return f.Holding(access.Claims{Custom: map[string]access.Values{"region": {name}}})
	}
	for _, c := range []fixture.Client{region("us"), f.Client} { // false, and an error
		assert.Equal(t, []string{"support-get", "support-list"}, c.Names())
		c.CannotFind("support-create")
	}
	assert.Equal(t, fixture.SupportTools, region("eu").Names())
	region("eu").Succeeds("support-create", `{"full_nm":"A"}`)
}

func TestWithoutAnEngineAConditionIsNotSavedAndAStoredOneDenies(t *testing.T) {
	t.Parallel()
	st := memory.New()
	f := newConditionFixture(t, mcpgov.Options{Store: st})
	plain := fixture.NewReplica(t, mcpgov.Options{Store: st})

	err := admintest.Err(plain.Config.Policies().Put(t.Context(), access.Policy{Name: "other", When: "true"}))
	assert.Equal(t, []string{"when"}, admintest.Paths(t, err))
	assert.ErrorContains(t, err, "Options.Conditions")
	assert.Equal(t, []string{"support-get", "support-list"}, plain.Connect(f.Secret).Names())
	plain.Connect(f.Secret).CannotFind("support-create")
	assert.Equal(t, toolset.Blocked, admintest.Get(t, plain.Config.Toolsets(), "support").Warnings[0].Kind)
}

func TestEveryWayOfBindingAConditionToAToolWithoutItsArgumentIsRefused(t *testing.T) {
	t.Parallel()
	ctx, name := t.Context(), smallCredit.Name
	save := func(f *fixture.Fixture, change func(*toolset.Binding)) error {
		s := admintest.Get(f.T, f.Config.Toolsets(), "support")
		change(&s.Mappings[0])
		return admintest.Err(f.Config.Toolsets().Put(ctx, s))
	}
	setRules := func(f *fixture.Fixture, p registry.Publisher, tool, policy string) error {
		return admintest.Err(f.Registry(fixture.Platform, fixture.Tenant).SetRules(ctx, p, f.ToolID(tool), registry.Rules{Policy: policy}))
	}
	support := registry.Publisher{Kind: registry.ByToolset, Name: "support"}
	for way, c := range map[string]struct {
		path, field string
		bind        func(*fixture.Fixture) error
	}{
		"a default": {"mappings[0].policy", "credit", func(f *fixture.Fixture) error {
			return save(f, func(b *toolset.Binding) { b.Policy = name })
		}},
		"an override": {"mappings[0].overrides.get.policy", "credit", func(f *fixture.Fixture) error {
			return save(f, func(b *toolset.Binding) { b.Overrides["get"] = toolset.Override{Policy: &name} })
		}},
		"an inclusion under a default": {"mappings[0].policy", "credit", func(f *fixture.Fixture) error {
			require.NoError(f.T, save(f, func(b *toolset.Binding) { b.Policy, b.Include = name, []string{"create"} }))
			return save(f, func(b *toolset.Binding) { b.Include = []string{"create", "get"} })
		}},
		"an inclusion under a required policy": {"mappings[0].include", "credit", func(f *fixture.Fixture) error {
			require.NoError(f.T, save(f, func(b *toolset.Binding) { b.Include = []string{"create"} }))
			fixture.Edit(f.T, f.Config.Mappings(), "crm", func(m *mapping.Mapping) { m.RequiredPolicy = name })
			return save(f, func(b *toolset.Binding) { b.Include = []string{"create", "get"} })
		}},
		"setting rules": {"policy", "credit", func(f *fixture.Fixture) error { return setRules(f, support, "support-get", name) }},
		"clearing rules, which uncovers the default": {"policy", "credit", func(f *fixture.Fixture) error {
			fixture.Put(f.T, f.Config.Policies(), access.Policy{Name: "open"})
			require.NoError(f.T, save(f, func(b *toolset.Binding) {
				b.Policy, b.Include, b.Overrides["get"] = name, []string{"create", "get"}, toolset.Override{Policy: new("open")}
			}))
			return setRules(f, support, "support-get", "")
		}},
		"a required policy": {"requiredPolicy", "credit", func(f *fixture.Fixture) error {
			return admintest.Err(f.Config.Mappings().Put(ctx, mapping.Mapping{Name: "crm", RequiredPolicy: name}))
		}},
		"an exposure": {"policy", "credit", func(f *fixture.Fixture) error {
			return f.Expose(ctx, fixture.Platform, fixture.Tenant, registry.Exposure{Name: "own", Policy: name}, admintest.Function("ping"))
		}},
		"a function's rules": {"policy", "credit", func(f *fixture.Fixture) error {
			require.NoError(f.T, f.Expose(ctx, fixture.Platform, fixture.Tenant, registry.Exposure{Name: "own"}, admintest.Function("ping")))
			return setRules(f, registry.Publisher{Kind: registry.ByExposure, Name: "own"}, "ping", name)
		}},
		"an edit of the policy": {"when", "addr.city", func(f *fixture.Fixture) error {
			return admintest.Err(f.Config.Policies().Put(ctx, access.Policy{Name: name, When: "has(args.addr.city)"}))
		}},
		"a header that correlation sets": {"mappings[0].overrides.list.policy", "X-Request-Id", func(f *fixture.Fixture) error {
			fixture.Put(f.T, f.Config.Policies(), access.Policy{Name: "traced", When: `args["X-Request-Id"] != ""`})
			f.EditToolset(func(s *toolset.Toolset) { s.Correlation.Header = "X-Request-Id" })
			return save(f, func(b *toolset.Binding) { b.Overrides["list"] = toolset.Override{Policy: new("traced")} })
		}},
	} {
		t.Run(way, func(t *testing.T) {
			f := newConditionFixture(t, mcpgov.Options{})
			err := c.bind(f)
			assert.Equal(t, []string{c.path}, admintest.Paths(t, err))
			assert.ErrorContains(t, err, `reads "`+c.field+`"`)
			assert.Empty(t, admintest.Get(t, f.Config.Toolsets(), "support").Warnings, "nothing was stored")
		})
	}
}

func TestLosingAnArgumentWarnsAndDeniesUntilItIsMended(t *testing.T) {
	t.Parallel()
	for way, lose := range map[string]func(*fixture.Fixture){
		"a rename": func(f *fixture.Fixture) { f.SetRules("create", creditRenamed()) },
		"a republish": func(f *fixture.Fixture) {
			require.NoError(f.T, admintest.Err(f.Config.Republish(f.T.Context(), "crm", fixture.CRMAPI(f.T, "credit:", "limit:"))))
		},
	} {
		t.Run(way, func(t *testing.T) {
			f := newConditionFixture(t, mcpgov.Options{})
			setCondition(f, "!has(args.credit) || args.credit <= 500") // which would now always hold
			assert.Equal(t, fixture.SupportTools, f.Names())
			lose(f)
			assert.Equal(t, []string{"support-get", "support-list"}, f.Names())
			f.CannotFind("support-create")

			warnings := admintest.Get(t, f.Config.Toolsets(), "support").Warnings
			require.Len(t, warnings, 1)
			assert.Contains(t, warnings[0].Message, `policy "small-credit" reads "credit"`)
			viewed := admintest.Get(t, f.Admin(admintest.Actor(access.Viewer), fixture.Tenant).Toolsets(), "support")
			require.Len(t, viewed.Warnings, 1)
			assert.Equal(t, "support-create", viewed.Warnings[0].Tool)
			assert.NotContains(t, fixture.Encoded(t, viewed), "credit")

			f.EditToolset(func(s *toolset.Toolset) { s.Title = "Other edits go through" })
			setCondition(f, "args.credit <= 400")

			setCondition(f, "args.limit <= 500")
			assert.Empty(t, admintest.Get(t, f.Config.Toolsets(), "support").Warnings)
			f.Succeeds("support-create", `{"full_nm":"A","limit":500}`)
			assert.Equal(t, smallCredit.Message, f.Fails("support-create", `{"full_nm":"A","limit":501}`).Message)
		})
	}
}

func TestAConditionAndItsToolsCanChangeInOneTransaction(t *testing.T) {
	t.Parallel()
	f, ctx := newConditionFixture(t, mcpgov.Options{}), t.Context()
	change := func(rules mapping.Rules) error {
		return f.Config.Atomically(ctx, func(tx *toolset.Admin) error {
			fixture.Put(t, tx.Policies(), access.Policy{Name: smallCredit.Name, When: "args.limit <= 500"})
			assert.ErrorContains(t, tx.Policies().Verify(ctx, smallCredit.Name), `reads "limit"`)
			return admintest.Err(tx.Mappings().Put(ctx, mapping.Mapping{Name: "crm", Endpoints: map[string]mapping.Rules{"create": rules}}))
		})
	}
	require.ErrorContains(t, change(mapping.Rules{Title: "No rename"}), `reads "limit"`)
	assert.Equal(t, smallCredit.When, admintest.Get(t, f.Config.Policies(), smallCredit.Name).When)
	require.NoError(t, change(creditRenamed()))
	f.Succeeds("support-create", `{"full_nm":"A","limit":500}`)
}

func TestAFunctionIsHeldToAConditionAndDeniedIfAReleaseDropsTheArgument(t *testing.T) {
	t.Parallel()
	f := newConditionFixture(t, mcpgov.Options{})
	type grant struct {
		Credit int64 `json:"credit"`
	}
	exposure := registry.Exposure{Name: "own", Policy: smallCredit.Name, Clients: []string{"helpdesk"}}
	function := registry.Func("grant", "", func(context.Context, grant) (string, error) { return "granted", nil })
	require.NoError(t, f.Expose(t.Context(), fixture.Platform, fixture.Tenant, exposure, function))
	f.Succeeds("grant", `{"credit":500}`)
	assert.Equal(t, smallCredit.Message, f.Fails("grant", `{"credit":501}`).Message)
	err := admintest.Err(f.Config.Policies().Put(t.Context(), access.Policy{Name: smallCredit.Name, When: `args.tier == "gold"`}))
	assert.ErrorContains(t, err, `the tool "grant"`)

	require.NoError(t, f.Expose(t.Context(), fixture.Platform, fixture.Tenant, exposure, admintest.Function("grant")), "the new release starts")
	f.CannotFind("grant")
}

type countingEngine struct {
	access.Engine
	compiled atomic.Int64
}

func (e *countingEngine) Compile(expression string) (access.Condition, error) {
	e.compiled.Add(1)
	return e.Engine.Compile(expression)
}

func TestServingCompilesAConditionOnceForEachVersion(t *testing.T) {
	t.Parallel()
	st, engine := memory.New(), &countingEngine{Engine: celrule.New()}
	f := newConditionFixture(t, mcpgov.Options{Store: st})
	c := fixture.NewReplica(t, mcpgov.Options{Store: st, Conditions: engine}).Connect(f.Secret)
	for _, title := range []string{"One", "Two"} {
		f.EditToolset(func(s *toolset.Toolset) { s.Title = title })
		fixture.Put(t, f.Config.Policies(), access.Policy{Name: title})
		c.Succeeds("support-create", `{"full_nm":"A","credit":450}`)
	}
	assert.EqualValues(t, 1, engine.compiled.Load())

	setCondition(f, "args.credit <= 400")
	c.Fails("support-create", `{"full_nm":"A","credit":450}`)
	assert.EqualValues(t, 2, engine.compiled.Load())
}
