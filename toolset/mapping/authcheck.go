package mapping

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/http/httpguts"

	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/registry/problem"
)

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// AuthTypes returns every type of auth profile.
func AuthTypes() []AuthType {
	return []AuthType{Bearer, Basic, APIKey, OAuth2, TokenExchange, AuthorizationCode, MutualTLS, WSSecurity, SOAPHeaders, Env}
}

// Validate returns an error unless the type is one of [AuthTypes].
func (t AuthType) Validate() error { return oneOf(t, "a type of auth profile", AuthTypes()...) }

// Validate returns a [problem.List] of everything wrong with the profile.
func (p AuthProfile) Validate() error {
	var problems problem.List
	problems.Add("name", names.Identifier(p.Name))
	if err := p.Type.Validate(); err == nil {
		p.checkUnused(&problems)
		p.checkType(&problems)
	} else {
		problems.Add("type", err)
	}
	if public := p.Type == AuthorizationCode && p.Secret == ""; !public && p.Type != MutualTLS && p.Type != SOAPHeaders && p.Type != Env {
		problems.Add("secret", names.Secret(p.Secret))
	}
	p.checkHeaders(&problems)
	problems.Add("tls", p.TLS.validate())
	if len(p.Targets) == 0 {
		problems.Addf("targets", "name at least one target that this credential may be sent to")
	}
	problems.Add("publishers", validPublishers(p.Publishers))
	return problems.Err()
}

// checkUnused refuses the fields that the type would ignore.
func (p AuthProfile) checkUnused(problems *problem.List) {
	only := func(path string, set bool, types ...AuthType) {
		if set && !slices.Contains(types, p.Type) {
			problems.Addf(path, "is not used by the type %s, only by %q", p.Type, types)
		}
	}
	only("secret", p.Secret != "", Bearer, Basic, APIKey, OAuth2, TokenExchange, AuthorizationCode, WSSecurity)
	only("username", p.Username != "", Basic, WSSecurity)
	only("header", p.Header != "", APIKey)
	only("query", p.Query != "", APIKey)
	only("cookie", p.Cookie != "", APIKey)
	only("authUrl", p.AuthURL != "", AuthorizationCode)
	only("issuer", p.Issuer != "", AuthorizationCode)
	only("tokenUrl", p.TokenURL != "", OAuth2, TokenExchange, AuthorizationCode)
	only("clientId", p.ClientID != "", OAuth2, TokenExchange, AuthorizationCode)
	only("scopes", len(p.Scopes) > 0, OAuth2, TokenExchange, AuthorizationCode)
	only("audience", p.Audience != "", OAuth2, TokenExchange, AuthorizationCode)
	only("resource", p.Resource != "", OAuth2, TokenExchange, AuthorizationCode)
	only("digest", p.Digest, WSSecurity)
	only("soapHeaders", len(p.SOAPHeaders) > 0, SOAPHeaders)
	only("env", len(p.Env) > 0, Env)
}

