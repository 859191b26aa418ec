package sources_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// crmSecret has no shape that gives it away, and needs escaping in a URL.
const crmSecret = "plain/old+words=1"

func credentialFixture(t *testing.T, p mapping.AuthProfile, opts mcpgov.Options) *fixture.Fixture {
	if opts.Secrets == nil {
		opts.Secrets = func(context.Context, string, string) (string, error) { return crmSecret + "\r\n", nil }
	}
	f := fixture.NewWith(t, opts)
	p.Name, p.Secret, p.Targets = "crm", "crm-token", []string{"crm"}
	fixture.Put(t, f.Config.AuthProfiles(), p)
	f.EditToolset(func(s *toolset.Toolset) { s.Mappings[0].Auth, s.PayloadLog.Enabled = "crm", true })
	return f
}

var basicCredential = base64.StdEncoding.EncodeToString([]byte("svc:" + crmSecret))

// eachCredential runs a test with each type of profile, and the line of a request that carries it.
func eachCredential(t *testing.T, test func(t *testing.T, p mapping.AuthProfile, line string)) {
	for name, c := range map[string]struct {
		profile mapping.AuthProfile
		line    string
	}{
		"bearer": {mapping.AuthProfile{Type: mapping.Bearer}, "Authorization: Bearer " + crmSecret},
		"basic":  {mapping.AuthProfile{Type: mapping.Basic, Username: "svc"}, "Authorization: Basic " + basicCredential},
		"header": {mapping.AuthProfile{Type: mapping.APIKey, Header: "X-Crm-Key"}, "X-Crm-Key: " + crmSecret},
		"cookie": {mapping.AuthProfile{Type: mapping.APIKey, Cookie: "k"}, "Cookie: theme=dark; k=" + crmSecret},
		"query":  {mapping.AuthProfile{Type: mapping.APIKey, Query: "k"}, "/v2/customers?k=" + url.QueryEscape(crmSecret)},
	} {
		t.Run(name, func(t *testing.T) { test(t, c.profile, c.line) })
	}
}

func lines(r fixture.Request) []string {
	var text strings.Builder
	_ = r.Header.Write(&text)
	return append(strings.Split(text.String(), "\r\n"), r.URI)
}

func requireNoCredential(f *fixture.Fixture, a fixture.Answer) {
	f.T.Helper()
	everything := a.Body + fixture.Encoded(f.T, f.Records()) + f.Log.String()
	require.NotContains(f.T, everything, "words")
	require.NotContains(f.T, everything, basicCredential[8:20])
}

func TestEachTypeOfCredentialIsSentInItsPlace(t *testing.T) {
	t.Parallel()
	eachCredential(t, func(t *testing.T, p mapping.AuthProfile, line string) {
		f := credentialFixture(t, p, mcpgov.Options{})
		f.Succeeds("support-list", `{"theme":"dark"}`)
		assert.Contains(t, lines(f.CRM.Last()), line)
	})
}

func TestATokenThatWasPastedWithMoreIsSentAndRedactedWithout(t *testing.T) {
	t.Parallel()
	bearer, key := mapping.AuthProfile{Type: mapping.Bearer}, mapping.AuthProfile{Type: mapping.APIKey, Header: "Authorization"}
	for _, c := range []struct {
		profile      mapping.AuthProfile
		pasted, sent string
	}{
		{bearer, " " + crmSecret + "\t", "Bearer " + crmSecret},
		{bearer, "bearer  " + crmSecret, "Bearer " + crmSecret},
		{key, crmSecret + " ", crmSecret},
		{key, "Bearer " + crmSecret, "Bearer " + crmSecret},
	} {
		f := credentialFixture(t, c.profile, mcpgov.Options{Secrets: func(context.Context, string, string) (string, error) { return c.pasted, nil }})
		f.CRM.Reply(http.StatusOK, `{"saw":"`+c.sent+`"}`)
		requireNoCredential(f, f.CallTool("support-list", `{}`))
		assert.Equal(t, c.sent, f.CRM.Last().Header.Get("Authorization"))
	}
}

func TestACredentialThatTheAPIRepeatsReachesNoAnswerRecordOrLog(t *testing.T) {
	t.Parallel()
	eachCredential(t, func(t *testing.T, p mapping.AuthProfile, line string) {
		f := credentialFixture(t, p, mcpgov.Options{})
		echo := line[strings.LastIndex(line, " ")+1:]
		for _, status := range []int{http.StatusUnauthorized, http.StatusOK} {
			for _, body := range []string{
				`{"note":"kept","saw":"` + echo + `"}`,
				`{"note":"kept","saw":"` + strings.NewReplacer("/", `\/`, "=", `\u003d`).Replace(echo) + `"}`,
				"kept " + echo,
			} {
				if f.CRM.Reply(status, body); body[0] != '{' {
					f.CRM.Reply(status, body, "Content-Type", "text/plain")
				}
				a := f.CallTool("support-list", `{}`)
				assert.Contains(t, a.Body, "kept")
				requireNoCredential(f, a)
			}
		}
		f.CRM.Reply(http.StatusOK, "\xfc "+echo, "Content-Type", "text/plain")
		assert.True(t, f.CallTool("support-list", `{}`).Result.IsError, "as bytes it would pass unredacted")
	})
}

