package main

import (
	"net/http"
	"net/url"

	"github.com/mcpgov/mcpgov/portal/connect"
	"github.com/mcpgov/mcpgov/registry/access"
)

const connectPath = "/connect/"

// connectPages are where users connect their own accounts. They prove who they are with
// what they call tools with. To use a sign-in of your own, set SignedIn and SignIn here.
func (s site) connectPages() (http.Handler, error) {
	opts := connect.Options{Gateway: s.gateway, Logger: s.logger}
	if s.callers != nil {
		authenticate := keyOrJWT(s.gateway, s.callers)
		opts.Authenticate = func(r *http.Request, tenant string) (access.Caller, error) {
			r = r.Clone(r.Context()) // A JWT's audience may be the tenant's endpoint, so it is checked as if sent there.
			r.Pattern, r.URL = mcpPath, &url.URL{Path: mcpPath + tenant}
			r.RequestURI = r.URL.RequestURI()
			return authenticate(r, tenant)
		}
	}
	return connect.New(opts)
}
