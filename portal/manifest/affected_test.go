package manifest_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset"
)

// An author writes random objects, from few enough names and values that they collide.
type author struct{ *rand.Rand }

func (a author) oneOf(choices ...string) string { return choices[a.IntN(len(choices))] }

func (a author) target(name string) string {
	return fmt.Sprintf("{name: %s, url: 'https://%s.example', timeout: %s}", name, a.oneOf("one", "two"), a.oneOf("5s", "9s"))
}

func (a author) profile(name string) string {
	return fmt.Sprintf("{name: %s, type: bearer, secret: s, targets: [%s]}", name, a.oneOf("t0, t1", "t0, t1", "t0", "t1"))
}

func (a author) policy(name string) string {
	return fmt.Sprintf("{name: %s, scopes: [%s]}", name, a.oneOf("read", "write", "all"))
}

func (a author) client(name string) string {
	return fmt.Sprintf("{name: %s, active: %s, prompt: %s}", name, a.oneOf("true", "true", "false"), a.oneOf("Hi", "Ho"))
}

// mapping may name a tool of toolset "s" as toolset "s-x" names one.
func (a author) mapping(name string) string {
	var paths strings.Builder
	fmt.Fprintf(&paths, "/a: {get: {operationId: a}}, /b: {get: {operationId: b, summary: %s}}, /c: {%s}",
		a.oneOf("Old", "New"), a.oneOf("get: {operationId: c}", "get: {operationId: c}", "put: {operationId: c}", ""))
	if name == "m0" {
		for i := range 64 {
			fmt.Fprintf(&paths, ", /n%d: {get: {}}", i)
		}
	}
	return fmt.Sprintf("{name: %s, requiredPolicy: '%s', endpoints: {b: {name: %s}}, source: {type: openapi, text: '{openapi: 3.0.3, paths: {%s}}'}}",
		name, a.oneOf("", "", "p2"), a.oneOf("b", "b", "x-a"), &paths)
}

func (a author) toolset(name string) string {
	return fmt.Sprintf("{name: %s, status: %s, discovery: %s, prompt: %s, clients: [%s], mappings: [{mapping: %s, target: %s, auth: '%s', policy: '%s', include: [%s], overrides: {a: {policy: '%s', auth: '%s'}}}]}",
		name, a.oneOf("active", "active", "active", "inactive"), a.oneOf("full", "full", "lazy", "search"), a.oneOf("Hi", "Ho"),
		a.oneOf("{client: c0}", "{client: c1}", "{client: c0}, {client: c1}", ""), a.oneOf("m0", "m0", "m1"), a.oneOf("t0", "t1"),
		a.oneOf("", "a0"), a.oneOf("", "p0"), a.oneOf("'*'", "'*'", "a", "a, b"), a.oneOf("", "p1"), a.oneOf("", "a1"))
}

// manifest states each object with one chance in so many.
func (a author) manifest(chance int) string {
	text := "tenant: riverside"
	state := func(key string, write func(string) string, names ...string) {
		var objects []string
		for _, name := range names {
			if a.IntN(chance) == 0 {
				objects = append(objects, write(name))
			}
		}
		text += fmt.Sprintf("\n%s: [%s]", key, strings.Join(objects, ", "))
	}
	state("targets", a.target, "t0", "t1")
	state("authProfiles", a.profile, "a0", "a1")
	state("policies", a.policy, "p0", "p1", "p2")
	state("clients", a.client, "c0", "c1")
	state("mappings", a.mapping, "m0", "m1")
	state("toolsets", a.toolset, "s", "s-x", "u", "v")
	return text
}

// survey reads the whole tenant. It describes each client's tools by "client tool", and lists the warnings.
func (w tenant) survey() (tools map[string]string, warnings []string) {
	tools = map[string]string{}
	scopeOf, active := map[string]string{}, map[string]bool{}
	policies, _, err := w.Policies().List(w.t.Context(), store.Page{})
	require.NoError(w.t, err)
	for _, p := range policies {
		scopeOf[p.Name] = p.Scopes[0]
	}
	clients, _, err := w.Clients().List(w.t.Context(), store.Page{})
	require.NoError(w.t, err)
	for _, c := range clients {
		active[c.Name] = *c.Active
	}
	sets, _, err := w.Toolsets().List(w.t.Context(), store.Page{})
	require.NoError(w.t, err)
	for _, set := range sets {
		for _, warning := range set.Warnings {
			warnings = append(warnings, fmt.Sprintf("Toolset %q: %s", set.Name, warning.Message))
		}
		listed, err := w.Tools(w.t.Context(), set.Name)
		require.NoError(w.t, err)
		m, target := get(w.t, w.Mappings(), set.Mappings[0].Mapping), get(w.t, w.Targets(), set.Mappings[0].Target)
		for _, tool := range listed {
			scopes := map[string]bool{"": true, scopeOf[tool.Policy]: true, scopeOf[m.RequiredPolicy]: true}
			for _, a := range set.Clients {
				if set.Status == toolset.Active && !tool.Blocked && active[a.Client] {
					tools[a.Client+" "+tool.Name] += fmt.Sprint(set.Name, tool.EndpointRef, tool.Settings, tool.Auth, scopes, target.URL)
				}
			}
		}
	}
	return tools, warnings
}

func TestAnApplyReportsWhatBecomesOfTheToolsetsThatItDoesNotState(t *testing.T) {
	t.Parallel()
	a, w := author{rand.New(rand.NewPCG(13, 1))}, newTenant(t)
	tools, warnings := w.survey()
	givenToOthers := map[toolset.WarningKind]bool{}
	chance := 1 // until a manifest that states everything has been applied
	for range 200 {
		text := a.manifest(chance)
		m := parse(t, text)
		result, err := manifest.Apply(t.Context(), w.gw, actor(access.Admin), m, manifest.Options{})
		if err != nil {
			require.ErrorContains(t, err, ": line ", text)
			continue
		}
		chance = 9
		reported := map[string]bool{}
		for _, c := range result.Changes {
			for _, client := range c.Clients {
				reported[client+" "+c.Name], reported[client+" "+c.RenamedFrom] = true, true
			}
		}
		hadTools, hadWarnings := tools, warnings
		tools, warnings = w.survey()
		for _, surveyed := range []map[string]string{hadTools, tools} {
			for tool := range surveyed {
				require.Equal(t, hadTools[tool] != tools[tool], reported[tool], "%s\n%s", tool, text)
			}
		}
		for _, message := range slices.DeleteFunc(slices.Clone(warnings), func(message string) bool { return slices.Contains(hadWarnings, message) }) {
			i := slices.IndexFunc(result.Warnings, func(w manifest.Warning) bool { return w.Message == message })
			require.GreaterOrEqual(t, i, 0, "%s\n%s", message, text)
			if !slices.ContainsFunc(m.Toolsets, func(set manifest.Toolset) bool {
				return strings.HasPrefix(message, fmt.Sprintf("Toolset %q", set.Name))
			}) {
				givenToOthers[result.Warnings[i].Kind] = true
			}
		}
	}
	for _, kind := range []toolset.WarningKind{toolset.Overlap, toolset.TooManyTools, toolset.DuplicateName, toolset.Blocked, toolset.MissingEndpoint} {
		require.True(t, givenToOthers[kind], "no manifest gave another toolset the warning %s", kind)
	}
}
