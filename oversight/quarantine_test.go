package oversight_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/admintest"
	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// quarantined returns a tenant whose tool support-get is offline, and that tool's UUID.
func quarantined(t *testing.T) (*admintest.Tenant, string) {
	w := admintest.New(t)
	w.Save("support", admintest.Bind("crm", "get"))
	id := w.Row("support-get").ID
	require.NoError(t, w.Oversight.SetOffline(t.Context(), id, "leak"))
	return w, id
}

func atStaging(b toolset.Binding) toolset.Binding {
	b.Target = "staging"
	return b
}

func setStatus(t *testing.T, w *admintest.Tenant, name string, status toolset.Status) {
	set := admintest.Get(t, w.Toolsets(), name)
	set.Status = status
	admintest.Put(t, w.Toolsets(), set)
}

func TestAToolIsSetOfflineWithAReasonAndBackOnline(t *testing.T) {
	w, id := quarantined(t)
	row := w.Row("support-get")
	require.True(t, row.Quarantined)
	assert.Equal(t, oversight.Quarantine{
		ID: row.Quarantine.ID, Version: row.Quarantine.Version,
		Reason: "leak", Actor: "security", Since: row.Quarantine.Since, Tools: []string{id}, Operations: []string{"GET crm.example/v2/customers/{}"},
	}, *row.Quarantine)
	own, err := w.Registry.Tools(t.Context(), row.Publisher)
	require.NoError(t, err)
	assert.True(t, own[0].Quarantined, "its publisher is told")

	assert.Equal(t, []string{"reason"}, admintest.Paths(t, w.Refused(func() error { return w.Oversight.SetOffline(t.Context(), id, " ") })))
	require.NoError(t, w.Oversight.SetOffline(t.Context(), id, "worse"))
	assert.Equal(t, "worse", w.Row("support-get").Quarantine.Reason)

	for range 2 {
		require.NoError(t, w.Oversight.SetOnline(t.Context(), id))
		assert.False(t, w.Row("support-get").Quarantined)
	}
}

