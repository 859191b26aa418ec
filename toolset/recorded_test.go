package toolset_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/admintest"
	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

func TestEveryAdministrativeCallThatWritesIsInTheHistoryOfItsOwnRevision(t *testing.T) {
	w := admintest.New(t)
	actor := access.Actor{Name: "operator", Tenant: w.Name, Roles: []access.Role{access.Admin, access.Security}}
	s := services{w.As(actor), registry.NewAdmin(w.Store, actor, w.Name), oversight.NewAdmin(w.Store, actor, w.Name)}
	var wrote []string
	for _, op := range operations(t, w) {
		before := w.Revision()
		require.NoError(t, op.call(s), op.name)
		if w.Revision() == before {
			continue
		}
		wrote = append(wrote, op.name)
		change := history(t, s.Admin, 1)[0]
		assert.Equal(t, before+1, w.Revision(), op.name)
		assert.EqualValues(t, w.Revision(), change.Revision, op.name)
		assert.Equal(t, actor.Name, change.Actor, op.name)
		assert.NotEqual(t, change.Before, change.After, op.name)
	}
	assert.Subset(t, wrote, []string{"toolset create", "mapping delete", "key revoke", "key delete", "expose", "withdraw", "clear orphan"})
}

func TestAClientsMetadataIsReadBackAndCanBeEdited(t *testing.T) {
	w := admintest.New(t)
	for _, owner := range []string{"support", "sales"} {
		client := clientapp.Client{
			Name: "desk", Title: "Desk of " + owner, Description: "For " + owner + ".", Prompt: "Be brief.",
			Metadata: map[string]string{"owner": owner, owner: "yes"}, Active: new(true),
		}
		client.Version = admintest.Put(t, w.Clients(), client).Version
		assert.Equal(t, client, admintest.Get(t, w.Clients(), "desk"))
	}
}
