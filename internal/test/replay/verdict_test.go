package replay_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

const small = "args.credit <= 100"

// newCreating is [newCRM] with support-create alone, whose arguments a condition can read.
func newCreating(t *testing.T, opts mcpgov.Options, captures bool) crm {
	f := newCRM(t, opts)
	f.save(only("create"), support(func(s *toolset.Toolset) { s.PayloadLog.Enabled = captures }))
	return f
}

// The same calls are really made under each configuration, and then each is tried on the records of each other.
func TestAReplaySaysWhatTheGatewayWouldDoAndNeverGuesses(t *testing.T) {
	t.Parallel()
	waits := func(when string) *access.Approval { return &access.Approval{When: when} }
	configurations := map[string]struct {
		policy access.Policy
		fields map[string]mapping.Field
	}{
		"open":               {},
		"role":               {policy: access.Policy{Roles: []string{"manager"}}},
		"caller":             {policy: access.Policy{When: `"agent" in caller.roles`}},
		"small":              {policy: access.Policy{When: small}},
		"small and role":     {policy: access.Policy{When: small, Roles: []string{"manager"}}},
		"small or role":      {policy: access.Policy{When: small + ` || "manager" in caller.roles`}},
		"small and held":     {policy: access.Policy{When: small, Approval: waits("")}},
		"secret":             {policy: access.Policy{When: `has(args.password) && args.password.startsWith("h")`}},
		"held":               {policy: access.Policy{Approval: waits("")}},
		"large held":         {policy: access.Policy{Approval: waits("args.credit > 100")}},
		"large held, role":   {policy: access.Policy{Approval: waits("args.credit > 100"), Roles: []string{"agent"}}},
		"hidden":             {fields: map[string]mapping.Field{"tier": {Hide: true}}},
		"filled":             {fields: map[string]mapping.Field{"addr.zip_cd": {FromClaim: "zip"}}},
		"hidden, large held": {access.Policy{Approval: waits("args.credit > 100")}, map[string]mapping.Field{"tier": {Hide: true}}},
	}
	ruled := func(rules map[string]mapping.Field) change { // A rule that is merely left out stays.
		return fields(map[string]mapping.Field{"tier": rules["tier"], "addr.zip_cd": rules["addr.zip_cd"]})
	}
	manager := as("manager")
	manager.Claims.Custom = map[string]access.Values{"zip": {"10115"}}
	arguments := []string{`{"full_nm":"Ana","credit":5}`, `{"full_nm":"Bo","credit":500,"tier":"gold"}`, `{"full_nm":"Cy","credit":50,"password":"hunter2"}`}

	for _, captures := range []bool{true, false} {
		gateways, verdicts := map[string]crm{}, map[string][]mcpgov.Verdict{}
		for name, c := range configurations {
			f := newCreating(t, mcpgov.Options{}, captures)
			f.save(policy(c.policy), ruled(c.fields))
			for _, caller := range []access.Caller{as("agent"), manager} {
				for _, a := range arguments {
					verdicts[name] = append(verdicts[name], f.call(caller, create(a)))
				}
			}
			gateways[name] = f
		}
		for from, f := range gateways {
			for to, c := range configurations {
				changed := map[mcpgov.Verdict]int{}
				for i, verdict := range verdicts[to] {
					if verdict != verdicts[from][i] {
						changed[verdict]++
					}
				}
				want := counts{NewlyRefused: changed[mcpgov.VerdictRefused], NewlyAllowed: changed[mcpgov.VerdictAllowed], NewlyHeld: changed[mcpgov.VerdictHeld]}
				got := f.try(policy(c.policy), ruled(c.fields))
				about := fmt.Sprintf("from %s to %s, capture %v: got %+v, want %+v", from, to, captures, got, want)
				if from == to || captures && to != "secret" {
					assert.Equal(t, want, got, about)
					continue
				}
				assert.True(t, got.NewlyRefused <= want.NewlyRefused && got.NewlyAllowed <= want.NewlyAllowed && got.NewlyHeld <= want.NewlyHeld, "a guess "+about)
				assert.GreaterOrEqual(t, got.Total(), want.Total(), "a miss "+about)
			}
		}
	}
}

