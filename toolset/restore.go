package toolset

import (
	"cmp"
	"context"

	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// This file has what restoring an object entails, beyond saving it. Package manifest does the restoring.

// Revision returns the tenant's latest revision, which is zero before its first change.
func (a *Admin) Revision(ctx context.Context) (int64, error) {
	return txn.Read(ctx, a.scope(), access.Viewer, func(tx *txn.Tx) (int64, error) { return tx.BaseRevision(), nil })
}

// prepareEarlierMapping publishes nothing anew, so the rules and the API come back exactly.
func prepareEarlierMapping(tx *txn.Tx, past *txn.Past, d *txn.Draft[mapping.Mapping]) error {
	checkRequiredPolicy(tx, d)
	if d.Value.Digest == d.Previous.Value.Digest {
		d.Then = func() error { return resync(tx, d.ID) }
		return checkOwnMapping(tx, d, nil)
	}
	api, err := apiAt(past, d.ID)
	d.Then = func() error { return cmp.Or(putAPI(tx, d.ID, *api), resync(tx, d.ID)) }
	return cmp.Or(err, toolrows.PinExemptions(tx), checkOwnMapping(tx, d, api))
}

// apiAt returns the API that a mapping had, with its source.
func apiAt(past *txn.Past, id string) (*mapping.API, error) {
	api, apiErr := apis().At(past, id)
	source, sourceErr := sources().At(past, id)
	api.Value.Source = source.Value
	return &api.Value, cmp.Or(apiErr, sourceErr)
}

// prepareEarlierToolset plans the rows of a toolset that is in its stored form already.
func prepareEarlierToolset(tx *txn.Tx, past *txn.Past, d *txn.Draft[Toolset]) (err error) {
	d.Problems.Add("", tx.CheckState(d.Value.RateLimit, d.Value.ResultLimit))
	publisher := asPublisher(d.Object)
	if publisher.Earlier, err = toolrows.OwnedAt(tx, past, d.ID); err != nil {
		return err
	}
	for i, b := range d.Value.Mappings {
		bound, err := entries(tx, d.Value, i)
		if err != nil {
			return err
		}
		publisher.Entries = append(publisher.Entries, bound...)
		for _, key := range b.Include {
			rules := publisher.Earlier[toolrows.Origin{Mapping: b.Mapping, Endpoint: key}].Value.Rules
			if err := past.Require(tx, rules.Refs(bindingPath(i)+".overrides."+key+"."), &d.Problems); err != nil {
				return err
			}
		}
	}
	plan, err := toolrows.NewPlan(tx, publisher)
	if err != nil {
		return err
	}
	d.Then = func() error { return plan.Apply(tx) }
	d.Finally = func() error { return checkEarlierToolset(tx, d, plan) }
	return checkUses(tx, d, plan)
}

// checkEarlierToolset holds a toolset against the objects around it, as saving does.
func checkEarlierToolset(tx *txn.Tx, saved *txn.Draft[Toolset], plan *toolrows.Plan) error {
	d := *saved
	d.Problems = problem.List{}
	for i, b := range d.Value.Mappings {
		m, err := mappings().Get(tx, b.Mapping)
		if err := cmp.Or(err, checkLimits(tx, &d, b, m.Value, bindingPath(i)), checkReachable(tx, b, m.Value, bindingPath(i), &d.Problems)); err != nil {
			return err
		}
	}
	if err := plan.Check(tx, &d.Problems); err != nil {
		return err
	}
	return d.Problems.Err()
}

// startLife keeps a client or an auth profile that is back from finding the connections that it had.
func startLife(tx *txn.Tx, id string) error {
	return startEpoch(tx, txn.Epoch{Server: txn.NewID()}, id, id)
}

// voidApprovals ends those given under a client, a toolset or a mapping. Otherwise one that
// a change had made void would be good again once that is undone.
func voidApprovals(tx *txn.Tx, id string) error {
	return startEpoch(tx, txn.Epoch{Rollback: txn.NewID()}, id, id)
}
