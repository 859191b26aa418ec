package manifest_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
)

const longRenewals = `approval: {when: "args.days > 14", groups: [desk, chief], expires: 2h}`

func TestAPlanFlagsAnApprovalRuleThatIsRemovedOrLoosened(t *testing.T) {
	for fields, want := range map[string]string{
		`approval: null`: "calls no longer need approval by one of the groups [\"chief\" \"desk\"] within 2h0m0s when `args.days > 14`",
		`approval: {when: "args.days > 30", groups: [desk]}`:                "calls need approval when `args.days > 30`, which may be fewer than when `args.days > 14`",
		`approval: {groups: [desk, cleaners]}`:                              `the groups ["cleaners"] may now decide`,
		`approval: {expires: 3h}`:                                           `any approver may decide, and not only the groups ["desk" "chief"]; an approval lasts 3h0m0s, and not 2h0m0s`,
		`approval: {groups: [chief]}`:                                       "",
		`approval: {when: "args.days > 14\n", groups: [desk], expires: 2h}`: "",
	} {
		got := warnings(newTenant(t, limited(t, longRenewals)).apply(limited(t, fields), manifest.Options{}), manifest.WeakerApproval)
		if want == "" {
			assert.Empty(t, got, fields)
		} else {
			assert.Equal(t, []string{`Policy "librarians": ` + want + "."}, got, fields)
		}
	}
	result := newTenant(t, limited(t, `approval: {}`)).apply(limited(t, `approval: {when: "args.days > 14"}`), manifest.Options{})
	assert.Equal(t, []string{"Policy \"librarians\": calls need approval only when `args.days > 14`, and not always."}, warnings(result, manifest.WeakerApproval))
	assert.Equal(t, "~ tool staff-renew for kiosk  LOOSENS\n    calls now need approval within 1h0m0s when `args.days > 14`\n    calls no longer need approval within 1h0m0s"+
		"\n    loosens: calls need approval only when `args.days > 14`, and not always", changes(result, true))

	result = newTenant(t, limited(t, `approval: null`)).apply(limited(t, `approval: {}`), manifest.Options{})
	assert.Equal(t, "~ tool staff-renew for kiosk  BREAKING\n    calls now need approval within 1h0m0s", changes(result, true))
}

func TestAPlanFlagsAToolThatLosesThePolicyWithItsApprovalRule(t *testing.T) {
	const always = `approval: {}`
	want := []string{`The tool "staff-renew" changes its policies, so calls no longer need approval within 1h0m0s.`}
	for name, edits := range map[string][]string{
		"cleared":          {"policy: librarians", `policy: ""`},
		"replaced":         {"policy: librarians", "policy: staff"},
		"while inactive":   {"policy: librarians", `policy: ""`, "status: active", "status: inactive"},
		"by a new mapping": {"policy: librarians", `policy: ""`, "mapping: loans", "mapping: lending", "- name: loans\n", "- name: lending\n"},
	} {
		result := newTenant(t, limited(t, always)).apply(limited(t, always, edits...), manifest.Options{})
		assert.Equal(t, want, warnings(result, manifest.WeakerApproval), name)
	}
	required := []string{"policy: librarians", `policy: ""`, "    endpoints:", "    requiredPolicy: librarians\n    endpoints:"}
	assert.Empty(t, warnings(newTenant(t, limited(t, always)).apply(limited(t, always, required...), manifest.Options{}), manifest.WeakerApproval))
}

func TestAPlanFlagsAnOverrideThatDropsTheDefaultsApprovalRule(t *testing.T) {
	result := newTenant(t).apply(riverside(t, "groups: [],", "approval: {},"), manifest.Options{})
	assert.Equal(t, []string{`Toolset "staff": endpoint "renew" of mapping "loans" has the policy "librarians" in place of "staff", so calls no longer need approval within 1h0m0s.`},
		warnings(result, manifest.WeakerApproval))
}

func TestAnApprovalRuleSurvivesAnExportAndIsNeverBlank(t *testing.T) {
	for _, fields := range []string{`approval: {}`, longRenewals} {
		w := newTenant(t, limited(t, fields))
		policy, err := newTenant(t, parse(t, w.export(actor(access.Admin)))).Policies().Get(t.Context(), "librarians")
		require.NoError(t, err)
		assert.Equal(t, limited(t, fields).Policies[1].Approval, policy.Approval)
		assert.NotNil(t, policy.Approval)
	}
	_, err := manifest.Parse([]byte("tenant: riverside\npolicies:\n  - name: refunds\n    approval:\n"))
	require.ErrorContains(t, err, "line 4: has no value; write {}")
}

func TestAnApprovalRuleBreaksOnlyTheToolsThatItCanHoldFor(t *testing.T) {
	for when, spared := range map[string]bool{
		"!tool.readOnly": true,
		"caller.subject != '' && tool.name == 'staff-renew'": true,
		"!tool.readOnly || caller.subject != ''":             false,
		"'guest' in caller.roles":                            false,
	} {
		rule := `approval: {when: "` + when + `"},`
		edited := riverside(t, "groups: [],", rule, "roles: [librarian]}", rule+" roles: [librarian]}")
		got := changes(newTenant(t, riverside(t)).apply(edited, manifest.Options{}), true)
		assert.Contains(t, got, "~ tool staff-renew for kiosk  BREAKING", when)
		assert.Equal(t, spared, !strings.Contains(got, "staff-get_member"), "%s\n%s", when, got)
	}
}

func TestAToolLosesNoApprovalRuleThatCouldNotHoldForIt(t *testing.T) {
	edits := []string{"groups: [],", `approval: {when: "!tool.readOnly"},`, "policy: librarians", "policy: staff"}
	w := newTenant(t, riverside(t, edits...))
	result := w.apply(riverside(t, edits[0], edits[1], "policy: staff", "policy: librarians"), manifest.Options{})
	assert.Equal(t, []string{"The tool \"staff-renew\" changes its policies, so calls no longer need approval within 1h0m0s when `!tool.readOnly`."},
		warnings(result, manifest.WeakerApproval))
	assert.Contains(t, result.String(), "loosens: staff-renew: calls no longer need approval")
}
