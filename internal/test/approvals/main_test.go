package approvals_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/oversight/approval"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/access/celrule"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	create = "support-create"
	credit = `{"full_nm":"Ana","credit":900}`
)

func creditOf(n int) string { return fmt.Sprintf(`{"full_nm":"Ana","credit":%d}`, n) }

func approver(name string, groups ...string) access.Actor {
	return access.Actor{Name: name, Tenant: fixture.Tenant, Roles: []access.Role{access.Approver}, Groups: groups}
}

// A gated fixture has the policy "credits" on the tool "support-create". Its caller holds the fixture's key.
type gated struct {
	*fixture.Fixture
	opts   mcpgov.Options
	caller access.Caller
	inbox  *mcpgov.Inbox
}

func newGated(t *testing.T, rule access.Approval, opts mcpgov.Options) *gated {
	opts.Conditions = celrule.New()
	g := &gated{Fixture: fixture.NewWith(t, opts), opts: opts}
	g.caller, g.inbox = access.Caller{Tenant: fixture.Tenant, KeyID: g.Key.ID}, g.Approvals(approver("maria"), fixture.Tenant)
	g.setRule(&rule)
	g.Override("create", toolset.Override{Policy: new("credits")})
	return g
}

// always has every call of "support-create" wait.
func always(t *testing.T) *gated { return newGated(t, access.Approval{}, mcpgov.Options{}) }

func (g *gated) setRule(rule *access.Approval) {
	fixture.Put(g.T, g.Config.Policies(), access.Policy{Name: "credits", Approval: rule})
}

// replica starts another gateway on the store.
func (g *gated) replica(st store.Store) *fixture.Replica {
	opts := g.opts
	opts.Store = st
	return fixture.NewReplica(g.T, opts)
}

func callAs(r *fixture.Replica, caller access.Caller, tool, arguments string) *mcpgov.Result {
	r.T.Helper()
	result, err := r.Call(r.T.Context(), caller, mcpgov.Request{Tool: tool, Arguments: json.RawMessage(arguments)})
	require.NoError(r.T, err)
	return result
}

func (g *gated) call(arguments string) *mcpgov.Result {
	g.T.Helper()
	return callAs(g.Replica, g.caller, create, arguments)
}

func (g *gated) ends(outcome payloadlog.Outcome, arguments string) *mcpgov.Result {
	g.T.Helper()
	result := g.call(arguments)
	require.Equal(g.T, outcome, result.Outcome, result.Text)
	return result
}

// waits returns the ID of the request that the call must wait for.
func (g *gated) waits(arguments string) string {
	g.T.Helper()
	return g.ends(payloadlog.OutcomePending, arguments).ApprovalID
}

func (g *gated) approve(id string) string {
	g.T.Helper()
	_, err := g.inbox.Approve(g.T.Context(), id, "")
	require.NoError(g.T, err)
	return id
}

func (g *gated) request(id string) approval.Request {
	g.T.Helper()
	r, err := g.inbox.Get(g.T.Context(), id)
	require.NoError(g.T, err)
	return r
}

func listed(t *testing.T, inbox *mcpgov.Inbox, status approval.Status) (ids []string) {
	t.Helper()
	for q := (approval.Query{Status: status, Limit: 7}); ; {
		page, next, err := inbox.List(t.Context(), q)
		require.NoError(t, err)
		for _, r := range page {
			ids = append(ids, r.ID)
		}
		if q.After = next; next == "" {
			return ids
		}
	}
}

// together runs n calls at once.
func together[T any](n int, call func(i int) T) []T {
	results, start := make([]T, n), make(chan struct{})
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() {
			<-start
			results[i] = call(i)
		})
	}
	close(start)
	wg.Wait()
	return results
}

// A hookedStore hands each write of an approval's entry to a test, which makes it or not.
type hookedStore struct {
	*memory.Store
	onSwap func(key, value string, write func() error) error
	loads  atomic.Int32
}

func (s *hookedStore) Load(ctx context.Context, tenant, key string) (store.Entry, error) {
	s.loads.Add(1)
	return s.Store.Load(ctx, tenant, key)
}

func (s *hookedStore) Swap(ctx context.Context, tenant, key string, old store.Version, value []byte, expires time.Time) (v store.Version, err error) {
	write := func() (err error) {
		v, err = s.Store.Swap(ctx, tenant, key, old, value, expires)
		return err
	}
	if !strings.HasPrefix(key, "approval/") || s.onSwap == nil { // Usage is saved while a test sets onSwap.
		err = write()
	} else {
		err = s.onSwap(key, string(value), write)
	}
	return v, err
}

func takesApproval(value string) bool { return strings.Contains(value, `"outcome":"unknown"`) }
