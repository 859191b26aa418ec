package web_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/toolset"
)

func TestATeamChangesItsOwnMappingsAndOnlyReadsTheOthers(t *testing.T) {
	f := newFixture(t)
	const own = "mappings/acme/docs-api"
	f.get(team, "mappings").want(http.StatusOK, "New mapping")
	f.get(team, "targets").want(http.StatusOK).lacks("New target")
	f.changeAs(team, "mappings/new", "name", "api", "text", crmDescription).want(http.StatusForbidden, "manages (docs-*)", "listCustomers")
	f.changeAs(team, "mappings/new", "name", "docs-api", "text", crmDescription, "requiredPolicy", "agents").want(http.StatusSeeOther)

	f.get(team, own).want(http.StatusOK, "Republish", "Delete mapping")
	f.get(team, "mappings/acme/crm").want(http.StatusOK).lacks("Republish", "Delete mapping")
	for _, page := range []string{"", "/republish", "/endpoint?key=refund", "/forget", "/drift"} {
		f.post(team, "mappings/acme/crm"+page, nil).want(http.StatusForbidden)
		f.post(team, "mappings/globex/docs-api"+page, nil).want(http.StatusForbidden)
	}
	f.changeAs(team, own+"/endpoint?key=refund", "title", "Pay back").want(http.StatusSeeOther)
	f.changeAs(team, own, "requiredPolicy", "").want(http.StatusUnprocessableEntity, "nly an admin can lift")
	f.get(team, "changes?kind=mapping").want(http.StatusOK, "restore?kind=mapping&name=docs-api").lacks("restore?kind=mapping&name=crm")

	f.changeSupport(func(s *toolset.Toolset) {
		s.Mappings = append(s.Mappings, toolset.Binding{Mapping: "docs-api", Target: "crm", Auth: "crm-service", Include: []string{"refund"}})
	})
	f.changeAs(team, own+"/republish", "text", strings.Replace(crmDescription, "/refunds", "/admin", 1)).
		want(http.StatusUnprocessableEntity, `would call another operation in toolset "support"`)
}

func TestClosingATargetIsSavedAtOnceAndOpeningItAsksFirst(t *testing.T) {
	f := newFixture(t)
	admitted := func() *[]string { return must(f.admin("acme").Targets().Get(t.Context(), "crm")).Publishers }
	typed := func(publishers string) reply {
		return f.submit(admin, "targets/acme/crm", f.get(admin, "targets/acme/crm").filledIn("publishers", publishers))
	}
	typed("docs-?").want(http.StatusUnprocessableEntity, "* for any text")
	typed("docs-*").want(http.StatusSeeOther)
	typed("docs-main wiki").want(http.StatusOK, `the toolsets ["wiki"] may send it any request`)
	assert.Equal(t, &[]string{"docs-*"}, admitted())
	typed("").want(http.StatusSeeOther)
	assert.Nil(t, admitted())
}
