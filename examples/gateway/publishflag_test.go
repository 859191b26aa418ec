package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

const shopDescription = `openapi: 3.0.3
info: {title: Shop API, version: "1"}
servers: [{url: "https://shop.example/v1"}]
components: {securitySchemes: {key: {type: apiKey, in: header, name: X-Shop-Key}}}
paths:
  /orders: {$ref: "../shared/orders.yaml"}
  /broken: {get: {$ref: gone.yaml}}
`

// shop writes a description of two files, and starts its API, which answers with the key that it is sent.
func shop(t *testing.T) (file, url string) {
	t.Helper()
	dir := t.TempDir()
	write(t, filepath.Join(dir, "shared", "orders.yaml"), "get: {operationId: list}\npost: {operationId: order}")
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"path": %q, "known": %t}`, r.URL.Path, r.Header.Get("X-Shop-Key") == "open-sesame")
	}))
	t.Cleanup(api.Close)
	return write(t, filepath.Join(dir, "my apis", "openapi.yaml"), shopDescription), api.URL
}

// printed returns the tenant and the key of the one server in the configuration that ends the output.
func (c *command) printed(name string) (tenant, key string) {
	c.t.Helper()
	_, block, _ := strings.Cut(c.stdout.String(), "\n{")
	server := decode[struct {
		MCPServers map[string]struct {
			URL     string
			Headers struct{ Authorization string }
		}
	}](c.t, "{"+block).MCPServers[name]
	return strings.TrimPrefix(server.URL, c.url+"/mcp/"), strings.TrimPrefix(server.Headers.Authorization, "Bearer ")
}

func TestPublishGoesFromAFileToACallAndCanBeRunAgain(t *testing.T) {
	t.Parallel()
	file, url := shop(t)
	dir := t.TempDir()
	write(t, filepath.Join(dir, "secrets", "default", "shop-key"), "open-sesame")
	args := []string{"-db", filepath.Join(dir, "db"), "-secrets-dir", filepath.Join(dir, "secrets"), "-publish", file, "-secret", "shop-key", "-target"}
	c := start(t, withTokens(), append(args, url)...)
	tenant, key := c.printed("shop")
	require.Equal(t, "default", tenant)
	assert.Contains(t, roundTrip(c.toolCall(tenant, key, "shop-list", "{}")).body, `"known":true`)
	for _, note := range []string{"2 of the API's 2 endpoints", "1 of them may change data", `Skipped "GET /broken"`, `the description's server has "/v1"`} {
		assert.Contains(t, c.stdout.String(), note)
	}
	assert.NotContains(t, c.stdout.String()+c.stderr.String(), "open-sesame")
	assert.Contains(t, c.send("GET", "/admin/clients/default/shop", "", "Authorization", "Bearer "+adminToken).body, ">"+c.url+"/mcp/default<")
	narrowed := `{"mappings": [{"mapping": "shop", "target": "shop", "auth": "shop", "include": ["list"]}], "clients": [{"client": "shop"}]}`
	require.Equal(t, http.StatusOK, c.api(adminToken, "PUT", "/tenants/default/toolsets/shop", narrowed).status)
	require.Zero(t, c.stop())

	// The same key is printed, the target follows the command, and the admin's change stays.
	c = start(t, withTokens(), append(args, url+"/v1")...)
	_, again := c.printed("shop")
	assert.Equal(t, key, again)
	assert.Contains(t, roundTrip(c.toolCall(tenant, key, "shop-list", "{}")).body, `"path":"/v1/orders"`)
	assert.Contains(t, c.stdout.String(), "1 of the API's 2 endpoints")
	assert.Contains(t, c.stdout.String(), `The toolset "shop" is left alone`)
	keys := items[clientapp.Key](c, adminToken, "/tenants/default/clients/shop/keys")
	require.Len(t, keys, 1)
	require.Equal(t, http.StatusOK, c.api(adminToken, "PATCH", "/tenants/default/clients/shop/keys/"+keys[0].ID, `{"roles": ["clerk"]}`).status)
	require.Zero(t, c.stop())

	// A key that cannot be read again is replaced, with what it was given.
	env := withTokens()
	env[masterKeyVariable] = "another-master-key-0f3a9c71d2b84e65"
	c = start(t, env, append(args, url+"/v1")...)
	_, replaced := c.printed("shop")
	assert.Equal(t, http.StatusUnauthorized, roundTrip(c.toolCall(tenant, key, "shop-list", "{}")).status)
	assert.Equal(t, http.StatusOK, roundTrip(c.toolCall(tenant, replaced, "shop-list", "{}")).status)
	keys = items[clientapp.Key](c, adminToken, "/tenants/default/clients/shop/keys")
	require.Len(t, keys, 1)
	assert.Equal(t, []string{"clerk"}, keys[0].Roles)
	require.Equal(t, http.StatusOK, c.api(adminToken, "PUT", "/tenants/default/clients/shop", `{"active": false}`).status)
	require.Zero(t, c.stop())

	c = start(t, env, append(args, url+"/v1")...)
	assert.Contains(t, c.stdout.String(), "There is no key to print")
	assert.NotContains(t, c.stdout.String(), "mcpServers")
	require.Zero(t, c.stop())

	write(t, file, strings.Replace(shopDescription, "Shop API", "The Shop", 1))
	c = execute(t, env, append(args, url, "-listen", "127.0.0.1:0")...)
	assert.Equal(t, 1, c.code)
	assert.Contains(t, c.stderr.String(), `is the name of the API "Shop API" already`)
}

