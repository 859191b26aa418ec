package modeltest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/mcpgov/mcpgov/registry"
)

// The model is what the gateway promises, with nothing stored, cached or
// incremental. It calls none of the gateway's code. A pointer is an identity.

// An object is something named. It lives on after its deletion, so that what
// referred to it can never be taken to refer to the next holder of its name.
type object[T any] struct {
	name    string
	deleted bool
	saves   int
	is      T
}

// version differs after any save, and between objects.
func (o *object[T]) version() string {
	if o == nil {
		return ""
	}
	return fmt.Sprintf("%p@%d", o, o.saves)
}

// ref returns the name by which a reference to the object reads.
func (o *object[T]) ref() string {
	switch {
	case o == nil:
		return ""
	case o.deleted:
		return "(deleted)"
	}
	return o.name
}

// An objectSet holds the living objects of a kind, by name.
type objectSet[T any] map[string]*object[T]

func (s objectSet[T]) names() []string { return slices.Sorted(maps.Keys(s)) }

// put replaces the object called from, or makes one, and calls it name.
func (s objectSet[T]) put(from, name string, value T) *object[T] {
	o := cmp.Or(s[from], new(object[T]))
	delete(s, from)
	o.name, o.is, s[name] = name, value, o
	o.saves++
	return o
}

type (
	// A place is one server, whichever way a target spells its URL. It is open to the toolsets that a pattern names.
	place struct{ host, url, openTo string }
	// A demand is the role that a policy asks for, and the group that must approve its calls, if any.
	demand     struct{ role, decider string }
	standing   struct{ active bool }
	credential struct {
		secret     string
		targets    []*object[place]
		publishers []string
	}
	api struct {
		endpoints  map[string]endpoint
		required   *object[demand]
		publishers []string
	}
	// An endpoint's path is /{resource}/{variable}.
	endpoint struct{ name, method, resource, variable string }

	// An offer is what a toolset or an exposure publishes, and to whom.
	offer struct {
		kind     registry.PublisherKind
		active   bool
		clients  []*object[standing]
		bindings []binding
		// functions maps keys to tool names, and policy is their default.
		functions map[string]string
		policy    *object[demand]
	}
	binding struct {
		mapping  *object[api]
		target   *object[place]
		defaults rules
		include  []string
		names    map[string]string
	}
	rules struct {
		policy  *object[demand]
		profile *object[credential]
	}
	apiKey struct {
		id, secret                string
		client                    *object[standing]
		roles                     []string
		expired, revoked, deleted bool
	}
)

// An origin identifies a tool within its publisher. A function has no mapping.
type origin struct {
	mapping *object[api]
	key     string
}

// A choice is an endpoint or function that a publisher includes.
type choice struct {
	origin
	// dropped means that the mapping no longer has it, and so the rest is unknown.
	dropped                 bool
	name, method, operation string
	target                  *object[place]
	defaults                rules
}

// choices returns what the offer includes when its publisher has the name.
func (o offer) choices(publisher string) (all []choice) {
	for _, key := range slices.Sorted(maps.Keys(o.functions)) {
		all = append(all, choice{
			origin: origin{key: key}, name: o.functions[key], operation: "func " + key, defaults: rules{policy: o.policy},
		})
	}
	for _, b := range o.bindings {
		for _, key := range b.include {
			e := b.mapping.is.endpoints[key]
			operation, exists := reach(origin{b.mapping, key}, b.target)
			all = append(all, choice{
				origin: origin{b.mapping, key}, dropped: !exists,
				name:   publisher + "-" + cmp.Or(b.names[key], e.name, key),
				method: e.method, operation: operation,
				target: b.target, defaults: b.defaults,
			})
		}
	}
	return all
}

type tool struct {
	// id is the one thing that the model learns from the gateway.
	id        string
	publisher *object[offer]
	// choice is the last that was not dropped.
	choice
	own rules
	// reviewed is the method that the endpoint was included with. Once it has had
	// another, the tool is held until it is left out and included again.
	reviewed                        string
	held, missing, selected, active bool
	// since is when it came to hold its name.
	since int
}

func (t *tool) included() bool { return t.selected || t.held || t.missing }

func (t *tool) inForce() rules {
	return rules{cmp.Or(t.own.policy, t.defaults.policy), cmp.Or(t.own.profile, t.defaults.profile)}
}

// A quarantine follows its tools, and covers what arrives after them.
type quarantine struct {
	tools []*tool
	actor string
	// leads are every endpoint and target that those tools have had.
	leads      []choice
	operations []string
}

// reach returns the operation of an endpoint at a target as they are now.
func reach(o origin, target *object[place]) (operation string, exists bool) {
	if o.mapping == nil {
		return "func " + o.key, true
	}
	e, exists := o.mapping.is.endpoints[o.key]
	return e.method + " " + target.is.host + "/v1/" + e.resource, exists && !o.mapping.deleted && !target.deleted
}

