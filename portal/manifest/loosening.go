package manifest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/config/publish"
	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A loosening fills in [Change.Loosens] for an object. It goes by the object and not by what is
// served, so it marks what will matter later too. An object that comes back was zero before.
type loosening struct {
	*Change
	before, after *tenantState
	// rollback is set if nobody has stated the object as it will be.
	rollback bool
	// governed returns the policies that a tool of a toolset had.
	governed func(toolrows.StoredRow) []access.Policy
}

// markObjects marks the changes of objects. One that is new loosens nothing, unless a rollback brings it back.
func (p report) markObjects(ctx context.Context) {
	governed := func(row toolrows.StoredRow) []access.Policy { return p.before.governing(ctx, row) }
	for i := range p.result.Changes {
		c := &p.result.Changes[i]
		s := p.sectionOf(c.Kind)
		if s == nil || c.Action == toolset.ActionDelete || c.Action == toolset.ActionCreate && !p.isRollback() {
			continue
		}
		if id, err := p.after.tx.ID(txn.Kind(c.Kind), c.Name); p.after.ok(err) {
			s.mark(loosening{c, p.before, p.after, p.isRollback(), governed}, id)
		}
	}
}

func (o objects[T, S]) mark(l loosening, id string) {
	o.loosening(l, byID[T](l.before, o.spec().Kind, id), byID[T](l.after, o.spec().Kind, id))
}

func (c *Change) loosenf(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(c.Loosens, text) {
		c.Loosens = append(c.Loosens, text)
	}
}

func (l loosening) target(before, after txn.Object[mapping.Target]) {
	was, is := before.Value, after.Value
	if before.ID == "" {
		return // It matters only through a toolset or an auth profile, which is marked.
	}
	if was.Address() != is.Address() {
		l.loosenf("calls, and their credentials, go to another address")
	}
	if added := uncovered(is.Admitted(), was.Admitted()); len(added) > 0 {
		l.loosenf("publishers of the toolsets %q may send it any request", added)
	}
	if is.Shared && !was.Shared {
		l.loosenf("callers share one process")
	}
	if cmp.Or(is.MaxConcurrent, mapping.DefaultMaxConcurrent) > cmp.Or(was.MaxConcurrent, mapping.DefaultMaxConcurrent) {
		l.loosenf("more calls may be under way at once")
	}
	longer := func(was, is, usual mapping.Duration) bool { return cmp.Or(is, usual) > cmp.Or(was, usual) }
	if longer(was.Timeout, is.Timeout, mapping.Duration(mapping.DefaultTimeout)) || longer(was.MaxTimeout, is.MaxTimeout, mapping.Duration(mapping.DefaultMaxTimeout)) {
		l.loosenf("a call may take longer")
	}
}

func (l loosening) authProfile(before, after txn.Object[mapping.AuthProfile]) {
	was, is := before.Value, after.Value
	if before.ID == "" {
		l.loosenf("toolsets can use the credential again")
		return
	}
	for _, id := range missing(is.Targets, was.Targets) {
		l.loosenf("the credential may be sent to the target %q", byID[mapping.Target](l.after, txn.Target, id).Name)
	}
	l.publishers(was.Publishers, is.Publishers)
	if was.Name, was.Targets, was.Publishers = is.Name, is.Targets, is.Publishers; !txn.Same(was, is) {
		l.loosenf("calls carry another credential, which may allow more")
	}
}

func (l loosening) publishers(was, is []string) {
	if len(is) == 0 && len(was) > 0 {
		l.loosenf("any toolset may use it")
	}
	if added := uncovered(is, was); len(added) > 0 {
		l.loosenf("the toolsets %q may use it", added)
	}
}

// uncovered returns the patterns that name something which none of the earlier ones did.
func uncovered(patterns, earlier []string) []string {
	return slices.DeleteFunc(slices.Clone(patterns), func(pattern string) bool { return names.MatchAny(earlier, pattern) })
}

func (l loosening) policy(before, after txn.Object[access.Policy]) {
	l.loosenPolicies([]access.Policy{before.Value}, []access.Policy{after.Value})
}

// loosenPolicies notes what one set of policies asks and another may not.
func (c *Change) loosenPolicies(was, is []access.Policy) {
	for _, requirement := range beyond(was, is) {
		c.loosenf("callers no longer need %s", requirement)
	}
	if how := loosened(was, is); how != "" {
		c.loosenf("%s", how)
	}
}

