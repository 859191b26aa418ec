package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPlanReplaysPastCalls(t *testing.T) {
	server := start(t, withTokens(), "-db", "memory", "-config", project(t, newAPI(t, func() {})))
	assert.Contains(t, roundTrip(server.toolCall("acme", server.newKey(), "support-ping", `{}`)).body, "pong")
	file := manifestFile(t, "tenant: acme\nclients: [{name: helpdesk, active: false}]\n")

	assert.Contains(t, succeed(t, "plan", "-url", server.url, "-replay", "7d", file), "tool support-ping: 1 newly refused")
	assert.Equal(t, 2, execute(t, withTokens(), "plan", "-url", server.url, "-replay", "week", file).code)
	assert.Equal(t, 2, execute(t, withTokens(), "apply", "-url", server.url, "-replay", "7d", file).code)
}
