package mcpgov_test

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
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/access/celrule"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func trial(tool, arguments string) mcpgov.Request {
	return mcpgov.Request{Tool: tool, Arguments: json.RawMessage(arguments), CorrelationID: "ticket-7"}
}

func (r *replica) dryRun(caller access.Caller, tool, arguments string) *mcpgov.DryRun {
	r.t.Helper()
	run, err := r.DryRun(r.t.Context(), platform, caller, trial(tool, arguments))
	require.NoError(r.t, err)
	return run
}

// rehearseThenCall holds a dry run's request against what the call then sends. Only
// what is redacted may differ, and the execution ID.
func (f *fixture) rehearseThenCall(caller access.Caller, tool, arguments string) *mcpgov.DownstreamRequest {
	t := f.t
	t.Helper()
	before := len(f.crm.received())
	run := f.dryRun(caller, tool, arguments)
	require.Equal(t, payloadlog.OutcomeOK, run.Outcome, run.Reason)
	require.Len(t, f.crm.received(), before, "the dry run sent something")

	result, err := f.Call(t.Context(), caller, trial(tool, arguments))
	require.NoError(t, err)
	require.False(t, result.IsError(), result.Text)
	sent, shown := f.crm.last(), run.Request
	fits := func(shown, sent string) {
		t.Helper()
		pattern := strings.NewReplacer(`"\[REDACTED\]"`, `.+`, `\[REDACTED\]`, `.+`).Replace(regexp.QuoteMeta(shown))
		assert.Regexp(t, "(?s)^"+pattern+"$", sent)
	}
	assert.Equal(t, sent.method, shown.Method)
	fits(shown.URL, f.crm.URL+sent.uri)
	if sent.header.Get("Mcp-Session-Id") != "" {
		sent.body = strings.Replace(sent.body, `"id":2`, `"id":1`, 1) // The handshake came first.
	}
	fits(shown.Body, sent.body)
	header := sent.header.Clone()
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
	eachCredential(t, func(t *testing.T, p mapping.AuthProfile, line string) {
		f := credentialFixture(t, p, mcpgov.Options{})
		f.editToolset(func(s *toolset.Toolset) { s.Correlation.Strategy = correlation.Both })
		shown := f.rehearseThenCall(helpdesk, "support-list", `{"theme":"dark"}`)

		masked := regexp.MustCompile(`plain.*|`+regexp.QuoteMeta(basicCredential)).ReplaceAllString(line, "[REDACTED]")
		assert.Contains(t, received{uri: strings.TrimPrefix(shown.URL, f.crm.URL), header: shown.Header}.lines(), masked)
		assert.Equal(t, "ticket-7", shown.Header.Get("X-External-Correlation-Id"))
	})
}

func TestADryRunAsksForNoToken(t *testing.T) {
	for _, fixture := range []func(*testing.T) (*fixture, *issuer){
		exchangeFixture, func(t *testing.T) (*fixture, *issuer) { return oauthFixture(t, mcpgov.Options{}) },
	} {
		f, i := fixture(t)
		assert.Equal(t, "Bearer [REDACTED]", f.dryRun(helpdesk, "support-list", `{}`).Request.Header.Get("Authorization"))
		assert.Empty(t, i.received())

		signedIn := helpdesk
		signedIn.Token = access.NewToken("what-ada-presented")
		shown := f.rehearseThenCall(signedIn, "support-list", `{"org":"what-ada-presented"}`)
		assert.NotContains(t, encoded(t, shown), "what-ada")
	}
}

func TestADryRunUnderMutualTLSOpensNoConnection(t *testing.T) {
	f := newTLSFixture(t, tls.RequireAndVerifyClientCert, nil)
	f.useTLS("gateway", mutual)
	shown := f.dryRun(helpdesk, "support-list", `{}`).Request
	assert.Equal(t, f.target.URL+"/customers", shown.URL)
	assert.NotContains(t, shown.Header, "Authorization")
	assert.Zero(t, f.connections.Load())
	assert.Equal(t, "gateway", f.seenAs())

	put(t, f.admin.Targets(), mapping.Target{Name: "crm", URL: f.crm.URL})
	run := f.dryRun(helpdesk, "support-list", `{}`)
	assert.Equal(t, payloadlog.OutcomeFailed, run.Outcome)
	assert.Contains(t, run.Reason, "is not https")
}

