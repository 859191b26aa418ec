package shape_test

import (
	"encoding/json"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/shape"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

var orders = fixture{
	args: `"cust_no":{"type":"integer"},"fmt":{},"addr":{"$ref":"#/$defs/Address"},"orders":{"type":"array","items":{
		"type":"object","required":["ord_no"],"properties":{"ord_no":{"type":"integer"},"note":{"type":"string","maxLength":200}}}}`,
	output: customer.output,
	rules: `{"request":{"cust_no":{"as":"customerId"},"fmt":{"fixed":"json"},"orders[].ord_no":{"as":"orderId"}},
		"response":{"cust_no":{"as":"customerId"},"ssn":{"hide":true},"orders[].ord_no":{"as":"orderId"}}}`,
}

// kilobyte returns a document of about 1 KB.
func kilobyte(customer, order string) []byte {
	item := `{"` + order + `":1700000000000,"note":"Leave it with the neighbour if nobody is at home."}`
	return []byte(`{"` + customer + `":42,"addr":{"zip_cd":"2611","city":"Delft"},"orders":[` + strings.Repeat(item+",", 10) + item + `]}`)
}

func BenchmarkValidateAndRequest(b *testing.B) {
	s, validator, args := orders.shape(b), orders.validator(b), kilobyte("customerId", "orderId")
	b.SetBytes(int64(len(args)))
	b.ReportAllocs()
	for b.Loop() {
		if problems := validator.Validate(args); problems != nil {
			b.Fatal(problems)
		}
		if _, err := s.Request(args, nil); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkResponse(b *testing.B) {
	s, body := orders.shape(b), kilobyte("cust_no", "ord_no")
	b.SetBytes(int64(len(body)))
	b.ReportAllocs()
	var out []byte
	for b.Loop() {
		var err error
		if out, _, err = s.Response(out[:0], body); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkValidator(b *testing.B) {
	s := orders.shape(b)
	b.ReportAllocs()
	for b.Loop() {
		_, err := s.Validator()
		require.NoError(b, err)
	}
}

// BenchmarkRetained reports the heap that a catalog holds for one tool that has been called.
func BenchmarkRetained(b *testing.B) {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	var defs map[string]json.RawMessage
	require.NoError(b, json.Unmarshal([]byte(definitions), &defs))
	var rules mapping.Rules
	require.NoError(b, json.Unmarshal([]byte(orders.rules), &rules))
	library := shape.NewLibrary(defs)
	endpoint := mapping.Endpoint{Input: []byte(`{"properties":{` + orders.args + `}}`), Output: []byte(orders.output)}

	var kept []any
	before := heap()
	for b.Loop() {
		s, err := library.Compile(endpoint, rules, nil)
		require.NoError(b, err)
		validator, err := s.Validator()
		require.NoError(b, err)
		kept = append(kept, s, validator)
	}
	b.ReportMetric((heap()-before)/float64(b.N), "B/tool")
	runtime.KeepAlive(kept)
}
