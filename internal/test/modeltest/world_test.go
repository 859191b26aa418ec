package modeltest

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"maps"
	"net/netip"
	"slices"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
)

// A world is one store with its gateways, beside the model of its two tenants.
type world struct {
	t       *rapid.T
	store   *memory.Store
	outside *outside
	// gateway is asked after every step. Replica is asked seldom, so it catches
	// up with many changes at once, and is given no function.
	gateway, replica *mcpgov.Gateway
	tenants          []*tenant
	// stored is each tenant's state after the last step, and replicaAt its
	// revision when the replica was last asked.
	stored    map[string]state
	replicaAt map[string]store.Revision
}

// A site is the world as seen from one tenant.
type site struct {
	*world
	*tenant
	other *tenant
}

func newWorld(t *rapid.T, seen tally) *world {
	w := &world{
		t: t, store: memory.New(), outside: &outside{},
		tenants: []*tenant{newTenant("north", seen), newTenant("south", seen)},
		stored:  map[string]state{}, replicaAt: map[string]store.Revision{},
	}
	w.gateway, w.replica = w.start(), w.start()
	for _, m := range w.tenants {
		w.stored[m.name] = w.read(m.name)
	}
	return w
}

func (w *world) site(i int) site { return site{w, w.tenants[i], w.tenants[1-i]} }

func (w *world) start() *mcpgov.Gateway {
	g, err := mcpgov.New(mcpgov.Options{
		Store: w.store, Transport: w.outside, Resolver: noAddresses{}, Secrets: secret, Logger: slog.New(slog.DiscardHandler),
	})
	require.NoError(w.t, err)
	w.t.Cleanup(func() { require.NoError(w.t, g.Close(context.Background())) })
	return g
}

// noAddresses resolves the model's hosts, which exist only in its transport.
type noAddresses struct{}

func (noAddresses) LookupNetIP(context.Context, string, string) ([]netip.Addr, error) {
	return nil, nil
}

// A state is all that the store holds for a tenant, history included.
type state struct {
	revision  store.Revision
	documents map[store.Key][]byte
}

func (w *world) read(tenant string) state {
	s := state{documents: map[store.Key][]byte{}}
	require.NoError(w.t, w.store.View(w.t.Context(), tenant, func(tx store.ReadTx) error {
		s.revision = tx.Revision()
		keys, err := tx.Changes(0)
		for _, key := range keys {
			if data, err := tx.Get(key); err == nil {
				s.documents[key] = data
			} else if !errors.Is(err, store.ErrNotFound) {
				return err
			}
		}
		return err
	}))
	return s
}

func (w *world) requireUnchanged(tenant, why string) {
	was, now := w.stored[tenant], w.read(tenant)
	require.Equal(w.t, was.revision, now.revision, "the revision of %s, %s", tenant, why)
	if !maps.EqualFunc(was.documents, now.documents, bytes.Equal) {
		require.Equal(w.t, was.documents, now.documents, "the documents of %s, %s", tenant, why)
	}
}

// try has the actor make the call, whose answer must be the one predicted.
func (m site) try(a access.Actor, op *operation) (err error) {
	if op.run != nil {
		err = op.run(m.t.Context(), a)
	} else {
		err = op.configure(m.t.Context(), m.gateway.Admin(a, m.name))
	}
	refusals := slices.Clone(op.refusals)
	_, invalid := errors.AsType[problem.List](err)
	if invalid && op.debatable {
		refusals = append(refusals, errInvalid)
	}
	if op.closed && !anyOf(access.Admin)(a, m.name) {
		refusals = append(refusals, errInvalid)
	}
	if !op.who(a, m.name) {
		if !insider()(a, m.name) {
			refusals = nil // An outsider must not even learn what exists.
		}
		refusals = append(refusals, problem.ErrForbidden)
	}
	given := func(reason error) bool { return errors.Is(err, reason) || invalid && errors.Is(reason, errInvalid) }
	if (err != nil || len(refusals) > 0) && !slices.ContainsFunc(refusals, given) {
		m.t.Fatalf("in %s, %q: %s => %v, but the model's reasons to refuse are %v", m.name, a.Name, op.what, err, refusals)
	}
	return err
}

// perform has everyone who lacks the authority try the operation, and then the
// actor. It checks that nothing changes that should not.
func (m site) perform(a access.Actor, op *operation) {
	for _, intruder := range actors(m.name, m.other.name) {
		if entitled := op.who(intruder, m.name); !entitled || op.closed && !anyOf(access.Admin)(intruder, m.name) {
			_ = m.try(intruder, op)
			m.seen.note(closedToPublisher, entitled && len(op.refusals) == 0)
			m.seen.note(otherTenantActor, intruder.Tenant == m.other.name)
		}
	}
	m.requireUnchanged(m.name, "after calls without authority")

	err := m.try(a, op)
	m.t.Logf("in %s, %q: %s => %v", m.name, a.Name, op.what, err)
	m.seen.note(refusedInUse, errors.Is(err, problem.ErrInUse))
	m.requireUnchanged(m.other.name, "after a step in the other tenant")
	if err != nil || op.apply == nil {
		m.requireUnchanged(m.name, "after a read or a refusal")
		return
	}
	op.apply()
	m.settle()
	m.settleRequests()
	m.stored[m.name] = m.read(m.name)
	m.checkRegistry()
}

// inFailingTx puts op in a transaction with a refused write. Though the errors of both
// are ignored, neither may be committed.
func (m site) inFailingTx(op *operation) *operation {
	return &operation{
		what: "in a transaction that is to fail, " + op.what, who: op.who, closed: op.closed,
		refusals: append(op.refusals, problem.ErrNotFound, problem.ErrForbidden), debatable: op.debatable,
		configure: func(ctx context.Context, a *toolset.Admin) error {
			return a.Atomically(ctx, func(a *toolset.Admin) error {
				m.seen.note(rolledBack, op.configure(ctx, a) == nil)
				_ = a.Targets().Delete(ctx, "absent", 0)
				return nil
			})
		},
	}
}