func TestWithoutArgumentsWhatDoesNotNeedThemIsDecided(t *testing.T) {
	t.Parallel()
	f := newCreating(t, mcpgov.Options{}, false)
	f.save(when(small))
	f.call(as("agent"), create(`{"full_nm":"Ana","credit":5}`))
	f.call(as("agent"), create(`{"full_nm":"Ana","credit":500}`))
	f.call(as("agent"), create(`{"credit":5}`))
	f.call(as("manager"), create(`{"full_nm":"Ana","credit":5}`))

	for name, c := range map[string]struct {
		change change
		want   counts
	}{
		"a role refuses first":        {policy(access.Policy{When: "args.credit < 7", Roles: []string{"auditor"}}), counts{NewlyRefused: 2}},
		"the condition stays":         {policy(access.Policy{When: small, Approval: &access.Approval{}}), counts{NewlyHeld: 2}},
		"the condition goes":          {policy(access.Policy{}), counts{NewlyAllowed: 1}},
		"only the message changes":    {policy(access.Policy{When: small, Message: "Too much."}), counts{}},
		"the caller settles it":       {when(`args.credit < 7 && "agent" in caller.roles`), counts{NewlyRefused: 1, Undecidable: 2}},
		"absence is not assumed":      {when(`!has(args.tier) && !("code" in args) && !("x" in [args.full_nm])`), counts{Undecidable: 3}},
		"an argument is described":    {republish("credit: {type: number}", "credit: {type: number, description: In euros., example: 5}"), counts{}},
		"an argument may be given":    {republish("credit: {type: number}", "credit: {type: number}\n        note: {type: string}"), counts{Undecidable: 1}},
		"an argument is narrowed":     {republish("credit: {type: number}", "credit: {type: number, minimum: 1}"), counts{Undecidable: 4}},
		"a nested one is narrowed":    {republish("zip_cd: {type: integer}", "zip_cd: {type: integer, minimum: 1}"), counts{Undecidable: 4}},
		"an argument is now needed":   {republish("required: [full_nm]", "required: [full_nm, tier]"), counts{Undecidable: 4}},
		"another endpoint changes":    {republish("name: fmt", "name: format"), counts{}},
		"the toolset is switched off": {support(func(s *toolset.Toolset) { s.Status = toolset.Inactive }), counts{NewlyRefused: 2}},
		"the client is switched off":  {edit((*toolset.Admin).Clients, "helpdesk", func(c *clientapp.Client) { c.Active = new(false) }), counts{NewlyRefused: 2}},
	} {
		assert.Equal(t, c.want, f.try(c.change), name)
	}
}

func TestAnOutcomeVouchesOnlyForTheConditionsOfItsTime(t *testing.T) {
	t.Parallel()
	f := newCreating(t, mcpgov.Options{}, false)
	f.call(as("agent"), create(`{"full_nm":"Ana","credit":500}`))
	f.save(when(small))
	assert.Equal(t, counts{}, f.try())
	assert.Equal(t, counts{Undecidable: 1}, f.try(policy(access.Policy{When: small, Approval: &access.Approval{}})))
}

func TestAClientsNameMattersOnlyToAConditionThatReadsIt(t *testing.T) {
	t.Parallel()
	rename := edit((*toolset.Admin).Clients, "helpdesk", func(c *clientapp.Client) { c.Name = "desk" })
	f := newCreating(t, mcpgov.Options{}, false)
	f.save(when(small))
	f.call(as("agent"), create(`{"full_nm":"Ana","credit":5}`))
	assert.Equal(t, counts{}, f.try(rename))

	const byName = small + ` || caller.client == "helpdesk"`
	for captures, want := range map[bool]counts{true: {}, false: {Undecidable: 1}} {
		f := newCreating(t, mcpgov.Options{}, captures)
		f.save(when(byName))
		f.Succeeds("support-create", `{"full_nm":"Ana","credit":500}`)
		f.save(rename)
		assert.Equal(t, want, f.try(policy(access.Policy{When: byName, Approval: &access.Approval{}})), "it met the condition under another name")
	}
}

