package manifest

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpgov/mcpgov/internal/config/publish"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/shape/sets"
	"github.com/mcpgov/mcpgov/internal/source/operation"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A Warning is something that wants attention, but does not stop a manifest
// from being applied.
type Warning struct {
	Kind    toolset.WarningKind `json:"kind"`
	Message string              `json:"message"`
	// More is set if this stands for that many warnings of its kind, which are not listed.
	More int `json:"more,omitempty"`
}

// The kinds of warning that only a manifest gives. It gives those of its toolsets
// and its mappings too.
const (
	// UnstatedRule: a tool has a policy or auth profile of its own that the manifest does not mention.
	UnstatedRule toolset.WarningKind = "unstated-rule"
	// WeakerPolicy: a tool's own policy drops a requirement of the default that it replaces.
	WeakerPolicy toolset.WarningKind = "weaker-policy"
	// WeakerApproval: an approval rule is removed or loosened, in a policy or for a tool.
	WeakerApproval toolset.WarningKind = "weaker-approval"
	// WiderRelay: an MCP server may ask more of clients than before.
	WiderRelay toolset.WarningKind = "wider-relay"
	// Disconnects: the accounts that users have connected by an auth profile are disconnected.
	Disconnects toolset.WarningKind = "disconnects"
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
	// NotPermitted: the actor may plan the manifest, but not apply it.
	NotPermitted toolset.WarningKind = "not-permitted"
	// Incomplete: a plan may lack changes, breaking ones too, because they depend on
	// something that the actor may not see, or on a server that it may not have asked.
	Incomplete toolset.WarningKind = "incomplete"
	// NotReplayed: a plan has not been tried on recorded calls, though that was asked for.
	NotReplayed toolset.WarningKind = "not-replayed"
)

func (r *run) warnf(kind toolset.WarningKind, format string, args ...any) {
	r.result.Warnings = append(r.result.Warnings, Warning{Kind: kind, Message: fmt.Sprintf(format, args...)})
}

// warn adds the warnings of the stated objects, and those that the run gives to the toolsets whose
// IDs are in touched. Those and the changed objects come first, so that theirs are the last to be left out.
func (p report) warn(ctx context.Context, touched map[string]bool) {
	for _, o := range p.changed {
		touched[o.id] = true
	}
	stated, toolsets := p.statedToolsets(), map[string]string{} // The IDs are by name.
	for name := range stated {
		toolsets[name] = byName[toolset.Toolset](p.after, txn.Toolset, name).ID
	}
	for id := range touched {
		if name := p.after.toolset(id).Name; name != "" {
			toolsets[name] = id
		}
	}
	mappings := sets.Of(convert(p.Mappings, func(m Mapping) string { return m.Name }))
	for _, first := range []bool{true, false} {
		for _, m := range p.Mappings {
			if stored := p.after.mapping(m.Name); touched[stored.ID] == first && ctx.Err() == nil {
				p.warnOfMapping(m, stored, first)
			}
		}
		for _, name := range keysOf(toolsets, nil) {
			if id := toolsets[name]; touched[id] == first && id != "" && ctx.Err() == nil {
				p.warnOfToolset(ctx, id, stated[name], mappings)
			}
		}
	}
}

func (m Manifest) statedToolsets() map[string]*Toolset {
	stated := make(map[string]*Toolset, len(m.Toolsets))
	for i, t := range m.Toolsets {
		stated[t.Name] = &m.Toolsets[i]
	}
	return stated
}

func (p report) warnOfMapping(m Mapping, stored txn.Object[mapping.Mapping], changed bool) {
	was, is := stored.Value, stored.Value
	if changed {
		was = byID[mapping.Mapping](p.before, txn.Mapping, stored.ID).Value
	}
	for _, w := range slices.Concat(publish.SaveWarnings(m.Mapping, was, is), is.Warnings) {
		p.warnf(toolset.WarningKind(w.Kind), "Mapping %q: %s", m.Name, w.Message)
	}
	for _, relay := range missing(is.Relay, was.Relay) {
		p.warnf(WiderRelay, "Mapping %q now relays %s, so its server may %s.", m.Name, relay, map[mapping.Relay]string{
			mapping.Elicitation: "put questions and links to users",
			mapping.Sampling:    "prompt clients' models, at their cost",
			mapping.Roots:       "learn which folders clients have open",
		}[relay])
	}
	for _, note := range is.Skipped {
		p.warnf(Skipped, "Mapping %q skips %q: %s", m.Name, note.Key, note.Reason)
	}
	p.warnOfFlagged(m.Name, is.Flagged)
}

