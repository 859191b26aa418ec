package browser_test

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// byName selects a control of the editor.
func byName(name string) string { return fmt.Sprintf("#editor [name=%q]", name) }

// inRow selects within an endpoint's row.
func inRow(mapping, key, selector string) string {
	return fmt.Sprintf(`[id="row-endpoint-%s/%s"] %s`, mapping, key, selector)
}

// settle waits until the editor shows the server's answer to the last edit.
func (b *tab) settle() { b.t.Helper(); b.wait("#editor:not([aria-busy])") }

// act clicks in the editor, and waits for the outcome.
func (b *tab) act(selector string) { b.t.Helper(); b.settle(); b.click(selector); b.settle() }

// pick adds a mapping or a client with the mouse.
func (b *tab) pick(kind, name string) {
	b.t.Helper()
	b.act("#add-" + kind)
	b.act(fmt.Sprintf(`[id="add-%s/%s"]`, kind, name))
}

func (s *site) toolset(name string) toolset.Toolset {
	s.t.Helper()
	stored, err := s.AsAdmin().Toolsets().Get(s.t.Context(), name)
	require.NoError(s.t, err)
	return stored
}

// editSupport opens the editor on a toolset with both endpoints of crm.
func editSupport(t *testing.T) (*site, *tab) {
	t.Helper()
	s := newSite(t)
	s.publishCRM("crm")
	s.PublishToolset(t, toolset.Toolset{Name: "support"}, "crm")
	b := s.browse(as(access.Admin))
	b.open("toolsets/acme/support/edit")
	return s, b
}

func TestPickersWorkFromTheKeyboardAndLockTheTenant(t *testing.T) {
	s := newSite(t)
	for _, name := range []string{"billing", "crm-east", "crm-west"} {
		s.publishCRM(name)
	}
	operator := as(access.Admin)
	operator.Tenant = access.All
	b := s.browse(operator)
	b.open("toolsets/new")
	b.screenshot("editor-new")
	b.choose(byName("tenant"), rig.Tenant)
	b.settle()

	b.fill("#add-mapping", "crm")
	assert.False(t, b.shows(`[id="add-mapping/billing"]`))
	b.screenshot("editor-picker")
	b.press(kb.ArrowDown + kb.Enter)
	b.until(`document.activeElement.id === "mapping-crm-west"`)
	assert.True(t, b.shows(byName("tenant")+"[readonly]"))

	b.click("#add-mapping")
	assert.True(t, b.shows(`[id="add-mapping/billing"]`))
	assert.False(t, b.shows(`[id="add-mapping/crm-west"]`))
	b.press(kb.Escape)
	assert.False(t, b.shows("[role=listbox]"))

	b.pick("mapping", "billing")
	b.act(inRow("billing", "getCustomer", "input"))
	b.act(`[aria-label="Remove crm-west"]`)
	assert.True(t, b.shows(inRow("billing", "getCustomer", ":checked")))
	assert.Equal(t, "billing", b.value(byName("mappings[billing].target")))
	b.act(`[aria-label="Remove billing"]`)
	assert.True(t, b.shows("select[name=tenant]"))
}

func TestAChoiceStaysWhenOthersAreAddedBeforeIt(t *testing.T) {
	s, b := editSupport(t)
	create := func(name string) {
		_, err := s.AsAdmin().Policies().Create(t.Context(), access.Policy{Name: name})
		require.NoError(t, err)
		b.fill(byName("title"), name)
		b.until(fmt.Sprintf(`document.querySelector("#editor option[value=%s]")`, name))
		b.settle()
	}
	create("leads")
	create("staff")
	policy := byName("mappings[crm].policy")
	for _, name := range []string{"staff", "leads"} {
		b.choose(policy, name)
		b.settle()
	}
	create("everyone")
	assert.Equal(t, "leads", b.value(policy))
}

func TestAnEndpointOpensOnlyByItsExpanderAndShowsItsEffectiveMode(t *testing.T) {
	s, b := editSupport(t)
	row := func(selector string) string { return inRow("crm", "getCustomer", selector) }
	b.act(row("input"))
	b.see("1 of 2 endpoints included")
	b.act(row("input"))
	assert.False(t, b.shows(".overrides"))

	b.act(byName("discovery") + "[value=structure]")
	assert.Equal(t, "Data Structure Only", b.text(row("[data-mode]")))
	b.act(row(".expander"))
	mode := byName("mappings[crm].overrides.getCustomer.discovery")
	b.choose(mode, "lazy")
	b.fill(byName("mappings[crm].overrides.getCustomer.name"), "find")
	b.see("support-find")
	assert.Equal(t, "Lazy", b.text(row("[data-mode]")))
	assert.Contains(t, b.text(row(".overrides")), discovery.Lazy.Guidance())
	b.screenshot("editor-overrides")

	b.act(row(`[value^="reset-mode "]`))
	assert.Equal(t, "Data Structure Only", b.text(row("[data-mode]")))
	assert.Empty(t, b.value(mode))
	b.act(row(".expander"))
	b.confirm("#save")
	assert.Equal(t, map[string]toolset.Override{"getCustomer": {Name: "find"}}, s.toolset("support").Mappings[0].Overrides)
}

