package modeltest

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestTheGatewayAgreesWithTheModelWhateverAnyoneDoes(t *testing.T) {
	standard := useDefaults(t, map[string]string{"seed": "1", "checks": "50", "steps": "50"})
	seen := tally{}
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t, seen)
		for i := range w.tenants {
			w.site(i).populate()
		}
		t.Repeat(map[string]func(*rapid.T){"step": func(*rapid.T) { w.step() }})
		for i := range w.tenants {
			w.site(i).checkReplicas()
		}
	})
	for _, s := range situations() {
		t.Logf("%6d  %s", seen[s], s)
		if standard && !testing.Short() {
			assert.Positive(t, seen[s], "no sequence reached this: %s", s)
		}
	}
}

// useDefaults sets those of rapid's flags that neither the command line nor the
// environment does, and reports whether that was all of them.
func useDefaults(t *testing.T, defaults map[string]string) (all bool) {
	given := map[string]bool{}
	flag.Visit(func(f *flag.Flag) { given[f.Name] = true })
	all = true
	for name, value := range defaults {
		if given["rapid."+name] || os.Getenv("RAPID_"+strings.ToUpper(name)) != "" {
			all = false
			continue
		}
		// Unlike flag.Set, this does not count as given when the test is repeated.
		require.NoError(t, flag.Lookup("rapid."+name).Value.Set(value))
	}
	return all
}

// populate gives a tenant enough for the first steps to matter. Both get the same
// names, so that anything which crossed between them would be taken for the other's.
func (m site) populate() {
	admin := actor("admin", m.name, access.Admin)
	m.perform(admin, m.saveTarget("t", "t", places()[0]))
	m.perform(admin, m.saveTarget("u", "u", places()[1]))
	m.perform(admin, m.saveTarget("v", "v", places()[2]))
	m.perform(admin, m.savePolicy("p", "p", demand{role: "red"}))
	m.perform(admin, m.savePolicy("q", "q", demand{"blue", "finance"}))
	m.perform(admin, m.savePolicy("r", "r", demand{}))
	m.perform(admin, m.saveProfile("s", mapping.AuthProfile{Name: "s", Secret: "old", Targets: []string{"t", "u"}, Publishers: []string{"*"}}))
	m.perform(admin, m.saveClient("app", "app", true))
	m.perform(admin, m.saveClient("bot", "bot", true))
	m.perform(admin, m.createKey("app", []string{"red"}))
	m.perform(admin, m.publish("m", mapping.Mapping{Name: "m", Publishers: []string{"*"}}, endpointsNamed("b-c", "e", "")))
	m.perform(admin, m.publish("n", mapping.Mapping{Name: "n"}, endpointsNamed("", "", "c")))
	m.perform(admin, m.saveToolset("a", toolset.Toolset{
		Name: "a", Clients: assign([]string{"app", "bot"}),
		Mappings: []toolset.Binding{
			{Mapping: "m", Target: "t", Auth: "s", Include: []string{"k1", "k2"}},
			{Mapping: "n", Target: "u", Include: []string{"k3"}, Overrides: map[string]toolset.Override{"k3": {Policy: new("q")}}},
		},
	}))
	for _, b := range []toolset.Binding{
		{Include: []string{"k1", "k2"}, Overrides: map[string]toolset.Override{"k2": {Policy: new("r")}}},
		{Include: []string{"k1"}}, // This leaves a rule whose policy can be deleted.
	} {
		b.Mapping, b.Target = "n", "v"
		m.perform(admin, m.saveToolset("a-b", toolset.Toolset{Name: "a-b", Clients: assign([]string{"app"}), Mappings: []toolset.Binding{b}}))
	}
	m.perform(admin, m.expose(registry.Exposure{Name: "x", Active: new(true), Clients: []string{"app"}}, map[string]string{"f": "f"}))
}

// step performs an operation, mostly in the first tenant, and then lists and calls.
func (w *world) step() {
	m := w.site(0)
	if m.oneIn(6) {
		m = w.site(1)
	}
	op := m.drawOperation()
	if op.configure != nil && m.oneIn(20) {
		op = m.inFailingTx(op)
	}
	able := func(a access.Actor) bool { return op.who(a, m.name) && (!op.closed || anyOf(access.Admin)(a, m.name)) }
	m.perform(pick(m, where(actors(m.name, m.other.name), able)...), op)

	callers := m.callers()
	for _, c := range callers {
		m.checkList(m.gateway, true, c, "")
	}
	m.checkKeys()
	admitted := where(callers, func(c caller) bool { return c.client != nil })
	m.checkCalls(mostly(m, admitted, callers), mostly(m, []string{""}, append(toolsetNames(), "x")))
	m.checkInbox()
	if m.oneIn(15) {
		m.checkReplicas()
	}
}
