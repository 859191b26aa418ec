package manifest

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/publish"
	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
)

// A report works out what a run's writes mean for tools, their clients and their
// cost. It starts from the objects that have changed, and so costs what they affect.
type report struct {
	*run
	before, after *tenantState
	// now gives an object's present name.
	now func(toolset.Kind, string) string
}

// A toolsetChange is an affected toolset before and after. Its name and its clients' are the present ones.
type toolsetChange struct {
	name    string
	was, is servedToolset
	// gained, lost and kept are clients, in order.
	gained, lost, kept []string
}

// report completes the result, given the tenant as the run's writes have left it.
func (r *run) report(ctx context.Context, after *txn.Tx) error {
	libraries := map[string]*publish.Library{}
	state := func(tx *txn.Tx) *tenantState {
		return &tenantState{
			admin: txn.Within(r.admin, tx), tx: tx, damaged: r.mended && tx == r.before,
			libraries: libraries, conditions: map[string]access.Condition{}, warned: map[string][]toolset.Warning{},
		}
	}
	p := report{run: r, before: state(r.before), after: state(after), now: r.result.renames()}
	p.markObjects(ctx)
	affected := p.affected()
	var sets []toolsetChange
	for _, id := range slices.Sorted(maps.Keys(affected)) {
		sets = append(sets, p.compare(p.before.served(ctx, id), p.after.served(ctx, id)))
	}
	if err := p.failure(ctx); err != nil {
		return err
	}
	slices.SortStableFunc(sets, func(a, b toolsetChange) int { return cmp.Compare(a.name, b.name) })
	if err := cmp.Or(p.addToolChanges(ctx, sets), p.countCosts(ctx, sets)); err != nil {
		return err
	}
	p.warnOfApprovals(ctx, slices.Sorted(maps.Keys(affected)))
	p.warnOfDisconnects()
	p.noteRedirectURIs()
	p.warnOfReplaced(sets)
	touched, unexamined := p.neighbours(ctx, affected)
	maps.Copy(touched, affected)
	p.warn(ctx, touched)
	r.result.Warnings = append(bounded(r.result.Warnings), unexamined...)
	return p.failure(ctx)
}

func (p report) failure(ctx context.Context) error {
	return cmp.Or(ctx.Err(), p.before.err, p.after.err)
}

func (p report) compare(was, is servedToolset) toolsetChange {
	was.clients = convert(was.clients, func(name string) string { return p.now(toolset.KindClient, name) })
	slices.Sort(was.clients)
	gained := missing(is.clients, was.clients)
	return toolsetChange{
		name: cmp.Or(is.name, was.name), was: was, is: is,
		gained: gained, lost: missing(was.clients, is.clients), kept: missing(is.clients, gained),
	}
}

// affected returns the IDs of the toolsets that have changed, or that use something that has.
// One that has begun or ceased to use something has changed itself.
func (p report) affected() map[string]bool {
	s, ids := p.after, map[string]bool{}
	for _, o := range p.changed {
		if o.kind == txn.Toolset {
			ids[o.id] = true
			continue
		}
		for _, id := range s.toolsetsOf(o.id) {
			ids[id] = true
		}
		if o.kind == txn.Policy || o.kind == txn.AuthProfile {
			tools, err := s.tx.ToolsGovernedBy(o.id)
			s.ok(err)
			rows, err := toolrows.Rows().GetAll(s.tx, tools)
			s.ok(err)
			addPublishers(ids, rows)
		}
	}
	return ids
}

// toolsetsOf returns the IDs of the toolsets that refer to any of the objects, by name.
func (s *tenantState) toolsetsOf(objects ...string) map[string]string {
	ids := map[string]string{}
	for _, id := range objects {
		referrers, err := s.tx.Referrers(id, txn.Toolset)
		s.ok(err)
		for _, r := range referrers {
			ids[r.Name] = r.ID
		}
	}
	return ids
}

func addPublishers(toolsets map[string]bool, rows []toolrows.StoredRow) {
	for _, row := range rows {
		if row.Value.Publisher.Kind == txn.Toolset {
			toolsets[row.Value.Publisher.ID] = true
		}
	}
}
