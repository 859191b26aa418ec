package web

import (
	"cmp"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
)

// A collection describes the screens for a kind of object that is a list and one form.
type collection[T any] struct {
	collectionWords
	of func(*toolset.Admin) toolset.Collection[T]
	// cells are an object's values for Columns.
	cells func(T) []string
	// settings are the form's controls besides the name.
	settings func(*visit, *T) ([]setting, error)
	// warnings, if set, are shown above the form of a stored object.
	warnings func(*visit, T) []secretWarning
}

type collectionWords struct {
	Section, Title, Noun string
	// Lead says what the objects are, and Empty what to do when there is none.
	Lead, Empty string
	Columns     []string
}

type collectionRow struct {
	Tenant, Name, Unknown string
	Cells                 []string
}

// route adds the screens to the site and its menu.
func (c collection[T]) route(s *site) {
	s.collections = append(s.collections, entry{c.Section, c.Title, []access.Role{access.Viewer}})
	create := tenantFirst(c.Section, "New "+c.Noun, c.edit)
	s.handle("GET /"+c.Section, c.list)
	s.handle("GET /"+c.Section+"/new", create)
	s.handle("POST /"+c.Section+"/new", create)
	s.handle("GET /"+c.Section+"/{tenant}/{name}", c.edit)
	s.handle("POST /"+c.Section+"/{tenant}/{name}", adminsOnly(c.edit))
}

func (c collection[T]) list(v *visit) error {
	rows, pages, err := byTenant(v, c.Section, objectsPerPage, func(a *toolset.Admin, tenant string, q toolset.Query) (rows []collectionRow, next string, err error) {
		objects, next, err := c.of(a).Find(v.ctx(), q)
		spec := txn.Of(c.of(a))
		for _, object := range objects {
			rows = append(rows, collectionRow{tenant, spec.NameOf(object), *spec.Unknown(&object), c.cells(object)})
		}
		return rows, next, err
	})
	if err != nil {
		return err
	}
	return v.renderCollection(c.collectionWords, rows, pages)
}

func (v *visit) renderCollection(words collectionWords, rows []collectionRow, pages paging) error {
	return v.render(page{Template: "collection", Title: words.Title}, struct {
		collectionWords
		paging
		Rows     []collectionRow
		Tenant   string
		Writable bool
	}{words, pages, rows, v.tenant(), v.mayWrite() == nil})
}

// edit shows the form of a new or stored object, and does what a submitted one asks.
func (c collection[T]) edit(v *visit) (err error) {
	f, objects := v.catalogForm(), c.of(v.admin())
	var object T
	if f.Name != "" {
		if object, err = objects.Get(v.ctx(), f.Name); err != nil {
			return err
		}
	}
	var warnings []secretWarning
	if c.warnings != nil {
		warnings = c.warnings(v, object)
	}
	name, version := txn.Of(objects).Identity(&object)
	settings, err := c.settings(v, &object)
	if err != nil {
		return err
	}
	settings = append([]setting{nameSetting(name)}, settings...)
	list := func() string { return tenantList(c.Section, f.Tenant) }
	if answered, err := submit(v, &f.form, c.of, &object, settings, c.Section, list); answered {
		return err
	}
	f.Version = *version
	return v.render(page{Template: "collection-form", Title: cmp.Or(f.Name, "New "+c.Noun), Script: "catalog.js", Status: f.status, Unknown: *txn.Of(objects).Unknown(&object)}, struct {
		catalogForm
		collectionWords
		Settings []setting
		Warnings []secretWarning
		UsedBy   string
	}{f, c.collectionWords, settings, warnings, usedByLink(f.Tenant, toolset.Kind(txn.Of(objects).Kind), f.Name)})
}

// submit saves or deletes an object as its form asks, if one was submitted, and reports
// whether that answers the request. A save leads to next, and a deletion to the section's
// list. A refusal or a trial is put into f, for the form to be shown again.
func submit[T any](v *visit, f *form, of func(*toolset.Admin) toolset.Collection[T], object *T, settings []setting, section string, next func() string) (answered bool, err error) {
	if !v.submitted() {
		return false, nil
	}
	name, objects := v.r.PathValue("name"), of(v.admin())
	_, version := txn.Of(objects).Identity(object)
	if name != "" {
		if *version, err = v.openedAt(); err != nil {
			return true, err
		}
	}
	if err = v.fill(settings); v.field("do") == "delete" {
		if answered, err = deleteOrAsk(v, of, section, *version); answered {
			return true, err
		}
	}
	if err != nil {
		*f = v.refused(err)
		return false, nil
	}
	if !v.save(f, v.tenant(), saving(v, of, *object)) {
		return false, nil
	}
	return true, v.done(next(), saved)
}

func nameSetting(name *string) setting {
	s := textSetting("name", "Name", name).required()
	if *name == "" {
		return s.hint("Letters, digits, hyphens and underscores.")
	}
	return s.hint("Renaming updates whatever refers to it.")
}

// tenantList returns the link to a section's list for one tenant.
func tenantList(section, tenant string) string {
	return withParameter(section, "tenant", tenant)
}
