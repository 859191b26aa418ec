package web

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov/internal/config/secrets"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/portal/internal/refusal"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func (s *site) routeSecrets() {
	s.collections = append(s.collections, entry{"secrets", "Secrets", []access.Role{access.Admin}})
	create := tenantFirst("secrets", "New secret", (*visit).editSecret)
	s.handle("GET /secrets", (*visit).listSecrets)
	s.handle("GET /secrets/new", create)
	s.handle("POST /secrets/new", create)
	s.handle("GET /secrets/{tenant}/{name}", adminsOnly((*visit).editSecret))
	s.handle("POST /secrets/{tenant}/{name}", adminsOnly((*visit).editSecret))
}

func (v *visit) listSecrets() error {
	if err := v.actor.Require(access.Admin, v.actor.Tenant); err != nil {
		return err
	}
	rows, pages, err := acrossTenants(v, "secrets", objectsPerPage, func(tenant string, q toolset.Query) (rows []collectionRow, next string, err error) {
		stored, next, err := v.Gateway.Admin(v.actor, tenant).Secrets().Find(v.ctx(), q)
		for _, s := range stored {
			rows = append(rows, collectionRow{Tenant: tenant, Name: s.Name, Cells: []string{secretStatus(s), s.SetBy, either(s.Unreadable, "", when(s.SetAt))}})
		}
		return rows, next, err
	})
	if err != nil {
		return err
	}
	return v.renderCollection(collectionWords{
		Section: "secrets", Title: "Secrets", Noun: "secret", Columns: []string{"Status", "Set by", "Set at"},
		Lead:  "The values that auth profiles name. They are stored encrypted, and nobody can read one again.",
		Empty: "Add one for each name in an auth profile, unless the gateway has it from its own source.",
	}, rows, pages)
}

func secretStatus(s toolset.Secret) string {
	switch {
	case s.Overridden:
		return "Not used: the gateway's own source has one"
	case s.Unreadable:
		return "Cannot be decrypted"
	}
	return "Set"
}

// A secretForm never has a value, not even one that was just refused.
type secretForm struct {
	form
	Tenant string
	// Name is the one in the path, and Typed that in the form of a new secret.
	Name, Typed string
	// Stored is nil until there is a value. Unavailable says why there can be none.
	Stored      *toolset.Secret
	Unavailable error
}

// Seen stands in for the version that a secret lacks.
func (f secretForm) Seen() string {
	if f.Stored == nil {
		return ""
	}
	return f.Stored.SetAt.UTC().Format(time.RFC3339Nano)
}

// editSecret shows the form of a secret, and does what a submitted one asks. A name in
// the path need not be stored yet, so that a profile can link to it.
func (v *visit) editSecret() error {
	stored := v.admin().Secrets()
	f := secretForm{Tenant: v.tenant(), Name: v.r.PathValue("name"), Unavailable: stored.Available()}
	name := cmp.Or(f.Name, v.field("name"))
	switch s, err := stored.Get(v.ctx(), name); {
	case err == nil:
		f.Stored = &s
	case !errors.Is(err, problem.ErrNotFound):
		return err
	}
	if v.submitted() {
		var err error
		done := saved
		switch {
		case f.Name != "" && f.Stored != nil && v.r.Form.Has("seen") && v.field("seen") != f.Seen():
			err = &refusal.Refusal{Status: http.StatusPreconditionFailed, Message: fmt.Sprintf(
				"%s has set this secret since you opened it, at %s. Its value cannot be had back; to go on all the same, submit this again.", f.Stored.SetBy, when(f.Stored.SetAt))}
		case v.field("do") == "delete":
			if answered, err := v.askToDeleteSecret(f); answered || err != nil {
				return err
			}
			done, err = deleted, stored.Delete(v.ctx(), name)
		case f.Name == "" && f.Stored != nil: // The value that it would replace cannot be had back.
			err = fmt.Errorf("the secret %q %w; open it to replace its value", name, problem.ErrExists)
		default:
			_, err = stored.Set(v.ctx(), name, strings.ReplaceAll(v.r.PostFormValue("value"), "\r\n", "\n"))
		}
		if err == nil {
			return v.done(tenantList("secrets", f.Tenant), done)
		}
		if f.form = v.refused(err); f.Field("name", "", "").Problem == "" { // Otherwise it may be a value.
			f.Typed = name
		}
	}
	if f.Name == "" {
		f.Stored = nil
	}
	return v.render(page{Template: "secret-form", Title: cmp.Or(f.Name, "New secret"), Status: f.status}, f)
}

