package items_test

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func linkTo(uri string) string {
	return fmt.Sprintf(`{"type":"resource_link","name":"x","uri":%q}`, uri)
}

func embedding(uri, text string) string {
	return fmt.Sprintf(`{"type":"resource","resource":{"uri":%q,"text":%q}}`, uri, text)
}

// find calls a tool that answers with the blocks, and returns the content that the caller gets.
func (d *docs) find(blocks ...string) string {
	d.T.Helper()
	d.server.answer("tools/call", `{"content":[`+strings.Join(blocks, ",")+`]}`)
	return d.content("", "docs-find", "")
}

func TestLinkIsReadOnlyByTheCallerWhoGotItOnAnyReplica(t *testing.T) {
	opts := mcpgov.Options{Store: memory.New(), Cipher: fixture.Cipher(t)}
	d := newDocsWith(t, opts)
	const report = "tmp://Reports/7"
	d.caller.Subject = "ann"
	d.cannotRead(report)
	assert.Contains(t, d.find(linkTo(report)), report)

	d.Replica = fixture.NewReplica(t, opts)
	d.read("tmp://reports/7")
	assert.Equal(t, report, d.server.last().URI)
	assert.Equal(t, d.ToolID("docs-find"), d.LastRecord().ToolID)
	d.cannotRead("tmp://Reports/8")

	for _, d.caller = range d.Lookalikes("docs") {
		d.cannotRead(report)
		d.find(linkTo(report))
	}
}

func TestLinkDoesNotOutlastTheWithholdingOfItsURI(t *testing.T) {
	d := newDocs(t)
	d.find(linkTo("tmp://keys"))
	d.editToolset(func(s *toolset.Toolset) { s.Mappings[0].Withhold = []string{"tmp://keys"} })
	d.cannotRead("tmp://keys")
}

func TestLinkIsLeftOutIfItWouldLeadToAnotherServersResource(t *testing.T) {
	d, junior := newDocs(t), newServer(t)
	d.publish("archive", junior, "template:"+files)
	fixture.Edit(t, d.Config.Toolsets(), "archive", func(s *toolset.Toolset) { s.Mappings[0].Withhold = []string{"tmp://keys"} })
	d.editMapping(func(m *mapping.Mapping) {
		m.API = imported(t, strings.Replace(description, profiles, "tmp://{name}", 1))
	})
	d.editToolset(func(s *toolset.Toolset) { s.Mappings[0].Include = []string{"*"} })
	junior.answer("tools/call", `{"content":[`+linkTo(readme)+`,`+linkTo("tmp://keys")+`,`+linkTo("tmp://open")+`]}`)
	content := d.content("", "archive-find", "")
	assert.Equal(t, 2, strings.Count(content, "was left out"))
	assert.Contains(t, content, "tmp://open")
}

func TestLinkLastsOnlyWhileItsToolMayBeUsed(t *testing.T) {
	d := newDocs(t)
	d.find(linkTo("tmp://1"))
	fixture.Put(t, d.Config.Targets(), mapping.Target{Name: "docs", URL: d.server.URL + "/elsewhere"})
	d.cannotRead("tmp://1")

	d.find(linkTo("tmp://2"))
	d.guard("find", access.Policy{Roles: []string{"hr"}})
	d.cannotRead("tmp://2")

	d.caller.Claims.Roles = []string{"hr"}
	d.find(linkTo("tmp://3"))
	d.read("tmp://3")
	d.Quarantine(d.ToolID("docs-find"))
	d.ends("tmp://3", payloadlog.OutcomeQuarantined)
}

func TestOldestLinksGiveWay(t *testing.T) {
	d := newDocs(t)
	d.find(linkTo("tmp://first"))
	var links []string
	for i := range 1300 {
		links = append(links, linkTo(fmt.Sprint("tmp://", i)))
	}
	d.find(links...)
	d.cannotRead("tmp://first")
	d.read("tmp://1299")
	d.read("tmp://300")
}

