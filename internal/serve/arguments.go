package serve

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/internal/shape"
	"github.com/mcpgov/mcpgov/internal/source/rest"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// validate returns the arguments that count, and their faults. Many models write
// null for an argument that they do not use. Where that cannot be sent, a read-only
// tool takes it as absent. To any other it might mean "clear this", so the model must say.
func (c *call) validate(v *shape.Validator, arguments json.RawMessage) (json.RawMessage, problem.List) {
	readOnly := c.compiled.Hints.ReadOnly
	if readOnly {
		arguments, _ = withoutNulls(arguments, c.losesNull)
	}
	faults := v.Validate(arguments)
	for len(faults) > 0 { // A list of faults is cut short, so there may be more.
		fewer, nulls := withoutNulls(arguments, func(name string) bool { return hasFault(faults, name) })
		if len(nulls) == 0 {
			break
		}
		remaining := v.Validate(fewer)
		if !readOnly {
			for i, f := range faults {
				if slices.Contains(nulls, f.Path) && !hasFault(remaining, f.Path) {
					faults[i].Message += "; leave it out if it has no value"
				}
			}
			break
		}
		arguments, faults = fewer, remaining
	}
	return arguments, faults
}

func hasFault(faults problem.List, path string) bool {
	return slices.ContainsFunc(faults, func(f problem.Problem) bool { return f.Path == path })
}

// losesNull reports whether the tool's request has no way to say that an exposed argument is null.
func (c *call) losesNull(name string) bool {
	route := c.compiled.Route
	if route == nil || route.Endpoint.REST == nil {
		return false
	}
	return !rest.CarriesNull(route.Endpoint.REST, route.ContentType, func(source string) bool { return c.compiled.Shape.Exposed(source) == name })
}

// withoutNulls takes the null members that drop picks out of an object, and returns
// their names. What is not a valid object is left for validation to refuse.
func withoutNulls(object json.RawMessage, drop func(name string) bool) (_ json.RawMessage, dropped []string) {
	if !bytes.Contains(object, []byte("null")) || jsontext.Value(object).Kind() != '{' || !jsontext.Value(object).IsValid() {
		return object, nil
	}
	dec, out := jsontext.NewDecoder(bytes.NewBuffer(object)), []byte("{")
	_, _ = dec.ReadToken() // Neither this nor the reads below can fail.
	for dec.PeekKind() == '"' {
		key, _ := dec.ReadToken()
		name := key.String()
		if value, _ := dec.ReadValue(); value.Kind() == 'n' && drop(name) {
			dropped = append(dropped, name)
		} else {
			out = append(append(append(appendString(out, name), ':'), value...), ',')
		}
	}
	if dropped == nil {
		return object, nil
	}
	return append(bytes.TrimSuffix(out, []byte(",")), '}'), dropped
}

// unsendable is the failure for values that cannot be put into a request, which
// faults names by their source paths.
func (c *call) unsendable(faults problem.List) *failure {
	for i, f := range faults {
		if faults[i].Path = c.compiled.Shape.Exposed(f.Path); faults[i].Path == "" && f.Path != "" {
			return &failure{
				outcome: payloadlog.OutcomeFailed, reason: "the value that a rule fills in for " + f.Path + " " + f.Message,
				Message: "A value that the gateway fills in does not fit the request, and nothing was sent.",
			}
		}
	}
	return invalid(faults)
}

// uncorrelated refuses a call whose API requires a header that is to carry the
// caller's correlation ID, if the caller sent none.
func (c *call) uncorrelated() *failure {
	route := c.compiled.Route
	if c.ids.Caller != "" || route == nil || route.Endpoint.REST == nil ||
		route.Correlation.Strategy != correlation.CallerOnly && route.Correlation.Strategy != correlation.Both {
		return nil
	}
	sent := http.Header{}
	route.Correlation.Apply(sent, c.ids)
	for _, name := range route.Correlation.Headers() {
		if sent.Get(name) == "" && rest.RequiresHeader(route.Endpoint, name) {
			return &failure{
				outcome: payloadlog.OutcomeFailed, reason: fmt.Sprintf("the API requires the header %s, and the caller sent no correlation ID for it", name),
				Message: "The service requires a correlation ID, so nothing was sent. The client must send one, as X-Correlation-Id.",
			}
		}
	}
	return nil
}
