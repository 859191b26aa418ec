package calls_test

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

const crmKey = "k3y-of-the-crm"

// republish gives the mapping "crm" its description, with each old text replaced by the new one.
func republish(f *fixture.Fixture, oldnew ...string) {
	f.T.Helper()
	_, err := f.Config.Republish(f.T.Context(), "crm", fixture.CRMAPI(f.T, oldnew...))
	require.NoError(f.T, err)
}

// declareHeaders has the endpoint "get" declare response headers, given as YAML.
func declareHeaders(f *fixture.Fixture, headers string) {
	f.T.Helper()
	republish(f, "description: The customer.\n", "description: The customer.\n          headers: "+headers+"\n")
}

// newWithQueryKey returns a fixture whose calls carry crmKey in the query parameter "k".
func newWithQueryKey(t *testing.T) *fixture.Fixture {
	f := fixture.NewWith(t, mcpgov.Options{Secrets: func(context.Context, string, string) (string, error) { return crmKey, nil }})
	fixture.Put(t, f.Config.AuthProfiles(), mapping.AuthProfile{Name: "key", Type: mapping.APIKey, Query: "k", Secret: "key", Targets: []string{"crm"}})
	f.EditToolset(func(s *toolset.Toolset) { s.Mappings[0].Auth = "key" })
	return f
}

func TestAModelReadsWhereAnObjectWasCreatedButNoHostOrCredential(t *testing.T) {
	t.Parallel()
	f := newWithQueryKey(t)
	for location, want := range map[string]string{
		"/tickets/T-4711":                    "/tickets/T-4711",
		"T-4711":                             "T-4711",
		f.CRM.URL + "/v2/tickets/T-4711?v=2": "/v2/tickets/T-4711?v=2",
		"//user:pw@127.0.0.1/t/1?k=" + crmKey + "&v=2":      "/t/1?v=2",
		"http://tickets-7.prod.svc.cluster.local:8080/t/1":  "/t/1",
		"http://[fd00::1]/t/1":                              "/t/1",
		"https://me:pw@pay.example.com/s/1":                 "https://pay.example.com/s/1",
		"/t/1?access_token=abcdef123456":                    "/t/1?access_token=[REDACTED]",
		"https://pay.example.com/?back=http://127.0.0.1:1/": "https://pay.example.com/?back=http://[address]/",
		f.CRM.URL + "/%zz":                                  "[address]",
	} {
		f.CRM.Reply(http.StatusCreated, ``, "Location", location, "Set-Cookie", "session=1")
		s := f.Succeeds("support-create", `{"full_nm":"A"}`)
		assert.JSONEq(t, fixture.Encoded(t, map[string]string{"Location": want}), string(s.Headers), location)
	}
}

func TestAURLInAHeaderDoesNotRepeatAValueThatItsCallHides(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.SetRules("list", mapping.Rules{
		Request:  map[string]mapping.Field{"org": {FromClaim: "org"}, "fmt": {Fixed: []byte(`"wire format"`)}, "after": {Fixed: []byte(`1`)}},
		Response: map[string]mapping.Field{"[].ssn": {Hide: true}},
	})
	client := f.Holding(access.Claims{Custom: map[string]access.Values{"org": {"north"}}})
	const location = "/orgs/north/people/078-05-1120/tickets/1?as=wire+format&to=northern"
	f.CRM.Reply(http.StatusOK, `[{"ssn":"078-05-1120"}]`, "Location", location)
	assert.JSONEq(t, `{"Location":"/orgs/[hidden]/people/[hidden]/tickets/1?as=[hidden]&to=northern"}`, string(client.Succeeds("support-list", `{}`).Headers))
	f.CRM.Reply(http.StatusOK, `[{"full_nm":"`+strings.Repeat("a", 1<<20)+`","ssn":"078-05-1120"}]`, "Location", location)
	assert.JSONEq(t, `{"Location":"[hidden]"}`, string(client.Succeeds("support-list", `{}`).Headers))
}

func TestOnlyStandardAndDeclaredHeadersAreShown(t *testing.T) {
	t.Parallel()
	f := newWithQueryKey(t)
	assert.Nil(t, f.Succeeds("support-get", `{"cust_no":"7"}`).Headers)

	declareHeaders(f, `{x-left: {description: Calls left.}, X-Echo: {}, X-Job: {}, Set-Cookie: {}, Link: {}, etag: {}}`)
	f.CRM.Reply(http.StatusOK, `{}`, "ETag", `W/"7"`, "X-Total-Count", "60", "X-Left", "3", "X-Echo", "key "+crmKey, "X-Job", f.CRM.URL+"/jobs/1",
		"Content-Disposition", "attachment; filename=M\xfcller", "Set-Cookie", "session=1", "Link", "<"+f.CRM.URL+">; rel=self", "X-Other", "1")
	assert.JSONEq(t, `{"ETag":"W/\"7\"","X-Total-Count":"60","Content-Disposition":"attachment; filename=Müller",
		"x-left":"3","X-Echo":"key [REDACTED]","X-Job":"/jobs/1"}`, string(f.Succeeds("support-get", `{"cust_no":"7"}`).Headers))
}

