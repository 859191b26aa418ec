package manifest

import (
	"context"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset"
)

// planRollbackAsReader is [run.planAsReader] for a rollback, and an actor who may write nothing.
func (r *run) planRollbackAsReader(ctx context.Context, to Restore) (*Result, error) {
	admin, p := r.actor, &readerPlan{run: r}
	admin.Roles = []access.Role{access.Admin}
	asAdmin := *r
	asAdmin.admin = txn.With(r.admin, func(s *txn.Scope) { s.Actor = admin })
	var done *restorer
	scope := txn.Of(r.admin)
	err := scope.Plan(store.WithViewHint(ctx, store.ViewHint{Long: to.Kind == ""}), access.Viewer, func(tx *txn.Tx) error {
		past, err := tx.Past(to.Revision)
		if err != nil {
			return err
		}
		if !r.actor.Has(access.Security, r.Tenant) {
			if err := p.conceal(tx); err != nil {
				return err
			}
			past.KeepTools(tx)
		}
		tx.Actor, tx.Commands = admin, nil
		done = &restorer{run: asAdmin.in(tx), to: to, past: past}
		return done.carryOut(ctx)
	})
	if err != nil {
		return nil, err
	}
	done.warnf(NotPermitted, "This is what an admin's rollback would do, without the earlier values. %s could not carry it out.", r.actor.Name)
	if !r.actor.Has(access.Security, r.Tenant) {
		done.warnf(Incomplete, "%s may not see tools' own policies and auth profiles, so this plan leaves those out. To see them, plan with the %s role.",
			r.actor.Name, access.Security)
	}
	done.result.withholdValues(scope.Redactor)
	return &done.result, nil
}

// withholdValues leaves earlier values to the history, which redacts them: a secret may be why they were changed.
func (r *Result) withholdValues(redactor payloadlog.Redactor) {
	redact := func(text string) string {
		// The history hides a value by its setting's name, and a claim may have any name.
		if sentence, _, hasList := strings.Cut(text, " ["); hasList &&
			(strings.Contains(text, "the claim ") || slices.ContainsFunc(strings.Fields(text), redactor.Secret)) {
			return sentence + " [REDACTED]"
		}
		return string(redactor.Redact([]byte(text)))
	}
	withhold := func(text string) string {
		setting, values, _ := strings.Cut(text, ": ")
		if strings.Contains(values, " → ") || strings.IndexAny(values, "+-") == 0 { // See [compare].
			return setting + ": changed"
		}
		return redact(text)
	}
	for i, c := range r.Changes {
		if r.Changes[i].Loosens = convert(c.Loosens, withhold); c.Kind == toolset.KindInstructions {
			c.Details = nil
		}
		r.Changes[i].Details = convert(c.Details, withhold)
	}
	for i, w := range r.Warnings {
		r.Warnings[i].Message = redact(w.Message)
	}
}