func TestTheOwnerCanNeitherLiftNorSidestepAQuarantine(t *testing.T) {
	get := admintest.Bind("crm", "get")
	// Each attempt returns the name of the tool that it hopes is online.
	for name, attempt := range map[string]func(*testing.T, *admintest.Tenant) string{
		"saving, and writing or resetting rules": func(t *testing.T, w *admintest.Tenant) string {
			w.Save("support", admintest.Bind("crm", "get", "list"))
			w.SetRules("support-get", registry.Rules{Policy: "leads"})
			require.NoError(t, admintest.Err(w.ResetOverrides(t.Context(), "support", toolset.EndpointRef{Mapping: "crm", Key: "get"})))
			return "support-get"
		},
		"reselecting": func(_ *testing.T, w *admintest.Tenant) string {
			w.Save("support", admintest.Bind("billing"))
			w.Save("support", get)
			return "support-get"
		},
		"reactivating": func(t *testing.T, w *admintest.Tenant) string {
			setStatus(t, w, "support", toolset.Inactive)
			setStatus(t, w, "support", toolset.Active)
			return "support-get"
		},
		"renaming": func(t *testing.T, w *admintest.Tenant) string {
			require.NoError(t, admintest.Err(w.Toolsets().Update(t.Context(), "support", admintest.Set("help", get))))
			w.NameEndpoint("crm", "get", "fetch")
			return "help-fetch"
		},
		"retargeting it": func(_ *testing.T, w *admintest.Tenant) string {
			w.Save("support", atStaging(get))
			return "support-get"
		},
		"dropping and republishing the endpoint": func(_ *testing.T, w *admintest.Tenant) string {
			w.Publish("crm", "list GET /customers")
			w.Publish("crm", admintest.CRM()...)
			return "support-get"
		},
		"another toolset": func(_ *testing.T, w *admintest.Tenant) string {
			w.Save("fresh", get)
			return "fresh-get"
		},
		"another toolset, inactive at first": func(t *testing.T, w *admintest.Tenant) string {
			set := admintest.Set("fresh", get)
			set.Status = toolset.Inactive
			admintest.Put(t, w.Toolsets(), set)
			setStatus(t, w, "fresh", toolset.Active)
			return "fresh-get"
		},
		"another toolset, retargeted later": func(t *testing.T, w *admintest.Tenant) string {
			w.Save("fresh", atStaging(get))
			require.False(t, w.Row("fresh-get").Quarantined)
			w.Save("fresh", get)
			return "fresh-get"
		},
		"moving another target onto the URL": func(t *testing.T, w *admintest.Tenant) string {
			w.Save("fresh", atStaging(get))
			admintest.Put(t, w.Targets(), mapping.Target{Name: "staging", URL: "https://crm.example/v2"})
			return "fresh-get"
		},
		"republishing another endpoint onto the path": func(_ *testing.T, w *admintest.Tenant) string {
			w.Save("fresh", admintest.Bind("crm", "list"))
			w.Publish("crm", "list GET /customers/{other}")
			return "fresh-list"
		},
		"a new key for the endpoint": func(_ *testing.T, w *admintest.Tenant) string {
			w.Publish("crm", "fetch GET /customers/{id}")
			w.Save("support", admintest.Bind("crm", "fetch"))
			return "support-fetch"
		},
		"a new identity after the target has moved": func(t *testing.T, w *admintest.Tenant) string {
			admintest.Put(t, w.Targets(), mapping.Target{Name: "crm", URL: "https://moved.example"})
			w.Save("fresh", get)
			return "fresh-get"
		},
		"moving the tool away to free its operation": func(_ *testing.T, w *admintest.Tenant) string {
			w.Save("support", atStaging(get))
			w.Save("fresh", get)
			return "fresh-get"
		},
		"deleting everything and making it again": func(t *testing.T, w *admintest.Tenant) string {
			id := w.Row("support-get").ID
			require.NoError(t, w.Toolsets().Delete(t.Context(), "support", 0))
			require.NoError(t, w.Mappings().Delete(t.Context(), "crm", 0))
			require.NoError(t, w.Oversight.ClearOrphan(t.Context(), id))
			w.Publish("crm", admintest.CRM()...)
			w.Save("support", get)
			return "support-get"
		},
		"doing so in one transaction": func(t *testing.T, w *admintest.Tenant) string {
			require.NoError(t, w.Atomically(t.Context(), func(a *toolset.Admin) error {
				require.NoError(t, a.Toolsets().Delete(t.Context(), "support", 0))
				return admintest.Err(a.Toolsets().Put(t.Context(), admintest.Set("support", get)))
			}))
			return "support-get"
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, _ := quarantined(t)
			row := w.Row(attempt(t, w))
			assert.True(t, row.Active)
			assert.True(t, row.Quarantined)
		})
	}
}

func TestAQuarantineCoversEverySpellingOfItsOperationAndNoOther(t *testing.T) {
	for _, c := range []struct {
		url, operation string
		covered        bool
	}{
		{"https://crm.example/v2", "GET /customers/{customerId}", true},
		{"HTTPS://CRM.Example.:443/v2/", "GET /customers/{id}/", true},
		{"http://crm.example:080/v2?x=1", "GET /Customers/{id}?beta=true", true},
		{"https://crm.example", "GET /v2/customers/{id}", true},
		{"https://crm.example/v1/../%762//customers", "GET /{id}", true},
		{"https://crm.example/v2", "GET /%63ustomers/{id}", true},
		{"https://crm.example/v2", "DELETE /customers/{id}", false},
		{"https://crm.example/v2", "GET /customers", false},
		{"https://crm.example/v3", "GET /customers/{id}", false},
		{"https://crm.example:8443/v2", "GET /customers/{id}", false},
		{"https://staging.example/v2", "GET /customers/{id}", false},
	} {
		w, _ := quarantined(t)
		admintest.Put(t, w.Targets(), mapping.Target{Name: "twin", URL: c.url})
		w.Publish("twin", "x "+c.operation)
		w.Save("fresh", admintest.Bind("twin", "x"))
		assert.Equal(t, c.covered, w.Row("fresh-x").Quarantined, "%s %s", c.url, c.operation)
	}
}

