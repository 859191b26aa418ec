package sources_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/access/celrule"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// dryRunThenCall holds a dry run's request against what the call then sends. Only
// what is redacted may differ, and the execution ID.
func dryRunThenCall(f *fixture.Fixture, caller access.Caller, tool, arguments string) *mcpgov.DownstreamRequest {
	t := f.T
	t.Helper()
	before := len(f.CRM.Received())
	run := f.DryRunAs(caller, tool, arguments)
	require.Equal(t, payloadlog.OutcomeOK, run.Outcome, run.Reason)
	require.Len(t, f.CRM.Received(), before, "the dry run sent something")

	result, err := f.Call(t.Context(), caller, fixture.Trial(tool, arguments))
	require.NoError(t, err)
	require.False(t, result.IsError(), result.Text)
	sent, shown := f.CRM.Last(), run.Request
	fits := func(shown, sent string) {
		t.Helper()
		pattern := strings.NewReplacer(`"\[REDACTED\]"`, `.+`, `\[REDACTED\]`, `.+`).Replace(regexp.QuoteMeta(shown))
		assert.Regexp(t, "(?s)^"+pattern+"$", sent)
	}
	assert.Equal(t, sent.Method, shown.Method)
	fits(shown.URL, f.CRM.URL+sent.URI)
	if sent.Header.Get("Mcp-Session-Id") != "" {
		sent.Body = regexp.MustCompile(`("2.0","id"|"progressToken"):\d+`).ReplaceAllString(sent.Body, "$1:1") // Each request has its own.
	}
	fits(shown.Body, sent.Body)
	header := sent.Header.Clone()
	for _, added := range []string{"User-Agent", "Accept-Encoding", "Content-Length", "Mcp-Session-Id"} {
		header.Del(added)
	}
	assert.Len(t, shown.Header, len(header), "shown %v, sent %v", shown.Header, header)
	for name := range header {
		if header.Get(name) == result.ExecutionID {
			assert.Len(t, shown.Header.Get(name), len(result.ExecutionID))
		} else {
			fits(shown.Header.Get(name), header.Get(name))
		}
	}
	return shown
}

func TestADryRunShowsTheRequestWithEachTypeOfCredentialMasked(t *testing.T) {
	t.Parallel()
	eachCredential(t, func(t *testing.T, p mapping.AuthProfile, line string) {
		f := credentialFixture(t, p, mcpgov.Options{})
		f.EditToolset(func(s *toolset.Toolset) { s.Correlation.Strategy = correlation.Both })
		shown := dryRunThenCall(f, fixture.Helpdesk, "support-list", `{"theme":"dark"}`)

		masked := regexp.MustCompile(`plain.*|`+regexp.QuoteMeta(basicCredential)).ReplaceAllString(line, "[REDACTED]")
		assert.Contains(t, lines(fixture.Request{URI: strings.TrimPrefix(shown.URL, f.CRM.URL), Header: shown.Header}), masked)
		assert.Equal(t, "ticket-7", shown.Header.Get("X-External-Correlation-Id"))
	})
}

func TestADryRunAsksForNoToken(t *testing.T) {
	t.Parallel()
	for _, setUp := range []func(*testing.T) (*fixture.Fixture, *issuer){
		exchangeFixture, func(t *testing.T) (*fixture.Fixture, *issuer) { return oauthFixture(t, mcpgov.Options{}) },
	} {
		f, i := setUp(t)
		assert.Equal(t, "Bearer [REDACTED]", f.DryRunAs(fixture.Helpdesk, "support-list", `{}`).Request.Header.Get("Authorization"))
		assert.Empty(t, i.Received())

		signedIn := fixture.Helpdesk
		signedIn.Token = access.NewToken("what-ada-presented")
		shown := dryRunThenCall(f, signedIn, "support-list", `{"org":"what-ada-presented"}`)
		assert.NotContains(t, fixture.Encoded(t, shown), "what-ada")
	}
}

