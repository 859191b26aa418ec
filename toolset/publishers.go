package toolset

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/mcpgov/mcpgov/internal/config/publish"
	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// This file has the limits on a publisher who is not an admin, for saves and restores alike.

// checkUses adds a problem for each mapping, target and auth profile that a toolset
// would begin to use, and that is not open to it.
func checkUses(tx *txn.Tx, d *txn.Draft[Toolset], plan *toolrows.Plan) error {
	for i, b := range d.Value.Mappings {
		m, err := mappings().Get(tx, b.Mapping)
		if txn.Failed(err) {
			return err
		}
		var was toolrows.Use
		if old := d.Previous.Value.binding(b.Mapping); old.Mapping != "" && !b.reachesBeyond(old, m.Value) {
			was = old.use(d.Previous.Name)
		}
		refusals, err := b.use(d.Name).Refusals(tx, was)
		if err != nil {
			return err
		}
		for _, refusal := range refusals {
			toolrows.Refuse(&d.Problems, bindingPath(i)+"."+refusal.Path, "", refusal)
		}
	}
	return plan.CheckUses(tx, &d.Problems)
}

func (b Binding) use(toolset string) toolrows.Use {
	return toolrows.Use{Toolset: toolset, Mapping: b.Mapping, Target: b.Target, Auth: b.Auth}
}

// reachesBeyond reports whether the binding gains something that has no row to show it:
// a URI that was withheld, or an endpoint that its mapping lacks for now.
func (b Binding) reachesBeyond(was Binding, m mapping.Mapping) bool {
	published := byKey(m)
	return len(gained(was.Withhold, b.Withhold)) > 0 ||
		slices.ContainsFunc(gained(b.Include, was.Include), func(key string) bool { return published[key].Key == "" })
}

// gained returns the items that a list has and had not.
func gained[T comparable](has, had []T) []T {
	known := make(map[T]bool, len(had))
	for _, item := range had {
		known[item] = true
	}
	return slices.DeleteFunc(slices.Clone(has), func(item T) bool { return known[item] })
}

// checkOwnMapping holds a publisher's change of its mapping to what is its own to decide.
// API is the description that the mapping is to have, or nil if that stays.
func checkOwnMapping(tx *txn.Tx, d *txn.Draft[mapping.Mapping], api *mapping.API) error {
	if tx.Actor.Has(access.Admin, tx.Tenant) {
		return nil
	}
	was, is := d.Previous.Value, d.Value
	if was.RequiredPolicy != "" && is.RequiredPolicy != was.RequiredPolicy {
		name, err := tx.Name(txn.Policy, was.RequiredPolicy)
		if err != nil {
			return err
		}
		d.Problems.Addf("requiredPolicy", "only an admin can lift or replace a required policy; keep %q", name)
	}
	if shown := publish.ShownNames(was.Hide, is.Hide); len(shown) > 0 {
		d.Problems.Addf("hide", "only an admin can show what is hidden everywhere; keep %s", txn.Few(shown, 5))
	}
	if relays := gained(is.Relay, was.Relay); len(relays) > 0 {
		d.Problems.Addf("relay", "only an admin can let a server ask clients for %q", relays)
	}
	turned, err := turnedTools(tx, d, api)
	if len(turned) > 0 { // The same transaction may yet take those tools out, or move them.
		tx.Finally(d.ID, func() error { return checkTurned(tx, turned) })
	}
	return err
}

// turnedTools says, by the ID of each tool that a mapping's change would turn to something else, what it would do.
func turnedTools(tx *txn.Tx, d *txn.Draft[mapping.Mapping], api *mapping.API) (map[string]string, error) {
	using, err := toolsetsOf(tx, d.ID)
	if err != nil || len(using) == 0 {
		return nil, err
	}
	earlier, err := toolrows.API(tx, d.ID)
	if err != nil {
		return nil, err
	}
	was, is := endpointsOf(d.Previous.Value, earlier), endpointsOf(d.Value, cmp.Or(api, earlier))
	turned := map[string]string{}
	for _, t := range using {
		rows, rowsErr := rowsOf(tx, t.ID)
		b := t.Value.binding(d.ID)
		target, targetErr := targets().Get(tx, b.Target)
		if err := cmp.Or(rowsErr, targetErr); err != nil {
			return nil, err
		}
		for _, key := range b.Include {
			row, from, to := rows[toolrows.Origin{Mapping: d.ID, Endpoint: key}], d.Previous.Value.Endpoints[key], d.Value.Endpoints[key]
			switch now, listed := is[key]; {
			case listed && !now.continues(was[key], row.Value, target.Value):
				turned[row.ID] = "call another operation"
			case !publish.SendsAlike(from, to):
				turned[row.ID] = "fill or name request fields differently"
			case len(publish.Shown(from, to)) > 0:
				turned[row.ID] = "show fields that are hidden"
			}
		}
	}
	delete(turned, "")
	return turned, nil
}

// A calledEndpoint is what tells which operation a published endpoint calls.
type calledEndpoint struct {
	mapping.Listing
	constants []string
}

func endpointsOf(m mapping.Mapping, api *mapping.API) map[string]calledEndpoint {
	constants, endpoints := map[string][]string{}, map[string]calledEndpoint{}
	for _, e := range api.Endpoints {
		constants[e.Key] = publish.Constants(e)
	}
	for _, l := range m.Published {
		endpoints[l.Key] = calledEndpoint{l, constants[l.Key]}
	}
	return endpoints
}

// continues reports whether the endpoint calls what a tool did. Was is zero for one that returns to
// its mapping, of which only the row remembers anything.
func (e calledEndpoint) continues(was calledEndpoint, row toolrows.Row, target mapping.Target) bool {
	if !slices.Equal(e.constants, was.constants) {
		return false
	}
	if was.Key == "" {
		return toolrows.Reached(target, e.Listing) == row.Operation && e.Overrides == row.Overrides
	}
	return e.Method == was.Method && e.Path == was.Path && e.Overrides == was.Overrides
}

// checkTurned refuses the change if one of those tools can still be served, and the actor could not publish it itself.
func checkTurned(tx *txn.Tx, turned map[string]string) error {
	rows, err := toolrows.Rows().GetAll(tx, slices.Collect(maps.Keys(turned)))
	if err != nil {
		return err
	}
	type cause struct{ toolset, effect string }
	keys := map[cause][]string{}
	for _, row := range rows {
		own, err := toolrows.MayPublish(tx, row.Value)
		if err != nil {
			return err
		}
		if c := (cause{row.Value.PublisherName, turned[row.ID]}); !own && row.Value.Included() && !row.Value.Held {
			keys[c] = append(keys[c], strconv.Quote(row.Value.Endpoint))
		}
	}
	var problems problem.List
	for c, endpoints := range keys {
		why := "is not among those that " + tx.Actor.Name + " manages"
		if tx.Manages(txn.Toolset, c.toolset) {
			why = "uses a target or an auth profile that is not open to it"
		}
		problems.Addf("", "%s would %s in toolset %q, which %s; ask an admin to make this change",
			txn.Few(slices.Sorted(slices.Values(endpoints)), 5), c.effect, c.toolset, why)
	}
	slices.SortFunc(problems, func(a, b problem.Problem) int { return cmp.Compare(a.Message, b.Message) })
	return problems.Err()
}
