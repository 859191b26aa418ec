package web_test

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

const helpdeskPage = "clients/acme/helpdesk"

// issueKey gives acme's helpdesk a key, and returns its page and its secret.
func (f *fixture) issueKey(key clientapp.Key) (path, secret string) {
	key, secret, err := f.admin("acme").Keys("helpdesk").Create(f.t.Context(), key)
	require.NoError(f.t, err)
	return helpdeskPage + "/keys/" + key.ID, secret
}

func (f *fixture) helpdeskKeys() []clientapp.Key {
	keys, _, err := f.admin("acme").Keys("helpdesk").List(f.t.Context(), store.Page{})
	require.NoError(f.t, err)
	return keys
}

func (f *fixture) authenticate(secret string) error {
	_, err := f.gateway.Authenticate(f.t.Context(), "acme", secret)
	return err
}

func TestAnyRoleReadsClientsAndOnlyAnAdminWritesThem(t *testing.T) {
	for _, path := range []string{"clients?tenant=acme", helpdeskPage} {
		t.Run("GET "+path, func(t *testing.T) {
			tryEveryone(t, func(f *fixture, w who) reply { return f.get(w, path) }, everyRole...)
		})
	}
	for _, path := range []string{"clients/new?tenant=acme", helpdeskPage + "/edit", helpdeskPage + "/keys/new"} {
		t.Run("GET "+path, func(t *testing.T) {
			tryEveryone(t, func(f *fixture, w who) reply { return f.get(w, path) }, admin)
		})
	}
	for _, path := range []string{"new", "acme/spare/edit", "acme/spare/activate", "acme/spare/deactivate", "acme/spare/delete", "acme/spare/keys/new"} {
		t.Run("POST "+path, func(t *testing.T) {
			tryEveryone(t, func(f *fixture, w who) reply {
				spare := must(f.admin("acme").Clients().Put(f.t.Context(), clientapp.Client{Name: "spare"}))
				return f.post(w, "clients/"+path, url.Values{"tenant": {"acme"}, "name": {"other"}, "version": {fmt.Sprint(spare.Version)}})
			}, admin)
		})
	}
}

func TestOnlyAnAdminSeesOrChangesAKey(t *testing.T) {
	tryEveryone(t, func(f *fixture, w who) reply {
		path, _ := f.issueKey(clientapp.Key{Name: "night-shift"})
		assert.Equal(f.t, w == admin || w == operator, f.get(w, helpdeskPage).has("night-shift"))
		return f.get(w, path)
	}, admin)
	for _, action := range []string{"", "/expire", "/revoke", "/delete"} {
		t.Run("POST "+action, func(t *testing.T) {
			tryEveryone(t, func(f *fixture, w who) reply {
				path, _ := f.issueKey(clientapp.Key{})
				return f.post(w, path+action, url.Values{"name": {"other"}, "version": {fmt.Sprint(f.helpdeskKeys()[0].Version)}})
			}, admin)
		})
	}
}

func TestAClientIsCreatedRenamedAndDeleted(t *testing.T) {
	f := newFixture(t)
	created := f.post(admin, "clients/new", url.Values{
		"name": {" bot "}, "title": {markup}, "prompt": {"Be brief.\r\nBe kind."},
		"entry-name": {"owner", ""}, "entry-value": {"Team: A", ""},
	}).want(http.StatusSeeOther)
	f.get(viewer, created.location).want(http.StatusOK, "Saved.", markup, "Be brief.\nBe kind.", "Team: A").lacks("/edit")

	f.change("clients/acme/bot/edit", "name", "robot").want(http.StatusSeeOther)
	robot := must(f.admin("acme").Clients().Get(t.Context(), "robot"))
	assert.Equal(t, clientapp.Client{
		Name: "robot", Title: markup, Prompt: "Be brief.\nBe kind.", Metadata: map[string]string{"owner": "Team: A"}, Active: new(true), Version: robot.Version,
	}, robot)

	f.post(admin, "clients/acme/robot/delete", url.Values{"version": {"1"}}).want(http.StatusPreconditionFailed)
	f.post(admin, "clients/acme/robot/delete", url.Values{"version": {fmt.Sprint(robot.Version)}}).want(http.StatusSeeOther)
	f.get(admin, "clients").want(http.StatusOK, "helpdesk", "toolsets/acme/support").lacks("robot", "globex")
	f.get(operator, "clients").want(http.StatusOK, "clients/acme/helpdesk", "clients/globex/helpdesk")
}

