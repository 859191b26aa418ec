package web

import (
	"cmp"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// pickerLength is the most choices that a picker lists.
const pickerLength = 20

// An editorPicker offers what has not been added yet. Its ID is its action's verb,
// and the name of its input.
type editorPicker struct {
	ID, Label string
	Choices   []option
	// Searches is set if there are too many to list, so that the server finds them.
	// More is set if it has found more than Choices.
	Searches, More bool
	// Exhausted says why there is nothing to choose.
	Exhausted string
}

// load reads what the page shows of the tenant: the draft's mappings, its clients
// that are in view, and what there is to choose from.
func (e *editor) load(v *visit) (err error) {
	e.MappingPicker = editorPicker{ID: "add-mapping", Label: "Add a mapping", Exhausted: "Choose a tenant first."}
	e.ClientPicker = editorPicker{ID: "add-client", Label: "Add a client application", Exhausted: "Choose a tenant first."}
	if e.AllTenants {
		if e.Tenants, err = v.tenantChoices(); err != nil {
			return err
		}
	}
	if !e.hasTenant() {
		return nil
	}
	var failed [8]error
	e.Targets, failed[0] = choicesOf(v, e.Tenant, (*toolset.Admin).Targets)
	e.Profiles, failed[1] = choicesOf(v, e.Tenant, (*toolset.Admin).AuthProfiles)
	e.Policies, failed[2] = choicesOf(v, e.Tenant, (*toolset.Admin).Policies)
	return v.reading(e.Tenant, func(a *toolset.Admin) error {
		bound, assigned := e.mappingNames(), clientNames(e.Draft)
		e.mappings, failed[3] = existing(v, a.Mappings(), bound...)
		e.clients, failed[4] = existing(v, a.Clients(), within(e.ClientWindow, assigned)...)
		failed[5] = offer(v, &e.MappingPicker, "mapping", a.Mappings(), bound, func(m mapping.Mapping) string { return count(len(m.Published), "endpoint") })
		failed[6] = offer(v, &e.ClientPicker, "client application", a.Clients(), assigned, func(c clientapp.Client) string { return c.Title })
		failed[7] = e.loadTags(v, a)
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

// offer fills a picker from a collection. An object whose whole name was typed comes first.
func offer[T any](v *visit, p *editorPicker, noun string, c toolset.Collection[T], added []string, label func(T) string) error {
	slices.Sort(added)
	isAdded := func(name string) bool { _, found := slices.BinarySearch(added, name); return found }
	q := toolset.Query{Limit: len(added) + pickerLength + 1}
	names, _, err := c.Names(v.ctx(), q)
	if err != nil {
		return err
	}
	p.Exhausted = either(len(names) == 0, "This tenant has no "+noun+" yet.", "Every "+noun+" is added.")
	names = slices.DeleteFunc(names, isAdded)
	if p.Searches = len(names) > pickerLength; p.Searches && v.field(p.ID) != "" {
		q.Search, p.Exhausted = v.field(p.ID), "Nothing matches."
		if names, _, err = c.Names(v.ctx(), q); err != nil {
			return err
		}
		names = slices.DeleteFunc(names, func(name string) bool { return name == q.Search })
		names = slices.DeleteFunc(slices.Insert(names, 0, q.Search), isAdded)
	}
	for _, name := range names {
		if p.More = len(p.Choices) == pickerLength; p.More {
			break
		}
		object, err := c.Get(v.ctx(), name)
		if txn.Failed(err) {
			return err
		}
		if err == nil {
			p.Choices = append(p.Choices, option{name, label(object)})
		}
	}
	return nil
}
