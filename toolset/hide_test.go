package toolset_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/admintest"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func messages(m mapping.Mapping, kind mapping.WarningKind) (all []string) {
	for _, w := range m.Warnings {
		if w.Kind == kind {
			all = append(all, w.Message)
		}
	}
	return all
}

func TestAHiddenNameStaysUntilASaveShowsIt(t *testing.T) {
	w := admintest.New(t)
	save := func(hide, show []string) mapping.Mapping {
		return admintest.Put(t, w.Mappings(), mapping.Mapping{Name: "crm", Hide: hide, Show: show})
	}
	first := save([]string{"ssn", " name", "SSN"}, nil)
	assert.Equal(t, []string{"name", "ssn"}, first.Hide)
	assert.Empty(t, first.Warnings)

	for _, hide := range [][]string{nil, {"ssn"}} {
		m := save(hide, nil)
		assert.Equal(t, first.Version, m.Version)
		assert.Contains(t, messages(m, mapping.RulesUnstated)[0], "still hides name")
	}
	assert.Equal(t, first.Hide, w.Publish("crm", "other GET /other").Hide)

	m := save([]string{"ssn"}, []string{"Name"})
	assert.Equal(t, []string{"ssn"}, m.Hide)
	assert.Empty(t, m.Show)
	assert.Equal(t, []string{"Responses now show what was hidden: name."}, messages(m, mapping.FieldsShown))
	assert.Nil(t, save([]string{}, nil).Hide)

	err := admintest.RefusedPut(w, w.Mappings(), mapping.Mapping{Name: "crm", Hide: []string{" ", "ssn"}, Show: []string{"SSN"}})
	assert.Equal(t, []string{"hide[0]", "hide[1]"}, admintest.Paths(t, err))
}

func TestAHiddenNameThatMatchesNothingOrOverrulesARuleIsWarnedOf(t *testing.T) {
	w := admintest.New(t)
	admintest.Put(t, w.Mappings(), mapping.Mapping{
		Name: "crm", Hide: []string{"SSN", "namr", "user.ssn", "passport"},
		Endpoints: map[string]mapping.Rules{"get": {Response: map[string]mapping.Field{"ssn": {As: "number"}}}},
	})
	m := admintest.Get(t, w.Mappings(), "crm")
	assert.Equal(t, []string{
		`No described response has the hidden field "namr"; did you mean "name"?`,
		`No described response has the hidden field "passport". It is hidden wherever it appears.`,
		`No described response has the hidden field "user.ssn"; give each field's own name by itself, with no path and no pattern.`,
	}, messages(m, mapping.NameUnmatched))
	assert.Contains(t, messages(m, mapping.RulesOverruled)[0], `"get" does not show response.ssn`)
}

func TestWhatMayBeAHiddenNameRenamedIsWithheld(t *testing.T) {
	w := admintest.New(t)
	admintest.Put(t, w.Mappings(), mapping.Mapping{Name: "crm", Hide: []string{"ssn"}})
	api := admintest.API(admintest.CRM()...)
	api.Endpoints[0].Output = json.RawMessage(`{"type":"object","properties":{"name":{},"tax_id":{}}}`)
	api.Endpoints[1].Output = json.RawMessage(`{"type":"object","properties":{"name":{},"ssn":{},"tier":{}}}`)
	m, err := w.Republish(t.Context(), "crm", api)
	require.NoError(t, err)
	assert.Equal(t, map[string]mapping.Rules{"get": {Response: map[string]mapping.Field{"tax_id": {Hide: true, Withheld: true}}}}, m.Endpoints)
}
