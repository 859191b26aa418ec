package web

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/portal/internal/refusal"
	"github.com/mcpgov/mcpgov/registry/access"
)

// adminsOnly spares others a form that they could not save, and the server the work of reading one.
func adminsOnly(serve func(*visit) error) func(*visit) error {
	return func(v *visit) error {
		if err := v.actor.Require(access.Admin, v.tenant()); err != nil {
			return err
		}
		return serve(v)
	}
}

// writersOnly is adminsOnly, except that it admits a publisher to the mappings that it manages.
func writersOnly(serve func(*visit) error) func(*visit) error {
	return func(v *visit) error {
		if err := v.mayWrite(); err != nil {
			return err
		}
		return serve(v)
	}
}

// mayWrite returns an error unless the actor may write the object of the catalog that
// the request's path names or, if that names none, a new one of its section.
func (v *visit) mayWrite() error {
	tenant, name := cmp.Or(v.tenant(), v.actor.Tenant), v.r.PathValue("name")
	if !strings.HasPrefix(v.r.URL.Path, "/mappings") || !txn.ManagesSome(v.actor, tenant, txn.Mapping) {
		return v.actor.Require(access.Admin, tenant)
	}
	if name == "" {
		return nil
	}
	return txn.RequireManages(v.actor, tenant, txn.Mapping, name)
}

// tenantFirst is writersOnly for a new object. An actor of all tenants is asked whose it will be.
func tenantFirst(section, title string, serve func(*visit) error) func(*visit) error {
	return func(v *visit) error {
		typed := control{Value: v.field("tenant"), Problem: tenantProblem(v.field("tenant"))}
		mistyped := typed.Problem != "" && v.actor.Tenant == access.All && !v.submitted()
		if v.tenant() != "" && !mistyped || v.mayWrite() != nil {
			return writersOnly(serve)(v)
		}
		tenants, err := v.tenantChoices()
		if err != nil {
			return err
		}
		p := page{Template: "tenant-first", Title: title}
		if mistyped {
			p.Status = http.StatusUnprocessableEntity
		}
		return v.render(p, struct {
			Section, Title string
			Tenants        choices
			Typed          control
		}{section, title, tenants, typed})
	}
}

// A catalogForm is what the forms of the catalog share.
type catalogForm struct {
	form
	// Name is that of the stored object, and "" for a new one.
	Tenant, Name string
	// Version is the one that the form was opened at, and NamedAt its [namedAtField].
	Version  int64
	NamedAt  string
	Writable bool
}

func (v *visit) catalogForm() catalogForm {
	return catalogForm{Tenant: v.tenant(), Name: v.r.PathValue("name"), NamedAt: v.field(namedAtField), Writable: v.mayWrite() == nil}
}

// openedAt returns the version that a form was opened at. Zero would overwrite any.
func (v *visit) openedAt() (int64, error) {
	version, err := strconv.ParseInt(v.field(versionField), 10, 64)
	if err != nil || version <= 0 {
		return 0, &refusal.Refusal{Status: http.StatusBadRequest, Message: "the form does not say which version it changes"}
	}
	return version, nil
}

func (v *visit) submitted() bool { return v.r.Method == http.MethodPost }
