package manifest_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
)

const smallRefunds = `when: "args.amount <= 100"`

// limited is the sample with fields added to the policy of the refund tool.
func limited(t *testing.T, fields string, edits ...string) manifest.Manifest {
	return acme(t, append(edits, "roles: [lead]}", "roles: [lead], "+fields+"}")...)
}

func TestAManifestsConditionRefusesACallAndSurvivesAnExport(t *testing.T) {
	w := newTenant(t, acme(t,
		"{name: leads, roles: [lead]}", `{name: small-refunds, roles: [agent, lead], when: "args.amount <= 500", message: Ask a manager.}`,
		"policy: leads", "policy: small-refunds", "maximum: 500", "maximum: 5000"))
	rebuilt := newTenant(t, parse(t, w.export(actor(access.Admin))))
	lead := access.Caller{Tenant: "acme", Client: "helpdesk", Claims: access.Claims{Roles: []string{"lead"}}}
	result, err := rebuilt.gw.Call(t.Context(), lead, mcpgov.Request{Tool: "support-refund", Arguments: json.RawMessage(`{"amount":501}`)})
	require.NoError(t, err)
	assert.Equal(t, payloadlog.OutcomeDenied, result.Outcome)
	assert.Contains(t, string(result.Structured), "Ask a manager.")
}

func TestAPlanShowsWhatBecomesOfACondition(t *testing.T) {
	const (
		refund  = "~ tool support-refund for helpdesk"
		added   = "\n    callers now need to meet the condition `args.amount <= 100`"
		dropped = "\n    callers no longer need to meet the condition `args.amount <= 100`"
	)
	assert.Equal(t, refund+"  BREAKING"+added, changes(newTenant(t, acme(t)).apply(limited(t, smallRefunds), manifest.Options{}), true))
	for fields, want := range map[string]string{
		`when: ""`:                            refund + dropped,
		`when: "args.amount <= 50"`:           refund + "  BREAKING\n    callers now need to meet the condition `args.amount <= 50`" + dropped,
		`when: "args.amount <= 100\n"`:        "",
		smallRefunds + ", message: Too much.": refund + "\n    a refused call is now told \"Too much.\"",
	} {
		result := newTenant(t, limited(t, smallRefunds)).apply(limited(t, fields), manifest.Options{})
		assert.Equal(t, want, changes(result, true), fields)
	}
}

func TestAPlanWarnsOfAnOverrideThatDropsACondition(t *testing.T) {
	const when = `when: "caller.subject != ''"`
	edits := []string{"scopes: [crm.read], groups: [], claims: {region: [eu]}", when + ", message: No."}
	assert.Equal(t, []string{`Toolset "support": endpoint "refund" of mapping "crm" has the policy "leads" in place of "support", ` +
		"so callers do not need to meet the condition `caller.subject != ''`."},
		warnings(newTenant(t).apply(acme(t, edits...), manifest.Options{}), manifest.WeakerPolicy))
	assert.Empty(t, newTenant(t).apply(limited(t, when, edits...), manifest.Options{}).Warnings)
}

func TestAConditionThatCannotHoldIsRefusedWithItsLine(t *testing.T) {
	for fields, want := range map[string]string{
		`when: "args.amount <="`:   `policies\[1\]\.when: line 8: `,
		`when: "args.total <= 10"`: `line \d+: .*"total"`,
	} {
		for _, w := range []tenant{newTenant(t), newTenant(t, acme(t))} {
			_, planErr := manifest.Plan(t.Context(), w.gw, actor(access.Admin), limited(t, fields), manifest.Options{})
			require.Error(t, planErr, fields)
			assert.Regexp(t, want, planErr.Error())
			_, err := manifest.Apply(t.Context(), w.gw, actor(access.Admin), limited(t, fields), manifest.Options{})
			assert.Equal(t, planErr, err)
		}
	}
}

func TestAConditionCanFollowItsArgumentsNewNameInOneManifest(t *testing.T) {
	w := newTenant(t, limited(t, smallRefunds))
	result := w.apply(limited(t, `when: "args.cents <= 100"`, "account: {fixed", "amount: {as: cents}\n          account: {fixed"), manifest.Options{})
	assert.Contains(t, changes(result, true), "callers now need to meet the condition `args.cents <= 100`")
	assert.Len(t, result.Warnings, len(warnings(result, manifest.WeakerPolicy)), "no other warning is left")
}
