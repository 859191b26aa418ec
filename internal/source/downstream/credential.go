package downstream

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/net/http/httpguts"

	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A Credential is an auth profile with its secrets at hand. The zero Credential is none.
type Credential struct {
	profile *mapping.AuthProfile
	// secret is what a request carries: for OAuth, the token.
	secret string
	// headers, soapHeaders and variables are the profile's, with each secret in place of its name.
	headers, soapHeaders, variables map[string]string
	// client is set if the profile has TLS settings.
	client *http.Client
	// tokens is where an OAuth token is kept, and resource what it is for.
	tokens   *tokenSlot
	resource string
	// personal reports that secret is the token of a user's own account.
	personal bool
	holder   holder
}

// A holder is whom a credential was gathered for, and a process counts against.
type holder struct{ client, caller string }

// Credential gathers what the route's auth profile needs, for the caller that ctx
// carries, short of a user's own token: see [Credential.ForUser]. The error is an [*source.Error].
func (s *Sender) Credential(ctx context.Context, r *source.Route) (Credential, error) {
	caller := access.FromContext(ctx)
	who := holder{caller.Client, cmp.Or(caller.Subject, caller.Token.Subject, caller.KeyID)}
	if r.Auth == nil {
		return Credential{holder: who}, nil
	}
	limited := withLazyTimeout(ctx, r.Timeout())
	defer limited.cancel()
	c, err := s.credential(limited, r)
	if c.holder = who; err == nil {
		return c, nil
	}
	if _, explained := errors.AsType[*source.Error](err); !explained {
		err = unavailable(err, false)
	}
	return Credential{}, err
}

func unavailable(cause error, retryable bool) *source.Error {
	return source.Failed("the tool's credential is not available", cause, retryable)
}

// checkAuth finds what keeps the route's profile from serving, whatever its secrets are.
func checkAuth(r *source.Route) error {
	switch p := r.Auth; {
	case source.InBody(p) && !r.Source.EmbedsCredentials():
		return fmt.Errorf("auth profile %q is for SOAP, and the endpoint is not", p.Name)
	case names.MethodOverride(p.Header) || names.MethodOverride(p.Query):
		return fmt.Errorf("auth profile %q would override the method of the request", p.Name)
	case p.TLS != (mapping.TLS{}) && !isHTTPS(r.Target.URL) && !isHTTPS(p.TokenURL):
		return fmt.Errorf("auth profile %q has TLS settings, and the target %q is not https", p.Name, r.Target.Name)
	}
	_, err := source.Variables(r.Target, r.Auth)
	return err
}

func (s *Sender) credential(ctx context.Context, r *source.Route) (c Credential, err error) {
	p := r.Auth
	c.profile = p
	if err := checkAuth(r); err != nil {
		return c, err
	}
	if r.Target.Command != "" {
		named, _ := source.Variables(r.Target, p) // It has been checked.
		c.variables, err = s.secrets(ctx, r.Tenant, named)
		return c, err
	}
	if p.TLS != (mapping.TLS{}) {
		if c.client, err = s.tlsClient(ctx, r); err != nil {
			return c, err
		}
	}
	if c.soapHeaders, err = s.secrets(ctx, r.Tenant, p.SOAPHeaders); err != nil {
		return c, err
	}
	if c.headers, err = s.secrets(ctx, r.Tenant, p.Headers); err != nil {
		return c, err
	}
	for name, value := range c.headers {
		// HTTP drops the spaces, and a value must be recognised as it was sent.
		if c.headers[name] = strings.Trim(value, " \t"); !httpguts.ValidHeaderFieldValue(value) {
			return c, fmt.Errorf("what %s gives holds a control character", p.Headers[name])
		}
	}
	if p.Secret == "" || p.Type == mapping.AuthorizationCode {
		return c, nil
	}
	if c.secret, err = s.secret(ctx, r.Tenant, p.Secret); err != nil {
		return c, err
	}
	if p.Type == mapping.OAuth2 || p.Type == mapping.TokenExchange {
		c.resource = cmp.Or(p.Resource, r.Source.Resource(r.Target))
		if c.secret, c.tokens, err = s.tokenSource(r, c).token(ctx, p.Type); err != nil {
			return c, err
		}
	}
	if c.secret = asSent(p, c.secret); !httpguts.ValidHeaderFieldValue(c.secret) {
		return c, fmt.Errorf("what %s gives holds a control character", p.Secret)
	}
	return c, nil
}

// asSent drops what is pasted along with a token. HTTP drops the spaces around a
// header's value in any case, and the token must be recognised if an answer repeats it.
func asSent(p *mapping.AuthProfile, secret string) string {
	token := strings.Trim(secret, " \t")
	if scheme, rest, found := strings.Cut(token, " "); found && p.Type == mapping.Bearer && strings.EqualFold(scheme, "Bearer") {
		return strings.TrimLeft(rest, " \t")
	}
	if token != "" && (p.Type == mapping.Bearer || p.Type == mapping.APIKey) {
		return token
	}
	return secret
}

