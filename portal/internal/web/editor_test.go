package web_test

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/prompt"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

const (
	supportEditor  = "toolsets/acme/support/edit"
	duplicateBadge = `<span class="badge warn">Duplicate name</span>`
)

// An editorPage is the editor as a browser holds it.
type editorPage struct {
	reply
	f      *fixture
	who    who
	path   string
	values url.Values
}

func (f *fixture) edit(w who, path string) *editorPage {
	r := f.get(w, path).want(http.StatusOK)
	path, _, _ = strings.Cut(path, "?")
	return &editorPage{reply: r, f: f, who: w, path: path, values: formValues(f.t, r.content())}
}

// set gives a control its values. With none, it is unticked.
func (p *editorPage) set(name string, values ...string) *editorPage {
	p.values[name] = values
	return p
}

// do posts the form. With no action, that checks the draft.
func (p *editorPage) do(actions ...string) *editorPage {
	p.reply = p.f.post(p.who, p.path, p.set("do", actions...).values)
	p.values = formValues(p.t, p.content())
	return p
}

// formValues returns what a browser would send for the controls of a page.
func formValues(t *testing.T, page string) url.Values {
	t.Helper()
	root, err := html.Parse(strings.NewReader(page))
	require.NoError(t, err)
	attribute := func(n *html.Node, key string) (string, bool) {
		if i := slices.IndexFunc(n.Attr, func(a html.Attribute) bool { return a.Key == key }); i >= 0 {
			return n.Attr[i].Val, true
		}
		return "", false
	}
	values := url.Values{}
	for n := range root.Descendants() {
		name, named := attribute(n, "name")
		value, _ := attribute(n, "value")
		kind, _ := attribute(n, "type")
		_, checked := attribute(n, "checked")
		switch {
		case !named || n.Data == "button":
		case n.Data == "textarea":
			values.Add(name, strings.ReplaceAll(cmp.Or(n.FirstChild, &html.Node{}).Data, "\n", "\r\n"))
		case n.Data == "select":
			for option := range n.ChildNodes() {
				if _, selected := attribute(option, "selected"); selected || option == n.FirstChild {
					value, _ = attribute(option, "value")
				}
			}
			values.Add(name, value)
		case kind != "checkbox" && kind != "radio":
			values.Add(name, value)
		case checked:
			values.Add(name, cmp.Or(value, "on"))
		}
	}
	return values
}

func TestEverySettingOfAToolsetCanBeMadeInTheEditor(t *testing.T) {
	f := newFixture(t)
	p := f.edit(admin, "toolsets/new").do("add-mapping crm", "add-client helpdesk", "open crm refund")
	for name, value := range map[string]string{
		"name": " sales ", "title": markup, "status": "inactive", "prompt": "One\r\n" + markup, "discovery": "structure", "outputSchema": "on",
		"payloadLog.enabled": "on", "payloadLog.maxBytes": "2048",
		"correlation.strategy": "both", "correlation.header": "X-A", "correlation.secondaryHeader": "X-B",
		"mappings[crm].auth": "crm-service", "mappings[crm].policy": "agents", "mappings[crm].include": "refund",
		"mappings[crm].overrides.refund.name": "repay", "mappings[crm].overrides.refund.title": "Repay", "mappings[crm].overrides.refund.description": markup,
		"mappings[crm].overrides.refund.keywords": "money back,, repay ", "mappings[crm].overrides.refund.discovery": "lazy", "mappings[crm].overrides.refund.payloadLog": "false",
		"mappings[crm].overrides.refund.policy": "agents", "mappings[crm].overrides.refund.auth": "crm-service",
		"clients[helpdesk].useClientPrompt": "on", "clients[helpdesk].customPrompt.enabled": "on", "clients[helpdesk].customPrompt.mode": "override", "clients[helpdesk].customPrompt.text": markup,
	} {
		require.True(t, p.has(`name="`+name+`"`), "the form has no control %s", name)
		p.set(name, value)
	}
	assert.Equal(t, "toolsets/acme/sales?done=saved", p.do().do("close crm refund").do("save").location)

	got := must(f.admin("acme").Toolsets().Get(t.Context(), "sales"))
	assert.Equal(t, toolset.Toolset{
		Name: "sales", Title: markup, Status: toolset.Inactive, Prompt: "One\n" + markup, Discovery: discovery.Structure, OutputSchema: true,
		ResultLimit: 20_000,
		PayloadLog:  payloadlog.Config{Enabled: true, MaxBytes: 2048},
		Correlation: correlation.Policy{Strategy: correlation.Both, Header: "X-A", SecondaryHeader: "X-B"},
		Mappings: []toolset.Binding{{
			Mapping: "crm", Target: "crm", Auth: "crm-service", Policy: "agents", Include: []string{"refund"},
			Overrides: map[string]toolset.Override{"refund": {
				Name: "repay", Title: "Repay", Description: markup, Discovery: discovery.Lazy, PayloadLog: new(false), Policy: new("agents"), Auth: new("crm-service"),
				Keywords: "money back, repay",
			}},
		}},
		Clients: []toolset.Assignment{{Client: "helpdesk", UseClientPrompt: true, CustomPrompt: prompt.Custom{Mode: prompt.Override, Text: markup}}},
		Version: got.Version,
	}, got)
	assert.True(t, f.edit(admin, "toolsets/acme/sales").has("Keywords: money back, repay"))
}