func TestThePrintedKeyOutlastsARotationOfTheMasterKey(t *testing.T) {
	t.Parallel()
	file, url := shop(t)
	const old, renewed = "an-earlier-master-key-7c1e04b9a36d", "another-master-key-0f3a9c71d2b84e65"
	db, printed := filepath.Join(t.TempDir(), "db"), map[string]bool{}
	for _, keys := range [][2]string{{old, ""}, {renewed, old}, {renewed, ""}} {
		env := withTokens()
		env[masterKeyVariable], env[otherKeysVariable] = keys[0], keys[1]
		c := start(t, env, "-db", db, "-publish", file, "-target", url)
		_, key := c.printed("shop")
		printed[key] = true
		require.Zero(t, c.stop())
	}
	assert.Len(t, printed, 1)
}

func TestPublishReplacesNoOtherAPIThatComesToTheSameName(t *testing.T) {
	t.Parallel()
	file, url := shop(t)
	servers := start(t, withTokens(), "-db", "memory", "-publish", file, "-target", url)
	_, key := servers.printed("shop")
	dir := t.TempDir()
	write(t, filepath.Join(dir, "default", "key"), key)
	args := []string{"-listen", "127.0.0.1:0", "-db", filepath.Join(dir, "db"), "-secrets-dir", dir, "-publish"}
	one, another := servers.url+"/mcp/default", servers.url+"/mcp/default/shop"
	refusal := func(more ...string) string { return execute(t, withTokens(), append(args, more...)...).stderr.String() }

	assert.Contains(t, refusal("mcp", "-target", one), "HTTP status 401\nCheck -target. If the server wants a credential, add -secret NAME.")
	for range 2 {
		require.Zero(t, start(t, withTokens(), append(args, "mcp", "-secret", "key", "-target", one)...).stop())
	}
	assert.Contains(t, refusal("mcp", "-secret", "key", "-target", another), `"api" is the name of the API at `+one+" already")
	require.Zero(t, start(t, withTokens(), append(args, "mcp", "-secret", "key", "-target", another, "-name", "api")...).stop())

	require.Zero(t, start(t, withTokens(), append(args, file, "-target", url)...).stop())
	namesake := write(t, filepath.Join(dir, "other.yaml"), "openapi: 3.0.3\ninfo: {title: Shop API}\npaths: {/shelves: {get: {}}}")
	assert.Contains(t, refusal(namesake, "-target", url), "an API with none of these endpoints")
}

func TestPublishSaysWhichToolsARunHasTakenAway(t *testing.T) {
	t.Parallel()
	file, url := shop(t)
	args := []string{"-db", filepath.Join(t.TempDir(), "db"), "-publish", file, "-target", url}
	require.Zero(t, start(t, withTokens(), args...).stop())
	assert.Contains(t, start(t, withTokens(), append(args, "-read-only")...).stdout.String(), "removed or broken 1 of the last one's tools, such as shop-order")
}

