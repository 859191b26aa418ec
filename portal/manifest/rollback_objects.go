package manifest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/shape/sets"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
)

// restoreTenant goes in the order of an apply that prunes: newer toolsets free their tools'
// names, each object is restored after those that it refers to, and what is then unused goes.
func (r *restorer) restoreTenant(ctx context.Context, sections []section) error {
	ids, exposed, err := r.changedSince(sections)
	if err != nil {
		return err
	}
	each := func(s section, do func(section, *restorer, string) error) {
		for _, id := range ids[s.kind()] {
			if err = cmp.Or(err, ctx.Err()); err == nil {
				err = do(s, r, id)
			}
		}
	}
	toolsets, others := sections[len(sections)-1], sections[:len(sections)-1]
	each(toolsets, section.discard)
	for _, s := range sections {
		each(s, section.restore)
	}
	each(toolsets, func(_ section, r *restorer, id string) error { return r.restoreSeniority(id) })
	for i := 0; i < len(exposed) && err == nil; i++ {
		err = r.restoreRules(exposed[i])
	}
	for _, s := range slices.Backward(others) {
		each(s, section.discard)
	}
	return err
}

// changedSince returns the IDs of the objects that may differ from what they were,
// and the tools of exposures that may, as they were.
func (r *restorer) changedSince(sections []section) (ids map[toolset.Kind][]string, exposed []toolrows.StoredRow, err error) {
	ids = map[toolset.Kind][]string{}
	for _, s := range sections {
		if ids[s.kind()], err = r.past.Changed(txn.Kind(s.kind())); err != nil {
			return nil, nil, err
		}
		for _, id := range ids[s.kind()] {
			// A revision that cannot be restored is reported by an object that users know, if it can be.
			if _, err := (txn.Table[struct{}]{Kind: txn.Kind(s.kind())}).At(r.past, id); txn.Failed(err) {
				return nil, nil, err
			}
		}
	}
	tools, err := r.past.Changed(txn.Tool)
	if err != nil {
		return nil, nil, err
	}
	publishers := sets.Of(ids[toolset.KindToolset])
	for _, id := range tools {
		switch row, err := toolrows.Rows().At(r.past, id); {
		case txn.Failed(err):
			return nil, nil, err
		case row.Value.Publisher.Kind == txn.Toolset:
			publishers[row.Value.Publisher.ID] = true
		case row.Value.Publisher.Kind == txn.Exposure:
			exposed = append(exposed, row)
		}
	}
	ids[toolset.KindToolset] = keysOf(publishers, nil)
	return ids, exposed, nil
}

// restore makes an object what it was, if it existed.
func (o objects[T, S]) restore(r *restorer, id string) error {
	then, err := o.spec().At(r.past, id)
	if errors.Is(err, problem.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	changed, err := o.spec().Restore(r.tx, r.past, then, r.to.Kind != "")
	if problems, invalid := errors.AsType[problem.List](err); invalid {
		var located problem.List
		located.Add(o.key+"."+then.Name, problems)
		return located
	}
	if changed {
		o.noteRestored(r, id)
	}
	return err
}

// discard deletes an object that did not exist.
func (o objects[T, S]) discard(r *restorer, id string) error {
	if _, err := (txn.Table[struct{}]{Kind: o.spec().Kind}).At(r.past, id); !errors.Is(err, problem.ErrNotFound) {
		return err
	}
	now, err := o.spec().Get(r.tx, id)
	if errors.Is(err, problem.ErrNotFound) {
		return nil
	}
	if err == nil {
		err = o.spec().RemoveObject(r.tx, now)
	}
	if errors.Is(err, problem.ErrInUse) && r.to.Kind == "" {
		r.warnf(NotRestored, "A rollback leaves exposures to the host, so this is not deleted: %v.", err)
		return nil
	}
	o.noteRestored(r, id)
	return err
}

func (o objects[T, S]) noteRestored(r *restorer, id string) {
	r.changed = append(r.changed, object{o.spec().Kind, id})
	r.restored = append(r.restored, func(before, after *tenantState) Change {
		c := o.describe(before, after, id)
		if c.Action == toolset.ActionCreate && o.loss != "" {
			c.notef("it comes back without its keys")
		}
		return c
	})
}

// restoreSeniority decides as it was decided then which of the tools that share a name is called by it.
func (r *restorer) restoreSeniority(toolsetID string) error {
	sharing, err := toolrows.RestoreSeniority(r.tx, r.past, toolsetID)
	for _, name := range keysOf(sets.Of(convert(sharing, func(t toolrows.StoredRow) string { return t.Name })), nil) {
		r.restored = append(r.restored, func(_, _ *tenantState) Change {
			c := Change{Action: toolset.ActionUpdate, Kind: toolset.KindTool, Name: name}
			c.breakf("of the tools that share this name, the one that had it then has it again")
			return c
		})
	}
	return err
}

// restoreRules gives an exposure's tool its own rules back. Unlike the exposure, they are not the host's.
func (r *restorer) restoreRules(then toolrows.StoredRow) error {
	now, err := toolrows.Rows().Get(r.tx, then.ID)
	if txn.Failed(err) {
		return err
	}
	if now.ID == "" || now.Value.Rules == then.Value.Rules {
		return nil
	}
	exposure, nameErr := r.tx.Name(txn.Exposure, now.Value.Publisher.ID)
	rules, rulesErr := then.Value.Rules.Named(r.tx)
	if err := cmp.Or(nameErr, rulesErr); err != nil || exposure == txn.Deleted {
		return err
	}
	if err := cmp.Or(r.tx.RequireManages(txn.Exposure, exposure), toolrows.SetRules(r.tx, now, rules)); err != nil {
		return fmt.Errorf("restoring the rules of the tool %q: %w", now.Name, err)
	}
	r.restored = append(r.restored, func(before, after *tenantState) Change {
		was, err := now.Value.Rules.Named(before.tx)
		before.ok(err)
		c := Change{Action: toolset.ActionUpdate, Kind: toolset.Kind(now.Value.Kind.Noun()), Name: now.Name, Details: differences(was, rules)}
		had := now.Value.Policies()
		loosening{Change: &c, before: before, after: after}.row(before.policiesByID(had[:]...), now.Value, byID[toolrows.Row](after, txn.Tool, now.ID).Value)
		return c
	})
	return nil
}
