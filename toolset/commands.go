package toolset

import (
	"errors"
	"maps"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// These refuse at a save what a call would fail for. Calls check again, since a
// target can change later, and replicas may offer different commands.

// checkCommand adds a problem if a target comes to name a command that the host does not offer.
func checkCommand(tx *txn.Tx, d *txn.Draft[mapping.Target]) {
	if name := d.Value.Command; name != "" && name != d.Previous.Value.Command && tx.Commands != nil && d.Value.Validate() == nil {
		d.Problems.Add("command", tx.Commands.Check(tx.Tenant, name, nil))
	}
}

// checkVariables adds a problem for each target that the profile newly does not suit.
func checkVariables(tx *txn.Tx, d *txn.Draft[mapping.AuthProfile]) error {
	p, was := &d.Value, &d.Previous.Value
	if p.Validate() != nil {
		return nil //nolint:nilerr // That has been reported.
	}
	for _, id := range p.Targets {
		if p.Type == was.Type && maps.Equal(p.Env, was.Env) && slices.Contains(was.Targets, id) {
			continue
		}
		target, err := targets().Get(tx, id)
		if errors.Is(err, problem.ErrNotFound) {
			continue // Resolving its name has reported that.
		}
		if err != nil {
			return err
		}
		variables, err := source.Variables(&target.Value, p)
		if d.Problems.Add("type", err); variables != nil && tx.Commands != nil {
			d.Problems.Add("env", tx.Commands.Check(tx.Tenant, target.Value.Command, variables))
		}
	}
	return nil
}

// checkReachable adds a problem if a binding sends a mapping to a command, and it is not of an MCP server.
func checkReachable(tx *txn.Tx, b Binding, m mapping.Mapping, at string, problems *problem.List) error {
	target, err := targets().Get(tx, b.Target)
	if txn.Failed(err) {
		return err
	}
	if target.Value.Command != "" && slices.ContainsFunc(m.Published, func(l mapping.Listing) bool { return l.Method != mapping.MethodMCP }) {
		problems.Addf(at+".target", "target %q has a command, and mapping %q is not that of an MCP server", target.Name, m.Name)
	}
	return nil
}
