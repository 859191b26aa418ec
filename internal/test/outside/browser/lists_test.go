package browser_test

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/registry/access"
)

// rows returns the text of each element that is visible.
func (b *tab) rows(selector string) []string {
	b.t.Helper()
	return eval[[]string](b, "[...document.querySelectorAll("+quoted(selector)+")].filter(e => e.checkVisibility()).map(e => e.innerText)")
}

// chooseAndLoad is choose for a select that submits its form.
func (b *tab) chooseAndLoad(selector, value string) {
	b.t.Helper()
	eval[bool](b, "window.left = true")
	b.choose(selector, value)
	b.until("!window.left")
}

func TestSecurityWorksThroughLongListsOfSeveralTenantsWithoutLosingItsPlace(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	var retired []string
	for i := range 14 {
		retired = append(retired, fmt.Sprintf("old%02d", i))
	}
	for _, tenant := range []string{"acme", "globex"} {
		admin := s.furnish(tenant, "https://crm.example", append(retired, "support")...)
		for _, name := range retired {
			require.NoError(t, admin.Toolsets().Delete(ctx, name, 0))
		}
	}
	inState := func(state oversight.State) int {
		tools, _, err := s.Oversight(overseer(), access.All).Tools(ctx, oversight.Query{State: state})
		require.NoError(t, err)
		return len(tools)
	}
	b := s.browse(overseer())

	const change = ".history > details > summary"
	b.open("changes?kind=toolset")
	first := b.rows(change)
	b.follow(labelled("Next page"))
	second, place := b.rows(change), b.path()
	assert.Len(t, second, 2*(15+14)-len(first))
	assert.NotSubset(t, first, second[:1])
	b.click(change)
	b.follow(labelled("To just after it"))
	b.follow(".crumb")
	assert.Equal(t, place, b.path())
	b.chooseAndLoad("#tenant-filter", "globex")
	assert.Equal(t, "changes?kind=toolset&tenant=globex", b.path())

	b.open("oversight")
	b.chooseAndLoad("[name=state]", "orphan")
	b.follow(labelled("Next page"))
	require.Len(t, b.rows("tbody tr"), 2*2*14-50)
	b.click("tbody tr:nth-child(1) [name=orphan]")
	b.click("tbody tr:nth-child(3) [name=orphan]")
	b.screenshot("oversight-orphans")
	b.follow(labelled("Clear ticked"))
	b.see("The rows are cleared")
	b.follow("tbody a")
	b.follow(labelled("Clear"))
	assert.Len(t, b.rows("tbody tr"), 3, "it is still the second page of the orphans")
	b.follow(labelled("Clear all orphans…"))
	b.screenshot("oversight-clear-all")
	b.follow(labelled("Clear 53 rows"))
	assert.Zero(t, inState(oversight.Orphan))

	b.open("oversight?search=getCustomer")
	b.follow(labelled("Take offline"))
	b.see("Online in globex")
	b.fill("[name=reason]", "It returns too much")
	b.click("[name=elsewhere][value=globex]")
	b.follow(labelled("Take offline"))
	b.see("Offline in globex")
	assert.Equal(t, 2, inState(oversight.Offline))
	b.follow(".crumb")
	assert.Equal(t, "oversight?search=getCustomer", b.path())

	const search, name = "[data-filter=rows]", "tbody th a"
	b.open("toolsets")
	b.fill(search, "edit")
	assert.Empty(t, b.rows(name), "every row has a button of that name")
	b.fill(search, "globex")
	b.follow(name)
	b.back()
	assert.Len(t, b.rows(name), 1)
	b.follow(name)
	b.follow(".crumb")
	assert.Equal(t, "globex", b.value(search))
	assert.Len(t, b.rows(name), 1)

	b.open("targets/new")
	b.fill("#new-tenant", "Acme Corp"+kb.Enter)
	b.see("is not a valid name")
	assert.Equal(t, "Acme Corp", b.value("#new-tenant"))
	b.screenshot("tenant-refused")
}