func TestADryRunUnderMutualTLSOpensNoConnection(t *testing.T) {
	t.Parallel()
	f := newTLSFixture(t, tls.RequireAndVerifyClientCert, nil)
	f.useTLS("gateway", mutual)
	shown := f.DryRunAs(fixture.Helpdesk, "support-list", `{}`).Request
	assert.Equal(t, f.target.URL+"/customers", shown.URL)
	assert.NotContains(t, shown.Header, "Authorization")
	assert.Zero(t, f.connections.Load())
	assert.Equal(t, "gateway", f.seenAs())

	fixture.Put(t, f.Config.Targets(), mapping.Target{Name: "crm", URL: f.CRM.URL})
	run := f.DryRunAs(fixture.Helpdesk, "support-list", `{}`)
	assert.Equal(t, payloadlog.OutcomeFailed, run.Outcome)
	assert.Contains(t, run.Reason, "is not https")
}

func TestADryRunRedactsTheSecretPartsOfAMultipartBody(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	fixture.Put(t, f.Config.Mappings(), mapping.Mapping{
		Name: "crm", API: fixture.CRMAPI(t, "application/x-www-form-urlencoded", "multipart/form-data"),
		Endpoints: map[string]mapping.Rules{"create": {ContentType: "multipart/form-data"}},
	})
	body := f.DryRunAs(fixture.Helpdesk, "support-create", `{"full_nm":"ana","code":"open sesame"}`).Request.Body
	assert.Contains(t, body, "name=\"full_nm\"\r\n\r\nana\r\n")
	assert.Contains(t, body, "name=\"code\"\r\n\r\n[REDACTED]\r\n")
}

func TestADryRunShowsSOAPEnvelopesWithoutTheirSecrets(t *testing.T) {
	t.Parallel()
	for name, profile := range map[string]*mapping.AuthProfile{
		"none":    nil,
		"text":    {Type: mapping.WSSecurity, Username: "svc", Secret: "billing-word"},
		"digest":  {Type: mapping.WSSecurity, Username: "svc", Secret: "billing-word", Digest: true},
		"headers": {Type: mapping.SOAPHeaders, SOAPHeaders: map[string]string{"Login.user": "billing-user", "Login.word": "billing-word"}},
	} {
		t.Run(name, func(t *testing.T) {
			shown := dryRunThenCall(fixture.NewSOAP(t, profile), fixture.Helpdesk, "billing-find", `{"filter":{"text":"<b>"},"password":"open sesame","customer":9007199254740993}`)
			assert.Contains(t, shown.Body, `<cust_no>9007199254740993</cust_no><pin_cd>[REDACTED]</pin_cd><flt><txt_nm>&lt;b&gt;</txt_nm></flt>`)
			assert.NotRegexp(t, "fish|svc-gateway", shown.Body)
		})
	}
}

func TestADryRunShowsTheCallOfAnUpstreamMCPServer(t *testing.T) {
	t.Parallel()
	w := fixture.NewWiki(t)
	w.CRM.Handle(func(rw http.ResponseWriter, r *http.Request) {
		r.Body = io.NopCloser(bytes.NewBufferString(w.CRM.Last().Body))
		w.HTTP.Config.Handler.ServeHTTP(rw, r)
	})
	alias := ""
	for name := range w.DiscoverTools().Endpoints[0].Aliases {
		alias = name
	}
	fixture.Edit(t, w.Config.Targets(), "wiki", func(target *mapping.Target) { target.URL = w.CRM.URL + "/mcp" })

	caller := fixture.Helpdesk
	caller.Subject = "ana" // Her session stays open, so the call is the last request.
	shown := dryRunThenCall(w.Fixture, caller, "wiki-find", `{"id":9007199254740993,"`+alias+`":3,"apiKey":"k"}`)

	assert.Contains(t, shown.Body, `"method":"tools/call","params":{"name":"find","arguments":{"$top":3,"apiKey":"[REDACTED]","id":9007199254740993},`)
	assert.Equal(t, "Bearer [REDACTED]", shown.Header.Get("Authorization"))
	assert.Len(t, w.Called(), 1)
}