func (l loosening) mapping(before, after txn.Object[mapping.Mapping]) {
	was, is := before.Value, after.Value
	if before.ID == "" {
		return // As for a target.
	}
	if was.Digest != is.Digest && l.rollback {
		l.notef("source: the description of that revision")
		l.loosenf("another description may offer other arguments, fields and operations")
	}
	l.loosenPolicies(l.before.policiesByID(was.RequiredPolicy), l.after.policiesByID(is.RequiredPolicy))
	l.publishers(was.Publishers, is.Publishers)
	if relays := missing(is.Relay, was.Relay); len(relays) > 0 {
		l.loosenf("its server may ask clients for %q", relays)
	}
	if shown := publish.ShownNames(was.Hide, is.Hide); len(shown) > 0 {
		l.loosenf("responses no longer hide %s", strings.Join(shown, ", "))
	}
	earlier := publish.Renamed(was.Endpoints, is.Renames)
	for _, listing := range is.Published {
		l.loosenRules(fmt.Sprintf("endpoint %q: ", listing.Key), earlier[listing.Key], is.Endpoints[listing.Key])
	}
	for _, key := range missing(keysOf(earlier, nil), endpointKeys(is)) {
		if shown := publish.Shown(earlier[key], is.Endpoints[key]); len(shown) > 0 {
			l.loosenf("endpoint %q: if it returns, it no longer hides %s", key, strings.Join(shown, ", "))
		}
	}
}

// loosenRules begins each note with where.
func (c *Change) loosenRules(where string, was, is mapping.Rules) {
	if shown := publish.Shown(was, is); len(shown) > 0 {
		c.loosenf("%sit no longer hides %s", where, strings.Join(shown, ", "))
	}
	for _, path := range slices.Sorted(maps.Keys(is.Request)) {
		from, to := was.Request[path], is.Request[path]
		if from.Conceals() && to.Conceals() && (from.FromClaim != to.FromClaim || encode(from.Fixed) != encode(to.Fixed)) {
			c.loosenf("%srequest.%s is sent with another value", where, path)
		}
	}
	if !txn.Same(was.Hints, is.Hints) {
		c.loosenf("%s%s", where, otherHints)
	}
}

const otherHints = "its hints change, so clients may ask their users less"

func (l loosening) client(before, after txn.Object[clientapp.Client]) {
	switch was, is := before.Value, after.Value; {
	case !isActive(is) && isActive(was):
		l.breakf("its keys stop working")
	case !isActive(is):
	case before.ID == "":
		l.loosenf("callers whose token names this client are admitted again")
	case !isActive(was):
		l.loosenf("it is switched on, so its keys work unless they are revoked or expired")
	case was.Name != is.Name:
		l.loosenf("callers whose token names %q are admitted as this client", is.Name)
	}
	l.loosenRateLimit(before.Value.RateLimit, after.Value.RateLimit)
}

// loosenRateLimit notes a limit under which some span of the earlier one's length could hold more calls.
func (c *Change) loosenRateLimit(was, is clientapp.RateLimit) {
	if !was.IsZero() && (is.IsZero() || int64(is.Calls) > int64(was.Calls)/int64((was.Per+is.Per-1)/is.Per)) {
		c.loosenf("the rate limit goes from %s to %s", was, is)
	}
}

func (c *Change) loosenSettings(was, is toolset.Settings) {
	c.loosenRateLimit(was.RateLimit, is.RateLimit)
	if was.ResultLimit != 0 && (is.ResultLimit == 0 || is.ResultLimit > was.ResultLimit) {
		c.loosenf("results may be longer than %d tokens", was.ResultLimit)
	}
	if was.PayloadLog && !is.PayloadLog {
		c.loosenf("payloads are no longer recorded")
	}
}

func (l loosening) toolset(before, after txn.Object[toolset.Toolset]) {
	was, is := before.Value, after.Value
	if is.Status == toolset.Active && was.Status != toolset.Active {
		l.loosenf("it is switched on, so it publishes its tools")
	}
	if before.ID == "" {
		return
	}
	clientsOf := func(t toolset.Toolset) []string {
		return convert(t.Clients, func(a toolset.Assignment) string { return a.Client })
	}
	for _, id := range missing(clientsOf(is), clientsOf(was)) {
		l.loosenf("it is assigned to the client %q", byID[clientapp.Client](l.after, txn.Client, id).Name)
	}
	if was.PayloadLog.Enabled && cmp.Or(is.PayloadLog.MaxBytes, payloadlog.DefaultMaxBytes) < cmp.Or(was.PayloadLog.MaxBytes, payloadlog.DefaultMaxBytes) {
		l.loosenf("less of each payload is recorded")
	}
	for _, b := range is.Mappings {
		earlier := bindingOf(was, b.Mapping)
		if released := missing(earlier.Withhold, b.Withhold); len(released) > 0 {
			l.loosenf("it no longer withholds %q", released)
		}
		if withheld := uncovered(b.Withhold, earlier.Withhold); len(withheld) > 0 && earlier.Mapping != "" && len(is.Clients) > 0 {
			l.breakf("clients can no longer read %q", withheld)
		}
	}
	l.toolsOf(after.ID, was, is)
}

