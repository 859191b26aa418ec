package web_test

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"

	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// filledIn returns what a browser would send for the page's last form, with the
// changes, which are pairs of a control's name and its new value.
func (r reply) filledIn(changes ...string) url.Values {
	r.t.Helper()
	var values url.Values
	controls := map[string]bool{"do": true}
	for n := range must(html.Parse(strings.NewReader(r.body))).Descendants() {
		name, named := attributeOf(n, "name")
		value, valued := attributeOf(n, "value")
		kind, _ := attributeOf(n, "type")
		_, checked := attributeOf(n, "checked")
		if n.Type == html.ElementNode && n.Data == "form" {
			values = url.Values{}
		}
		controls[name] = true
		switch {
		case !named || values == nil || kind == "file" || kind == "checkbox" && !checked:
		case kind == "checkbox" && !valued:
			values.Add(name, "on")
		case kind == "hidden":
			values.Add(name, value)
		case n.Data == "input":
			values.Add(name, strings.ReplaceAll(value, "\n", ""))
		case n.Data == "textarea":
			values.Add(name, strings.ReplaceAll(cmp.Or(n.FirstChild, &html.Node{}).Data, "\n", "\r\n"))
		case n.Data == "select":
			for option := range n.ChildNodes() {
				value, valued := attributeOf(option, "value")
				if _, selected := attributeOf(option, "selected"); selected || valued && !values.Has(name) {
					values.Set(name, value)
				}
			}
		}
	}
	for i := 0; i < len(changes); i += 2 {
		require.True(r.t, controls[changes[i]], "the page has no control %q", changes[i])
		values.Set(changes[i], changes[i+1])
	}
	return values
}

// keeps checks that the page's last form holds what was submitted, under a new token.
func (r reply) keeps(submitted url.Values) {
	r.t.Helper()
	held := r.filledIn()
	assert.NotEqual(r.t, submitted.Get("once"), held.Get("once"))
	held["once"] = submitted["once"]
	assert.Equal(r.t, submitted, held)
}

func attributeOf(n *html.Node, name string) (string, bool) {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val, true
		}
	}
	return "", false
}

// change opens a page as an admin, and submits its form with the changes.
func (f *fixture) change(path string, changes ...string) reply {
	f.t.Helper()
	return f.changeAs(admin, path, changes...)
}

func (f *fixture) changeAs(w who, path string, changes ...string) reply {
	f.t.Helper()
	return f.post(w, path, f.get(admin, path).want(http.StatusOK).filledIn(changes...))
}

