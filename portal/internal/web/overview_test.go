package web_test

import (
	"crypto/rand"
	"html"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/portal/internal/web"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

const day = 24 * time.Hour

// A past is a fixture whose tenants have had calls. Acme also has the toolset "sales", with the tool refund.
type past struct {
	*fixture
	store *memory.Store
}

func newPast(t *testing.T) *past {
	st := memory.New()
	p := &past{newFixture(t, func(o *mcpgov.Options) { o.Store = st }), st}
	must(p.admin("acme").Toolsets().Put(t.Context(), toolset.Toolset{
		Name:     "sales",
		Mappings: []toolset.Binding{{Mapping: "crm", Target: "crm", Include: []string{"refund"}}},
		Clients:  []toolset.Assignment{{Client: "helpdesk"}},
	}))
	p.called("acme", "support-listCustomers", 2*time.Hour, "ok", "ok", "failed")
	p.called("acme", "support-listCustomers", 3*day, "ok", "throttled", "pending")
	p.called("acme", "sales-refund", 10*day, "denied", "denied", "quarantined", "ok")
	p.called("acme", "support-getCustomer", 40*day, "ok")
	p.called("globex", "support-getCustomer", 3*day, "ok", "ok", "ok", "ok", "invalid")
	return p
}

// called adds a record for each outcome. They are copies of a real one, from a gateway that keeps it elsewhere.
func (p *past) called(tenant, tool string, ago time.Duration, outcomes ...payloadlog.Outcome) {
	ctx, elsewhere := p.t.Context(), memory.New()
	other := must(mcpgov.New(mcpgov.Options{Store: p.store, Audit: elsewhere}))
	must(other.Call(ctx, access.Caller{Tenant: tenant, Client: "helpdesk"}, mcpgov.Request{Tool: tool, Arguments: []byte(`[]`)}))
	require.NoError(p.t, other.Close(ctx))
	records, _, err := elsewhere.Query(ctx, payloadlog.Query{Tenant: tenant})
	require.NoError(p.t, err)
	r := records[0]
	r.Time = r.Time.Add(-ago)
	for _, r.Outcome = range outcomes {
		r.ExecutionID = rand.Text()
		require.NoError(p.t, p.store.Append(ctx, []payloadlog.Record{r}))
	}
}

var (
	// figurePattern finds a link to the audit log that is a number, or a bar whose tooltip ends in one.
	figurePattern = regexp.MustCompile(`<a href="(audit\?[^"]+)"[^>]*>(?:<title>[^<]*: )?(\d+)`)
	recordPattern = regexp.MustCompile(`<a href="audit/`)
	rowPattern    = regexp.MustCompile(`<th scope="row"[^>]*>(?:<a [^>]*>)?([\w() -]*[\w)])`)
	tilePattern   = regexp.MustCompile(`<dt>([^<]+)</dt><dd>(?:<[^>]+>)?(\d+)`)
)

// tiles returns the overview's figures by their titles.
func (r reply) tiles() map[string]string {
	tiles := map[string]string{}
	for _, match := range tilePattern.FindAllStringSubmatch(r.body, -1) {
		tiles[match[1]] = match[2]
	}
	return tiles
}

// rowNames returns the headings of the rows that follow a text.
func (r reply) rowNames(after string) (names []string) {
	_, rest, _ := strings.Cut(r.content(), after)
	table, _, _ := strings.Cut(rest, "</table>")
	for _, match := range rowPattern.FindAllStringSubmatch(table, -1) {
		names = append(names, match[1])
	}
	return names
}

func TestEachFigureAndBarLeadsToAsManyRecords(t *testing.T) {
	p := newPast(t)
	_, secret, err := p.admin("acme").Keys("helpdesk").Create(t.Context(), clientapp.Key{Name: markup})
	require.NoError(t, err)
	caller := must(p.gateway.Authenticate(t.Context(), "acme", secret))
	must(p.gateway.Call(t.Context(), caller, mcpgov.Request{Tool: "support-listCustomers"}))
	_, err = p.gateway.Call(t.Context(), caller, mcpgov.Request{Tool: markup})
	require.ErrorIs(t, err, mcpgov.ErrUnknownTool)

	for _, w := range []who{operator, publisher} {
		records := map[string]int{}
		for _, path := range []string{
			"overview", "overview?period=24h&tenant=acme", "toolsets/acme/support",
			"usage?period=90d", "usage?by=toolset", "usage?by=client&toolset=support", "usage?by=key&client=helpdesk",
		} {
			figures := figurePattern.FindAllStringSubmatch(p.get(w, path).want(http.StatusOK).body, -1)
			require.NotEmpty(t, figures, path)
			for _, figure := range figures {
				link := html.UnescapeString(figure[1])
				if _, followed := records[link]; !followed {
					records[link] = len(recordPattern.FindAllString(p.get(w, link).want(http.StatusOK).body, -1))
				}
				assert.Equal(t, figure[2], strconv.Itoa(records[link]), "%s of %s, as %s", link, path, w)
			}
		}
	}
}

func TestTheOverviewCountsWhatEachActorMayRead(t *testing.T) {
	p := newPast(t)
	overseer := p.gateway.Oversight(operator.actor(), "acme")
	tools, _, err := overseer.Tools(t.Context(), oversight.Query{Search: "sales-refund"})
	require.NoError(t, err)
	require.NoError(t, overseer.SetOffline(t.Context(), tools[0].ID, "It pays twice."))

	assert.Equal(t, map[string]string{"Calls": "15", "Failures": "6", "Held for approval": "1", "Quarantines": "1"}, p.get(operator, "overview").tiles())
	assert.Equal(t, map[string]string{"Calls": "5", "Failures": "1", "Held for approval": "0", "Quarantines": "0"}, p.get(operator, "overview?tenant=globex").tiles())
	assert.Equal(t, map[string]string{"Calls": "10", "Failures": "5", "Held for approval": "1", "Quarantined calls": "1"}, p.get(admin, "overview").tiles())
	assert.Equal(t, map[string]string{"Calls": "6", "Failures": "2", "Held for approval": "1", "Quarantined calls": "0"},
		p.get(publisher, "overview").lacks("sales", "globex").tiles())
	p.get(security, "overview").want(http.StatusOK, "overview#quarantines", "It pays twice.", "oversight?tenant=acme&search="+tools[0].ID)
	p.get(admin, "overview").lacks("It pays twice.")
	assert.Equal(t, []string{"support-listCustomers", "support-getCustomer", "sales-refund"}, p.get(operator, "overview").rowNames("Busiest tools"))

	for _, path := range []string{"overview?tenant=acme", "usage?tenant=acme"} {
		tryEveryone(t, func(f *fixture, w who) reply { return f.get(w, path) }, publisher, admin, security)
	}
	assert.Equal(t, "overview", p.get(security, "").location)
	assert.Equal(t, "toolsets", p.get(viewer, "").location)
	p.get(viewer, "toolsets").lacks(`href="overview"`, `href="usage"`)
}

func TestTheOverviewCountsWaitingApprovalsForAnApprover(t *testing.T) {
	f := newFixture(t)
	must(f.admin("acme").Policies().Put(t.Context(), access.Policy{Name: "held", Approval: &access.Approval{}}))
	support := must(f.admin("acme").Toolsets().Get(t.Context(), "support"))
	support.Mappings[0].Policy = "held"
	must(f.admin("acme").Toolsets().Put(t.Context(), support))
	for _, subject := range []string{"ada", "ada", "bob"} { // The repeat waits on the same request.
		must(f.gateway.Call(t.Context(), access.Caller{Tenant: "acme", Client: "helpdesk", Subject: subject}, mcpgov.Request{Tool: "support-listCustomers"}))
	}
	page := httptest.NewRecorder()
	web.New(web.Options{Gateway: f.gateway, Actor: func(*http.Request) (access.Actor, error) {
		return access.Actor{Name: "lead", Tenant: "acme", Roles: []access.Role{access.Admin, access.Approver}}, nil
	}}).ServeHTTP(page, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/overview", nil))
	assert.Contains(t, page.Body.String(), `<dt>Waiting approvals</dt><dd><a href="approvals">2</a>`)
}

func TestTheOverviewCoversTheChosenPeriod(t *testing.T) {
	p := newPast(t)
	for query, want := range map[string]struct {
		calls string
		steps int
	}{"period=24h": {"3", 24}, "period=7d": {"6", 7}, "period=nonsense": {"10", 30}, "period=90d": {"11", 90}} {
		page := p.get(security, "overview?"+query).want(http.StatusOK)
		assert.Equal(t, want.calls, page.tiles()["Calls"], query)
		assert.Len(t, page.rowNames("Show the numbers"), want.steps, query)
	}
	at := func(ago time.Duration) string { return time.Now().UTC().Add(-ago).Format("2006-01-02T15:04") }
	assert.Equal(t, "5", p.get(security, "overview?since="+at(50*day)+"&until="+at(5*day)).want(http.StatusOK).tiles()["Calls"])
	p.get(security, "overview?since="+at(30*day)+"&until="+at(20*day)).want(http.StatusOK, "No calls in this period")
	p.get(security, "overview?since="+at(day)+"&until="+at(2*day)).want(http.StatusUnprocessableEntity, "Must be before until")
	p.get(security, "usage?since=yesterday").want(http.StatusUnprocessableEntity, "Must be a date")
}

func TestTheOverviewSaysWhyItHasNoCharts(t *testing.T) {
	newFixture(t).get(admin, "overview").want(http.StatusOK, "No calls yet")

	f := newFixture(t, func(o *mcpgov.Options) { o.Audit = struct{ payloadlog.Store }{memory.New()} })
	assert.Equal(t, map[string]string{"Quarantines": "0"}, f.get(security, "overview").want(http.StatusOK, "payloadlog.OrderedStore").tiles())
	f.get(admin, "toolsets/acme/support").want(http.StatusOK).lacks("Unused tools")
	f.get(admin, "clients/acme/helpdesk").want(http.StatusOK)
}

func TestTheUsagePageSortsAcrossTenantsAndListsTheUnusedToo(t *testing.T) {
	p := newPast(t)
	const list, get, refund = "support-listCustomers", "support-getCustomer", "sales-refund"
	assert.Equal(t, []string{list, get, refund, get, list}, p.get(operator, "usage").rowNames("<table"))
	assert.Equal(t, []string{refund, list, get}, p.get(admin, "usage?sort=failures").want(http.StatusOK, "40 days ago").rowNames("<table"))
	assert.Equal(t, []string{get, list}, p.get(publisher, "usage?sort=name").rowNames("<table"))
	p.get(admin, "usage?by=colour").want(http.StatusUnprocessableEntity)
}

func TestTheUsagePageHasPages(t *testing.T) {
	f := newFixture(t)
	for i := range 50 {
		must(f.admin("acme").Clients().Put(t.Context(), clientapp.Client{Name: "app" + strconv.Itoa(i)}))
	}
	second := f.get(admin, "usage?by=client&period=7d").want(http.StatusOK).lacks("helpdesk").nextPage()
	assert.Equal(t, []string{"helpdesk"}, f.get(admin, second).rowNames("<table"))
	second = f.get(operator, "usage?by=client").want(http.StatusOK).lacks("helpdesk").nextPage()
	assert.Equal(t, []string{"helpdesk", "helpdesk"}, f.get(operator, second).rowNames("<table"))
	f.get(operator, "usage?after=-1").want(http.StatusUnprocessableEntity, "not a cursor")
}

func TestAToolsetsPageMarksItsUnusedToolsAndOffersADraftWithoutThem(t *testing.T) {
	p := newPast(t)
	const draft = "toolsets/acme/support/edit?without=unused"
	stored := func() toolset.Toolset { return must(p.admin("acme").Toolsets().Get(t.Context(), "support")) }
	tokens := must(p.gateway.Costs(t.Context(), admin.actor(), "acme", stored())).Tools[0].Tokens

	p.get(publisher, "toolsets/acme/support").want(http.StatusOK, "1 tool unused for 30 days", "≈ "+strconv.Itoa(tokens)+" tokens</strong> on every request", draft,
		`<code>support-getCustomer</code> <span class="badge warn">Unused</span>`)
	p.get(security, "toolsets/acme/support").want(http.StatusOK, "1 tool unused").lacks(draft)
	p.get(viewer, "toolsets/acme/support").want(http.StatusOK).lacks("Unused", "days ago", "audit?")
	p.get(publisher, "toolsets/acme/sales").want(http.StatusOK).lacks("Unused", "days ago", "audit?")
	p.get(outsider, "toolsets/globex/support").want(http.StatusOK, "too early", "without=uncalled").lacks("unused for 30 days")

	form := formValues(t, p.get(publisher, draft).want(http.StatusOK, "This draft leaves out 1 tool").body)
	assert.Len(t, stored().Mappings[0].Include, 2, "opening it saves nothing")
	form.Set("do", "save")
	p.post(publisher, "toolsets/acme/support/edit", form).want(http.StatusSeeOther)
	assert.Equal(t, []string{"listCustomers"}, stored().Mappings[0].Include)
	p.get(publisher, "toolsets/acme/support").want(http.StatusOK, "Every tool was called")
}

func TestADraftFromAStalePageKeepsAToolThatWasCalledSince(t *testing.T) {
	p := newPast(t)
	p.called("acme", "support-getCustomer", 0, "ok")
	page := p.get(publisher, "toolsets/acme/support/edit?without=unused").want(http.StatusOK, "leaves nothing out")
	assert.ElementsMatch(t, []string{"getCustomer", "listCustomers"}, formValues(t, page.body)["mappings[crm].include"])
}

func TestAClientsPageSaysWhenEachKeyWasLastUsed(t *testing.T) {
	f := newFixture(t)
	_, secret, err := f.admin("acme").Keys("helpdesk").Create(t.Context(), clientapp.Key{Name: "production"})
	require.NoError(t, err)
	f.get(admin, "clients/acme/helpdesk").want(http.StatusOK, "No call known")
	must(f.gateway.Call(t.Context(), must(f.gateway.Authenticate(t.Context(), "acme", secret)), mcpgov.Request{Tool: "support-listCustomers"}))
	f.get(admin, "clients/acme/helpdesk").want(http.StatusOK, "<time ").lacks("No call known")
}
