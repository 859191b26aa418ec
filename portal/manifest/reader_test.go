package manifest_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/access/celrule"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store/memory"
)

const ownRule = "renew: {policy: librarians}"

func team(pattern string) access.Actor {
	a := actor(access.Publisher, pattern)
	a.Mappings = a.Toolsets
	return a
}

func (w tenant) plan(as access.Actor, m manifest.Manifest, opts manifest.Options) *manifest.Result {
	w.t.Helper()
	result, err := manifest.Plan(w.t.Context(), w.gw, as, m, opts)
	require.NoError(w.t, err)
	return result
}

func TestAReaderPlansWhatAnAdminWouldApplyAndIsToldThatItCannot(t *testing.T) {
	w := newTenant(t, riverside(t, ownRule, ""))
	history, pruning := w.history(), manifest.Options{Prune: true}
	m := riverside(t, ownRule, "", "[readPatron, renew]", "[readPatron]", "12s", "13s", "- {name: bookmobile}", "")
	want := w.plan(actor(access.Admin), m, pruning)
	for _, role := range []access.Role{access.Viewer, access.Security} {
		got := w.plan(actor(role), m, pruning)
		assert.Equal(t, want.Changes, got.Changes)
		assert.Equal(t, want.Costs, got.Costs)
		assert.Equal(t, []manifest.Warning{{Kind: manifest.NotPermitted, Message: "This is what an admin's apply would do, pruning included. " +
			string(role) + ` could not apply it: it does not manage target "loans", toolset "staff", client "bookmobile".`}}, got.Warnings)
		_, err := manifest.Apply(t.Context(), w.gw, actor(role), m, pruning)
		assert.ErrorIs(t, err, problem.ErrForbidden)
	}
	assert.Equal(t, history, w.history())

	_, err := manifest.Plan(t.Context(), w.gw, actor(access.Viewer), riverside(t, "target: loans", "target: archive"), manifest.Options{})
	assert.ErrorContains(t, err, `line 24: there is no target "archive"`)
	_, err = manifest.Plan(t.Context(), w.gw, access.Actor{Name: "x", Tenant: "globex", Roles: []access.Role{access.Admin}}, m, pruning)
	assert.ErrorIs(t, err, problem.ErrForbidden)
}

func TestAReadersPlanIsTheSameWhateverIsHiddenFromIt(t *testing.T) {
	plain, quarantined := newTenant(t, riverside(t, ownRule, "")), newTenant(t, riverside(t))
	security := quarantined.gw.Oversight(actor(access.Security), "riverside")
	tools, _, err := security.Tools(t.Context(), oversight.Query{})
	require.NoError(t, err)
	require.NoError(t, security.SetOffline(t.Context(), tools[0].ID, "leaks"))
	others := []tenant{quarantined, newTenant(t, riverside(t, ownRule, "renew: {policy: staff, auth: loans-login}"))}

	const librarians = "- {name: librarians, roles: [librarian]}"
	for _, edits := range [][]string{
		nil,
		{ownRule, `renew: {policy: ""}`},
		{ownRule, "renew: {auth: loans-login}"},
		{ownRule, "", librarians, ""},
		{ownRule, "", librarians, "- {name: librarians, roles: [head]}"},
		{ownRule, "", librarians, "- {name: librarians, when: args.absent > 1}"},
		{ownRule, "", "policy: staff", "policy: librarians"},
		{ownRule, "", "auth: loans-login", "", "targets: [loans]", "targets: [loans], publishers: [none]"},
		{ownRule, "", "- name: staff\n", "- name: care\n    renamedFrom: staff\n"},
		{ownRule, "", "https://loans.example/api", "https://moved.example"},
	} {
		for _, as := range []access.Actor{actor(access.Viewer), team("other")} {
			answer := func(w tenant) string {
				result, err := manifest.Plan(t.Context(), w.gw, as, riverside(t, edits...), manifest.Options{Prune: true})
				require.NoError(t, err, edits)
				return result.String()
			}
			for _, other := range others {
				assert.Equal(t, answer(plain), answer(other), "%s: %q", as.Name, edits)
			}
		}
	}
}

func TestAReadersPlanSaysWhenRulesThatItCannotSeeMayMakeItIncomplete(t *testing.T) {
	w, viewer := newTenant(t, riverside(t)), actor(access.Viewer)
	incomplete := func(as access.Actor, edits ...string) string {
		return strings.Join(warnings(w.plan(as, riverside(t, edits...), manifest.Options{}), manifest.Incomplete), "\n")
	}
	assert.Empty(t, w.plan(viewer, riverside(t), manifest.Options{}).Changes)
	assert.Contains(t, incomplete(viewer), `tools of toolset "staff"`)
	assert.Contains(t, incomplete(viewer, ownRule, "", "roles: [librarian]", "roles: [head]"), `the change of policy "librarians" may break more tools`)
	assert.Empty(t, incomplete(viewer, ownRule, "", "roles: [librarian]", "roles: [librarian, head]", "12s", "13s"))
	assert.Empty(t, incomplete(actor(access.Security), "roles: [librarian]", "roles: [head]"))
	assert.Empty(t, incomplete(team("staff"), "roles: [librarian]", "roles: [head]"))
	assert.Contains(t, changes(w.plan(viewer, riverside(t, "roles: [librarian]", "roles: [head]"), manifest.Options{}), true), "staff-renew for kiosk  BREAKING")
}

