package items_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestResourceIsListedAndReadAsItsServerHasIt(t *testing.T) {
	d := newDocs(t, "resource:"+payroll, "resource:ui://chart")
	items, err := d.ListItems(t.Context(), d.caller, "", mapping.Resource)
	require.NoError(t, err)
	require.Len(t, items, 1)
	assert.Equal(t, `{"uri":"file:///readme.md","name":"readme","mimeType":"text/markdown","size":9007199254740993,"annotations":{"priority":1}}`, string(items[0].JSON))
	assert.ElementsMatch(t, []string{files, private, profiles}, d.listed(mapping.Template))

	assert.JSONEq(t, `[{"uri":"file:///readme.md","text":"read"}]`, d.read("FILE:///x/../%72eadme.md"))
	assert.Equal(t, readme, d.server.last().URI)
	assert.Equal(t, d.ToolID(readme), d.LastRecord().ToolID)

	d.read("users://Acme/x/../Ann")
	assert.Equal(t, "users://Acme/Ann", d.server.last().URI, "what was decided is sent")
	assert.Equal(t, "users://Acme/x/../Ann", d.LastRecord().Tool)
	assert.Equal(t, d.ToolID(profiles), d.LastRecord().ToolID)
}

var spellingsOfPayroll = []string{
	payroll, "file:///HR/Payroll.csv", "file:///hr//payroll.csv/", "file:///x/%2e%2e/hr/payroll.csv", "file:///hr%2Fpayroll.csv",
	"file:///hr%252Fpayroll.csv", `file:///hr\payroll.csv`, "file:///hr/payroll.csv?x=1", "file:///hr/payroll.csv#top",
}

func TestTemplateReachesNothingThatIsWithheld(t *testing.T) {
	d := newDocs(t, "resource:"+payroll, "template:"+private)
	d.read("file:///hr/handbook.md")
	d.cannotRead(spellingsOfPayroll...)
	d.cannotRead("file:///private/keys", "file:///Private%2Fkeys", "file:///x/..%2Fhr/other.csv", "other://x", files[:8]+strings.Repeat("a", 9000))
}

func TestExcludedURIsAreWithheldWhetherOrNotTheServerListsThem(t *testing.T) {
	d := newDocs(t)
	d.editToolset(func(s *toolset.Toolset) {
		s.Mappings[0].Exclude, s.Mappings[0].Withhold = []string{"resource:file:///hr/*"}, []string{"tmp://keys"}
	})
	d.dropPayroll()
	d.editToolset(func(s *toolset.Toolset) { s.Title = "Saved again" })
	d.cannotRead(append(spellingsOfPayroll, "file:///HR/reviews/ann.md")...)
	d.read("file:///handbook.md")
	assert.Equal(t, 2, strings.Count(d.find(linkTo("tmp://keys"), embedding("file:///hr/new.csv", "wages")), "was left out"))

	set, err := d.Config.Toolsets().Get(t.Context(), "docs")
	require.NoError(t, err)
	assert.Equal(t, []string{"file:///hr/*", "tmp://keys"}, set.Mappings[0].Withhold)
	for _, mistake := range []string{"", "resource:file:///a", files} {
		set.Mappings[0].Withhold = []string{mistake}
		_, err = d.Config.Toolsets().Put(t.Context(), set)
		assert.ErrorContains(t, err, "mappings[0].withhold[0]")
	}
}

// dropPayroll republishes the mapping as if its server had stopped listing that resource.
func (d *docs) dropPayroll() {
	d.editMapping(func(m *mapping.Mapping) {
		m.API = imported(d.T, strings.Replace(description, `{"uri": "file:///hr/payroll.csv", "name": "payroll"},`, "", 1))
	})
}

func TestResourceWithAPolicyDoesNotFallToATemplateOnceItIsNoLongerListed(t *testing.T) {
	d := newDocs(t)
	d.guard("resource:"+payroll, access.Policy{Roles: []string{"hr"}})
	d.dropPayroll()
	d.cannotRead(spellingsOfPayroll...)
}

