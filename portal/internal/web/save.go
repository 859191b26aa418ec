package web

import (
	"errors"
	"maps"
	"net/url"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/toolset"
)

// errAsk ends the transaction of a change whose plan must be shown first.
var errAsk = errors.New("the plan has not been confirmed")

// save makes a change to a tenant's configuration, and reports whether it has. If not, f has
// what the form must show: the refusal, or the trial that waits for a confirmation.
//
// Change may be called several times, so it must do nothing but edit through its Admin.
func (v *visit) save(f *form, tenant string, change func(*toolset.Admin) error) bool {
	if err := v.saveOrTry(f, tenant, change); err != nil {
		*f = v.refused(err)
		return false
	}
	return f.Trial == nil
}

// saveOrTry is [visit.save], but returns the refusal. It saves a change that is harmless,
// or whose very plan the form confirms. Any other gets a trial, as does one that the form only tries.
func (v *visit) saveOrTry(f *form, tenant string, change func(*toolset.Admin) error) error {
	t := &trial{Tenant: tenant, Asked: v.asks("try"), Renewed: slices.ContainsFunc(v.r.PostForm["do"], isConfirmation)}
	_, err := manifest.ApplyFunc(v.ctx(), v.Gateway, v.actor, tenant, change, func(result *manifest.Result) error {
		if t.Plan = newPlan(result); t.Asked || !t.Plan.Harmless() && !v.asks(t.Confirmation()) {
			return errAsk
		}
		return nil
	})
	if errors.Is(err, manifest.ErrUnplanned) && v.ctx().Err() == nil {
		// What is damaged must not keep an admin from switching a client off, or from mending it.
		v.Logger.Warn("mcpgov: a change could not be planned", "tenant", tenant, "error", err)
		if t.Plan = nil; v.asks(t.Confirmation()) {
			return v.Gateway.Admin(v.actor, tenant).Atomically(v.ctx(), change)
		}
	} else if !errors.Is(err, errAsk) {
		f.plan = t.Plan
		return err
	}
	t.replay(v, change)
	f.Trial, v.asked = t, true
	return nil
}

// asks reports whether an action is among those of the submitted form.
func (v *visit) asks(action string) bool { return slices.Contains(v.r.PostForm["do"], action) }

// A question is a change that is only a button, such as Delete, and so has no form to show its plan in.
type question struct {
	// Verb and Object make the heading, as in "Delete" and "the policy agents".
	Verb, Object string
	// Back is the link to where the button is. Next is where the change leads, with the notice Done.
	Back, Next string
	Done       notice
}

// saveOrAsk is [visit.save] for a question, which it asks on a page of its own. If
// it does not answer the request, the error is the refusal.
func (v *visit) saveOrAsk(q question, change func(*toolset.Admin) error) (answered bool, err error) {
	var f form
	if err := v.saveOrTry(&f, v.tenant(), change); err != nil {
		return false, err
	}
	if f.Trial == nil {
		return true, v.done(q.Next, q.Done)
	}
	return true, v.ask(q, f.Trial, v.r.PostForm)
}

// ask shows a question's trial, in a form that posts the fields again with its confirmation.
func (v *visit) ask(q question, t *trial, posted url.Values) error {
	t.Question, v.asked = q, true
	fields := maps.Clone(posted)
	delete(fields, tokenField)
	fields["do"] = slices.DeleteFunc(slices.Clone(fields["do"]), isConfirmation)
	return v.render(page{Template: "question", Title: q.Verb + " " + q.Object + "?"}, struct {
		Trial  *trial
		Action string
		Fields url.Values
	}{t, withQuery(v.r.URL.EscapedPath()[1:], v.query), fields})
}

// saveObject replaces the object that the request's path names, or else creates one.
func saveObject[T any](v *visit, objects toolset.Collection[T], object T) (err error) {
	if name := v.r.PathValue("name"); name == "" {
		_, err = objects.Create(v.ctx(), object)
	} else {
		_, err = objects.Update(v.ctx(), name, object)
	}
	return err
}

// saving returns the change that is [saveObject].
func saving[T any](v *visit, of func(*toolset.Admin) toolset.Collection[T], object T) func(*toolset.Admin) error {
	return func(a *toolset.Admin) error { return saveObject(v, of(a), object) }
}

// deleteOrAsk is [visit.saveOrAsk] for deleting the object that the request's path names.
func deleteOrAsk[T any](v *visit, of func(*toolset.Admin) toolset.Collection[T], section string, version int64) (answered bool, err error) {
	name := v.r.PathValue("name")
	q := question{
		Verb: "Delete", Object: "the " + txn.Of(of(v.admin())).Kind.String() + " " + name,
		Back: link(section, v.tenant(), name), Next: tenantList(section, v.tenant()), Done: deleted,
	}
	return v.saveOrAsk(q, func(a *toolset.Admin) error { return of(a).Delete(v.ctx(), name, version) })
}