func TestACredentialThatATransportQuotesReachesNoAnswerRecordOrLog(t *testing.T) {
	t.Parallel()
	eachCredential(t, func(t *testing.T, p mapping.AuthProfile, _ string) {
		panics := false
		f := credentialFixture(t, p, mcpgov.Options{Transport: fixture.RoundTripper(func(r *http.Request) (*http.Response, error) {
			err := fmt.Errorf("gave up on %v with %v", r.URL, slices.Collect(maps.Values(r.Header)))
			if panics = !panics; panics {
				panic(err)
			}
			return nil, err
		})})
		for range 2 {
			a := f.CallTool("support-list", `{}`)
			assert.True(t, a.Result.IsError)
			assert.Contains(t, f.LastRecord().Reason, "gave up")
			requireNoCredential(f, a)
		}
	})
}

func TestAResultWithoutTheCredentialIsNotRedacted(t *testing.T) {
	t.Parallel()
	const body = `{"password":"the model asked for it","test":1}`
	for _, secret := range []string{crmSecret, "test"} {
		secrets := func(context.Context, string, string) (string, error) { return secret, nil }
		f := credentialFixture(t, mapping.AuthProfile{Type: mapping.Bearer}, mcpgov.Options{Secrets: secrets})
		f.CRM.Reply(http.StatusOK, body)
		assert.JSONEq(t, body, string(f.Succeeds("support-list", `{}`).Results))
	}
}

func TestAModelCannotSetWhatTheCredentialFills(t *testing.T) {
	t.Parallel()
	f := credentialFixture(t, mapping.AuthProfile{Type: mapping.APIKey, Header: "x-crm-key"}, mcpgov.Options{})
	assert.NotContains(t, string(f.Entry("support-list").InputSchema), "X-Crm-Key")
	assert.Equal(t, []string{"X-Crm-Key"}, f.Fails("support-list", `{"X-Crm-Key":"mine"}`).Paths())

	fixture.Edit(t, f.Config.AuthProfiles(), "crm", func(p *mapping.AuthProfile) { p.Header, p.Query = "", "k" })
	f.Succeeds("support-list", `{"filter":{"k":"mine","city":"Graz"}}`)
	assert.Equal(t, "/v2/customers?city=Graz&k="+url.QueryEscape(crmSecret), f.CRM.Last().URI)
}

func TestAnEndpointsOwnProfileReplacesTheDefault(t *testing.T) {
	t.Parallel()
	f := credentialFixture(t, mapping.AuthProfile{Type: mapping.Bearer}, mcpgov.Options{
		Secrets: func(_ context.Context, tenant, name string) (string, error) { return tenant + "." + name, nil },
	})
	fixture.Put(t, f.Config.AuthProfiles(), mapping.AuthProfile{Name: "writer", Type: mapping.Bearer, Secret: "write-token", Targets: []string{"crm"}})
	f.Override("create", toolset.Override{Auth: new("writer")})
	f.Succeeds("support-create", `{"full_nm":"A"}`)
	assert.Equal(t, "Bearer acme.write-token", f.CRM.Last().Header.Get("Authorization"))
	f.Succeeds("support-list", `{}`)
	assert.Equal(t, "Bearer acme.crm-token", f.CRM.Last().Header.Get("Authorization"))
}

func TestASecretIsReadFromTheEnvironmentForEachCallAndNothingIsSentWithoutIt(t *testing.T) {
	const variable = "MCPGOV_SECRET_ACME__CRM_TOKEN"
	f := credentialFixture(t, mapping.AuthProfile{Type: mapping.Bearer}, mcpgov.Options{Secrets: mcpgov.EnvSecrets})
	assert.NotContains(t, f.Fails("support-list", `{}`).Text, variable)
	assert.Contains(t, f.LastRecord().Reason, variable)
	for _, unusable := range []string{"", "\n", "two\nwords"} {
		t.Setenv(variable, unusable)
		a := f.CallTool("support-list", `{}`)
		assert.Contains(t, a.Body, "credential is not available")
		requireNoCredential(f, a)
	}
	assert.Empty(t, f.CRM.Received())

	for _, rotated := range []string{"first", "second"} {
		t.Setenv(variable, rotated)
		f.Succeeds("support-list", `{}`)
		assert.Equal(t, "Bearer "+rotated, f.CRM.Last().Header.Get("Authorization"))
	}
}

func TestNoTenantCanNameAnothersVariable(t *testing.T) {
	t.Setenv("MCPGOV_SECRET_A__B__C", "value")
	for tenant, name := range map[string]string{"a": "b--c", "A": "b__c", "a--b": "c"} {
		_, err := mcpgov.EnvSecrets(t.Context(), tenant, name)
		assert.Error(t, err)
	}
}
