package shape_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/registry/access"
)

// reach returns the values at a path. Like a response rule, it looks through
// lists, and ignores the case of names.
func reach(value any, path ...string) (found []any) {
	if len(path) == 0 {
		return []any{value}
	}
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			found = append(found, reach(item, path...)...)
		}
	case map[string]any:
		for name, member := range value {
			if strings.EqualFold(name, path[0]) {
				found = append(found, reach(member, path[1:]...)...)
			}
		}
	}
	return found
}

func FuzzNoSourceFieldSurvivesInAResponseAtAnyDepth(f *testing.F) {
	s := customer.shape(f)
	for _, seed := range []string{
		`{"cust_no":1,"ssn":2,"addr":{"zip_cd":3},"orders":[{"ord_no":4,"cost":5}],"byYear":{"2024":{"cost":6}}}`,
		`[[{"ORDERS":{"Cost":1,"c\u006fst":2},"addr":[[{"ZIP_CD":3}]]}]]`,
		`{"orders":1,"orders":[{"co\u017ft":1}],"\u017f\u017fn":2,"customerId":{"ssn":3}}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		out, _, err := s.Response([]byte("kept"), body)
		require.Equal(t, json.Valid(body), err == nil)
		if err != nil {
			require.Equal(t, "kept", string(out))
			return
		}
		shown := parsed(t, out[len("kept"):])
		for path := range strings.FieldsSeq("cust_no ssn addr.zip_cd orders.ord_no orders.cost byYear.2024.cost") {
			require.Empty(t, reach(shown, strings.Split(path, ".")...), "%s is in %s", path, out)
		}
	})
}

func FuzzValidArgumentsAreSentAsGivenAndCannotSetAFilledField(f *testing.F) {
	order := fixture{
		args: `"cust_no":{},"org":{"type":"string"},"lines":{"type":"array","items":
			{"type":"object","additionalProperties":true,"properties":{"qty":{},"price":{}}}}`,
		more:  `"additionalProperties":true`,
		rules: `{"request":{"cust_no":{"as":"customerId"},"org":{"fromClaim":"org"},"lines[].qty":{"as":"quantity"},"lines[].price":{"fixed":0}}}`,
	}
	s, validator := order.shape(f), order.validator(f)
	for _, seed := range []string{
		`{}`, `{"customerId":9007199254740993,"lines":[{"quantity":1.50,"note":"\u00e9"},{}]}`, `{"customerId":{"org":[null]}}`,
		`{"org":"other"}`, `{"ORG":"other"}`, `{"\u006frg":"other"}`, `{"cust_no":1}`, `{"lines":[{"Price":1}]}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, args []byte) {
		if !json.Valid(args) || len(validator.Validate(args)) > 0 {
			return
		}
		out, err := s.Request(args, map[string]access.Values{"org": {"acme"}})
		require.NoError(t, err)
		sent := parsed(t, out)
		require.Equal(t, []any{"acme"}, reach(sent, "org"), "%s", out)
		for _, price := range reach(sent, "lines", "price") {
			require.Equal(t, json.Number("0"), price, "%s", out)
		}

		// The same rules, applied to the decoded arguments.
		rename := func(object map[string]any, from, to string) {
			if value, ok := object[from]; ok {
				object[to] = value
				delete(object, from)
			}
		}
		want, ok := parsed(t, args).(map[string]any)
		if !ok {
			want = map[string]any{} // Null stands for no arguments.
		}
		want["org"] = "acme"
		rename(want, "customerId", "cust_no")
		lines, _ := want["lines"].([]any)
		for _, line := range lines {
			rename(line.(map[string]any), "quantity", "qty")
			line.(map[string]any)["price"] = json.Number("0")
		}
		require.Equal(t, want, sent)
	})
}