func TestAReselectedEndpointShowsTheRulesThatItKept(t *testing.T) {
	const policy = "mappings[crm].overrides.getCustomer.policy"
	f := newFixture(t)
	f.changeSupport(func(t *toolset.Toolset) {
		t.Mappings[0].Overrides = map[string]toolset.Override{"getCustomer": {Policy: new("agents")}}
	})
	f.changeSupport(func(t *toolset.Toolset) { t.Mappings[0].Include = []string{"listCustomers"} })

	p := f.edit(admin, supportEditor)
	assert.False(t, p.has("Customised"))
	assert.True(t, p.set("mappings[crm].include", "getCustomer").do().has("Customised"))
	assert.Equal(t, "agents", p.do("open crm getCustomer").values.Get(policy))

	assert.Empty(t, p.set(policy, "").do().values.Get(policy))
	require.NotEmpty(t, p.do("save").location)
	assert.Empty(t, f.support().Mappings[0].Overrides)
}

func TestSavingAnUntouchedEditorChangesNothing(t *testing.T) {
	for name, change := range map[string]func(*toolset.Toolset){
		"defaults": func(*toolset.Toolset) {},
		"defaults spelt out": func(t *toolset.Toolset) {
			t.Discovery, t.Correlation = discovery.Full, correlation.Policy{}.Effective()
			t.Clients[0].CustomPrompt = prompt.Custom{Mode: prompt.Append, Text: "\nMore.\n"}
		},
		"an empty override of the prompt": func(t *toolset.Toolset) { t.Clients[0].CustomPrompt.Mode = prompt.Override },
		"a custom prompt that is off": func(t *toolset.Toolset) {
			t.Clients[0].CustomPrompt = prompt.Custom{Text: "Kept.", Enabled: new(false)}
		},
		"overrides, also of an excluded endpoint": func(t *toolset.Toolset) {
			t.PayloadLog.MaxBytes = 1000
			t.Mappings[0].Overrides = map[string]toolset.Override{
				"getCustomer": {Title: " Find ", PayloadLog: new(false), Policy: new("agents")},
				"refund":      {Name: "repay", Discovery: discovery.Lazy},
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.changeSupport(change)
			before := f.support()
			f.edit(admin, supportEditor).do("save").want(http.StatusSeeOther)
			f.edit(admin, supportEditor).do("open crm getCustomer", "open crm refund").do("save").want(http.StatusSeeOther)
			assert.Equal(t, before, f.support())
		})
	}
}

func TestAnIncludedEndpointThatTheMappingLostStaysUntilItIsUnticked(t *testing.T) {
	f := newFixture(t)
	api := must(openapi.Import([]byte(strings.Replace(crmDescription, "listCustomers", "search", 1))))
	must(f.admin("acme").Republish(t.Context(), "crm", api))
	p := f.edit(admin, supportEditor)
	p.want(http.StatusOK, `<span class="badge warn">Missing endpoint</span>`, "1 tool from 1 mapping")
	assert.ElementsMatch(t, []string{"getCustomer", "listCustomers"}, p.values["mappings[crm].include"])
	p.set("mappings[crm].include", "getCustomer").do().lacks("Missing endpoint")
}

