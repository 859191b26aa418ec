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

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/net/http/httpguts"

	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

const defaultAccept = "application/json, */*;q=0.8"

// A request can be many times the size of its arguments, since a name may be written
// for each item of an array.
const (
	// maxLine bounds the query, the cookies, and each header or value in the path.
	maxLine = 1 << 20
	// maxForm bounds a form, unless its arguments are so large that escaping them takes more.
	maxForm = 32 << 20
)

var errTooLarge = errors.New("would make the request too large; send less")

func checkLine(line *source.Buffer) error {
	if line.Len() > maxLine {
		return errTooLarge
	}
	return nil
}

// NewRequest builds the request for one call, below the URL base.
//
// The endpoint's binding has passed [Check], and contentType is empty or has passed
// [CheckContentType]. args is a validated JSON object under the endpoint's own
// argument names. Values that cannot be sent as they are give a
// [problem.List], with each argument's name as the path; its messages repeat
// neither a name nor a value. Any other error is not the caller's fault.
func NewRequest(ctx context.Context, base *url.URL, e *mapping.Endpoint, contentType string, args json.RawMessage) (*http.Request, error) {
	binding := e.REST
	arguments := value(bytes.TrimSpace(args))
	if len(arguments) == 0 {
		arguments = value("{}")
	}
	if !arguments.isObject() || !jsontext.Value(arguments).IsValid(jsontext.AllowDuplicateNames(true)) {
		return nil, errors.New("reading the arguments: they are not a JSON object")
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
	for m := range arguments.members {
		b.checkOverride(e, m)
		if b.isParameter(m.name) {
			b.given = append(b.given, m)
		} else if b.inBody++; b.inBody == 1 {
			b.firstInBody = m
		}
	}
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
	req, err := b.form.NewRequest(ctx, binding.Method, "", body)
	if err != nil {
		return nil, fmt.Errorf("building the request: %w", err)
	}
	target := req.URL
	*target = *base
	target.RawPath = strings.TrimRight(base.EscapedPath(), "/") + path
	if target.Path, err = url.PathUnescape(target.RawPath); err != nil {
		return nil, fmt.Errorf("building the path: %w", err)
	}
	query := b.fixedQuery
	if b.query.Len() > 0 {
		query = append(query, b.query.String()[len("&"):])
	}
	target.RawQuery = strings.Join(query, "&")
	target.Fragment, target.RawFragment = "", ""
	req.Host, req.Header = target.Host, b.header
	req.Header.Set("Accept", cmp.Or(binding.Accept, defaultAccept))
	return req, nil
}

// A builder collects the parts of one request, and what is wrong with them.
type builder struct {
	binding   *mapping.REST
	arguments value
	// given are the arguments that are parameters. The others are counted by inBody.
	given       []member
	inBody      int
	firstInBody member
	// fieldNames, like fixedValues, is made when it is first needed.
	fieldNames map[string]bool

	fixedQuery  []string
	fixedValues url.Values
	// Each entry of query and of cookies has a separator before it.
	query, cookies, form source.Buffer
	header               http.Header
	problems             problem.List
}

func (b *builder) isParameter(argument string) bool {
	return slices.ContainsFunc(b.binding.Parameters, func(p mapping.Parameter) bool { return p.Argument == argument })
}

// maxProblems is how many problems are told.
const maxProblems = 50

func (b *builder) refuse(argument string, err error) {
	if len(b.problems) < maxProblems {
		b.problems.Add(argument, err)
	}
}

// argument returns the named argument of a parameter, or nil if it was not given.
func (b *builder) argument(name string) value {
	for _, m := range b.given {
		if m.name == name {
			return m.value
		}
	}
	return nil
}

func (b *builder) parameters() {
	for _, p := range b.binding.Parameters {
		v := b.argument(p.Argument)
		if p.In == mapping.InPath || v == nil {
			continue
		}
		var err error
		switch p.In {
		case mapping.InQuery:
			err = b.writePairs(&b.query, "&", p, v)
		case mapping.InCookie:
			err = b.writePairs(&b.cookies, "; ", p, v)
		default:
			err = b.setHeader(p, v)
		}
		b.refuse(p.Argument, err)
	}
	if b.cookies.Len() > 0 {
		b.header.Set("Cookie", b.cookies.String()[len("; "):])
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

func (b *builder) writePairs(out *source.Buffer, separator string, p mapping.Parameter, v value) error {
	if p.Style == mapping.StyleSimple {
		text, err := expand(p.Name, p.Encoding, v, escape)
		out.Print(separator, text)
		return err
	}
	return expandPairs(p.Name, p.Encoding, v, escaper(p.Encoding), func(name, text string) error {
		switch {
		case name != p.Name && b.nameTaken(p.In, name):
			return errNameTaken
		case name != p.Name && p.In == mapping.InQuery && names.MethodOverride(name):
			return errOverrideKey
		case p.In == mapping.InQuery:
			name = escape(name)
		case !httpguts.ValidHeaderFieldName(name) || strings.ContainsFunc(text, endsCookie):
			return errors.New(`must hold only printable ASCII without spaces, ", ; or \`)
		}
		out.Print(separator, name, "=", text)
		return checkLine(out)
	})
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
	if b.fixedValues == nil {
		b.fixedValues, _ = url.ParseQuery(strings.Join(b.fixedQuery, "&")) // The pairs that parse are the ones that count.
	}
	return in == mapping.InQuery && b.fixedValues.Has(name)
}

func endsCookie(r rune) bool {
	return r <= ' ' || r > '~' || r == '"' || r == ';' || r == '\\'
}
