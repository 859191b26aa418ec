package source

import (
	"fmt"

	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// bearerVariable is where a command finds the secret of a bearer profile.
const bearerVariable = "MCP_AUTH_TOKEN"

// Variables returns the names of the secrets that a profile puts in the environment of a target's
// command, by variable, or nil for a target with a URL. The error says that the two do not go together.
func Variables(target *mapping.Target, p *mapping.AuthProfile) (map[string]string, error) {
	switch {
	case target.Command == "" && p.Type == mapping.Env:
		return nil, fmt.Errorf("auth profile %q is for a command, and the target %q has a URL", p.Name, target.Name)
	case target.Command == "":
		return nil, nil
	case p.Type == mapping.Env:
		return p.Env, nil
	case p.Type == mapping.Bearer && len(p.Headers) == 0 && p.TLS == mapping.TLS{}:
		return map[string]string{bearerVariable: p.Secret}, nil
	}
	return nil, fmt.Errorf("auth profile %q is for HTTP, and the target %q has a command; use the type %s", p.Name, target.Name, mapping.Env)
}