func TestAnyRoleReadsTheCatalogAndOnlyAdminsChangeIt(t *testing.T) {
	for section, c := range map[string]struct {
		stored string
		valid  []string
	}{
		"targets":       {"crm", []string{"url", "https://spare.example.com"}},
		"auth-profiles": {"crm-service", []string{"secret", "spare-token", "targets", "crm"}},
		"policies":      {"agents", nil},
		"mappings":      {"crm", []string{"text", crmDescription}},
	} {
		one, fresh := section+"/acme/"+c.stored, section+"/new?tenant=acme"
		create := append([]string{"name", "spare"}, c.valid...)
		try := func(name string, send func(*fixture, who) reply, allowed ...who) {
			t.Run(section+" "+name, func(t *testing.T) { tryEveryone(t, send, allowed...) })
		}
		try("list", func(f *fixture, w who) reply { return f.get(w, section+"?tenant=acme") }, everyRole...)
		try("read", func(f *fixture, w who) reply { return f.get(w, one) }, everyRole...)
		try("new", func(f *fixture, w who) reply { return f.get(w, fresh) }, admin)
		try("create", func(f *fixture, w who) reply { return f.changeAs(w, fresh, create...) }, admin)
		try("rename", func(f *fixture, w who) reply { return f.changeAs(w, one, "name", "renamed") }, admin)
		try("delete", func(f *fixture, w who) reply {
			f.change(fresh, create...).want(http.StatusSeeOther)
			return f.changeAs(w, section+"/acme/spare", "do", "delete")
		}, admin)

		t.Run(section+" offers a viewer nothing to press", func(t *testing.T) {
			f := newFixture(t)
			f.get(viewer, section).want(http.StatusOK, one).lacks(section+"/new", "globex")
			f.get(viewer, one).want(http.StatusOK, " disabled>").lacks("<button", "republish")
		})
		t.Run(section+" refuses a stale form and keeps what was typed", func(t *testing.T) {
			f := newFixture(t)
			opened := f.get(admin, one)
			f.change(one, "name", "moved").want(http.StatusSeeOther)
			moved := section + "/acme/moved"
			refused := f.post(admin, moved, opened.filledIn("name", "mine")).want(http.StatusPreconditionFailed, "You have saved this since")
			refused.keeps(opened.filledIn("name", "mine"))
			f.post(admin, moved, opened.filledIn("do", "delete")).want(http.StatusPreconditionFailed)
			f.post(admin, moved, opened.filledIn("version", "0")).want(http.StatusBadRequest)
		})
		t.Run(section+" does not create over a name in use", func(t *testing.T) {
			newFixture(t).change(fresh, append([]string{"name", c.stored}, c.valid...)...).want(http.StatusConflict, "already exists")
		})
		t.Run(section+" asks an actor of all tenants for one", func(t *testing.T) {
			f := newFixture(t)
			f.get(operator, section).want(http.StatusOK, one, section+"/globex/"+c.stored)
			f.get(operator, section+"/new").want(http.StatusOK, `<option value="globex">`)
			f.get(operator, section+"?tenant=initech").want(http.StatusOK, " yet</h2>", section+"/new?tenant=initech")
		})
	}
}

func TestDeletingWhatIsInUseNamesTheReferrer(t *testing.T) {
	f := newFixture(t)
	f.change("mappings/acme/crm", "requiredPolicy", "agents").want(http.StatusSeeOther)
	f.change("policies/acme/agents", "do", "delete").want(http.StatusConflict, `mapping "crm"`)
	f.change("auth-profiles/acme/crm-service", "do", "delete").want(http.StatusConflict, `toolset "support"`)
	f.change("mappings/acme/crm", "do", "delete").want(http.StatusConflict, `toolset "support"`)
}

func TestATargetIsCreatedRenamedAndDeleted(t *testing.T) {
	f := newFixture(t)
	targets := f.admin("acme").Targets()
	created := f.change("targets/new", "name", " erp ", "url", "https://erp.example.com/v2 ", "label", markup, "timeout", "1m30s").want(http.StatusSeeOther)
	f.get(admin, created.location).want(http.StatusOK, "Saved.", "https://erp.example.com/v2", "1m30s", markup)

	f.change("targets/acme/erp", "name", "ledger", "timeout", "").want(http.StatusSeeOther)
	got := must(targets.Get(t.Context(), "ledger"))
	assert.Equal(t, mapping.Target{Name: "ledger", URL: "https://erp.example.com/v2", Label: markup, Version: got.Version}, got)

	f.change("targets/acme/ledger", "do", "delete", "timeout", "whatever").want(http.StatusSeeOther)
	_, err := targets.Get(t.Context(), "ledger")
	assert.ErrorIs(t, err, problem.ErrNotFound)
}

