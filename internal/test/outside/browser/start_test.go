package browser_test

import (
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
	"github.com/mcpgov/mcpgov/registry/access"
)

func TestANewcomerGetsFromAnEmptyTenantToAFirstCall(t *testing.T) {
	t.Parallel()
	api := rig.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Shop-Key") != "open-sesame" {
			http.Error(w, "Who are you?", http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `[{"id": 7, "item": "Teapot"}]`)
	}))
	description := `openapi: 3.0.3
info: {title: Shop API, version: "1"}
servers: [{url: "` + api.URL + `"}]
components: {securitySchemes: {key: {type: apiKey, in: header, name: X-Shop-Key}}}
paths:
  /orders:
    get: {operationId: listOrders, summary: List orders}
    post: {operationId: placeOrder, summary: Place an order}
    delete: {operationId: clearOrders, summary: Delete all orders}
`
	s := newSite(t)
	b := s.browse(access.Actor{Name: "ada", Tenant: access.All, Roles: []access.Role{access.Admin}})
	next := func(heading string) {
		t.Helper()
		b.follow(".savebar .primary")
		b.see(heading)
	}

	b.open("?tenant=initech")
	b.see("What does the API offer?")
	b.upload(map[string]string{"openapi.yaml": description})
	b.screenshot("start-description")
	next("Where do calls go?")
	assert.Equal(t, api.URL, b.value("#f-url"))
	b.screenshot("start-target")
	next("Which credential do calls carry?")
	assert.Equal(t, "X-Shop-Key", b.value("#f-header"))
	b.fill("#f-value", "a-wrong-guess")
	b.screenshot("start-credential")
	next("Tools that only read")

	// What is ticked outlasts leaving, and going back does not undo a step.
	b.fill(`[data-filter="endpoints-1"]`, "place")
	b.click(`.endpoint-list:has(#endpoints-1) [data-tick=all]`)
	b.screenshot("start-tools")
	b.follow(labelled("Add an API"))
	b.follow(".banner a")
	b.see("These are your unsaved changes")
	const ticked = `[...document.querySelectorAll("[name=include]:checked")].map(box => box.value)`
	assert.Equal(t, []string{"listOrders", "placeOrder"}, eval[[]string](b, ticked))
	next("Who gets these tools?")
	b.back()
	b.see("Tools that only read")
	next("Who gets these tools?")
	b.screenshot("start-client")
	next("A key for assistant")

	b.follow(labelled("Create key"))
	secret := b.text("#secret")
	assert.Contains(t, b.text("#config-claude-code"), "'"+s.Server.URL+"/mcp/initech/shop'")
	b.click(labelled("Claude Desktop, and other stdio clients"))
	assert.Contains(t, b.text("#config-stdio"), secret)
	b.screenshot("start-key")
	next("Make a test call")
	b.back()
	b.see("It has a key already")
	assert.NotContains(t, eval[string](b, "document.body.textContent + JSON.stringify(sessionStorage)"), secret)
	b.follow(labelled("Continue to a test call"))

	b.follow(labelled("Call the tool"))
	b.see("The API refused the credential")
	b.screenshot("start-test-failed")
	b.follow(labelled("Change the credential"))
	b.fill("#f-value", "open-sesame")
	next("Make a test call")
	b.follow(labelled("Call the tool"))
	b.see("Teapot")
	b.choose("#f-tool", "shop-placeOrder")
	b.see("This may change data")
	b.screenshot("start-test-write")
	b.follow(labelled("Finish"))
	assert.Equal(t, s.Server.URL+"/mcp/initech/shop", b.text("#mcp-address"))

	caller, err := s.Authenticate(t.Context(), "initech", secret)
	require.NoError(t, err)
	tools, err := s.List(t.Context(), caller, "shop")
	require.NoError(t, err)
	require.Len(t, tools, 3)
	assert.Equal(t, []string{"shop-listOrders", "shop-placeOrder", "read_result"}, []string{tools[0].Name, tools[1].Name, tools[2].Name})
}
