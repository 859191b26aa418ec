package web_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

// costs are those of support, after an edit that is not saved.
func (f *fixture) costs(edit func(*toolset.Toolset)) *mcpgov.Costs {
	t := f.support()
	edit(&t)
	return must(f.gateway.Costs(f.t.Context(), admin.actor(), "acme", t))
}

func TestTheEditorPricesEachChoiceBeforeItIsMade(t *testing.T) {
	f := newFixture(t)
	stored := f.costs(func(*toolset.Toolset) {})
	all := f.costs(func(t *toolset.Toolset) { t.Mappings[0].Include = []string{"getCustomer", "listCustomers", "refund"} })
	total := func(tokens int) string { return fmt.Sprintf(`>≈ %d tokens <span class="muted">(estimate)`, tokens) }

	p := f.edit(publisher, supportEditor)
	p.want(http.StatusOK, total(stored.Total.Tokens), discovery.Search.Guidance(), "<strong>Search</strong>")
	for _, mode := range discovery.Modes() {
		p.section("discovery").want(http.StatusOK, fmt.Sprintf("≈ %d tokens", stored.Total.Modes[mode]))
	}
	for _, tool := range all.Tools {
		p.want(http.StatusOK, fmt.Sprintf(`Lazy ≈ %d · Search 0">≈ %d tokens`, tool.Modes[discovery.Lazy], tool.Tokens))
	}
	p.set("mappings[crm].include", "getCustomer", "listCustomers", "refund").do().want(http.StatusOK, total(all.Total.Tokens))
	p.set("discovery", "search").do().want(http.StatusOK, total(all.Total.Modes[discovery.Search]))
	p.do("save").want(http.StatusSeeOther)
	assert.Equal(t, discovery.Search, f.support().Discovery)
}

func TestADraftThatCannotBeCountedStillShowsItsProblem(t *testing.T) {
	newFixture(t).edit(publisher, supportEditor).set("mappings[crm].auth", "gone").do().want(http.StatusOK, `"gone"`, "aria-invalid").lacks("total-cost")
}

// lengths counts ten tokens for each byte, so that its figures reach the thousands.
type lengths struct{}

func (lengths) Count(text []byte) int { return 10 * len(text) }
func (lengths) Name() string          { return "lengths" }

func TestTheDetailsSayHowTokensWereCounted(t *testing.T) {
	f := newFixture(t)
	costs := f.costs(func(*toolset.Toolset) {})
	page := f.get(viewer, "toolsets/acme/support")
	page.section("costs").want(http.StatusOK, ">Estimate<", fmt.Sprintf("All in Search</dt><dd>≈ %d<", costs.Total.Modes[discovery.Search]))
	page.section("tools").want(http.StatusOK, fmt.Sprintf("<summary>≈ %d<", costs.Tools[0].Tokens), fmt.Sprintf("Lazy ≈ %d<", costs.Tools[0].Modes[discovery.Lazy]))

	f = newFixture(t, func(o *mcpgov.Options) { o.Tokenizer = lengths{} })
	total := f.costs(func(*toolset.Toolset) {}).Total.Tokens
	for _, path := range []string{"toolsets/acme/support", supportEditor} {
		f.get(admin, path).want(http.StatusOK, "counted with lengths", fmt.Sprintf(">%d,%03d", total/1000, total%1000)).lacks("≈", "stimate")
	}
}

func TestSearchModeEndsTheWarningOfTooManyTools(t *testing.T) {
	f := newFixture(t)
	var description strings.Builder
	description.WriteString("openapi: 3.0.3\ninfo: {title: Wide, version: '1'}\npaths:\n")
	for i := range 128 {
		fmt.Fprintf(&description, "  /r%d: {get: {responses: {'200': {description: ok}}}}\n", i)
	}
	must(f.admin("acme").Mappings().Put(t.Context(), mapping.Mapping{Name: "wide", API: must(openapi.Import([]byte(description.String())))}))
	f.changeSupport(func(t *toolset.Toolset) {
		t.Mappings = append(t.Mappings, toolset.Binding{Mapping: "wide", Target: "crm", Include: []string{toolset.AllEndpoints}})
	})
	f.get(viewer, "toolsets/acme/support").want(http.StatusOK, "Too many tools.", "130 tools")
	p := f.edit(publisher, supportEditor)
	p.want(http.StatusOK, "Too many tools.")
	p.set("discovery", "search").do().lacks("Too many tools.")
}
