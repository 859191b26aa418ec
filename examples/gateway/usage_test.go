package main

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	counts "github.com/mcpgov/mcpgov/payloadlog/usage"
)

func TestUsagePrintsWhatWasCalledAndWhatWasNot(t *testing.T) {
	server := start(t, withTokens(), "-db", "memory", "-config", project(t, newAPI(t, func() {})))
	key := server.newKey()
	for _, tool := range []string{"support-ping", "support-ping", "made-up"} {
		roundTrip(server.toolCall("acme", key, tool, `{}`))
	}
	server.api(adminToken, http.MethodPost, "/tenants/acme/clients/helpdesk/keys", `{"name": "spare\u001b[2J"}`)

	byTool := succeed(t, "usage", "-url", server.url, "-since", "7d", "acme")
	assert.Contains(t, byTool, "Calls: 3. Failures: 1.")
	assert.Regexp(t, `support-ping +2 +0 `, byTool)
	assert.Regexp(t, `\(unknown tools\) +1 +1 +- +- +- +\d`, byTool)
	assert.Regexp(t, `helpdesk/spare\\x1b\[2J +0 +0 +- +- +- +-\n`, succeed(t, "usage", "-url", server.url, "-by", "key", "acme"))

	assert.Contains(t, execute(t, withTokens(), "usage", "-url", server.url, "acne").stderr.String(), `there is no tenant "acne"`)
	for _, mistake := range [][]string{{"-since", "yesterday", "acme"}, {"acme", "other"}} {
		assert.Equal(t, 2, execute(t, withTokens(), append([]string{"usage", "-url", server.url}, mistake...)...).wait(), mistake)
	}
	wrong := execute(t, withTokens(), "usage", "-url", server.url, "-by", "colour", "acme")
	assert.Equal(t, 1, wrong.wait())
	assert.Contains(t, wrong.stderr.String(), `by: "colour" is not one of [tool client key toolset]`)
}

func TestUsageReadsEveryPage(t *testing.T) {
	var manifest strings.Builder
	manifest.WriteString("tenant: acme\nclients:\n")
	for i := range 1001 {
		fmt.Fprintf(&manifest, "- name: client-%d\n", i)
	}
	server := start(t, withTokens(), "-db", "memory", "-config", manifestFile(t, manifest.String()))
	report := decode[counts.Report](t, succeed(t, "usage", "-url", server.url, "-by", "client", "-json", "acme"))
	require.Len(t, report.Items, 1001)
	assert.Empty(t, report.Next)
}
