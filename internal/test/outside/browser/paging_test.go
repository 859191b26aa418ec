package browser_test

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// crowdedSite has the clients app00 to app79, and as many targets and toolsets. The
// toolset team00 has the first 30 clients.
func crowdedSite(t *testing.T) *site {
	t.Helper()
	s, ctx := newSite(t), t.Context()
	s.publishCRM("crm")
	require.NoError(t, s.AsAdmin().Atomically(ctx, func(a *toolset.Admin) error {
		var assigned []toolset.Assignment
		for i := 79; i >= 0; i-- {
			client, err := a.Clients().Put(ctx, clientapp.Client{Name: fmt.Sprintf("app%02d", i)})
			require.NoError(t, err)
			_, err = a.Targets().Put(ctx, mapping.Target{Name: fmt.Sprintf("host%02d", i), URL: "https://crm.example"})
			require.NoError(t, err)
			if i < 30 {
				assigned = append([]toolset.Assignment{{Client: client.Name}}, assigned...)
			}
			set := toolset.Toolset{Name: fmt.Sprintf("team%02d", i), Mappings: []toolset.Binding{{Mapping: "crm", Target: "crm", Include: []string{"getCustomer"}}}}
			if i == 0 {
				set.Clients = assigned
			}
			_, err = a.Toolsets().Put(ctx, set)
			require.NoError(t, err)
		}
		return nil
	}))
	return s
}

func TestTheEditorFindsAmongManyAndLosesNothingOutOfView(t *testing.T) {
	s := crowdedSite(t)
	b := s.browse(as(access.Admin))
	b.open("toolsets/acme/team00/edit")
	b.act(byName("clients[app00].customPrompt.enabled"))
	b.fill(byName("clients[app00].customPrompt.text"), "Typed just before turning.")
	// The answer to the typing may move the button at any moment, so the mouse could miss it.
	eval[bool](b, element("#clients-next")+".focus(), true")
	b.press(kb.Enter)
	b.see("11–20 of 30")
	b.act(`[aria-label="Remove app12"]`)

	b.fill("#clients-search", "app29"+kb.Enter)
	b.see("1–1 of 1")
	b.act(byName("clients[app29].useClientPrompt"))

	b.fill("#add-client", "app77"+kb.Enter) // Enter comes before the server has found it.
	b.until(`document.activeElement.id === "client-app77"`)
	assert.Empty(t, b.value("#clients-search"))
	b.fill("#add-client", "app6")
	b.wait(`[id="add-client/app69"]`)
	b.screenshot("editor-many")
	b.settle()
	b.press(kb.ArrowDown + kb.Enter)
	b.until(`document.activeElement.id === "client-app61"`)

	b.fill(byName("mappings[crm].target"), "host7")
	b.until(`document.querySelector("#suggestions [value=host79]") && !document.querySelector("#suggestions [value=host00]")`)
	b.press("9")
	b.confirm("#save")

	saved := s.toolset("team00")
	require.Len(t, saved.Clients, 31)
	assert.Equal(t, "Typed just before turning.", saved.Clients[0].CustomPrompt.Text)
	assert.Equal(t, []toolset.Assignment{{Client: "app29", UseClientPrompt: true}, {Client: "app77"}, {Client: "app61"}}, saved.Clients[28:])
	assert.Equal(t, "host79", saved.Mappings[0].Target)
}

func TestLongListsArePagedAndSearchedOnAPhone(t *testing.T) {
	s := crowdedSite(t)
	b := s.browse(as(access.Admin, access.Security))
	run(b, "narrow the window", chromedp.EmulateViewport(390, 800))
	b.open("toolsets")
	b.follow(labelled("Next page"))
	b.see("team25")
	second := b.path()
	b.fill("[name=search]", "79")
	b.follow(labelled("Search"))
	b.see("team79")
	eval[bool](b, "(history.back(), true)")
	b.see("team25")
	assert.Equal(t, second, b.path())

	for name, path := range map[string]string{
		"toolsets": second, "by-mapping": "toolsets?view=mappings&search=crm", "stale": "clients?after=acme/zzz", "toolset": "toolsets/acme/team00",
		"editor": "toolsets/acme/team00/edit", "profile": "auth-profiles/new", "view-as": "view-as?client=app00", "mapping": "mappings/acme/crm",
	} {
		b.open(path)
		b.screenshot("phone-" + name)
		assert.True(t, eval[bool](b, "document.documentElement.scrollWidth <= innerWidth"), "%s is wider than the screen", path)
	}
	b.open("view-as?client=app00")
	b.follow("#withheld [name=turn]")
	b.see("team79-getCustomer")
	assert.Equal(t, "app00", b.value("[name=client]"))
}
