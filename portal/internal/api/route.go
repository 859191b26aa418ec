package api

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"reflect"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/portal/internal/intake"
	"github.com/mcpgov/mcpgov/portal/internal/strict"
	"github.com/mcpgov/mcpgov/registry/access"
)

// maxDescription is the limit on a body that may hold API descriptions.
const maxDescription = intake.MaxDescription

// inTenant begins the path of each route that is about one tenant.
const inTenant = "/tenants/{tenant}"

// A route is one operation of the API.
type route struct {
	method, path string
	// id and summary are the operation's in the description.
	id, summary string
	// query lists the parameters that it takes, besides those of paging.
	query []parameter
	// status is that of success. The default is 200, or 204 where there is no content.
	status int
	// limit bounds the body. The default is intake.MaxBody.
	limit int64
	// bodyOptional says that no body is as good as an empty object.
	bodyOptional bool
	// versioned says that an answer with content has an ETag, and that a change
	// heeds If-Match.
	versioned bool
	// public says that it needs no actor.
	public bool
	handler
}

// A handler does a route's work, and knows the types that it reads and writes.
// [answering], [accepting], [acting] and [listing] make one of a function.
type handler struct {
	// in is nil if there is no body. Out is the type of an item, if paged.
	in, out reflect.Type
	paged   bool
	size    pageSize
	// least is the role without which a body is not worth reading. It grants
	// nothing: the service still decides.
	least access.Role
	// writes, if set, is the kind of the object in the path. Nor is a body read for an actor who does not manage that.
	writes txn.Kind
	run    func(*call) (any, error)
}

// Besides a value to be written as JSON, a handler may answer with one of these.
type (
	noContent struct{}
	yamlText  []byte
)

// answering handles a request without a body.
func answering[Out any](fn func(*call) (Out, error)) handler {
	return handler{out: reflect.TypeFor[Out](), run: func(c *call) (any, error) { return fn(c) }}
}

// acting handles a request without a body, and answers with none.
func acting(fn func(*call) error) handler {
	return answering(func(c *call) (noContent, error) { return noContent{}, fn(c) })
}

// accepting handles a request whose body is an In, read as strictly as a manifest.
func accepting[In, Out any](least access.Role, fn func(*call, In) (Out, error)) handler {
	return parsing(least, func(c *call) (In, error) { return strict.Decode[In](c.body) }, fn)
}

// parsing is accepting, for a body that is read in its own way.
func parsing[In, Out any](least access.Role, parse func(*call) (In, error), fn func(*call, In) (Out, error)) handler {
	return handler{in: reflect.TypeFor[In](), out: reflect.TypeFor[Out](), least: least, run: func(c *call) (any, error) {
		in, err := parse(c)
		if err != nil {
			return nil, err
		}
		return fn(c, in)
	}}
}

// writing returns the handler, for a body that only whoever manages the object in the path can send.
func (h handler) writing(kind txn.Kind) handler {
	h.writes = kind
	return h
}

func (r route) answer(c *call) error {
	if err := c.parseQuery(r.parameters()); err != nil {
		return err
	}
	if r.in != nil {
		done, err := r.readBody(c)
		if err != nil {
			return err
		}
		defer done()
	}
	out, err := r.run(c)
	if err != nil {
		return err
	}
	return reply(c.w, r.success(), out)
}

func (r route) readBody(c *call) (done func(), err error) {
	if err := c.actor.Require(r.least, c.tenant); err != nil {
		return nil, err
	}
	if r.writes != "" {
		if err := txn.RequireManages(c.actor, c.tenant, r.writes, c.name()); err != nil {
			return nil, err
		}
	}
	c.body, done, err = c.intake.Read(c.w, c.r, c.actor, r.bodyLimit())
	if r.bodyOptional && len(bytes.TrimSpace(c.body)) == 0 {
		c.body = []byte("{}")
	}
	return done, err
}

func (r route) bodyLimit() int64 { return cmp.Or(r.limit, intake.MaxBody) }

func (r route) success() int {
	if r.out == reflect.TypeFor[noContent]() {
		return http.StatusNoContent
	}
	return cmp.Or(r.status, http.StatusOK)
}

func (r route) parameters() []parameter {
	if !r.paged {
		return r.query
	}
	return append([]parameter{
		{"after", "The `next` of the previous page.", text},
		{"limit", fmt.Sprintf("The most items to return: %d by default, and never more than %d.", r.size.usual, r.size.most), count},
	}, r.query...)
}
