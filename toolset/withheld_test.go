package toolset_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/internal/config/publish"
	sources "github.com/mcpgov/mcpgov/internal/source/kinds"
	"github.com/mcpgov/mcpgov/internal/test/admintest"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// returning makes an API whose endpoint "get" returns the definition A. Each
// definition is given as its properties, in which "@B" refers to B.
func returning(definitions ...string) *mapping.API {
	api := admintest.API("get GET /customers/{id}")
	api.Endpoints[0].Output, api.Definitions = json.RawMessage(`{"$ref":"#/$defs/A"}`), map[string]json.RawMessage{}
	for i, properties := range definitions {
		for name := 'A'; name <= 'Z'; name++ {
			properties = strings.ReplaceAll(properties, "@"+string(name), `{"$ref":"#/$defs/`+string(name)+`"}`)
		}
		api.Definitions[string(rune('A'+i))] = json.RawMessage(`{"type":"object","properties":{` + properties + `}}`)
	}
	return api
}

func putResponse(t *testing.T, w *admintest.Tenant, api *mapping.API, rules map[string]mapping.Field) mapping.Mapping {
	t.Helper()
	return admintest.Put(t, w.Mappings(), mapping.Mapping{Name: "people", API: api, Endpoints: map[string]mapping.Rules{"get": {Response: rules}}})
}

func withheld(m mapping.Mapping) (paths []string) {
	for path, rule := range m.Endpoints["get"].Response {
		if rule.Withheld {
			paths = append(paths, path)
		}
	}
	return paths
}

func seen(t *testing.T, api *mapping.API, m mapping.Mapping, body string) string {
	t.Helper()
	s, err := publish.NewLibrary(sources.New(), api).Shape(&api.Endpoints[0], m.Endpoints["get"], nil, correlation.Policy{})
	require.NoError(t, err)
	out, _, err := s.Response(nil, []byte(body))
	require.NoError(t, err)
	return string(out)
}

func hidingSSN() map[string]mapping.Field { return map[string]mapping.Field{"ssn": {Hide: true}} }

func TestExactlyWhatARepublishAddsIsWithheld(t *testing.T) {
	const a, b, grown = `"ssn":{},`, `"zip":{}`, `"zip":{},"geo":{}`
	for name, test := range map[string]struct{ before, after, want []string }{
		"a shared definition": {[]string{a + `"home":@B,"work":@B`, b}, []string{a + `"home":@B,"work":@B`, grown}, []string{"home.geo", "work.geo"}},
		"lists of lists":      {[]string{a + `"l":{"items":{"items":@B}}`, b}, []string{a + `"l":{"items":{"items":@B}}`, grown}, []string{"l[][].geo"}},
		"a map's values":      {[]string{a + `"m":{"additionalProperties":@B}`, b}, []string{a + `"m":{"additionalProperties":@B}`, grown}, []string{"m.*.geo"}},
		"a union's branch":    {[]string{a + `"u":{"oneOf":[@B]}`, b}, []string{a + `"u":{"oneOf":[@B,@C]}`, b, `"iban":{}`}, []string{"u.iban"}},
		"a recursive one":     {[]string{a + `"boss":@A`}, []string{a + `"boss":@A,"pay":{}`}, []string{"pay"}},
		"a whole object":      {[]string{a + b}, []string{a + b + `,"home":@B`, grown}, []string{"home"}},
		"text becomes fields": {[]string{a + `"home":{"type":"string"}`}, []string{a + `"home":@B`, b}, []string{"home.zip"}},
		"one becomes a list":  {[]string{a + `"home":@B`, b}, []string{a + `"home":{"items":@B}`, b}, nil},
		"write-only no more":  {[]string{a + `"pin":{"writeOnly":true}`}, []string{a + `"pin":{}`}, []string{"pin"}},
		"a name with dots":    {[]string{a + b}, []string{a + b + `,"@odata.id":{}`}, []string{"@odata.id"}},
		"a recurrence ends":   {[]string{a + `"boss":@A`}, []string{a + `"boss":@B`, `"ssn":{}`}, []string{"boss.ssn"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := admintest.New(t)
			putResponse(t, w, returning(test.before...), hidingSSN())
			m := putResponse(t, w, returning(test.after...), hidingSSN())
			assert.ElementsMatch(t, test.want, withheld(m))
			assert.Equal(t, m, putResponse(t, w, returning(test.after...), hidingSSN()), "the same again changes nothing")
		})
	}
}

