package catalog

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// This file says what is governed, and so denied, by stored content that this
// version does not know. Content within one item of a list governs that item.

// understood returns nil unless there is such content in what an endpoint's tool
// is compiled from. The binding is the toolset's i-th.
func (t *Tool) understood(i int) error {
	key, m, api := t.row.Value.Endpoint, t.mapping, t.library.stored
	set := t.toolset.Unknown.Only(none, "clients").Only(item(i), "mappings").Only(is(key), "mappings", strconv.Itoa(i), "overrides")
	// Rules that were left behind by a republish may be meant for any endpoint.
	rules := m.Unknown.Only(func(other string) bool { return other == key || t.library.Endpoint(other) == nil }, "endpoints")
	rules = itemOf(rules, "published", m.Value.Published, func(l mapping.Listing) bool { return l.Key == key })
	described := itemOf(api.Unknown, "endpoints", api.Value.Endpoints, func(e mapping.Endpoint) bool { return e.Key == key })
	err := cmp.Or(set.Err(txn.Toolset, t.toolset.Name), rules.Err(txn.Mapping, m.Name),
		described.Err("the API of mapping", m.Name), t.target.Understood(txn.Target))
	if err == nil && t.profile != nil {
		err = t.profile.Understood(txn.AuthProfile)
	}
	return err
}

// misunderstood returns, by client ID, why a toolset as a whole is denied to
// those of its clients to which it is.
func misunderstood(o *txn.Object[toolset.Toolset]) map[string]error {
	if o.Unknown == nil {
		return nil
	}
	denied, general := map[string]error{}, o.Unknown.Only(none, "mappings")
	for i, a := range o.Value.Clients {
		denied[a.Client] = deny(RuleBroken, general.Only(item(i), "clients").Err(txn.Toolset, o.Name))
	}
	return denied
}

// itemOf returns u without the other items of the named list.
func itemOf[T any](u *txn.Unknown, name string, items []T, isOwn func(T) bool) *txn.Unknown {
	if u == nil {
		return nil
	}
	return u.Only(item(slices.IndexFunc(items, isOwn)), name)
}

func none(string) bool                { return false }
func is(own string) func(string) bool { return func(name string) bool { return name == own } }
func item(i int) func(string) bool    { return is(strconv.Itoa(i)) }
