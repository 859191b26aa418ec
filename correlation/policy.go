// Package correlation decides which identifier of a call a downstream API
// receives, and under which header, so that one call can be followed through
// the logs of the caller, the gateway and the API.
package correlation

import (
	"cmp"
	"iter"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/mcpgov/mcpgov/registry/problem"
)

const (
	defaultHeader          = "X-Correlation-Id"
	defaultSecondaryHeader = "X-External-Correlation-Id"
)

// A Strategy chooses the identifiers to send. The zero value is [ExecutionID].
type Strategy string

// The strategies.
const (
	// ExecutionID sends the gateway's own ID for the call.
	ExecutionID Strategy = "executionId"
	// CallerOnly sends the caller's ID, and no header if it gave none.
	CallerOnly Strategy = "callerOnly"
	// CallerOrExecutionID sends the caller's ID, or else the execution ID.
	CallerOrExecutionID Strategy = "callerOrExecutionId"
	// Both sends the execution ID, and the caller's on the secondary header.
	Both Strategy = "both"
	// None sends nothing, for an API that rejects headers it does not know.
	None Strategy = "none"
)

// Strategies returns every strategy, the default first.
func Strategies() []Strategy {
	return []Strategy{ExecutionID, CallerOnly, CallerOrExecutionID, Both, None}
}

// A Policy is a strategy and the headers that it writes. The zero value sends
// the execution ID as X-Correlation-Id.
type Policy struct {
	Strategy Strategy `json:"strategy,omitempty"`
	// Header defaults to X-Correlation-Id.
	Header string `json:"header,omitempty"`
	// SecondaryHeader is used only by [Both]. It defaults to X-External-Correlation-Id.
	SecondaryHeader string `json:"secondaryHeader,omitempty"`
}

// Effective returns the policy with its defaults filled in.
func (p Policy) Effective() Policy {
	return Policy{
		Strategy:        cmp.Or(p.Strategy, ExecutionID),
		Header:          cmp.Or(p.Header, defaultHeader),
		SecondaryHeader: cmp.Or(p.SecondaryHeader, defaultSecondaryHeader),
	}
}

// Validate returns a [problem.List] if the strategy is neither empty nor known.
func (s Strategy) Validate() error {
	var problems problem.List
	if s != "" && !slices.Contains(Strategies(), s) {
		problems.Addf("", "%q is not a correlation strategy; use one of %v", s, Strategies())
	}
	return problems.Err()
}

// Validate returns a [problem.List] of everything wrong with the policy. It
// checks a header's name even if the strategy does not use that header.
func (p Policy) Validate() error {
	var problems problem.List
	e := p.Effective()
	problems.Add("strategy", e.Strategy.Validate())
	checkName := func(path, name string) {
		switch {
		case !httpguts.ValidHeaderFieldName(name):
			problems.Addf(path, "%q is not a valid HTTP header name; use letters, digits and hyphens, as in X-Request-Id", name)
		case reserved(name):
			problems.Addf(path, "%q belongs to HTTP, authentication or the API's protocol; choose another, such as X-Request-Id", name)
		}
	}
	checkName("header", e.Header)
	checkName("secondaryHeader", e.SecondaryHeader)
	if e.Strategy == Both && strings.EqualFold(e.Header, e.SecondaryHeader) {
		path := "secondaryHeader"
		if p.SecondaryHeader == "" {
			path = "header"
		}
		problems.Addf(path, "strategy %s needs two different headers, but each is %q, ignoring case; rename one", Both, e.Header)
	}
	return problems.Err()
}

// Headers returns the names of the headers that the policy may set.
func (p Policy) Headers() []string {
	var names []string
	for f := range p.fields(IDs{}) {
		names = append(names, f.name)
	}
	return names
}

// Apply sets the policy's headers in h, and removes those that have no ID to
// carry. It never writes a name that [Policy.Validate] would refuse, or a value
// that [CallerID] would.
func (p Policy) Apply(h http.Header, ids IDs) {
	for f := range p.fields(IDs{Execution: CallerID(ids.Execution), Caller: CallerID(ids.Caller)}) {
		if f.value == "" {
			h.Del(f.name)
		} else {
			h.Set(f.name, f.value)
		}
	}
}

type field struct{ name, value string }

func (p Policy) fields(ids IDs) iter.Seq[field] {
	return func(yield func(field) bool) {
		p := p.Effective()
		var first, second field
		switch p.Strategy {
		case ExecutionID:
			first = field{p.Header, ids.Execution}
		case CallerOnly:
			first = field{p.Header, ids.Caller}
		case CallerOrExecutionID:
			first = field{p.Header, cmp.Or(ids.Caller, ids.Execution)}
		case Both:
			first = field{p.Header, ids.Execution}
			if !strings.EqualFold(p.Header, p.SecondaryHeader) {
				second = field{p.SecondaryHeader, ids.Caller}
			}
		}
		for _, f := range [...]field{first, second} {
			if writable(f.name) && !yield(f) {
				return
			}
		}
	}
}

func writable(name string) bool {
	return name == defaultHeader || name == defaultSecondaryHeader || httpguts.ValidHeaderFieldName(name) && !reserved(name)
}

// reserved reports whether a header changes how a request is framed, routed,
// authenticated or understood. The caller chooses a correlation ID, so sending
// it in such a header would hand the caller that control.
func reserved(name string) bool {
	// CGI and its descendants read an underscore as a hyphen.
	name = strings.ReplaceAll(strings.ToLower(name), "_", "-")
	switch name {
	case "host", "connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "http2-settings",
		"expect", "accept", "range", "cache-control", "pragma", "date", "max-forwards", "user-agent",
		"origin", "referer", "via", "forwarded", "x-real-ip", "x-original-url", "x-rewrite-url",
		"x-http-method", "x-http-method-override", "x-method-override",
		"authorization", "www-authenticate", "cookie", "set-cookie", "api-key", "x-api-key", "dpop",
		"soapaction", "last-event-id":
		return true
	}
	return slices.ContainsFunc(
		[]string{"accept-", "content-", "if-", "proxy-", "sec-", "x-forwarded-", "mcp-"},
		func(prefix string) bool { return strings.HasPrefix(name, prefix) },
	)
}
