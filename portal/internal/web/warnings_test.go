package web_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// heading returns the markup of the page's title.
func (r reply) heading() string {
	_, rest, _ := strings.Cut(r.content(), "<h1")
	heading, _, _ := strings.Cut(rest, "</h1>")
	return heading
}

func TestAnOverlapPutsAnIconInTheEditorsTitleAndLinksEveryOtherToolset(t *testing.T) {
	f := newFixture(t)
	assert.NotContains(t, f.edit(admin, supportEditor).heading(), warningIcon)
	f.addSales("listCustomers")
	legal := f.support()
	legal.Name, legal.Version, legal.Warnings = "legal", 0, nil
	must(f.admin("acme").Toolsets().Create(t.Context(), legal))

	for _, page := range []reply{f.edit(admin, supportEditor).reply, f.get(viewer, "toolsets/acme/support")} {
		page.want(http.StatusOK, `href="toolsets/acme/sales"`, `href="toolsets/acme/legal"`)
		assert.Contains(t, page.heading(), warningIcon)
	}
}

func TestTheEditorWarnsOfAMappingUntilOneOfItsEndpointsIsTicked(t *testing.T) {
	p := newFixture(t).edit(admin, supportEditor)
	p.set("mappings[crm].include").do().want(http.StatusOK, warningIcon, "No endpoints", `No endpoint of mapping "crm"`)
	p.set("mappings[crm].include", "refund").do().lacks(warningIcon, `No endpoint of mapping "crm"`)
}

func TestOneNameForBothCorrelationHeadersIsRefusedWhileTypingAndAtSave(t *testing.T) {
	f := newFixture(t)
	before := f.support()
	p := f.edit(admin, supportEditor).set("correlation.secondaryHeader", "x-correlation-id")
	p.do().want(http.StatusOK).lacks("aria-invalid")
	p.set("correlation.strategy", "both").do().want(http.StatusOK, "aria-invalid")
	p.do("save").want(http.StatusUnprocessableEntity, "aria-invalid")
	assert.Equal(t, before, f.support())
}
