package discovery_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/discovery"
)

func TestGuidanceStatesTheCostOfFullAndWhichModesSuitStandardClients(t *testing.T) {
	assert.Contains(t, discovery.Full.Guidance(), "most tokens")
	assert.Contains(t, discovery.Structure.Guidance(), "works with standard MCP clients")
	assert.Contains(t, discovery.Lazy.Guidance(), "needs a non-standard client")
}