func TestAReaderCannotTryNamesOfSecretsOrCommandsOrReplayCalls(t *testing.T) {
	var asked []string
	gw, err := mcpgov.New(mcpgov.Options{Store: memory.New(), Secrets: func(_ context.Context, _, name string) (string, error) {
		asked = append(asked, name)
		return "", errors.New("no such secret")
	}})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, gw.Close(context.Background())) })
	w := tenant{gw.Admin(actor(access.Admin), "riverside"), t, gw}
	w.apply(riverside(t), manifest.Options{})

	asked = nil
	guess := riverside(t, "lending-key", "a-guess", "targets:\n", "targets:\n  - {name: files, command: a-guess}\n")
	assert.Empty(t, warnings(w.plan(actor(access.Viewer), guess, manifest.Options{}), "unset-secret"))
	assert.Empty(t, asked)
	_, err = manifest.Plan(t.Context(), gw, actor(access.Admin), guess, manifest.Options{})
	assert.ErrorContains(t, err, "targets[0].command")

	replaying := manifest.Options{Replay: time.Hour}
	_, err = manifest.Plan(t.Context(), gw, actor(access.Viewer), guess, replaying)
	assert.ErrorIs(t, err, problem.ErrForbidden)
	assert.NotNil(t, w.plan(actor(access.Security), guess, replaying).Replay)
	ofTeam := w.plan(team("staff"), guess, replaying)
	assert.Nil(t, ofTeam.Replay)
	assert.Len(t, warnings(ofTeam, manifest.NotReplayed), 1)
}

func TestOnlyAnActorWhoCouldApplyAManifestHasItsMCPServerAsked(t *testing.T) {
	wiki := server.NewMCPServer("wiki", "1")
	wiki.AddTool(mcp.NewTool("search"), nil)
	var asked atomic.Bool
	handler := server.NewStreamableHTTPServer(wiki)
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Store(true)
		handler.ServeHTTP(w, r)
	}))
	defer upstream.Close()
	targets := fmt.Sprintf("tenant: riverside\ntargets: [{name: open, url: %q, publishers: [docs]}, {name: closed, url: %[1]q}]", upstream.URL)
	docs := func(edits ...string) manifest.Manifest {
		return parse(t, strings.NewReplacer(edits...).Replace(targets+`
mappings: [{name: docs, source: {type: mcp, target: open}, endpoints: {search: {name: find}}}]
toolsets: [{name: docs, mappings: [{mapping: docs, target: open, include: [search]}]}]`))
	}
	w, ofOtherMappings := newTenant(t, parse(t, targets)), team("docs")
	ofOtherMappings.Mappings = []string{"other"}

	for name, c := range map[string]struct {
		as access.Actor
		m  manifest.Manifest
	}{
		"viewer":             {actor(access.Viewer), docs()},
		"security":           {actor(access.Security), docs()},
		"another team":       {team("other"), docs()},
		"another's mapping":  {ofOtherMappings, docs()},
		"a closed source":    {team("docs"), docs("target: open}", "target: closed}")},
		"a closed binding":   {team("docs"), docs("target: open,", "target: closed,")},
		"a change of target": {team("docs"), docs("name: closed,", "name: closed, label: Ours,")},
	} {
		result := w.plan(c.as, c.m, manifest.Options{})
		assert.Contains(t, changes(result, false), "+ mapping docs\n+ toolset docs", name)
		assert.Len(t, warnings(result, manifest.Incomplete), 1, name)
		assert.Len(t, warnings(result, manifest.NotPermitted), 1, name)
		assert.Len(t, result.Warnings, 2, name)
		_, err := manifest.Apply(t.Context(), w.gw, c.as, c.m, manifest.Options{})
		assert.Error(t, err, name)
		require.False(t, asked.Load(), name)
	}
	applied, err := manifest.Apply(t.Context(), w.gw, team("docs"), docs(), manifest.Options{})
	require.NoError(t, err)
	assert.Equal(t, "+ tool docs-find", changes(applied, true))

	wiki.AddTool(mcp.NewTool("edit"), nil)
	accept := regexp.MustCompile(`accept: \w+`).FindString(w.plan(team("docs"), docs(), manifest.Options{}).String())
	accepting := docs("target: open}", "target: open, "+accept+"}", "[search]", "[search, edit]")
	asked.Store(false)
	assert.Empty(t, warnings(w.plan(actor(access.Viewer), docs(), manifest.Options{}), manifest.Incomplete), "no answer could change what is pinned")
	assert.Len(t, warnings(w.plan(actor(access.Viewer), accepting, manifest.Options{}), manifest.Incomplete), 1)
	require.False(t, asked.Load())
	assert.Equal(t, "+ tool docs-edit", changes(w.apply(accepting, manifest.Options{}), true))
	assert.Empty(t, warnings(w.plan(actor(access.Viewer), accepting, manifest.Options{}), manifest.Incomplete))
}

