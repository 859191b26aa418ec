// Package portal is the administrative side of a gateway: a JSON API and a web
// interface, as one http.Handler.
//
// It holds no rules of its own. The host says who is behind a request, and the
// gateway's services decide what that actor may see and do.
package portal

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strings"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/front/mount"
	"github.com/mcpgov/mcpgov/portal/internal/api"
	"github.com/mcpgov/mcpgov/portal/internal/intake"
	"github.com/mcpgov/mcpgov/portal/internal/web"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// Options configure the Portal. Gateway and Actor are required.
type Options struct {
	Gateway *mcpgov.Gateway
	// Actor says who is behind a request. To refuse one it returns
	// [mcpgov.ErrUnauthenticated], which is a 401; any other error is a 503.
	Actor func(*http.Request) (access.Actor, error)
	// SignIn, if set, is the URL that a browser is sent to when Actor refuses it.
	// The page that it wanted is added as the query parameter "next".
	SignIn string
	// SignOut, if set, is the URL on the same origin that a "Sign out" button posts to.
	SignOut string
	// MCPURL is where AI clients reach [mcpgov.Gateway.Handler], without a tenant, as in
	// https://tools.example.com/mcp. Pages show it, in configurations to copy. If it is
	// empty they show a placeholder, since a request's own address may be another.
	MCPURL string
	// Logger receives the failures that are not the user's. The default is [slog.Default].
	Logger *slog.Logger
}

// contentSecurityPolicy lets a page use nothing but the Portal's own files.
const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
	"connect-src 'self'; form-action 'self'; base-uri 'self'; frame-ancestors 'none'"

// New returns the Portal. Mount it under any prefix:
//
//	mux.Handle("/admin/", handler)
//
// The web interface is then at /admin/, and the API at /admin/api/v1. A browser's
// cross-origin request can change nothing, so Actor may rely on a cookie.
func New(opts Options) (http.Handler, error) {
	var problems problem.List
	if opts.Gateway == nil {
		problems.Addf("Gateway", "is required")
	}
	if opts.Actor == nil {
		problems.Addf("Actor", "is required")
	}
	if !isMount(opts.MCPURL) && opts.MCPURL != "" {
		problems.Addf("MCPURL", "must be an http or https URL with no tenant, user, query or fragment, as in https://tools.example.com/mcp")
	}
	if err := problems.Err(); err != nil {
		return nil, err
	}
	logger := cmp.Or(opts.Logger, slog.Default())
	actor := func(r *http.Request) (access.Actor, error) {
		actor, err := opts.Actor(exchangeOf(r).sent)
		if err != nil && !errors.Is(err, mcpgov.ErrUnauthenticated) {
			return actor, errors.Join(mcpgov.ErrUnavailable, err)
		}
		return actor, err
	}
	bodies := intake.New()
	visitor := func(r *http.Request) (access.Actor, error) {
		actor, err := actor(r)
		if err == nil && r.Method == http.MethodPost {
			err = readForm(bodies, r, actor)
		}
		return actor, err
	}
	jsonAPI := api.New(api.Options{Gateway: opts.Gateway, Actor: actor, Intake: bodies, Logger: logger})
	pages := web.New(web.Options{Gateway: opts.Gateway, Actor: visitor, SignIn: opts.SignIn, SignOut: opts.SignOut, MCPURL: opts.MCPURL, Logger: logger})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentSecurityPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		e := &exchange{w: w, sent: r, done: func() {}}
		defer func() { e.done() }()
		if r = e.belowMount(); strings.HasPrefix(r.URL.Path, "/api/") {
			jsonAPI.ServeHTTP(w, r)
		} else {
			pages.ServeHTTP(w, r)
		}
	}), nil
}

// isMount reports whether a URL can have a path added, and can be shown to every role.
func isMount(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.Hostname() != "" && u.User == nil && !strings.ContainsAny(address, "?#{} ")
}

// An exchange is one request and its answer.
type exchange struct {
	w http.ResponseWriter
	// sent is the request as the host passed it, which is what its Actor expects.
	sent *http.Request
	// done gives back the turn that a form has taken.
	done func()
}

type exchangeKey struct{}

func exchangeOf(r *http.Request) *exchange { return r.Context().Value(exchangeKey{}).(*exchange) }

// readForm reads the body of a page's request in its turn, and leaves it in r.
func readForm(bodies *intake.Intake, r *http.Request, actor access.Actor) error {
	e, limit := exchangeOf(r), int64(intake.MaxBody)
	if (strings.HasPrefix(r.URL.Path, "/mappings/") || r.URL.Path == "/start") && txn.ManagesSome(actor, actor.Tenant, txn.Mapping) {
		limit = intake.MaxDescription
	}
	body, done, err := bodies.Read(e.w, r, actor, limit)
	if err == nil {
		r.Body, e.done = io.NopCloser(bytes.NewReader(body)), done
	}
	return err
}

// belowMount returns the request with the path that the Portal's own routes match.
func (e *exchange) belowMount() *http.Request {
	r := e.sent
	below := r.WithContext(context.WithValue(r.Context(), exchangeKey{}, e))
	segments := mount.Below(r)
	escaped := make([]string, len(segments))
	for i, segment := range segments {
		escaped[i] = url.PathEscape(segment)
	}
	below.URL = &url.URL{Path: "/" + strings.Join(segments, "/"), RawPath: "/" + strings.Join(escaped, "/"), RawQuery: r.URL.RawQuery}
	return below
}