func TestADryRunRedactsSecretsInArgumentsAndFixedValues(t *testing.T) {
	t.Parallel()
	const customer = `{"full_nm":"ana \u00e9","credit":19.90,"code":"a","addr":{"zip_cd":1}}`
	fixed := map[string]mapping.Field{"password": {Fixed: json.RawMessage(`"hunter2"`)}}
	for name, c := range map[string]struct {
		endpoint        string
		rules           mapping.Rules
		arguments, want string
	}{
		"JSON":          {"create", mapping.Rules{Request: fixed}, customer, `{"full_nm":"ana \u00e9","credit":19.90,"code":"[REDACTED]","addr":{"zip_cd":1},"password":"[REDACTED]"}`},
		"a form":        {"create", mapping.Rules{Request: fixed, ContentType: "application/x-www-form-urlencoded"}, `{"full_nm":"ana","code":"a"}`, `full_nm=ana&code=[REDACTED]&password=[REDACTED]`},
		"a path":        {"get", mapping.Rules{Request: map[string]mapping.Field{"cust_no": {As: "token"}}}, `{"token":"c"}`, `/v2/customers/[REDACTED]`},
		"an object":     {"list", mapping.Rules{Request: map[string]mapping.Field{"filter": {As: "credentials"}}}, `{"credentials":{"u":"s","w":"t"},"after":1}`, `?after=1&u=[REDACTED]&w=[REDACTED]`},
		"a number":      {"list", mapping.Rules{Request: map[string]mapping.Field{"after": {As: "pin"}}}, `{"pin":2}`, `/v2/customers?after=[REDACTED]`},
		"within a text": {"list", mapping.Rules{}, `{"org":"use Bearer abc.DEF-123456 now"}`, `?org=use%20Bearer%20[REDACTED]%20now`},
	} {
		t.Run(name, func(t *testing.T) {
			f := fixture.New(t)
			f.SetRules(c.endpoint, c.rules)
			shown := dryRunThenCall(f, fixture.Helpdesk, "support-"+c.endpoint, c.arguments)
			assert.True(t, strings.HasSuffix(shown.URL+shown.Body, c.want), shown.URL+shown.Body)
		})
	}
}

func TestADryRunHasNoEffect(t *testing.T) {
	t.Parallel()
	var effects atomic.Int64
	f := credentialFixture(t, mapping.AuthProfile{Type: mapping.Bearer}, mcpgov.Options{Secrets: func(context.Context, string, string) (string, error) {
		effects.Add(1)
		return crmSecret, nil
	}})
	fixture.Edit(t, f.Config.Clients(), "helpdesk", func(c *clientapp.Client) {
		c.RateLimit = clientapp.RateLimit{Calls: 1, Per: mapping.Duration(time.Hour)}
	})
	type login struct {
		User     string `json:"user"`
		Password string `json:"password"`
	}
	require.NoError(t, f.Expose(t.Context(), fixture.Platform, fixture.Tenant, registry.Exposure{Name: "host", Clients: []string{"helpdesk"}},
		registry.Func("login", "Logs in.", func(context.Context, login) (int64, error) { return effects.Add(1), nil })))

	effects.Store(0) // Saving the profile has asked whether its secret is set.
	for range 2 {
		assert.Equal(t, payloadlog.OutcomeOK, f.DryRunAs(fixture.Helpdesk, "support-list", ``).Outcome)
		assert.Equal(t, &mcpgov.DryRun{Outcome: payloadlog.OutcomeOK, Arguments: json.RawMessage(`{"user":"ada","password":"[REDACTED]"}`)},
			f.DryRunAs(fixture.Helpdesk, "login", `{"user":"ada","password":"a"}`))
	}
	assert.Zero(t, effects.Load())
	assert.Zero(t, f.CRM.Connections.Load())
	assert.Empty(t, f.Records())
	f.Succeeds("support-list", `{}`)
}

