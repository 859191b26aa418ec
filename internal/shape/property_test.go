package shape_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/mcpgov/mcpgov/internal/shape"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A sample is a schema with rules, and one document as the API has it (full),
// as a model sees it (exposed), and as it is sent on (sent).
type sample struct{ schema, full, exposed, sent string }

// A sampler gives every field that has a rule a source name that starts with "src".
type sampler struct {
	rules map[string]mapping.Field
	names int
}

func (g *sampler) value(t *rapid.T, path string, depth int) sample {
	switch kind := rapid.IntRange(0, 4).Draw(t, "kind"); {
	case depth == 0 || kind < 2:
		text := rapid.SampledFrom([]string{`19.90`, `9007199254740993`, `"a \"b\" \u00e9"`, `null`, `true`, `[]`}).Draw(t, "scalar")
		return sample{`{}`, text, text, text}
	case kind == 2:
		s := g.value(t, path+"[]", depth-1)
		twice := func(item string) string { return "[" + item + "," + item + "]" }
		return sample{`{"type":"array","items":` + s.schema + `}`, twice(s.full), twice(s.exposed), twice(s.sent)}
	}
	s := g.object(t, path+".", depth-1)
	s.schema = fmt.Sprintf(rapid.SampledFrom([]string{`%s`, `{"allOf":[%s,{}]}`, `{"oneOf":[{"type":"null"},%s]}`}).Draw(t, "wrap"), s.schema)
	return s
}

func (g *sampler) object(t *rapid.T, prefix string, depth int) sample {
	var schema, full, exposed, sent []string
	add := func(to *[]string, name, value string) { *to = append(*to, fmt.Sprintf("%q:%s", name, value)) }
	for range rapid.IntRange(1, 4).Draw(t, "fields") {
		g.names++
		source, alias := fmt.Sprint("src.", g.names), fmt.Sprint("field", g.names)
		switch rapid.SampledFrom([]string{"plain", "rename", "hide"}).Draw(t, "rule") {
		case "hide":
			g.rules[prefix+source] = mapping.Field{Hide: true}
			add(&schema, source, `{}`)
			add(&full, source, `"src value"`)
			continue
		case "rename":
			g.rules[prefix+source] = mapping.Field{As: alias}
		default:
			source = alias
		}
		s := g.value(t, prefix+source, depth)
		add(&schema, source, s.schema)
		add(&full, source, s.full)
		add(&exposed, alias, s.exposed)
		add(&sent, source, s.sent)
	}
	object := func(members []string) string { return "{" + strings.Join(members, ",") + "}" }
	return sample{`{"type":"object","examples":[` + object(full) + `],"properties":` + object(schema) + `}`, object(full), object(exposed), object(sent)}
}

func TestDocumentsRoundTripAndNoSourceNameLeaks(t *testing.T) {
	type ruled struct {
		sample
		rules map[string]mapping.Field
	}
	samples := rapid.Custom(func(t *rapid.T) ruled {
		g := sampler{rules: map[string]mapping.Field{}}
		return ruled{g.object(t, "", 3), g.rules}
	})
	for seed := range 300 {
		c := samples.Example(seed)
		endpoint := mapping.Endpoint{Input: []byte(c.schema), Output: []byte(c.schema)}
		s, err := shape.NewLibrary(nil).Compile(endpoint, mapping.Rules{Request: c.rules, Response: c.rules}, nil)
		require.NoError(t, err, "seed %d", seed)
		validator, err := s.Validator()
		require.NoError(t, err, "seed %d", seed)

		exposed, _, err := s.Response(nil, []byte(c.full))
		require.NoError(t, err, "seed %d", seed)
		require.Equal(t, c.exposed, string(exposed), "seed %d", seed)
		require.Empty(t, validator.Validate(exposed), "seed %d", seed)
		require.NoError(t, judge(t, s.Input()).Validate(parsed(t, exposed)), "seed %d", seed)
		sent, err := s.Request(exposed, nil)
		require.NoError(t, err, "seed %d", seed)
		require.Equal(t, c.sent, string(sent), "seed %d", seed)

		require.Equal(t, len(c.rules) > 0, len(validator.Validate([]byte(c.full))) > 0, "seed %d", seed)
		seen := fmt.Sprint(string(s.Input()), string(s.Output()), s.Failure([]byte(c.full)), validator.Validate([]byte(`{"x":1}`)))
		require.NotContains(t, seen, "src", "seed %d", seed)
	}
}

func TestALibraryServesEndpointsConcurrently(t *testing.T) {
	var defs map[string]json.RawMessage
	require.NoError(t, json.Unmarshal([]byte(definitions), &defs))
	library := shape.NewLibrary(defs)
	endpoint := mapping.Endpoint{Input: []byte(`{"type":"object","properties":{"p":{"$ref":"#/$defs/Person"},"pet":{"$ref":"#/$defs/Pet"}}}`)}
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			alias := fmt.Sprint("name", i)
			s, err := library.Compile(endpoint, mapping.Rules{Request: map[string]mapping.Field{"p.nm": {As: alias}}}, nil)
			if !assert.NoError(t, err) {
				return
			}
			assert.Contains(t, string(s.Input()), alias)
			if v, err := s.Validator(); assert.NoError(t, err) {
				assert.Empty(t, v.Validate([]byte(`{"p":{"spouse":{"`+alias+`":"x"}},"pet":{"kind":"dog"}}`)))
			}
		})
	}
	group.Wait()
}

func FuzzTranslation(f *testing.F) {
	s, validator := customer.shape(f), customer.validator(f)
	for _, seed := range []string{
		`{"customerId":1,"addr":{"postcode":"x"}}`, `[{"SSN":1,"cust_no":2,"customerId":3,"\u0073sn":4}]`,
		`{"orders":[{"ord_no":1e3,"cost":[{}]}],"byYear":{"a":{"cost":1}}}`, `cust_no: "\ud800`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if out, _, err := s.Response(nil, data); err != nil {
			require.False(t, json.Valid(data))
		} else {
			var top map[string]json.RawMessage
			require.True(t, json.Valid(out), "%s", out)
			if json.Unmarshal(out, &top) == nil {
				for key := range top {
					require.False(t, strings.EqualFold(key, "ssn") || strings.EqualFold(key, "cust_no"), "%s", out)
				}
			}
			again, _, err := s.Response(nil, out)
			require.NoError(t, err)
			require.Equal(t, string(out), string(again))
		}
		if len(validator.Validate(data)) == 0 {
			sent, err := s.Request(data, nil)
			require.NoError(t, err)
			require.True(t, json.Valid(sent), "%s", sent)
			require.Contains(t, string(sent), `"key":"k-123456"`)
		}
		require.NotContains(t, s.Failure(data), `"ssn":`)
	})
}