func TestHeadersAreUnderTheFieldRules(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		rules         mapping.Rules
		headers, body string
	}{
		"by path": {
			mapping.Rules{Response: map[string]mapping.Field{"headers.ETag": {As: "version"}, "headers.Ssn": {Hide: true}}},
			`{"Location":"/7","version":"1"}`, `{"location":"Oslo","full_nm":"A"}`,
		},
		"by the name of a body's field": {
			mapping.Rules{Response: map[string]mapping.Field{"ssn": {Hide: true}, "location": {As: "city"}}},
			`{"Location":"/7","ETag":"1"}`, `{"city":"Oslo","full_nm":"A"}`,
		},
		"kept":     {mapping.Rules{Keep: []string{"full_nm", "headers.Location"}}, `{"Location":"/7"}`, `{"full_nm":"A"}`},
		"not kept": {mapping.Rules{Keep: []string{"full_nm"}}, ``, `{"full_nm":"A"}`},
	} {
		f := fixture.New(t)
		republish(f, "description: The customer.\n", "description: The customer.\n          headers: {Ssn: {}}\n", "updated_at:", "location:")
		f.SetRules("get", test.rules)
		f.EditToolset(func(s *toolset.Toolset) { s.OutputSchema = true })
		f.CRM.Reply(http.StatusOK, `{"location":"Oslo","full_nm":"A"}`, "Location", "/7", "ETag", "1", "Ssn", "078")
		s := f.Succeeds("support-get", `{"cust_no":"7"}`)
		assert.Equal(t, []string{test.headers, test.body}, []string{string(s.Headers), string(s.Results)}, name)
		assert.Contains(t, string(f.Entry("support-get").OutputSchema), `"headers":{"type":"object","properties":{}}`, name)
	}
}

func TestHidingAHeaderDoesNotRefuseABodyThatIsText(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.SetRules("list", mapping.Rules{Response: map[string]mapping.Field{"headers.ETag": {Hide: true}}})
	f.CRM.Reply(http.StatusOK, `a,b`, "Content-Type", "text/csv", "ETag", "1")
	s := f.Succeeds("support-list", `{}`)
	assert.Equal(t, []string{`"a,b"`, ``}, []string{string(s.Results), string(s.Headers)})
}

func TestAHeaderThatARepublishAddsIsWithheldLikeAField(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.SetRules("get", mapping.Rules{Response: map[string]mapping.Field{"ssn": {Hide: true}}})
	declareHeaders(f, `{X-Tax-Id: {}}`)
	f.CRM.Reply(http.StatusOK, `{}`, "X-Tax-Id", "078", "ETag", "1")
	assert.JSONEq(t, `{"ETag":"1"}`, string(f.Succeeds("support-get", `{"cust_no":"7"}`).Headers))
}

func TestDeclaredHeadersAreListedAndTheirSecretsRedactedInTheAudit(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	declareHeaders(f, `{X-Pin: {description: The PIN., schema: {type: string, format: password}}}`)
	f.EditToolset(func(s *toolset.Toolset) { s.OutputSchema, s.PayloadLog.Enabled = true, true })
	f.CRM.Reply(http.StatusOK, `{}`, "X-Pin", "open-sesame", "ETag", "v1")
	assert.Contains(t, string(f.Succeeds("support-get", `{"cust_no":"7"}`).Headers), "open-sesame")
	assert.Contains(t, f.LastRecord().Response.Text, `"headers":{"ETag":"v1","X-Pin":"[REDACTED]"}`)
	assert.Contains(t, string(f.Entry("support-get").OutputSchema), `"X-Pin":{"description":"The PIN."}`)
}

func TestInterceptorsSeeAndChangeHeaders(t *testing.T) {
	t.Parallel()
	f := fixture.NewWith(t, mcpgov.Options{Interceptors: []mcpgov.Interceptor{func(next mcpgov.CallFunc) mcpgov.CallFunc {
		return func(ctx context.Context, call mcpgov.Call) (mcpgov.Reply, error) {
			reply, err := next(ctx, call)
			if strings.Contains(string(reply.Headers), "break") {
				reply.Headers = []byte(`[]`)
			}
			return reply.ReplaceText(strings.NewReplacer("ada", "***").Replace), err
		}
	}}})
	f.CRM.Reply(http.StatusOK, `{}`, "Location", "/users/ada")
	assert.JSONEq(t, `{"Location":"/users/***"}`, string(f.Succeeds("support-list", `{}`).Headers))
	f.CRM.Reply(http.StatusOK, `{}`, "Location", "/break")
	assert.Contains(t, f.Fails("support-list", `{}`).Message, "could not be checked")
}

func TestOnlyRealAddressesAreRemovedFromAnError(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	for _, text := range []string{
		"main.go:12", "at app.py:40", "(Order.java:118)", "lib/db.rs:77:5", "Program.cs:1024", "index.test.js:10", "order.total is wrong",
		"version 1.2.3.4.5", "build 10.0.19041.1", "999.1.1.1", "rows[10:20]", "at [12:30:45]", "com.acme.internal.Db", "java.time.LocalDate",
		"2026:10:11", "Face::add",
	} {
		f.CRM.Reply(http.StatusBadRequest, text, "Content-Type", "text/plain")
		assert.Equal(t, text, f.Fails("support-list", `{}`).Detail)
	}
	for _, text := range []string{
		"db.example.com:5432", "db.prod:5432", "10.0.0.7", "10.0.0.7:80", "[fd00::1]:443", "10-0-0-7.ns.svc", "a.b.svc.cluster.local", "localhost:80", "redis://cache/0",
		"fd00:1::5", "fe80::1", "2001:db8:0:0:0:0:1:5",
	} {
		f.CRM.Reply(http.StatusBadRequest, "dial "+text+" failed.", "Content-Type", "text/plain")
		assert.Equal(t, "dial [address] failed.", f.Fails("support-list", `{}`).Detail, text)
	}
}
