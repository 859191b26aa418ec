// Package connect has the pages on which users connect their own accounts, for the auth
// profiles of the type authorizationCode, and on which they disconnect them.
//
// A link from a tool's result is worth nothing by itself. Whoever opens it must prove to
// be the caller that it was made for, by the host's sign-in or with that caller's key,
// and the provider's answer counts only in the browser that did so.
package connect

import (
	"cmp"
	"log/slog"
	"net/http"
	"net/url"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/front/mount"
	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/portal/internal/refusal"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// maxForm bounds a form, which may hold a JWT.
const maxForm = 64 << 10

// Options configure the pages. Only Gateway is required: users then present their API key.
//
// Both functions refuse with [mcpgov.ErrUnauthenticated]; any other error is a 503.
type Options struct {
	// Gateway must have a ConnectURL, which is where browsers reach the handler.
	Gateway *mcpgov.Gateway
	// SignedIn, if set, says who is signed in to the host, as by its session cookie. The
	// caller needs the Tenant and Subject of that user's calls and, if those come with a
	// token, its Issuer and Subject. Without a Client, it stands for that user in all.
	SignedIn func(r *http.Request, tenant string) (access.Caller, error)
	// SignIn, if set, is the URL at which users sign in to the host. The page
	// to come back to is added as the query parameter "next".
	SignIn string
	// Authenticate, if set, checks what a user presents in place of an API key, as
	// [mcpgov.HandlerOptions.Authenticate] does. What is typed into the form reaches
	// it as "Authorization: Bearer".
	Authenticate func(r *http.Request, tenant string) (access.Caller, error)
	// Logger receives the failures that are not the user's. The default is [slog.Default].
	Logger *slog.Logger
}

// A site holds what all requests share.
type site struct {
	Options
	accounts mcpgov.Accounts
	// root is the path of the mount as browsers see it, with its final slash.
	root   string
	secure bool
	signIn *url.URL
}

// New returns the pages. Mount them where the gateway's ConnectURL leads:
//
//	mux.Handle("/connect/", handler)
//
// A user's own connections are then at /connect/accounts/{tenant}. A browser's
// cross-origin request can change nothing, so SignedIn may rely on a cookie.
func New(opts Options) (http.Handler, error) {
	opts.Logger = cmp.Or(opts.Logger, slog.Default())
	s := &site{Options: opts}
	var problems problem.List
	if opts.Gateway == nil {
		problems.Addf("Gateway", "is required")
	} else if s.accounts = opts.Gateway.Accounts(); txn.Of(s.accounts).URL == "" {
		problems.Addf("Gateway", "has no ConnectURL, which says where these pages are")
	} else if base, err := url.Parse(txn.Of(s.accounts).URL); err != nil {
		problems.Add("Gateway", err)
	} else {
		s.root, s.secure = base.EscapedPath()+"/", base.Scheme == "https"
	}
	if opts.SignIn != "" {
		var err error
		s.signIn, err = url.Parse(opts.SignIn)
		problems.Add("SignIn", err)
		if opts.SignedIn == nil {
			problems.Addf("SignIn", "needs SignedIn, to tell who has signed in")
		}
	}
	if err := problems.Err(); err != nil {
		return nil, err
	}
	return s, nil
}

// A visit is one request.
type visit struct {
	*site
	w http.ResponseWriter
	r *http.Request
	// retry is the path of the link that a failed visit to the provider began at.
	retry string
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("X-Content-Type-Options", "nosniff")
	// The provider must not learn a link. With no-referrer, a form's Origin would be null.
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	v := &visit{site: s, w: w, r: r}
	err := v.admit()
	if err == nil {
		err = v.route(mount.Below(r))
	}
	if err != nil {
		v.refuse(err)
	}
}

func (v *visit) admit() error {
	switch v.r.Method {
	case http.MethodGet, http.MethodHead:
		return nil
	case http.MethodPost:
	default:
		v.w.Header().Set("Allow", "GET, HEAD, POST")
		return &refusal.Refusal{Status: http.StatusMethodNotAllowed, Message: "these pages are for a browser"}
	}
	if err := refusal.CrossOrigin(v.r); err != nil {
		return err
	}
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, maxForm)
	if v.r.ParseForm() != nil {
		return &refusal.Refusal{Status: http.StatusBadRequest, Message: "the form cannot be read, or is too large"}
	}
	return nil
}

func (v *visit) route(path []string) error {
	switch {
	case len(path) == 2 && path[0] == "link":
		return v.link(path[1])
	case len(path) == 3 && path[0] == "callback" && v.r.Method == http.MethodGet:
		return v.callback(path[1], path[2])
	case len(path) == 2 && path[0] == "accounts" && names.Slug(path[1]) == nil:
		return v.ownAccounts(path[1])
	}
	return &refusal.Refusal{Status: http.StatusNotFound, Message: "to connect an account, open the link that your assistant gave you"}
}

func (s *site) linkPath(id string) string { return s.root + "link/" + url.PathEscape(id) }
func (s *site) accountsPath(tenant string) string {
	return s.root + "accounts/" + url.PathEscape(tenant)
}

func (v *visit) redirect(to string) error {
	v.w.Header().Set("Location", to)
	v.w.WriteHeader(http.StatusSeeOther)
	return nil
}
