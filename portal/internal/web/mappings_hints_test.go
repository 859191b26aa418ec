package web_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestHintsAreStatedAndConfirmedOnTheEndpointPage(t *testing.T) {
	f := newFixture(t)
	save := func(status int, typed ...string) mapping.StatedHints {
		f.post(admin, getCustomerRules, f.get(admin, getCustomerRules).filledIn(typed...)).want(status)
		return f.storedMapping("crm").Endpoints["getCustomer"].Hints
	}
	stated := mapping.StatedHints{ReadOnly: new(false), Idempotent: new(true)}
	assert.Equal(t, stated, save(http.StatusSeeOther, "hints.readOnly", "false", "hints.idempotent", "true"))
	assert.Equal(t, stated, save(http.StatusUnprocessableEntity, "hints.readOnly", "true", "hints.destructive", "true"))

	m := f.storedMapping("crm")
	stated.Method = "POST"
	m.Endpoints["getCustomer"] = mapping.Rules{Hints: stated}
	_, err := f.admin("acme").Mappings().Put(t.Context(), m)
	require.NoError(t, err)
	assert.Equal(t, stated, save(http.StatusSeeOther, "title", "Another edit confirms nothing"))
	assert.Equal(t, "GET", save(http.StatusSeeOther, "hints.method", "GET").Method)
}
