package oversight_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/admintest"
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
	assert.Contains(t, w.Rows()[0].Blocked, "unreadable", "Security can still list its tools")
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

func TestAQuarantineFollowsEveryToolThatItCovers(t *testing.T) {
	twin := admintest.Bind("crm", "get")
	twin.Target = "twin"
	for name, cover := range map[string]func(*testing.T, *admintest.Tenant){
		"a peer that was included": func(t *testing.T, w *admintest.Tenant) {
			w.Save("sales", twin)
			require.NoError(t, w.Oversight.SetOffline(t.Context(), w.Row("support-get").ID, "leak", w.Row("sales-get").ID))
		},
		"a tool that joined later": func(t *testing.T, w *admintest.Tenant) {
			require.NoError(t, w.Oversight.SetOffline(t.Context(), w.Row("support-get").ID, "leak"))
			w.Save("sales", twin)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := admintest.New(t)
			admintest.Put(t, w.Targets(), mapping.Target{Name: "twin", URL: "https://crm.example/v2"})
			w.Save("support", admintest.Bind("crm", "get"))
			cover(t, w)

			require.NoError(t, w.Toolsets().Delete(t.Context(), "sales", 0))
			admintest.Put(t, w.Targets(), mapping.Target{Name: "twin", URL: "https://moved.example"})
			w.Save("again", twin)
			assert.True(t, w.Row("again-get").Quarantined)
		})
	}
}

func TestQuarantiningARowThatWasReplacedMeanwhileStopsItsSuccessor(t *testing.T) {
	get := admintest.Bind("crm", "get")
	for name, replace := range map[string]func(*testing.T, *admintest.Tenant) string{
		"its toolset is made again": func(t *testing.T, w *admintest.Tenant) string {
			require.NoError(t, w.Toolsets().Delete(t.Context(), "support", 0))
			w.Save("support", get)
			return "support-get"
		},
		"under another name": func(t *testing.T, w *admintest.Tenant) string {
			require.NoError(t, w.Toolsets().Delete(t.Context(), "support", 0))
			w.Save("help", get)
			return "help-get"
		},
		"at another target": func(t *testing.T, w *admintest.Tenant) string {
			require.NoError(t, w.Toolsets().Delete(t.Context(), "support", 0))
			w.Save("support", atStaging(get))
			return "support-get"
		},
		"its endpoint has a new key": func(_ *testing.T, w *admintest.Tenant) string {
			w.Publish("twin", "fetch GET /customers/{id}")
			b := admintest.Bind("twin", "fetch")
			b.Target = "crm"
			w.Save("support", b)
			return "support-fetch"
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := admintest.New(t)
			admintest.Put(t, w.Targets(), mapping.Target{Name: "twin", URL: "https://twin.example"})
			w.Save("support", get)
			w.Save("bystander", get)
			opened := w.Row("support-get").ID
			successor := replace(t, w)

			require.NoError(t, w.Oversight.SetOffline(t.Context(), opened, "leak"))
			assert.True(t, w.Row(successor).Active)
			assert.True(t, w.Row(successor).Quarantined)
			assert.False(t, w.Row("bystander-get").Quarantined)
		})
	}
}
