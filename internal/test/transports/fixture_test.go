package transports_test

import (
	"context"
	"encoding/json"
	"os"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

const firstSecret = "first-words-of-the-desk"

// A desk is a gateway that publishes [newServer] as the toolset "desk". Its host offers it as the command "desk".
type desk struct {
	*fixture.Fixture
	options mcpgov.Options
	secret  atomic.Value
}

func newDesk(t *testing.T, changes ...func(*mcpgov.Options, *mcpgov.Command)) *desk {
	program, err := os.Executable()
	require.NoError(t, err)
	d := &desk{options: mcpgov.Options{Store: memory.New()}}
	d.secret.Store(firstSecret)
	d.options.Secrets = func(context.Context, string, string) (string, error) { return d.secret.Load().(string), nil }
	command := mcpgov.Command{Path: program, Env: []string{role + "=server", "GORACE=atexit_sleep_ms=0"}}
	for _, change := range changes {
		change(&d.options, &command)
	}
	d.options.Commands = map[string]mcpgov.Command{"desk": command, "twin": command, "theirs": {Path: program, Tenants: []string{"other"}}}
	d.Fixture = fixture.NewWith(t, d.options)
	return d
}

// publish pins the server at a target, and makes a toolset of the same name. A profile with no type is none.
func (d *desk) publish(target mapping.Target, profile mapping.AuthProfile) *desk {
	d.T.Helper()
	fixture.Put(d.T, d.Config.Targets(), target)
	if profile.Type != "" {
		profile.Name, profile.Targets = target.Name, []string{target.Name}
		fixture.Put(d.T, d.Config.AuthProfiles(), profile)
	}
	api, err := d.Discover(d.T.Context(), fixture.Platform, fixture.Tenant, target.Name, profile.Name)
	require.NoError(d.T, err)
	fixture.Put(d.T, d.Config.Mappings(), mapping.Mapping{Name: target.Name, API: api})
	fixture.Put(d.T, d.Config.Toolsets(), toolset.Toolset{
		Name:     target.Name,
		Mappings: []toolset.Binding{{Mapping: target.Name, Target: target.Name, Auth: profile.Name, Include: []string{toolset.AllEndpoints}}},
		Clients:  []toolset.Assignment{{Client: "helpdesk"}},
	})
	return d
}

// withCommand publishes the command, with a secret in DESK_TOKEN.
func (d *desk) withCommand() *desk {
	return d.publish(mapping.Target{Name: "desk", Command: "desk"}, mapping.AuthProfile{Type: mapping.Env, Env: map[string]string{"DESK_TOKEN": "desk"}})
}

func results[T any](c fixture.Client, tool, arguments string) (value T) {
	c.T.Helper()
	require.NoError(c.T, json.Unmarshal(c.Succeeds(tool, arguments).Results, &value))
	return value
}

func count(c fixture.Client) state {
	c.T.Helper()
	return results[state](c, "desk-count", `{}`)
}

// isToldOfLoss requires that the next call is not run, and says why.
func isToldOfLoss(c fixture.Client) {
	c.T.Helper()
	require.Contains(c.T, c.Fails("desk-count", `{}`).Message, "is lost")
}
