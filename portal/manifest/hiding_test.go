package manifest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/admintest"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

const (
	pinRule  = "          pin: {hide: true}\n"
	pinField = "pin: {type: string}"
)

func (w tenant) rules(key string) mapping.Rules {
	return admintest.Get(w.t, w.Mappings(), "loans").Endpoints[key]
}

func TestEveryPlanWarnsOfAWithheldFieldUntilTheManifestGivesItARule(t *testing.T) {
	w := newTenant(t, riverside(t))
	renamed := riverside(t, pinField, "code: {type: string}")
	for range 2 {
		r := w.apply(renamed, manifest.Options{})
		require.Len(t, warnings(r, "withheld"), 1)
		assert.Contains(t, warnings(r, "withheld")[0], "response.code")
		assert.NotContains(t, changes(r, true), "code")
	}
	_, err := manifest.Apply(t.Context(), w.gw, actor(access.Publisher, "staff"), renamed, manifest.Options{})
	require.NoError(t, err, "what changes nothing takes no admin")

	r := w.apply(riverside(t, pinField, "code: {type: string}", pinRule, pinRule+"          code: {hide: false}\n"), manifest.Options{})
	assert.Empty(t, warnings(r, "withheld"))
	assert.Equal(t, []string{`Mapping "loans": Endpoint "readPatron" now shows what was hidden: response.code.`}, warnings(r, "shown"))
	assert.Contains(t, changes(r, true), `result field "code" is new`)
	assert.Regexp(t, `code:\s+hide: false`, w.export(actor(access.Admin)))
}

func TestOnlyAStatedRuleShowsAFieldAndThePlanSaysSo(t *testing.T) {
	for field, edit := range map[string][2]string{
		"response.pin":   {pinRule, "          pin: {hide: false}\n"},
		"request.lang":   {"          lang: {fixed: en}\n", "          lang: {hide: false}\n"},
		"request.branch": {"          branch: {fromClaim: branch}\n", "          branch: {as: library}\n"},
	} {
		t.Run(field, func(t *testing.T) {
			w := newTenant(t, riverside(t))
			r := w.apply(riverside(t, edit[0], ""), manifest.Options{})
			assert.Empty(t, r.Changes)
			require.Len(t, warnings(r, manifest.UnstatedRule), 1)
			assert.Contains(t, warnings(r, manifest.UnstatedRule)[0], field)

			r = w.apply(riverside(t, edit[:]...), manifest.Options{})
			require.Len(t, warnings(r, "shown"), 1)
			assert.Contains(t, warnings(r, "shown")[0], field)
		})
	}
}

func TestAPlanSaysWhatAToolShowsOnceAnotherMappingServesIt(t *testing.T) {
	w := newTenant(t, riverside(t))
	r := w.apply(riverside(t, "name: loans", "name: lending", "mapping: loans", "mapping: lending", pinRule, ""), manifest.Options{})
	require.NotEmpty(t, warnings(r, "shown"))
	assert.Contains(t, warnings(r, "shown")[0], `comes from mapping "lending" in place of "loans", and no longer hides response.pin.`)
}

func TestARuleThatSaysNothingShowsNothing(t *testing.T) {
	w := newTenant(t, riverside(t))
	for _, rule := range []string{"pin:", "pin: {}", "pin: {hide: }", `pin: {as: ""}`} {
		assert.Empty(t, w.apply(riverside(t, "pin: {hide: true}", rule), manifest.Options{}).Changes, rule)
	}
}

func TestAnEmptyKeepListSurvivesBeingSentToAGateway(t *testing.T) {
	const at = "        name: get_member\n"
	w := newTenant(t, riverside(t, at, at+"        keep: [email, items]\n"))
	assert.Empty(t, w.apply(riverside(t), manifest.Options{}).Changes)
	r := w.apply(parse(t, marshal(t, riverside(t, at, at+"        keep: []\n"))), manifest.Options{})
	assert.Len(t, warnings(r, "shown"), 1)
	assert.Nil(t, w.rules("readPatron").Keep)
}

func TestRulesStatedUnderFormerNamesApplyToARenamedOperation(t *testing.T) {
	w := newTenant(t, riverside(t))
	renames := []string{"operationId: readPatron", "operationId: getPatron", "{card_nr}", "{card}", "name: card_nr", "name: card"}
	w.apply(riverside(t, renames...), manifest.Options{})
	assert.Zero(t, w.rules("readPatron"))
	assert.Equal(t, "cardNumber", w.rules("getPatron").Request["card"].As)

	renames[1] = "operationId: findPatron"
	w.apply(riverside(t, append(renames, pinRule, pinRule+"          email: {hide: true}\n")...), manifest.Options{})
	assert.True(t, w.rules("findPatron").Response["email"].Hide)

	w.apply(riverside(t), manifest.Options{})
	assert.True(t, w.rules("readPatron").Response["email"].Hide)
	assert.Len(t, admintest.Get(t, w.Mappings(), "loans").Endpoints, 2)
}

func TestAnExportCarriesWhatIsWithheldOrGoneToAnotherGateway(t *testing.T) {
	for name, edits := range map[string][]string{
		"a field":      {pinField, "code: {type: string}", "as_of: {", "at: {"},
		"an operation": {"    get:\n      operationId: readPatron", "    put:\n      operationId: writePatron"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newTenant(t, riverside(t), riverside(t, edits...))
			text := w.export(actor(access.Admin))
			assert.Empty(t, w.apply(parse(t, text), manifest.Options{}).Changes)

			exported := parse(t, text)
			exported.Toolsets = nil // A new toolset cannot include an endpoint that has gone.
			other := newTenant(t, exported)
			assert.Equal(t, w.rules("readPatron"), other.rules("readPatron"))

			other.apply(riverside(t, pinRule, "", "email: {", "phone: {}\n                  email: {"), manifest.Options{})
			fields := other.rules("readPatron").Response
			assert.Equal(t, mapping.Field{Hide: true}, fields["pin"])
			assert.True(t, fields["phone"].Withheld)
			assert.NotContains(t, fields, "email")
		})
	}
}