func TestTheTenantIsChosenFirstAndLockedWhileThereIsAMapping(t *testing.T) {
	f := newFixture(t)
	f.edit(admin, "toolsets/new").lacks(`name="tenant"`)

	p := f.edit(operator, "toolsets/new")
	p.want(http.StatusOK, "Choose a tenant first").lacks("add-mapping crm")
	p.set("name", "sales").do("save").want(http.StatusUnprocessableEntity, "choose the tenant")
	p.set("tenant", "acme").do("add-mapping crm", "add-client helpdesk").want(http.StatusOK, "readonly")
	assert.Equal(t, "acme", p.set("tenant", "globex").do().values.Get("tenant"))

	p.do("remove-mapping crm").lacks("readonly")
	p.set("tenant", "globex").do().want(http.StatusOK, "add-client helpdesk").lacks("remove-client")
	assert.Equal(t, "toolsets/globex/sales?done=saved", p.do("add-mapping crm").do("save").location)
}

func TestPickersOfferOnlyWhatIsNotAdded(t *testing.T) {
	f := newFixture(t)
	f.publishBilling(nil)
	p := f.edit(admin, supportEditor)
	p.want(http.StatusOK, "add-mapping billing").lacks("add-mapping crm", "add-client helpdesk")
	p.do("add-mapping billing", "add-mapping billing", "remove-mapping crm", "remove-client helpdesk").
		want(http.StatusOK, "add-mapping crm", "add-client helpdesk").lacks("add-mapping billing", "mappings[1]")
	p.do("remove-mapping billing").do("save").want(http.StatusUnprocessableEntity, "needs at least one mapping")
}

func TestADraftIsCheckedWithoutBeingSaved(t *testing.T) {
	f := newFixture(t)
	p := f.edit(admin, "toolsets/new").do("add-mapping crm", "add-client helpdesk")
	p.set("mappings[crm].include", "refund").do().want(http.StatusOK).lacks(warningIcon, "aria-invalid", "badge bad")
	p.set("mappings[crm].include", "getCustomer").do().want(http.StatusOK, warningIcon, `Toolset "support" also exposes`)
	p.set("correlation.header", "not a header").do().want(http.StatusOK, `"not a header"`, "aria-invalid")
	p.set("name", "support").do().want(http.StatusOK, "already exists", "2 problems")
	f.get(admin, "toolsets").want(http.StatusOK, "1 toolset<")

	p.set("name", "sales").set("correlation.header", "").do("save").want(http.StatusSeeOther) // An overlap is only advice.
}

func TestARefusedSaveKeepsWhatWasTyped(t *testing.T) {
	for _, c := range []struct {
		who          who
		field, value string
		status       int
		says         string
	}{
		{admin, "correlation.header", "X:Y", http.StatusUnprocessableEntity, "header"},
		{admin, "payloadLog.maxBytes", "512 KB", http.StatusUnprocessableEntity, "not a number of bytes"},
		{admin, "mappings[crm].overrides.getCustomer.name", "a b", http.StatusUnprocessableEntity, `"a b"`},
		{admin, "name", "sales", http.StatusConflict, "already exists"},
		{publisher, "name", "theirs", http.StatusForbidden, "forbidden"},
	} {
		t.Run(c.field+" "+c.value, func(t *testing.T) {
			f := newFixture(t)
			f.addSales("refund")
			before := f.support()
			p := f.edit(c.who, supportEditor).do("open crm getCustomer").set("prompt", markup).set(c.field, c.value)
			p.do("save").want(c.status, "Nothing was changed", c.says, "aria-invalid")
			assert.Equal(t, []string{markup, c.value}, []string{p.values.Get("prompt"), p.values.Get(c.field)})
			assert.Equal(t, before, f.support())
		})
	}
}

func TestAStaleDraftIsKeptAndReplacesANewerVersionOnlyOnRequest(t *testing.T) {
	f := newFixture(t)
	p := f.edit(admin, supportEditor).set("title", "Mine")
	f.changeSupport(func(t *toolset.Toolset) { t.Title = "Theirs" })
	for range 2 {
		p.do("save").want(http.StatusPreconditionFailed, "Someone else has saved")
	}
	assert.Equal(t, "Theirs", f.support().Title)

	_, offer, _ := strings.Cut(p.body, `value="save-over`)
	version, _, _ := strings.Cut(offer, `"`)
	p.do("save-over" + version).want(http.StatusSeeOther)
	assert.Equal(t, "Mine", f.support().Title)
}

