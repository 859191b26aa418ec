package web

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/portal/internal/refusal"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
)

// A visit is one request by an actor.
type visit struct {
	*site
	w     http.ResponseWriter
	r     *http.Request
	actor access.Actor
	// query is the request's, which the links between a list's pages keep.
	query url.Values
	// failure is that of a read made for a template, which keeps the page from being sent.
	failure error
	// asked is set if the answer is a plan that waits for a confirmation.
	asked bool
	// The answer, once it is given, is one of these. A second submit gets it too.
	redirected *redirection
	shown      *screen
}

func (v *visit) ctx() context.Context { return v.r.Context() }

// tenant returns the tenant that the request is about: the one in its path or
// form, else the actor's own. It is "" if an actor of all tenants has chosen none.
func (v *visit) tenant() string {
	for _, tenant := range []string{v.r.PathValue("tenant"), v.field("tenant"), v.actor.Tenant} {
		if tenant != "" && tenant != access.All {
			return tenant
		}
	}
	return ""
}

// tenants returns those that a list spans.
func (v *visit) tenants() ([]string, error) {
	if tenant := v.tenant(); tenant != "" {
		return []string{tenant}, nil
	}
	return v.Gateway.Tenants(v.ctx(), v.actor)
}

// admin returns the configuration of the request's tenant.
func (v *visit) admin() *toolset.Admin { return v.Gateway.Admin(v.actor, v.tenant()) }

// reading runs fn with a tenant's configuration at one revision, so that its calls
// share what they read. It must make no other call of the store meanwhile.
func (v *visit) reading(tenant string, fn func(*toolset.Admin) error) error {
	a := v.Gateway.Admin(v.actor, tenant)
	return txn.Of(a).View(v.ctx(), access.Viewer, func(tx *txn.Tx) error { return fn(txn.Within(a, tx)) })
}

// root returns the way up from this page to the mount.
func (v *visit) root() string {
	return "./" + strings.Repeat("../", strings.Count(v.r.URL.EscapedPath(), "/")-1)
}

// path returns the request's, as a [link].
func (v *visit) path() string { return strings.TrimPrefix(v.r.URL.EscapedPath(), "/") }

func (v *visit) section() string {
	section, _, _ := strings.Cut(v.path(), "/")
	return section
}

// ownPage links to the page that the request belongs to: for an action, the nearest above it.
func (v *visit) ownPage() string {
	probe := &http.Request{Method: http.MethodGet}
	for above := "/" + v.path(); above != "/"; above = path.Dir(above) {
		probe.URL = &url.URL{Path: above}
		if _, pattern := v.mux.Handler(probe); pattern != "/" {
			return withQuery(above[1:], v.query)
		}
	}
	return ""
}

// redirect sends the browser to a [link].
func (v *visit) redirect(to string) error { return v.done(to, "") }

// withParameter adds to the query of an address.
func withParameter(address, name, value string) string {
	separator := "?"
	if strings.Contains(address, "?") {
		separator = "&"
	}
	return address + separator + url.Values{name: {value}}.Encode()
}

func (v *visit) parseForm() error {
	// ParseMultipartForm would call ParseForm, but drop its error.
	err := v.r.ParseForm()
	if err == nil {
		// The form's own limit is the lower one, so no upload goes to disk.
		if err = v.r.ParseMultipartForm(maxForm); errors.Is(err, http.ErrNotMultipart) {
			err = nil
		}
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); err != nil && !tooLarge {
		return &refusal.Refusal{Status: http.StatusBadRequest, Message: "the form cannot be read: " + err.Error()}
	}
	return err
}

// field returns a value of the form or the query, without space around it.
func (v *visit) field(name string) string { return strings.TrimSpace(v.text(name)) }

// text returns a value as it was typed. Browsers send each line break as CRLF.
func (v *visit) text(name string) string {
	return strings.ReplaceAll(v.r.FormValue(name), "\r\n", "\n")
}
