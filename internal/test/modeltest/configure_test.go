package modeltest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// An operation is one administrative call, with the model's prediction of it.
type operation struct {
	what string
	who  authority
	// refusals are the reasons, besides authority, for which it must be refused.
	refusals []error
	// debatable marks a write that leaves a tool outside an admin's limits. It may
	// be refused as invalid or not, as long as the tool is never served.
	debatable bool
	// closed marks a write that begins to use what is not open to its toolset, and so is for admins alone.
	closed bool
	// Either configure or run makes the call. The first can join a transaction.
	configure func(context.Context, *toolset.Admin) error
	run       func(context.Context, access.Actor) error
	// apply makes an accepted change in the model. It is nil for a read.
	apply func()
}

// errInvalid stands for any problem.List.
var errInvalid = errors.New("invalid")

func (op *operation) refuse(reason error, when bool) {
	if when {
		op.refusals = append(op.refusals, reason)
	}
}

// resolve returns the named object, or nil for "". An unknown name is invalid.
func resolve[T any](op *operation, s objectSet[T], name string) *object[T] {
	op.refuse(errInvalid, name != "" && s[name] == nil)
	return s[name]
}

func resolveAll[T any](op *operation, s objectSet[T], names []string) (all []*object[T]) {
	for _, name := range names {
		all = append(all, resolve(op, s, name))
	}
	return all
}

func refs[T any](objects []*object[T]) []string {
	names := []string{}
	for _, o := range objects {
		names = append(names, o.ref())
	}
	return names
}

type collection[V any] func(*toolset.Admin) toolset.Collection[V]

// save makes op store v under a name, renaming the object if from is another.
func save[T, V any](op *operation, s objectSet[T], from, name string, state T, c collection[V], v V) *operation {
	text, _ := json.Marshal(v) // It only labels the step.
	op.what, op.who = fmt.Sprintf("save %T %q as %s", v, from, text), anyOf(access.Admin)
	op.refuse(problem.ErrNotFound, from != name && s[from] == nil)
	op.refuse(problem.ErrExists, from != name && s[name] != nil)
	op.configure = func(ctx context.Context, a *toolset.Admin) (err error) {
		if from == name {
			_, err = c(a).Put(ctx, v)
		} else {
			_, err = c(a).Update(ctx, from, v)
		}
		return err
	}
	op.apply = func() { s.put(from, name, state) }
	return op
}

func remove[T, V any](m *tenant, s objectSet[T], name string, c collection[V]) *operation {
	op := &operation{what: fmt.Sprintf("delete %T %q", *new(V), name), who: anyOf(access.Admin)}
	op.refuse(problem.ErrNotFound, s[name] == nil)
	op.refuse(problem.ErrInUse, inUse(m, s[name]))
	op.configure = func(ctx context.Context, a *toolset.Admin) error { return c(a).Delete(ctx, name, 0) }
	op.apply = func() {
		s[name].deleted = true
		delete(s, name)
	}
	return op
}

// saveTarget marks the URL with its tenant. Tenants share their servers, so
// that a quarantine which crossed from one to the other would show.
func (m site) saveTarget(from, name string, p place) *operation {
	target := mapping.Target{Name: name, URL: p.url + "?tenant=" + m.name, Publishers: &[]string{p.openTo}}
	return save(&operation{}, m.targets, from, name, p, (*toolset.Admin).Targets, target)
}

func (m site) savePolicy(from, name string, d demand) *operation {
	policy := access.Policy{Name: name}
	if d.role != "" {
		policy.Roles = []string{d.role}
	}
	if d.decider == anyApprover {
		policy.Approval = &access.Approval{}
	} else if d.decider != "" {
		policy.Approval = &access.Approval{Groups: []string{d.decider}}
	}
	return save(&operation{}, m.policies, from, name, d, (*toolset.Admin).Policies, policy)
}

func (m site) saveClient(from, name string, active bool) *operation {
	client := clientapp.Client{Name: name, Active: &active}
	return save(&operation{}, m.clients, from, name, standing{active}, (*toolset.Admin).Clients, client)
}

