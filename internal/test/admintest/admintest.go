// Package admintest is the tenant that the tests of the administrative services
// share. It reaches them only through their public API.
package admintest

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A Tenant is one tenant of a store, with an admin and Security at work in it.
// Its own methods fail the test if they are refused.
type Tenant struct {
	*toolset.Admin
	Registry  *registry.Admin
	Oversight *oversight.Admin
	Store     store.Store
	Name      string

	t testing.TB
}

// New returns the tenant "acme" of a new store. It has:
//
//   - the mapping "crm" (get, list, remove) and the mapping "billing" (invoice, refund);
//   - the targets "crm", "billing" and "staging";
//   - the auth profiles "service" and "elevated", for the target "crm";
//   - the policies "agents" and "leads", and the clients "desk" and "bot".
func New(t testing.TB) *Tenant { return In(t, memory.New(), "acme") }

// In is [New] for a given store and name.
func In(t testing.TB, st store.Store, name string) *Tenant {
	admin, security := Actor(access.Admin), Actor(access.Security)
	admin.Tenant, security.Tenant = name, name
	w := &Tenant{
		Admin: toolset.NewAdmin(st, admin, name), Registry: registry.NewAdmin(st, admin, name),
		Oversight: oversight.NewAdmin(st, security, name), Store: st, Name: name, t: t,
	}
	w.Publish("crm", CRM()...)
	w.Publish("billing", "invoice GET /invoices", "refund POST /refunds")
	for _, name := range []string{"crm", "billing", "staging"} {
		Put(t, w.Targets(), mapping.Target{Name: name, URL: "https://" + name + ".example/v2"})
	}
	for _, name := range []string{"service", "elevated"} {
		Put(t, w.AuthProfiles(), mapping.AuthProfile{Name: name, Type: mapping.Bearer, Secret: "token", Targets: []string{"crm"}})
	}
	Put(t, w.Policies(), access.Policy{Name: "agents", Roles: []string{"agent"}})
	Put(t, w.Policies(), access.Policy{Name: "leads", Roles: []string{"lead"}})
	Put(t, w.Clients(), clientapp.Client{Name: "desk"})
	Put(t, w.Clients(), clientapp.Client{Name: "bot"})
	return w
}

// Actor returns an actor of "acme", named after its role, who is granted the
// toolsets and exposures of the given names.
func Actor(role access.Role, granted ...string) access.Actor {
	return access.Actor{Name: string(role), Tenant: "acme", Roles: []access.Role{role}, Toolsets: granted, Exposures: granted}
}

// As returns the tenant's configuration as another actor sees it.
func (w *Tenant) As(actor access.Actor) *toolset.Admin {
	return toolset.NewAdmin(w.Store, actor, w.Name)
}

// CRM returns the operations that the mapping "crm" starts with.
func CRM() []string {
	return []string{"get GET /customers/{id}", "list GET /customers", "remove DELETE /customers/{id}"}
}

// API makes an API of operations written as "key METHOD /path". Each takes the
// query parameter q, and returns a name and an ssn.
func API(operations ...string) *mapping.API {
	api := &mapping.API{}
	for _, operation := range operations {
		words := strings.Split(operation, " ")
		n := len(words)
		rest := &mapping.REST{Method: words[n-2], Path: words[n-1], Parameters: []mapping.Parameter{{Argument: "q", Name: "q", In: mapping.InQuery}}}
		input := `{"type":"object","properties":{"q":{"type":"string"}}}`
		if _, after, ok := strings.Cut(rest.Path, "{"); ok {
			variable, _, _ := strings.Cut(after, "}")
			rest.Parameters = append(rest.Parameters, mapping.Parameter{Argument: "id", Name: variable, In: mapping.InPath})
			input = `{"type":"object","properties":{"q":{"type":"string"},"id":{"type":"string"}},"required":["id"]}`
		}
		api.Endpoints = append(api.Endpoints, mapping.Endpoint{
			Key: strings.Join(words[:n-2], " "), Title: "API title", Description: "API description", REST: rest,
			Input:  json.RawMessage(input),
			Output: json.RawMessage(`{"type":"object","properties":{"name":{"type":"string"},"ssn":{"type":"string"}}}`),
		})
	}
	return api
}

// Publish publishes a mapping of the operations, with no rules.
func (w *Tenant) Publish(name string, operations ...string) mapping.Mapping {
	w.t.Helper()
	return Put(w.t, w.Mappings(), mapping.Mapping{Name: name, API: API(operations...)})
}

