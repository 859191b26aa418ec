package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/shape/uri"
	"github.com/mcpgov/mcpgov/internal/source/operation"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

var (
	errNotChosen = deny(RuleDeselected, errors.New("the URI may be taken for a resource or template that the caller's toolsets do not include"))
	errOwnRules  = deny(RulePolicy, errors.New("the URI may be taken for a resource or template that has rules of its own"))
	errWithheld  = deny(RuleDeselected, errors.New("the toolset withholds the URI"))
	errAmbiguous = deny(RulePolicy, errors.New("the server may find other values in the URI than those that the template's rules were held to"))
	errClimbs    = deny(RuleDeselected, errors.New(`the link has an encoded "..", so where it leads cannot be told`))
)

// A Reading says how a URI is read.
type Reading struct {
	// Tool is the resource, the template, or what gave the link. It is nil if there is none.
	Tool *Tool
	// Decision is nil if the caller may read the URI, as far as [View.Decide] goes.
	Decision error
	// URI is what the server is asked for.
	URI string
	// Values are those of a template's variables.
	Values map[string]string
}

// Resolve finds the resource in view that has a URI, or else the most specific template that it fits.
func (v *View) Resolve(given string) Reading {
	if len(given) > uri.MaxLength {
		return Reading{}
	}
	r := Reading{URI: uri.Clean(given)}
	if r.Tool, r.Decision = v.holder(v.claimants(keyOf(mapping.Resource, r.URI))); r.Tool != nil {
		if r.Decision == nil {
			r.URI = r.Tool.compiled.endpoint.Upstream
		}
		return r
	}
	var best *Tool
	for t := range v.itemsOf(mapping.Template) {
		if t.Template() == nil || best != nil && cmp.Or(cmp.Compare(best.Template().Specificity(), t.Template().Specificity()), bySeniority(t, best)) > 0 {
			continue
		}
		if values, fits := t.Template().Match(r.URI); fits {
			best, r.Values = t, values
		}
	}
	if best == nil {
		return r
	}
	if r.Tool, r.Decision = v.holder(v.claimants(best.key())); r.Decision == nil {
		r.Decision = v.shield(r.Tool, r.URI, r.Tool.address, false)
	}
	// A host's function is given the values, and a server only the URI.
	if r.Decision == nil && r.Tool.library != nil && v.rulesVariables(r.Tool) && r.Tool.Template().IsAmbiguous(r.URI) {
		r.Decision = errAmbiguous
	}
	return r
}

// ResolveLink is [View.Resolve] for a URI that a result of the tool has linked to.
func (v *View) ResolveLink(t *Tool, link string) Reading {
	r := Reading{Tool: t, URI: link, Decision: v.Decide(t)}
	if uri.Climbs(link) { // Servers differ on where that leads, so it is sent as it is decided.
		r.URI = uri.Clean(link)
	}
	if r.Decision == nil && uri.Climbs(r.URI) {
		r.Decision = errClimbs
	}
	if r.Decision == nil {
		r.Decision = v.shield(t, uri.Clean(link), nil, false)
	}
	return r
}

// covering is [addressBook.covering] for all that a tool's server is known to have.
func (v *View) covering(t *Tool, clean string, through *address) (found []*address) {
	publishers := v.snapshot.ordered
	if t.library != nil {
		found, publishers = slices.Collect(t.library.addressBook().covering(clean, through)), []*publisher{v.snapshot.publishers[t.PublisherID()]}
	}
	for _, p := range publishers {
		if p != nil && p.addresses[t.row.Value.Mapping] != nil {
			found = slices.AppendSeq(found, p.addresses[t.row.Value.Mapping].covering(clean, through))
		}
	}
	return found
}

// withholds reports whether a tool's toolset keeps a URI from its templates and links.
func (v *View) withholds(t *Tool, clean string) bool {
	p := v.snapshot.publishers[t.PublisherID()]
	if p == nil || p.withheld == nil {
		return p == nil // It was deleted during the call.
	}
	loose := uri.Loosen(clean)
	return slices.ContainsFunc(p.withheld[t.row.Value.Mapping], func(pattern uri.Pattern) bool { return pattern.Covers(loose) })
}

