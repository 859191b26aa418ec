package api

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/portal/internal/refusal"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset"
)

// A collection gives a kind of named object its four routes. The services keep
// one as a T. It is sent as an In, its manifest shape, and shown as an Out.
type collection[T, In, Out any] struct {
	// path is its segment, as in "auth-profiles"; noun is one object in a
	// sentence; and singular and plural end the IDs of the operations.
	path, noun, singular, plural string

	// perPage, if set, bounds a page of the list.
	perPage int

	limit int64
	of    func(*toolset.Admin) toolset.Collection[T]
	open  func(In) (v T, renamedFrom string)
	// complete, if set, adds to a value what takes work to get from the body.
	complete func(*call, In, *T) error
	show     func(T) Out
}

func itself[T any](v T) T { return v }

func (k collection[T, In, Out]) spec() txn.Spec[T] { return txn.Of(k.of(&toolset.Admin{})) }

func (k collection[T, In, Out]) routes() []route {
	all := inTenant + "/" + k.path
	one := all + "/{name}"
	routes := []route{{
		method: http.MethodGet, path: all, id: "list" + k.plural, query: byName(),
		summary: "List every " + k.noun + ", in name order",
		handler: listingAtMost(k.perPage, k.list),
	}, {
		method: http.MethodGet, path: one, id: "get" + k.singular, versioned: true,
		summary: "Read one " + k.noun,
		handler: answering(func(c *call) (Out, error) {
			v, err := k.of(c.admin()).Get(c.ctx, c.name())
			return k.tagged(c, v), err
		}),
	}, {
		method: http.MethodPut, path: one, id: "put" + k.singular, versioned: true, limit: k.limit,
		summary: "Create, replace or rename one " + k.noun,
		handler: accepting(k.spec().Role(), func(c *call, in In) (Out, error) {
			v, err := k.put(c, in)
			return k.tagged(c, v), err
		}).writing(k.spec().Kind),
	}, {
		method: http.MethodDelete, path: one, id: "delete" + k.singular, versioned: true,
		summary: "Delete one " + k.noun + ", unless something refers to it",
		handler: acting(func(c *call) error { return k.of(c.admin()).Delete(c.ctx, c.name(), c.ifMatch()) }),
	}}
	kind := toolset.Kind(k.spec().Kind)
	if kind == toolset.KindToolset {
		return routes
	}
	return append(routes, route{
		method: http.MethodGet, path: one + "/toolsets", id: "listToolsetsOf" + k.singular, query: byName(),
		summary: "List the toolsets that name one " + k.noun + ", in name order",
		handler: listing(func(c *call, p store.Page) ([]toolset.Summary, string, error) {
			return c.admin().ToolsetsUsing(c.ctx, kind, c.name(), c.search(p))
		}),
	})
}

func (k collection[T, In, Out]) list(c *call, p store.Page) ([]Out, string, error) {
	items, next, err := k.of(c.admin()).Find(c.ctx, c.search(p))
	return each(items, k.show), next, err
}

// tagged returns a value as it is shown, and gives the answer its ETag.
func (k collection[T, In, Out]) tagged(c *call, v T) Out {
	_, version := k.spec().Identity(&v)
	c.tag(*version)
	return k.show(v)
}

// draft returns the value that a body states for the object in the path. As in a
// manifest, a version in the body is ignored: the condition is If-Match.
func (k collection[T, In, Out]) draft(c *call, in In) (v T, renamedFrom string, err error) {
	v, renamedFrom = k.open(in)
	name, version := k.spec().Identity(&v)
	if *name != "" && *name != c.name() {
		return v, "", problem.List{{Path: "name", Message: fmt.Sprintf(
			"is %.100q, but the path says %.100q; to rename, use the new name in both, and give the old one as renamedFrom", *name, c.name())}}
	}
	*name, *version = c.name(), c.ifMatch()
	if k.complete != nil {
		err = k.complete(c, in, &v)
	}
	return v, renamedFrom, err
}

func (k collection[T, In, Out]) put(c *call, in In) (T, error) {
	v, renamedFrom, err := k.draft(c, in)
	if err != nil {
		return v, err
	}
	objects := k.of(c.admin())
	if renamedFrom != "" && renamedFrom != c.name() {
		// With the old name gone, the rename is already done.
		switch saved, err := objects.Update(c.ctx, renamedFrom, v); {
		case errors.Is(err, problem.ErrNotFound):
		case c.isAny("If-None-Match"):
			return saved, unmet(err, problem.ErrExists)
		default:
			return saved, err
		}
	}
	switch {
	case c.isAny("If-None-Match"):
		saved, err := objects.Create(c.ctx, v)
		return saved, unmet(err, problem.ErrExists)
	case c.isAny("If-Match"):
		saved, err := objects.Update(c.ctx, c.name(), v)
		return saved, unmet(err, problem.ErrNotFound)
	}
	return objects.Put(c.ctx, v)
}

// unmet makes a 412 of the error that means that the request's condition is false.
func unmet(err, meaning error) error {
	if errors.Is(err, meaning) {
		return &refusal.Refusal{Status: http.StatusPreconditionFailed, Message: err.Error()}
	}
	return err
}
