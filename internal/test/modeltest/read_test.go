package modeltest

import (
	"context"
	"fmt"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// Reads are operations too. Each checks that an actor is shown what is theirs, and no more.

func (r rules) named() registry.Rules {
	return registry.Rules{Policy: r.policy.ref(), Auth: r.profile.ref()}
}

func (m site) readTools(through registry.Publisher) *operation {
	op := &operation{what: fmt.Sprint("read the tools of ", through), who: managerOf(through.Kind, through.Name)}
	op.refuse(problem.ErrNotFound, m.publisher(through) == nil)
	op.run = func(ctx context.Context, a access.Actor) error {
		rows, err := m.gateway.Registry(a, m.name).Tools(ctx, through)
		if err != nil {
			return err
		}
		var want []registry.Tool
		for _, t := range m.toolsOf(m.publisher(through)) {
			want = append(want, registry.Tool{
				ID: t.id, Name: t.name, Mapping: t.mapping.ref(), Endpoint: t.key,
				Active: t.active, Quarantined: m.offline(t), Rules: t.own.named(),
			})
		}
		require.ElementsMatch(m.t, want, rows, op.what)
		return nil
	}
	return op
}

func (m site) readToolset(name string) *operation {
	op := &operation{what: fmt.Sprintf("read toolset %q", name), who: insider()}
	op.refuse(problem.ErrNotFound, m.toolsets[name] == nil)
	op.run = func(ctx context.Context, a access.Actor) error {
		got, err := m.gateway.Admin(a, m.name).Toolsets().Get(ctx, name)
		for _, b := range got.Mappings {
			for _, o := range b.Overrides {
				require.True(m.t, o.Policy == nil && o.Auth == nil || managerOf(registry.ByToolset, name)(a, m.name),
					"%q is shown the rules of toolset %q", a.Name, name)
			}
		}
		return err
	}
	return op
}

func (m site) readAllTenants() *operation {
	op := &operation{what: "oversee all tenants"}
	op.who = func(a access.Actor, _ string) bool { return a.Tenant != "" && anyOf(access.Security)(a, a.Tenant) }
	op.run = func(ctx context.Context, a access.Actor) error {
		rows, _, err := m.gateway.Oversight(a, access.All).Tools(ctx, oversight.Query{})
		if err != nil {
			return err
		}
		want, got := map[string]string{}, map[string]string{}
		for _, in := range where(m.tenants, func(in *tenant) bool { return anyOf(access.Security)(a, in.name) }) {
			for _, t := range in.tools {
				want[t.id] = in.name
			}
		}
		for _, row := range rows {
			got[row.ID] = row.Tenant
		}
		require.Equal(m.t, want, got, "the tools that %q oversees", a.Name)
		return nil
	}
	return op
}

func (m site) readAudit() *operation {
	op := &operation{what: "read the audit records", who: anyOf(access.Publisher, access.Admin, access.Security)}
	op.run = func(ctx context.Context, a access.Actor) error {
		records, _, err := m.gateway.Audit(ctx, a, payloadlog.Query{Tenant: m.name, Limit: 50})
		for _, r := range records {
			owns := func(t *tool) bool {
				return t.id == r.ToolID && managerOf(t.publisher.is.kind, t.publisher.name)(a, m.name)
			}
			require.True(m.t, r.Tenant == m.name && (anyOf(access.Security)(a, m.name) || slices.ContainsFunc(m.tools, owns)),
				"%q reads a record of %q in %q", a.Name, r.Tool, r.Tenant)
		}
		return err
	}
	return op
}
