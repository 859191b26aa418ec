package toolset_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/admintest"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

// publishShop makes "crm" a mapping of operations written as "key: tag, tag".
func publishShop(t *testing.T, w *admintest.Tenant, more ...string) {
	t.Helper()
	var text strings.Builder
	text.WriteString("openapi: 3.0.3\ninfo: {title: Shop, version: '1'}\npaths:\n  /ping: {get: {tags: [misc], responses: {}}}\n")
	for i, operation := range append([]string{
		"orderList: orders", "orderGet: orders, read only", "orderDelete: orders", "userGet: users, read only", "userDelete: users",
	}, more...) {
		key, tags, _ := strings.Cut(operation, ": ")
		fmt.Fprintf(&text, "  /%d: {get: {operationId: %q, tags: [%s], responses: {}}}\n", i, key, tags)
	}
	api, err := openapi.Import([]byte(text.String()))
	require.NoError(t, err)
	admintest.Put(t, w.Mappings(), mapping.Mapping{Name: "crm", API: api})
}

func choosing(include []string, exclude ...string) toolset.Toolset {
	b := admintest.Bind("crm", include...)
	b.Exclude = exclude
	return admintest.Set("support", b)
}

func TestIncludeAndExcludeTakeKeysTagsAndPatterns(t *testing.T) {
	w := admintest.New(t)
	publishShop(t, w)
	for want, set := range map[string]toolset.Toolset{
		"orderGet orderList userGet":       choosing([]string{"tag:users", "order*"}, "*Delete"),
		"GET /ping orderGet userGet":       choosing([]string{"tag: read only", "tag:misc"}),
		"GET /ping orderList":              choosing([]string{"*"}, "tag:read*", "userDelete", "o*r*Del*"),
		"GET /ping orderDelete userDelete": choosing([]string{"GET *"}, "* /0*", "*Get"),
		"GET /ping":                        choosing([]string{"GET /p*", "userGet"}, "userGet"),
		"orderDelete orderGet orderList":   choosing([]string{"tag:orders"}, "tag:users"),
	} {
		saved := admintest.Put(t, w.Toolsets(), set)
		assert.Equal(t, want, strings.Join(saved.Mappings[0].Include, " "))
		assert.Empty(t, saved.Mappings[0].Exclude)
		assert.Len(t, activeTools(w), len(saved.Mappings[0].Include))
		assert.Equal(t, saved, admintest.Put(t, w.Toolsets(), set))
	}
	tags, err := w.Tags(t.Context(), "crm")
	require.NoError(t, err)
	assert.Equal(t, mapping.Tag{Name: "read only", Endpoints: []string{"orderGet", "userGet"}}, tags[2])
}

func TestATagOrAPatternExposesNothingThatARepublishAdds(t *testing.T) {
	w := admintest.New(t)
	publishShop(t, w)
	set := choosing([]string{"tag:users", "*List"}, "*Delete")
	saved := admintest.Put(t, w.Toolsets(), set)
	publishShop(t, w, "userBan: users", "cartList: carts")
	admintest.Put(t, w.Toolsets(), saved)
	assert.Equal(t, []string{"support-orderList", "support-userGet"}, activeTools(w))

	admintest.Put(t, w.Toolsets(), set)
	assert.Equal(t, []string{"support-cartList", "support-orderList", "support-userBan", "support-userGet"}, activeTools(w))
}

func TestAKeyIsNeverReadAsATagOrAPatternEvenOnceItIsDropped(t *testing.T) {
	w := admintest.New(t)
	publishShop(t, w, "user*: misc", "tag:orders: misc")
	saved := admintest.Put(t, w.Toolsets(), choosing([]string{"user*", "tag:orders"}))
	assert.Equal(t, []string{"tag:orders", "user*"}, saved.Mappings[0].Include)

	publishShop(t, w)
	admintest.Put(t, w.Toolsets(), saved)
	assert.Empty(t, activeTools(w))
}

func TestAnEntryThatMatchesNothingIsRefusedWithTheNearestKnown(t *testing.T) {
	w := admintest.New(t)
	publishShop(t, w)
	for entry, want := range map[string]string{
		"*Delte":      `did you mean "*Delete"?`,
		"*delete":     `did you mean "*Delete"?`,
		"ordre*":      `did you mean "orde`,
		"get /*":      `did you mean "GET /*"?`,
		"tag:Users":   `did you mean "tag:users"?`,
		"tag:billing": `it has misc, orders, read only, users`,
		"userDelte":   `did you mean "userDelete"?`,
		"users":       `did you mean "tag:users"?`,
	} {
		err := admintest.RefusedPut(w, w.Toolsets(), choosing([]string{"*", entry}, entry))
		assert.Equal(t, []string{"mappings[0].include[1]", "mappings[0].exclude[0]"}, admintest.Paths(t, err))
		assert.ErrorContains(t, err, want)
	}
	assert.ErrorContains(t, admintest.RefusedPut(w, w.Toolsets(), choosing(nil, "*Delete")), `add include: ["*"]`)
	assert.ErrorContains(t, admintest.RefusedPut(w, w.Toolsets(), admintest.Set("support", admintest.Bind("billing", "tag:x"))), "has no tags")
}

func TestTheOverrideOfAnExcludedEndpointExposesNothingAndWaits(t *testing.T) {
	w := admintest.New(t)
	publishShop(t, w)
	set := choosing([]string{"tag:users"}, "*Delete")
	set.Mappings[0].Overrides = map[string]toolset.Override{"userDelete": {Name: "erase", Policy: new("leads")}}
	saved := admintest.Put(t, w.Toolsets(), set)
	assert.Equal(t, []string{"support-userGet"}, activeTools(w))

	saved.Mappings[0].Include = []string{"tag:users"}
	admintest.Put(t, w.Toolsets(), saved)
	assert.Equal(t, "leads", w.Row("support-erase").Rules.Policy)
}
