package changes_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/prompt"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/upstream"
)

const docsOffer = `{"instructions": "Cite pages.",
	"tools": [{"name": "find", "inputSchema": {"type": "object"}}],
	"prompts": [{"name": "find"}, {"name": "Code Review"}],
	"resources": [{"uri": "docs://Home/Read Me", "name": "Home"}],
	"resourceTemplates": [{"uriTemplate": "docs://pages/{id}", "name": "Page"}]}`

// A library has the mapping and target "docs", whose server is never called.
type library struct{ *fixture.Fixture }

func newLibrary(t *testing.T) library {
	t.Parallel()
	l := library{fixture.New(t)}
	l.EditToolset(func(s *toolset.Toolset) { s.Clients = nil })
	l.offer("docs", docsOffer)
	return l
}

func (l library) offer(name, text string) {
	api, err := upstream.Import([]byte(text))
	require.NoError(l.T, err)
	fixture.Put(l.T, l.Config.Targets(), mapping.Target{Name: name, URL: "https://" + name + ".example/mcp"})
	fixture.Put(l.T, l.Config.Mappings(), mapping.Mapping{Name: name, API: api})
}

func binding(name string, include ...string) toolset.Binding {
	return toolset.Binding{Mapping: name, Target: name, Include: include}
}

func (l library) try(name string, bindings ...toolset.Binding) (toolset.Toolset, error) {
	return l.Config.Toolsets().Put(l.T.Context(), toolset.Toolset{Name: name, Mappings: bindings, Clients: []toolset.Assignment{{Client: "helpdesk"}}})
}

// publish returns the kinds of the toolset's warnings.
func (l library) publish(name string, bindings ...toolset.Binding) (kinds []toolset.WarningKind) {
	saved, err := l.try(name, bindings...)
	require.NoError(l.T, err)
	for _, w := range saved.Warnings {
		kinds = append(kinds, w.Kind)
	}
	return kinds
}

// rows returns those of a toolset by kind and name, read a page of one at a time.
func (l library) rows(publisher string) map[string]oversight.Tool {
	rows, q := map[string]oversight.Tool{}, oversight.Query{Limit: 1}
	for {
		page, next, err := l.Oversight(fixture.Security, fixture.Tenant).Tools(l.T.Context(), q)
		require.NoError(l.T, err)
		if row := page[0]; row.Publisher.Name == publisher {
			rows[row.Kind.Noun()+" "+row.Name] = row
		}
		if q.After = next; next == "" {
			return rows
		}
	}
}

func (l library) view() *mcpgov.View {
	view, err := l.ViewAs(l.T.Context(), fixture.Platform, access.Caller{Tenant: fixture.Tenant, Client: "helpdesk"}, "")
	require.NoError(l.T, err)
	return view
}

func (l library) offered() (names []string) {
	for _, t := range l.view().Tools {
		names = append(names, t.Kind.Noun()+" "+t.Name)
	}
	return names
}

func TestEachItemHasARowWithItsKindAndOperation(t *testing.T) {
	l := newLibrary(t)
	assert.Empty(t, l.publish("kb", binding("docs", "*")))
	operations := map[string]string{}
	for name, row := range l.rows("kb") {
		operations[name] = strings.TrimPrefix(row.Operation, "MCP docs.example/mcp ")
		assert.False(t, row.Duplicate, name)
	}
	assert.Equal(t, map[string]string{
		"tool kb-find":                   "find",
		"prompt kb-find":                 "prompt:find",
		"prompt kb-Code_Review":          "prompt:Code%20Review",
		"resource docs://home/Read%20Me": "resource:docs://home/Read%20Me",
		"template docs://pages/{id}":     "template:docs://pages/{id}",
	}, operations)
}

func TestViewAsExplainsItemsApartFromTools(t *testing.T) {
	l := newLibrary(t)
	fixture.Put(t, l.Config.Policies(), access.Policy{Name: "editors", Roles: []string{"editor"}})
	b := binding("docs", "*")
	b.Exclude, b.Overrides = []string{"resource:*", "prompt:Code*"}, map[string]toolset.Override{"find": {Policy: new("editors")}}
	l.publish("kb", b)
	assert.Equal(t, []string{"template docs://pages/{id}", "prompt kb-find"}, l.offered())
	withheld := l.view().Withheld[0]
	assert.Equal(t, []any{"kb-find", mapping.Kind(""), mcpgov.RulePolicy}, []any{withheld.Name, withheld.Kind, withheld.Rule})
}

