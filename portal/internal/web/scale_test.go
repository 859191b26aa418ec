package web_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"html"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/company"
	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/portal/internal/api"
	"github.com/mcpgov/mcpgov/portal/internal/web"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/masterkey"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/upstream"
)

// A firm is the Portal and the admin API of a company, whose first client has all the keys.
type firm struct {
	t          *testing.T
	gateway    *mcpgov.Gateway
	pages, api http.Handler
	// ids are those of a key and of a quarantined tool, by the segment of a path that they follow.
	ids map[string]string
}

func newFirm(t *testing.T, st store.Store, percent int, reshape func(*manifest.Manifest)) *firm {
	ctx, logger := t.Context(), slog.New(slog.DiscardHandler)
	f := &firm{t: t, gateway: must(mcpgov.New(mcpgov.Options{Store: st, Logger: logger, Cipher: must(masterkey.New(masterkey.Generate()))})), ids: map[string]string{}}
	t.Cleanup(func() { assert.NoError(t, f.gateway.Close(context.Background())) })
	actor := func(r *http.Request) (access.Actor, error) { return who(r.Header.Get("X-Actor")).actor(), nil }
	f.pages = web.New(web.Options{Gateway: f.gateway, Actor: actor, Logger: logger})
	f.api = api.New(api.Options{Gateway: f.gateway, Actor: actor, Logger: logger})

	c := company.Company{Tenant: "acme", Percent: percent, URL: "https://api.example"}
	m := c.Manifest()
	reshape(&m)
	must(manifest.Apply(ctx, f.gateway, operator.actor(), m, manifest.Options{}))
	acme := f.gateway.Admin(operator.actor(), "acme")
	must(acme.Mappings().Put(ctx, mapping.Mapping{Name: "a-wiki", API: must(upstream.Import([]byte(`{"tools": [{"name": "read", "inputSchema": {"type": "object"}}]}`)))}))
	must(acme.Policies().Put(ctx, access.Policy{Name: "held", Approval: &access.Approval{}}))
	must(acme.Secrets().Set(ctx, "spare", "its-value"))
	pay := registry.Func("pay", "Pays.", func(context.Context, struct{}) (bool, error) { return true, nil })
	require.NoError(t, f.gateway.Expose(ctx, operator.actor(), "acme", registry.Exposure{Name: "local", Policy: "held", Clients: []string{company.Client(0)}}, pay))
	require.NoError(t, acme.Atomically(ctx, func(a *toolset.Admin) error {
		for n := range keysPerPercent * percent {
			key, _, err := a.Keys(company.Client(0)).Create(ctx, clientapp.Key{Name: fmt.Sprint("user", n)})
			if f.ids["keys"] = key.ID; err != nil {
				return err
			}
		}
		return nil
	}))
	security := f.gateway.Oversight(operator.actor(), "acme")
	tools, _, err := security.Tools(ctx, oversight.Query{})
	require.NoError(t, err)
	for _, tool := range tools {
		if slices.Contains(c.Quarantined(), tool.Name) {
			require.NoError(t, security.SetOffline(ctx, tool.ID, "It leaks."))
			f.ids["tools"] = cmp.Or(f.ids["tools"], tool.ID)
		}
	}
	_, err = f.gateway.Call(ctx, access.Caller{Tenant: "acme", Client: company.Client(0)}, mcpgov.Request{Tool: company.Tool(0, 0)})
	require.Error(t, err, "a caller without the role is refused, which leaves an audit record")
	for n := range 100 + percent { // That fills two pages of the inbox, and of the audit log, at any size.
		caller := access.Caller{Tenant: "acme", Client: company.Client(0), Subject: fmt.Sprint("user", n)}
		require.NotEmpty(t, must(f.gateway.Call(ctx, caller, mcpgov.Request{Tool: "pay"})).ApprovalID)
	}
	return f
}

const keysPerPercent = 50

// A walk is a request that can be made again. One with a form is a POST.
type walk struct {
	who  who
	path string
	form url.Values
}

