package browser_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
)

const staffDescription = `openapi: 3.0.3
info: {title: Staff, version: "1"}
paths:
  /me:
    get:
      operationId: whoAmI
      responses: {"200": {description: ok, content: {application/json: {schema: {properties: {name: {type: string}, ssn: {type: string}}}}}}}
`

func TestAnAdminShowsAWithheldFieldAndDeletesRulesThatWait(t *testing.T) {
	s := newSite(t)
	s.publish("staff", staffDescription, `{"name": "Ada", "ssn": "hush", "grade": "seven"}`)
	s.PublishToolset(t, toolset.Toolset{Name: "hr", Mappings: []toolset.Binding{{Mapping: "staff", Target: "staff", Include: []string{"whoAmI"}}}})
	b := s.browse(as(access.Admin))
	republish := func(oldnew ...string) {
		b.follow(labelled("Republish"))
		b.upload(map[string]string{"api.yaml": strings.NewReplacer(oldnew...).Replace(staffDescription)})
		b.follow(labelled("Republish"))
	}
	result := func() string { return string(s.call("hr-whoAmI", `{}`).Structured) }

	b.open("mappings/acme/staff/endpoint?key=whoAmI")
	b.choose(`[name="action:response.ssn"]`, "hide")
	b.confirm(labelled("Save and publish"))
	republish("ssn:", "grade:")
	b.see("withholds response.grade")
	b.screenshot("mapping-withheld")
	assert.NotRegexp(t, "hush|seven", result())

	b.follow(labelled("whoAmI"))
	b.see("Not in the description")
	b.screenshot("endpoint-rules-withheld")
	b.choose(`[name="action:response.grade"]`, "")
	b.confirm(labelled("Save and publish"))
	assert.Contains(t, result(), "seven")
	assert.NotContains(t, result(), "hush")

	republish("/me:", "/you:", "whoAmI", "whoAreYou")
	b.follow("#save-tried")
	b.see("Rules without an endpoint")
	b.screenshot("mapping-waiting")
	b.confirm(`[name=key][value="whoAmI"]`)
	assert.False(t, b.shows("[name=key]"))
}
