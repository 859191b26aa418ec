package downstream

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/internal/config/publish"
	"github.com/mcpgov/mcpgov/internal/source/rest"
	"github.com/mcpgov/mcpgov/internal/source/soap"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A Route is where and how one tool's calls are sent.
type Route struct {
	Tenant   string
	Target   *mapping.Target
	Endpoint *mapping.Endpoint
	// Hints are the tool's, which may not be those that the endpoint was imported with.
	Hints mapping.Hints
	// Codec is that of the endpoint's API, for SOAP.
	Codec       *soap.Codec
	ContentType string
	// Auth is nil if calls carry no credential.
	Auth        *mapping.AuthProfile
	Correlation correlation.Policy

	// parsed is the target's URL, from the first call on.
	parsed atomic.Pointer[url.URL]
}

// base returns the target's URL, which is shared and must not be changed.
func (r *Route) base() (*url.URL, error) {
	if base := r.parsed.Load(); base != nil {
		return base, nil
	}
	base, err := url.Parse(r.Target.URL)
	if err != nil {
		return nil, err
	}
	if len(rest.Methods(&http.Request{URL: base})) > 1 {
		return nil, errors.New("its URL would override the method of the request")
	}
	r.parsed.Store(base)
	return base, nil
}

// repeatable reports whether a request may be sent twice. An idempotent write may not,
// since someone else may have changed the same thing in between.
func (r *Route) repeatable() bool { return r.Hints.ReadOnly && r.Hints.Idempotent }

func (r *Route) timeout() time.Duration {
	return cmp.Or(time.Duration(r.Target.Timeout), mapping.DefaultTimeout)
}

// Supplied returns the arguments that the route's credential or correlation
// policy fills, so that a model cannot.
func (r *Route) Supplied() []string { return publish.Supplied(r.Endpoint, r.Auth, r.Correlation) }

// NewRequest makes the REST or SOAP request for arguments under their source names. The error
// is a problem.List if they cannot be put into one.
func (r *Route) NewRequest(ctx context.Context, arguments json.RawMessage, credential Credential) (*http.Request, error) {
	base, err := r.base()
	if err != nil {
		return nil, &Error{Message: "the tool's target is misconfigured", Cause: err}
	}
	if r.Endpoint.SOAP != nil {
		return r.newSOAPRequest(ctx, new(*base), arguments, credential)
	}
	return rest.NewRequest(ctx, base, r.Endpoint, r.ContentType, arguments)
}
