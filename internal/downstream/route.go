package downstream

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"time"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/internal/publish"
	"github.com/mcpgov/mcpgov/internal/rest"
	"github.com/mcpgov/mcpgov/internal/soap"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A Route is where and how one tool's calls are sent.
type Route struct {
	Tenant   string
	Target   *mapping.Target
	Endpoint *mapping.Endpoint
	// Codec is that of the endpoint's API, for SOAP.
	Codec       *soap.Codec
	ContentType string
	// Auth is nil if calls carry no credential.
	Auth        *mapping.AuthProfile
	Correlation correlation.Policy
}

func (r *Route) timeout() time.Duration {
	return cmp.Or(time.Duration(r.Target.Timeout), mapping.DefaultTimeout)
}

// Supplied returns the arguments that the route's credential or correlation
// policy fills, so that a model cannot.
func (r *Route) Supplied() []string { return publish.Supplied(r.Endpoint, r.Auth, r.Correlation) }

// NewRequest makes the REST or SOAP request for arguments under their source names. The error
// is a problem.List if they cannot be put into one.
func (r *Route) NewRequest(ctx context.Context, arguments json.RawMessage, credential Credential) (*http.Request, error) {
	base, err := url.Parse(r.Target.URL)
	if err != nil {
		return nil, &Error{Message: "the tool's target is misconfigured", Cause: err}
	}
	if r.Endpoint.SOAP != nil {
		return r.newSOAPRequest(ctx, base, arguments, credential)
	}
	return rest.NewRequest(ctx, base, r.Endpoint.REST, r.ContentType, arguments)
}
