package toolset

import (
	"cmp"
	"errors"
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

// This file has what a publisher who is not an admin may change of its mapping, for saves and restores alike.

// checkOwnMapping holds a publisher's change of its mapping to what is its own to decide.
// API is the description that the mapping is to have. It may be nil if that stays.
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
	c, err := newMappingChange(tx, d, api)
	if err != nil {
		return nil, err
	}
	turned := map[string]string{}
	for _, t := range using {
		rows, err := rowsOf(tx, t.ID)
		if err != nil {
			return nil, err
		}
		b := t.Value.binding(d.ID)
		for _, key := range b.Include {
			row, exists := rows[toolrows.Origin{Mapping: d.ID, Endpoint: key}]
			if !exists {
				continue
			}
			turn, err := c.turn(row)
			if err != nil {
				return nil, err
			}
			if is, listed := c.is[key]; listed && t.Value.ToolName(b.Overrides[key], is.Listing) != row.Name {
				turn = cmp.Or(turn, "have another name, which conditions go by,")
			}
			if turn != "" {
				turned[row.ID] = turn
			}
		}
	}
	return turned, nil
}

// A mappingChange compares the endpoints of a mapping with those of its draft.
type mappingChange struct {
	tx      *txn.Tx
	draft   *txn.Draft[mapping.Mapping]
	was, is servedEndpoints
	// earlier are the endpoints at those revisions that have been asked for.
	earlier map[int64]servedEndpoints
	// turns are those of the endpoints that both versions have, once they are known.
	turns map[string]string
}

type servedEndpoints = map[string]publish.Served

func newMappingChange(tx *txn.Tx, d *txn.Draft[mapping.Mapping], api *mapping.API) (*mappingChange, error) {
	stored, err := toolrows.API(tx, d.ID)
	if err != nil {
		return nil, err
	}
	before := publish.NewLibrary(tx.Sources, stored)
	after := before
	if d.Value.Digest != d.Previous.Value.Digest {
		after = publish.NewLibrary(tx.Sources, api)
	}
	return &mappingChange{tx, d, before.Served(d.Previous.Value), after.Served(d.Value), map[int64]servedEndpoints{}, map[string]string{}}, nil
}

// turn is [publish.Turn] for a tool. An endpoint that returns is compared with what it was when the tool went off.
func (c *mappingChange) turn(row toolrows.StoredRow) (string, error) {
	key := row.Value.Endpoint
	was, had := c.was[key]
	is, has := c.is[key]
	if had && has {
		if _, known := c.turns[key]; !known {
			c.turns[key] = publish.Turn(was, is)
		}
		return c.turns[key], nil
	}
	if turn := publish.RulesTurn(c.draft.Previous.Value.Endpoints[key], c.draft.Value.Endpoints[key]); turn != "" || !has {
		return turn, nil
	}
	earlier, err := c.at(row.Version - 1)
	if was, had = earlier[key]; !had {
		return "return, and cannot be compared with what it was,", err
	}
	return publish.Turn(was, is), nil
}

// at returns the endpoints that the mapping had at a revision, or none if that is not kept.
func (c *mappingChange) at(revision int64) (_ servedEndpoints, err error) {
	if _, known := c.earlier[revision]; !known {
		c.earlier[revision], err = servedAt(c.tx, c.draft.ID, revision)
	}
	if _, notKept := errors.AsType[problem.List](err); notKept || !txn.Failed(err) {
		err = nil
	}
	return c.earlier[revision], err
}

func servedAt(tx *txn.Tx, id string, revision int64) (servedEndpoints, error) {
	past, err := tx.Snapshot().Past(revision)
	if err != nil {
		return nil, err
	}
	m, mappingErr := mappings().At(past, id)
	api, apiErr := apiAt(past, id)
	if err := cmp.Or(mappingErr, apiErr); err != nil {
		return nil, err
	}
	return publish.NewLibrary(tx.Sources, api).Served(m.Value), nil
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
