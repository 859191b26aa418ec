package web_test

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/mcpgov/mcpgov"
)

// storingSecrets leaves the gateway with none but stored secrets.
func storingSecrets(o *mcpgov.Options) {
	o.Secrets = nil
}

func TestAWarningLeadsToTheSecretsFormAndEndsThere(t *testing.T) {
	f := newFixture(t, storingSecrets)
	name := must(f.admin("acme").AuthProfiles().Get(t.Context(), "crm-service")).Secret
	form, warning := "secrets/acme/"+name, `The secret "`+name+`" is not set`
	warned := func() {
		f.get(admin, "auth-profiles/acme/crm-service").want(http.StatusOK, warning, `href="`+form+`"`)
		f.get(viewer, "auth-profiles/acme/crm-service").want(http.StatusOK, warning).lacks(form, "secrets?")
		f.get(viewer, "toolsets/acme/support").want(http.StatusOK, warning)
		f.get(viewer, "toolsets?view=toolsets").want(http.StatusOK, "1 warning")
		f.get(viewer, "toolsets?view=mappings").want(http.StatusOK, "1 warning")
	}
	warned()

	f.get(admin, form).want(http.StatusOK, "Set secret").lacks("Delete")
	saved := f.post(admin, form, url.Values{"value": {"quince"}}).want(http.StatusSeeOther)
	f.get(admin, saved.location).want(http.StatusOK, "Saved.", name).lacks("quince")
	f.get(admin, form).want(http.StatusOK, "Set by admin", "Replace the value").lacks("quince")
	f.get(viewer, "changes").want(http.StatusOK, name).lacks("quince")
	f.get(admin, "auth-profiles/acme/crm-service").lacks(warning)
	f.get(admin, "toolsets?view=toolsets").lacks("1 warning")
	f.get(outsider, "secrets").want(http.StatusOK, "No secret yet")

	f.submit(admin, form, url.Values{"do": {"delete"}, "value": {"medlar"}}).
		want(http.StatusOK, "This may break calls that work now", "crm-service", "will fail, as in support").lacks("medlar")
	f.post(admin, form, url.Values{"do": {"delete"}}).want(http.StatusSeeOther)
	f.post(admin, form, url.Values{"do": {"delete"}}).want(http.StatusNotFound)
	warned()
}

func TestARefusedSecretIsNotShownAgain(t *testing.T) {
	f := newFixture(t, storingSecrets)
	typed := url.Values{"name": {"erp-token"}, "value": {"quince"}}
	f.post(admin, "secrets/new", typed).want(http.StatusSeeOther)
	f.post(admin, "secrets/new", typed).want(http.StatusConflict, "erp-token").lacks("quince")
	f.post(admin, "secrets/new", url.Values{"name": {"Medlar=="}, "value": {"quince"}}).want(http.StatusUnprocessableEntity).lacks("quince", "Medlar")

	f = newFixture(t, func(o *mcpgov.Options) { o.Cipher = nil })
	f.get(admin, "secrets/new").want(http.StatusOK, "has no cipher")
	f.post(admin, "secrets/new", typed).want(http.StatusUnprocessableEntity, "has no cipher").lacks("quince")
}

func TestOnlyAdminsReachSecrets(t *testing.T) {
	f := newFixture(t, storingSecrets)
	for _, w := range []who{viewer, publisher, security, outsider} {
		f.get(w, "secrets?tenant=acme").want(http.StatusForbidden)
		f.get(w, "secrets/acme/erp-token").want(http.StatusForbidden)
		f.post(w, "secrets/acme/erp-token", url.Values{"value": {"quince"}}).want(http.StatusForbidden)
	}
}