func TestCallersThatDifferOnlyInTheirSubjectAreToldApartIfThatIsRead(t *testing.T) {
	t.Parallel()
	f := newCreating(t, mcpgov.Options{}, true)
	for _, subject := range []string{"ana", "bo", "bo", "cy", "ana", "bo"} {
		caller := as("agent")
		caller.Subject = subject
		f.call(caller, create(`{"full_nm":"Ana","credit":500}`))
	}
	assert.Equal(t, counts{NewlyRefused: 4}, f.try(when(`caller.subject == "ana"`)))
	assert.Equal(t, counts{NewlyRefused: 3}, f.try(when(small+` || caller.subject == "bo"`)))
	assert.Equal(t, counts{NewlyHeld: 1}, f.try(policy(access.Policy{Approval: &access.Approval{When: `[caller].exists(c, c.subject == "cy")`}})))
}

func TestCallsShareAVerdictOnlyIfAllThatIsReadIsTheSame(t *testing.T) {
	t.Parallel()
	f := newCreating(t, mcpgov.Options{}, true)
	long := strings.Repeat("a ", 200)
	for _, arguments := range []string{
		`{"full_nm":"Ana","credit":5}`, `{"full_nm":"Bo","credit":5}`, `{"full_nm":"Ana","credit":500}`, `{"full_nm":"Ana","\u0063redit":5}`,
		`{"full_nm":"Ana"}`, `{"full_nm":"` + long + `","credit":5}`, `{"full_nm":"` + long + `z","credit":5,"tier":"gold"}`,
	} {
		require.Equal(t, mcpgov.VerdictAllowed, f.call(as("agent"), create(arguments)))
	}
	for condition, refused := range map[string]int{small: 2, `!args.full_nm.endsWith("z")`: 1, `size(args) == 2`: 2, `args.exists(name, name == "tier")`: 6} {
		assert.Equal(t, counts{NewlyRefused: refused}, f.try(when(condition)), condition)
	}
	assert.Equal(t, counts{NewlyRefused: 2, NewlyHeld: 1}, f.try(policy(access.Policy{When: small, Approval: &access.Approval{When: `args.full_nm == "Bo"`}})))
}

func TestArgumentsThatARecordDoesNotHaveAsTheyWereAreUndecidable(t *testing.T) {
	t.Parallel()
	lowers := func(next mcpgov.CallFunc) mcpgov.CallFunc {
		return func(ctx context.Context, call mcpgov.Call) (mcpgov.Reply, error) {
			call.Arguments = json.RawMessage(strings.Replace(string(call.Arguments), "777", "7", 1))
			return next(ctx, call)
		}
	}
	for reason, c := range map[string]struct{ arguments, condition string }{
		"only the start": {`{"credit":5,"full_nm":"` + strings.Repeat("a", 200) + `"}`, small},
		"an interceptor": {`{"full_nm":"Ana","credit":777}`, small},
		"was redacted":   {`{"full_nm":"Ana","code":"open sesame"}`, `args.code != "x"`},
		"that matters":   {`{"full_nm":"Ana","password":"hunter2"}`, `size(args) < 3`},
	} {
		f := newCreating(t, mcpgov.Options{Interceptors: []mcpgov.Interceptor{lowers}}, true)
		f.save(support(func(s *toolset.Toolset) { s.PayloadLog.MaxBytes = 100 }))
		require.Equal(t, mcpgov.VerdictAllowed, f.call(as("agent"), create(c.arguments)))
		r := f.replayAs(fixture.Platform, when(c.condition))
		require.Equal(t, counts{Undecidable: 1}, r.ReplayCounts, reason)
		assert.Contains(t, r.Examples[0].Reason, reason)
	}
}