func TestShowingANewObjectDoesNotShowAHiddenFieldThatMovedIntoIt(t *testing.T) {
	const body = `{"data":{"name":1,"ssn":2,"pay":3}}`
	wrapped := returning(`"data":@B`, `"name":{},"ssn":{},"pay":{}`)
	for shown, want := range map[string]string{"data": `{"data":{"name":1,"pay":3}}`, "data.name": `{"data":{"name":1}}`} {
		for _, atOnce := range []bool{true, false} {
			w := admintest.New(t)
			putResponse(t, w, returning(`"name":{},"ssn":{}`), hidingSSN())
			if !atOnce {
				assert.JSONEq(t, `{}`, seen(t, wrapped, putResponse(t, w, wrapped, nil), body))
			}
			assert.JSONEq(t, want, seen(t, wrapped, putResponse(t, w, wrapped, map[string]mapping.Field{shown: {Hide: false}}), body))
		}
	}
}

func TestARuleWhoseFieldHasGoneHoldsWhereTheAPIStillSendsIt(t *testing.T) {
	w := admintest.New(t)
	rules := map[string]mapping.Field{"home.zip": {Hide: true}, "a.b": {Hide: true}, "nm": {As: "name"}, "no": {As: "id"}}
	putResponse(t, w, returning(`"home":@B,"a.b":{},"nm":{},"no":{}`, `"zip":{},"city":{}`), rules)
	next := returning(`"home":{"items":@B},"id":{}`, `"zip":{},"city":{}`)
	rules["id"] = mapping.Field{}
	m := putResponse(t, w, next, rules)
	assert.Equal(t, []string{"a.b", "home.zip", "nm", "no"}, m.Endpoints["get"].Gone.Fields)
	assert.JSONEq(t, `{"home":[{"city":2}],"name":4,"id":6}`, seen(t, next, m, `{"home":[{"zip":1,"city":2}],"a.b":3,"nm":4,"no":5,"id":6}`))

	rules["snn"] = mapping.Field{Hide: true}
	refused := admintest.RefusedPut(w, w.Mappings(), mapping.Mapping{Name: "people", Endpoints: map[string]mapping.Rules{"get": {Response: rules}}})
	assert.Equal(t, []string{"endpoints.get.response.snn"}, admintest.Paths(t, refused), "only the new rule is refused")
}

func TestADeadRuleIsDroppedOnceItSaysHideFalse(t *testing.T) {
	for name, api := range map[string]*mapping.API{"of a field": returning(`"name":{}`), "of an endpoint": admintest.API()} {
		t.Run(name, func(t *testing.T) {
			w := admintest.New(t)
			putResponse(t, w, returning(`"name":{},"ssn":{}`), hidingSSN())
			assert.NotEmpty(t, admintest.Put(t, w.Mappings(), mapping.Mapping{Name: "people", API: api}).Endpoints)
			putResponse(t, w, nil, map[string]mapping.Field{"ssn": {Hide: false}})
			m := admintest.Put(t, w.Mappings(), mapping.Mapping{Name: "people"})
			assert.Empty(t, m.Endpoints)
			assert.Empty(t, m.Warnings)
		})
	}
}

// A tangle is definitions that refer to each other at random: for each, its fields,
// and the definition that each field holds, or -1.
type tangle []map[string]int

func (g tangle) api() *mapping.API {
	var definitions []string
	for _, fields := range g {
		var properties []string
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			schema := "{}"
			if fields[name] >= 0 {
				schema = "@" + string(rune('A'+fields[name]))
			}
			properties = append(properties, fmt.Sprintf("%q:%s", name, schema))
		}
		definitions = append(definitions, strings.Join(properties, ","))
	}
	return returning(definitions...)
}

// sample returns a document that goes some way down, by one field at each level.
func (g tangle) sample(r *rand.Rand, at, depth int) string {
	var members, inner []string
	for _, name := range slices.Sorted(maps.Keys(g[at])) {
		if g[at][name] < 0 {
			members = append(members, fmt.Sprintf("%q:%[1]q", name))
		} else {
			inner = append(inner, name)
		}
	}
	if depth > 0 && len(inner) > 0 {
		name := inner[r.IntN(len(inner))]
		members = append(members, fmt.Sprintf("%q:%s", name, g.sample(r, g[at][name], depth-1)))
	}
	return "{" + strings.Join(members, ",") + "}"
}

func TestNoAddedFieldIsShownHoweverEntangledTheDefinitions(t *testing.T) {
	for seed := range uint64(16) {
		r := rand.New(rand.NewPCG(seed, 0))
		g := make(tangle, 2+seed)
		for i := range g {
			g[i] = map[string]int{"ssn": -1, "name": -1}
			for j := range 1 + r.IntN(6) {
				g[i][fmt.Sprint("to", j)] = r.IntN(len(g))
			}
		}
		w := admintest.New(t)
		putResponse(t, w, g.api(), hidingSSN())
		g[r.IntN(len(g))]["added"] = -1
		api := g.api()
		m := putResponse(t, w, api, hidingSSN())

		var samples []string
		for range 50 {
			samples = append(samples, g.sample(r, 0, 12))
		}
		shown := seen(t, api, m, "["+strings.Join(samples, ",")+"]")
		require.NotContains(t, shown, "added", "seed %d", seed)
		require.Contains(t, shown, "name", "seed %d", seed)
	}
}
