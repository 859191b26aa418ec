package manifest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
)

// A readerPlan is the plan of an actor who could not apply the manifest. It is made with an admin's
// rights, on a tenant from which all that the actor may not read has been taken out first. So
// nothing that it says, be it a change, a cost or an error, can depend on that.
type readerPlan struct {
	*run
	// hidden reports that tools of some toolset may have rules which have been taken out.
	hidden bool
	// assumed are the toolsets for which the manifest states such rules.
	assumed map[string]bool
}

// planAsReader returns what an admin's apply would do. Refusal is why the actor's own would fail.
func (r *run) planAsReader(ctx context.Context, opts Options, refusal error) (*Result, error) {
	// Security reads all rules, quarantines and records.
	seesAll, replay := r.actor.Has(access.Security, r.Tenant), &replayer{run: r}
	if seesAll {
		replay.period = opts.Replay
	} else if err := r.actor.Require(access.Publisher, r.Tenant); err != nil && opts.Replay != 0 {
		return nil, err
	}
	admin := r.actor
	admin.Roles = []access.Role{access.Admin}
	p := &readerPlan{run: r.withStandIns(), assumed: map[string]bool{}}
	p.admin = txn.With(r.admin, func(s *txn.Scope) { s.Actor = admin })
	err := replay.transaction()(txn.Of(r.admin), ctx, access.Viewer, func(tx *txn.Tx) error {
		if !seesAll {
			if err := p.conceal(tx); err != nil {
				return err
			}
		}
		tx.Actor, tx.Commands = admin, nil // Which commands the host offers is for admins to know.
		p.run = p.in(tx)
		return p.carryOut(ctx, opts)
	})
	if err != nil {
		return nil, err
	}
	p.result.Replay = replay.result
	p.warnOfRights(opts, refusal)
	if opts.Replay != replay.period {
		p.warnf(NotReplayed, "No calls were replayed: that takes the right to apply the manifest, or the %s role.", access.Security)
	}
	result := p.result
	result.Warnings = append(result.Warnings, r.secretWarnings(ctx, result.Changes)...)
	return &result, nil
}

// carryOut is [run.carryOut], with warnings of what the rules that are taken out might add.
func (p *readerPlan) carryOut(ctx context.Context, opts Options) error {
	if err := p.run.carryOut(ctx, opts); err != nil {
		return err
	}
	p.result.Warnings = slices.DeleteFunc(p.result.Warnings, p.isOfStandIn)
	if len(p.assumed) > 0 {
		p.warnf(Incomplete, "%s may not see the own policies and auth profiles of the tools of %s. "+
			"This plan takes those that the manifest states to be the stored ones. To compare them, plan with the %s role.",
			p.actor.Name, txn.Few(keysOf(p.assumed, nil), 10), access.Security)
	}
	before, after := &tenantState{tx: p.before}, &tenantState{tx: p.tx}
	var risky []string
	for _, o := range p.changed {
		was, is := byID[struct{}](before, o.kind, o.id), byID[struct{}](after, o.kind, o.id)
		if p.hidden && was.ID != "" && is.ID != "" && (o.kind == txn.AuthProfile ||
			o.kind == txn.Policy && tightens(before.policiesByID(o.id), after.policiesByID(o.id))) {
			risky = append(risky, fmt.Sprintf("%s %q", o.kind, is.Name))
		}
	}
	if len(risky) > 0 {
		p.warnf(Incomplete, "%s may not see which tools have rules of their own, so the change of %s may break more tools than are listed. "+
			"To see all, plan with the %s role.", p.actor.Name, txn.Few(risky, 10), access.Security)
	}
	return cmp.Or(before.err, after.err)
}

func tightens(was, is []access.Policy) bool {
	var c Change
	c.comparePolicies(was, is)
	return c.Breaking
}

