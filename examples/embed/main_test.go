package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyALeadGainsTheGovernedTool(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(t.Context(), &out))

	agent, lead, _ := strings.Cut(out.String(), "lead-session")
	assert.Contains(t, agent, "lists whoami\n")
	assert.Contains(t, agent, "whoami answers: an-agent")
	assert.Contains(t, agent, "refund is refused")
	assert.Contains(t, lead, "lists whoami refund\n")
	assert.Contains(t, lead, `refund answers: {"results":{"order":"A-17","cents":1990,"approvedBy":"a-lead"},"provenance":`)
}