func TestARedactedArgumentMattersOnlyToWhatReadsIt(t *testing.T) {
	t.Parallel()
	f := newCreating(t, mcpgov.Options{}, true)
	pin := []string{"password: {type: string}", "password: {type: integer}"}
	f.save(republish(pin...))
	require.Equal(t, mcpgov.VerdictAllowed, f.call(as("agent"), create(`{"full_nm":"Ana","credit":500,"password":123456}`)))

	assert.Equal(t, counts{NewlyRefused: 1}, f.try(when(small)))
	assert.Equal(t, counts{}, f.try(when("args.credit <= 1000")))
	assert.Equal(t, counts{}, f.try(fields(map[string]mapping.Field{"tier": {Hide: true}})), "the marker is no integer, which is not the call's fault")
	assert.Equal(t, counts{NewlyRefused: 1}, f.try(fields(map[string]mapping.Field{"credit": {Hide: true}})))
	assert.Equal(t, counts{Undecidable: 1}, f.try(republish(pin[0], "password: {type: integer, maximum: 9999}")))
}

func TestClaimsAreThoseOfTheCallWhateverHasBecomeOfItsKey(t *testing.T) {
	t.Parallel()
	f := newCRM(t, mcpgov.Options{})
	key, secret := f.NewKey(clientapp.Key{Claims: access.Claims{Roles: []string{"agent"}, Custom: map[string]access.Values{"api_key": {"s3cr3t-value"}}}})
	f.Connect(secret).Succeeds("support-list", `{}`)
	require.NoError(t, f.Config.Keys("helpdesk").Delete(t.Context(), key.ID, 0))

	assert.Equal(t, counts{}, f.try(needs("agent")))
	assert.Equal(t, counts{NewlyRefused: 1}, f.try(needs("manager")))
	assert.Equal(t, counts{Undecidable: 1}, f.try(policy(access.Policy{Claims: map[string]access.Values{"api_key": {"other"}}})), "the record withholds it")
	assert.Equal(t, counts{NewlyRefused: 1}, f.try(policy(access.Policy{Roles: []string{"manager"}, When: `"x" in caller.claims.api_key`})))
}

func TestAClaimThatTheIssuerOmittedDeniesAsItWould(t *testing.T) {
	t.Parallel()
	f := newCRM(t, mcpgov.Options{})
	caller := as("agent")
	f.call(caller, list)
	caller.Claims.Omitted = []string{"groups"}
	f.call(caller, list)
	assert.Equal(t, counts{NewlyRefused: 1}, f.try(when(`!("contractors" in caller.groups)`)))
}

// withoutClaims stores records as the released version did.
type withoutClaims struct{ payloadlog.Store }

func (s withoutClaims) Append(ctx context.Context, records []payloadlog.Record) error {
	for _, r := range records {
		r.Claims = nil
		if err := s.Store.Append(ctx, []payloadlog.Record{r}); err != nil {
			return err
		}
	}
	return nil
}

