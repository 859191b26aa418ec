package discovery_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

// A recordingRanker passes on each query, and finds nothing.
type recordingRanker chan discovery.Query

func (r recordingRanker) Rank(_ context.Context, q discovery.Query) ([]string, error) {
	r <- q
	return nil, nil
}

func (r recordingRanker) query(c fixture.Client) discovery.Query {
	c.T.Helper()
	finds(c, "x")
	return fixture.Receive(c.T, r)
}

func TestARankerCanSendItsQueryToAServiceAsJSON(t *testing.T) {
	t.Parallel()
	ranker := make(recordingRanker, 1)
	encoded, err := json.Marshal(ranker.query(fixture.NewSearch(t, mcpgov.Options{Ranker: ranker}).Client))
	require.NoError(t, err)
	assert.Contains(t, string(encoded), `"Name":"support-get"`)
}

// hrAPI has one operation, whose body and response are an object with the properties.
func hrAPI(t *testing.T, properties string) *mapping.API {
	t.Helper()
	const content = `"content":{"application/json":{"schema":{"$ref":"#/components/schemas/Person"}}}`
	api, err := openapi.Import(fmt.Appendf(nil, `{"openapi":"3.0.0","info":{"title":"t","version":"1"},"paths":{"/p":{"post":{"operationId":"one",
		"parameters":[{"name":"X-Trace","in":"header","schema":{"type":"string"}}],
		"requestBody":{%[1]s},"responses":{"200":{"description":"",%[1]s}}}}},
		"components":{"schemas":{"Grade":{"type":"string","description":"Copied from PAYGRD."},"Person":{"type":"object","properties":{%[2]s}}}}}`, content, properties))
	require.NoError(t, err)
	return api
}

func publishHR(f *fixture.Fixture, m mapping.Mapping) fixture.Client {
	f.T.Helper()
	m.Name = "hr"
	fixture.Put(f.T, f.Config.Mappings(), m)
	set := fixture.CRMToolset("hr", "one")
	set.Mappings[0].Mapping, set.Discovery = "hr", discovery.Search
	fixture.Put(f.T, f.Config.Toolsets(), set)
	return f.Only("hr")
}

func TestADocumentIsThatOfAnAPIWithoutWhatTheRulesConceal(t *testing.T) {
	t.Parallel()
	const (
		name   = `"name":{"type":"string"}`
		salary = name + `,"salary":{"type":"string","description":"Gross wage.","enum":["high"]}`
	)
	type fields = map[string]mapping.Field
	both := func(path string, f mapping.Field) mapping.Rules {
		return mapping.Rules{Request: fields{path: f}, Response: fields{path: f}}
	}
	for what, c := range map[string]struct {
		properties string
		rules      mapping.Rules
		like       string
	}{
		"hidden":           {salary, both("salary", mapping.Field{Hide: true}), name},
		"withheld":         {salary, both("salary", mapping.Field{Hide: true, Withheld: true}), name},
		"fixed and unkept": {salary, mapping.Rules{Request: fields{"salary": {Fixed: json.RawMessage(`"high"`)}}, Keep: []string{"name"}}, name},
		"from a claim":     {salary, mapping.Rules{Request: fields{"salary": {FromClaim: "band"}}, Keep: []string{"name"}}, name},
		"nested":           {`"boss":{"type":"object","properties":{` + salary + `}}`, both("boss.salary", mapping.Field{Hide: true}), `"boss":{"type":"object","properties":{` + name + `}}`},
		"renamed":          {`"nm":{"type":"string"}`, both("nm", mapping.Field{As: "name"}), name},
		"reworded": {
			`"grade":{"$ref":"#/components/schemas/Grade"}`, both("grade", mapping.Field{Description: "Seniority."}),
			`"grade":{"type":"string","description":"Seniority."}`,
		},
	} {
		t.Run(what, func(t *testing.T) {
			t.Parallel()
			texts := func(properties string, rules mapping.Rules) []string {
				ranker := make(recordingRanker, 1)
				f := fixture.NewWith(t, mcpgov.Options{Ranker: ranker})
				publishHR(f, mapping.Mapping{API: hrAPI(t, properties), Endpoints: map[string]mapping.Rules{"one": rules}})
				d := ranker.query(f.Holding(access.Claims{Custom: map[string]access.Values{"band": {"high"}}}).Only("hr")).Tools[0]
				return slices.AppendSeq([]string{fixture.Encoded(t, d)}, d.Details)
			}
			assert.Equal(t, texts(c.like, mapping.Rules{}), texts(c.properties, c.rules))
		})
	}
}

func TestAnAlternativeThatAFixedValueRulesOutCannotBeSearched(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	c := publishHR(f, mapping.Mapping{API: hrAPI(t, `"deal":{"oneOf":[
		{"type":"object","description":"Standard.","properties":{"kind":{"enum":["plain"]}}},
		{"type":"object","description":"Golden parachute.","properties":{"kind":{"enum":["board"]},"bonus":{}}}]}`)})
	require.NotEmpty(t, finds(c, "parachute"))
	fixture.Edit(t, f.Config.Mappings(), "hr", func(m *mapping.Mapping) {
		m.Hide = []string{"deal"} // In the response.
		m.Endpoints = map[string]mapping.Rules{"one": {Request: map[string]mapping.Field{"deal.kind": {Fixed: json.RawMessage(`"plain"`)}}}}
	})
	assert.Empty(t, finds(c, "parachute board bonus"))
	assert.NotEmpty(t, finds(c, "standard"))
}

func TestAToolIsIndexedAgainOnlyIfItsDocumentMayHaveChanged(t *testing.T) {
	t.Parallel()
	ranker := make(recordingRanker, 1)
	f := fixture.NewWith(t, mcpgov.Options{Ranker: ranker})
	c := publishHR(f, mapping.Mapping{API: hrAPI(t, `"name":{},"salary":{}`)})
	document := func() *discovery.Document { return ranker.query(c).Tools[0] }
	edit := func(change func(*toolset.Toolset)) { fixture.Edit(t, f.Config.Toolsets(), "hr", change) }

	first := document()
	edit(func(s *toolset.Toolset) { s.PayloadLog.Enabled = true })
	c.Names() // A version that nobody searches.
	fixture.Edit(t, f.Config.Targets(), "crm", func(target *mapping.Target) { target.Label = "People" })
	assert.Same(t, first, document())

	var o toolset.Override
	for _, text := range []*string{&o.Title, &o.Description, (*string)(&o.Keywords), &o.Name} {
		before := document()
		*text = "changed"
		edit(func(s *toolset.Toolset) { s.Mappings[0].Overrides = map[string]toolset.Override{"one": o} })
		assert.NotSame(t, before, document())
	}
	require.Equal(t, []string{"X-Trace", "name", "salary"}, document().Fields)
	edit(func(s *toolset.Toolset) { s.Correlation.Header = "X-Trace" })
	assert.Equal(t, []string{"name", "salary"}, document().Fields)
	fixture.Edit(t, f.Config.Mappings(), "hr", func(m *mapping.Mapping) {
		m.Endpoints = map[string]mapping.Rules{"one": {Request: map[string]mapping.Field{"salary": {Hide: true}}}}
	})
	assert.Equal(t, []string{"name"}, document().Fields)
}