func TestARefusedClientOrKeyKeepsWhatWasTyped(t *testing.T) {
	f := newFixture(t)
	for _, c := range []struct {
		path, message string
		form          url.Values
		status        int
	}{
		{"clients/new", "helpdesk", url.Values{"name": {"helpdesk"}}, http.StatusConflict},
		{"clients/new", "not a name", url.Values{"name": {"not a name"}}, http.StatusUnprocessableEntity},
		{helpdeskPage + "/edit", "This form is not saved", url.Values{"name": {"helpdesk"}, "version": {"1"}}, http.StatusPreconditionFailed},
		{"clients/new", "there twice", url.Values{"name": {"bot"}, "entry-name": {"a", "a"}, "entry-value": {"1", "2"}}, http.StatusUnprocessableEntity},
		{helpdeskPage + "/keys/new", "needs a name", url.Values{"entry-name": {""}, "entry-value": {"eu"}}, http.StatusUnprocessableEntity},
		{helpdeskPage + "/keys/new", "has no value", url.Values{"entry-name": {"region"}, "entry-value": {""}}, http.StatusUnprocessableEntity},
		{helpdeskPage + "/keys/new", "is in the past", url.Values{"expiresAt": {"2001-01-31T17:00"}}, http.StatusUnprocessableEntity},
		{helpdeskPage + "/keys/new", "must be a date", url.Values{"expiresAt": {"soon"}}, http.StatusUnprocessableEntity},
	} {
		c.form.Set("description", markup)
		f.post(admin, c.path, c.form).want(c.status, c.message, markup)
	}
	assert.Empty(t, f.helpdeskKeys())
}

func TestAnInactiveClientsKeysStopUntilItIsActivated(t *testing.T) {
	f := newFixture(t)
	_, secret := f.issueKey(clientapp.Key{})
	f.post(admin, helpdeskPage+"/deactivate", nil).want(http.StatusSeeOther)
	f.change(helpdeskPage+"/edit", "title", "Helpdesk").want(http.StatusSeeOther)
	require.ErrorIs(t, f.authenticate(secret), mcpgov.ErrUnauthenticated)
	f.get(viewer, helpdeskPage).want(http.StatusOK, "none of its keys works")

	f.post(admin, helpdeskPage+"/activate", nil).want(http.StatusSeeOther)
	assert.NoError(t, f.authenticate(secret))
}

func TestAKeysSecretIsShownOnce(t *testing.T) {
	f := newFixture(t)
	created := f.post(admin, helpdeskPage+"/keys/new", url.Values{
		"name": {markup}, "expiresAt": {"2999-01-31T17:00"}, "roles": {" agent \r\n\r\nlead"}, "scopes": {"read"}, "groups": {"cn=a,ou=b"},
		"entry-name": {"region"}, "entry-value": {"eu\r\nus"},
	}).want(http.StatusOK)
	secret := regexp.MustCompile(`id="secret"[^>]*>([^<]+)`).FindStringSubmatch(created.body)[1]
	require.NoError(t, f.authenticate(secret))

	key := f.helpdeskKeys()[0]
	assert.Equal(t, time.Date(2999, 1, 31, 17, 0, 0, 0, time.UTC), key.ExpiresAt)
	assert.Equal(t, access.Claims{
		Roles: []string{"agent", "lead"}, Scopes: []string{"read"}, Groups: []string{"cn=a,ou=b"}, Custom: map[string]access.Values{"region": {"eu", "us"}},
	}, key.Claims)
	for _, path := range []string{helpdeskPage, helpdeskPage + "/keys/" + key.ID, "changes"} {
		f.get(admin, path).want(http.StatusOK, markup).lacks(secret)
	}
}

func TestSavingAKeyUntouchedChangesNothing(t *testing.T) {
	f := newFixture(t)
	path, _ := f.issueKey(clientapp.Key{
		Name: "a", Description: "one\ntwo", ExpiresAt: time.Date(2999, 1, 31, 17, 0, 42, 0, time.UTC),
		Claims: access.Claims{Roles: []string{"agent", "lead"}, Custom: map[string]access.Values{"urn:a=b": {"x, y", "z"}}},
	})
	before := f.helpdeskKeys()
	f.change(path).want(http.StatusSeeOther)
	assert.Equal(t, before, f.helpdeskKeys())
}

func TestAnExpiredKeyCanBeExtendedButARevokedOneCannot(t *testing.T) {
	f := newFixture(t)
	path, secret := f.issueKey(clientapp.Key{})
	f.post(admin, path+"/expire", nil).want(http.StatusSeeOther)
	require.ErrorIs(t, f.authenticate(secret), mcpgov.ErrUnauthenticated)
	f.change(path, "name", "renamed while expired").want(http.StatusSeeOther)
	f.change(path, "expiresAt", "2001-01-31T17:00").want(http.StatusUnprocessableEntity, "is in the past")
	f.change(path, "expiresAt", "").want(http.StatusSeeOther)
	require.NoError(t, f.authenticate(secret))

	f.post(admin, path+"/revoke", nil).want(http.StatusSeeOther)
	f.post(admin, path, url.Values{"version": {fmt.Sprint(f.helpdeskKeys()[0].Version)}}).want(http.StatusUnprocessableEntity, "revoked")
	require.ErrorIs(t, f.authenticate(secret), mcpgov.ErrUnauthenticated)
	f.post(admin, path+"/delete", nil).want(http.StatusSeeOther)
	assert.Empty(t, f.helpdeskKeys())
}
