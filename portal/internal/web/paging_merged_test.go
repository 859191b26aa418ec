package web_test

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
)

// A countedLog counts the audit records that are read.
type countedLog struct {
	*memory.Store
	read atomic.Int64
}

func (l *countedLog) Query(ctx context.Context, q payloadlog.Query) ([]payloadlog.Record, string, error) {
	records, next, err := l.Store.Query(ctx, q)
	l.read.Add(int64(len(records)))
	return records, next, err
}

func TestTheAuditLogOfAHundredTenantsHasEachRecordOnceWhileMoreArrive(t *testing.T) {
	log, start := &countedLog{Store: memory.New()}, time.Now().Add(-time.Hour)
	f := newFixture(t, func(o *mcpgov.Options) { o.Audit = log })
	var records []payloadlog.Record
	add := func(tenant string, second int, outcome payloadlog.Outcome) {
		r := payloadlog.Record{Tenant: tenant, ExecutionID: fmt.Sprintf("call%04d", len(records)), Time: start.Add(time.Duration(second) * time.Second), Outcome: outcome}
		require.NoError(t, log.Append(t.Context(), []payloadlog.Record{r}))
		records = append(records, r)
	}
	numbered("t", 100, func(tenant string) {
		must(f.admin(tenant).Policies().Put(t.Context(), access.Policy{Name: "any"}))
		for _, second := range []int{len(records) % 7, 3, 9} {
			add(tenant, second, payloadlog.OutcomeFailed)
		}
	})
	for i := range 130 { // Several pages lie within one tenant's records of one time.
		add("t41", 3, payloadlog.OutcomeFailed)
		add("globex", i%10, payloadlog.OutcomeOK)
	}
	var want, got []string
	for _, r := range slices.SortedFunc(slices.Values(records), func(a, b payloadlog.Record) int {
		return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(a.Tenant, b.Tenant), cmp.Compare(b.ExecutionID, a.ExecutionID))
	}) {
		if r.Outcome == payloadlog.OutcomeFailed {
			want = append(want, r.ExecutionID)
		}
	}

	for path := "audit?outcome=failed"; path != ""; {
		log.read.Store(0)
		page := f.get(operator, path).want(http.StatusOK)
		got, path = append(got, page.matches(`href="audit/\w+/(\w+)`)...), page.nextPage()
		require.LessOrEqual(t, len(got), len(want))
		assert.Less(t, len(path), 120)
		assert.Less(t, log.read.Load(), int64(500))
		add("t00", 10, payloadlog.OutcomeFailed)
		add("t41", 10, payloadlog.OutcomeFailed)
	}
	assert.Equal(t, want, got)
	for _, cursor := range []string{"x", "1/acme", "1/acme/x"} {
		f.get(operator, "audit?after="+cursor).want(http.StatusUnprocessableEntity, "not a cursor")
	}
	f.get(operator, "audit?after=1/acme/").want(http.StatusOK, "nothing further", "First page")
}

func TestTheHistoryOfSeveralTenantsHasEachChangeOnceThoughClocksDiffer(t *testing.T) {
	st, start := memory.New(), time.Now().UTC().Add(time.Minute).Truncate(time.Second)
	f := newFixture(t, func(o *mcpgov.Options) { o.Store = st })
	timePattern, want := regexp.MustCompile(`"time":"[^"]+"`), map[string][]string{}
	// The second of each revision, oldest first, and the number of its changes.
	for tenant, revisions := range map[string][][2]int{
		"acme":    {{9, 2}, {1, 30}, {8, 3}, {5, 60}, {7, 20}},
		"globex":  {{2, 10}, {5, 10}, {6, 45}},
		"initech": {{8, 1}, {3, 1}},
	} {
		for _, revision := range revisions {
			require.NoError(t, f.admin(tenant).Atomically(t.Context(), func(a *toolset.Admin) error {
				for range revision[1] {
					name := fmt.Sprintf("%s%03d", tenant, len(want[tenant]))
					must(a.Policies().Put(t.Context(), access.Policy{Name: name}))
					want[tenant] = slices.Insert(want[tenant], 0, name)
				}
				return nil
			}))
			must(st.Update(t.Context(), tenant, func(tx store.Tx) error {
				at := fmt.Appendf(nil, `"time":%q`, start.Add(time.Duration(revision[0])*time.Second).Format(time.RFC3339))
				changes := must(tx.List("change", "", store.Page{Limit: revision[1]}))
				require.Len(t, changes, revision[1])
				for _, c := range changes {
					must(0, tx.Put(c.Key, timePattern.ReplaceAll(c.Data, at)))
				}
				return nil
			}))
		}
	}

	names, pages := f.collect(operator, "changes", `long-name">[^<]*\b([a-z]+\d{3})\b`)
	got := map[string][]string{}
	for _, name := range names {
		tenant := name[:len(name)-3]
		got[tenant] = append(got[tenant], name)
	}
	assert.Equal(t, want, got)
	assert.Equal(t, 4, pages)
	assert.Equal(t, []string{"acme095", "globex064"}, names[19:21], "tenants are merged by time")
}
