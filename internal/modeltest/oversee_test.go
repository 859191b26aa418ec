package modeltest

import (
	"context"
	"slices"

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
	op.run = func(ctx context.Context, a access.Actor) error {
		return m.gateway.Oversight(a, m.name).SetOffline(ctx, t.id, "under review", ids...)
	}
	op.apply = func() {
		if !m.offline(t) {
			m.quarantines = append(m.quarantines, &quarantine{tools: []*tool{t}})
		}
		q := m.covering(t)[0]
		q.tools, q.operations = append(q.tools, peers...), append(q.operations, t.operation)
		q.followed = append(q.followed, t)
		m.seen.note(peersIncluded, len(peers) > 0)
	}
	return op
}

func (m site) setOnline(t *tool) *operation {
	op := &operation{what: "set online " + m.label(t), who: anyOf(access.Security)}
	op.refuse(problem.ErrNotFound, !slices.Contains(m.tools, t) && !m.offline(t))
	op.run = func(ctx context.Context, a access.Actor) error {
		m.seen.note(ownerCannotLift, m.offline(t) && managerOf(t.publisher.is.kind, t.publisher.name)(a, m.name))
		return m.gateway.Oversight(a, m.name).SetOnline(ctx, t.id)
	}
	op.apply = func() {
		m.seen.note(quarantineLifted, m.offline(t))
		m.quarantines = where(m.quarantines, func(q *quarantine) bool { return !slices.Contains(q.tools, t) })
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
