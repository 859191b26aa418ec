package oversight_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/admintest"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestQuarantiningADeselectedToolCoversWhereItsEndpointIsNow(t *testing.T) {
	w := admintest.New(t)
	w.Save("support", admintest.Bind("crm", "get"))
	w.Save("support", admintest.Bind("billing"))
	admintest.Put(t, w.Targets(), mapping.Target{Name: "crm", URL: "https://crm.example/v3"})

	require.NoError(t, w.Oversight.SetOffline(t.Context(), w.Row("support-get").ID, "leak"))
	assert.Equal(t,
		[]string{"GET crm.example/v2/customers/{}", "GET crm.example/v3/customers/{}"},
		w.Row("support-get").Quarantine.Operations)
}

func TestAnInactiveToolJoinsAQuarantineOnlyWhenItIsActivated(t *testing.T) {
	w, _ := quarantined(t)
	draft := admintest.Set("draft", admintest.Bind("crm", "get"))
	draft.Status = toolset.Inactive
	admintest.Put(t, w.Toolsets(), draft)
	assert.False(t, w.Row("draft-get").Quarantined)

	setStatus(t, w, "draft", toolset.Active)
	assert.True(t, w.Row("draft-get").Quarantined)
}

func TestNoToolIsAddedWhileAQuarantinesTargetIsUnreadable(t *testing.T) {
	w, _ := quarantined(t)
	_, err := w.Store.Update(t.Context(), w.Name, func(tx store.Tx) error {
		docs, err := tx.List("target", "", store.Page{})
		for _, doc := range docs {
			if strings.Contains(string(doc.Data), "crm.example") {
				err = errors.Join(err, tx.Put(doc.Key, []byte(`{"value":7}`)))
			}
		}
		return err
	})
	require.NoError(t, err)

	err = admintest.RefusedPut(w, w.Toolsets(), admintest.Set("fresh", atStaging(admintest.Bind("crm", "get"))))
	require.ErrorContains(t, err, "unreadable")
}

func TestAPeerThatSecurityLeftOnlineStaysOnlineWhenItIsEdited(t *testing.T) {
	w := admintest.New(t)
	get := admintest.Bind("crm", "get")
	w.Save("support", get)
	w.Save("sales", get)
	require.NoError(t, w.Oversight.SetOffline(t.Context(), w.Row("support-get").ID, "leak"))

	get.Overrides = map[string]toolset.Override{"get": {Name: "find"}}
	w.Save("sales", get)
	assert.False(t, w.Row("sales-find").Quarantined)
}