// Open lets publishers use the mapping and the target of a name in the toolsets that the patterns name.
func (w *Tenant) Open(name string, patterns ...string) {
	w.t.Helper()
	m, target := Get(w.t, w.Mappings(), name), Get(w.t, w.Targets(), name)
	m.Publishers, target.Publishers = patterns, &patterns
	Put(w.t, w.Mappings(), m)
	Put(w.t, w.Targets(), target)
}

// NameEndpoint republishes a mapping with an external name for one endpoint.
func (w *Tenant) NameEndpoint(mappingName, key, name string) {
	w.t.Helper()
	Put(w.t, w.Mappings(), mapping.Mapping{Name: mappingName, Endpoints: map[string]mapping.Rules{key: {Name: name}}})
}

// Bind includes endpoints of a mapping, at the target of the same name.
func Bind(mappingName string, keys ...string) toolset.Binding {
	return toolset.Binding{Mapping: mappingName, Target: mappingName, Include: keys}
}

// Set makes a toolset that is assigned to the client "desk".
func Set(name string, bindings ...toolset.Binding) toolset.Toolset {
	return toolset.Toolset{Name: name, Mappings: bindings, Clients: []toolset.Assignment{{Client: "desk"}}}
}

// Save saves what [Set] makes.
func (w *Tenant) Save(name string, bindings ...toolset.Binding) toolset.Toolset {
	w.t.Helper()
	return Put(w.t, w.Toolsets(), Set(name, bindings...))
}

// Function makes a function that does nothing.
func Function(name string) registry.Function {
	return registry.Func(name, "", func(context.Context, struct{}) (string, error) { return "", nil })
}

// Expose exposes functions of the given names.
func (w *Tenant) Expose(exposure string, functions ...string) registry.Exposure {
	w.t.Helper()
	all := make([]registry.Function, len(functions))
	for i, name := range functions {
		all[i] = Function(name)
	}
	e, err := w.Registry.Expose(w.t.Context(), registry.Exposure{Name: exposure}, all...)
	require.NoError(w.t, err)
	return e
}

// Rows returns every row of the registry.
func (w *Tenant) Rows() []oversight.Tool {
	w.t.Helper()
	rows, _, err := w.Oversight.Tools(w.t.Context(), oversight.Query{})
	require.NoError(w.t, err)
	return rows
}

// Row returns the one row with the name, orphans aside.
func (w *Tenant) Row(name string) oversight.Tool {
	w.t.Helper()
	rows := slices.DeleteFunc(w.Rows(), func(row oversight.Tool) bool { return row.Name != name || row.Orphan })
	require.Len(w.t, rows, 1, "rows named %s", name)
	return rows[0]
}

// SetRules writes the rules of the named tool.
func (w *Tenant) SetRules(name string, rules registry.Rules) {
	w.t.Helper()
	row := w.Row(name)
	_, err := w.Registry.SetRules(w.t.Context(), row.Publisher, row.ID, rules)
	require.NoError(w.t, err)
}

// Revision returns the tenant's revision in the store.
func (w *Tenant) Revision() store.Revision {
	w.t.Helper()
	revision, err := w.Store.Revision(w.t.Context(), w.Name)
	require.NoError(w.t, err)
	return revision
}

// Refused returns the error of a call that must fail and write nothing.
func (w *Tenant) Refused(call func() error) error {
	w.t.Helper()
	before := w.Revision()
	err := call()
	require.Error(w.t, err)
	require.Equal(w.t, before, w.Revision(), "a refused call wrote something")
	return err
}

// RefusedPut is [Tenant.Refused] for saving a value.
func RefusedPut[T any](w *Tenant, c toolset.Collection[T], v T) error {
	w.t.Helper()
	return w.Refused(func() error { return Err(c.Put(w.t.Context(), v)) })
}

// Put saves a value, and returns it as stored.
func Put[T any](t testing.TB, c toolset.Collection[T], v T) T {
	t.Helper()
	v, err := c.Put(t.Context(), v)
	require.NoError(t, err)
	return v
}

// Get reads a value.
func Get[T any](t testing.TB, c toolset.Collection[T], name string) T {
	t.Helper()
	v, err := c.Get(t.Context(), name)
	require.NoError(t, err)
	return v
}

// Err returns the error of a call with one result.
func Err[T any](_ T, err error) error { return err }

// Paths returns the path of each problem in err, which must be a [problem.List].
func Paths(t testing.TB, err error) []string {
	t.Helper()
	var problems problem.List
	require.ErrorAs(t, err, &problems)
	paths := make([]string, len(problems))
	for i, p := range problems {
		paths[i] = p.Path
	}
	return paths
}