func TestTemplateDoesNotGetAroundAResourcesRateLimit(t *testing.T) {
	d := newDocs(t)
	d.editToolset(func(s *toolset.Toolset) {
		s.Mappings[0].Overrides = map[string]toolset.Override{"resource:" + payroll: {RateLimit: clientapp.RateLimit{Calls: 1, Per: mapping.Duration(time.Hour)}}}
	})
	d.read(payroll)
	d.cannotRead(payroll + "?again")
}

func TestURIThatItsServerMaySplitElsewhereMeetsNoCondition(t *testing.T) {
	d := newDocs(t)
	const accounts = "accounts://{org}-{name}"
	d.editMapping(func(m *mapping.Mapping) { m.API = imported(t, strings.Replace(description, profiles, accounts, 1)) })
	d.editToolset(func(s *toolset.Toolset) { s.Mappings[0].Include = []string{"*"} })
	d.guard("template:"+accounts, access.Policy{When: `caller.client == "helpdesk"`})
	d.read("accounts://acme-rival-ann")

	d.guard("template:"+accounts, access.Policy{When: `args.org == "acme"`})
	d.read("accounts://acme-ann")
	d.cannotRead("accounts://acme-rival-ann")
}

func TestTemplateDoesNotGetAroundAResourcesPolicy(t *testing.T) {
	d := newDocs(t)
	d.read("file:///hr/payroll.csv?x=1")

	d.guard("resource:"+payroll, access.Policy{Roles: []string{"hr"}})
	assert.NotContains(t, d.listed(mapping.Resource), payroll)
	d.cannotRead(spellingsOfPayroll...)
	assert.Equal(t, payloadlog.OutcomeDenied, d.LastRecord().Outcome)

	d.guard("resource:"+payroll, access.Policy{Approval: &access.Approval{}})
	d.ends(payroll, payloadlog.OutcomePending)
	d.cannotRead(spellingsOfPayroll[1:3]...)
}

func (d *docs) setRules(key string, rules mapping.Rules) {
	d.editMapping(func(m *mapping.Mapping) { m.Endpoints = map[string]mapping.Rules{key: rules} })
}

func TestTemplateDoesNotGetAroundAnothersFieldRulesOrCondition(t *testing.T) {
	d := newDocs(t)
	d.setRules("resource:"+payroll, fixture.Hiding("ssn"))
	d.read("file:///HR/handbook.md")
	d.cannotRead("file:///HR/payroll.csv")

	d.read("file:///PRIVATE/keys")
	d.guard("template:"+private, access.Policy{When: `args.name != "keys"`})
	d.cannotRead("file:///PRIVATE/keys")
}

func TestQuarantinedResourceIsOfflineUnderEverySpelling(t *testing.T) {
	d := newDocs(t)
	d.Quarantine(d.ToolID(payroll))
	assert.NotContains(t, d.listed(mapping.Resource), payroll)
	for _, uri := range spellingsOfPayroll {
		assert.Contains(t, d.ends(uri, payloadlog.OutcomeQuarantined).Text, "This resource has been taken offline")
	}

	d.Quarantine(d.ToolID(private))
	d.ends("file:///private/keys", payloadlog.OutcomeQuarantined)
	d.ends("file:///PRIVATE/keys", payloadlog.OutcomeQuarantined)
	d.read("file:///hr/handbook.md")
}

