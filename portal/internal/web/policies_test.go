package web_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/oversight"
)

func TestAConditionIsCompiledAtItsFieldAndSavedAsTyped(t *testing.T) {
	f := newFixture(t)
	const path, when = "policies/acme/agents", "args.amount <= 100 ||\n  \"manager\" in caller.roles"
	refused := f.change(path, "when", markup, "message", "Too much.").want(http.StatusUnprocessableEntity, `aria-describedby="n-when" aria-invalid="true"`)
	assert.Equal(t, markup, refused.filledIn().Get("when"))
	f.change(path, "message", "Too much.").want(http.StatusUnprocessableEntity, "shown only when a condition")

	f.post(admin, path, refused.filledIn("when", when)).want(http.StatusSeeOther)
	got := must(f.admin("acme").Policies().Get(t.Context(), "agents"))
	assert.Equal(t, when, got.When)
	assert.Equal(t, "Too much.", got.Message)
}

func TestAConditionIsShownWhereverItsPolicyIs(t *testing.T) {
	f := newFixture(t)
	f.limitRefunds(markup)
	tools, _, err := f.gateway.Oversight(security.actor(), "acme").Tools(t.Context(), oversight.Query{Search: "refund"})
	refund := must(tools, err)[0]
	for _, path := range []string{"policies", "toolsets/acme/support", "oversight", "oversight/acme/" + refund.ID} {
		f.get(operator, path).want(http.StatusOK, "args.amount <= 100", markup)
	}
	f.get(outsider, "oversight").want(http.StatusOK).lacks("args.amount")
	f.edit(publisher, supportEditor).do("open crm refund").want(http.StatusOK, "Only when args.amount <= 100")
}

func TestTheListOfMappingsGivesTheConditionThatOneRequires(t *testing.T) {
	f := newFixture(t)
	f.change("policies/acme/agents", "when", "tool.readOnly").want(http.StatusSeeOther)
	f.change("mappings/acme/crm", "requiredPolicy", "agents").want(http.StatusSeeOther)
	f.get(viewer, "mappings").want(http.StatusOK, "agents · Only when tool.readOnly")
}

func TestTheEditorNamesTheArgumentThatAConditionMisses(t *testing.T) {
	f := newFixture(t)
	f.limitRefunds("")
	f.edit(publisher, supportEditor).set("mappings[crm].policy", "small").do("save").want(http.StatusUnprocessableEntity, `"amount"`)
	assert.Empty(t, f.support().Mappings[0].Policy)
}

func TestThePolicyFormRefusesToOrderAnArgumentAgainstANumberInQuotes(t *testing.T) {
	f := newFixture(t)
	f.change(agentsPolicy, "when", `args.amount <= "100"`).want(http.StatusUnprocessableEntity, "column 16: write 100 without quotes")
	f.change(agentsPolicy, "type", "approval", "approval.when", `"-0.5" > args.a.b`).want(http.StatusUnprocessableEntity, "double(args.a.b)")
	f.change(agentsPolicy, "when", `string(args.zip) <= "100" && args.day < "2030-01-01" && args.id == "7"`).want(http.StatusSeeOther)
}