func (s *Sender) secret(ctx context.Context, tenant, name string) (string, error) {
	value, err := s.Secrets(ctx, tenant, name)
	// Editors leave these in a secret's file.
	value = strings.TrimRight(strings.TrimPrefix(value, "\ufeff"), "\r\n")
	if err == nil && value == "" {
		err = errors.New("it is empty")
	}
	if err != nil {
		return "", fmt.Errorf("looking up %s failed (%w)", name, err)
	}
	return value, nil
}

// secrets returns a copy of a map whose values name secrets, with the secrets in their place.
func (s *Sender) secrets(ctx context.Context, tenant string, named map[string]string) (values map[string]string, err error) {
	values = maps.Clone(named)
	for key, name := range named {
		if values[key], err = s.secret(ctx, tenant, name); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// Renewable reports whether a target has refused, by that status, a token that can be
// replaced. [Sender.Credential] then gives a new one.
func (c Credential) Renewable(status int) bool {
	return (c.tokens != nil || c.personal) && status == http.StatusUnauthorized
}

// Secret implements [source.Secrets].
func (c Credential) Secret(header string) string {
	if header == "" {
		return c.secret
	}
	return c.soapHeaders[header]
}

// values appends, to an empty list, the texts that would give the credential away.
func (c Credential) values(values []string) []string {
	if c.secret != "" {
		values = append(values, c.secret)
	}
	if c.profile.Type == mapping.Basic {
		values = append(values, c.basic())
	}
	for _, value := range c.soapHeaders {
		values = append(values, value)
	}
	for _, value := range c.headers {
		values = append(values, value)
	}
	for _, value := range c.variables {
		values = append(values, value)
	}
	slices.Sort(values)
	return values
}

// RedactorFor returns a redactor that also knows a credential of the tenant's.
func (s *Sender) RedactorFor(tenant string, c Credential) payloadlog.Redactor {
	if c.profile == nil {
		return s.Redactor
	}
	rules := payloadlog.Rules{Values: c.values(nil)}
	if c.profile.Type == mapping.TokenExchange || c.personal { // The next call has another caller's token.
		return s.Redactor.With(rules)
	}
	redactor, _ := s.redactors.get(profileKey{tenant, c.profile.Name, c.resource}, rules.Values, func() (payloadlog.Redactor, error) {
		return s.Redactor.With(rules), nil
	})
	return redactor
}

// minRecognisable is the length from which a text is unlikely to be ordinary data too.
const minRecognisable = 8

// In reports whether a JSON text repeats the credential as it was sent.
func (c Credential) In(text []byte) bool {
	if c.profile == nil || len(text) < minRecognisable {
		return false
	}
	values := c.values(make([]string, 0, 4))
	for _, value := range values {
		if escaped := url.QueryEscape(value); escaped != value {
			values = append(values, escaped)
		}
	}
	holds := func(text []byte) bool {
		return slices.ContainsFunc(values, func(v string) bool { return len(v) >= minRecognisable && bytes.Contains(text, []byte(v)) })
	}
	return holds(text) || anyEscapedString(text, holds)
}

// anyEscapedString reports whether match holds for what one of the strings in valid
// JSON says, of those with an escape. Encoders differ in what they escape.
func anyEscapedString(text []byte, match func(said []byte) bool) bool {
	var said []byte
	for {
		end := bytes.IndexByte(text, '\\')
		if end < 0 {
			return false
		}
		start := max(0, bytes.LastIndexByte(text[:end], '"'))
		for ; end < len(text) && text[end] != '"'; end++ {
			if text[end] == '\\' {
				end++
			}
		}
		end = min(end+1, len(text))
		said, _ = jsontext.AppendUnquote(said[:0], text[start:end]) // It replaces what is not Unicode.
		if match(said) {
			return true
		}
		text = text[end:]
	}
}

func (c Credential) basic() string {
	return base64.StdEncoding.EncodeToString([]byte(c.profile.Username + ":" + c.secret))
}

func (c Credential) apply(req *http.Request) {
	for name, value := range c.headers {
		req.Header.Set(name, value)
	}
	switch p := c.profile; {
	case p == nil:
	case p.Type == mapping.Bearer, p.Type == mapping.OAuth2, p.Type == mapping.TokenExchange, p.Type == mapping.AuthorizationCode && c.secret != "":
		req.Header.Set("Authorization", "Bearer "+c.secret)
	case p.Type == mapping.Basic:
		req.Header.Set("Authorization", "Basic "+c.basic())
	case p.Header != "":
		req.Header.Set(p.Header, c.secret)
	case p.Cookie != "":
		req.Header.Set("Cookie", replacePair(req.Header.Get("Cookie"), "; ", p.Cookie, c.secret))
	case p.Query != "":
		req.URL.RawQuery = replacePair(req.URL.RawQuery, "&", url.QueryEscape(p.Query), url.QueryEscape(c.secret))
	}
}

// replacePair appends name=value to a list of pairs, in place of any pair of that
// name. The members of an exploded object could otherwise bring one in.
func replacePair(list, separator, name, value string) string {
	var kept []string
	for pair := range strings.SplitSeq(list, separator) {
		if key, _, _ := strings.Cut(pair, "="); pair != "" && !strings.EqualFold(key, name) {
			kept = append(kept, pair)
		}
	}
	return strings.Join(append(kept, name+"="+value), separator)
}
