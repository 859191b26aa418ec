package rollback_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/admintest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestAfterAnyChangesARollbackGivesTheTenantAsItWas(t *testing.T) {
	t.Parallel()
	for _, seed := range []uint64{1, 4, 5, 12} {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w, dice := newTenant(t), rand.New(rand.NewPCG(seed, 17))
			states := map[int64]string{}
			for range 10 {
				for range 12 {
					w.changeAtRandom(dice)
					if dice.IntN(4) == 0 || len(states) == 0 {
						states[w.now()] = w.state()
					}
				}
				revision := pick(dice, slices.Sorted(maps.Keys(states))...)
				plan := w.rollBack(whole(revision))
				require.Equal(t, states[revision], w.state(), "revision %d, by:\n%s", revision, plan)
			}
		})
	}
}

func pick[T any](dice *rand.Rand, among ...T) T { return among[dice.IntN(len(among))] }

// changeAtRandom tries changes until one is accepted. Names are few, so that they are reused and swapped.
func (w tenant) changeAtRandom(dice *rand.Rand) {
	ctx := w.t.Context()
	api := func() *mapping.API {
		return admintest.API(
			pick(dice, "get GET /customers/{id}", "get POST /customers/{id}", "fetch GET /customers/{id}"),
			pick(dice, "list GET /customers", "list GET /people"), pick(dice, "remove DELETE /customers/{id}", "purge POST /purge"))
	}
	mappings, policies, clients, targets := []string{"crm", "billing", "erp"}, []string{"agents", "leads", "staff"}, []string{"desk", "bot", "app"}, []string{"crm", "staging", "test"}
	toolsets := []string{"support", "support-x", "sales"}
	editToolset := func(s *toolset.Toolset) {
		if len(s.Mappings) == 0 || dice.IntN(6) == 0 {
			s.Mappings = []toolset.Binding{{Mapping: pick(dice, mappings...), Target: pick(dice, targets...), Include: []string{"*"}}}
		}
		b := &s.Mappings[0]
		switch dice.IntN(6) {
		case 0:
			b.Include = pick(dice, []string{"*"}, []string{"list"}, []string{"get"})
		case 1:
			b.Policy, b.Auth = pick(dice, "", "agents", "leads"), pick(dice, "", "service")
		case 2, 3:
			b.Overrides = map[string]toolset.Override{pick(dice, "get", "list"): {Policy: new(pick(dice, "", "agents", "staff"))}}
		case 4:
			s.Status = pick(dice, toolset.Active, toolset.Active, toolset.Inactive)
		}
		s.Clients = []toolset.Assignment{{Client: pick(dice, clients...)}}
	}
	editMapping := func(m *mapping.Mapping) {
		if m.Digest == "" || dice.IntN(2) == 0 {
			m.API = api()
		}
		switch dice.IntN(5) {
		case 0:
			m.Hide = pick(dice, []string{}, []string{"name"})
		case 1:
			m.RequiredPolicy = pick(dice, "", "agents")
		case 2: // With these, two toolsets can come to share a tool's name.
			m.Endpoints = map[string]mapping.Rules{"list": {Name: "x-list"}, "get": {Name: "list"}}
		case 3:
			m.Endpoints = map[string]mapping.Rules{"list": {Response: map[string]mapping.Field{"ssn": {Hide: dice.IntN(2) == 0}}}}
		}
	}
	for before := w.now(); w.now() == before; {
		switch dice.IntN(12) {
		case 0:
			alter(ctx, dice, w.Targets(), targets, func(t *mapping.Target) *string { return &t.Name }, func(t *mapping.Target) {
				t.URL = pick(dice, "https://a.example", "https://b.example")
			})
		case 1:
			alter(ctx, dice, w.Policies(), policies, func(p *access.Policy) *string { return &p.Name }, func(p *access.Policy) {
				p.Roles = []string{pick(dice, "agent", "lead")}
			})
		case 2:
			alter(ctx, dice, w.Clients(), clients, func(c *clientapp.Client) *string { return &c.Name }, func(c *clientapp.Client) {
				c.Active = new(dice.IntN(4) > 0)
			})
		case 3:
			alter(ctx, dice, w.AuthProfiles(), []string{"service", "elevated"}, func(p *mapping.AuthProfile) *string { return &p.Name }, func(p *mapping.AuthProfile) {
				p.Type, p.Secret, p.Targets = mapping.Bearer, "token", []string{pick(dice, targets...)}
			})
		case 4, 5, 6:
			alter(ctx, dice, w.Mappings(), mappings, func(m *mapping.Mapping) *string { return &m.Name }, editMapping)
		case 7:
			for _, row := range w.Rows() {
				if row.Orphan {
					require.NoError(w.t, w.Oversight.ClearOrphan(ctx, row.ID))
				}
			}
		default:
			alter(ctx, dice, w.Toolsets(), toolsets, func(s *toolset.Toolset) *string { return &s.Name }, editToolset)
		}
	}
}

// alter tries to create, edit, rename or delete one of a collection's objects. It may well be refused.
func alter[T any](ctx context.Context, dice *rand.Rand, c toolset.Collection[T], names []string, nameOf func(*T) *string, edit func(*T)) {
	name := pick(dice, names...)
	v, _ := c.Get(ctx, name)
	switch dice.IntN(6) {
	case 0:
		_ = c.Delete(ctx, name, 0)
	case 1:
		*nameOf(&v) = pick(dice, names...)
		_, _ = c.Update(ctx, name, v)
	default:
		*nameOf(&v) = name
		edit(&v)
		_, _ = c.Put(ctx, v)
	}
}