// conceal takes out of a plan's transaction what its actor may not read and a plan would: the
// quarantines, and the own rules and the functions' schemas of others' tools. Where the manifest
// states such a rule, that takes the place of the stored one, so a right guess looks like a wrong one.
func (p *readerPlan) conceal(tx *txn.Tx) error {
	stated, statedErr := p.statedRules(tx)
	rows, rowsErr := toolrows.Rows().All(tx)
	quarantines, err := toolrows.Quarantines().All(tx)
	err = cmp.Or(statedErr, rowsErr, err)
	for _, q := range quarantines {
		err = cmp.Or(err, toolrows.Quarantines().Delete(tx, q.ID))
	}
	for _, row := range rows {
		owner := row.Value.Publisher
		if err != nil || tx.Manages(owner.Kind, row.Value.PublisherName) {
			continue
		}
		var rules toolrows.AccessRules
		if owner.Kind == txn.Exposure {
			err = txn.Table[toolrows.Signatures]{Kind: txn.Signatures}.Delete(tx, owner.ID)
		} else if row.Value.Selected {
			var isStated bool
			if rules, isStated = stated[ownedEndpoint{owner.ID, row.Value.Origin}]; isStated {
				p.assumed[fmt.Sprintf("toolset %q", row.Value.PublisherName)] = true
			}
		}
		p.hidden = p.hidden || row.Value.Active
		err = cmp.Or(err, toolrows.Suppose(tx, row, rules))
	}
	return err
}

// An ownedEndpoint is an endpoint in the toolset with the ID.
type ownedEndpoint struct {
	toolset string
	toolrows.Origin
}

// statedRules returns the rules that the manifest gives single tools, as far as they are of stored objects.
func (r *run) statedRules(tx *txn.Tx) (_ map[ownedEndpoint]toolrows.AccessRules, err error) {
	formerly := map[subject]string{}
	for _, s := range r.statements() {
		formerly[s.subject] = s.renamedFrom
	}
	idOf := func(kind toolset.Kind, name *string) string {
		if name == nil {
			return ""
		}
		id, nameErr := tx.ID(txn.Kind(kind), *name)
		if errors.Is(nameErr, problem.ErrNotFound) {
			id, nameErr = tx.ID(txn.Kind(kind), formerly[subject{kind, *name}])
		}
		if txn.Failed(nameErr) {
			err = nameErr
		}
		return id
	}
	stated := map[ownedEndpoint]toolrows.AccessRules{}
	for _, t := range r.Toolsets {
		for _, b := range t.Mappings {
			for key, o := range b.Overrides {
				if o.Policy != nil || o.Auth != nil {
					endpoint := ownedEndpoint{idOf(toolset.KindToolset, &t.Name), toolrows.Origin{Mapping: idOf(toolset.KindMapping, &b.Mapping), Endpoint: key}}
					stated[endpoint] = toolrows.AccessRules{Policy: idOf(toolset.KindPolicy, o.Policy), Auth: idOf(toolset.KindAuthProfile, o.Auth)}
				}
			}
		}
	}
	return stated, err
}

// warnOfRights says what the actor could not apply.
func (p *readerPlan) warnOfRights(opts Options, refusal error) {
	var unmanaged []string
	for _, c := range p.result.Changes {
		manages := func(name string) bool { return txn.Manages(p.actor, p.Tenant, txn.Kind(c.Kind), name) }
		if p.sectionOf(c.Kind) != nil && (!manages(c.Name) || !manages(cmp.Or(c.RenamedFrom, c.Name))) {
			unmanaged = append(unmanaged, fmt.Sprintf("%s %q", txn.Kind(c.Kind), c.Name))
		}
	}
	why := "it does not manage " + txn.Few(unmanaged, 10)
	if len(unmanaged) == 0 {
		why = withoutPositions(refusal)
	}
	pruning := ""
	if opts.Prune && !p.managesSome() {
		pruning = ", pruning included"
	}
	p.warnf(NotPermitted, "This is what an admin's apply would do%s. %s could not apply it: %s.", pruning, p.actor.Name, why)
}

var positioned = regexp.MustCompile(`^(?:\S+: )?line \d+(?: of .*?)?: `)

// withoutPositions words a refusal for a warning. A client that has joined or inlined files cannot correct lines there.
func withoutPositions(refusal error) string {
	messages := []string{refusal.Error()}
	if problems, ok := errors.AsType[problem.List](refusal); ok {
		messages = convert(problems, func(p problem.Problem) string { return p.Message })
	}
	return txn.Few(slices.Compact(convert(messages, func(m string) string { return positioned.ReplaceAllString(m, "") })), 10)
}