// warnOfToolset gives all warnings of a stated toolset, and the new ones of another, for which stated is nil.
func (p report) warnOfToolset(ctx context.Context, id string, stated *Toolset, statedMappings map[string]bool) {
	name := p.after.toolset(id).Name
	for _, w := range p.after.warnings(ctx, id) {
		if w.Kind == toolset.Withheld && statedMappings[w.Endpoints[0].Mapping] {
			continue // Its mapping has said so.
		}
		if stated != nil || !slices.ContainsFunc(p.before.warnings(ctx, id), func(old toolset.Warning) bool { return old.Message == w.Message }) {
			p.warnf(w.Kind, "Toolset %q: %s", name, w.Message)
		}
	}
	if stated == nil {
		return
	}
	stored, err := withoutWarnings(p.after.admin.Toolsets()).Read(p.after.tx, name)
	if p.after.ok(err) {
		for _, b := range stored.Mappings {
			p.warnOfRules(name, bindingOf(stated.Toolset, b.Mapping), b)
		}
	}
}

// warnOfReplaced warns of a tool whose name passes to another mapping, which has rules of its own.
func (p report) warnOfReplaced(sets []toolsetChange) {
	nameOf := func(t servedTool) string { return operation.Item(t.Kind, t.Name) }
	earlier := map[string]*servedTool{}
	for _, set := range sets {
		for i, t := range set.was.tools {
			earlier[nameOf(t)] = &set.was.tools[i]
		}
	}
	for _, set := range sets {
		for _, t := range set.is.tools {
			was := earlier[nameOf(t)]
			if was == nil || p.now(toolset.KindMapping, was.Mapping) == t.Mapping {
				continue
			}
			if shown := append(publish.Shown(was.rules, t.rules), publish.ShownNames(was.hide, t.hide)...); len(shown) > 0 {
				p.warnf(toolset.WarningKind(mapping.FieldsShown), "The %s %q comes from mapping %q in place of %q, and no longer hides %s.",
					t.Kind.Noun(), t.Name, t.Mapping, was.Mapping, strings.Join(shown, ", "))
			}
		}
	}
}

// warnOfFlagged gives one warning for each reason, since a large API has hundreds
// of such operations, and every plan repeats them.
func (p report) warnOfFlagged(name string, notes []mapping.Note) {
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
		p.warnf(Flagged, "Mapping %q has %s, which may not work as a tool: %s", name, which, reason)
	}
}

// warnOfRules sees only the rules that a read shows the actor.
func (p report) warnOfRules(name string, stated, stored toolset.Binding) {
	for _, key := range keysOf(stored.Overrides, nil) {
		o, where := stored.Overrides[key], fmt.Sprintf("Toolset %q: endpoint %q of mapping %q", name, key, stored.Mapping)
		unstated := func(field string, said, kept *string) {
			if said == nil && kept != nil {
				p.warnf(UnstatedRule, `%s keeps its own %s %q, which the manifest does not state. State it under overrides, or clear it with %[2]s: "".`, where, field, *kept)
			}
		}
		unstated("policy", stated.Overrides[key].Policy, o.Policy)
		unstated("auth", stated.Overrides[key].Auth, o.Auth)
		if o.Policy == nil {
			continue
		}
		inForce := p.after.policiesOf(*o.Policy, p.after.mapping(stored.Mapping).Value)
		if dropped := beyond([]access.Policy{p.after.policy(stored.Policy)}, inForce); len(dropped) > 0 {
			p.warnf(WeakerPolicy, "%s has the policy %q in place of %q, so callers do not need %s.", where, *o.Policy, stored.Policy, strings.Join(dropped, ", nor "))
		}
		if how := loosened([]access.Policy{p.after.policy(stored.Policy)}, inForce); how != "" {
			p.warnf(WeakerApproval, "%s has the policy %q in place of %q, so %s.", where, *o.Policy, stored.Policy, how)
		}
	}
}
