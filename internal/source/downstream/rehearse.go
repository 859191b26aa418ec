package downstream

import (
	"net/http"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// StandIn is [Sender.Credential] with the text in place of every secret and token,
// none of which is read or fetched. A caller without a key is taken to have signed
// in with a token that can be exchanged. The error is an [*Error].
func (r *Route) StandIn(caller access.Caller, text string) (Credential, error) {
	p := r.Auth
	if p == nil {
		return Credential{}, nil
	}
	if err := r.checkAuth(); err != nil {
		return Credential{}, unavailable(err, false)
	}
	if p.Type == mapping.TokenExchange && caller.KeyID != "" {
		return Credential{}, noCallerToken()
	}
	c := Credential{profile: p, secret: text, soapHeaders: map[string]string{}}
	for path := range p.SOAPHeaders {
		c.soapHeaders[path] = text
	}
	return c, nil
}

// Dress gives a request what [Sender.Send] would, short of a trace context: its
// correlation headers and its credential.
func (r *Route) Dress(req *http.Request, credential Credential, ids correlation.IDs) {
	r.Correlation.Apply(req.Header, ids)
	credential.apply(req)
}