func TestAQuarantineStaysInItsTenant(t *testing.T) {
	acme, _ := quarantined(t)
	globex := admintest.In(t, acme.Store, "globex")
	globex.Save("support", admintest.Bind("crm", "get"))
	assert.False(t, globex.Row("support-get").Quarantined)
}

func TestAQuarantinedFunctionIsCoveredUnderAnyNameOrExposure(t *testing.T) {
	w, ctx := admintest.New(t), t.Context()
	w.Expose("host", "f")
	require.NoError(t, w.Oversight.SetOffline(ctx, w.Row("f").ID, "leak"))

	require.NoError(t, w.Registry.Withdraw(ctx, "host", "f"))
	w.Expose("host", "f", "other")
	assert.True(t, w.Row("f").Quarantined)
	assert.False(t, w.Row("other").Quarantined)

	renamed := admintest.Function("f")
	renamed.Name = "g"
	require.NoError(t, admintest.Err(w.Registry.Expose(ctx, registry.Exposure{Name: "fresh"}, renamed)))
	assert.True(t, w.Row("g").Quarantined)
}

func TestToolsThatAlreadyReachTheOperationAreShownAndCoveredOnlyIfIncluded(t *testing.T) {
	w, ctx := admintest.New(t), t.Context()
	for _, name := range []string{"a", "b", "c"} {
		w.Save(name, admintest.Bind("crm", "get", "list"))
	}
	id := w.Row("a-get").ID
	peers, err := w.Oversight.Peers(ctx, id)
	require.NoError(t, err)
	assert.Equal(t, []oversight.Tool{w.Row("b-get"), w.Row("c-get")}, peers)

	err = w.Refused(func() error {
		return w.Oversight.SetOffline(ctx, id, "leak", peers[0].ID, w.Row("b-list").ID, "nonsense")
	})
	assert.Equal(t, []string{"include[1]", "include[2]"}, admintest.Paths(t, err))

	require.NoError(t, w.Oversight.SetOffline(ctx, id, "leak", peers[0].ID))
	w.Save("c", admintest.Bind("crm", "get"))
	assert.True(t, w.Row("b-get").Quarantined)
	assert.False(t, w.Row("c-get").Quarantined)

	setStatus(t, w, "c", toolset.Inactive)
	setStatus(t, w, "c", toolset.Active)
	assert.True(t, w.Row("c-get").Quarantined, "reactivating is coming to reach it")
}

func TestToolsThatWereNeverSelectedAreNoPeers(t *testing.T) {
	w := admintest.New(t)
	b := admintest.Bind("crm")
	b.Overrides = map[string]toolset.Override{"get": {Policy: new("leads")}, "list": {Policy: new("leads")}}
	w.Save("support", b)

	err := w.Oversight.SetOffline(t.Context(), w.Row("support-get").ID, "leak", w.Row("support-list").ID)
	assert.Equal(t, []string{"include[0]"}, admintest.Paths(t, err))
}

func TestSettingAnyCoveredToolOnlineLiftsTheRecord(t *testing.T) {
	w, _ := quarantined(t)
	w.Save("fresh", admintest.Bind("crm", "get"))

	require.NoError(t, w.Oversight.SetOnline(t.Context(), w.Row("fresh-get").ID))
	w.Save("later", admintest.Bind("crm", "get"))
	for _, row := range w.Rows() {
		assert.False(t, row.Quarantined, row.Name)
	}
}

func TestAQuarantineOutlivesItsClearedRowAndCanStillBeLifted(t *testing.T) {
	w, id := quarantined(t)
	ctx := t.Context()
	require.NoError(t, w.Toolsets().Delete(ctx, "support", 0))
	require.NoError(t, w.Oversight.ClearOrphan(ctx, id))

	records, err := w.Oversight.Quarantines(ctx)
	require.NoError(t, err)
	require.Len(t, records, 1)
	require.NoError(t, w.Oversight.SetOnline(ctx, records[0].Tools[0]))
	w.Save("support", admintest.Bind("crm", "get"))
	assert.False(t, w.Row("support-get").Quarantined)
}
