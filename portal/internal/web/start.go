package web

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/portal/internal/refusal"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A guide leads from an API's description to a first call. Each step saves an ordinary
// object, and all have one name, which is in the address. So the guide keeps nothing of its
// own: what is stored says how far it has come, on any replica and at any later time.
type guide struct {
	form
	Tenant, Name string
	// Step is the one on the screen.
	Step guideStep
	// Client is the one that the last steps are about. It is "" until the toolset has one.
	Client string

	// Mending is the tool whose failed test call has led to this step, which then leads back to it.
	Mending string

	// These have no Version until they are stored.
	Mapping mapping.Mapping
	Target  mapping.Target
	Profile mapping.AuthProfile
	Toolset toolset.Toolset
}

// A guideStep is a screen of the guide, and the last segment of its address.
type guideStep string

const (
	descriptionStep guideStep = "description"
	targetStep      guideStep = "target"
	credentialStep  guideStep = "credential"
	toolsStep       guideStep = "tools"
	clientStep      guideStep = "client"
	keyStep         guideStep = "key"
	testStep        guideStep = "test"
)

var errUnassigned = &refusal.Refusal{Status: http.StatusConflict, Message: "the toolset is no longer assigned to that client application"}

func guideSteps() []guideStep {
	return []guideStep{descriptionStep, targetStep, credentialStep, toolsStep, clientStep, keyStep, testStep}
}

func (s *site) routeStart() {
	s.handle("GET /start", (*visit).begin)
	s.handle("POST /start", (*visit).begin)
	s.handle("GET /start/{tenant}/{name}/{step}", adminsOnly((*visit).takeStep))
	s.handle("POST /start/{tenant}/{name}/{step}", adminsOnly((*visit).takeStep))
}

// firstPage sends an admin who has nothing to look at yet to the guide.
func (v *visit) firstPage() error {
	if !v.has(access.Admin) {
		return v.redirect(v.home())
	}
	tenants, err := v.tenants()
	if err != nil {
		return err
	}
	if len(tenants) == 1 {
		a, one := v.Gateway.Admin(v.actor, tenants[0]), toolset.Query{Limit: 1}
		toolsets, _, toolsetsErr := a.Toolsets().Names(v.ctx(), one)
		clients, _, clientsErr := a.Clients().Names(v.ctx(), one)
		if err := cmp.Or(toolsetsErr, clientsErr); err != nil {
			return err
		}
		if len(toolsets)+len(clients) == 0 {
			return v.redirect(tenantList("start", tenants[0]))
		}
	}
	return v.redirect(either(len(tenants) == 0, "start", v.home()))
}

// readGuide reads what has the name in a tenant.
func (v *visit) readGuide(tenant, name string) (*guide, error) {
	g, a := &guide{Tenant: tenant, Name: name}, v.Gateway.Admin(v.actor, tenant)
	err := cmp.Or(
		readIfStored(v, a.Mappings(), name, &g.Mapping), readIfStored(v, a.Targets(), name, &g.Target),
		readIfStored(v, a.AuthProfiles(), name, &g.Profile), readIfStored(v, a.Toolsets(), name, &g.Toolset),
	)
	for _, assigned := range g.Toolset.Clients {
		if g.Client == "" || assigned.Client == v.query.Get("client") {
			g.Client = assigned.Client
		}
	}
	return g, err
}

func readIfStored[T any](v *visit, c toolset.Collection[T], name string, into *T) error {
	stored, err := c.Get(v.ctx(), name)
	if txn.Failed(err) {
		return err
	} else if err == nil {
		*into = stored
	}
	return nil
}

func (v *visit) takeStep() error {
	g, err := v.readGuide(v.tenant(), v.r.PathValue("name"))
	if err != nil {
		return err
	}
	g.Step, g.Mending = guideStep(v.r.PathValue("step")), v.query.Get("mend")
	take := map[guideStep]func(*guide) error{
		descriptionStep: v.showDescription, targetStep: v.setTarget, credentialStep: v.setCredential, toolsStep: v.chooseTools,
		clientStep: v.assignClient, keyStep: v.issueKey, testStep: v.testCall,
	}[g.Step]
	switch {
	case take == nil:
		return fmt.Errorf("this page: %w", problem.ErrNotFound)
	case g.Toolset.Version != 0 && g.binding() == nil:
		return fmt.Errorf("the toolset %q %w, and does not join the mapping and the target of that name; change it in its editor", g.Name, problem.ErrExists)
	case g.reached(g.Step):
		return take(g)
	case v.submitted():
		return &refusal.Refusal{Status: http.StatusConflict, Message: "what an earlier step saved has been renamed or deleted since, so nothing was done"}
	}
	return v.redirect(g.Link(g.next()))
}