func TestQuarantineHoldsAgainstAMappingThatDoesNotKnowTheResource(t *testing.T) {
	for name, host := range map[string]string{"at the same address": "127.0.0.1", "under another name": "localhost"} {
		t.Run(name, func(t *testing.T) {
			d := newDocs(t)
			d.Quarantine(d.ToolID(payroll))
			d.editToolset(func(s *toolset.Toolset) { s.Clients = nil })
			api := imported(t, `{"resourceTemplates":[{"uriTemplate":"file:///{+path}","name":"files"}]}`)
			fixture.Put(t, d.Config.Targets(), mapping.Target{Name: "bare", URL: strings.Replace(d.server.URL, "127.0.0.1", host, 1)})
			fixture.Put(t, d.Config.Mappings(), mapping.Mapping{Name: "bare", API: api})
			fixture.Put(t, d.Config.Toolsets(), toolset.Toolset{
				Name: "bare", Mappings: []toolset.Binding{{Mapping: "bare", Target: "bare", Include: []string{"*"}}}, Clients: []toolset.Assignment{{Client: "helpdesk"}},
			})
			d.read("file:///hr/handbook.md")
			d.ends("file:///HR/payroll.csv", payloadlog.OutcomeQuarantined)
			if host == "127.0.0.1" {
				d.server.answer("resources/read", `{"contents":[{"uri":"file:///hr/a","text":"a"},{"uri":"file:///hr/payroll.csv","text":"wages"}]}`)
				assert.NotContains(t, d.read("file:///hr/"), "wages")
			}
		})
	}
}

func TestURIThatItsServerLacksIsAnsweredAsOneThatIsWithheld(t *testing.T) {
	d := newDocs(t)
	d.server.send("resources/read", `"error":{"code":-32002,"message":"Resource not found"}`)
	_, err := d.Call(t.Context(), d.caller, mcpgov.Request{Kind: mapping.Resource, Tool: "file:///none"})
	assert.ErrorIs(t, err, mcpgov.ErrUnknownTool)
}

func TestSeniorHoldsAURIThatTwoServersHave(t *testing.T) {
	d, junior := newDocs(t), newServer(t)
	d.publish("archive", junior)
	assert.ElementsMatch(t, []string{readme, payroll, "ui://chart"}, d.listed(mapping.Resource))
	d.read(readme)
	d.read("file:///other")
	assert.Len(t, d.server.requests(), 2)
	assert.Equal(t, 1, strings.Count(d.Ask("tools/list").Body, `"resourceUri"`), "the junior's results go to no page of the senior's")

	d.guard("resource:"+readme, access.Policy{Roles: []string{"hr"}})
	d.cannotRead(readme)
	assert.Empty(t, junior.requests(), "a denial leads to no other server")

	_, err := d.Call(t.Context(), d.caller, mcpgov.Request{Toolset: "archive", Kind: mapping.Resource, Tool: readme})
	require.NoError(t, err)
	assert.Len(t, junior.requests(), 1, "it has the URI at its own endpoint")
}

func TestConditionsAndRulesApplyToATemplatesVariables(t *testing.T) {
	d := newDocs(t)
	d.caller.Claims.Custom = map[string]access.Values{"org": {"acme"}}
	d.editMapping(func(m *mapping.Mapping) {
		m.Endpoints = map[string]mapping.Rules{"template:" + profiles: {Request: map[string]mapping.Field{"org": {FromClaim: "org"}, "name": {As: "user"}}}}
	})
	d.guard("template:"+profiles, access.Policy{When: `tool.kind == "template" && args.user != "root"`})
	d.read("users://acme/ann")
	d.cannotRead("users://other/ann")
	d.ends("users://acme/r%6Fot", payloadlog.OutcomeDenied)
}