func (m site) saveProfile(from string, p mapping.AuthProfile) *operation {
	op := &operation{}
	op.refuse(errInvalid, len(p.Targets) == 0)
	p.Type = mapping.Bearer
	state := credential{p.Secret, resolveAll(op, m.targets, p.Targets), p.Publishers}
	return save(op, m.profiles, from, p.Name, state, (*toolset.Admin).AuthProfiles, p)
}

// publish saves a mapping, which it completes with the endpoints.
func (m site) publish(from string, v mapping.Mapping, endpoints map[string]endpoint) *operation {
	op := &operation{}
	v.API, v.Endpoints = &mapping.API{}, map[string]mapping.Rules{}
	taken := map[string]bool{"": false}
	for _, key := range slices.Sorted(maps.Keys(endpoints)) {
		e := endpoints[key]
		op.refuse(errInvalid, taken[e.name])
		taken[e.name] = e.name != ""
		v.Endpoints[key] = mapping.Rules{Name: e.name}
		v.API.Endpoints = append(v.API.Endpoints, mapping.Endpoint{
			Key: key, Description: fmt.Sprint(m.name, e),
			Input: json.RawMessage(`{"type":"object","properties":{"id":{"type":"string"}},"required":["id"]}`),
			REST: &mapping.REST{
				Method: e.method, Path: "/" + e.resource + "/{" + e.variable + "}",
				Parameters: []mapping.Parameter{{Argument: "id", Name: e.variable, In: mapping.InPath}},
			},
		})
	}
	state := api{endpoints, resolve(op, m.policies, v.RequiredPolicy), v.Publishers}
	save(op, m.mappings, from, v.Name, state, (*toolset.Admin).Mappings, v)
	op.what += fmt.Sprint(" over ", endpoints)
	return op
}

func keyWith(id string, roles []string, expired bool) clientapp.Key {
	key := clientapp.Key{ID: id, Claims: access.Claims{Roles: roles}}
	if expired {
		key.ExpiresAt = time.Unix(1, 0)
	}
	return key
}

func (m site) createKey(client string, roles []string) *operation {
	k := &apiKey{client: m.clients[client], roles: roles}
	op := &operation{what: fmt.Sprintf("create a key of %q with %v", client, roles), who: anyOf(access.Admin)}
	op.refuse(problem.ErrNotFound, k.client == nil)
	op.configure = func(ctx context.Context, a *toolset.Admin) error {
		created, secret, err := a.Keys(client).Create(ctx, keyWith("", roles, false))
		k.id, k.secret = created.ID, secret
		return err
	}
	op.apply = func() { m.keys = append(m.keys, k) }
	return op
}

// onKey begins an operation on a key, which may be another client's or tenant's.
func (m site) onKey(verb, client string, k *apiKey) *operation {
	op := &operation{
		what: fmt.Sprintf("%s key %d through client %q", verb, slices.Index(m.keys, k), client),
		who:  anyOf(access.Admin),
	}
	op.refuse(problem.ErrNotFound, k.deleted || k.client != m.clients[client])
	return op
}

func (m site) editKey(client string, k *apiKey, roles []string, expired bool) *operation {
	op := m.onKey(fmt.Sprintf("give %v and expired=%t to", roles, expired), client, k)
	op.refuse(errInvalid, k.revoked)
	op.configure = func(ctx context.Context, a *toolset.Admin) error {
		_, err := a.Keys(client).Update(ctx, keyWith(k.id, roles, expired))
		return err
	}
	op.apply = func() { k.roles, k.expired = roles, expired }
	return op
}

func (m site) revokeKey(client string, k *apiKey) *operation {
	op := m.onKey("revoke", client, k)
	op.configure = func(ctx context.Context, a *toolset.Admin) error {
		_, err := a.Keys(client).Revoke(ctx, k.id)
		return err
	}
	op.apply = func() { k.revoked = true }
	return op
}

func (m site) deleteKey(client string, k *apiKey) *operation {
	op := m.onKey("delete", client, k)
	op.configure = func(ctx context.Context, a *toolset.Admin) error { return a.Keys(client).Delete(ctx, k.id, 0) }
	op.apply = func() { k.deleted = true }
	return op
}
