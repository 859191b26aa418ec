package web_test

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/accounttest"
	"github.com/mcpgov/mcpgov/registry/access"
)

// connect has users of a tenant connect an account each, and returns the ID of the last connection.
func (f *fixture) connect(tenant string, users ...string) (id string) {
	accounttest.Publish(f.t, f.gateway, tenant)
	for _, user := range users {
		id = accounttest.Connect(f.t, f.gateway, access.Caller{Tenant: tenant, Client: "helpdesk", Subject: user}).ID
	}
	return id
}

func TestOnlyAnAdminSeesOrEndsConnections(t *testing.T) {
	tryEveryone(t, func(f *fixture, w who) reply { return f.get(w, "connections?tenant=acme") }, admin)
	tryEveryone(t, func(f *fixture, w who) reply {
		return f.post(w, "connections/acme/"+f.connect("acme", "ana")+"/delete", nil)
	}, admin)
}

func TestAnAdminDisconnectsAUserFromTheProfilesList(t *testing.T) {
	f := newFixture(t)
	f.get(admin, "connections").want(http.StatusOK, "Nobody is connected")
	f.connect("globex", "gil@globex")
	id := f.connect("acme", markup, "ana@acme")
	const list = "connections?profile=git-user&tenant=acme"
	f.get(admin, "auth-profiles/acme/git-user").want(http.StatusOK, list)
	f.get(viewer, "auth-profiles/acme/git-user").want(http.StatusOK).lacks("connections")
	f.get(admin, "connections").lacks("gil@globex")
	f.get(operator, "connections").want(http.StatusOK, "gil@globex", "ana@acme")

	action := "connections/acme/" + id + "/delete?profile=git-user&tenant=acme"
	f.get(admin, list).want(http.StatusOK, markup, "ana@acme", "Acme Git", action).lacks(accounttest.TokenPrefix)
	for range 2 {
		assert.Equal(t, list+"&done=disconnected", f.post(admin, action, nil).want(http.StatusSeeOther).location)
	}
	f.get(admin, list).want(http.StatusOK, markup).lacks("ana@acme")
	f.get(admin, "changes").want(http.StatusOK, "git-user/ana@acme")
}

func TestThePagesOfConnectionsShowEachOnce(t *testing.T) {
	f := newFixture(t)
	var users, shown []string
	for _, tenant := range []string{"acme", "globex"} {
		for n := range 60 {
			users = append(users, fmt.Sprint(tenant, n))
		}
		f.connect(tenant, users[len(users)-60:]...)
	}
	for path := "connections"; path != ""; {
		page := f.get(operator, path).want(http.StatusOK).body
		for _, match := range regexp.MustCompile(`<bdi>(\w+)</bdi>`).FindAllStringSubmatch(page, -1) {
			shown = append(shown, match[1])
		}
		_, next, _ := strings.Cut(page, `rel="next" href="`)
		path, _, _ = strings.Cut(html.UnescapeString(next), `"`)
	}
	assert.ElementsMatch(t, users, shown)
}

func TestTheFormOfAProfileShowsTheRedirectURI(t *testing.T) {
	const uri = `value="https://tools.example/connect/callback/acme/`
	f := newFixture(t)
	f.get(admin, "auth-profiles/new").want(http.StatusOK, uri+`NAME"`)
	f.post(admin, "auth-profiles/new", url.Values{"name": {"own"}, "type": {"authorizationCode"}}).want(http.StatusUnprocessableEntity, uri+`own"`)

	without := newFixture(t, func(o *mcpgov.Options) { o.ConnectURL = "" })
	without.get(admin, "auth-profiles/new").want(http.StatusOK, "no pages for connecting")
}
