package registry_test

import (
	"context"
	"encoding/json"
	"math/big"
	"net/netip"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/invopop/jsonschema"
	validator "github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/admintest"
	"github.com/mcpgov/mcpgov/registry"
)

func echo[T any]() registry.Function {
	return registry.Func("echo", "", func(_ context.Context, in T) (T, error) { return in, nil })
}

type field[T any] struct {
	V T `json:"v"`
}

type tree struct {
	Name     string `json:"name"`
	Children []tree `json:"children,omitempty"`
}

// level writes itself, and says how.
type level int

func (level) MarshalJSON() ([]byte, error) { return []byte(`"high"`), nil }
func (*level) UnmarshalJSON([]byte) error  { return nil }
func (level) JSONSchema() *jsonschema.Schema {
	return &jsonschema.Schema{Type: "string", Enum: []any{"high"}}
}

// selfWriting is an input whose own encoding must not hide its fields.
type selfWriting struct {
	V int `json:"v"`
}

func (s selfWriting) MarshalJSON() ([]byte, error) { return json.Marshal(field[int](s)) }

// Each good value must pass a JSON Schema validator, and come back unchanged.
func TestAFunctionsSchemaAcceptsWhatItsTypesDecode(t *testing.T) {
	for name, c := range map[string]struct {
		f         registry.Function
		good, bad string
	}{
		"empty":   {echo[struct{}](), `{}`, `{"v":1}`},
		"pointer": {echo[*field[int]](), `{"v":1}`, `{}`},
		"recursive": {echo[tree](),
			`{"name":"a","children":[{"name":"b","children":[{"name":"c"}]}]}`, `{"name":"a","children":[{"name":"b","children":[{"name":1}]}]}`},
		"generic":      {echo[field[field[[]field[string]]]](), `{"v":{"v":[{"v":"a"}]}}`, `{"v":{"v":[{"v":1}]}}`},
		"any":          {echo[field[any]](), `{"v":[9007199254740993,19.90,null]}`, `{}`},
		"map":          {echo[field[map[string]int]](), `{"v":{"a":1}}`, `{"v":{"a":"1"}}`},
		"raw":          {echo[field[json.RawMessage]](), `{"v":{"a":1}}`, `{}`},
		"json.Number":  {echo[field[json.Number]](), `{"v":19.90}`, `{"v":"19.90"}`},
		"int64":        {echo[field[int64]](), `{"v":9007199254740993}`, `{"v":1.5}`},
		"bytes":        {echo[field[[]byte]](), `{"v":"aGk="}`, `{"v":[1]}`},
		"time.Time":    {echo[field[time.Time]](), `{"v":"2030-01-02T03:04:05Z"}`, `{"v":1}`},
		"uuid.UUID":    {echo[field[uuid.UUID]](), `{"v":"018f0000-0000-7000-8000-000000000000"}`, `{"v":[1]}`},
		"netip.Addr":   {echo[field[netip.Addr]](), `{"v":"2001:db8::1"}`, `{"v":{}}`},
		"big.Int":      {echo[field[*big.Int]](), `{"v":123456789012345678901234567890}`, `{}`},
		"own schema":   {echo[field[level]](), `{"v":"high"}`, `{"v":"low"}`},
		"self-writing": {echo[selfWriting](), `{"v":1}`, `{"v":"1"}`},
	} {
		t.Run(name, func(t *testing.T) {
			require.NoError(t, admintest.Err(admintest.New(t).Registry.Expose(t.Context(), registry.Exposure{Name: "host"}, c.f)))
			assert.Contains(t, string(c.f.Input), `"type":"object"`)
			assert.NoError(t, validate(t, c.f, c.f.Input, c.good))
			assert.Error(t, validate(t, c.f, c.f.Input, c.bad))

			out, err := c.f.Call(t.Context(), json.RawMessage(c.good))
			require.NoError(t, err)
			assert.Equal(t, c.good, string(out))
			assert.NoError(t, validate(t, c.f, c.f.Output, string(out)))
		})
	}
}

func validate(t *testing.T, f registry.Function, schema json.RawMessage, value string) error {
	t.Helper()
	whole, err := json.Marshal(map[string]any{"allOf": []any{schema}, "$defs": f.Definitions})
	require.NoError(t, err)
	doc, err := validator.UnmarshalJSON(strings.NewReader(string(whole)))
	require.NoError(t, err)
	compiler := validator.NewCompiler()
	require.NoError(t, compiler.AddResource("schema.json", doc))
	instance, err := validator.UnmarshalJSON(strings.NewReader(value))
	require.NoError(t, err)
	return compiler.MustCompile("schema.json").Validate(instance)
}

func TestNilSlicesAndMapsAreReturnedEmptyAsTheirSchemaSays(t *testing.T) {
	type result struct {
		List []string       `json:"list"`
		Map  map[string]int `json:"map"`
	}
	f := registry.Func("f", "", func(context.Context, struct{}) (result, error) { return result{}, nil })

	out, err := f.Call(t.Context(), json.RawMessage(`{}`))
	require.NoError(t, err)
	assert.JSONEq(t, `{"list":[],"map":{}}`, string(out))
	assert.NoError(t, validate(t, f, f.Output, string(out)))
}

func TestTypesThatCannotBeServedAreRefusedWhenExposed(t *testing.T) {
	w := admintest.New(t)
	for reason, f := range map[string]registry.Function{
		"chan int":                      echo[field[chan int]](),
		"func()":                        echo[field[func()]](),
		"chan string":                   registry.Func("f", "", func(context.Context, struct{}) (chan string, error) { return nil, nil }),
		"url.URL":                       echo[field[*url.URL]](),
		"must be a struct, not string":  echo[string](),
		"must be a struct, not map":     echo[map[string]int](),
		"must be a struct, not interfa": echo[any](),
		"must be a struct, not time":    echo[time.Time](),
	} {
		err := w.Refused(func() error { return admintest.Err(w.Registry.Expose(t.Context(), registry.Exposure{Name: "host"}, f)) })
		assert.Equal(t, []string{"functions[0]"}, admintest.Paths(t, err))
		assert.ErrorContains(t, err, reason)
	}
}

func TestAnArgumentThatDoesNotFitItsGoTypeIsExplainedToTheCaller(t *testing.T) {
	_, err := echo[field[uint8]]().Call(t.Context(), json.RawMessage(`{"v":300}`))
	assert.Equal(t, &registry.Error{Message: "v: does not fit the type uint8"}, err)
}
