package api_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/registry/access"
)

func TestEveryRefusalIsAProblem(t *testing.T) {
	f := newFixture(t)
	assert.Contains(t, f.as(nobody, "GET targets", "").want(http.StatusUnauthorized).header.Get("WWW-Authenticate"), "Bearer")
	f.as(nobody, "GET nothing", "").want(http.StatusUnauthorized)
	f.do("GET nothing", "").want(http.StatusNotFound)
	f.do("GET targets/nothing", "").want(http.StatusNotFound)
	f.do("GET targets/%2e%2e", "").want(http.StatusNotFound)
	f.do("GET /tenants/Not%20A%20Name/targets", "").want(http.StatusUnprocessableEntity)
	assert.Equal(t, "DELETE, GET, HEAD, PUT", f.do("POST targets/crm", "{}").want(http.StatusMethodNotAllowed).header.Get("Allow"))
	assert.Contains(t, f.do("DELETE mappings/crm", "").want(http.StatusConflict).at("detail"), "support")
	f.do("DELETE oversight/tools/$TOOL", "").want(http.StatusConflict)
	assert.Equal(t, []any{"url"}, f.do("PUT targets/crm", `{"url": "crm"}`).want(http.StatusUnprocessableEntity).at("errors.*.path"))
}

func TestABodyThatIsNotTheObjectChangesNothing(t *testing.T) {
	f := newFixture(t)
	before := f.get("policies/agents").body
	for _, body := range []string{"", " ", "null", "[]", "7", `{"roles": [`, `{"role": ["lead"]}`, `{"roles": {}}`, `{"name": "other"}`, `{} {}`, `{"roles": ["a"], "roles": []}`} {
		got := f.do("PUT policies/agents", body)
		assert.Equal(t, http.StatusUnprocessableEntity, got.status, "%q gives %s", body, got.body)
	}
	assert.Equal(t, before, f.get("policies/agents").body)
}

func TestABodyIsJSONOrYAMLWhateverItsLabel(t *testing.T) {
	f := newFixture(t)
	for _, body := range []string{`{"roles": ["lead"]}`, "\ufeff{\r\n\t\"roles\": [\"lead\"]\r\n}\r\n", "roles: [lead]\n"} {
		got := f.do("PUT policies/leads", body, "Content-Type", "application/x-www-form-urlencoded").want(http.StatusOK)
		assert.Equal(t, []any{"lead"}, got.at("roles"))
	}
}

func TestABodyPastTheLimitIsRefused(t *testing.T) {
	f := newFixture(t)
	f.server.Client().Transport.(*http.Transport).ExpectContinueTimeout = time.Hour // A body that is announced is not sent unasked.
	padding := strings.Repeat(" ", 4<<20)
	assert.Contains(t, f.do("PUT policies/large", "{}"+padding).want(http.StatusRequestEntityTooLarge).at("detail"), "4194304")
	f.do("PUT policies/large", "{}"+padding[2:]).want(http.StatusOK)
	f.do("PUT mappings/crm", "{}"+padding).want(http.StatusOK)

	unmeasured := f.request(operator, "PUT policies/large", "")
	unmeasured.Body, unmeasured.ContentLength = io.NopCloser(strings.NewReader("{}"+padding)), -1
	f.send(unmeasured).want(http.StatusRequestEntityTooLarge)

	announced := f.request(operator, "POST apply", "{}", "Expect", "100-continue")
	announced.ContentLength = 48<<20 + 1
	f.send(announced).want(http.StatusRequestEntityTooLarge)
}

func TestAClientThatSendsAllBeforeReadingGetsItsRefusal(t *testing.T) {
	f := newFixture(t)
	for w, status := range map[who]int{admin: http.StatusRequestEntityTooLarge, viewer: http.StatusForbidden, nobody: http.StatusUnauthorized} {
		connection := must(net.Dial("tcp", f.server.Listener.Addr().String()))
		defer connection.Close()
		require.NoError(t, f.request(w, "PUT policies/large", strings.Repeat(" ", 24<<20)).Write(connection))
		response, err := http.ReadResponse(bufio.NewReader(connection), nil)
		require.NoError(t, err)
		assert.Equal(t, status, response.StatusCode)
		assert.NoError(t, response.Body.Close())
	}
}

func TestAQueryThatCannotBeHeededIsRefused(t *testing.T) {
	f := newFixture(t)
	for line, path := range map[string]string{
		"GET audit?executionID=1":      "executionID",
		"GET audit?tool=a&tool=b":      "tool",
		"GET audit?outcome=fine":       "outcome",
		"GET audit?since=yesterday":    "since",
		"GET audit?tool=%zz":           "",
		"GET targets?limit=0":          "limit",
		"GET targets?limit=many":       "limit",
		"GET /tenants?after=!":         "after",
		"POST apply?dryRun=true":       "dryRun",
		"POST apply?prune":             "prune",
		"POST apply?prune=yes":         "prune",
		"DELETE targets/spare?force=1": "force",
	} {
		assert.Equal(t, []any{path}, f.do(line, `{"tenant": "acme"}`).want(http.StatusUnprocessableEntity).at("errors.*.path"), line)
	}
}