func TestADryRunRedactsTheSecretPartsOfAMultipartBody(t *testing.T) {
	f := newFixture(t)
	put(t, f.admin.Mappings(), mapping.Mapping{
		Name: "crm", API: crmAPI(t, "application/x-www-form-urlencoded", "multipart/form-data"),
		Endpoints: map[string]mapping.Rules{"create": {ContentType: "multipart/form-data"}},
	})
	body := f.dryRun(helpdesk, "support-create", `{"full_nm":"ana","code":"open sesame"}`).Request.Body
	assert.Contains(t, body, "name=\"full_nm\"\r\n\r\nana\r\n")
	assert.Contains(t, body, "name=\"code\"\r\n\r\n[REDACTED]\r\n")
}

func TestADryRunShowsSOAPEnvelopesWithoutTheirSecrets(t *testing.T) {
	for name, profile := range map[string]*mapping.AuthProfile{
		"none":    nil,
		"text":    {Type: mapping.WSSecurity, Username: "svc", Secret: "billing-word"},
		"digest":  {Type: mapping.WSSecurity, Username: "svc", Secret: "billing-word", Digest: true},
		"headers": {Type: mapping.SOAPHeaders, SOAPHeaders: map[string]string{"Login.user": "billing-user", "Login.word": "billing-word"}},
	} {
		t.Run(name, func(t *testing.T) {
			shown := soapFixture(t, profile).rehearseThenCall(helpdesk, "billing-find", `{"filter":{"text":"<b>"},"password":"open sesame","customer":9007199254740993}`)
			assert.Contains(t, shown.Body, `<cust_no>9007199254740993</cust_no><pin_cd>[REDACTED]</pin_cd><flt><txt_nm>&lt;b&gt;</txt_nm></flt>`)
			assert.NotRegexp(t, "fish|svc-gateway", shown.Body)
		})
	}
}

func TestADryRunShowsTheCallOfAnUpstreamMCPServer(t *testing.T) {
	w := newWikiFixture(t)
	w.crm.handle(func(rw http.ResponseWriter, r *http.Request) {
		r.Body = io.NopCloser(bytes.NewBufferString(w.crm.last().body))
		w.http.Config.Handler.ServeHTTP(rw, r)
	})
	alias := ""
	for name := range w.discover().Endpoints[0].Aliases {
		alias = name
	}
	edit(t, w.admin.Targets(), "wiki", func(target *mapping.Target) { target.URL = w.crm.URL + "/mcp" })

	caller := helpdesk
	caller.Subject = "ana" // Her session stays open, so the call is the last request.
	shown := w.rehearseThenCall(caller, "wiki-find", `{"id":9007199254740993,"`+alias+`":3,"apiKey":"k"}`)

	assert.Contains(t, shown.Body, `"method":"tools/call","params":{"name":"find","arguments":{"$top":3,"apiKey":"[REDACTED]","id":9007199254740993}}`)
	assert.Equal(t, "Bearer [REDACTED]", shown.Header.Get("Authorization"))
	assert.Len(t, w.called(), 1)
}

func TestADryRunRedactsSecretsInArgumentsAndFixedValues(t *testing.T) {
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
			f := newFixture(t)
			f.setRules(c.endpoint, c.rules)
			shown := f.rehearseThenCall(helpdesk, "support-"+c.endpoint, c.arguments)
			assert.True(t, strings.HasSuffix(shown.URL+shown.Body, c.want), shown.URL+shown.Body)
		})
	}
}

func TestADryRunHasNoEffect(t *testing.T) {
	var effects atomic.Int64
	f := credentialFixture(t, mapping.AuthProfile{Type: mapping.Bearer}, mcpgov.Options{Secrets: func(context.Context, string, string) (string, error) {
		effects.Add(1)
		return crmSecret, nil
	}})
	edit(t, f.admin.Clients(), "helpdesk", func(c *clientapp.Client) {
		c.RateLimit = clientapp.RateLimit{Calls: 1, Per: mapping.Duration(time.Hour)}
	})
	type login struct {
		User     string `json:"user"`
		Password string `json:"password"`
	}
	require.NoError(t, f.Expose(t.Context(), platform, tenant, registry.Exposure{Name: "host", Clients: []string{"helpdesk"}},
		registry.Func("login", "Logs in.", func(context.Context, login) (int64, error) { return effects.Add(1), nil })))

	for range 2 {
		assert.Equal(t, payloadlog.OutcomeOK, f.dryRun(helpdesk, "support-list", ``).Outcome)
		assert.Equal(t, &mcpgov.DryRun{Outcome: payloadlog.OutcomeOK, Arguments: json.RawMessage(`{"user":"ada","password":"[REDACTED]"}`)},
			f.dryRun(helpdesk, "login", `{"user":"ada","password":"a"}`))
	}
	assert.Zero(t, effects.Load())
	assert.Zero(t, f.crm.connections.Load())
	assert.Empty(t, f.records())
	f.succeeds("support-list", `{}`)
}

