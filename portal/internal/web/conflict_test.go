package web_test

import (
	"fmt"
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestAConflictShowsWhoChangedWhatAndCanBeSavedOver(t *testing.T) {
	f := newFixture(t)
	f.change(newKeyPage).want(http.StatusOK)
	keys, _, err := f.admin("acme").Keys("helpdesk").List(t.Context(), store.Page{})
	require.NoError(t, err)
	for path, field := range map[string]string{
		"targets/acme/crm": "label", "policies/acme/agents": "roles", helpdeskPage + "/edit": "title", helpdeskPage + "/keys/" + keys[0].ID: "description",
		"mappings/acme/crm/endpoint?key=refund": "title",
	} {
		f.change(path, field, "earlier").want(http.StatusSeeOther)
		mine := f.get(admin, path).filledIn(field, "mine")
		f.changeAs(operator, path, field, "theirs").want(http.StatusSeeOther)
		refused := f.post(admin, path, mine).want(http.StatusPreconditionFailed, "Someone has changed this", "<strong>operator</strong>", "<del>earlier</del>", "<ins>theirs</ins>", "Replace it with mine")
		refused.lacks("<strong>admin</strong> <span")
		over := refused.filledIn("over", regexp.MustCompile(`name="over" value="(\d+)"`).FindStringSubmatch(refused.body)[1])

		f.changeAs(operator, path, field, "unseen").want(http.StatusSeeOther)
		refused = f.post(admin, path, over).want(http.StatusPreconditionFailed, "<ins>unseen</ins>")
		f.post(admin, path, refused.filledIn("over", regexp.MustCompile(`name="over" value="(\d+)"`).FindStringSubmatch(refused.body)[1])).want(http.StatusSeeOther)
		assert.Equal(t, "mine", f.get(admin, path).filledIn().Get(field), path)
	}
}

func TestAFormFollowsARenameAndIsNotLaidOverANamesake(t *testing.T) {
	f := newFixture(t)
	ctx, clients := t.Context(), f.admin("acme").Clients()
	f.change("clients/new", "name", "kiosk").want(http.StatusSeeOther)
	mine, key := f.get(admin, "clients/acme/kiosk/edit").filledIn("title", "Mine"), f.get(admin, "clients/acme/kiosk/keys/new").filledIn()
	f.changeAs(operator, "clients/acme/kiosk/edit", "name", "booth").want(http.StatusSeeOther)
	f.changeAs(operator, "clients/acme/booth/edit", "name", "stall").want(http.StatusSeeOther)
	f.change("clients/new", "name", "kiosk").want(http.StatusSeeOther)

	refused := f.post(admin, "clients/acme/kiosk/edit", mine).want(http.StatusPreconditionFailed, "<del>kiosk</del>", "<ins>stall</ins>")
	assert.Equal(t, "clients/acme/stall/edit", refused.action())
	assert.Equal(t, []string{"stall", "Mine"}, []string{refused.filledIn().Get("name"), refused.filledIn().Get("title")})
	caller := must(f.gateway.Authenticate(ctx, "acme", f.post(admin, "clients/acme/kiosk/keys/new", key).secret()))
	assert.Equal(t, "stall", caller.Client)

	require.NoError(t, clients.Delete(ctx, "stall", 0))
	gone := f.post(admin, "clients/acme/kiosk/edit", mine).want(http.StatusNotFound, "operator deleted it", "Save it as a new client")
	taken := f.post(admin, gone.action(), gone.filledIn()).want(http.StatusConflict, "already exists")
	f.post(admin, taken.action(), taken.filledIn("name", "stand")).want(http.StatusSeeOther)
	assert.Equal(t, "Mine", must(clients.Get(ctx, "stand")).Title)
	assert.Empty(t, must(clients.Get(ctx, "kiosk")).Title)

	editor := f.edit(admin, supportEditor).set("title", "Mine")
	support := must(f.admin("acme").Toolsets().Get(ctx, "support"))
	require.NoError(t, f.admin("acme").Toolsets().Delete(ctx, "support", support.Version))
	gone = editor.do("check").want(http.StatusNotFound, "Save it as a new toolset")
	f.post(admin, gone.action(), gone.filledIn()).want(http.StatusSeeOther)
	assert.Equal(t, "Mine", must(f.admin("acme").Toolsets().Get(ctx, "support")).Title)
}

func TestAFormFindsItsObjectAfterARollbackHasBroughtThatBack(t *testing.T) {
	f := newFixture(t)
	policies, mine := f.admin("acme").Policies(), f.get(admin, "policies/acme/agents").filledIn("roles", "lead")
	version := must(policies.Get(t.Context(), "agents")).Version
	require.NoError(t, policies.Delete(t.Context(), "agents", version))
	must(manifest.Rollback(t.Context(), f.gateway, operator.actor(), "acme", manifest.Restore{Revision: version, Kind: toolset.KindPolicy, Name: "agents"}))
	f.post(admin, "policies/acme/agents", mine).want(http.StatusPreconditionFailed, "Replace it with mine")
}

func TestASecretThatSomeoneHasSetSinceIsNotReplacedUnseen(t *testing.T) {
	const page = "secrets/acme/erp-token"
	f := newFixture(t)
	mine := f.get(admin, page).filledIn("value", "quince")
	f.changeAs(operator, page, "value", "medlar").want(http.StatusSeeOther)
	refused := f.post(admin, page, mine).want(http.StatusPreconditionFailed, "operator has set this secret").lacks("quince")
	assert.Equal(t, "operator", must(f.admin("acme").Secrets().Get(t.Context(), "erp-token")).SetBy)
	f.post(admin, page, refused.filledIn("value", "quince")).want(http.StatusSeeOther)
}

func TestAFormThatHasFollowedARenameStaysWithItsObject(t *testing.T) {
	f := newFixture(t)
	ctx, a := t.Context(), f.admin("acme")
	for _, form := range []struct {
		page, field string
		// add stores an object, and rename renames one.
		add    func(name string)
		rename func(from, to string)
	}{
		{"policies/acme/%s", "roles", adding(t, a.Policies(), "agents"), renaming(t, a.Policies())},
		{"clients/acme/%s/edit", "title", adding(t, a.Clients(), "helpdesk"), renaming(t, a.Clients())},
		{"toolsets/acme/%s/edit", "title", adding(t, a.Toolsets(), "support"), renaming(t, a.Toolsets())},
		{"mappings/acme/%s", "hide", func(name string) {
			must(a.Mappings().Create(ctx, mapping.Mapping{Name: name, API: must(a.API(ctx, "crm"))}))
		}, renaming(t, a.Mappings())},
	} {
		form.add("live")
		form.add("next")
		next, live := fmt.Sprintf(form.page, "next"), fmt.Sprintf(form.page, "live")
		typed := formValues(t, f.get(admin, next).content())
		typed.Set(form.field, "mine")
		typed.Set("do", "save")
		form.rename("live", "retired")
		form.rename("next", "live")

		// The form now has the name that the other object had at the form's version.
		for _, path := range []string{next, live, live} {
			refused := f.post(admin, path, typed).want(http.StatusPreconditionFailed, `action="`+live+`"`).lacks(fmt.Sprintf(form.page, "retired"))
			typed = formValues(t, refused.content())
			typed.Set("do", "save")
		}
	}
}

// adding returns a function that stores a copy of an object under another name.
func adding[T any](t *testing.T, c toolset.Collection[T], model string) func(name string) {
	return func(name string) {
		object := must(c.Get(t.Context(), model))
		called, version := txn.Of(c).Identity(&object)
		*called, *version = name, 0
		must(c.Create(t.Context(), object))
	}
}

func renaming[T any](t *testing.T, c toolset.Collection[T]) func(from, to string) {
	return func(from, to string) {
		object := must(c.Get(t.Context(), from))
		name, _ := txn.Of(c).Identity(&object)
		*name = to
		must(c.Update(t.Context(), from, object))
	}
}