// checkType adds what the type needs and lacks.
func (p AuthProfile) checkType(problems *problem.List) {
	need := func(path string, ok bool, format string, args ...any) {
		if !ok {
			problems.Addf(path, format, args...)
		}
	}
	switch p.Type {
	case Basic:
		need("username", p.Username != "" && !strings.Contains(p.Username, ":"), "basic authentication needs a user name, without a colon")
	case APIKey:
		places := slices.DeleteFunc([]string{p.Header, p.Query, p.Cookie}, func(s string) bool { return s == "" })
		need("header", len(places) == 1, "an API key needs exactly one of header, query and cookie")
		need("header", p.Header == "" || httpguts.ValidHeaderFieldName(p.Header), "%q is not a valid header name", p.Header)
		need("header", !names.MethodOverride(p.Header), "%q would change the method of every request; describe it in the API instead", p.Header)
		need("query", !names.MethodOverride(p.Query), "%q would change the method of every request; describe it in the API instead", p.Query)
		need("cookie", p.Cookie == "" || httpguts.ValidHeaderFieldName(p.Cookie), "%q is not a valid cookie name", p.Cookie)
	case OAuth2, TokenExchange, AuthorizationCode:
		p.checkEndpoints(problems)
		need("clientId", p.ClientID != "", "asking for a token needs a client ID")
		need("resource", p.Resource == "" || isResource(p.Resource), "must be an absolute URI with no spaces and no #fragment, such as https://api.example.com")
	case MutualTLS:
		need("tls", p.TLS != TLS{}, "name the secrets that hold the certificate and the key, or the CA")
	case WSSecurity:
		need("username", p.Username != "", "a UsernameToken needs a user name")
	case SOAPHeaders:
		need("soapHeaders", len(p.SOAPHeaders) > 0, "name at least one header and the secret that fills it")
		for _, path := range slices.Sorted(maps.Keys(p.SOAPHeaders)) {
			need("soapHeaders."+path, !slices.Contains(strings.Split(path, "."), ""), "must be a header's name, or a path such as Login.password")
			problems.Add("soapHeaders."+path, names.Secret(p.SOAPHeaders[path]))
		}
	case Env:
		need("env", len(p.Env) > 0, "name at least one variable and the secret that fills it")
		need("headers", len(p.Headers) == 0, "a command is sent no HTTP headers")
		need("tls", p.TLS == TLS{}, "a command is not reached over TLS")
		for _, variable := range slices.Sorted(maps.Keys(p.Env)) {
			if variableName.MatchString(variable) {
				problems.Add("env."+variable, names.Secret(p.Env[variable]))
			} else { // It is not repeated, since it may be a whole line such as "KEY=value".
				problems.Addf("env", "a variable's name is not valid; use letters, digits and _, as in GITHUB_TOKEN")
			}
		}
	}
}

func (p AuthProfile) checkEndpoints(problems *problem.List) {
	switch {
	case p.Type != AuthorizationCode:
		problems.Add("tokenUrl", validURL(p.TokenURL))
		return
	case p.AuthURL != "" && p.TokenURL != "":
		problems.Add("authUrl", validURL(p.AuthURL))
		problems.Add("tokenUrl", validURL(p.TokenURL))
	case p.AuthURL != "":
		problems.Addf("tokenUrl", "goes with authUrl; give both, or neither to have them discovered")
	case p.TokenURL != "":
		problems.Addf("authUrl", "goes with tokenUrl; give both, or neither to have them discovered")
	}
	if strings.Contains(p.Issuer, "?") {
		problems.Addf("issuer", "must not have a query")
	} else if p.Issuer != "" {
		problems.Add("issuer", validURL(p.Issuer))
	}
}

// isResource reports whether a text is a resource indicator of RFC 8707, which a URN can be.
func isResource(text string) bool {
	u, err := url.Parse(text)
	return err == nil && u.IsAbs() && !strings.ContainsFunc(text, func(r rune) bool { return r == '#' || unicode.IsSpace(r) })
}

func (p AuthProfile) checkHeaders(problems *problem.List) {
	filled := map[string]bool{
		strings.ToLower(p.Header): true,
		"authorization":           slices.Contains([]AuthType{Bearer, Basic, OAuth2, TokenExchange, AuthorizationCode}, p.Type) || strings.EqualFold(p.Header, "authorization"),
	}
	for _, name := range slices.Sorted(maps.Keys(p.Headers)) {
		path, lower := "headers."+name, strings.ToLower(name)
		switch {
		case !httpguts.ValidHeaderFieldName(name):
			// It is not repeated, since it may be a whole line such as "X-Key: value".
			problems.Addf("headers", "a header's name is not valid; use letters, digits and hyphens, as in X-Subscription")
			continue
		case filled[lower]:
			problems.Addf(path, "the profile fills this header already")
		case lower != "authorization" && names.ReservedHeader(name), names.MethodOverride(name), lower == "soapaction", strings.HasPrefix(lower, "mcp-"):
			problems.Addf(path, "belongs to HTTP or to the API's protocol, so no secret can fill it")
		default:
			problems.Add(path, names.Secret(p.Headers[name]))
		}
		filled[lower] = true
	}
}

func (t TLS) validate() error {
	var problems problem.List
	if t.Certificate != "" || t.Key != "" {
		problems.Add("certificate", names.Secret(t.Certificate))
		problems.Add("key", names.Secret(t.Key))
	}
	if t.CA != "" {
		problems.Add("ca", names.Secret(t.CA))
	}
	return problems.Err()
}
