package web_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/portal/internal/web"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

func TestTheEditorOffersToCreateOnlyWhatTheActorMay(t *testing.T) {
	f := newFixture(t)
	forms := []string{"targets/new?tenant=acme", "auth-profiles/new?tenant=acme", "policies/new?tenant=acme", "clients/new?tenant=acme", "mappings/new?tenant=acme"}
	f.edit(operator, supportEditor).want(http.StatusOK, forms...)
	for _, form := range forms {
		f.get(operator, form).want(http.StatusOK, `method="post"`)
	}
	f.edit(publisher, supportEditor).do("open crm getCustomer").want(http.StatusOK, "You may use support.").lacks(forms...)
}

func TestAPublisherIsOfferedWhatIsOpenToItsToolsetAndToldOfTheRest(t *testing.T) {
	f := newFixture(t)
	ctx, a, api := t.Context(), f.admin("acme"), must(openapi.Import([]byte(crmDescription)))
	for name, publishers := range map[string][]string{"shared": {"sup*"}, "platform": nil, "theirs": {"sales"}} {
		must(a.Targets().Put(ctx, mapping.Target{Name: name, URL: "https://api.example", Publishers: &publishers}))
		must(a.AuthProfiles().Put(ctx, mapping.AuthProfile{Name: name, Type: mapping.Bearer, Secret: "token", Targets: []string{name}, Publishers: publishers}))
		must(a.Mappings().Put(ctx, mapping.Mapping{Name: name, API: api, Publishers: publishers}))
	}
	must(a.Targets().Put(ctx, mapping.Target{Name: "crm", URL: f.backend.URL}))

	p := f.edit(publisher, supportEditor).set("mappings[crm].target", "shared").set("mappings[crm].auth", "").do()
	assert.Equal(t, []string{"crm", "shared", "crm-service", "shared", "agents"}, p.matches(`<option value="(crm[^"]*|shared|platform|theirs|agents)"`), "what is in use stays a choice")
	assert.Equal(t, []string{"shared"}, p.matches(`value="add-mapping ([^"]+)`))
	assert.Len(t, p.matches(`(Not open to support: platform, theirs\. An admin can add)`), 3)
	f.edit(admin, supportEditor).want(http.StatusOK, `<option value="platform"`, "add-mapping platform").lacks("Not open")

	numbered("api", 40, func(name string) { must(a.Targets().Put(ctx, mapping.Target{Name: name, URL: "https://api.example"})) })
	assert.JSONEq(t, `["shared"]`, f.get(publisher, p.do().matches(`data-suggest="([^"]+)`)[0]).body)
}

func TestAnEditorWithoutATenantSaysHowToGetOne(t *testing.T) {
	f := newFixture(t)
	f.edit(operator, "toolsets/new").set("tenant", "Not A Name").do().want(http.StatusOK, `name="tenant" aria-describedby="n-tenant" aria-invalid`).lacks("no tenant yet")

	empty := &fixture{t: t, gateway: must(mcpgov.New(mcpgov.Options{Store: memory.New()}))}
	defer func() { assert.NoError(t, empty.gateway.Close(t.Context())) }()
	actor := func(*http.Request) (access.Actor, error) { return operator.actor(), nil }
	empty.server = httptest.NewServer(http.StripPrefix("/admin", web.New(web.Options{Gateway: empty.gateway, Actor: actor, Logger: f.logger})))
	defer empty.server.Close()
	empty.edit(operator, "toolsets/new").want(http.StatusOK, "There is no tenant yet", `href="start"`)
	must(empty.admin("acme").Targets().Put(t.Context(), mapping.Target{Name: "crm", URL: "https://crm.example"}))
	p := empty.edit(operator, "toolsets/new")
	assert.Equal(t, "acme", p.values.Get("tenant"))
	p.want(http.StatusOK, "This tenant has no mapping yet", "mappings/new?tenant=acme")
}