func (f *firm) do(w walk) *httptest.ResponseRecorder {
	method, handler := http.MethodGet, f.pages
	if w.form != nil {
		method = http.MethodPost
	}
	if strings.HasPrefix(w.path, "api/") {
		handler = f.api
	}
	r, answer := httptest.NewRequestWithContext(f.t.Context(), method, "/"+w.path, strings.NewReader(w.form.Encode())), httptest.NewRecorder()
	r.Header.Set("X-Actor", string(w.who))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	handler.ServeHTTP(answer, r)
	return answer
}

var (
	linkPattern     = regexp.MustCompile(`(?:<a [^>]*href|data-suggest)="([^"#]+)`)
	variablePattern = regexp.MustCompile(`([a-z-]+)/\{\w+\}`)
)

// screens follows the Portal's links, and returns the first of each route with each set of parameters.
func (f *firm) screens(actor who, walks map[string]walk) {
	// The objects that grow come first, so that they are the ones that their routes show.
	queue := []string{
		"mappings/acme/api000", "clients/acme/app0000", "toolsets/acme/team000", "toolsets/acme/team000/edit",
		"", "toolsets", "approvals", "names/client?tenant=acme", "mappings/acme/a-wiki/drift", "changes?kind=policy&name=held",
	}
	for ; len(queue) > 0; queue = queue[1:] {
		address := must(url.Parse(queue[0]))
		_, pattern := f.pages.(*http.ServeMux).Handler(httptest.NewRequestWithContext(f.t.Context(), http.MethodGet, "/"+queue[0], nil))
		query := address.Query()
		kind, _, _ := strings.Cut(query.Get("uses"), "/")
		name := fmt.Sprintf("%s %s %v %s%s", actor, pattern, slices.Sorted(maps.Keys(query)), query.Get("view"), kind)
		if _, seen := walks[name]; seen {
			continue
		}
		answer := f.do(walk{who: actor, path: queue[0]})
		if answer.Code == http.StatusForbidden {
			continue
		}
		require.Less(f.t, answer.Code, http.StatusBadRequest, "%s: %s", queue[0], answer.Body)
		walks[name] = walk{who: actor, path: queue[0]}
		if strings.Contains(answer.Body.String(), `id="editor"`) {
			walks["a draft check at "+name] = walk{actor, queue[0], formValues(f.t, answer.Body.String())}
		}
		for _, match := range linkPattern.FindAllStringSubmatch(answer.Body.String(), -1) {
			if !strings.HasPrefix(match[0], `<a class="button" download=`) { // An export is no screen.
				queue = append(queue, strings.TrimPrefix(html.UnescapeString(match[1]), "./"))
			}
		}
	}
}

// lists adds the first two pages of each list in the API's description.
func (f *firm) lists(walks map[string]walk) {
	var description struct {
		Paths map[string]struct {
			Get struct{ Parameters []struct{ Name string } }
		}
	}
	require.NoError(f.t, json.Unmarshal(f.do(walk{path: "api/v1/openapi.json"}).Body.Bytes(), &description))
	names := map[string]string{"tenants": "acme", "policies": company.Policy(0), "clients": company.Client(0), "toolsets": company.Toolset(0), "exposures": "local"}
	for pattern, route := range description.Paths {
		if !slices.ContainsFunc(route.Get.Parameters, func(p struct{ Name string }) bool { return p.Name == "after" }) {
			continue
		}
		path := variablePattern.ReplaceAllStringFunc(pattern, func(variable string) string {
			segment, _, _ := strings.Cut(variable, "/")
			return segment + "/" + cmp.Or(names[segment], f.ids[segment], company.Mapping(0))
		})
		w := walk{who: operator, path: "api/v1" + path + "?limit=10"}
		if strings.HasSuffix(path, "/approvals") {
			w.who = approver
		}
		answer := f.do(w)
		require.Equal(f.t, http.StatusOK, answer.Code, "%s: %s", w.path, answer.Body)
		walks["API "+pattern] = w
		var page struct{ Next string }
		if require.NoError(f.t, json.Unmarshal(answer.Body.Bytes(), &page)); page.Next != "" {
			walks["API "+pattern+" [after]"] = walk{who: w.who, path: w.path + "&after=" + url.QueryEscape(page.Next)}
		}
	}
}

