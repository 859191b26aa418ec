package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
)

const (
	remoteTimeout = 5 * time.Minute
	// urlVariable stands in for -url.
	urlVariable = "MCPGOV_URL"
)

var (
	errNotAGateway = errors.New("the answer is not a gateway's; check -url")
	errNoTenant    = errors.New("there is no tenant")
)

// A remote is the admin API of a running gateway.
type remote struct {
	base  *url.URL
	token string
	role  access.Role
}

// newRemote takes the address of the gateway, or that of its Portal.
func newRemote(address string, getenv func(string) string) (*remote, error) {
	return newRemoteAs(access.Admin, address, getenv)
}

// newPlanRemote is for planning, which any reader may do. Of several tokens it takes the one that sees most.
func newPlanRemote(address string, getenv func(string) string) (*remote, error) {
	for _, role := range []access.Role{access.Admin, access.Security, access.Viewer} {
		if strings.TrimSpace(getenv(tokenVariable(role))) != "" {
			return newRemoteAs(role, address, getenv)
		}
	}
	_, err := newRemote(address, getenv)
	if errors.As(err, new(usageError)) {
		return nil, err
	}
	return nil, fmt.Errorf("%w, or %s to its viewer token", err, tokenVariable(access.Viewer))
}

// newSecurityRemote is for commands that read the audit log, of which Security sees the most.
// It falls back on the admin's token.
func newSecurityRemote(address string, getenv func(string) string) (*remote, error) {
	if strings.TrimSpace(getenv(tokenVariable(access.Security))) == "" {
		return newRemote(address, getenv)
	}
	return newRemoteAs(access.Security, address, getenv)
}

func newRemoteAs(role access.Role, address string, getenv func(string) string) (*remote, error) {
	address = cmp.Or(address, strings.TrimSpace(getenv(urlVariable)))
	base, err := url.Parse(strings.TrimSuffix(strings.TrimRight(address, "/")+"/", portalPath))
	if err != nil || base.Host == "" || base.User != nil || base.Scheme != "http" && base.Scheme != "https" {
		return nil, usageError("-url needs the address of the running gateway, as in http://127.0.0.1:8080, with no user name or password; or set " + urlVariable)
	}
	token, err := readToken(getenv, tokenVariable(role))
	if err != nil {
		return nil, err
	}
	if token == "" {
		return nil, fmt.Errorf("set %s to the %s token of the running gateway", tokenVariable(role), role)
	}
	return &remote{base, token, role}, nil
}

// tenants returns the names of all tenants.
func (r *remote) tenants(ctx context.Context) (names []string, _ error) {
	for query := (url.Values{}); ; {
		answer, err := r.do(ctx, http.MethodGet, "", "", query, nil)
		if err != nil {
			return nil, err
		}
		var page struct {
			Items []string `json:"items"`
			Next  string   `json:"next"`
		}
		if json.Unmarshal(answer, &page) != nil || page.Items == nil {
			return nil, errNotAGateway
		}
		if names = append(names, page.Items...); page.Next == "" {
			return names, nil
		}
		query.Set("after", page.Next)
	}
}

// exchange sends a value, unless that is nil, to one of a tenant's routes, and decodes the answer.
func (r *remote) exchange(ctx context.Context, method, tenant, route string, query url.Values, in, out any) (err error) {
	var body []byte
	if in != nil {
		body, err = json.Marshal(in)
	}
	if err == nil {
		body, err = r.do(ctx, method, tenant, route, query, body)
	}
	if err != nil {
		return explain("tenant "+tenant, err)
	}
	if json.Unmarshal(body, out) != nil {
		return errNotAGateway
	}
	return nil
}

// readPage returns one page of a tenant's list, and the cursor of the next.
func readPage[T any](ctx context.Context, r *remote, tenant, route string, query url.Values) (items []T, next string, _ error) {
	var page struct {
		Items []T
		Next  string
	}
	err := r.exchange(ctx, http.MethodGet, tenant, route, query, nil, &page)
	if err == nil && page.Items == nil {
		err = errNotAGateway
	}
	return page.Items, page.Next, err
}

// do sends a request to one of a tenant's routes, or with neither to the list of tenants,
// and returns the body of the answer.
func (r *remote) do(ctx context.Context, method, tenant, route string, query url.Values, body []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, remoteTimeout)
	defer cancel()
	stream, err := r.open(ctx, method, path.Join("tenants", url.PathEscape(tenant), route), query, body)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	answer, err := io.ReadAll(stream)
	if err != nil {
		return nil, fmt.Errorf("reading the gateway's answer: %w", err)
	}
	return answer, nil
}

// open sends a request to any route of the API, and returns the body of the answer unread.
func (r *remote) open(ctx context.Context, method, route string, query url.Values, body []byte) (io.ReadCloser, error) {
	address := r.base.JoinPath(portalPath, "api/v1", route)
	address.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+r.token)
	if body != nil {
		request.Header.Set("Content-Type", "application/yaml")
	}
	// A redirect would turn a POST into a GET, or pass a proxy's login page off as the answer.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("the gateway did not answer: %w", err)
	}
	if response.StatusCode != http.StatusOK && response.StatusCode != http.StatusCreated {
		defer response.Body.Close()
		answer, _ := io.ReadAll(response.Body) // The status says enough without it.
		return nil, r.refusal(response, answer)
	}
	return response.Body, nil
}

// refusal turns an RFC 9457 problem into an error.
func (r *remote) refusal(response *http.Response, body []byte) error {
	var refused struct {
		Detail string       `json:"detail"`
		Errors problem.List `json:"errors"`
	}
	switch {
	case response.StatusCode == http.StatusUnauthorized:
		return fmt.Errorf("the gateway does not accept the token in %s (%s)", tokenVariable(r.role), response.Status)
	case json.Unmarshal(body, &refused) != nil || refused.Detail == "":
		return fmt.Errorf("%w (%s)", errNotAGateway, response.Status)
	case len(refused.Errors) == 0:
		return errors.New(refused.Detail)
	}
	return refused.Errors
}