// askToDeleteSecret shows what deleting a stored secret would break, unless the form confirms just that.
func (v *visit) askToDeleteSecret(f secretForm) (answered bool, err error) {
	if f.Stored == nil {
		return false, nil
	}
	result, err := v.lossOfSecret(*f.Stored)
	t := &trial{Tenant: f.Tenant, Plan: newPlan(result), Renewed: slices.ContainsFunc(v.r.PostForm["do"], isConfirmation)}
	if err != nil || v.asks(t.Confirmation()) {
		return false, err
	}
	q := question{Verb: "Delete", Object: "the secret " + f.Stored.Name, Back: link("secrets", f.Tenant, f.Stored.Name)}
	return true, v.ask(q, t, url.Values{"do": {"delete"}, "seen": {f.Seen()}}) // A typed value stays out of the page.
}

// lossOfSecret returns the plan of deleting a secret, which no manifest can state.
func (v *visit) lossOfSecret(s toolset.Secret) (*manifest.Result, error) {
	var result manifest.Result
	err := v.reading(v.tenant(), func(a *toolset.Admin) error {
		profiles, _, err := a.AuthProfiles().Find(v.ctx(), toolset.Query{})
		for _, p := range profiles {
			if s.Overridden || !slices.Contains(secrets.NamedBy(p), s.Name) {
				continue
			}
			using, err := v.usedBy(a, v.tenant(), toolset.KindAuthProfile, p.Name, shownLines)
			if err != nil {
				return err
			}
			detail := "calls that carry it will fail" + either(len(using.First) > 0, ", as in "+using.String(), "")
			result.Changes = append(result.Changes, manifest.Change{
				Action: toolset.ActionUpdate, Kind: toolset.KindAuthProfile, Name: p.Name, Breaking: true, Details: []string{detail},
			})
		}
		return err
	})
	if len(result.Changes) == 0 {
		result.Changes = []manifest.Change{{Action: toolset.ActionDelete, Kind: "secret", Name: s.Name, Details: []string{"its value cannot be had back"}}}
	}
	return &result, err
}

// A secretWarning is one on the page of an auth profile.
type secretWarning struct {
	Message string
	// Link leads to the secret's form, for one who can fill it.
	Link string
}

func (v *visit) secretWarnings(p mapping.AuthProfile) (warnings []secretWarning) {
	canSet := v.has(access.Admin) && v.admin().Secrets().Available() == nil
	for _, w := range p.Warnings {
		warning := secretWarning{Message: w.Message}
		for _, name := range secrets.NamedBy(p) {
			if canSet && strings.Contains(w.Message, `"`+name+`"`) {
				warning.Link = link("secrets", v.tenant(), name)
			}
		}
		warnings = append(warnings, warning)
	}
	return warnings
}

// inspect gives the toolsets of a list the warnings that a read within [visit.reading] leaves out.
func (v *visit) inspect(list toolsetList) {
	byTenant := map[string][]*toolset.Toolset{}
	add := func(rows []toolsetRow) {
		for i, row := range rows {
			byTenant[row.Tenant] = append(byTenant[row.Tenant], &rows[i].Toolset)
		}
	}
	add(list.Rows)
	for _, card := range list.Cards {
		add(card.Rows)
	}
	for tenant, sets := range byTenant {
		a := v.Gateway.Admin(v.actor, tenant)
		txn.Of(a.Toolsets()).Inspect(v.ctx(), txn.Of(a), sets...)
	}
}
