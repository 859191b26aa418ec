package web

import (
	"cmp"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/shape/sets"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// pickerLength is the most choices that a picker lists.
const pickerLength = 20

// An editorPicker offers what has not been added yet. Its ID is its action's verb,
// and the name of its input.
type editorPicker struct {
	ID, Noun string
	Choices  []option
	// Searches is set if there are too many to list, so that the server finds them.
	// More is set if it has found more than Choices.
	Searches, More bool
	// Exhausted says why there is nothing to choose.
	Exhausted string
	// Create and Note are as in [choices].
	Create, Note string
}

// load reads what the page shows of the tenant: the draft's mappings, its clients
// that are in view, and what there is to choose from.
func (e *editor) load(v *visit) (err error) {
	e.MappingPicker = editorPicker{ID: "add-mapping", Noun: "mapping", Exhausted: "Choose a tenant first."}
	e.ClientPicker = editorPicker{ID: "add-client", Noun: "client application", Exhausted: "Choose a tenant first."}
	e.Name = e.nameControl(v)
	if e.AllTenants {
		if e.Tenants, err = v.tenantChoices(); err != nil {
			return err
		}
	}
	if !e.hasTenant() {
		return nil
	}
	var failed [11]error
	e.Targets, failed[0] = choicesOf(v, e.Tenant, (*toolset.Admin).Targets)
	e.Profiles, failed[1] = choicesOf(v, e.Tenant, (*toolset.Admin).AuthProfiles)
	e.Policies, failed[2] = choicesOf(v, e.Tenant, (*toolset.Admin).Policies)
	e.offerNew(v)
	return v.reading(e.Tenant, func(a *toolset.Admin) error {
		bound, assigned := e.mappingNames(), clientNames(e.Draft)
		e.mappings, failed[3] = existing(v, a.Mappings(), bound...)
		e.clients, failed[4] = existing(v, a.Clients(), within(e.ClientWindow, assigned)...)
		failed[5] = e.loadSieve(v, a)
		failed[6], failed[7] = e.narrow(v, a, txn.Target, &e.Targets), e.narrow(v, a, txn.AuthProfile, &e.Profiles)
		failed[8] = offer(v, &e.MappingPicker, a, (*toolset.Admin).Mappings, e.accessFilter, bound, func(m mapping.Mapping) string { return count(len(m.Published), "endpoint") })
		failed[9] = offer(v, &e.ClientPicker, a, (*toolset.Admin).Clients, nil, assigned, func(c clientapp.Client) string { return c.Title })
		failed[10] = e.loadTags(v, a)
		return cmp.Or(failed[:]...)
	})
}

// existing returns those of the named objects that exist, by name.
func existing[T any](v *visit, c toolset.Collection[T], names ...string) (map[string]T, error) {
	found := map[string]T{}
	for _, name := range names {
		object, err := c.Get(v.ctx(), name)
		if txn.Failed(err) {
			return nil, err
		}
		if err == nil {
			found[name] = object
		}
	}
	return found, nil
}

// offer fills a picker with those objects of a collection that pass the filter.
func offer[T any](v *visit, p *editorPicker, a *toolset.Admin, of func(*toolset.Admin) toolset.Collection[T], s *accessFilter, added []string, label func(T) string) error {
	kind := txn.Of(of(a)).Kind
	names, err := p.find(v, of(a).Names, sets.Of(added))
	if err != nil {
		return err
	}
	if s != nil && p.Searches && v.field(p.ID) == "" {
		if names, err = s.ownFirst(v, kind, of(a).Names, sets.Of(added)); err != nil {
			return err
		}
	}
	p.More = len(names) > pickerLength
	open, closed, err := s.split(v, a, kind, names[:min(len(names), pickerLength)])
	if err != nil {
		return err
	}
	objects, err := existing(v, of(a), open...)
	for _, name := range open {
		if object, found := objects[name]; found {
			p.Choices = append(p.Choices, option{name, label(object)})
		}
	}
	p.Note = s.note(closed)
	return err
}

// find returns the first names that are not added, and that match what is typed. A whole name that is typed comes first.
func (p *editorPicker) find(v *visit, find nameFinder, added map[string]bool) ([]string, error) {
	isAdded := func(name string) bool { return added[name] }
	q := toolset.Query{Limit: len(added) + pickerLength + 1}
	names, _, err := find(v.ctx(), q)
	p.Exhausted = either(len(names) == 0, "This tenant has no "+p.Noun+" yet.", "Every "+p.Noun+" is added.")
	names = slices.DeleteFunc(names, isAdded)
	if p.Searches = len(names) > pickerLength; err != nil || !p.Searches || v.field(p.ID) == "" {
		return names, err
	}
	q.Search, p.Exhausted = v.field(p.ID), "Nothing matches."
	names, _, err = find(v.ctx(), q)
	names = slices.DeleteFunc(names, func(name string) bool { return name == q.Search })
	return slices.DeleteFunc(slices.Insert(names, 0, q.Search), isAdded), err
}