func TestARecordWithoutClaimsIsUndecidableOnlyWhereTheyMatter(t *testing.T) {
	t.Parallel()
	f := newCRM(t, mcpgov.Options{Audit: withoutClaims{memory.New()}})
	f.save(needs("agent"))
	f.call(as("agent"), list)

	assert.Equal(t, counts{}, f.try())
	assert.Equal(t, counts{Undecidable: 1}, f.try(needs("manager")))
	assert.Equal(t, counts{Undecidable: 1}, f.try(when(`!has(caller.claims.region)`)))
	assert.Equal(t, counts{}, f.try(when(`tool.readOnly`)))
	assert.Equal(t, counts{NewlyRefused: 1}, f.try(policy(access.Policy{Roles: []string{"agent"}, When: "!tool.readOnly"})))
	assert.Equal(t, counts{NewlyHeld: 1}, f.try(policy(access.Policy{Roles: []string{"agent"}, Approval: &access.Approval{}})))
	assert.Equal(t, counts{NewlyRefused: 1}, f.try(only("get")))

	key, secret := f.NewKey(clientapp.Key{Claims: access.Claims{Roles: []string{"agent"}}})
	f.Connect(secret).Succeeds("support-list", `{}`)
	assert.Equal(t, counts{NewlyRefused: 1, Undecidable: 1}, f.try(needs("manager")), "a key that has not changed still has them")
	key.Roles = []string{"manager"}
	_, err := f.Config.Keys("helpdesk").Update(t.Context(), key)
	require.NoError(t, err)
	assert.Equal(t, counts{Undecidable: 2}, f.try(needs("manager")))
}

func TestOnlyWhatThePlanCausesCounts(t *testing.T) {
	t.Parallel()
	f := newCRM(t, mcpgov.Options{})
	f.call(as("agent"), list)
	f.CRM.Reply(500, `{}`)
	f.call(as("agent"), list)
	f.call(as("agent"), create(`{"full_nm":"Ana"}`))
	f.Quarantine(f.ToolID("support-create"))
	assert.Equal(t, counts{NewlyRefused: 2}, f.try(needs("manager")), "a call that failed was let through, and the quarantine is not the plan's")

	f.save(needs("manager"))
	assert.Equal(t, counts{}, f.try())
	assert.Equal(t, counts{NewlyAllowed: 2}, f.try(needs("agent")))
}

func TestRenamesAreFollowedUpToThePlan(t *testing.T) {
	t.Parallel()
	f := newCRM(t, mcpgov.Options{})
	renameClient := func(from, to string) change {
		return edit((*toolset.Admin).Clients, from, func(c *clientapp.Client) { c.Name = to })
	}
	renameToolset := func(from, to string) change {
		return edit((*toolset.Admin).Toolsets, from, func(s *toolset.Toolset) { s.Name = to })
	}
	f.Succeeds("support-list", `{}`)
	assert.Equal(t, counts{}, f.try(renameClient("helpdesk", "desk")))
	assert.Equal(t, counts{NewlyRefused: 1}, f.try(renameToolset("support", "care")), "its callers know only the old name")

	f.save(renameClient("helpdesk", "desk"), renameToolset("support", "care"))
	fixture.Put(t, f.Config.Clients(), clientapp.Client{Name: "helpdesk"})
	r := f.replayAs(fixture.Platform, needs("manager"))
	assert.Equal(t, []mcpgov.ReplayGroup{{Name: "care-list", ReplayCounts: counts{NewlyRefused: 1}}}, r.Tools)
	assert.Equal(t, []mcpgov.ReplayGroup{{Name: "desk", ReplayCounts: counts{NewlyRefused: 1}}}, r.Clients)
	assert.Equal(t, counts{}, f.try(renameToolset("care", "support")), "that is the name that was called")
}

func TestACallAtAToolsetsOwnEndpointIsReplayedThere(t *testing.T) {
	t.Parallel()
	f := newCRM(t, mcpgov.Options{})
	fixture.Put(t, f.Config.Toolsets(), fixture.CRMToolset("sales", "get"))
	f.save(needs("manager"))
	f.Only("sales").CannotFind("support-list")
	f.Only("support").CannotFind("support-list")
	assert.Equal(t, counts{NewlyAllowed: 1}, f.try(policy(access.Policy{})))
}

