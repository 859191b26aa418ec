package web

import (
	"cmp"
	"crypto/rand"
	"errors"
	"maps"
	"net/http"
	"slices"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// An editor is a draft of a toolset, and all that its page shows.
//
// The server keeps nothing between requests. The form holds the draft; each edit
// posts it, with any actions, and gets the page back as it should now look.
// editor.js merges that into the page on screen. So whatever is derived from a
// draft needs only a place in the templates to stay up to date.
type editor struct {
	form
	toolsetWords

	Draft  toolset.Toolset
	Tenant string
	// Saved is the name that the toolset is stored under, or "" for a new one.
	Saved string
	// NamedAt is the form's [namedAtField], and DraftID its [draftIDField].
	NamedAt, DraftID string
	// Created is set if the draft has just been found to be stored, by a save whose answer was lost.
	Created bool
	// typed is the text of per-tool settings as it was submitted, and unreadable
	// that which is no value. Both are by the name of the control.
	typed      map[string]string
	unreadable map[string]unreadable
	// open holds the endpoints whose overrides are on the form.
	open map[toolset.EndpointRef]bool
	// seen holds the endpoints whose own rules the submitted page showed: those ticked or open.
	seen map[toolset.EndpointRef]bool
	// Tried is set once a save has been refused.
	Tried bool

	Warnings []toolset.Warning
	// Costs is nil while there is nothing to count.
	Costs *tokenCosts
	// Trim is set on the first page of a draft that leaves out tools without calls.
	Trim *mcpgov.Trim
	// Newer is set if someone has saved since the draft was opened.
	Newer *conflict
	// Renamed says which of the draft's mappings and clients have just taken their new names.
	Renamed []string
	// Focus is the ID of the element that the last action leads to.
	Focus string

	// ClientWindow and MappingWindow are the parts of the draft that have controls.
	ClientWindow, MappingWindow window

	// Tenants are offered only to an actor of all.
	Tenants                     choices
	AllTenants, IsAdmin         bool
	Targets, Profiles, Policies choices
	MappingPicker, ClientPicker editorPicker
	Book                        policyBook
	Name                        control
	// accessFilter is nil if everything is offered.
	accessFilter *accessFilter
	// mappings are the draft's, and clients those in view, by name.
	mappings map[string]mapping.Mapping
	clients  map[string]clientapp.Client
	// tags are those of the mappings in view.
	tags map[string][]mapping.Tag
}

// newEditor returns an empty editor, if the actor has a use for one.
func (v *visit) newEditor() (*editor, error) {
	e := &editor{
		Tenant: v.tenant(), Saved: v.r.PathValue("name"), Book: v.policyBook(), NamedAt: v.field(namedAtField),
		AllTenants: v.actor.Tenant == access.All, IsAdmin: v.has(access.Admin), typed: map[string]string{}, unreadable: map[string]unreadable{},
		open: map[toolset.EndpointRef]bool{}, seen: map[toolset.EndpointRef]bool{},
	}
	if e.Saved != "" {
		return e, txn.RequireManages(v.actor, e.Tenant, txn.Toolset, e.Saved)
	}
	return e, v.actor.Require(access.Publisher, cmp.Or(e.Tenant, v.actor.Tenant))
}

func (v *visit) openEditor() error {
	e, err := v.newEditor()
	if err != nil {
		return err
	}
	e.openWindows(v)
	if e.Saved != "" {
		if e.Draft, err = e.admin(v).Toolsets().Get(v.ctx(), e.Saved); err != nil {
			return err
		}
		e.Warnings, e.Draft.Warnings = e.Draft.Warnings, nil
		if err := e.leaveOut(v); err != nil {
			return err
		}
	} else {
		e.DraftID = rand.Text()
		if err := e.chooseOnlyTenant(v); err != nil {
			return err
		}
		if _, holds := txn.Of(e.admin(v)).Store.(store.State); holds {
			e.Draft.ResultLimit = toolset.SuggestedResultLimit
		}
		if err := e.addMapping(v, v.field("mapping")); err != nil {
			return err
		}
	}
	e.Focus = ""
	return e.render(v)
}

// chooseOnlyTenant spares an actor of all tenants the choice among one.
func (e *editor) chooseOnlyTenant(v *visit) error {
	if e.Tenant != "" {
		return nil
	}
	tenants, err := v.tenantChoices()
	if len(tenants.Names) == 1 {
		e.Tenant = tenants.Names[0]
	}
	return err
}

// submitEditor carries out the form's actions, and then saves or checks the draft.
func (v *visit) submitEditor() error {
	e, err := v.newEditor()
	if err != nil {
		return err
	}
	if err := e.read(v); err != nil {
		return err
	}
	if err := e.followCreation(v); err != nil {
		return err
	}
	e.openWindows(v)
	save, err := e.act(v, v.r.PostForm["do"])
	if err != nil {
		return err
	}
	if err := e.recallRules(v); err != nil {
		return err
	}
	e.checkForm()
	if !save {
		e.check(v)
		return e.render(v)
	}
	e.Tried, e.Focus = true, "problems"
	refused := e.Problems.Err()
	if refused == nil {
		refused = v.saveOrTry(&e.form, e.Tenant, saving(v, (*toolset.Admin).Toolsets, e.Draft))
	}
	if e.Trial != nil {
		e.Focus = "trial"
		e.check(v)
		return e.render(v)
	}
	if refused == nil {
		e.noteCreation(v)
		return v.done(link("toolsets", e.Tenant, e.Draft.Name), saved)
	}
	e.check(v)
	f := v.refused(refused)
	if e.status = f.status; len(e.Problems) == 0 && len(e.Renamed) == 0 {
		e.Problems = e.byName(f.Problems)
	}
	return e.render(v)
}

// Version returns the one that the draft was opened at.
func (e *editor) Version() int64 { return e.Draft.Version }

func (e *editor) admin(v *visit) *toolset.Admin { return v.Gateway.Admin(v.actor, e.Tenant) }

func (e *editor) render(v *visit) error {
	e.fillWindows()
	if err := e.load(v); err != nil {
		return err
	}
	if e.status != 0 {
		e.openFaulty()
	}
	e.countTokens(v)
	title := "New toolset"
	if e.Saved != "" {
		title = "Edit " + e.Saved
	}
	return v.render(page{Template: "editor", Title: title, Script: "editor.js", Status: e.status, Unknown: e.Draft.Unknown}, e)
}

// hasTenant reports whether a tenant is chosen. Its name may also be half typed.
func (e *editor) hasTenant() bool { return names.Slug(e.Tenant) == nil }

// checkForm adds the problems of the form that its draft cannot hold.
func (e *editor) checkForm() {
	if e.Tenant == "" {
		e.Problems.Addf("tenant", "choose the tenant that the toolset belongs to")
	} else {
		e.Problems.Add("tenant", names.Slug(e.Tenant))
	}
	for _, name := range slices.Sorted(maps.Keys(e.unreadable)) {
		e.Problems.Addf(name, "%s", e.unreadable[name].Problem)
	}
}

// check adds the warnings and problems that saving the draft would give.
func (e *editor) check(v *visit) {
	err := e.Draft.Validate()
	if e.hasTenant() {
		e.Warnings, err = e.admin(v).Check(v.ctx(), e.Saved, e.Draft)
		if found, invalid := errors.AsType[problem.List](err); invalid && e.followRenames(v, e.byName(found)) {
			e.Warnings, err = e.admin(v).Check(v.ctx(), e.Saved, e.Draft)
		}
	}
	if err != nil {
		f := v.refused(err)
		if f.status != http.StatusUnprocessableEntity {
			e.explain(v, err, &f.Problems[0])
			f.Problems.Add("", e.Draft.Validate()) // The service did not get that far.
		}
		e.Problems = append(e.Problems, e.byName(f.Problems)...)
	}
	if !e.Tried {
		e.Problems = slices.DeleteFunc(e.Problems, e.unfinished)
	}
}

// explain places a refusal that is not about one of the draft's fields.
func (e *editor) explain(v *visit, err error, p *problem.Problem) {
	switch {
	case errors.Is(err, problem.ErrExists), errors.Is(err, problem.ErrForbidden):
		p.Path = "name"
	case errors.Is(err, problem.ErrStale):
		e.Newer = e.newerVersion(v)
	}
}

// unfinished reports whether a problem is only that its field has not been reached.
func (e *editor) unfinished(p problem.Problem) bool {
	for _, b := range e.Draft.Mappings {
		at := bindingAt(b.Mapping)
		if b.Target == "" && (p.Path == at+".target" || p.Path == at+".auth") || e.Draft.Name == "" && p.Path == at+".include" {
			return true
		}
	}
	return p.Path == "tenant" && e.Tenant == "" || p.Path == "mappings" || p.Path == "name" && e.Draft.Name == ""
}