func TestADryRunStopsWhereTheCallDoes(t *testing.T) {
	f := newFixtureWith(t, mcpgov.Options{Conditions: celrule.New()})
	put(t, f.admin.Policies(), access.Policy{Name: "small", Roles: []string{"agent"}, When: `args.after < 10`, Message: "Stay below ten."})
	f.override("list", toolset.Override{Policy: new("small")})
	f.quarantine(f.toolID("support-create"))
	agent := access.Caller{Tenant: tenant, Client: "helpdesk", Claims: access.Claims{Roles: []string{"agent"}}}
	exchange, _ := exchangeFixture(t)

	for name, c := range map[string]struct {
		on              *fixture
		caller          access.Caller
		tool, arguments string
		outcome         payloadlog.Outcome
		rule            mcpgov.Rule
		told            string
	}{
		"policy":      {f, helpdesk, "support-list", `{"after":1}`, payloadlog.OutcomeDenied, mcpgov.RulePolicy, mcpgov.ErrUnknownTool.Error()},
		"condition":   {f, agent, "support-list", `{"after":10}`, payloadlog.OutcomeDenied, mcpgov.RuleCondition, "Stay below ten."},
		"quarantine":  {f, agent, "support-create", `{}`, payloadlog.OutcomeQuarantined, mcpgov.RuleQuarantined, "offline"},
		"schema":      {f, agent, "support-list", `{"after":"x"}`, payloadlog.OutcomeInvalid, "", `"path":"after"`},
		"not JSON":    {f, agent, "support-list", `{"after":`, payloadlog.OutcomeInvalid, "", `"faults"`},
		"path":        {f, agent, "support-get", `{"cust_no":".."}`, payloadlog.OutcomeInvalid, "", `"path":"cust_no"`},
		"key, no JWT": {exchange, access.Caller{Tenant: tenant, KeyID: exchange.key.ID}, "support-list", `{}`, payloadlog.OutcomeFailed, "", "signed in"},
	} {
		t.Run(name, func(t *testing.T) {
			run := c.on.dryRun(c.caller, c.tool, c.arguments)
			assert.Equal(t, c.outcome, run.Outcome)
			assert.Nil(t, run.Request)
			assert.Contains(t, encoded(t, run), c.told)
			if assert.Equal(t, c.rule != "", run.Refusal != nil) && c.rule != "" {
				assert.Equal(t, c.rule, run.Refusal.Rule)
			}
			_, _ = c.on.Call(t.Context(), c.caller, trial(c.tool, c.arguments)) // The record tells how it went.
			assert.Equal(t, c.on.lastRecord().Outcome, run.Outcome)
			assert.Equal(t, c.on.lastRecord().Reason, run.Reason)
		})
	}
	f.rehearseThenCall(agent, "support-list", `{"after":9}`)

	f.revoke()
	assert.Equal(t, mcpgov.RuleKeyInvalid, f.dryRun(access.Caller{Tenant: tenant, KeyID: f.key.ID}, "support-get", `{}`).Refusal.Rule)
}

func TestADryRunNamesAToolDirectlyInEveryMode(t *testing.T) {
	f := newFixture(t)
	for _, mode := range []discovery.Mode{discovery.Lazy, discovery.Search} {
		f.editToolset(func(s *toolset.Toolset) { s.Discovery = mode })
		assert.Equal(t, f.crm.URL+"/v2/customers/7", f.dryRun(helpdesk, "support-get", `{"cust_no":"7"}`).Request.URL)
	}
	f.editToolset(func(s *toolset.Toolset) { s.Discovery = discovery.Lazy })
	f.dryRun(helpdesk, "support-get", `{"cust_no":"7"}`)
	f.fails("support-get", `{"cust_no":"7"}`) // A model still needs the digest.
}

func TestOnlyWhoManagesAToolMayDryRunIt(t *testing.T) {
	f := newFixture(t)
	try := func(actor access.Actor, tool string) error {
		_, err := f.DryRun(t.Context(), actor, helpdesk, trial(tool, `{}`))
		return err
	}
	require.NoError(t, try(publisherOf("support"), "support-list"))
	foreign, missing := try(publisherOf("sales"), "support-list"), try(publisherOf("sales"), "support-none")
	require.ErrorIs(t, foreign, problem.ErrNotFound)
	assert.Equal(t, strings.Replace(missing.Error(), "none", "list", 1), foreign.Error())
	for _, actor := range append(outsiders(), security) {
		assert.ErrorIs(t, try(actor, "support-list"), problem.ErrForbidden, actor.Name)
	}
}
