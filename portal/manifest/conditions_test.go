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

const shortRenewals = `when: "args.days <= 14"`

// limited is the sample with fields added to the policy of the renew tool.
func limited(t *testing.T, fields string, edits ...string) manifest.Manifest {
	return riverside(t, append(edits, "roles: [librarian]}", "roles: [librarian], "+fields+"}")...)
}

func TestAManifestsConditionRefusesACallAndSurvivesAnExport(t *testing.T) {
	w := newTenant(t, riverside(t,
		"{name: librarians, roles: [librarian]}", `{name: short-renewals, roles: [volunteer, librarian], when: "args.days <= 60", message: Bring it back first.}`,
		"policy: librarians", "policy: short-renewals", "maximum: 60", "maximum: 600"))
	rebuilt := newTenant(t, parse(t, w.export(actor(access.Admin))))
	librarian := access.Caller{Tenant: "riverside", Client: "kiosk", Claims: access.Claims{Roles: []string{"librarian"}}}
	result, err := rebuilt.gw.Call(t.Context(), librarian, mcpgov.Request{Tool: "staff-renew", Arguments: json.RawMessage(`{"days":61}`)})
	require.NoError(t, err)
	assert.Equal(t, payloadlog.OutcomeDenied, result.Outcome)
	assert.Contains(t, string(result.Structured), "Bring it back first.")
}

func TestAPlanShowsWhatBecomesOfACondition(t *testing.T) {
	const (
		renew   = "~ tool staff-renew for kiosk"
		added   = "\n    callers now need to meet the condition `args.days <= 14`"
		dropped = "\n    loosens: callers no longer need to meet the condition `args.days <= 14`"
	)
	assert.Equal(t, renew+"  BREAKING"+added, changes(newTenant(t, riverside(t)).apply(limited(t, shortRenewals), manifest.Options{}), true))
	for fields, want := range map[string]string{
		`when: ""`:                             renew + "  LOOSENS" + dropped,
		`when: "args.days <= 6"`:               renew + "  BREAKING  LOOSENS\n    callers now need to meet the condition `args.days <= 6`" + dropped,
		`when: "args.days <= 14\n"`:            "",
		shortRenewals + ", message: Too long.": renew + "\n    a refused call is now told \"Too long.\"",
	} {
		result := newTenant(t, limited(t, shortRenewals)).apply(limited(t, fields), manifest.Options{})
		assert.Equal(t, want, changes(result, true), fields)
	}
}

func TestAPlanWarnsOfAnOverrideThatDropsACondition(t *testing.T) {
	const when = `when: "caller.subject != ''"`
	edits := []string{"scopes: [loans.view], groups: [], claims: {district: [north]}", when + ", message: No."}
	assert.Equal(t, []string{`Toolset "staff": endpoint "renew" of mapping "loans" has the policy "librarians" in place of "staff", ` +
		"so callers do not need to meet the condition `caller.subject != ''`."},
		warnings(newTenant(t).apply(riverside(t, edits...), manifest.Options{}), manifest.WeakerPolicy))
	assert.Empty(t, newTenant(t).apply(limited(t, when, edits...), manifest.Options{}).Warnings)
}

func TestAConditionThatCannotHoldIsRefusedWithItsLine(t *testing.T) {
	for fields, want := range map[string]string{
		`when: "args.days <="`:     `policies\[1\]\.when: line 8: `,
		`when: "args.total <= 10"`: `line \d+: .*"total"`,
	} {
		for _, w := range []tenant{newTenant(t), newTenant(t, riverside(t))} {
			_, planErr := manifest.Plan(t.Context(), w.gw, actor(access.Admin), limited(t, fields), manifest.Options{})
			require.Error(t, planErr, fields)
			assert.Regexp(t, want, planErr.Error())
			_, err := manifest.Apply(t.Context(), w.gw, actor(access.Admin), limited(t, fields), manifest.Options{})
			assert.Equal(t, planErr, err)
		}
	}
}

func TestAConditionCanFollowItsArgumentsNewNameInOneManifest(t *testing.T) {
	w := newTenant(t, limited(t, shortRenewals))
	result := w.apply(limited(t, `when: "args.period <= 14"`, "ledger: {fixed", "days: {as: period}\n          ledger: {fixed"), manifest.Options{})
	assert.Contains(t, changes(result, true), "callers now need to meet the condition `args.period <= 14`")
	assert.Len(t, result.Warnings, len(warnings(result, manifest.WeakerPolicy)), "no other warning is left")
}