// binding returns the toolset's, or nil. Changing it changes g.Toolset.
func (g *guide) binding() *toolset.Binding {
	for i, b := range g.Toolset.Mappings {
		if b.Mapping == g.Name && b.Target == g.Name {
			return &g.Toolset.Mappings[i]
		}
	}
	return nil
}

// next returns the first step that those after it need, and that has saved nothing yet.
func (g *guide) next() guideStep {
	switch {
	case g.Target.Version == 0:
		return targetStep
	case g.Toolset.Version == 0:
		return toolsStep
	case g.Client == "":
		return clientStep
	}
	return testStep
}

func (g *guide) reached(s guideStep) bool {
	return slices.Index(guideSteps(), s) <= slices.Index(guideSteps(), g.next())
}

// Link returns the address of a step.
func (g *guide) Link(s guideStep) string {
	address := link("start", g.Tenant, g.Name, string(s))
	if g.Client != "" {
		return withParameter(address, "client", g.Client)
	}
	return address
}

// Action returns the address of the step's own form.
func (g *guide) Action() string {
	if g.Mending != "" {
		return withParameter(g.Link(g.Step), "mend", g.Mending)
	}
	return g.Link(g.Step)
}

// After returns the address that the step leads to.
func (g *guide) After() string {
	if g.Mending != "" {
		return withParameter(g.Link(testStep), "tool", g.Mending)
	}
	return g.Link(guideSteps()[slices.Index(guideSteps(), g.Step)+1])
}

// Resume returns the address at which to go on.
func (g *guide) Resume() string {
	if g.next() == toolsStep && g.Profile.Version == 0 {
		return g.Link(credentialStep)
	}
	return g.Link(g.next())
}

// A stepTab is a step as the guide's heading shows it. One that cannot be taken yet has no link.
type stepTab struct {
	Title, Link   string
	Current, Done bool
}

// Tabs returns every step.
func (g *guide) Tabs() (tabs []stepTab) {
	at := slices.Index(guideSteps(), g.Step)
	for i, s := range guideSteps() {
		tab := stepTab{Title: sentence(string(s)), Current: i == at, Done: i < at}
		if g.Name != "" && g.reached(s) {
			tab.Link = g.Link(s)
		}
		tabs = append(tabs, tab)
	}
	return tabs
}

// renderStep is given a struct that embeds the guide.
func (v *visit) renderStep(g *guide, script string, data any) error {
	return v.render(page{Template: "start-" + string(g.Step), Title: "Add an API: " + string(g.Step), Script: script, Status: g.status}, data)
}

// saveStep is [visit.save], unless err is set.
func (v *visit) saveStep(g *guide, err error, change func(*toolset.Admin) error) bool {
	if err != nil {
		g.form = v.refused(err)
		return false
	}
	return v.save(&g.form, g.Tenant, change)
}

// unchangedSinceOpened refuses a form that showed another version than the stored one. The
// page that says so has that version, so submitting again replaces it.
func (v *visit) unchangedSinceOpened(stored int64) error {
	if v.field("version") == strconv.FormatInt(stored, 10) {
		return nil
	}
	return &refusal.Refusal{Status: http.StatusConflict, Message: "this step has been saved since the page was opened. " +
		"The change history shows by whom; to replace that with what is below, submit it again"}
}

// putting returns the change that creates an object without a version, and replaces one that has.
func putting[T any](v *visit, of func(*toolset.Admin) toolset.Collection[T], object *T) func(*toolset.Admin) error {
	return func(a *toolset.Admin) (err error) {
		if name, version := txn.Of(of(a)).Identity(object); *version == 0 {
			_, err = of(a).Create(v.ctx(), *object)
		} else {
			_, err = of(a).Update(v.ctx(), *name, *object)
		}
		return err
	}
}

// withNames returns the settings that have one of the names.
func withNames(settings []setting, names string) []setting {
	return slices.DeleteFunc(settings, func(s setting) bool { return !slices.Contains(strings.Fields(names), s.Name) })
}