// toolsOf compares the tools of a toolset that exists before and after.
func (l loosening) toolsOf(id string, was, is toolset.Toolset) {
	earlier := map[toolrows.Origin]toolrows.StoredRow{}
	for _, t := range l.before.rowsOf([]string{id}) {
		earlier[t.Value.Origin] = t
	}
	settings := func(t toolset.Toolset, row toolrows.Row) toolset.Settings {
		return t.Effective(bindingOf(t, row.Mapping).Overrides[row.Endpoint], mapping.Rules{}, mapping.Endpoint{Kind: row.Kind})
	}
	// Most of what loosens one tool loosens many, and is said once.
	tools := map[string][]string{}
	for _, t := range l.after.rowsOf([]string{id}) {
		one := loosening{Change: &Change{}, before: l.before, after: l.after}
		stored := earlier[t.Value.Origin]
		switch row := stored.Value; {
		case t.Value.Selected && !row.Selected:
			one.loosenf("it is included")
		case t.Value.Selected:
			one.row(l.governed(stored), row, t.Value)
			one.loosenSettings(settings(was, row), settings(is, t.Value))
		case t.Value.Rules != row.Rules:
			l.notef("the rules of %s, which is not included, change", t.Name)
			one.row(l.governed(stored), row, t.Value)
		}
		for _, how := range one.Loosens {
			tools[how] = append(tools[how], t.Name)
		}
	}
	for _, how := range keysOf(tools, nil) {
		l.loosenf("%s: %s", txn.Few(tools[how], 5), how)
	}
}

// row compares the rules of a tool, given the policies that it had.
func (l loosening) row(had []access.Policy, was, is toolrows.Row) {
	to := is.Policies()
	l.loosenPolicies(had, l.after.policiesByID(to[:]...))
	if was.Target != is.Target {
		l.loosenf("calls go to another target")
	}
	if auth := is.InForce().Auth; auth != "" && auth != was.InForce().Auth {
		l.loosenf("calls carry another credential, which may allow more")
	}
}

// loosenTool fills in [Change.Loosens] for a tool that is served before and after.
func (c *Change) loosenTool(was, is servedTool) {
	c.loosenPolicies(was.policies, is.policies)
	c.loosenSettings(was.Settings, is.Settings)
	c.loosenRules("", was.rules, is.rules)
	if shown := publish.ShownNames(was.hide, is.hide); len(shown) > 0 {
		c.loosenf("it no longer hides %s", strings.Join(shown, ", "))
	}
	hasCondition := func(p access.Policy) bool { return p.When != "" || p.ApprovalCondition() != "" }
	conditional := slices.ContainsFunc(is.policies, hasCondition)
	if conditional && (was.Name != is.Name || !maps.Equal(was.renamedArguments(), is.renamedArguments())) {
		c.loosenf("it or its arguments are renamed, so its conditions may read other values")
	}
	before, after := was.served(), is.served()
	if conditional && !was.shapedLike(is) && publish.Widens(before, after) {
		c.loosenf("it takes new or changed arguments, which its conditions may not cover")
	}
	if len(is.hide) > 0 && was.library != is.library && is.returnsFile() && !was.returnsFile() {
		c.loosenf("its result counts as a file, in which the mapping hides nothing")
	}
	from, to := was.reach(), is.reach()
	if conditional && from.Hints != to.Hints {
		c.loosenf("its hints change, and its conditions may read them")
	} else if asksLessCare(from.Hints, to.Hints) {
		c.loosenf(otherHints)
	}
	if from.URL != to.URL || !publish.SameOperation(before, after) {
		c.loosenf("calls go elsewhere")
	}
	if to.Auth != "" && to.Auth != from.Auth {
		c.loosenf("calls carry another credential, which may allow more")
	}
}

func asksLessCare(was, is mapping.Hints) bool {
	return is.ReadOnly && !was.ReadOnly || is.Idempotent && !was.Idempotent || was.Destructive && !is.Destructive
}

func (t servedTool) served() publish.Served { return t.library.Serve(t.endpoint(), t.rules) }

func (t servedTool) returnsFile() bool {
	s, err := t.shape()
	return err == nil && s.ReturnsFile()
}

// renamedArguments returns the names that the tool's rules give to fields of its request, by path.
func (t servedTool) renamedArguments() map[string]string {
	given := map[string]string{}
	for path, rule := range t.rules.Request {
		if rule.As != "" {
			given[path] = rule.As
		}
	}
	return given
}
