package manifest

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// addToolChanges says which tools, prompts, resources and instructions appear, vanish or change, and for whom.
func (p report) addToolChanges(ctx context.Context, sets []toolsetChange) error {
	var changes []Change
	for _, set := range sets {
		if err := ctx.Err(); err != nil {
			return err
		}
		changes = append(append(changes, p.toolChanges(set)...), p.instructionChanges(set)...)
	}
	changes = append(changes, p.functionChanges()...)
	slices.SortStableFunc(changes, func(a, b Change) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Action, b.Action), slices.Compare(a.Clients, b.Clients))
	})
	p.result.Changes = append(p.result.Changes, changes...)
	return nil
}

func (p report) toolChanges(set toolsetChange) (changes []Change) {
	earlier := map[toolset.EndpointRef]servedTool{}
	for _, t := range set.was.tools {
		t.Auth = p.now(toolset.KindAuthProfile, t.Auth)
		earlier[toolset.EndpointRef{Mapping: p.now(toolset.KindMapping, t.Mapping), Key: t.Key}] = t
	}
	add := func(t servedTool, c Change, clients []string) {
		c.Kind, c.Clients, c.Breaking = toolset.Kind(t.Kind.Noun()), append(c.Clients, clients...), c.Breaking && len(clients) > 0
		if c.Toolset = set.name; c.Action == toolset.ActionCreate && len(clients) > 0 && p.mayLoosen(set) {
			c.loosenf("these clients gain it")
		}
		changes = append(changes, c)
	}
	for _, t := range set.is.tools {
		was, existed := earlier[t.EndpointRef]
		if !existed {
			add(t, Change{Action: toolset.ActionCreate, Name: t.Name}, set.is.clients)
			continue
		}
		delete(earlier, t.EndpointRef)
		if len(set.gained) > 0 {
			add(t, Change{Action: toolset.ActionCreate, Name: t.Name}, set.gained)
		}
		if len(set.lost) > 0 {
			add(was, Change{Action: toolset.ActionDelete, Name: was.Name, Breaking: true}, set.lost)
		}
		c := toolChange(was, t)
		c.loosenTool(was, t)
		if c.Action == toolset.ActionRename || len(c.Details)+len(c.Loosens) > 0 {
			add(t, c, set.kept)
		}
	}
	for endpoint, t := range earlier {
		c := Change{Action: toolset.ActionDelete, Name: t.Name, Breaking: true}
		if why := p.whyGone(endpoint); why != "" {
			c.notef("%s", why)
		}
		add(t, c, set.was.clients)
	}
	return changes
}

// mayLoosen reports whether what a toolset gives its clients counts as a loosening. To give it is all that a new one is for.
func (p report) mayLoosen(set toolsetChange) bool { return set.was.name != "" || p.isRollback() }

// functionChanges says what the changed policies mean for the functions that the host exposes.
func (p report) functionChanges() (changes []Change) {
	var governed []string
	for _, o := range p.changed {
		if o.kind == txn.Policy {
			ids, err := p.after.tx.ToolsGovernedBy(o.id)
			p.after.ok(err)
			governed = append(governed, ids...)
		}
	}
	rows, err := toolrows.Rows().GetAll(p.after.tx, governed)
	p.after.ok(err)
	for _, row := range rows {
		if row.Value.Publisher.Kind != txn.Exposure || !row.Value.Active || !p.after.tx.Manages(txn.Exposure, row.Value.PublisherName) {
			continue
		}
		ids := row.Value.Policies()
		was, is := p.before.policiesByID(ids[:]...), p.after.policiesByID(ids[:]...)
		c := Change{Action: toolset.ActionUpdate, Kind: toolset.Kind(row.Value.Kind.Noun()), Name: row.Name}
		c.comparePolicies(was, is)
		if c.loosenPolicies(was, is); len(c.Details) > 0 {
			changes = append(changes, c)
		}
	}
	return changes
}

// instructionChanges gives a server's instructions whole, since a model will follow them.
func (p report) instructionChanges(set toolsetChange) (changes []Change) {
	was := map[string]string{}
	for name, text := range set.was.instructions {
		was[p.now(toolset.KindMapping, name)] = text
	}
	for _, name := range keysOf(was, set.is.instructions) {
		c := Change{Kind: toolset.KindInstructions, Name: set.name}
		switch before, after := was[name], set.is.instructions[name]; {
		case before == after:
			continue
		case before == "":
			c.Action, c.Clients = toolset.ActionCreate, set.is.clients
			c.notef("from mapping %q: %s", name, show(after))
		case after == "":
			c.Action, c.Clients = toolset.ActionDelete, set.was.clients
			c.notef("from mapping %q", name)
		default:
			c.Action, c.Clients = toolset.ActionUpdate, set.is.clients
			c.notef("from mapping %q: %s → %s", name, show(before), show(after))
		}
		if c.Action != toolset.ActionDelete && p.mayLoosen(set) {
			c.loosenf("models are given a server's instructions that they are not given now")
		}
		changes = append(changes, c)
	}
	return changes
}

func (c *Change) notef(format string, args ...any) {
	c.Details = append(c.Details, fmt.Sprintf(format, args...))
}

func (c *Change) breakf(format string, args ...any) {
	c.Breaking = true
	c.notef(format, args...)
}

