// Package rest turns an endpoint's arguments into the HTTP request that its
// binding describes. It sends nothing.
package rest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

const defaultAccept = "application/json, */*;q=0.8"

// NewRequest builds the request for one call, below the URL base.
//
// The endpoint's binding has passed [Check], and contentType is empty or has passed
// [CheckContentType]. args is a validated JSON object under the endpoint's own
// argument names. Values that cannot be sent as they are give a
// [problem.List], with each argument's name as the path; its messages repeat
// neither a name nor a value. Any other error is not the caller's fault.
func NewRequest(ctx context.Context, base *url.URL, e *mapping.Endpoint, contentType string, args json.RawMessage) (*http.Request, error) {
	binding := e.REST
	arguments, err := value(bytes.TrimSpace(args)).members()
	if err != nil {
		return nil, fmt.Errorf("reading the arguments: %w", err)
	}
	b := builder{binding: binding, arguments: arguments, header: make(http.Header, 4)}
	template, fixedQuery, _ := strings.Cut(binding.Path, "?")
	for _, query := range []string{base.RawQuery, escapeLiteral(fixedQuery)} {
		if query != "" {
			b.fixedQuery = append(b.fixedQuery, query)
		}
	}
	for name, text := range binding.Headers {
		b.header.Set(name, text)
	}
	b.checkOverrides(e)
	path := b.path(template)
	b.parameters()
	body, err := b.body(contentType)
	if err != nil {
		return nil, err
	}
	if len(b.problems) > 0 {
		return nil, b.problems
	}

	// The URL is filled in afterwards, to save printing and parsing it.
	req, err := http.NewRequestWithContext(ctx, binding.Method, "", bytes.NewReader(body))
	if err != nil {
		return nil, fmt.Errorf("building the request: %w", err)
	}
	target := req.URL
	*target = *base
	target.RawPath = strings.TrimRight(base.EscapedPath(), "/") + path
	if target.Path, err = url.PathUnescape(target.RawPath); err != nil {
		return nil, fmt.Errorf("building the path: %w", err)
	}
	target.RawQuery = strings.Join(append(b.fixedQuery, b.query...), "&")
	target.Fragment, target.RawFragment = "", ""
	req.Host, req.Header = target.Host, b.header
	req.Header.Set("Accept", cmp.Or(binding.Accept, defaultAccept))
	return req, nil
}

// A builder collects the parts of one request, and what is wrong with them.
type builder struct {
	binding   *mapping.REST
	arguments []member

	fixedQuery []string
	query      []string
	header     http.Header
	problems   problem.List
}

// argument returns the named argument, or nil if it was not given.
func (b *builder) argument(name string) value {
	for _, m := range b.arguments {
		if m.name == name {
			return m.value
		}
	}
	return nil
}

func (b *builder) parameters() {
	var cookies []string
	for _, p := range b.binding.Parameters {
		v := b.argument(p.Argument)
		if p.In == mapping.InPath || v == nil {
			continue
		}
		var err error
		switch p.In {
		case mapping.InQuery:
			b.query, err = b.appendPairs(b.query, p, v)
		case mapping.InCookie:
			cookies, err = b.appendPairs(cookies, p, v)
		default:
			err = b.setHeader(p, v)
		}
		b.problems.Add(p.Argument, err)
	}
	if len(cookies) > 0 {
		b.header.Set("Cookie", strings.Join(cookies, "; "))
	}
}

func (b *builder) setHeader(p mapping.Parameter, v value) error {
	text, err := expand(p.Name, p.Encoding, v, verbatim)
	if err != nil {
		return err
	}
	if !httpguts.ValidHeaderFieldValue(text) {
		return errors.New("must not contain a line break or another control character")
	}
	b.header.Set(p.Name, text)
	return nil
}

func (b *builder) appendPairs(dst []string, p mapping.Parameter, v value) ([]string, error) {
	if p.Style == mapping.StyleSimple {
		text, err := expand(p.Name, p.Encoding, v, escape)
		return append(dst, text), err
	}
	pairs, err := expandPairs(p.Name, p.Encoding, v, escaper(p.Encoding))
	if err != nil {
		return dst, err
	}
	for _, pair := range pairs {
		switch {
		case pair.name != p.Name && b.nameTaken(p.In, pair.name):
			return dst, errNameTaken
		case pair.name != p.Name && p.In == mapping.InQuery && names.MethodOverride(pair.name):
			return dst, errOverrideKey
		case p.In == mapping.InQuery:
			dst = append(dst, escape(pair.name)+"="+pair.text)
		case !httpguts.ValidHeaderFieldName(pair.name) || strings.ContainsFunc(pair.text, endsCookie):
			return dst, errors.New(`must hold only printable ASCII without spaces, ", ; or \`)
		default:
			dst = append(dst, pair.name+"="+pair.text)
		}
	}
	return dst, nil
}

var errNameTaken = errors.New("has a key that is not allowed: it would be sent in place of another value")

// nameTaken reports whether something else is sent under a name. An exploded
// object chooses its own names, and must not pose as a parameter that is
// hidden, fixed or filled from a claim.
func (b *builder) nameTaken(in mapping.Location, name string) bool {
	if slices.ContainsFunc(b.binding.Parameters, func(p mapping.Parameter) bool {
		return p.In == in && strings.EqualFold(p.Name, name)
	}) {
		return true
	}
	return in == mapping.InQuery && slices.ContainsFunc(b.fixedQuery, func(query string) bool {
		fixed, _ := url.ParseQuery(query) // The pairs that parse are the ones that count.
		return fixed.Has(name)
	})
}

func endsCookie(r rune) bool {
	return r <= ' ' || r > '~' || r == '"' || r == ';' || r == '\\'
}
