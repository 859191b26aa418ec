package web_test

import (
	"bytes"
	"context"
	"html"
	"io"
	"log/slog"
	"mime/multipart"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/portal/internal/web"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/access/celrule"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/masterkey"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

const crmDescription = `openapi: 3.0.3
info: {title: CRM, version: "1"}
paths:
  /customers:
    get:
      operationId: listCustomers
      summary: List customers
      responses: {"200": {description: ok}}
  /customers/{cust_no}:
    get:
      operationId: getCustomer
      summary: Look up a customer
      parameters:
        - {name: cust_no, in: path, required: true, schema: {type: string}}
        - {name: fmt, in: query, schema: {type: string}}
      responses:
        "200":
          description: ok
          content:
            application/json:
              schema:
                type: object
                properties:
                  name: {type: string}
                  ssn: {type: string}
                  orders: {type: array, items: {type: object, properties: {ord_no: {type: integer}}}}
  /refunds:
    post:
      operationId: refund
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {amount: {type: number}}}
      responses: {"200": {description: ok}}
`

// markup is text that would run if a page failed to escape it.
const markup = `"></textarea><script>alert(1)</script>`

// A who names an actor. Requests carry it in a header.
type who string

// All but the last three are of tenant acme.
const (
	viewer    who = "viewer"
	publisher who = "publisher" // manages the toolset "support" alone
	team      who = "team"      // a publisher of the toolsets and mappings "docs-*"
	admin     who = "admin"
	security  who = "security"
	approver  who = "approver" // of the group finance
	outsider  who = "outsider" // admin and security of globex
	operator  who = "operator" // admin and security of all tenants
	nobody    who = ""
)

// everyRole is each actor of acme that may read its configuration.
var everyRole = []who{viewer, publisher, admin, security}

func (w who) actor() access.Actor {
	a := access.Actor{Name: string(w), Tenant: "acme", Roles: []access.Role{access.Role(w)}}
	switch w {
	case publisher:
		a.Toolsets = []string{"support"}
	case team:
		a.Roles, a.Toolsets, a.Mappings = []access.Role{access.Publisher}, []string{"docs-*"}, []string{"docs-*"}
	case approver:
		a.Groups = []string{"finance"}
	case outsider:
		a.Tenant, a.Roles = "globex", []access.Role{access.Admin, access.Security}
	case operator:
		a.Tenant, a.Roles = access.All, []access.Role{access.Admin, access.Security}
	}
	return a
}

// A fixture is the web interface on a server, below /admin/. Tenants acme and globex
// each have the target and mapping "crm", the auth profile "crm-service", the policy
// "agents" (role agent), the client "helpdesk", and the toolset "support", which gives
// that client getCustomer and listCustomers with that profile and no policy. The target, the
// mapping and the profile are open to every toolset.
type fixture struct {
	t       *testing.T
	gateway *mcpgov.Gateway
	logger  *slog.Logger
	server  *httptest.Server
	// backend is the target. It answers every request with one customer.
	backend *httptest.Server
}

func newFixture(t *testing.T, configure ...func(*mcpgov.Options)) *fixture {
	t.Helper()
	f := &fixture{t: t}
	f.backend = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"name": "<script>alert(1)</script>", "ssn": "078-05-1120", "orders": [{"ord_no": 7}]}`)
	}))
	t.Cleanup(f.backend.Close)
	logger := slog.New(slog.NewTextHandler(t.Output(), nil))
	f.logger = logger
	options := mcpgov.Options{
		Commands: map[string]mcpgov.Command{"files": {Path: "never-run"}},
		Store:    memory.New(), Logger: logger, Conditions: celrule.New(), Cipher: must(masterkey.New(masterkey.Generate())),
		ConnectURL: "https://tools.example/connect",
		Secrets:    func(context.Context, string, string) (string, error) { return "value-of-the-secret", nil },
	}
	for _, change := range configure {
		change(&options)
	}
	f.gateway = must(mcpgov.New(options))
	t.Cleanup(func() {
		if err := f.gateway.Close(context.Background()); err != nil {
			t.Error(err)
		}
	})
	ctx, everyToolset := t.Context(), []string{"*"}
	for _, tenant := range []string{"acme", "globex"} {
		a := f.admin(tenant)
		must(a.Targets().Put(ctx, mapping.Target{Name: "crm", URL: f.backend.URL, Publishers: &everyToolset}))
		must(a.AuthProfiles().Put(ctx, mapping.AuthProfile{Name: "crm-service", Type: mapping.Bearer, Secret: "crm-token", Targets: []string{"crm"}, Publishers: everyToolset}))
		must(a.Policies().Put(ctx, access.Policy{Name: "agents", Roles: []string{"agent"}}))
		must(a.Mappings().Put(ctx, mapping.Mapping{Name: "crm", API: must(openapi.Import([]byte(crmDescription))), Publishers: everyToolset}))
		must(a.Clients().Put(ctx, clientapp.Client{Name: "helpdesk"}))
		must(a.Toolsets().Put(ctx, toolset.Toolset{
			Name:     "support",
			Mappings: []toolset.Binding{{Mapping: "crm", Target: "crm", Auth: "crm-service", Include: []string{"getCustomer", "listCustomers"}}},
			Clients:  []toolset.Assignment{{Client: "helpdesk"}},
		}))
	}
	f.server = httptest.NewServer(http.StripPrefix("/admin", web.New(web.Options{
		Gateway: f.gateway, Logger: logger,
		Actor: func(r *http.Request) (access.Actor, error) {
			if w := who(r.Header.Get("X-Actor")); w != nobody {
				return w.actor(), nil
			}
			return access.Actor{}, mcpgov.ErrUnauthenticated
		},
	})))
	f.server.Client().CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	f.server.Client().Jar = must(cookiejar.New(nil))
	t.Cleanup(f.server.Close)
	return f
}

// must is for steps that set a test up.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// admin returns a tenant's configuration, to arrange or inspect it.
func (f *fixture) admin(tenant string) *toolset.Admin {
	return f.gateway.Admin(operator.actor(), tenant)
}

// A reply is a response. Redirects are not followed.
type reply struct {
	t      *testing.T
	status int
	header http.Header
	body   string
	// location is where a redirect leads, relative to the mount.
	location string
}

// request returns a request for a path relative to the mount, as in "targets/acme/crm".
func (f *fixture) request(w who, method, path string, body io.Reader) *http.Request {
	r := must(http.NewRequestWithContext(f.t.Context(), method, f.server.URL+"/admin/"+path, body))
	r.Header.Set("X-Actor", string(w))
	return r
}

func (f *fixture) do(r *http.Request) reply {
	f.t.Helper()
	response, err := f.server.Client().Do(r)
	if err != nil {
		f.t.Fatal(err)
	}
	defer response.Body.Close()
	got := reply{t: f.t, status: response.StatusCode, header: response.Header, body: string(must(io.ReadAll(response.Body)))}
	if to, err := response.Location(); err == nil {
		got.location = strings.TrimPrefix(to.RequestURI(), "/admin/")
	}
	if strings.HasPrefix(got.header.Get("Content-Type"), "text/html") && strings.Contains(got.body, "<script>") {
		f.t.Errorf("%s %s lets markup through:\n%s", r.Method, r.URL.Path, got.body)
	}
	return got
}

func (f *fixture) get(w who, path string) reply {
	f.t.Helper()
	return f.do(f.request(w, http.MethodGet, path, nil))
}

// post submits a form, and confirms the plan if one is shown.
func (f *fixture) post(w who, path string, form url.Values) reply {
	f.t.Helper()
	return agreeing(form, func(form url.Values) reply { return f.submit(w, path, form) })
}

func (f *fixture) submit(w who, path string, form url.Values) reply {
	f.t.Helper()
	r := f.request(w, http.MethodPost, path, strings.NewReader(form.Encode()))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return f.do(r)
}

// upload is submit with files, by name, in the input "files".
func (f *fixture) upload(w who, path string, form url.Values, files map[string]string) reply {
	f.t.Helper()
	var body bytes.Buffer
	parts := multipart.NewWriter(&body)
	for name, values := range form {
		for _, value := range values {
			must(io.WriteString(must(parts.CreateFormField(name)), value))
		}
	}
	for name, content := range files {
		must(io.WriteString(must(parts.CreateFormFile("files", name)), content))
	}
	must(0, parts.Close())
	r := f.request(w, http.MethodPost, path, &body)
	r.Header.Set("Content-Type", parts.FormDataContentType())
	return f.do(r)
}

// want checks the status, and that the page has each text, as it is or escaped.
func (r reply) want(status int, texts ...string) reply {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("status %d, want %d:\n%s", r.status, status, r.content())
	}
	for _, text := range texts {
		if !r.has(text) {
			r.t.Errorf("the page lacks %q:\n%s", text, r.content())
		}
	}
	return r
}

// lacks checks that the page has none of the texts.
func (r reply) lacks(texts ...string) reply {
	r.t.Helper()
	for _, text := range texts {
		if r.has(text) {
			r.t.Errorf("the page has %q:\n%s", text, r.content())
		}
	}
	return r
}

func (r reply) has(text string) bool {
	return strings.Contains(r.body, text) || strings.Contains(html.UnescapeString(r.body), text)
}

// content is the page without its navigation.
func (r reply) content() string { return r.body[max(0, strings.Index(r.body, "<main")):] }

// tryEveryone sends a request about tenant acme as each actor, each time to a new
// fixture. It must succeed for those allowed and for the operator. For the other roles,
// another tenant's actor and nobody at all, it must be refused and change nothing.
func tryEveryone(t *testing.T, send func(*fixture, who) reply, allowed ...who) {
	t.Helper()
	for _, w := range append(slices.Clone(everyRole), approver, outsider, operator, nobody) {
		t.Run("as "+string(w), func(t *testing.T) {
			f := newFixture(t)
			got := send(f, w)
			switch {
			case w == operator || slices.Contains(allowed, w):
				if got.status != http.StatusOK && got.status != http.StatusSeeOther {
					t.Errorf("status %d, want success:\n%s", got.status, got.content())
				}
				return
			case w == nobody:
				got.want(http.StatusUnauthorized)
			case got.status != http.StatusNotFound:
				got.want(http.StatusForbidden)
			}
			changes, _, err := f.admin("acme").History(t.Context(), store.Page{})
			if err != nil || slices.ContainsFunc(changes, func(c toolset.Change) bool { return c.Actor == string(w) }) {
				t.Errorf("a refused request left changes: %v, %v", changes, err)
			}
		})
	}
}
