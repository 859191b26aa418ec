package limits_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/company"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/portal"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
)

const planPath = "/api/v1/tenants/acme/plan"

// An adminSite is a Portal at which the header Role says who is asking.
type adminSite struct {
	*fixture.Fixture
	handler http.Handler
}

func newAdminSite(t *testing.T) adminSite {
	f := fixture.New(t)
	handler, err := portal.New(portal.Options{Gateway: f.Gateway, Actor: func(r *http.Request) (access.Actor, error) {
		role := r.Header.Get("Role")
		return access.Actor{Name: role, Tenant: fixture.Tenant, Roles: []access.Role{access.Role(role)}}, nil
	}})
	require.NoError(t, err)
	return adminSite{f, handler}
}

func (s adminSite) post(role access.Role, path string, body io.Reader) *httptest.ResponseRecorder {
	return s.send(role, http.MethodPost, path, body)
}

func (s adminSite) send(role access.Role, method, path string, body io.Reader) *httptest.ResponseRecorder {
	r, w := httptest.NewRequestWithContext(s.T.Context(), method, path, body), httptest.NewRecorder()
	if r.Header.Set("Role", string(role)); !strings.HasPrefix(path, "/api/") {
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	s.handler.ServeHTTP(w, r)
	return w
}

func allocated(work func()) int {
	before := memoryStats()
	work()
	var after runtime.MemStats
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

// numbered repeats a text, with a number for any # in it.
func numbered(text string, times int) string {
	var out strings.Builder
	for i := range times {
		out.WriteString(strings.ReplaceAll(text, "#", fmt.Sprint(i)))
	}
	return out.String()
}

// describing returns a manifest of so many mappings, which all have the description.
func describing(format, text string, mappings int) string {
	source, _ := json.Marshal(map[string]string{"type": format, "text": text})
	var items []string
	for i := range mappings {
		items = append(items, fmt.Sprintf(`{"name":"m%d","source":%s}`, i, source))
	}
	return `{"tenant":"acme","mappings":[` + strings.Join(items, ",") + `]}`
}

func TestAPlanOfTooManyValuesIsRefusedInAFewTimesItsSize(t *testing.T) {
	const many, tooMany = 2_100_000, "more than 1000000 "
	s, zeros := newAdminSite(t), "["+strings.Repeat("0,", many)+"0]"
	for name, c := range map[string]struct {
		body string
		// times is higher for a description, which is first read as a string.
		times int
	}{
		"JSON":             {`{"clients":` + zeros + `}`, 3},
		"empty objects":    {`{"clients":[` + strings.Repeat("{},", many) + `{}]}`, 3},
		"unknown keys":     {`{` + numbered(`"k#":0,`, many/2) + `"k":0}`, 3},
		"flow YAML":        {"clients: " + zeros, 3},
		"one bracket":      {"[" + strings.Repeat("0,", 300_000) + "0]", 3},
		"block YAML":       {"clients:\n" + strings.Repeat("-\n", many/2), 3},
		"documents":        {strings.Repeat("--- a\n", many/2), 3},
		"comments":         {strings.Repeat("#\n", many), 3},
		"after an unknown": {"a: !<t> b\nclients: " + zeros, 3},
		"OpenAPI in JSON":  {describing("openapi", `{"openapi":"3.1.0","x":`+zeros+`}`, 1), 10},
		"OpenAPI in YAML":  {describing("openapi", "openapi: 3.1.0\nx: "+zeros, 1), 10},
		"MCP tools":        {describing("mcp", `{"tools":`+zeros+`}`, 1), 10},
		"WSDL":             {strings.NewReplacer(`\u003c`, "<", `\u003e`, ">").Replace(describing("wsdl", "<a>"+strings.Repeat("<b/>", many/2)+"</a>", 1)), 10},
	} {
		var w *httptest.ResponseRecorder
		bytes := allocated(func() { w = s.post(access.Viewer, planPath, strings.NewReader(c.body)) })
		t.Logf("%s: %.1f times", name, float64(bytes)/float64(len(c.body)))
		assert.Equal(t, http.StatusUnprocessableEntity, w.Code, name)
		assert.Contains(t, w.Body.String(), tooMany, name)
		assert.Less(t, bytes, c.times*len(c.body), name)
	}
}

func TestAnAnswerListsFewProblemsAndSaysWhichLimitWasPassed(t *testing.T) {
	t.Parallel()
	s := newAdminSite(t)
	aliases := "a: &a [" + strings.Repeat("0,", 200) + "0]\nb: [" + strings.Repeat("*a,", 200) + "0]"
	expanding := "openapi: 3.0.0\nx-item: {get: {parameters: [{in: query, name: " + strings.Repeat("x", 100_000) + "}]}}\npaths:\n" +
		numbered("  /#: {$ref: '@/x-item'}\n", 150)
	for _, c := range [][3]string{
		{planPath, `{"tenant":"acme","clients":[` + strings.Repeat("0,", 4999) + `0]}`, "and 4900 more not listed"},
		{planPath, `{` + numbered(`"k#":0,`, 5000) + `"tenant":"acme"}`, "and 4900 more not listed"},
		{planPath, `{"tenant":"acme","clients":[` + numbered(`{"name":"C #"},`, 5000) + `{"name":"c"}]}`, "and 4900 more not listed"},
		{planPath, "tenant: acme\nclients:\n" + numbered("- name: c#\n", 20_001), "has 20001 objects, and may have 20000"},
		{planPath, aliases, "more than 256 times the text"},
		{planPath, describing("openapi", aliases, 1000), "too many descriptions fail"},
		{planPath, describing("openapi", strings.ReplaceAll(expanding, "@", "#"), 3), "expand to many times their size"},
		{"/api/v1/tenants/acme/clients/helpdesk/keys", `{"roles":[` + strings.Repeat("0,", 100_000) + `0]}`, "has 100001 entries, and may have 100000"},
	} {
		w := s.post(access.Admin, c[0], strings.NewReader(c[1]))
		var answer struct{ Errors problem.List }
		require.NoError(t, json.Unmarshal(w.Body.Bytes(), &answer))
		require.NotEmpty(t, answer.Errors, "%s: %d %.300s", c[2], w.Code, w.Body)
		assert.LessOrEqual(t, len(answer.Errors), problem.MaxListed+1, c[2])
		assert.Contains(t, answer.Errors[len(answer.Errors)-1].Message, c[2])
	}
}

func TestOnlyAnAdminsFormForAMappingMayBeLarge(t *testing.T) {
	t.Parallel()
	s, form := newAdminSite(t), "tenant=acme&text="+strings.Repeat("a", 5<<20)
	assert.Equal(t, http.StatusRequestEntityTooLarge, s.post(access.Viewer, "/mappings/new", strings.NewReader(form)).Code)
	assert.Equal(t, http.StatusRequestEntityTooLarge, s.post(access.Admin, "/clients/new", strings.NewReader(form)).Code)
	assert.Equal(t, http.StatusUnprocessableEntity, s.post(access.Admin, "/mappings/new", strings.NewReader(form)).Code)
	assert.Equal(t, http.StatusBadRequest, s.post(access.Viewer, "/view-as", strings.NewReader(strings.Repeat("a&", 1<<20))).Code)
}

func TestStalledUploadsHoldUpNoQuarantineAndNoOtherActor(t *testing.T) {
	t.Parallel()
	s, large := newAdminSite(t), "tenant: acme\n#"+strings.Repeat("a", 300<<10)
	// stall returns once the upload has its turn, since only then is so much of it read.
	stall := func(role access.Role) (finish func()) {
		body, rest := io.Pipe()
		status := make(chan int)
		go func() { status <- s.post(role, planPath, body).Code }()
		_, err := io.WriteString(rest, large)
		require.NoError(t, err)
		return func() {
			require.NoError(t, rest.Close())
			assert.Equal(t, http.StatusOK, fixture.Receive(t, status))
		}
	}
	defer stall(access.Viewer)()
	defer stall(access.Publisher)()

	quarantine := "/api/v1/tenants/acme/oversight/tools/" + s.ToolID("support-get") + "/quarantine"
	assert.Equal(t, http.StatusNoContent, s.send(access.Security, http.MethodPut, quarantine, strings.NewReader(`{"reason":"Leaks."}`)).Code)
	assert.Equal(t, http.StatusOK, s.post(access.Admin, "/api/v1/tenants/acme/clients/helpdesk/keys/"+s.Key.ID+"/revoke", nil).Code)
	assert.Equal(t, http.StatusOK, s.post(access.Viewer, planPath, strings.NewReader("tenant: acme")).Code)
}

func TestACompanysManifestIsReadInProportionToItsSize(t *testing.T) {
	for format, marshal := range map[string]func(manifest.Manifest) ([]byte, error){
		"YAML": func(m manifest.Manifest) ([]byte, error) { return manifest.Marshal(m) },
		"JSON": func(m manifest.Manifest) ([]byte, error) { return json.Marshal(m) },
	} {
		var bytes []int
		for _, percent := range []int{10, 100} {
			c := company.Company{Tenant: fixture.Tenant, Percent: percent, URL: "https://api.example"}
			text, err := marshal(c.Manifest())
			require.NoError(t, err)
			var read []manifest.Manifest
			bytes = append(bytes, allocated(func() { read, err = manifest.Parse(text) }))
			require.NoError(t, err)
			assert.Len(t, read[0].Mappings, c.Mappings())
			t.Logf("%s of %d bytes: %d allocated", format, len(text), bytes[len(bytes)-1])
		}
		assert.Less(t, bytes[1], 12*bytes[0], format)
	}
}
