package downstream

import (
	"net/http"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// Placeholder is [Sender.Credential] with the text in place of every secret and token,
// none of which is read or fetched. A caller without a key is taken to have signed
// in with a token that can be exchanged. The error is an [*source.Error].
func Placeholder(r *source.Route, caller access.Caller, text string) (Credential, error) {
	p := r.Auth
	if p == nil {
		return Credential{}, nil
	}
	if err := checkAuth(r); err != nil {
		return Credential{}, unavailable(err, false)
	}
	if p.Type == mapping.TokenExchange && caller.KeyID != "" {
		return Credential{}, noCallerToken()
	}
	c := Credential{profile: p, secret: text, headers: map[string]string{}, soapHeaders: map[string]string{}}
	for name := range p.Headers {
		c.headers[name] = text
	}
	for path := range p.SOAPHeaders {
		c.soapHeaders[path] = text
	}
	return c, nil
}

// AddHeaders gives a request what sending it would, short of a trace context: its
// correlation headers and its credential.
func AddHeaders(r *source.Route, req *http.Request, credential Credential, ids correlation.IDs) {
	r.Correlation.Apply(req.Header, ids)
	credential.apply(req)
}