type tenant struct {
	name      string
	targets   objectSet[place]
	policies  objectSet[demand]
	profiles  objectSet[credential]
	clients   objectSet[standing]
	mappings  objectSet[api]
	toolsets  objectSet[offer]
	exposures objectSet[offer]
	keys      []*apiKey
	// publishers are all that there have been, oldest first.
	publishers     []*object[offer]
	tools, cleared []*tool
	quarantines    []*quarantine
	requests       []*request
	clock          int
	seen           tally
}

func newTenant(name string, seen tally) *tenant {
	return &tenant{
		name: name, seen: seen,
		targets: objectSet[place]{}, policies: objectSet[demand]{}, profiles: objectSet[credential]{}, clients: objectSet[standing]{},
		mappings: objectSet[api]{}, toolsets: objectSet[offer]{}, exposures: objectSet[offer]{},
	}
}

func where[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(v T) bool { return !keep(v) })
}

func (m *tenant) publisher(p registry.Publisher) *object[offer] {
	if p.Kind == registry.ByExposure {
		return m.exposures[p.Name]
	}
	return m.toolsets[p.Name]
}

func (m *tenant) toolsOf(p *object[offer]) []*tool {
	return where(m.tools, func(t *tool) bool { return t.publisher == p })
}

func (m *tenant) tool(p *object[offer], o origin) *tool {
	if i := slices.IndexFunc(m.tools, func(t *tool) bool { return t.publisher == p && t.origin == o }); i >= 0 {
		return m.tools[i]
	}
	return nil
}

func (m *tenant) covering(t *tool) []*quarantine {
	return where(m.quarantines, func(q *quarantine) bool { return slices.Contains(q.tools, t) })
}

// quarantinesMeant returns the quarantines that an actor may mean by naming a tool.
func (m *tenant) quarantinesMeant(t *tool, actor string) []*quarantine {
	covering := m.covering(t)
	madeForIt := where(covering, func(q *quarantine) bool { return q.tools[0] == t })
	if own := where(madeForIt, func(q *quarantine) bool { return q.actor == actor }); len(own) > 0 {
		return own
	}
	if len(madeForIt) > 0 {
		return madeForIt
	}
	return covering
}

func (m *tenant) offline(t *tool) bool { return len(m.covering(t)) > 0 }

// settle brings every tool and quarantine in line with the configuration.
func (m *tenant) settle() {
	before := map[*tool]tool{}
	for _, t := range m.tools {
		before[t] = *t
	}
	for _, p := range m.publishers {
		m.settleTools(p)
	}
	for _, q := range m.quarantines {
		for _, t := range q.tools {
			q.leads = append(q.leads, t.choice)
		}
		for _, lead := range q.leads {
			if operation, exists := reach(lead.origin, lead.target); exists && !slices.Contains(q.operations, operation) {
				q.operations = append(q.operations, operation)
				m.seen.note(quarantineFollowed, true)
			}
		}
		for _, t := range m.tools {
			was := before[t]
			arrived := t.active && (!was.active || was.operation != t.operation)
			if arrived && slices.Contains(q.operations, t.operation) && !slices.Contains(q.tools, t) {
				q.tools, q.leads = append(q.tools, t), append(q.leads, t.choice)
				m.seen.noteCovered(was, t, q.tools[0], slices.Contains(m.cleared, q.tools[0]))
			}
		}
	}
	for t, was := range before {
		m.seen.noteChange(was, t, m.offline(t))
	}
}

// settleTools does that for one publisher. Of tools that get a name in the same
// step, the older publisher's comes first, then the one that had its last name longer.
func (m *tenant) settleTools(p *object[offer]) {
	tools := m.toolsOf(p)
	slices.SortFunc(tools, func(a, b *tool) int { return cmp.Compare(a.since, b.since) })
	chosen := map[origin]choice{}
	if !p.deleted {
		for _, c := range p.is.choices(p.name) {
			chosen[c.origin] = c
			if m.tool(p, c.origin) == nil {
				t := &tool{publisher: p, choice: c}
				tools, m.tools = append(tools, t), append(m.tools, t)
			}
		}
	}
	for _, t := range tools {
		was := *t
		c, included := chosen[t.origin]
		if !included {
			t.reviewed, t.held = "", false
		} else if !c.dropped {
			t.choice, t.reviewed = c, cmp.Or(t.reviewed, c.method)
			t.held = t.held || t.reviewed != c.method
		}
		t.missing = c.dropped
		t.selected = included && !t.missing && !t.held
		t.active = t.selected && p.is.active
		if t.selected && (!was.selected || was.name != t.name) {
			m.clock++
			t.since = m.clock
		}
	}
}
