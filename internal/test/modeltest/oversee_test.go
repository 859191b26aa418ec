package modeltest

import (
	"context"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
)

func (m site) setOffline(t *tool, peers []*tool) *operation {
	op := &operation{what: "set offline " + m.label(t), who: anyOf(access.Security)}
	op.refuse(problem.ErrNotFound, !slices.Contains(m.tools, t))
	var ids []string
	for _, peer := range peers {
		op.what += " with " + m.label(peer)
		op.refuse(errInvalid, !slices.Contains(m.tools, peer) || peer.operation != t.operation)
		ids = append(ids, peer.id)
	}
	var officer access.Actor
	op.run = func(ctx context.Context, a access.Actor) error {
		officer = a
		return m.gateway.Oversight(a, m.name).SetOffline(ctx, t.id, "under review", ids...)
	}
	op.apply = func() {
		own := where(m.quarantines, func(q *quarantine) bool { return q.tools[0] == t && q.actor == officer.Name })
		if len(own) == 0 {
			own = []*quarantine{{actor: officer.Name}}
			m.quarantines = append(m.quarantines, own[0])
		}
		stored, err := m.gateway.Oversight(officer, m.name).QuarantinesOf(m.t.Context(), t.id)
		require.NoError(m.t, err)
		for _, named := range append([]*tool{t}, peers...) {
			for _, covered := range append([]*tool{named}, m.successors(named, stored[0].Tools)...) {
				own[0].tools, own[0].operations = append(own[0].tools, covered), append(own[0].operations, covered.operation)
			}
		}
		m.seen.note(peersIncluded, len(peers) > 0)
	}
	return op
}

// successors returns the tools that have taken the place of one that is not active.
// The model does not know which rows were written last, so of the tools that may
// have, it takes those that the gateway covered.
func (m site) successors(t *tool, covered []string) []*tool {
	now, exists := reach(t.origin, t.target)
	return where(m.tools, func(other *tool) bool {
		same := other.name == t.name || other.operation == t.operation || exists && other.operation == now
		return !t.active && other.active && same && slices.Contains(covered, other.id)
	})
}

func (m site) setOnline(t *tool) *operation {
	op := &operation{what: "set online " + m.label(t), who: anyOf(access.Security)}
	var meant []*quarantine
	op.run = func(ctx context.Context, a access.Actor) error {
		meant, op.refusals = m.quarantinesMeant(t, a.Name), nil
		op.refuse(problem.ErrNotFound, !slices.Contains(m.tools, t) && !m.offline(t))
		op.refuse(problem.ErrInUse, len(meant) > 1)
		m.seen.note(ownerCannotLift, m.offline(t) && managerOf(t.publisher.is.kind, t.publisher.name)(a, m.name))
		return m.gateway.Oversight(a, m.name).SetOnline(ctx, t.id)
	}
	op.apply = func() {
		m.seen.note(quarantineLifted, m.offline(t))
		m.quarantines = where(m.quarantines, func(q *quarantine) bool { return !slices.Contains(meant, q) })
	}
	return op
}

func (m site) clearOrphan(t *tool) *operation {
	op := &operation{what: "clear " + m.label(t), who: anyOf(access.Security)}
	if slices.Contains(m.tools, t) {
		op.refuse(problem.ErrInUse, !t.publisher.deleted)
	} else {
		op.refuse(problem.ErrNotFound, true)
	}
	op.run = func(ctx context.Context, a access.Actor) error {
		return m.gateway.Oversight(a, m.name).ClearOrphan(ctx, t.id)
	}
	op.apply = func() {
		m.tools, m.cleared = where(m.tools, func(other *tool) bool { return other != t }), append(m.cleared, t)
	}
	return op
}