func TestARefusedCatalogFormSaysWhyAndKeepsWhatWasTyped(t *testing.T) {
	for _, c := range []struct {
		path, reason string
		changes      []string
	}{
		{"targets/acme/crm", "write it with a unit", []string{"timeout", "30", "label", markup}},
		{"targets/new", "absolute http or https URL", []string{"name", markup, "url", "example.com"}},
		{"targets/acme/crm", `"problem">"many" is not a whole number`, []string{"maxConcurrent", "many"}},
		{"clients/acme/helpdesk/edit", ">Must be at least 1", []string{"rateLimit.per", "1m", "title", markup}},
		{"policies/acme/agents", "has no value", []string{"entry-name", "region", "groups", "a\r\n" + markup}},
		{"auth-profiles/new", "at least one target", []string{"name", "x", "type", "wsSecurity", "digest", "on", "username", markup}},
		{"auth-profiles/acme/crm-service", "needs a name", []string{"type", "soapHeaders", "entry-value", "a"}},
		{"mappings/acme/crm", "Publisher no. 1:", []string{"publishers", markup, "requiredPolicy", "agents"}},
		{"mappings/new", "Nothing was changed", []string{"name", "erp", "type", "wsdl", "text", "\r\n  " + markup}},
	} {
		t.Run(c.reason, func(t *testing.T) {
			f := newFixture(t)
			typed := f.get(admin, c.path).filledIn(c.changes...)
			refused := f.post(admin, c.path, typed).want(http.StatusUnprocessableEntity, c.reason)
			if typed.Get("entry-name")+typed.Get("entry-value") != "" { // A blank row follows those that are filled.
				typed.Add("entry-name", "")
				typed.Add("entry-value", "")
			}
			refused.keeps(typed)
		})
	}
}

func TestAnAuthProfileCanBecomeEveryType(t *testing.T) {
	everything := []string{
		"secret", "s", "username", "ann", "header", "X-Key", "tokenUrl", "https://login.example.com/token", "clientId", "c", "audience", "a",
		"scopes", "read\r\n\r\n write ", "digest", "on", "entry-name", "Login.word", "entry-value", "s", "publishers", "support, sales",
		"tls.certificate", "cert", "tls.key", "key", "tls.ca", "ca", "resource", " urn:crm", "headers-name", "X-Plan ", "headers-value", "plan",
		"authUrl", "https://login.example.com/authorize", "issuer", "https://login.example.com",
	}
	profiles := map[mapping.AuthType]mapping.AuthProfile{
		mapping.Bearer:        {Secret: "s"},
		mapping.Basic:         {Secret: "s", Username: "ann"},
		mapping.APIKey:        {Secret: "s", Header: "X-Key"},
		mapping.OAuth2:        {Secret: "s", TokenURL: "https://login.example.com/token", ClientID: "c", Audience: "a", Resource: "urn:crm", Scopes: []string{"read", "write"}},
		mapping.TokenExchange: {Secret: "s", TokenURL: "https://login.example.com/token", ClientID: "c", Audience: "a", Resource: "urn:crm", Scopes: []string{"read", "write"}},
		mapping.MutualTLS:     {},
		mapping.WSSecurity:    {Secret: "s", Username: "ann", Digest: true},
		mapping.SOAPHeaders:   {SOAPHeaders: map[string]string{"Login.word": "s"}},
		mapping.AuthorizationCode: {
			Secret: "s", AuthURL: "https://login.example.com/authorize", TokenURL: "https://login.example.com/token", Issuer: "https://login.example.com",
			ClientID: "c", Audience: "a", Resource: "urn:crm", Scopes: []string{"read", "write"},
		},
	}
	f := newFixture(t)
	const path = "auth-profiles/acme/crm-service"
	for _, kind := range append(mapping.AuthTypes(), mapping.Bearer) {
		if kind == mapping.Env { // It is for a target with a command: see the next test.
			continue
		}
		f.change(path, append([]string{"type", string(kind)}, everything...)...).want(http.StatusSeeOther)
		got, want := must(f.admin("acme").AuthProfiles().Get(t.Context(), "crm-service")), profiles[kind]
		want.Name, want.Type, want.Version, want.Headers = "crm-service", kind, got.Version, map[string]string{"X-Plan": "plan"}
		want.Targets, want.Publishers, want.TLS = []string{"crm"}, []string{"support", "sales"}, mapping.TLS{Certificate: "cert", Key: "key", CA: "ca"}
		assert.Equal(t, want, got)

		f.change(path).want(http.StatusSeeOther)
		assert.Equal(t, got, must(f.admin("acme").AuthProfiles().Get(t.Context(), "crm-service")), "saved untouched")
	}
}