func toolChange(was, is servedTool) Change {
	c := Change{Action: toolset.ActionUpdate, Name: is.Name}
	if was.Name != is.Name {
		c.Action, c.RenamedFrom, c.Breaking = toolset.ActionRename, was.Name, true
	}
	if was.Settings != is.Settings || was.reach() != is.reach() {
		c.Details = append(differences(was.Settings, is.Settings), differences(was.reach(), is.reach())...)
	}
	if before, after := was.endpoint(), is.endpoint(); !bytes.Equal(before.Listed, after.Listed) {
		c.Details = append(c.Details, compare("", members(before.Listed), members(after.Listed))...)
	}
	for _, need := range missing(is.endpoint().Needs, was.endpoint().Needs) {
		c.breakf("clients now need to declare %s", need)
	}
	switch searched := is.Discovery == discovery.Search; {
	case searched && was.Discovery != discovery.Search:
		c.notef("it is no longer listed, but found with %s", discovery.SearchTools)
	case !searched && was.Discovery == discovery.Search:
		c.notef("it is now listed, and no longer found with %s", discovery.SearchTools)
	}
	c.comparePolicies(was.policies, is.policies)
	if was.shapedLike(is) {
		return c
	}
	for _, claim := range missing(is.claims(), was.claims()) {
		c.breakf("callers now need the claim %q", claim)
	}
	before, beforeErr := was.shape()
	after, afterErr := is.shape()
	switch {
	case afterErr != nil:
		c.breakf("it cannot be served: %v", afterErr)
	case beforeErr != nil:
		c.notef("it can be served again")
	default:
		c.compareSchemas("arguments", before.Input(), after.Input(), c.compareArgument)
		c.compareSchemas("results", before.Output(), after.Output(), c.compareResult)
	}
	if len(c.Details) == 0 && (encode(was.rules.Request) != encode(is.rules.Request) || encode(was.rules.Response) != encode(is.rules.Response) ||
		!slices.Equal(was.hide, is.hide)) {
		c.notef("its field rules change")
	}
	return c
}

// comparePolicies notes what a tool's callers need, or no longer do.
func (c *Change) comparePolicies(was, is []access.Policy) {
	for _, requirement := range beyond(is, was) {
		c.breakf("callers now need %s", requirement)
	}
	for _, requirement := range beyond(was, is) {
		c.notef("callers no longer need %s", requirement)
	}
	for _, p := range is {
		i := slices.IndexFunc(was, func(o access.Policy) bool { return condition(o) == condition(p) })
		if condition(p) != "" && i >= 0 && was[i].Message != p.Message {
			c.notef("a refused call is now told %q", p.RefusalMessage())
		}
	}
	c.noteApprovals(was, is)
	// What would loosen an approval rule in one direction holds up more calls in the other.
	c.Breaking = c.Breaking || loosened(is, was) != ""
}

// A reach is where a tool's calls go, and how careful a client is told to be.
type reach struct {
	URL       string        `json:"url"`
	Hints     mapping.Hints `json:"hints"`
	Auth      string        `json:"auth,omitempty"`
	Operation string        `json:"operation,omitempty"`
}

func (t servedTool) reach() reach {
	e := t.endpoint()
	r := reach{URL: t.url, Hints: t.library.Hints(e, t.rules), Auth: t.Auth}
	if method, path := t.library.Source(e).Operation(); strings.HasPrefix(path, "/") {
		r.Operation = method + " " + path
	}
	return r
}

// claims returns those that fill the tool's request.
func (t servedTool) claims() (claims []string) {
	for _, f := range t.rules.Request {
		if f.FromClaim != "" {
			claims = append(claims, f.FromClaim)
		}
	}
	slices.Sort(claims)
	return slices.Compact(claims)
}

// beyond lists the requirements of policies that a caller who meets all of
// others may still miss.
func beyond(policies, others []access.Policy) (requirements []string) {
	require := func(implies func(access.Policy) bool, format string, args ...any) {
		if text := fmt.Sprintf(format, args...); !slices.ContainsFunc(others, implies) && !slices.Contains(requirements, text) {
			requirements = append(requirements, text)
		}
	}
	anyOf := func(what string, of func(access.Policy) []string, p access.Policy) {
		if wanted := of(p); len(wanted) > 0 {
			require(func(o access.Policy) bool { return len(of(o)) > 0 && len(missing(of(o), wanted)) == 0 }, "%s %q", what, wanted)
		}
	}
	for _, p := range policies {
		anyOf("one of the roles", func(p access.Policy) []string { return p.Roles }, p)
		anyOf("one of the groups", func(p access.Policy) []string { return p.Groups }, p)
		for _, scope := range p.Scopes {
			require(func(o access.Policy) bool { return slices.Contains(o.Scopes, scope) }, "the scope %q", scope)
		}
		for _, name := range slices.Sorted(maps.Keys(p.Claims)) {
			anyOf(fmt.Sprintf("the claim %q to be one of", name), func(p access.Policy) []string { return p.Claims[name] }, p)
		}
		// Whether one condition implies another is not worked out.
		if when := condition(p); when != "" {
			require(func(o access.Policy) bool { return condition(o) == when }, "to meet the condition `%s`", when)
		}
	}
	return requirements
}

// condition returns a policy's condition without the line end that a YAML block gives it.
func condition(p access.Policy) string { return strings.TrimSpace(p.When) }