func TestADryRunStopsWhereTheCallDoes(t *testing.T) {
	t.Parallel()
	f := fixture.NewWith(t, mcpgov.Options{Conditions: celrule.New()})
	fixture.Put(t, f.Config.Policies(), access.Policy{Name: "small", Roles: []string{"agent"}, When: `args.after < 10`, Message: "Stay below ten."})
	f.Override("list", toolset.Override{Policy: new("small")})
	f.Quarantine(f.ToolID("support-create"))
	agent := access.Caller{Tenant: fixture.Tenant, Client: "helpdesk", Claims: access.Claims{Roles: []string{"agent"}}}
	exchange, _ := exchangeFixture(t)

	for name, c := range map[string]struct {
		on              *fixture.Fixture
		caller          access.Caller
		tool, arguments string
		outcome         payloadlog.Outcome
		rule            mcpgov.Rule
		told            string
	}{
		"policy":      {f, fixture.Helpdesk, "support-list", `{"after":1}`, payloadlog.OutcomeDenied, mcpgov.RulePolicy, mcpgov.ErrUnknownTool.Error()},
		"condition":   {f, agent, "support-list", `{"after":10}`, payloadlog.OutcomeDenied, mcpgov.RuleCondition, "Stay below ten."},
		"quarantine":  {f, agent, "support-create", `{}`, payloadlog.OutcomeQuarantined, mcpgov.RuleQuarantined, "offline"},
		"schema":      {f, agent, "support-list", `{"after":"x"}`, payloadlog.OutcomeInvalid, "", `"path":"after"`},
		"not JSON":    {f, agent, "support-list", `{"after":`, payloadlog.OutcomeInvalid, "", `"faults"`},
		"path":        {f, agent, "support-get", `{"cust_no":".."}`, payloadlog.OutcomeInvalid, "", `"path":"cust_no"`},
		"key, no JWT": {exchange, access.Caller{Tenant: fixture.Tenant, KeyID: exchange.Key.ID}, "support-list", `{}`, payloadlog.OutcomeFailed, "", "signed in"},
	} {
		t.Run(name, func(t *testing.T) {
			run := c.on.DryRunAs(c.caller, c.tool, c.arguments)
			assert.Equal(t, c.outcome, run.Outcome)
			assert.Nil(t, run.Request)
			assert.Contains(t, fixture.Encoded(t, run), c.told)
			if assert.Equal(t, c.rule != "", run.Refusal != nil) && c.rule != "" {
				assert.Equal(t, c.rule, run.Refusal.Rule)
			}
			_, _ = c.on.Call(t.Context(), c.caller, fixture.Trial(c.tool, c.arguments)) // The record tells how it went.
			assert.Equal(t, c.on.LastRecord().Outcome, run.Outcome)
			assert.Equal(t, c.on.LastRecord().Reason, run.Reason)
		})
	}
	dryRunThenCall(f, agent, "support-list", `{"after":9}`)

	f.Revoke()
	assert.Equal(t, mcpgov.RuleKeyInvalid, f.DryRunAs(access.Caller{Tenant: fixture.Tenant, KeyID: f.Key.ID}, "support-get", `{}`).Refusal.Rule)
}

func TestADryRunNamesAToolDirectlyInEveryMode(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	for _, mode := range []discovery.Mode{discovery.Lazy, discovery.Search} {
		f.EditToolset(func(s *toolset.Toolset) { s.Discovery = mode })
		assert.Equal(t, f.CRM.URL+"/v2/customers/7", f.DryRunAs(fixture.Helpdesk, "support-get", `{"cust_no":"7"}`).Request.URL)
	}
	f.EditToolset(func(s *toolset.Toolset) { s.Discovery = discovery.Lazy })
	f.DryRunAs(fixture.Helpdesk, "support-get", `{"cust_no":"7"}`)
	f.Fails("support-get", `{"cust_no":"7"}`) // A model still needs the digest.
}

func TestOnlyWhoManagesAToolMayDryRunIt(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	try := func(actor access.Actor, tool string) error {
		_, err := f.DryRun(t.Context(), actor, fixture.Helpdesk, fixture.Trial(tool, `{}`))
		return err
	}
	require.NoError(t, try(fixture.PublisherOf("support"), "support-list"))
	foreign, missing := try(fixture.PublisherOf("sales"), "support-list"), try(fixture.PublisherOf("sales"), "support-none")
	require.ErrorIs(t, foreign, problem.ErrNotFound)
	assert.Equal(t, strings.Replace(missing.Error(), "none", "list", 1), foreign.Error())
	for _, actor := range append(fixture.Outsiders(), fixture.Security) {
		assert.ErrorIs(t, try(actor, "support-list"), problem.ErrForbidden, actor.Name)
	}
}
