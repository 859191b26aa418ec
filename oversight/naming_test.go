package oversight_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/admintest"
	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
)

func officer(w *admintest.Tenant, name string) *oversight.Admin {
	return oversight.NewAdmin(w.Store, access.Actor{Name: name, Tenant: w.Name, Roles: []access.Role{access.Security}}, w.Name)
}

// reasons returns "actor: reason" for each of the tenant's quarantines.
func reasons(t *testing.T, w *admintest.Tenant) (all []string) {
	quarantines, err := w.Oversight.Quarantines(t.Context())
	require.NoError(t, err)
	for _, q := range quarantines {
		all = append(all, q.Actor+": "+q.Reason)
	}
	return all
}

func TestAToolUnderTwoQuarantinesLeavesOnlyTheOneThatIsNamed(t *testing.T) {
	w, ctx := admintest.New(t), t.Context()
	for _, name := range []string{"a", "b"} {
		w.Save(name, admintest.Bind("crm", "get"))
		require.NoError(t, w.Oversight.SetOffline(ctx, w.Row(name+"-get").ID, "about "+name))
	}
	w.Save("fresh", admintest.Bind("crm", "get"))
	fresh := w.Row("fresh-get")
	assert.Equal(t, 2, fresh.Quarantines)

	err := w.Refused(func() error { return w.Oversight.SetOnline(ctx, fresh.ID) })
	require.ErrorIs(t, err, problem.ErrInUse)
	assert.Regexp(t, "about a.*about b", err.Error())

	covering, err := w.Oversight.QuarantinesOf(ctx, fresh.ID)
	require.NoError(t, err)
	require.NoError(t, w.Oversight.ForQuarantine(covering[1].ID, covering[1].Version).SetOnline(ctx, fresh.ID))
	assert.Equal(t, []string{"security: about a"}, reasons(t, w))
	assert.True(t, w.Row("fresh-get").Quarantined)
}

func TestAQuarantineThatHasGrownOrBeenMadeAnewIsNotLiftedOrEditedFromAnOldRead(t *testing.T) {
	for name, meanwhile := range map[string]func(*testing.T, *admintest.Tenant, string){
		"grown": func(_ *testing.T, w *admintest.Tenant, _ string) { w.Save("fresh", admintest.Bind("crm", "get")) },
		"made anew": func(t *testing.T, w *admintest.Tenant, id string) {
			require.NoError(t, w.Oversight.SetOnline(t.Context(), id))
			require.NoError(t, w.Oversight.SetOffline(t.Context(), id, "worse"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, id := quarantined(t)
			read := w.Row("support-get").Quarantine
			meanwhile(t, w, id)
			for _, stale := range []*oversight.Admin{w.Oversight.ForQuarantine(read.ID, read.Version), w.Oversight.ForQuarantine("", read.Version)} {
				require.ErrorIs(t, w.Refused(func() error { return stale.SetOnline(t.Context(), id) }), problem.ErrStale)
				require.ErrorIs(t, w.Refused(func() error { return stale.SetOffline(t.Context(), id, "milder") }), problem.ErrStale)
			}
		})
	}
}

func TestASecondSubmitOfAnEditOrALiftDoesNothingMore(t *testing.T) {
	w, id := quarantined(t)
	read := w.Row("support-get").Quarantine
	for range 2 {
		require.NoError(t, w.Oversight.ForQuarantine(read.ID, read.Version).SetOffline(t.Context(), id, "worse"))
	}
	read = w.Row("support-get").Quarantine
	for range 2 {
		require.NoError(t, w.Oversight.ForQuarantine(read.ID, read.Version).SetOnline(t.Context(), id))
	}
	assert.Empty(t, reasons(t, w))
}

func TestAToolIsNotReleasedFromAQuarantineThatDoesNotCatchIt(t *testing.T) {
	w, _ := quarantined(t)
	w.Publish("shop", "list GET /orders")
	list := admintest.Bind("shop", "list")
	list.Target = "crm"
	w.Save("shop", list)
	read := w.Row("support-get").Quarantine
	require.NoError(t, w.Oversight.ForQuarantine(read.ID, read.Version).SetOnline(t.Context(), w.Row("shop-list").ID))
	assert.Equal(t, read, w.Row("support-get").Quarantine)
}

func TestAReasonStandsUnderTheNameOfWhoeverGaveIt(t *testing.T) {
	w, id := quarantined(t)
	ctx, first := t.Context(), w.Row("support-get").Quarantine
	require.NoError(t, officer(w, "second").SetOffline(ctx, id, "fraud"))
	assert.Equal(t, []string{"security: leak", "second: fraud"}, reasons(t, w))

	require.NoError(t, officer(w, "third").ForQuarantine(first.ID, first.Version).SetOffline(ctx, id, "a large leak"))
	assert.Equal(t, []string{"third: a large leak", "second: fraud"}, reasons(t, w))

	require.ErrorIs(t, w.Oversight.SetOnline(ctx, id), problem.ErrInUse)
	require.NoError(t, officer(w, "second").SetOnline(ctx, id))
	assert.Equal(t, []string{"third: a large leak"}, reasons(t, w))
}