func TestCollidingEndpointsAreBadgedUntilOneIsUnticked(t *testing.T) {
	t.Run("after a republish", func(t *testing.T) {
		f := newFixture(t)
		f.collide()
		p := f.edit(admin, supportEditor)
		p.want(http.StatusOK, warningIcon, `The tool name "support-getCustomer" belongs to`)
		assert.Equal(t, 2, strings.Count(p.body, duplicateBadge))
		p.set("mappings[crm].include", "listCustomers").do().lacks(warningIcon, "Duplicate name")
	})
	t.Run("in a draft", func(t *testing.T) {
		f := newFixture(t)
		f.bindBilling()
		p := f.edit(admin, supportEditor).set("mappings[billing].include", "getCustomer")
		p.do("save").want(http.StatusUnprocessableEntity, `mapping "crm"`, `mapping "billing"`, "would both be the tool")
		assert.Equal(t, 2, strings.Count(p.body, duplicateBadge))
	})
}

func TestOverridesAreResetInOneActionThatKeepsAnEndpointsOwnPolicy(t *testing.T) {
	own := toolset.Override{Discovery: discovery.Lazy, Policy: new("agents")}
	policyAlone := toolset.Override{Policy: own.Policy}
	for action, want := range map[string]map[string]toolset.Override{
		"reset-mode crm getCustomer": {"getCustomer": policyAlone, "listCustomers": own},
		"reset-modes":                {"getCustomer": policyAlone, "listCustomers": policyAlone},
		"reset crm getCustomer":      {"getCustomer": policyAlone, "listCustomers": own},
	} {
		t.Run(action, func(t *testing.T) {
			f := newFixture(t)
			f.changeSupport(func(t *toolset.Toolset) {
				t.Mappings[0].Overrides = map[string]toolset.Override{"getCustomer": own, "listCustomers": own}
			})
			f.edit(admin, supportEditor).do("open crm getCustomer").do(action).do("save").want(http.StatusSeeOther)
			assert.Equal(t, want, f.support().Mappings[0].Overrides)
		})
	}
}

func TestTheEditorGivesGuidanceOnEveryDiscoveryMode(t *testing.T) {
	p := newFixture(t).edit(admin, supportEditor)
	for _, mode := range discovery.Modes() {
		p.want(http.StatusOK, `name="discovery" value="`+string(mode)+`"`, mode.Guidance())
	}
}

func TestThePreviewIsThePromptThatTheClientWouldGet(t *testing.T) {
	f := newFixture(t)
	must(f.admin("acme").Clients().Put(t.Context(), clientapp.Client{Name: "helpdesk", Prompt: "Client."}))
	p := f.edit(admin, supportEditor).set("prompt", "Toolset.").set("clients[helpdesk].customPrompt.text", "Custom.").set("clients[helpdesk].customPrompt.enabled", "on")
	p.do().want(http.StatusOK, "<pre>Toolset.\n\nCustom.</pre>")
	p.set("clients[helpdesk].useClientPrompt", "on").do().want(http.StatusOK, "<pre>Toolset.\n\nClient.\n\nCustom.</pre>")
	p.set("clients[helpdesk].customPrompt.mode", "override").do().want(http.StatusOK, "<pre>Custom.</pre>")
	p.set("clients[helpdesk].customPrompt.enabled").do().want(http.StatusOK, "<pre>Toolset.\n\nClient.</pre>")
	assert.Equal(t, "Custom.", p.values.Get("clients[helpdesk].customPrompt.text"))
}

func TestAnEndpointWhoseKeyHasSpacesAndSlashesCanBeOverridden(t *testing.T) {
	f := newFixture(t)
	const key = "GET /customers/{cust_no}"
	api := must(openapi.Import([]byte(strings.Replace(crmDescription, "operationId: getCustomer", "", 1))))
	must(f.admin("acme").Mappings().Put(t.Context(), mapping.Mapping{Name: "crm", API: api}))
	p := f.edit(admin, supportEditor).set("mappings[crm].include", key).do("open crm " + key)
	p.set("mappings[crm].overrides."+key+".name", "find").do("save").want(http.StatusSeeOther)
	f.get(admin, "toolsets/acme/support").want(http.StatusOK, "support-find")
}

func TestAFormThatIsNotTheEditorsIsRefused(t *testing.T) {
	f := newFixture(t)
	before := f.support()
	f.post(admin, supportEditor, url.Values{"do": {"save"}, "name": {"support"}}).want(http.StatusBadRequest, "no draft")
	f.edit(admin, supportEditor).do("explode").want(http.StatusBadRequest, "no action")
	f.edit(admin, supportEditor).set("mappings[crm].include", make([]string, 10_001)...).do("save").want(http.StatusBadRequest, "cannot be read")
	assert.Equal(t, before, f.support())
}
