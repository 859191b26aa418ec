package rest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// NewKind returns what makes the sources of REST endpoints.
func NewKind() source.Kind { return sourceKind{new(tagCache)} }

type sourceKind struct{ *tagCache }

func (sourceKind) Open(a *mapping.API) source.API { return api{a.Definitions} }

type api struct{ definitions map[string]json.RawMessage }

func (a api) Source(e *mapping.Endpoint) source.Source {
	if e.REST == nil {
		return nil
	}
	return endpoint{source.Defaults{Endpoint: e}, a}
}

type endpoint struct {
	source.Defaults
	api
}

func (e endpoint) Operation() (method, path string) {
	return e.Endpoint.REST.Method, e.Endpoint.REST.Path
}

func (e endpoint) Check(rules mapping.Rules) error {
	var problems problem.List
	problems.Add("", Check(e.Endpoint.REST))
	problems.Add("contentType", CheckContentType(e.Endpoint.REST, rules.ContentType))
	return problems.Err()
}

func (e endpoint) CheckFixed(rules mapping.Rules) error { return checkFixed(e.Endpoint, rules) }

func (e endpoint) Hints(rules mapping.Rules) mapping.Hints {
	if _, meant := e.Overrides(rules); !slices.Equal(meant, []string{e.Endpoint.REST.Method}) {
		return Hints(meant...)
	}
	return e.Defaults.Hints(rules)
}

func (e endpoint) Supplied(auth *mapping.AuthProfile, policy correlation.Policy) (arguments []string) {
	headers := policy.Headers()
	for _, p := range e.Endpoint.REST.Parameters {
		correlates := p.In == mapping.InHeader && slices.ContainsFunc(headers, func(name string) bool { return strings.EqualFold(name, p.Name) })
		if correlates || auth != nil && fills(auth, p) {
			arguments = append(arguments, p.Argument)
		}
	}
	return arguments
}

// fills reports whether the profile sets the parameter, which then is no argument.
func fills(auth *mapping.AuthProfile, p mapping.Parameter) bool {
	for name := range auth.Headers {
		if p.In == mapping.InHeader && strings.EqualFold(p.Name, name) {
			return true
		}
	}
	return p.In == mapping.InHeader && strings.EqualFold(p.Name, auth.Header) ||
		p.In == mapping.InQuery && p.Name == auth.Query ||
		p.In == mapping.InCookie && p.Name == auth.Cookie
}

func (e endpoint) PathArguments() map[string]string {
	arguments := map[string]string{}
	for _, p := range e.Endpoint.REST.Parameters {
		if p.In == mapping.InPath {
			arguments[p.Name] = p.Argument
		}
	}
	return arguments
}

func (e endpoint) Build(ctx context.Context, route *source.Route, arguments json.RawMessage, ids correlation.IDs) (source.Request, error) {
	base, err := route.URL()
	if err = cmp.Or(e.checkCorrelation(route.Correlation, ids), err); err != nil {
		return nil, err
	}
	req, err := NewRequest(ctx, base, e.Endpoint, route.ContentType, arguments)
	if err == nil && route.ReachesAnother(req) {
		err = problem.List{{Message: "with these values, the request would reach another endpoint"}}
	}
	return request{req}, err
}

// checkCorrelation refuses a call whose API requires a header that is to carry the
// caller's correlation ID, if the caller sent none.
func (e endpoint) checkCorrelation(policy correlation.Policy, ids correlation.IDs) error {
	if ids.Caller != "" || policy.Strategy != correlation.CallerOnly && policy.Strategy != correlation.Both {
		return nil
	}
	sent := http.Header{}
	policy.Apply(sent, ids)
	for _, name := range policy.Headers() {
		if sent.Get(name) == "" && requiresHeader(e.Endpoint, name) {
			return &source.Error{
				Reason:  fmt.Sprintf("the API requires the header %s, and the caller sent no correlation ID for it", name),
				Message: "The service requires a correlation ID, so nothing was sent. The client must send one, as X-Correlation-Id.",
			}
		}
	}
	return nil
}

type request struct{ req *http.Request }

func (r request) HTTP(context.Context, source.Secrets) (*http.Request, error) { return r.req, nil }

func (r request) Send(ctx context.Context, call source.Call) (*source.Reply, error) {
	reply, err := call.Exchange(ctx, r.req)
	if err == nil && reply.Status/100 != 2 {
		return nil, source.Rejected(call, reply)
	}
	return reply, err
}