func TestPublishCanLeaveOutWritesAndAskAnMCPServer(t *testing.T) {
	t.Parallel()
	file, url := shop(t)
	first := start(t, withTokens(), "-db", "memory", "-publish", file, "-target", url, "-read-only", "-tenant", "acme", "-name", "store")
	assert.Contains(t, first.stdout.String(), "add -secret NAME")
	tenant, key := first.printed("store")
	require.Equal(t, "acme", tenant)

	secrets := filepath.Dir(filepath.Dir(write(t, filepath.Join(t.TempDir(), "default", "first-key"), key)))
	second := start(t, withTokens(), "-db", "memory", "-secrets-dir", secrets, "-publish", "mcp", "-target", first.url+"/mcp/acme/store", "-name", "far", "-secret", "first-key")
	tenant, key = second.printed("far")
	assert.Contains(t, roundTrip(second.toolCall(tenant, key, "far-store-list", "{}")).body, "/orders")
	assert.Contains(t, roundTrip(second.toolCall(tenant, key, "far-store-order", "{}")).body, `"error"`)
}

func TestPublishSaysWhatToMend(t *testing.T) {
	t.Parallel()
	file, url := shop(t)
	for want, args := range map[string][]string{
		`the description says "https://shop.example/v1"`: {"-publish", file},
		"-target goes with -publish":                     {"-target", url},
		"-target must be an absolute http or https URL":  {"-publish", file, "-target", "shop.example"},
		"add -allow-network 127.0.0.1":                   {"-publish", file, "-target", url, "-allow-network", "10.0.0.0/8"},
		"never its value":                                {"-publish", file, "-target", url, "-secret", "sk_Live_A1"},
		"-auth needs -secret":                            {"-publish", file, "-target", url, "-auth", "bearer"},
		"A -name of up to 15 characters":                 {"-publish", file, "-target", url, "-name", strings.Repeat("n", 62)},
		"is not a valid name":                            {"-publish", file, "-target", url, "-name", "my shop"},
		"openapi: empty.yaml, line 1":                    {"-publish", write(t, filepath.Join(t.TempDir(), "empty.yaml"), ""), "-target", url},
		"no such file":                                   {"-publish", file + ".gone", "-target", url},
		"no operation that can be published\n  Skipped":  {"-publish", write(t, filepath.Join(t.TempDir(), "alone.yaml"), shopDescription), "-target", url},
		`a mapping "crm" that is not -publish's own`:     {"-publish", file, "-target", url, "-tenant", "acme", "-name", "crm", "-config", project(t, url)},
	} {
		c := execute(t, withTokens(), append(args, "-db", "memory", "-listen", "127.0.0.1:0")...)
		assert.NotZero(t, c.code, want)
		assert.Contains(t, c.stderr.String(), want)
		assert.NotContains(t, c.stderr.String(), "sk_Live_A1")
	}
}

func TestAFirstPublishThatFailsStoresNothing(t *testing.T) {
	t.Parallel()
	file, url := shop(t)
	writes := write(t, filepath.Join(t.TempDir(), "writes.yaml"), "openapi: 3.0.3\ninfo: {title: Till}\npaths: {/sales: {post: {}}}")
	db := filepath.Join(t.TempDir(), "db")
	for _, args := range [][]string{{file, "-name", strings.Repeat("n", 62)}, {writes, "-read-only"}} {
		require.Equal(t, 1, execute(t, withTokens(), append([]string{"-listen", "127.0.0.1:0", "-db", db, "-target", url, "-publish"}, args...)...).code)
	}
	assert.Empty(t, items[string](start(t, withTokens(), "-db", db), adminToken, "/tenants"))
}

func TestPublishQuotesWhatADescriptionSaysOfTheAuthorizationHeader(t *testing.T) {
	t.Parallel()
	file := write(t, filepath.Join(t.TempDir(), "git.yaml"), `swagger: "2.0"
securityDefinitions: {token: {type: apiKey, in: header, name: Authorization, description: Put token before it.}}
paths: {/user: {get: {}}}`)
	c := start(t, withTokens(), "-db", "memory", "-publish", file, "-target", newAPI(t, func() {}), "-secret", "git")
	assert.Contains(t, c.stdout.String(), `the description says "Put token before it.". To put "Bearer " before it, add -auth bearer.`)
}