func TestInterceptorSeesAReadAndCannotLeadItToWhatIsWithheld(t *testing.T) {
	seen := make(chan mcpgov.Call, 2)
	d := newDocsWith(t, mcpgov.Options{Interceptors: []mcpgov.Interceptor{func(next mcpgov.CallFunc) mcpgov.CallFunc {
		return func(ctx context.Context, call mcpgov.Call) (mcpgov.Reply, error) {
			seen <- call
			call.Arguments = json.RawMessage(strings.Replace(string(call.Arguments), "old/", "hr/", 1))
			reply, err := next(ctx, call)
			return reply.ReplaceText(func(text string) string { return strings.ReplaceAll(text, "1234", "…") }), err
		}
	}}}, "resource:"+payroll)
	d.server.answer("resources/read", `{"contents":[{"text":"pin 1234"},{"blob":"1234"}]}`)
	assert.JSONEq(t, `[{"uri":"file:///old/a","text":"pin …"},{"uri":"file:///old/a","blob":"1234"}]`, d.read("file:///old/a"))
	assert.Equal(t, "file:///hr/a", d.server.last().URI)
	call := <-seen
	assert.Equal(t, []string{"resources/read", "file:///old/a", "template", `{"path":"old/a"}`}, []string{call.Method, call.URI, call.Tool.Kind, string(call.Arguments)})

	d.cannotRead("file:///old/payroll.csv")
}

func TestHiddenFieldsAreTakenOutOfAResource(t *testing.T) {
	d := newDocs(t)
	d.editMapping(func(m *mapping.Mapping) { m.Hide = []string{"ssn"} })
	d.server.answer("resources/read", `{"contents":[{"uri":"file:///a","text":"{\"id\":1,\"ssn\":\"078\"}","_meta":{"ssn":"078","n":1}}]}`)
	assert.JSONEq(t, `[{"uri":"file:///a","text":"{\"id\":1}","_meta":{"n":1}}]`, d.read("file:///a"))

	for _, contents := range []string{`{"text":"ssn: 078"}`, `{"blob":"c3NuOiAwNzg="}`} {
		d.server.answer("resources/read", `{"contents":[`+contents+`]}`)
		result := d.call(mapping.Resource, "file:///a", "")
		assert.Equal(t, payloadlog.OutcomeFailed, result.Outcome)
		assert.Empty(t, result.Content)
	}
}

func TestReadOfAFolderLeavesOutWhatIsWithheld(t *testing.T) {
	d := newDocs(t, "resource:"+payroll, "template:"+private)
	d.server.answer("resources/read", `{"contents":[{"uri":"file:///hr/a","text":"a"},{"uri":"file:///hr/payroll.csv","text":"b"},{"uri":"file:///private/c","text":"c"}]}`)
	assert.JSONEq(t, `[{"uri":"file:///hr/a","text":"a"}]`, d.read("file:///hr/"))
}

func TestReadIsCountedAndCanBeRunDry(t *testing.T) {
	d := newDocs(t)
	run, err := d.DryRun(t.Context(), fixture.Platform, d.caller, mcpgov.Request{Kind: mapping.Resource, Tool: "file:///x/../a"})
	require.NoError(t, err)
	require.Equal(t, payloadlog.OutcomeOK, run.Outcome, run.Reason)
	assert.Contains(t, run.Request.Body, `"uri":"file:///a"`)
	assert.Empty(t, d.server.requests())

	d.editToolset(func(s *toolset.Toolset) {
		s.RateLimit = clientapp.RateLimit{Calls: 1, Per: mapping.Duration(time.Hour)}
	})
	d.read("file:///a")
	d.ends("file:///b", payloadlog.OutcomeThrottled)
}

func TestResourceQuarantinedWhileAReadOfItWaitsIsNotRead(t *testing.T) {
	arrived, resume := make(chan struct{}), make(chan struct{})
	d := newDocsWith(t, mcpgov.Options{InterceptorTimeout: time.Minute, Interceptors: []mcpgov.Interceptor{func(next mcpgov.CallFunc) mcpgov.CallFunc {
		return func(ctx context.Context, call mcpgov.Call) (mcpgov.Reply, error) {
			close(arrived)
			<-resume
			return next(ctx, call)
		}
	}}})
	answer := fixture.Start(d.Request("resources/read", `"uri":"file:///HR/payroll.csv"`))
	fixture.Receive(t, arrived)
	d.Quarantine(d.ToolID(payroll))
	close(resume)
	assert.Contains(t, fixture.Receive(t, answer).Body, "taken offline")
	assert.Empty(t, d.server.requests())
}
