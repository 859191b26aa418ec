package browser_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

// overseer is an admin and Security in all tenants.
func overseer() access.Actor {
	return access.Actor{Name: "sam.security@people.example", Tenant: access.All, Roles: []access.Role{access.Admin, access.Security}}
}

// furnish gives a tenant the CRM's mapping at a target, and toolsets of it, with names as long as people make them.
func (s *site) furnish(tenant, targetURL string, toolsets ...string) *toolset.Admin {
	s.t.Helper()
	ctx, admin := s.t.Context(), s.Admin(overseer(), tenant)
	api, err := openapi.Import([]byte(crmDescription))
	require.NoError(s.t, err)
	saved := func(_ any, err error) { require.NoError(s.t, err) }
	require.NoError(s.t, admin.Atomically(ctx, func(a *toolset.Admin) error {
		saved(a.Mappings().Put(ctx, mapping.Mapping{Name: "customer-records", API: api}))
		saved(a.Targets().Put(ctx, mapping.Target{Name: "crm-production", URL: targetURL, Label: "The customer database"}))
		saved(a.Policies().Put(ctx, access.Policy{Name: "supportAgentsAndLeads", Roles: []string{"agent", "team-lead"}}))
		saved(a.AuthProfiles().Put(ctx, mapping.AuthProfile{Name: "crm_service_account_eu", Type: mapping.Bearer, Secret: "crm-token", Targets: []string{"crm-production"}}))
		saved(a.Clients().Put(ctx, clientapp.Client{Name: "helpdesk-assistant", Title: "The assistant in the helpdesk"}))
		for _, name := range toolsets {
			saved(a.Toolsets().Put(ctx, toolset.Toolset{Name: name, Clients: []toolset.Assignment{{Client: "helpdesk-assistant"}}, Mappings: []toolset.Binding{{
				Mapping: "customer-records", Target: "crm-production", Auth: "crm_service_account_eu", Policy: "supportAgentsAndLeads", Include: []string{toolset.AllEndpoints},
			}}}))
		}
		return nil
	}))
	return admin
}

// misfits is the JavaScript that lists what overflows the page, its card or its cell, and short words that a cell splits.
const misfits = `(async () => {
	await new Promise(requestAnimationFrame); // The page hears of a new width just before a frame.
	const found = [], say = (fault, e) => found.push(fault + ": " + e.innerText.slice(0, 40));
	const shown = (selector) => [...document.querySelectorAll(selector)].filter((e) => e.checkVisibility());
	const width = document.documentElement.clientWidth;
	if (document.documentElement.scrollWidth > width) say("the page scrolls sideways", document.body);
	for (const e of shown("main .scroll, .sidebar")) if (e.scrollWidth > e.clientWidth + 1) say("scrolls sideways", e);
	for (const e of shown("main :is(button, .button, .badge, input, select)")) if (e.getBoundingClientRect().right > width) say("off screen", e);
	for (const e of shown("main :is(th, td)")) if (e.scrollWidth > e.clientWidth + 1) say("overprints", e);
	for (const e of shown("main td")) for (const text of [...e.childNodes].filter((node) => node instanceof Text)) {
		for (const word of text.data.matchAll(/(?<!\S)[a-z]{2,8}(?!\S)/gi)) {
			const range = new Range();
			range.setStart(text, word.index);
			range.setEnd(text, word.index + word[0].length);
			if (range.getClientRects().length > 1) say("splits " + word[0], e);
		}
	}
	return found;
})()`

func TestEveryListFitsAPhoneALaptopAndADesktop(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	s.furnish("globex-europe", "https://crm.example/api/v2", "customer-support")
	admin := s.furnish(rig.Tenant, "https://crm.example/api/v2", "customer-support", "retired_experiment_2024")
	_, secret, err := admin.Keys("helpdesk-assistant").Create(ctx, clientapp.Key{
		Name: "production-europe", ExpiresAt: time.Now().Add(time.Hour), Claims: access.Claims{Scopes: []string{"crm.customers.read"}, Groups: []string{"support"}},
	})
	require.NoError(t, err)
	caller, err := s.Authenticate(ctx, rig.Tenant, secret)
	require.NoError(t, err)
	_, err = s.Call(ctx, caller, mcpgov.Request{Tool: "customer-support-getCustomer", Arguments: json.RawMessage(`{"id": "7"}`)})
	require.Error(t, err, "the key lacks the role, so the call is recorded and not sent")
	require.NoError(t, admin.Toolsets().Delete(ctx, "retired_experiment_2024", 0))
	s.Quarantine(t, "retired_experiment_2024-listCustomers")
	tools, _, err := s.Oversight(overseer(), rig.Tenant).Tools(ctx, oversight.Query{State: oversight.Online})
	require.NoError(t, err)

	b := s.browse(overseer())
	for _, path := range []string{
		"overview", "usage", "toolsets?view=toolsets", "toolsets?view=mappings", "toolsets/acme/customer-support",
		"mappings", "mappings/acme/customer-records", "mappings/acme/customer-records/endpoint?key=getCustomer",
		"clients", "clients/acme/helpdesk-assistant", "targets", "auth-profiles", "policies",
		"oversight", "oversight/acme/" + tools[0].ID, "view-as?tenant=acme&client=helpdesk-assistant", "audit", "changes",
	} {
		b.open(path)
		require.False(t, b.shows("main > .empty"), "%s: %s", path, b.text("main"))
		for _, width := range []int64{390, 1024, 1360} {
			run(b, "set the width", chromedp.EmulateViewport(width, 800))
			assert.Empty(t, eval[[]string](b, misfits), "%s at %d px", path, width)
		}
		b.screenshot("layout-" + strings.NewReplacer("/", "-", "?", "-", "&", "-").Replace(path))
	}

	b.open("clients/acme/helpdesk-assistant")
	run(b, "set the width", chromedp.EmulateViewport(390, 800))
	assert.Equal(t, `"Status"`, eval[string](b, `getComputedStyle(document.querySelector("#keys td:has(.good)"), "::before").content`))
}
