package manifest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpgov/mcpgov/internal/config/publish"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A Warning is something that wants attention, but does not stop a manifest
// from being applied.
type Warning struct {
	Kind    toolset.WarningKind `json:"kind"`
	Message string              `json:"message"`
}

// The kinds of warning that only a manifest gives. It gives those of its toolsets
// and its mappings too.
const (
	// UnstatedRule: a tool has a policy or auth profile of its own that the manifest does not mention.
	UnstatedRule toolset.WarningKind = "unstated-rule"
	// WeakerPolicy: a tool's own policy drops a requirement of the default that it replaces.
	WeakerPolicy toolset.WarningKind = "weaker-policy"
	// Skipped: an operation of a description cannot be a tool.
	Skipped toolset.WarningKind = "skipped"
	// Flagged: operations of a description may not work as tools, for one reason.
	Flagged toolset.WarningKind = "flagged"
	// UpstreamDrift: an MCP server lists other tools than the pinned ones.
	UpstreamDrift toolset.WarningKind = "upstream-drift"
	// UpstreamUnreachable: an MCP server's tools could not be compared with the pinned ones.
	UpstreamUnreachable toolset.WarningKind = "upstream-unreachable"
	// NotRenamed: there are objects of both the old name and the new.
	NotRenamed toolset.WarningKind = "not-renamed"
)

func (r *run) warnf(kind toolset.WarningKind, format string, args ...any) {
	r.result.Warnings = append(r.result.Warnings, Warning{Kind: kind, Message: fmt.Sprintf(format, args...)})
}

// warn adds the warnings of the stated objects, and those that the run gives to others.
func (r *run) warn(before, after *tenantState) {
	earlier, now := map[string]mapping.Mapping{}, r.result.renames()
	for name, m := range before.mappings {
		earlier[now(toolset.KindMapping, name)] = m
	}
	for _, m := range r.Mappings {
		stored := after.mappings[m.Name]
		for _, w := range slices.Concat(publish.SaveWarnings(m.Endpoints, earlier[m.Name], stored), stored.Warnings) {
			r.warnf(toolset.WarningKind(w.Kind), "Mapping %q: %s", m.Name, w.Message)
		}
		for _, note := range stored.Skipped {
			r.warnf(Skipped, "Mapping %q skips %q: %s", m.Name, note.Key, note.Reason)
		}
		r.warnOfFlagged(m.Name, stored.Flagged)
	}
	r.warnOfReplaced(before, after, now)
	for _, name := range keysOf(after.toolsets, nil) {
		i := slices.IndexFunc(r.Toolsets, func(t Toolset) bool { return t.Name == name })
		for _, w := range after.toolsets[name].Warnings {
			if w.Kind == toolset.Withheld && slices.ContainsFunc(r.Mappings, func(m Mapping) bool { return m.Name == w.Endpoints[0].Mapping }) {
				continue // Its mapping has said so.
			}
			if i >= 0 || !slices.ContainsFunc(before.toolsets[name].Warnings, func(old toolset.Warning) bool { return old.Message == w.Message }) {
				r.warnf(w.Kind, "Toolset %q: %s", name, w.Message)
			}
		}
		if i >= 0 {
			for _, b := range after.toolsets[name].Mappings {
				r.warnOfRules(name, bindingOf(r.Toolsets[i].Toolset, b.Mapping), b, after)
			}
		}
	}
}

// warnOfReplaced warns of a tool whose name passes to another mapping, which has rules of its own.
func (r *run) warnOfReplaced(before, after *tenantState, now func(toolset.Kind, string) string) {
	earlier := map[string]servedTool{}
	for _, t := range before.tools {
		earlier[t.Name] = t
	}
	for _, t := range after.tools {
		was, existed := earlier[t.Name]
		if !existed || now(toolset.KindMapping, was.Mapping) == t.Mapping {
			continue
		}
		if shown := publish.Shown(was.rules, t.rules); len(shown) > 0 {
			r.warnf(toolset.WarningKind(mapping.FieldsShown), "The tool %q comes from mapping %q in place of %q, and no longer hides %s.",
				t.Name, t.Mapping, was.Mapping, strings.Join(shown, ", "))
		}
	}
}

// warnOfFlagged gives one warning for each reason, since a large API has hundreds
// of such operations, and every plan repeats them.
func (r *run) warnOfFlagged(name string, notes []mapping.Note) {
	const named = 3
	keys := map[string][]string{}
	for _, note := range notes {
		keys[note.Reason] = append(keys[note.Reason], strconv.Quote(note.Key))
	}
	for _, reason := range keysOf(keys, nil) {
		which := strings.Join(keys[reason], ", ")
		if more := len(keys[reason]) - named; more > 0 {
			which = fmt.Sprintf("%s and %d more", strings.Join(keys[reason][:named], ", "), more)
		}
		r.warnf(Flagged, "Mapping %q has %s, which may not work as a tool: %s", name, which, reason)
	}
}

// warnOfRules sees only the rules that a read shows the actor.
func (r *run) warnOfRules(name string, stated, stored toolset.Binding, s *tenantState) {
	for _, key := range keysOf(stored.Overrides, nil) {
		o, where := stored.Overrides[key], fmt.Sprintf("Toolset %q: endpoint %q of mapping %q", name, key, stored.Mapping)
		unstated := func(field string, said, kept *string) {
			if said == nil && kept != nil {
				r.warnf(UnstatedRule, `%s keeps its own %s %q, which the manifest does not state. State it under overrides, or clear it with %[2]s: "".`, where, field, *kept)
			}
		}
		unstated("policy", stated.Overrides[key].Policy, o.Policy)
		unstated("auth", stated.Overrides[key].Auth, o.Auth)
		if o.Policy == nil {
			continue
		}
		inForce := []access.Policy{s.policies[*o.Policy], s.policies[s.mappings[stored.Mapping].RequiredPolicy]}
		if dropped := beyond([]access.Policy{s.policies[stored.Policy]}, inForce); len(dropped) > 0 {
			r.warnf(WeakerPolicy, "%s has the policy %q in place of %q, so callers do not need %s.", where, *o.Policy, stored.Policy, strings.Join(dropped, ", nor "))
		}
	}
}
