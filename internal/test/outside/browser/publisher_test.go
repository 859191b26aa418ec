package browser_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

const billingDescription = crmDescription + `  /refunds:
    post:
      operationId: refund
      summary: Pay money back to a customer
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [amount]
              properties: {amount: {type: integer, description: In whole euros.}, reason: {type: string}}
      responses: {"200": {description: ok}}
`

// billingSite has the toolset "support" on an API that must not be called.
func billingSite(t *testing.T) *site {
	t.Helper()
	s := newSite(t)
	_, err := s.AsAdmin().Secrets().Set(t.Context(), "token", "value-of-the-secret")
	require.NoError(t, err)
	api, err := openapi.Import([]byte(billingDescription))
	require.NoError(t, err)
	s.PublishAPI(t, mapping.Mapping{Name: "billing", API: api}, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("the API was sent %s %s", r.Method, r.URL)
	}))
	_, err = s.AsAdmin().AuthProfiles().Put(t.Context(), mapping.AuthProfile{Name: "service", Type: mapping.Bearer, Secret: "token", Targets: []string{"billing"}})
	require.NoError(t, err)
	s.PublishToolset(t, toolset.Toolset{Name: "support", Prompt: "Be <b>kind</b>."}, "billing")
	return s
}

func TestAPublisherPricesLimitsAndExplainsAToolset(t *testing.T) {
	b := billingSite(t).browse(as(access.Admin))
	b.open("policies/new")
	b.fill("[name=name]", "small-refunds")
	b.fill("[name=roles]", "agent")
	b.fill("[name=when]", "args.amount <= ")
	b.fill("[name=message]", "Refunds above <100> need a manager.")
	b.follow(labelled("Create policy"))
	assert.True(t, b.shows("[name=when][aria-invalid]"))
	b.screenshot("policy-condition")
	b.fill("[name=when]", "args.amount <= 100")
	b.follow(labelled("Create policy"))
	b.see("a call where args.amount <= 100")
	b.screenshot("policies-condition")

	b.open("toolsets/acme/support/edit")
	full, search := b.text(".modes :has([value=full]) .tokens"), b.text(".modes :has([value=search]) .tokens")
	assert.NotEqual(t, full, search)
	assert.Equal(t, full+" (estimate)", b.text("#total-cost"))
	b.choose(byName("mappings[billing].auth"), "service")
	b.act(inRow("billing", "refund", ".expander"))
	b.choose(byName("mappings[billing].overrides.refund.policy"), "small-refunds")
	b.see("Only when args.amount <= 100")
	b.screenshot("editor-costs")
	b.act(byName("discovery") + "[value=search]")
	assert.Equal(t, search+" (estimate)", b.text("#total-cost"))
	assert.Equal(t, "0 tokens", b.text(inRow("billing", "refund", ".tokens")))
	b.choose(byName("mappings[billing].overrides.refund.discovery"), "full")
	b.settle()
	b.confirm("#save")
	b.click(".each-mode summary")
	b.screenshot("toolset-costs")

	b.follow(labelled("View as this client"))
	assert.Equal(t, "Be <b>kind</b>.", b.text("#prompt pre"))
	assert.Contains(t, b.text("#offered"), "search_tools")
	assert.Contains(t, b.text("#withheld"), "small-refunds")
	b.screenshot("view-as")
	b.choose("[name=key]", "")
	b.click(".view-as summary")
	b.fill("[name=roles]", "agent")
	b.follow("#view")
	b.follow(`#offered [aria-label="Dry run of support-refund"]`)
	b.screenshot("dry-run-blank")

	try := func(name, arguments string) string {
		b.fill("[name=arguments]", arguments)
		b.follow("#run")
		b.screenshot("dry-run-" + name)
		return b.text("#verdict")
	}
	assert.Contains(t, try("invalid", `{"amount": "lots"}`), "Invalid")
	assert.Contains(t, try("refused", `{"amount": 101}`), "Refunds above <100> need a manager.")
	allowed := try("allowed", `{"amount": 100}`)
	assert.Regexp(t, `(?s)Allowed.*POST http://\S+/refunds.*Authorization: .*\[REDACTED\].*\{"amount":100\}`, allowed)
	assert.NotContains(t, allowed, "value-of-the-secret")
}