func TestOneURIFromTwoServersIsAClashThatTheSeniorWins(t *testing.T) {
	l := newLibrary(t)
	l.offer("other", `{"resources": [{"uri": "DOCS://home/x/../Read%20Me"}]}`)
	l.publish("kb", binding("docs", "resource:*"))
	assert.Empty(t, l.publish("twin", binding("docs", "resource:*")), "one resource in two toolsets")
	assert.False(t, l.rows("twin")["resource docs://home/Read%20Me"].Duplicate)
	require.NoError(t, l.Config.Toolsets().Delete(t.Context(), "twin", 0))

	clash := []toolset.WarningKind{toolset.DuplicateName}
	assert.Equal(t, clash, l.publish("a-junior", binding("other", "*")))
	assert.True(t, l.rows("kb")["resource docs://home/Read%20Me"].Duplicate)
	assert.Equal(t, []string{"resource docs://home/Read%20Me"}, l.offered())
	assert.Equal(t, mcpgov.RuleDuplicate, l.view().Withheld[0].Rule)

	require.NoError(t, l.Config.Toolsets().Delete(t.Context(), "a-junior", 0))
	assert.Empty(t, l.publish("kb", binding("docs", "resource:*")))
	assert.Equal(t, clash, l.publish("kb", binding("other", "*"), binding("docs", "resource:*")), "within one toolset")
	assert.Equal(t, []string{"resource docs://home/Read%20Me"}, l.offered())
}

func TestAPromptTakesNoOtherPromptsName(t *testing.T) {
	l := newLibrary(t)
	l.offer("other", `{"prompts": [{"name": "find"}]}`)
	_, err := l.try("kb", binding("docs", "*"), binding("other", "*"))
	require.ErrorContains(t, err, `would both be the prompt "kb-find"`)

	l.publish("kb", binding("docs", "prompt:find"))
	l.publish("kb-find", binding("other", "*"))
	assert.Equal(t, []toolset.WarningKind{toolset.DuplicateName}, l.publish("kb", binding("docs", "prompt:find")))
	l.publish("kb", binding("docs", "find"))
	_, err = l.try("kb", binding("docs", "*"))
	require.ErrorContains(t, err, "as that toolset's own prompt is")
}

func TestAQuarantineOfAnItemCatchesAFreshIdentityAndNothingElse(t *testing.T) {
	l := newLibrary(t)
	l.publish("kb", binding("docs", "*"))
	for _, name := range []string{"prompt kb-find", "resource docs://home/Read%20Me", "template docs://pages/{id}"} {
		l.Quarantine(l.rows("kb")[name].ID)
	}
	l.offer("copy", strings.Replace(docsOffer, "docs://Home/Read Me", "DOCS://home/./Read%20Me", 1))
	l.publish("again", toolset.Binding{Mapping: "copy", Target: "docs", Include: []string{"*"}})
	assert.Equal(t, []string{"tool again-find", "tool kb-find", "prompt again-Code_Review", "prompt kb-Code_Review"}, l.offered())
	assert.True(t, l.rows("again")["resource DOCS://home/./Read%20Me"].Quarantined)
}

func TestARepublishExposesNoNewItemOrFirstInstructions(t *testing.T) {
	l := newLibrary(t)
	l.offer("docs", `{"tools": [{"name": "find", "inputSchema": {}}]}`)
	l.publish("kb", binding("docs", "*"))
	l.offer("docs", docsOffer)
	assert.Equal(t, []string{"tool kb-find"}, l.offered())
	assert.Empty(t, l.view().Prompt)
}

func TestInstructionsReachOnlyACallerWhoMayUseTheServer(t *testing.T) {
	l := newLibrary(t)
	fixture.Put(t, l.Config.Policies(), access.Policy{Name: "editors", Roles: []string{"editor"}})
	l.publish("kb", binding("docs", "find"))
	assert.Empty(t, l.view().Prompt, "a choice of endpoints does not take them")

	b := binding("docs", "*")
	b.Policy = "editors"
	l.publish("kb", b)
	editor := l.Holding(access.Claims{Roles: []string{"editor"}})
	assert.Equal(t, "Cite pages.", editor.Instructions())
	assert.Empty(t, l.Holding(access.Claims{}).Instructions())
	assert.NotContains(t, editor.Ask("prompts/list").Body, `"kb"`, "they make no prompt that the server lacks")

	fixture.Edit(t, l.Config.Toolsets(), "kb", func(s *toolset.Toolset) { s.Prompt = "Be brief." })
	assert.Equal(t, "Cite pages.\n\nBe brief.", editor.Instructions())
	fixture.Edit(t, l.Config.Toolsets(), "kb", func(s *toolset.Toolset) {
		s.Clients[0].CustomPrompt = prompt.Custom{Mode: prompt.Override, Text: "Only this."}
	})
	assert.Equal(t, "Only this.", editor.Instructions())
}

