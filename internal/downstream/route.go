package downstream

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/internal/rest"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A Route is where and how one tool's calls are sent.
type Route struct {
	Tenant      string
	Target      *mapping.Target
	Endpoint    *mapping.Endpoint
	ContentType string
	// Auth is nil if calls carry no credential.
	Auth        *mapping.AuthProfile
	Correlation correlation.Policy
}

// Supplied returns the arguments that the route's credential or correlation
// policy fills, so that a model cannot.
func (r *Route) Supplied() (arguments []string) {
	for _, p := range r.Endpoint.REST.Parameters {
		correlates := p.In == mapping.InHeader &&
			slices.ContainsFunc(r.Correlation.Headers(), func(name string) bool { return strings.EqualFold(name, p.Name) })
		if correlates || r.Auth != nil && r.Auth.Sets(p) {
			arguments = append(arguments, p.Argument)
		}
	}
	return arguments
}

// NewRequest makes the request for arguments under their source names. The error
// is a problem.List if they cannot be put into one.
func (r *Route) NewRequest(ctx context.Context, arguments json.RawMessage) (*http.Request, error) {
	base, err := url.Parse(r.Target.URL)
	if err != nil {
		return nil, &Error{Message: "the tool's target is misconfigured", Cause: err}
	}
	return rest.NewRequest(ctx, base, r.Endpoint.REST, r.ContentType, arguments)
}