const twoTeams = `tenant: riverside
targets: [{name: shared, url: "https://shared.example", publishers: ["*"]}]
clients: [{name: kiosk}]
mappings:
- {name: a-api, publishers: ["*"], source: &api {type: openapi, text: "{openapi: 3.1.0, paths: {/x: {get: {operationId: x}}, /y: {get: {operationId: y}}}}"}}
- {name: a-old, source: *api}
- {name: b-api, source: *api}
toolsets:
- {name: a-old, mappings: [{mapping: a-old, target: shared, include: [x]}]}
- {name: b-desk, clients: [client: kiosk], mappings: [{mapping: a-api, target: shared, include: [x, y]}]}`

func TestPruningStaysWithinWhatTheActorManages(t *testing.T) {
	w, pruning := newTenant(t, parse(t, twoTeams)), manifest.Options{Prune: true}
	exported, err := manifest.Apply(t.Context(), w.gw, team("a-*"), parse(t, w.export(team("a-*"))), pruning)
	require.NoError(t, err)
	assert.Empty(t, exported.Changes)

	const own = "tenant: riverside\nmappings: [{name: a-api, publishers: ['*']}]"
	beyondRights := w.plan(team("a-*"), parse(t, own+"\npolicies: [{name: new}]"), pruning)
	assert.Equal(t, "- toolset a-old\n+ policy new\n- mapping a-old", changes(beyondRights, false))
	planned := w.plan(team("a-*"), parse(t, own), pruning)
	applied, err := manifest.Apply(t.Context(), w.gw, team("a-*"), parse(t, own), pruning)
	require.NoError(t, err)
	assert.Equal(t, planned, applied)
	assert.Equal(t, "- toolset a-old\n- mapping a-old", changes(applied, false))
}

func TestATeamsPlanShowsWhatItsMappingDoesToOthersToolsets(t *testing.T) {
	w := newTenant(t, parse(t, twoTeams))
	m := parse(t, strings.Replace(twoTeams, ", /y: {get: {operationId: y}}", "", 1))
	m.Mappings, m.Toolsets = m.Mappings[:1], nil
	result := w.plan(team("a-*"), m, manifest.Options{})
	assert.Empty(t, warnings(result, manifest.NotPermitted))
	assert.True(t, slices.ContainsFunc(result.Changes, func(c manifest.Change) bool { return c.Name == "b-desk-y" && c.Breaking }), result)
}

func TestAReaderCannotTryNamesOfAFunctionsArguments(t *testing.T) {
	gw, err := mcpgov.New(mcpgov.Options{Store: memory.New(), Conditions: celrule.New()})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, gw.Close(context.Background())) })
	w := tenant{gw.Admin(actor(access.Admin), "riverside"), t, gw}
	w.apply(parse(t, "{tenant: riverside, policies: [{name: gate, roles: [clerk]}]}"), manifest.Options{})
	require.NoError(t, gw.Expose(t.Context(), actor(access.Admin), "riverside", registry.Exposure{Name: "host", Policy: "gate"},
		registry.Func("fine", "Fines.", func(context.Context, struct{ Sum int }) (bool, error) { return true, nil })))
	guess := func(argument string) manifest.Manifest {
		return parse(t, "{tenant: riverside, policies: [{name: gate, when: args."+argument+" > 1}]}")
	}
	_, err = manifest.Plan(t.Context(), gw, actor(access.Admin), guess("Fee"), manifest.Options{})
	require.ErrorContains(t, err, "Fee")
	right, wrong := w.plan(actor(access.Viewer), guess("Sum"), manifest.Options{}), w.plan(actor(access.Viewer), guess("Fee"), manifest.Options{})
	assert.Equal(t, right.String(), strings.ReplaceAll(wrong.String(), "Fee", "Sum"))
}

func TestATeamsPlanKnowsWhatTheAuthProfileOfAnothersToolsetFillsIn(t *testing.T) {
	const parameter = ", parameters: [{name: X-Key, in: header, description: Old, schema: {type: string}}]"
	text := strings.NewReplacer("operationId: x", "operationId: x"+parameter, "include: [x, y]", "auth: key, include: [x, y]").Replace(twoTeams) +
		"\nauthProfiles: [{name: key, type: apiKey, header: X-Key, secret: key, targets: [shared], publishers: ['*']}]"
	w, m := newTenant(t, parse(t, text)), parse(t, strings.Replace(text, "Old", "New", 1))
	m.Mappings, m.Toolsets = m.Mappings[:1], nil
	result := w.plan(team("a-*"), m, manifest.Options{})
	assert.Empty(t, warnings(result, manifest.NotPermitted))
	assert.Equal(t, changes(w.plan(actor(access.Admin), m, manifest.Options{}), true), changes(result, true))
}