func (f *firm) everything() map[string]walk {
	walks := map[string]walk{}
	for _, actor := range []who{operator, admin, viewer, approver} {
		f.screens(actor, walks)
	}
	f.lists(walks)
	return walks
}

// crowd assigns two in five toolsets to the first client, and every client to the first toolset.
func crowd(m *manifest.Manifest) {
	assign := func(t *manifest.Toolset, client string) {
		if a := (toolset.Assignment{Client: client}); !slices.Contains(t.Clients, a) {
			t.Clients = append(t.Clients, a)
		}
	}
	for i := range 2 * len(m.Toolsets) / 5 {
		assign(&m.Toolsets[i], company.Client(0))
	}
	for _, c := range m.Clients {
		assign(&m.Toolsets[0], c.Name)
	}
}

// A cost is what one request asked of the store, and the size of its answer.
type cost struct {
	company.Counts
	answer int
}

// costsAt returns that of every screen, draft check and list of a company.
func costsAt(t *testing.T, percent int, reshape func(*manifest.Manifest)) map[string]cost {
	st := company.NewCountingStore()
	f, costs := newFirm(t, st, percent, reshape), map[string]cost{}
	for name, w := range f.everything() {
		var c cost
		c.Counts = st.Count(func() {
			answer := f.do(w)
			require.Less(t, answer.Code, http.StatusBadRequest, name)
			c.answer = len(draftPattern.ReplaceAll(answer.Body.Bytes(), nil))
		})
		assert.Zero(t, c.Updates, "%s takes the write lock", name)
		costs[name] = c
	}
	return costs
}

// draftPattern finds the one part of a page that has to be as large as its toolset.
var draftPattern = regexp.MustCompile(`name="draft" value="[^"]*`)

// firstPage returns the name of a walk without its cursor.
func firstPage(name string) string {
	return strings.NewReplacer(" [after]", " []", "[after ", "[", "[quarantines-from ", "[", " [quarantines-from]", " []").Replace(name)
}

func TestNoScreenOrListCostsMoreInALargerTenant(t *testing.T) {
	t.Parallel()
	even := func(*manifest.Manifest) {}
	small, large := costsAt(t, 10, even), costsAt(t, 50, even)
	for _, pattern := range web.Patterns() {
		if strings.HasPrefix(pattern, "GET ") {
			walked := func(name string) bool { return strings.Contains(name, pattern+" ") }
			assert.True(t, slices.ContainsFunc(slices.Collect(maps.Keys(large)), walked), "no link leads to %s", pattern)
		}
	}
	for name, got := range large {
		// A list that is one short page of the small tenant has a full one, and a second, in the large.
		was := cmp.Or(small[name], small[firstPage(name)], small[strings.TrimSuffix(name, " [after]")])
		require.NotZero(t, was.answer+was.Reads+strings.Count(name, "{$}"), "only the large tenant has %s", name)
		assert.LessOrEqual(t, got.Reads, 2*was.Reads+20, "the reads of %s", name)
		assert.LessOrEqual(t, got.Bytes, 2*was.Bytes+8<<10, "the bytes that %s reads", name)
		assert.LessOrEqual(t, got.answer, 2*was.answer+2<<10, "the size of %s", name)
	}
}

func TestNoScreenGrowsWithAToolsetsClientsOrAClientsToolsets(t *testing.T) {
	t.Parallel()
	small, large := costsAt(t, 10, crowd), costsAt(t, 30, crowd)
	for name, was := range small {
		if !strings.HasPrefix(name, "API") { // That answers with whole objects.
			assert.LessOrEqual(t, large[name].answer, was.answer*3/2+4<<10, "the size of %s", name)
		}
	}
}
