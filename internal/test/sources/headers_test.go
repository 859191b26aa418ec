package sources_test

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// planSecret, like crmSecret, has no shape that gives it away.
const planSecret = "gold/tier+2026"

var planHeader = map[string]string{"x-subscription": "crm-plan"}

// withPlan returns options in which the secret crm-plan has a value of its own.
func withPlan(value string, err error) mcpgov.Options {
	return mcpgov.Options{Secrets: func(_ context.Context, _, name string) (string, error) {
		if name == "crm-plan" {
			return value, err
		}
		return crmSecret, nil
	}}
}

func addHeaders(f *fixture.Fixture, profile string, headers map[string]string) {
	fixture.Edit(f.T, f.Config.AuthProfiles(), profile, func(p *mapping.AuthProfile) { p.Headers = headers })
}

func TestAProfilesHeadersGoWithEachTypeOfCredential(t *testing.T) {
	t.Parallel()
	eachCredential(t, func(t *testing.T, p mapping.AuthProfile, line string) {
		p.Headers = planHeader
		f := credentialFixture(t, p, withPlan(planSecret+" \n", nil))
		f.Succeeds("support-list", `{"theme":"dark"}`)
		assert.Subset(t, lines(f.CRM.Last()), []string{line, "X-Subscription: " + planSecret})
	})
}

func TestAProfilesHeadersGoToASOAPService(t *testing.T) {
	t.Parallel()
	f := fixture.NewSOAP(t, &mapping.AuthProfile{
		Type: mapping.WSSecurity, Username: "svc", Secret: "billing-word", Headers: map[string]string{"Authorization": "billing-user"},
	})
	f.Succeeds("billing-find", `{"customer":7}`)
	assert.Equal(t, "svc-gateway", f.CRM.Last().Header.Get("Authorization"))
	assert.Contains(t, f.CRM.Last().Body, "UsernameToken")
}

func TestAProfilesHeadersGoWithEveryRequestToAnMCPServerAndNoneToTheIssuer(t *testing.T) {
	t.Parallel()
	w := newOAuthWiki(t)
	addHeaders(w.Fixture, "wiki", planHeader)
	w.DiscoverTools()
	w.Succeeds("wiki-find", `{}`)
	for _, r := range w.front.Received() {
		assert.Equal(t, fixture.WikiToken, r.Header.Get("X-Subscription"), r.Body)
	}
	assert.Empty(t, w.issuer.Last().Header.Get("X-Subscription"))
}

func TestAHeaderThatAProfileFillsIsNoArgument(t *testing.T) {
	t.Parallel()
	f := credentialFixture(t, mapping.AuthProfile{Type: mapping.Bearer}, withPlan(planSecret, nil))
	require.Contains(t, string(f.Entry("support-list").InputSchema), "X-Crm-Key")
	addHeaders(f, "crm", map[string]string{"x-crm-KEY": "crm-plan"})
	assert.NotContains(t, string(f.Entry("support-list").InputSchema), "X-Crm-Key")
	assert.Equal(t, []string{"X-Crm-Key"}, f.Fails("support-list", `{"X-Crm-Key":"mine"}`).Paths())
}

func TestAProfilesHeaderIsRedactedLikeItsCredential(t *testing.T) {
	t.Parallel()
	f := credentialFixture(t, mapping.AuthProfile{Type: mapping.Bearer, Headers: planHeader}, withPlan(" "+planSecret, nil))
	for _, status := range []int{http.StatusOK, http.StatusForbidden} {
		for _, echo := range []string{planSecret, url.QueryEscape(planSecret), strings.ReplaceAll(planSecret, "/", `\/`)} {
			f.CRM.Reply(status, `{"note":"kept","saw":"`+echo+`"}`, "ETag", `"`+planSecret+`"`)
			a := f.CallTool("support-list", `{}`)
			assert.Contains(t, a.Body, "kept")
			assert.NotContains(t, a.Body+fixture.Encoded(t, f.Records())+f.Log.String(), "gold")
		}
	}
	assert.Equal(t, "[REDACTED]", f.DryRunAs(fixture.Helpdesk, "support-list", `{}`).Request.Header.Get("X-Subscription"))
}

func TestAProfilesHeaderFollowsNoRedirectToAnotherHost(t *testing.T) {
	t.Parallel()
	f := credentialFixture(t, mapping.AuthProfile{Type: mapping.Bearer, Headers: planHeader}, withPlan(planSecret, nil))
	elsewhere := fixture.NewBackend(t)
	for _, status := range []int{301, 302, 303, 307, 308} {
		f.CRM.Reply(status, "", "Location", elsewhere.URL)
		f.Fails("support-list", `{}`)
	}
	assert.Empty(t, elsewhere.Received())
}

func TestNothingIsSentWithoutAUsableSecretForAProfilesHeader(t *testing.T) {
	t.Parallel()
	for _, opts := range []mcpgov.Options{withPlan("", nil), withPlan("", errors.New("sealed")), withPlan("gold\r\nX-Role: admin", nil)} {
		f := credentialFixture(t, mapping.AuthProfile{Type: mapping.Bearer, Headers: planHeader}, opts)
		assert.Contains(t, f.Fails("support-list", `{}`).Message, "credential is not available")
		assert.Contains(t, f.LastRecord().Reason, "crm-plan")
		assert.NotContains(t, f.LastRecord().Reason+f.Log.String(), "gold")
		assert.Empty(t, f.CRM.Received())
	}
}
