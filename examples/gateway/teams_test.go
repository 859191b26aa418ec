package main

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestATeamPublishesItsOwnAPIWithWhatAnAdminHasOpened(t *testing.T) {
	t.Parallel()
	idp := newIssuer(t)
	server := startWithAdministrators(t, idp, "-oidc-admin", "writers=publisher@acme:docs-*, wiki")
	writer := idp.sign(member("writers"))
	const manifest = `tenant: acme
mappings:
  - name: docs-api
    source: {type: openapi, text: '{openapi: 3.0.3, info: {title: Docs, version: "1"}, paths: {/pages: {get: {operationId: pages, responses: {}}}}}'}
toolsets:
  - {name: wiki, mappings: [{mapping: docs-api, target: docs, include: ["*"]}]}
`
	apply := func(token, publishers string) (code int, stderr string) {
		require.Equal(t, http.StatusOK, server.api(adminToken, "PUT", "/tenants/acme/targets/docs", `{"url": "`+idp.URL+`", "publishers": `+publishers+`}`).status)
		applied := execute(t, variables{"MCPGOV_ADMIN_TOKEN": token}, "apply", "-url", server.url, manifestFile(t, manifest))
		return applied.code, applied.stderr.String()
	}

	code, stderr := apply(idp.sign(member("acme-dev")), `["*"]`)
	assert.Equal(t, 1, code)
	assert.Contains(t, stderr, `mapping "docs-api" is not among those that`, "a grant without patterns covers no mapping")
	code, stderr = apply(writer, `["docs-*"]`)
	assert.Equal(t, 1, code)
	assert.Contains(t, stderr, `target "docs" is not open to toolset "wiki"`)
	code, stderr = apply(writer, `["wiki"]`)
	require.Zero(t, code, stderr)
	assert.Equal(t, http.StatusForbidden, server.api(writer, "DELETE", "/tenants/acme/toolsets/support", "").status)
	assert.Equal(t, http.StatusNoContent, server.api(writer, "DELETE", "/tenants/acme/toolsets/wiki", "").status)
}
