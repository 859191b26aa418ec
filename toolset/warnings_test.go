package toolset_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/admintest"
	"github.com/mcpgov/mcpgov/toolset"
)

func TestAMappingWithNothingIncludedIsSavedWithAWarningThatNamesIt(t *testing.T) {
	w := admintest.New(t)
	draft := admintest.Set("support", admintest.Bind("crm", "get"), admintest.Bind("billing"))
	warnings, err := w.Check(t.Context(), "", draft)
	require.NoError(t, err)
	require.Equal(t, []toolset.WarningKind{"no-endpoints"}, kinds(warnings))
	assert.Contains(t, warnings[0].Message, `mapping "billing"`)

	admintest.Put(t, w.Toolsets(), draft)
	assert.Equal(t, warnings, admintest.Get(t, w.Toolsets(), "support").Warnings)
	assert.Equal(t, []string{"support-get"}, activeTools(w))
	assert.Empty(t, w.Save("support", admintest.Bind("crm", "get"), admintest.Bind("billing", "refund")).Warnings)
}

func TestARepublishOntoAnotherToolsetsToolNameWarnsBothAndRenamesNeither(t *testing.T) {
	w := admintest.New(t)
	w.Save("a-b", admintest.Bind("crm", "get"))
	w.Save("a", admintest.Bind("billing", "invoice"))
	w.NameEndpoint("billing", "invoice", "b-get")

	for name, own := range map[string]toolset.EndpointRef{"a-b": {Mapping: "crm", Key: "get"}, "a": {Mapping: "billing", Key: "invoice"}} {
		warnings := admintest.Get(t, w.Toolsets(), name).Warnings
		require.Equal(t, []toolset.WarningKind{toolset.DuplicateName}, kinds(warnings), name)
		assert.Equal(t, []toolset.EndpointRef{own}, warnings[0].Endpoints)
	}
	assert.Equal(t, []string{"a-b-get", "a-b-get"}, activeTools(w))

	w.NameEndpoint("billing", "invoice", "invoice")
	assert.Empty(t, admintest.Get(t, w.Toolsets(), "a-b").Warnings, "renaming the endpoint resolves it")
}