// shield denies a URI at a tool's server, unless the caller could read without more ado
// whatever else the server may take it for. With onlyChosen, a template that is not chosen
// does not count.
func (v *View) shield(t *Tool, clean string, through *address, onlyChosen bool) error {
	if v.withholds(t, clean) {
		return errWithheld
	}
	for _, a := range v.covering(t, clean, through) {
		other, decision := v.holder(slices.DeleteFunc(v.claimants(a.itemKey), func(c *Tool) bool { return !c.sameServer(t) }))
		switch {
		case other == nil && onlyChosen && a.template != nil:
		case other == nil:
			return errNotChosen
		case decision != nil:
			return decision
		case v.hasOwnRules(other), through != nil && other.compiled.RateLimit != t.compiled.RateLimit && other.compiled.RateLimit.Calls > 0:
			return errOwnRules
		}
	}
	own := operation.Parse(t.row.Value.Operation)
	for _, own.Name = range v.quarantinedNames(clean, through) {
		sameHost := func(c toolrows.CaughtOperation) bool { return c.Pattern.Host == own.Host }
		if slices.ContainsFunc(v.snapshot.coverage.Catches(*t.row, own), sameHost) {
			return ErrQuarantined
		}
	}
	return nil
}

// hasOwnRules reports whether a read of an item is subject to more than [View.Decide].
func (v *View) hasOwnRules(t *Tool) bool {
	approvals, err := v.PossibleApprovalRules(t)
	return err != nil || len(approvals) > 0 || t.compiled.Shape.Rewrites() || v.rulesVariables(t)
}

// rulesVariables reports whether a condition reads, or a rule fills or hides, a variable of an item that the caller may use.
func (v *View) rulesVariables(t *Tool) bool {
	return slices.ContainsFunc(t.compiled.Arguments(), func(a Argument) bool { return a.Exposed == "" }) ||
		slices.ContainsFunc(t.policies[:], func(id string) bool {
			policy := v.snapshot.policies[id]
			if policy == nil || !policy.Value.HasCondition() {
				return false
			}
			rule, err := v.snapshot.rule(policy, t)
			return err != nil || len(rule.Reads()) > 0
		})
}

// quarantinedNames returns the names of the quarantined operations that a URI may be taken for.
func (v *View) quarantinedNames(clean string, through *address) (names []string) {
	for a := range v.snapshot.quarantined.covering(clean, through) {
		names = append(names, v.snapshot.quarantined.names[a])
	}
	return names
}

// Aliases returns the names of the quarantined operations that a reading may reach besides its
// tool's own, for [View.Catches] to compare their servers.
func (v *View) Aliases(r Reading) []string {
	if r.Tool.Kind() == mapping.Resource {
		return nil
	}
	return v.quarantinedNames(uri.Clean(r.URI), r.Tool.address)
}

// Embeds reports whether a result of the tool may hold the contents of a URI. A template that
// is merely not chosen takes nothing from the result of a tool or a prompt, which has its own policy.
func (v *View) Embeds(ctx context.Context, t *Tool, given string) bool {
	r := v.Resolve(given)
	if r.Tool == nil || !r.Tool.sameServer(t) {
		return v.shield(t, uri.Clean(given), nil, t.address == nil) == nil
	}
	if r.Decision != nil || r.Tool != t && r.Tool.compiled.Shape.Rewrites() {
		return false
	}
	arguments := r.Tool.compiled.Exposed(r.Values)
	return v.AdmitsAtOnce(ctx, r.Tool, arguments) && r.Tool.compiled.Fills(r.Values, v.Caller.Claims.Custom)
}

// AdmitsAtOnce reports whether a call with the arguments would meet its conditions, and need no approval.
func (v *View) AdmitsAtOnce(ctx context.Context, t *Tool, arguments json.RawMessage) bool {
	approvals, err := v.ApprovalRules(ctx, t, arguments)
	return err == nil && len(approvals) == 0 && v.Admit(ctx, t, arguments) == nil
}

// Links reports whether a result of the tool may link to a URI, and if so, whether
// only that link lets the caller read it.
func (v *View) Links(t *Tool, given string) (passes, byLinkOnly bool) {
	r := v.Resolve(given)
	switch {
	case r.Tool == nil:
		passes = v.shield(t, uri.Clean(given), nil, false) == nil
		return passes, passes && t.library != nil && len(given) <= uri.MaxLength
	case !r.Tool.sameServer(t) && (v.withholds(t, r.URI) || v.covering(t, uri.Clean(given), nil) != nil):
		return false, false // It means its own, and the caller would read the other server's.
	}
	return r.Decision == nil, false
}

// ForLinks returns the tool as it serves the reads of its links.
func (c *Compiled) ForLinks() *Compiled {
	return &Compiled{
		Settings: c.Settings, Hints: mapping.Hints{ReadOnly: true, Idempotent: true}, Shape: c.Shape,
		Origin: c.Origin, MaxCapture: c.MaxCapture, Route: c.Route, tool: c.tool, endpoint: c.endpoint,
	}
}
