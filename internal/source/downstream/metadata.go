package downstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/mcpgov/mcpgov/internal/source"
)

const maxMetadataBytes = 256 << 10

// Provider returns the profile's provider, and discovers what the profile leaves out.
// The resource is the one to ask for unless the profile, or the target, names another.
func (c CodeClient) Provider(ctx context.Context, resource string) (Provider, error) {
	profile := c.route.Auth
	p := Provider{Issuer: profile.Issuer, AuthURL: profile.AuthURL, TokenURL: profile.TokenURL, Resource: cmp.Or(profile.Resource, resource), Scopes: profile.Scopes}
	if p.AuthURL != "" {
		return p, nil
	}
	if p.Issuer == "" {
		if err := c.askTarget(ctx, &p); err != nil {
			return p, fmt.Errorf("the metadata of target %q (RFC 9728): %w", c.route.Target.Name, err)
		}
	}
	if err := c.askIssuer(ctx, &p); err != nil {
		return p, fmt.Errorf("the metadata of issuer %.200q (RFC 8414): %w", p.Issuer, err)
	}
	return p, nil
}

// askTarget finds an MCP server's issuer, and the scopes and resource that it goes by.
func (c CodeClient) askTarget(ctx context.Context, p *Provider) error {
	u, err := c.route.URL()
	if err != nil {
		return err
	}
	challenge, err := c.challenge(ctx)
	if err != nil {
		return err
	}
	target := c.route.Target.URL
	const name = "oauth-protected-resource"
	places := []string{wellKnown(target, name), wellKnown(u.Scheme+"://"+u.Host, name)}
	if given := challenge["resource_metadata"]; given != "" {
		if err := checkDiscovered(given, target); err != nil {
			return err
		}
		places = []string{given}
	}
	found, err := fetchMetadata[struct {
		Resource string   `json:"resource"`
		Issuers  []string `json:"authorization_servers"`
		Scopes   []string `json:"scopes_supported"`
	}](ctx, c.http, places)
	switch {
	case err != nil:
		return err
	case !covers(found.Resource, target): // Or a server could be given tokens that are good for another.
		return fmt.Errorf("it is about the resource %.200q, which is not the target", found.Resource)
	case len(found.Issuers) == 0:
		return errors.New("it names no authorization server")
	}
	p.Issuer, p.Resource = found.Issuers[0], cmp.Or(c.route.Auth.Resource, found.Resource)
	if len(p.Scopes) == 0 {
		p.Scopes = strings.Fields(cmp.Or(challenge["scope"], strings.Join(found.Scopes, " ")))
	}
	return checkDiscovered(p.Issuer, target)
}

// askIssuer finds the endpoints, at the places and in the order that MCP's authorization gives.
func (c CodeClient) askIssuer(ctx context.Context, p *Provider) error {
	base := strings.TrimSuffix(p.Issuer, "/")
	found, err := fetchMetadata[struct {
		Issuer      string   `json:"issuer"`
		AuthURL     string   `json:"authorization_endpoint"`
		TokenURL    string   `json:"token_endpoint"`
		Challenges  []string `json:"code_challenge_methods_supported"`
		AuthMethods []string `json:"token_endpoint_auth_methods_supported"`
		NamesItself bool     `json:"authorization_response_iss_parameter_supported"`
	}](ctx, c.http, []string{wellKnown(base, "oauth-authorization-server"), wellKnown(base, "openid-configuration"), base + "/.well-known/openid-configuration"})
	switch {
	case err != nil:
		return err
	case found.Issuer != p.Issuer:
		return fmt.Errorf("it is about another issuer, %.200q", found.Issuer)
	case !slices.Contains(found.Challenges, "S256"):
		return errors.New("it does not offer PKCE with S256; if the server has it even so, give the profile authUrl and tokenUrl")
	}
	p.AuthURL, p.TokenURL, p.NamesItself = found.AuthURL, found.TokenURL, found.NamesItself
	p.SecretInBody = slices.Contains(found.AuthMethods, "client_secret_post") && !slices.Contains(found.AuthMethods, "client_secret_basic")
	return cmp.Or(checkDiscovered(p.AuthURL, p.Issuer), checkDiscovered(p.TokenURL, p.Issuer))
}

var challengeParam = regexp.MustCompile(`([\w-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*))`)

// challenge returns the parameters with which the target refuses a request that has no token.
func (c CodeClient) challenge(ctx context.Context) (map[string]string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.route.Target.URL, strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"ping"}`))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "application/json, text/event-stream")
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, withoutURL(err)
	}
	defer resp.Body.Close()
	params := map[string]string{}
	for _, match := range challengeParam.FindAllStringSubmatch(strings.Join(resp.Header.Values("WWW-Authenticate"), ","), -1) {
		params[strings.ToLower(match[1])] = strings.ReplaceAll(match[2], `\`, "") + match[3]
	}
	return params, nil
}

// fetchMetadata returns the document at the first of the places that has one.
func fetchMetadata[T any](ctx context.Context, client *http.Client, places []string) (found T, err error) {
	for _, place := range slices.Compact(places) {
		var body []byte
		if body, err = get(ctx, client, place); err != nil {
			return found, err
		}
		var document T
		if json.Unmarshal(body, &document) == nil {
			return document, nil
		}
	}
	return found, fmt.Errorf("there is none at %.200q", places)
}

// get returns no body for a place that has nothing.
func get(ctx context.Context, client *http.Client, place string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, place, nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", "application/json")
	resp, err := client.Do(req)
	if err != nil {
		return nil, withoutURL(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, nil
	}
	return io.ReadAll(http.MaxBytesReader(nil, resp.Body, maxMetadataBytes))
}

// wellKnown puts a well-known name between the host and the path of a valid URL.
func wellKnown(address, name string) string {
	u, _ := url.Parse(address)
	place := u.Scheme + "://" + u.Host + "/.well-known/" + name + strings.TrimSuffix(u.EscapedPath(), "/")
	if u.RawQuery != "" {
		place += "?" + u.RawQuery
	}
	return place
}

// covers reports whether a resource is the target, or a part of its server that holds it.
func covers(resource, target string) bool {
	r, errR := url.Parse(resource)
	t, errT := url.Parse(target)
	return errR == nil && errT == nil && source.Origin(resource) == source.Origin(target) && r.Fragment == "" &&
		(r.RawQuery == "" || r.RawQuery == t.RawQuery) && strings.HasPrefix(t.EscapedPath()+"/", strings.TrimSuffix(r.EscapedPath(), "/")+"/")
}

// checkDiscovered refuses a URL that is no plain web address, or is less secure than the one that named it.
func checkDiscovered(address, namedBy string) error {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.User != nil || strings.Contains(address, "#") || u.Scheme != "https" && (u.Scheme != "http" || isHTTPS(namedBy)) {
		return fmt.Errorf("it names %.200q, which is not a plain https URL", address)
	}
	return nil
}
