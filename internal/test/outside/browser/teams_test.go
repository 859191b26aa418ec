package browser_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
	"github.com/mcpgov/mcpgov/registry/access"
)

func TestATeamImportsItsAPIAndPublishesItAtATargetThatAnAdminOpens(t *testing.T) {
	s := newSite(t)
	s.publishCRM("crm")
	team := as(access.Publisher)
	team.Toolsets, team.Mappings = []string{"docs-*"}, []string{"docs-*"}
	b := s.browse(as(access.Admin))
	b.open("targets/acme/crm")
	b.fill("[name=publishers]", "docs-*, wiki")
	b.screenshot("target-publishers")
	b.follow(labelled("Save"))
	b.see("docs-*, wiki")
	b.screenshot("targets-open")

	b.signIn(team)
	b.open("mappings/acme/crm")
	assert.NotContains(t, b.text("main"), "Republish")
	b.open("mappings")
	b.follow(labelled("New mapping"))
	b.see("Yours can be named docs-*.")
	b.fill("[name=name]", "docs-api")
	b.paste("[name=text]", crmDescription)
	b.screenshot("team-import")
	b.follow(labelled("Import and publish"))
	b.see("Republish")

	b.open("toolsets/new")
	b.fill(byName("name"), "docs-read")
	b.pick("client", rig.Client)
	b.pick("mapping", "docs-api")
	b.choose(byName("mappings[docs-api].target"), "crm")
	b.act(inRow("docs-api", "getCustomer", "input"))
	b.follow(labelled("Create toolset"))
	b.see("docs-read-getCustomer")
	assert.Contains(t, string(s.call("docs-read-getCustomer", `{"id": "7"}`).Structured), "Ada")
}
