package source

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A Route is where and how one tool's calls are sent. A function's has no Target.
type Route struct {
	Source Source
	Tenant string
	Target *mapping.Target
	// Hints are the tool's, which may not be those that the endpoint was imported with.
	Hints mapping.Hints
	// Relayed are the capabilities of a client that the source may use.
	Relayed     Capabilities
	ContentType string
	// Auth is nil if calls carry no credential.
	Auth        *mapping.AuthProfile
	Correlation correlation.Policy
	// ReachesAnother reports whether a server would take a request for another endpoint of the API.
	ReachesAnother func(*http.Request) bool

	// URLs, if not nil, lets routes to one target share its parsed URL.
	URLs *LastURL

	// parsed is the target's URL, from the first call on.
	parsed atomic.Pointer[url.URL]
}

// A LastURL keeps the last URL that it has parsed. The zero value is ready.
type LastURL struct{ last atomic.Pointer[parsedURL] }

type parsedURL struct {
	text string
	url  *url.URL
}

func (l *LastURL) parse(text string) (*url.URL, error) {
	if l == nil {
		return url.Parse(text)
	}
	if last := l.last.Load(); last != nil && last.text == text {
		return last.url, nil
	}
	u, err := url.Parse(text)
	if err == nil {
		l.last.Store(&parsedURL{text, u})
	}
	return u, err
}

// URL returns the target's, which is shared and must not be changed. The error is an [*Error].
func (r *Route) URL() (*url.URL, error) {
	if u := r.parsed.Load(); u != nil {
		return u, nil
	}
	u, err := r.URLs.parse(r.Target.URL)
	if err == nil && len(MethodsOf(&http.Request{URL: u})) > 1 {
		err = errors.New("its URL would override the method of the request")
	}
	if r.Target.Command != "" {
		err = errors.New("it has a command, which only an MCP server can be")
	}
	if err != nil {
		return nil, Failed("the tool's target is misconfigured", err, false)
	}
	r.parsed.Store(u)
	return u, nil
}

// Repeatable reports whether a request may be sent twice. An idempotent write may not,
// since someone else may have changed the same thing in between.
func (r *Route) Repeatable() bool { return r.Hints.ReadOnly && r.Hints.Idempotent }

// InBody reports whether an auth profile's secrets go in the body of a request.
func InBody(p *mapping.AuthProfile) bool {
	return p.Type == mapping.WSSecurity || p.Type == mapping.SOAPHeaders
}

// Timeout returns how long the target may take.
func (r *Route) Timeout() time.Duration {
	return cmp.Or(time.Duration(r.Target.Timeout), mapping.DefaultTimeout)
}
