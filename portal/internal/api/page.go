package api

import (
	"cmp"
	"encoding/base64"
	"reflect"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
)

// The sizes of a page.
const (
	defaultLimit = 100
	maxLimit     = 1000
)

// A page is part of a list.
type page[T any] struct {
	Items []T    `json:"items"`
	Next  string `json:"next,omitempty"`
}

// listing handles a request for a page of a list.
func listing[T any](fn func(*call, store.Page) (items []T, next string, err error)) handler {
	return handler{out: reflect.TypeFor[T](), paged: true, run: func(c *call) (any, error) {
		items, next, err := fn(c, store.Page{After: c.text("after"), Limit: min(cmp.Or(c.count("limit"), defaultLimit), maxLimit)})
		return page[T]{Items: items, Next: next}, err
	}}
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