func TestHowAToolWasFoundMakesNoDifference(t *testing.T) {
	t.Parallel()
	f := newCreating(t, mcpgov.Options{}, true)
	mode := func(m discovery.Mode) change { return support(func(s *toolset.Toolset) { s.Discovery = m }) }
	tools, err := f.List(t.Context(), as("agent"), "")
	require.NoError(t, err)
	digest := discovery.Digest(tools[0].InputSchema)
	f.save(mode(discovery.Search))
	f.Succeeds("search_tools", `{"query":"create"}`)
	f.Succeeds("call_tool", `{"name":"support-create","arguments":{"full_nm":"Ana","credit":500}}`)
	f.save(mode(discovery.Lazy))
	f.Fails("support-create", `{"full_nm":"Ana","credit":500}`)
	f.Succeeds("support-create", fmt.Sprintf(`{"full_nm":"Ana","credit":500,%q:%q}`, discovery.DigestArgument, digest))

	r := f.replayAs(fixture.Platform, when(small))
	assert.Equal(t, 3, r.Calls, "the search is none")
	assert.Equal(t, counts{NewlyRefused: 2}, r.ReplayCounts)
	assert.Equal(t, counts{}, f.try(fields(map[string]mapping.Field{"tier": {Hide: true}})), "a client would fetch the new digest")
}

func TestACallThatWaitedForApprovalCountsOnce(t *testing.T) {
	t.Parallel()
	f := newCRM(t, mcpgov.Options{})
	f.save(policy(access.Policy{Approval: &access.Approval{}}))
	f.call(as("agent"), list)
	f.call(as("agent"), list)
	approver := access.Actor{Name: "boss", Tenant: fixture.Tenant, Roles: []access.Role{access.Approver}}
	_, err := f.Approvals(approver, fixture.Tenant).Approve(t.Context(), f.LastRecord().ApprovalID, "")
	require.NoError(t, err)
	require.Equal(t, mcpgov.VerdictAllowed, f.call(as("agent"), list))

	r := f.replayAs(fixture.Platform, policy(access.Policy{}))
	assert.Equal(t, 1, r.Calls)
	assert.Equal(t, counts{NewlyAllowed: 1}, r.ReplayCounts)
}

func TestPromptsAndResourcesAreReplayedToo(t *testing.T) {
	t.Parallel()
	f := newCRM(t, mcpgov.Options{})
	type order struct {
		ID string `json:"id"`
	}
	f.ExposeFunctions(registry.Exposure{Name: "shop", Clients: []string{"helpdesk"}, Policy: "rule"},
		registry.Template("orders://{id}", "An order.", "text/plain", func(context.Context, order) ([]byte, error) { return []byte("shipped"), nil }),
		registry.Prompt("apologise", "Apologise.", func(context.Context, order) ([]registry.Message, error) {
			return []registry.Message{{Content: registry.Text("Sorry.")}}, nil
		}))
	f.save(support(func(s *toolset.Toolset) { s.Mappings[0].Policy = "" }))
	for _, r := range []mcpgov.Request{
		{Kind: mapping.Resource, Tool: "orders://7"}, {Kind: mapping.Resource, Tool: "orders://8"},
		{Kind: mapping.Prompt, Tool: "apologise", Arguments: json.RawMessage(`{"id":"7"}`)},
	} {
		require.Equal(t, mcpgov.VerdictAllowed, f.call(as("agent"), r))
	}
	f.Ask("completion/complete", `"ref":{"type":"ref/resource","uri":"orders://{id}"}`, `"argument":{"name":"id","value":"7"}`)

	assert.Equal(t, counts{}, f.try())
	assert.Equal(t, counts{NewlyRefused: 4}, f.try(needs("manager")))
	r := f.replayAs(fixture.Platform, when(`args.id == "7"`))
	assert.Equal(t, []mcpgov.ReplayGroup{
		{Name: "apologise", ReplayCounts: counts{Undecidable: 1}},
		{Name: "orders://{id}", ReplayCounts: counts{NewlyRefused: 1}},
	}, r.Tools, "a URI has its arguments, captured or not")
}
