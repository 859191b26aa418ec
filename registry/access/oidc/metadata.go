package oidc

import (
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/mcpgov/mcpgov/internal/front/mount"
)

// MetadataPath is where [Verifier.Metadata] is mounted, at the root of the
// resource's origin.
const MetadataPath = "/.well-known/oauth-protected-resource/"

// endpointPath matches /{tenant} and /{tenant}/{toolset}, and nothing that would
// need escaping in a URL or a header.
var endpointPath = regexp.MustCompile(`^(/[\w-]{1,128}){1,2}/?$`)

// endpoint returns the path below [Options.Resource] that a request to the MCP
// handler is for. It keeps a final slash, since clients compare URLs as text.
func (v *Verifier) endpoint(r *http.Request) (below string, ok bool) {
	for _, segment := range mount.Below(r) {
		below += "/" + url.PathEscape(segment)
	}
	if strings.HasSuffix(r.URL.Path, "/") {
		below += "/"
	}
	return below, v.opts.Resource != "" && endpointPath.MatchString(below)
}

// metadataURL returns the location of the metadata of [Options.Resource], as in
// RFC 9728, section 3.1.
func (v *Verifier) metadataURL() (origin, path string) {
	u, _ := url.Parse(v.opts.Resource) // New has checked it.
	return u.Scheme + "://" + u.Host, strings.TrimSuffix(MetadataPath, "/") + u.EscapedPath()
}

// Challenge returns the WWW-Authenticate value for a refused request to an MCP
// endpoint. It fits mcpgov.HandlerOptions.Challenge.
func (v *Verifier) Challenge(r *http.Request) string {
	var params []string
	if bearer(r) != "" {
		params = append(params, `error="invalid_token"`)
	}
	if below, ok := v.endpoint(r); ok {
		origin, path := v.metadataURL()
		params = append(params, `resource_metadata="`+origin+path+below+`"`)
	}
	if len(v.opts.Scopes) > 0 {
		params = append(params, `scope="`+strings.Join(v.opts.Scopes, " ")+`"`)
	}
	if len(params) == 0 {
		return `Bearer realm="mcp"` // RFC 6750 asks for at least one parameter.
	}
	return "Bearer " + strings.Join(params, ", ")
}

// Metadata serves each MCP endpoint's protected resource metadata (RFC 9728), which
// names the issuer. Mount it at [MetadataPath]. It needs [Options.Resource].
//
// The documents are public, and alike whether or not a tenant or toolset exists.
func (v *Verifier) Metadata() http.Handler {
	_, prefix := v.metadataURL()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		below, ok := strings.CutPrefix(r.URL.EscapedPath(), prefix)
		if !ok || v.opts.Resource == "" || !endpointPath.MatchString(below) {
			http.NotFound(w, r)
			return
		}
		header := w.Header()
		header.Set("Access-Control-Allow-Origin", "*")
		switch r.Method {
		case http.MethodGet, http.MethodHead:
			header.Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(struct {
				Resource string   `json:"resource"`
				Issuers  []string `json:"authorization_servers"`
				Methods  []string `json:"bearer_methods_supported"`
				Scopes   []string `json:"scopes_supported,omitempty"`
			}{v.opts.Resource + below, []string{v.opts.Issuer}, []string{"header"}, v.opts.Scopes})
		case http.MethodOptions:
			// A client in a browser sends MCP-Protocol-Version, and so asks first.
			header.Set("Access-Control-Allow-Headers", "*")
			w.WriteHeader(http.StatusNoContent)
		default:
			header.Set("Allow", "GET, HEAD, OPTIONS")
			w.WriteHeader(http.StatusMethodNotAllowed)
		}
	})
}
