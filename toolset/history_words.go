package toolset

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/config/txn"
)

// changed has the members of a change's Before or After that its summary tells of.
type changed struct {
	Name, Policy, Auth string
	Reason             string
	Tool, Client       string
	Revision           int64
	Kind               Kind
}

// Summary says in one line what the change did, as in `Changed policy "leads": roles, when`.
func (c Change) Summary() string {
	var before, after changed
	_, _ = json.Unmarshal(c.Before, &before), json.Unmarshal(c.After, &after) // What is absent or different stays empty.
	object := fmt.Sprintf("%s %q", txn.Kind(c.Kind), c.Name)
	if c.Kind == KindKey {
		client, id, _ := strings.Cut(c.Name, "/")
		object = fmt.Sprintf("key %.100q of client %q", cmp.Or(after.Name, before.Name, id), client)
	}
	switch c.Action {
	case ActionCreate:
		return "Created " + object
	case ActionUpdate:
		fields := changedFields(c.Before, c.After)
		if c.Kind == KindKey || before.Name == after.Name {
			return strings.TrimSuffix("Changed "+object+": "+txn.Few(fields, 5), ": ")
		}
		fields = slices.DeleteFunc(fields, func(field string) bool { return field == "name" })
		return strings.TrimSuffix(fmt.Sprintf("Renamed %s %q to %q, and changed %s", txn.Kind(c.Kind), before.Name, c.Name, txn.Few(fields, 5)), ", and changed ")
	case ActionDelete:
		return "Deleted " + object
	case ActionRevoke:
		return "Revoked " + object
	case ActionSetRules:
		if after.Policy+after.Auth == "" {
			return "Removed the rules of " + object
		}
		return fmt.Sprintf("Gave %s %s", object, after.rules())
	case ActionClear:
		return "Cleared the orphaned " + object
	case ActionQuarantine:
		return fmt.Sprintf("Set tool %q offline: %.100q", c.Name, after.Reason)
	case ActionExtend:
		return fmt.Sprintf("Extended the quarantine of tool %q", c.Name)
	case ActionLift:
		return fmt.Sprintf("Lifted the quarantine of tool %q", c.Name)
	case ActionRelease:
		return fmt.Sprintf("Released a tool from the quarantine of tool %q", c.Name)
	case ActionApprove:
		return fmt.Sprintf("Approved a call of %q by client %q", after.Tool, after.Client)
	case ActionDeny:
		return fmt.Sprintf("Denied a call of %q by client %q", after.Tool, after.Client)
	case ActionRestore:
		if after.Kind == "" {
			return fmt.Sprintf("Restored the tenant to revision %d", after.Revision)
		}
		return fmt.Sprintf("Restored %s %q to revision %d", txn.Kind(after.Kind), after.Name, after.Revision)
	}
	return fmt.Sprintf("%s %s", c.Action, object) // A later version wrote it.
}

func (c changed) rules() string {
	var rules []string
	if c.Policy != "" {
		rules = append(rules, fmt.Sprintf("policy %q", c.Policy))
	}
	if c.Auth != "" {
		rules = append(rules, fmt.Sprintf("auth profile %q", c.Auth))
	}
	return strings.Join(rules, " and ")
}

// changedFields returns the members in which two objects differ, in order, without those that follow from the rest.
func changedFields(before, after json.RawMessage) []string {
	var was, is map[string]json.RawMessage
	_, _ = json.Unmarshal(before, &was), json.Unmarshal(after, &is) // A secret's change has neither.
	var fields []string
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(was)), maps.Keys(is)) {
		switch {
		case bytes.Equal(was[name], is[name]):
		case name == "digest" && bytes.HasPrefix(is[name], []byte(`"`)): // A mapping's, and not an auth profile's.
			fields = append(fields, "source")
		case !slices.Contains([]string{"version", "published", "instructions", "skipped", "flagged", "renames", "warnings"}, name):
			fields = append(fields, name)
		}
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}

// toolNames returns the names of the tools in a change to a quarantine, by their UUIDs.
func toolNames(tx *txn.Tx, c txn.Change) (names map[string]string, err error) {
	names = map[string]string{}
	for _, quarantine := range [...]json.RawMessage{c.Before, c.After} {
		var q struct {
			Tools    []string
			Released []struct{ Tool string }
		}
		_ = json.Unmarshal(quarantine, &q) // What is absent or redacted names no tool.
		for _, released := range q.Released {
			q.Tools = append(q.Tools, released.Tool)
		}
		for i, id := range q.Tools {
			if names[id], err = tx.Name(txn.Tool, id); err != nil {
				return nil, err
			}
			if i == 0 && names[id] == txn.Deleted { // The change is named after the first.
				names[id] = c.Name
			}
		}
	}
	return names, nil
}