func TestEveryListComesWholeInPages(t *testing.T) {
	f := newFixture(t)
	f.holdCall()
	f.connect("ana")
	for _, name := range []string{"sales", "billing"} {
		f.do("PUT toolsets/"+name, `{"mappings": [{"mapping": "crm", "target": "crm", "policy": "agents", "include": ["*"]}]}`).want(http.StatusOK)
		must(f.call(f.do("POST clients/helpdesk/keys", `{}`).at("secret").(string)))
	}
	for _, id := range []string{"$TOOL", "$FUNCTION"} {
		f.do("PUT oversight/tools/"+id+"/quarantine", `{"reason": "It leaks."}`).want(http.StatusNoContent)
	}
	for _, a := range attempts() {
		path, reads := strings.CutPrefix(a.line, "GET ")
		if !reads || strings.HasSuffix(path, "export") || strings.Contains(path, "$REQUEST") || f.get(path).at("items") == nil {
			continue
		}
		whole := f.get(path).at("items").([]any)
		require.NotEmpty(t, whole, path)
		var paged []any
		for after := any(""); after != nil && len(paged) <= len(whole); {
			got := f.get(path + "?limit=1&after=" + url.QueryEscape(after.(string)))
			require.Len(t, got.at("items"), 1, path)
			paged, after = append(paged, got.at("items.0")), got.at("next")
		}
		assert.Equal(t, whole, paged, path)
	}
}

func TestAPageHasADefaultAndAGreatestSize(t *testing.T) {
	f := newFixture(t)
	for i := range 1001 {
		must(f.gateway.Admin(operator.actor(), "globex").Policies().Put(t.Context(), access.Policy{Name: fmt.Sprint("p", i)}))
	}
	assert.Len(t, f.get("/tenants/globex/policies").at("items"), 100)
	assert.Len(t, f.get("/tenants/globex/policies?limit=5000").at("items"), 1000)
}

func TestAnEmptyListIsNotNull(t *testing.T) {
	f := newFixture(t)
	for _, path := range []string{"targets", "toolsets", "by-mapping", "exposures", "oversight/tools", "oversight/quarantines", "audit", "changes"} {
		assert.JSONEq(t, `{"items": []}`, f.get("/tenants/initech/"+path).body, path)
	}
	assert.Equal(t, []any{}, f.get("toolsets/support").at("warnings"))
	assert.Equal(t, []any{}, f.get("mappings/crm").at("skipped"))
}

func TestAStaleIfMatchChangesNothing(t *testing.T) {
	for path, edit := range map[string][2]string{
		"targets/spare":              {"PUT", `{"url": "https://crm.example"}`},
		"auth-profiles/spare":        {"PUT", `{"type": "bearer", "secret": "other", "targets": ["crm"]}`},
		"policies/spare":             {"PUT", `{"roles": ["lead"]}`},
		"mappings/spare":             {"PUT", `{"requiredPolicy": "agents"}`},
		"clients/spare":              {"PUT", `{"title": "Spare"}`},
		"toolsets/support":           {"PUT", `{"mappings": [{"mapping": "crm", "target": "crm"}]}`},
		"clients/helpdesk/keys/$KEY": {"PATCH", `{"name": "renamed"}`},
	} {
		t.Run(path, func(t *testing.T) {
			f := newFixture(t)
			first := f.get(path)
			old := first.header.Get("ETag")
			current := f.do(edit[0]+" "+path, edit[1], "If-Match", old).want(http.StatusOK).header.Get("ETag")
			for _, stale := range []string{old, `"0"`, `"other"`, ""} {
				f.do(edit[0]+" "+path, first.body, "If-Match", stale).want(http.StatusPreconditionFailed)
				f.do("DELETE "+path, "", "If-Match", stale).want(http.StatusPreconditionFailed)
			}
			assert.Equal(t, current, f.get(path).header.Get("ETag"))
			f.do("DELETE "+path, "", "If-Match", old+", W/"+current).want(http.StatusNoContent)
			f.do("GET "+path, "").want(http.StatusNotFound)
		})
	}
}

func TestAStarAsksWhetherTheObjectExists(t *testing.T) {
	f := newFixture(t)
	f.do("PUT policies/leads", "{}", "If-Match", "*").want(http.StatusPreconditionFailed)
	f.do("PUT policies/leads", "{}", "If-None-Match", "*").want(http.StatusOK)
	f.do("PUT policies/leads", "{}", "If-None-Match", "*").want(http.StatusPreconditionFailed)
	f.do("PUT policies/leads", "{}", "If-Match", "*").want(http.StatusOK)
}

func TestAListOfHeavyItemsHasShorterPagesAndCanBeSearched(t *testing.T) {
	f := newFixture(t)
	for i := range 50 {
		f.do(fmt.Sprintf("PUT toolsets/desk%02d", i), `{"mappings": [{"mapping": "crm", "target": "crm", "include": ["getCustomer"]}]}`).want(http.StatusOK)
	}
	for _, path := range []string{"toolsets", "toolsets?limit=1000"} {
		assert.Len(t, f.get(path).at("items"), 50)
		assert.NotEmpty(t, f.get(path).at("next"))
	}
	for _, path := range []string{"toolsets", "mappings/crm/toolsets"} {
		assert.Equal(t, []any{"desk47"}, f.get(path+"?search=47+DESK").at("items.*.name"))
	}
	f.do("POST clients/helpdesk/keys", `{"name": "Night shift"}`).want(http.StatusCreated)
	assert.Equal(t, []any{"Night shift"}, f.get("clients/helpdesk/keys?search=shift").at("items.*.name"))

	view := func(query string) reply {
		return f.do("POST view-as"+query, `{"client": "helpdesk"}`).want(http.StatusOK)
	}
	first := view("?limit=30")
	rest := view("?limit=30&withheldAfter=" + first.at("nextWithheld").(string))
	assert.Nil(t, rest.at("nextWithheld"))
	assert.ElementsMatch(t, view("").at("withheld"), append(first.at("withheld").([]any), rest.at("withheld").([]any)...))
}