func TestATargetCanNameACommandAndAProfileItsVariables(t *testing.T) {
	f := newFixture(t)
	f.get(admin, "targets/acme/crm").want(http.StatusOK, `value="files"`)
	f.get(viewer, "targets/acme/crm").want(http.StatusOK).lacks(`value="files"`)
	f.change("targets/new", "name", "files", "command", "other").want(http.StatusUnprocessableEntity)
	f.change("targets/new", "name", "files", "command", "files", "shared", "on").want(http.StatusSeeOther)
	target := must(f.admin("acme").Targets().Get(t.Context(), "files"))
	assert.Equal(t, mapping.Target{Name: "files", Command: "files", Shared: true, Version: target.Version}, target)

	f.change("auth-profiles/new", "name", "files", "type", "env", "env-name", "FILES_TOKEN", "env-value", "s", "targets", "files").want(http.StatusSeeOther)
	assert.Equal(t, map[string]string{"FILES_TOKEN": "s"}, must(f.admin("acme").AuthProfiles().Get(t.Context(), "files")).Env)
}

func TestAPolicyTakesOneValueOnEachLine(t *testing.T) {
	f := newFixture(t)
	f.change("policies/acme/agents", "roles", "", "groups", "CN=Help Desk,DC=acme\r\nops", "scopes", "read", "entry-name", " region", "entry-value", "eu\r\n uk\r\na=b").
		want(http.StatusSeeOther)
	got := must(f.admin("acme").Policies().Get(t.Context(), "agents"))
	assert.Equal(t, access.Policy{
		Name: "agents", Groups: []string{"CN=Help Desk,DC=acme", "ops"}, Scopes: []string{"read"},
		Claims: map[string]access.Values{"region": {"eu", "uk", "a=b"}}, Version: got.Version,
	}, got)
	f.get(viewer, "policies").want(http.StatusOK, "scope read; region = eu or uk")
}

func TestSavingLeavesAloneWhatAControlCannotHold(t *testing.T) {
	f := newFixture(t)
	a := f.admin("acme")
	policy := must(a.Policies().Put(t.Context(), access.Policy{Name: "odd", Roles: []string{"two\nlines", " padded "}, Claims: map[string]access.Values{"a=b": {"c\nd", " e"}}}))
	claims := access.Claims{Roles: policy.Roles, Custom: policy.Claims}
	f.issueKey(clientapp.Key{Claims: claims})
	f.change(helpdeskPage+"/keys/"+f.helpdeskKeys()[0].ID, "name", "odd").want(http.StatusSeeOther)
	assert.Equal(t, claims, f.helpdeskKeys()[0].Claims)
	target := must(a.Targets().Put(t.Context(), mapping.Target{Name: "odd", URL: "https://example.com", Label: " two\nlines", Timeout: mapping.Duration(1500 * time.Microsecond)}))
	f.change("policies/acme/odd").want(http.StatusSeeOther)
	f.change("targets/acme/odd").want(http.StatusSeeOther)
	assert.Equal(t, policy, must(a.Policies().Get(t.Context(), "odd")))
	assert.Equal(t, target, must(a.Targets().Get(t.Context(), "odd")))
}

func TestAFormTellsOnlyAReaderWhoDeletedItsObject(t *testing.T) {
	f := newFixture(t)
	const spare = "targets/acme/spare"
	f.change("targets/new?tenant=acme", "name", "spare", "url", "https://spare.example.com").want(http.StatusSeeOther)
	opened := f.get(admin, spare)
	f.change(spare, "do", "delete").want(http.StatusSeeOther)
	for _, w := range []who{approver, outsider} {
		f.post(w, spare, opened.filledIn()).want(http.StatusForbidden).lacks("admin deleted it")
	}
	f.post(admin, spare, opened.filledIn()).want(http.StatusNotFound, "admin deleted it")
}