func TestASettingThatMeansNothingForAKindIsRefused(t *testing.T) {
	l := newLibrary(t)
	const page = "template:docs://pages/{id}"
	for field, o := range map[string]toolset.Override{"name": {Name: "a"}, "discovery": {Discovery: "lazy"}, "resultLimit": {ResultLimit: new(0)}} {
		b := binding("docs", "*")
		b.Overrides = map[string]toolset.Override{page: o}
		_, err := l.try("kb", b)
		require.ErrorContains(t, err, page+"."+field)
	}
	for want, m := range map[string]mapping.Mapping{
		"keeps its URI":     {Endpoints: map[string]mapping.Rules{page: {Name: "a"}}},
		"cannot be relayed": {Relay: []mapping.Relay{"tasks"}},
		"listed already":    {Relay: []mapping.Relay{mapping.Roots, mapping.Roots}},
	} {
		m.Name = "docs"
		_, err := l.Config.Mappings().Put(t.Context(), m)
		require.ErrorContains(t, err, want)
	}
}

func TestOnlyToolsCrowdAListAndCostTokens(t *testing.T) {
	l := newLibrary(t)
	resources := make([]string, 200)
	for i := range resources {
		resources[i] = fmt.Sprintf(`{"uri": "docs://pages/%d"}`, i)
	}
	l.offer("docs", `{"tools": [{"name": "find", "inputSchema": {}}], "resources": [`+strings.Join(resources, ",")+`]}`)
	saved, err := l.try("kb", binding("docs", "*"))
	require.NoError(t, err)
	assert.Empty(t, saved.Warnings)
	costs, err := l.Costs(t.Context(), fixture.Platform, fixture.Tenant, saved)
	require.NoError(t, err)
	assert.Equal(t, 1, costs.Listed)
}

func TestAToolWithoutItsAppIsWarnedOf(t *testing.T) {
	l := newLibrary(t)
	l.offer("docs", `{"tools": [{"name": "map", "inputSchema": {}, "_meta": {"ui": {"resourceUri": "ui://map"}}}]}`)
	assert.Equal(t, []toolset.WarningKind{toolset.MissingApp}, l.publish("kb", binding("docs", "map")))
	assert.Empty(t, l.publish("kb", binding("docs", "*")))
}

func TestAStoredToolWithABareSchemaTakesAnyArguments(t *testing.T) {
	l := newLibrary(t)
	api, err := upstream.Import([]byte(`{"tools": [
		{"name": "bare", "inputSchema": {"type": "object"}}, {"name": "none", "inputSchema": {"type": "object", "properties": {}}}]}`))
	require.NoError(t, err)
	api.Endpoints[0].Input = api.Endpoints[1].Input // As the first release imported it.
	fixture.Put(t, l.Config.Mappings(), mapping.Mapping{Name: "docs", API: api})
	l.publish("kb", binding("docs", "*"))
	caller := access.Caller{Tenant: fixture.Tenant, Client: "helpdesk"}
	assert.Equal(t, payloadlog.OutcomeOK, l.DryRunAs(caller, "kb-bare", `{"a":1}`).Outcome)
	assert.Equal(t, payloadlog.OutcomeInvalid, l.DryRunAs(caller, "kb-none", `{"a":1}`).Outcome)
}

func TestAClashOfURIsNamesTheURIOnce(t *testing.T) {
	l := newLibrary(t)
	l.offer("other", `{"resources": [{"uri": "docs://home/Read%20Me"}]}`)
	l.publish("kb", binding("docs", "resource:*"))
	junior, err := l.try("junior", binding("other", "*"))
	require.NoError(t, err)
	assert.Contains(t, junior.Warnings[0].Message, `The URI "docs://home/Read%20Me" belongs to mapping "docs" (toolset "kb") and to mapping "other" (toolset "junior").`)
}

func TestViewAsCallsAWithheldPromptAPrompt(t *testing.T) {
	l := newLibrary(t)
	l.publish("kb", binding("docs", "prompt:find"))
	l.Quarantine(l.rows("kb")["prompt kb-find"].ID)
	assert.Equal(t, "the prompt is quarantined", l.view().Withheld[0].Reason)
}
