package items_test

import (
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/registry/access"
)

func TestReadThatAConditionRefusesIsNoInternalError(t *testing.T) {
	d := newDocs(t)
	d.guard("template:"+profiles, access.Policy{When: `args.name != "root"`, Message: "Not root's."})
	for version, code := range map[string]int{fixture.Legacy: mcp.RESOURCE_NOT_FOUND, fixture.Modern: mcp.INVALID_PARAMS} {
		c := d.Speaking(version)
		r := c.Request("resources/read", `"uri":"users://acme/root"`)
		r.Header.Set(mcp.HeaderName, "users://acme/root")
		refused := c.Do(r)
		assert.Equal(t, code, refused.Error.Code, version)
		assert.Contains(t, refused.Body, "Not root's.", version)
	}
	assert.Empty(t, d.server.requests())
}
