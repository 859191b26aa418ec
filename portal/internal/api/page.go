package api

import (
	"cmp"
	"encoding/base64"
	"reflect"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset"
)

// A pageSize is how many items a page of a list holds by default, and at most.
type pageSize struct{ usual, most int }

// These are for a list of small items.
const (
	defaultLimit = 100
	maxLimit     = 1000
)

// Some items take milliseconds each, since they have warnings to work out, or list endpoints.
const (
	toolsetsPerPage = 50
	mappingsPerPage = 25
	usagesPerPage   = 20
)

// A page is part of a list.
type page[T any] struct {
	Items []T    `json:"items"`
	Next  string `json:"next,omitempty"`
}

// listing handles a request for a page of a list.
func listing[T any](fn func(*call, store.Page) (items []T, next string, err error)) handler {
	return listingAtMost(0, fn)
}

// listingAtMost is listing, with pages of n items at most and by default, unless n is zero.
func listingAtMost[T any](n int, fn func(*call, store.Page) (items []T, next string, err error)) handler {
	size := pageSize{usual: cmp.Or(n, defaultLimit), most: cmp.Or(n, maxLimit)}
	return handler{out: reflect.TypeFor[T](), paged: true, size: size, run: func(c *call) (any, error) {
		items, next, err := fn(c, store.Page{After: c.text("after"), Limit: min(cmp.Or(c.count("limit"), size.usual), size.most)})
		return page[T]{Items: items, Next: next}, err
	}}
}

// byName returns the parameters of a list that can be searched.
func byName() []parameter {
	return []parameter{{"search", "Words that must all be in a name, in any letter case.", text}}
}

// search returns the query for a page of such a list.
func (c *call) search(p store.Page) toolset.Query {
	return toolset.Query{Search: c.text("search"), After: p.After, Limit: p.Limit}
}

// listingWhole is listing, for a service that returns its list whole. The items
// are given in the order of their positions, which must differ.
func listingWhole[T any](position func(T) string, fn func(*call) ([]T, error)) handler {
	return listing(func(c *call, p store.Page) ([]T, string, error) {
		all, err := fn(c)
		if err != nil {
			return nil, "", err
		}
		after, err := base64.RawURLEncoding.DecodeString(p.After)
		if err != nil {
			return nil, "", problem.List{{Path: "after", Message: "is not a cursor that this list returned"}}
		}
		listed := txn.Pager[T]{Limit: p.Limit}
		for _, item := range slices.SortedFunc(slices.Values(all), func(a, b T) int { return cmp.Compare(position(a), position(b)) }) {
			if at := position(item); at > string(after) && !listed.Add(base64.RawURLEncoding.EncodeToString([]byte(at)), item) {
				break
			}
		}
		return listed.Items, listed.Next, nil
	})
}

// each returns what fn makes of each item.
func each[T, U any](items []T, fn func(T) U) []U {
	made := make([]U, len(items))
	for i, item := range items {
		made[i] = fn(item)
	}
	return made
}