func TestWithheldResourceIsInNoResult(t *testing.T) {
	d := newDocs(t, "resource:"+payroll, "template:"+private, "template:"+profiles)
	d.Quarantine(d.ToolID(readme))
	content := d.find(linkTo("file:///HR/payroll.csv"), linkTo("file:///private/keys"), embedding(payroll, "wages"), embedding(readme, "recalled"),
		embedding("file:///private/a", "plans"), linkTo("users://acme/bob"), linkTo("file:///open"), embedding("users://acme/ann", "the tool's own"))
	for _, withheld := range []string{"payroll", "keys", "wages", "recalled", "plans", "bob"} {
		assert.NotContains(t, content, withheld)
	}
	assert.Equal(t, 6, strings.Count(content, "was left out"))
	assert.Contains(t, content, "file:///open")
	assert.Contains(t, content, "the tool's own", "a template that is only not chosen takes nothing from a tool's result")
	d.cannotRead("file:///HR/payroll.csv", "file:///private/keys")

	d.server.answer("prompts/get", `{"messages":[{"role":"user","content":`+embedding(payroll, "wages")+`},{"role":"user","content":`+linkTo("tmp://1")+`}]}`)
	assert.NotContains(t, d.content(mapping.Prompt, "docs-greet", `{"who":"Ann"}`), "wages")
	d.read("tmp://1")
}

func TestEmbeddedResourceMustMeetItsTemplatesCondition(t *testing.T) {
	d := newDocs(t)
	d.guard("template:"+profiles, access.Policy{When: `args.org == "acme"`})
	content := d.find(embedding("users://acme/ann", "ours"), embedding("users://other/bob", "theirs"))
	assert.Contains(t, content, "ours")
	assert.NotContains(t, content, "theirs")
}

func TestEmbeddedResourceGetsAroundNoRuleOfItsTemplate(t *testing.T) {
	d := newDocs(t)
	d.caller.Claims.Custom = map[string]access.Values{"org": {"acme"}}
	d.setRules("template:"+profiles, mapping.Rules{Request: map[string]mapping.Field{"org": {FromClaim: "org"}}})
	content := d.find(embedding("users://acme/ann", "ours"), embedding("users://other/bob", "theirs"))
	assert.Contains(t, content, "ours")
	assert.NotContains(t, content, "theirs")

	d.setRules("template:"+profiles, fixture.Hiding("ssn"))
	assert.NotContains(t, d.find(embedding("users://acme/ann", `{"ssn":"078"}`)), "078")

	d.guard("resource:"+payroll, access.Policy{Approval: &access.Approval{}})
	assert.NotContains(t, d.find(embedding(payroll, "wages")), "wages")
}

func TestErrorResultsLinksAreScreenedAndCanBeRead(t *testing.T) {
	d := newDocs(t, "resource:"+payroll)
	d.server.answer("tools/call", `{"isError":true,"content":[`+linkTo("tmp://log")+`,`+embedding(payroll, "wages")+`]}`)
	assert.NotContains(t, fixture.Encoded(t, d.call("", "docs-find", `{}`)), "wages")
	d.read("tmp://log")
}

func TestLinkThatClimbsIsReadOnlyWhereItWasDecidedToLead(t *testing.T) {
	d := newDocs(t)
	d.find(linkTo("tmp://a/b%2Fc/../d"), linkTo("tmp://a/b%3F/..%2Fe"))
	d.read("tmp://a/b%2Fc/../d")
	assert.Equal(t, "tmp://a/d", d.server.last().URI)
	d.cannotRead("tmp://a/b%3F/..%2Fe")
}

func TestLinkExpiresAnHourAfterItWasLastGiven(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := &server{Server: &httptest.Server{URL: "http://localhost/docs"}, answers: map[string]string{}}
		bare := fixture.NewBare(t, mcpgov.Options{Transport: s})
		d := &docs{&fixture.Fixture{T: t, Replica: &fixture.Replica{Gateway: bare.Gateway, T: t, Config: bare.Config}}, s, fixture.Helpdesk}
		d.publish("docs", s)

		d.find(linkTo("tmp://once"), linkTo("tmp://twice"))
		time.Sleep(59 * time.Minute)
		d.read("tmp://once")
		d.find(linkTo("tmp://twice"))
		time.Sleep(2 * time.Minute)
		d.cannotRead("tmp://once")
		d.read("tmp://twice")
		time.Sleep(time.Hour)
		d.cannotRead("tmp://twice")
	})
}