func TestThePreviewAndTheChecksFollowTheTyping(t *testing.T) {
	s, b := editSupport(t)
	b.fill(byName("prompt"), "Be <b>kind")
	b.settle()
	b.press("</b>.") // The answer has left the caret where it was.
	b.act(byName("clients[assistant].useClientPrompt"))
	b.act(byName("clients[assistant].customPrompt.enabled"))
	b.fill(byName("clients[assistant].customPrompt.text"), "No refunds.")
	b.settle()
	assert.Equal(t, "Be <b>kind</b>.\n\n"+rig.ClientPrompt+"\n\nNo refunds.", b.text(".preview pre"))

	header := byName("correlation.header")
	b.fill(header, "X Trace")
	b.wait(header + "[aria-invalid]")
	b.act("#save")
	b.see("Nothing was changed")
	assert.Equal(t, "X Trace", b.value(header))
	b.screenshot("editor-refused")

	b.fill(header, "X-Trace")
	b.settle()
	assert.False(t, b.shows("[aria-invalid], #problems .banner"))
	b.follow("#save")
	assert.Equal(t, "X-Trace", s.toolset("support").Correlation.Header)
	assert.Equal(t, "No refunds.", s.toolset("support").Clients[0].CustomPrompt.Text)
}

func TestWhatWasTypedOutlivesALostSessionAndSomeoneElsesSave(t *testing.T) {
	s, b := editSupport(t)
	b.fill(byName("title"), "Mine")
	b.settle()
	sessions := map[any]any{}
	s.actors.Range(func(session, actor any) bool { sessions[session] = actor; return true })
	s.actors.Clear()
	b.act("#save")
	b.see("You are not signed in. What you typed is still here.")

	for session, actor := range sessions {
		s.actors.Store(session, actor)
	}
	s.PublishToolset(t, toolset.Toolset{Name: "support", Title: "Theirs"}, "crm")
	b.act("#save")
	b.see("Someone else has saved")
	b.follow(labelled("Replace it with mine"))
	assert.Equal(t, "Mine", s.toolset("support").Title)
}

func TestWarningsFollowTheDraftAndTheViewIsRemembered(t *testing.T) {
	s, b := editSupport(t)
	s.publishCRM("billing")
	s.publishCRM("legacy")
	b.open("toolsets/new?mapping=crm")
	b.fill(byName("name"), "sales")
	b.fill(byName("title"), "Sales assistant")
	b.act(inRow("crm", "getCustomer", "input"))
	assert.False(t, b.shows("h1 .warning-icon"))
	b.pick("client", rig.Client)
	assert.True(t, b.shows("h1 .warning-icon"))
	assert.Contains(t, b.text("#warnings"), `Toolset "support" also exposes`)
	b.pick("mapping", "billing")
	b.act(inRow("billing", "listCustomers", "input"))
	b.follow("#save")

	_, err := s.AsAdmin().Mappings().Put(t.Context(), mapping.Mapping{
		Name: "billing", Endpoints: map[string]mapping.Rules{"listCustomers": {Name: "getCustomer"}, "getCustomer": {Name: "getPayer"}},
	})
	require.NoError(t, err)
	b.open("toolsets/acme/sales")
	b.screenshot("toolset-details")
	b.follow(labelled("Edit"))
	b.screenshot("editor-warnings")
	assert.Contains(t, b.text(inRow("billing", "listCustomers", ".badge.warn")), "Duplicate name")
	b.act(inRow("crm", "getCustomer", "input"))
	assert.False(t, b.shows(".endpoint-row .badge.warn"))

	b.open("toolsets")
	b.screenshot("toolsets")
	b.follow(labelled("Mappings"))
	b.follow(labelled("Tools Management"))
	assert.True(t, b.shows(`[data-mapping=billing] .warning-icon`))
	b.screenshot("toolsets-by-mapping")
}

func TestTheEditorHandlesAllOfKubernetes(t *testing.T) {
	description := rig.Corpus(t, "openapi/kubernetes-all-2.0.json")
	s := newSite(t)
	s.publish("cluster", string(description), "{}")
	b := s.browse(as(access.Admin))
	b.open("toolsets/new?mapping=cluster")
	b.fill(byName("name"), "k8s")
	b.act(labelled("Include all shown"))
	b.see("738 of 738 endpoints included")

	const shown = `document.querySelectorAll("#endpoints-cluster > [data-item]:not([hidden])").length`
	b.fill("[data-filter=endpoints-cluster]", "delete namespaced")
	matching := eval[int](b, shown)
	require.Positive(t, matching)
	b.act(labelled("Exclude all shown"))
	assert.Equal(t, matching, eval[int](b, shown), "the filter outlives the answer")

	b.fill("[data-filter=endpoints-cluster]", "pod log")
	b.act(inRow("cluster", "readCoreV1NamespacedPodLog", ".expander"))
	b.fill(byName("mappings[cluster].overrides.readCoreV1NamespacedPodLog.name"), "logs")
	b.settle()
	b.screenshot("editor-kubernetes")
	b.follow("#save")
	b.fill("[name=tools-search]", "k8s-logs")
	b.follow("#tools button")
	b.see("k8s-logs")
	assert.Len(t, s.toolset("k8s").Mappings[0].Include, 738-matching)
}
