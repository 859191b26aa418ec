// Package judge asks kin-openapi, which shares no code with the gateway, whether a
// request is one that an OpenAPI description allows. Its tests put every operation of
// the corpus to it.
package judge

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi2"
	"github.com/getkin/kin-openapi/openapi2conv"
	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/mcpgov/mcpgov/internal/test/outside/sample"
)

// ErrUnjudged marks a request that kin-openapi cannot read, whether it is right or not.
var ErrUnjudged = errors.New("the judge cannot evaluate it")

// An Operation is one operation of a description, as kin-openapi reads it.
type Operation struct{ route routers.Route }

// Load returns the operations of a description, by path and then by method.
// Version 2.0 must be JSON.
func Load(description []byte) ([]Operation, error) {
	doc, err := load(description)
	if err != nil {
		return nil, err
	}
	var operations []Operation
	for _, path := range slices.Sorted(maps.Keys(doc.Paths.Map())) {
		item := doc.Paths.Value(path)
		for _, method := range slices.Sorted(maps.Keys(item.Operations())) {
			route := routers.Route{Spec: doc, Path: path, PathItem: item, Method: method, Operation: item.GetOperation(method)}
			operations = append(operations, Operation{route})
		}
	}
	return operations, nil
}

func load(description []byte) (*openapi3.T, error) {
	var version struct{ Swagger string }
	if json.Unmarshal(description, &version) != nil || version.Swagger == "" {
		return openapi3.NewLoader().LoadFromData(description)
	}
	var swagger openapi2.T
	if err := json.Unmarshal(description, &swagger); err != nil {
		return nil, err
	}
	return openapi2conv.ToV3(&swagger)
}

// ID returns the operationId, if there is one.
func (o Operation) ID() string { return o.route.Operation.OperationID }

// String returns the method and the path, as in "GET /pets/{id}".
func (o Operation) String() string { return o.route.Method + " " + o.route.Path }

// Check says why a request, with the given body, is not a call of the operation.
// It does not look for credentials.
func (o Operation) Check(r *http.Request, body []byte) error {
	variables, err := o.match(r)
	if err != nil {
		return err
	}
	r = r.Clone(r.Context())
	r.Body = io.NopCloser(bytes.NewReader(body))
	err = openapi3filter.ValidateRequest(r.Context(), &openapi3filter.RequestValidationInput{
		Request: r, PathParams: variables, Route: &o.route,
		Options: &openapi3filter.Options{
			AuthenticationFunc:                openapi3filter.NoopAuthenticationFunc,
			RejectWhenRequestBodyNotSpecified: true,
			SkipSettingDefaults:               true, // Or a default could stand in for what was not sent.
			RegexCompiler:                     func(pattern string) (openapi3.RegexMatcher, error) { return sample.Regexp(pattern) },
		},
	})
	if err != nil && blind(r, err.Error()) {
		return fmt.Errorf("%w: %w", ErrUnjudged, err)
	}
	return err
}

// blind reports whether a refusal comes from something that kin-openapi cannot read.
func blind(r *http.Request, refusal string) bool {
	refusal = strings.Join(strings.Fields(refusal), " ")
	says := func(text string) bool { return strings.Contains(refusal, text) }
	return says("unsupported schema") || says("unsupported content type") ||
		// It tells the branches of a parameter apart by their types alone.
		says("decoding oneOf failed") && says("schemas matched") ||
		// It reads the text of a part as null if the part's schema is a union.
		strings.HasPrefix(r.Header.Get("Content-Type"), "multipart/") && says("Value: null")
}

var variable = regexp.MustCompile(`\\\{([^/]+?)\\\}`)

// match holds a request to the method and the path, and returns the path's variables.
// kin-openapi's routers would choose among all operations, and only one will do.
func (o Operation) match(r *http.Request) (map[string]string, error) {
	path, query, _ := strings.Cut(o.route.Path, "?")
	template := regexp.QuoteMeta(path)
	values := regexp.MustCompile("^" + variable.ReplaceAllString(template, "([^/]+)") + "$").FindStringSubmatch(r.URL.EscapedPath())
	if r.Method != o.route.Method || values == nil || !strings.Contains(r.URL.RawQuery, query) {
		return nil, fmt.Errorf("%s %s is another operation", r.Method, r.URL)
	}
	variables := map[string]string{}
	for i, name := range variable.FindAllStringSubmatch(template, -1) {
		value, err := url.PathUnescape(values[i+1])
		if err != nil {
			return nil, err
		}
		variables[strings.ReplaceAll(name[1], `\`, "")] = value
	}
	return variables, nil
}
