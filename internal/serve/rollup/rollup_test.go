package rollup

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/payloadlog/usage"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
)

const (
	tenant = "acme"
	oneDay = 24 * time.Hour
)

// A rig is a store whose use can be watched, on synctest's clock.
type rig struct {
	*memory.Store
	t       *testing.T
	written int
	// mostResponses is the most that have been read at once.
	mostResponses int
	// aroundSwap and onScan may be nil.
	aroundSwap func(swap func() error) error
	onScan     func([]store.Entry)
}

func withRig(t *testing.T, test func(r *rig)) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(45*oneDay + 13*time.Hour + 7*time.Minute) // to the middle of a month, a day and an hour
		test(&rig{Store: memory.New(), t: t})
	})
}

func (r *rig) Swap(ctx context.Context, tenant, key string, old store.Version, value []byte, expires time.Time) (version store.Version, err error) {
	swap := func() error {
		version, err = r.Store.Swap(ctx, tenant, key, old, value, expires)
		return err
	}
	if r.aroundSwap == nil {
		err = swap()
	} else {
		err = r.aroundSwap(swap)
	}
	return version, err
}

func (r *rig) Scan(ctx context.Context, tenant, prefix string, page store.Page) ([]store.Entry, error) {
	entries, err := r.Store.Scan(ctx, tenant, prefix, page)
	if r.onScan != nil {
		r.onScan(entries)
	}
	return entries, err
}

func (r *rig) Records(ctx context.Context, q payloadlog.Query, ids []string) ([]payloadlog.Record, error) {
	if !q.OmitResponse {
		r.mostResponses = max(r.mostResponses, len(ids))
	}
	return r.Store.Records(ctx, q, ids)
}

// counter returns a replica's, with limits that a few records reach.
func (r *rig) counter() *Counter {
	c := New(r, r, r, payloadlog.Redactor{}, slog.New(slog.DiscardHandler))
	c.limits = limits{stepWrites: 7, headRows: 10, partRows: 3, queryWrites: 10_000}
	return c
}

// record returns the next of a sequence, of five tools and four clients.
func (r *rig) record(age time.Duration, outcome payloadlog.Outcome) payloadlog.Record {
	r.written++
	tool := strconv.Itoa(r.written % 5)
	return payloadlog.Record{
		Tenant: tenant, ExecutionID: strconv.Itoa(r.written), Time: time.Now().Add(-age), Outcome: outcome, Sent: new(true),
		Tool: "tool-" + tool, ToolID: tool, PublisherID: "support", Client: "client-" + strconv.Itoa(r.written%4),
	}
}

func (r *rig) append(records ...payloadlog.Record) {
	require.NoError(r.t, r.Append(r.t.Context(), records))
}

// succeed stores n calls of the last few hours.
func (r *rig) succeed(n int) {
	for i := range n {
		r.append(r.record(time.Duration(i%3)*time.Hour, payloadlog.OutcomeOK))
	}
}

func (r *rig) ask(c *Counter, q usage.Query) (usage.Report, error) {
	scope := txn.Scope{Store: r, Tenant: tenant, Actor: access.Actor{Name: "security", Tenant: tenant, Roles: []access.Role{access.Security}}}
	q.Tenant = tenant
	listing, err := txn.Read(r.t.Context(), scope, access.Security, func(tx *txn.Tx) (*Listing, error) { return c.List(tx, q, nil) })
	if err != nil {
		return usage.Report{}, err
	}
	return c.Report(r.t.Context(), listing)
}

func (r *rig) report(c *Counter, q usage.Query) usage.Report {
	r.t.Helper()
	report, err := r.ask(c, q)
	require.NoError(r.t, err)
	return report
}

// countsEachOnce requires that every table has all that was written, in hours, days and months.
func (r *rig) countsEachOnce(c *Counter) {
	r.t.Helper()
	for _, by := range []usage.Dimension{usage.ByTool, usage.ByClient, usage.ByToolset} {
		for _, length := range []time.Duration{5 * time.Hour, 5 * oneDay, 500 * oneDay} {
			report := r.report(c, usage.Query{By: by, Since: time.Now().Add(-length), Until: time.Now().Add(length)})
			require.EqualValues(r.t, r.written, report.Total.Calls, "by %s, within %v", by, length)
			require.False(r.t, report.Incomplete)
		}
	}
}

func TestAnyPeriodHasExactlyTheCallsOfItsRoundedTime(t *testing.T) {
	withRig(t, func(r *rig) {
		c, random := r.counter(), rand.New(rand.NewPCG(1, 2))
		age := func() time.Duration { // as often within a day as within two years
			within := []time.Duration{oneDay, 10 * oneDay, 70 * oneDay, 700 * oneDay}[random.IntN(4)]
			return time.Duration(random.Int64N(int64(within)))
		}
		time.Sleep(1000 * oneDay)
		var all []payloadlog.Record
		within := func(since, until time.Time) (n int64) {
			for _, record := range all {
				if !record.Time.Before(since) && record.Time.Before(until) {
					n++
				}
			}
			return n
		}
		for range 30 {
			for range 8 {
				all = append(all, r.record(age(), payloadlog.OutcomeOK))
				r.append(all[len(all)-1])
			}
			for range 3 {
				a, b := age(), age()
				q := usage.Query{Since: time.Now().Add(-max(a, b)), Until: time.Now().Add(-min(a, b))}
				report := r.report(c, q)
				require.Equal(r.t, within(report.Since, report.Until), report.Total.Calls, "%+v", q)
				require.WithinRange(r.t, q.Since, report.Since, finest(q.Since, time.Now()).next(report.Since))
				require.WithinRange(r.t, q.Until, finest(q.Until, time.Now()).floor(report.Until.Add(-1)), report.Until)
				end := report.Since
				for _, point := range report.Series {
					require.Equal(r.t, end, point.Since)
					require.Equal(r.t, within(point.Since, point.Until), point.Calls)
					end = point.Until
				}
				require.Equal(r.t, report.Until, end)
			}
			time.Sleep(age() / 20) // Hours and days expire.
		}
	})
}

func TestAPeriodsLengthDecidesItsSteps(t *testing.T) {
	withRig(t, func(r *rig) {
		for length, points := range map[time.Duration]int{oneDay: 25, 3 * oneDay: 73, 7 * oneDay: 8, 30 * oneDay: 31, 500 * oneDay: 17} {
			assert.Len(r.t, r.report(r.counter(), usage.Query{Since: time.Now().Add(-length)}).Series, points, length)
		}
		endless := r.report(r.counter(), usage.Query{Since: time.Time{}.Add(1), Until: time.Now().AddDate(7000, 0, 0)})
		assert.Len(r.t, endless.Series, 31*12+2, "from 1970 to next year")
	})
}

func TestACrashAtAnyWriteCountsNothingTwiceAndLosesNothing(t *testing.T) {
	crash := errors.New("crashed")
	for _, written := range []bool{false, true} {
		for at, crashed := 0, true; crashed; at++ {
			withRig(t, func(r *rig) {
				r.succeed(10)
				left := at
				r.aroundSwap = func(swap func() error) error {
					if left--; left >= 0 {
						return swap()
					} else if written {
						_ = swap()
					}
					return crash
				}
				_, err := r.ask(r.counter(), usage.Query{})
				crashed, r.aroundSwap = errors.Is(err, crash), nil
				require.True(r.t, crashed || at > 20, "it must have filed: %v", err)
				r.countsEachOnce(r.counter())
				r.succeed(6)
				r.countsEachOnce(r.counter())
			})
		}
	}
}

func TestAReplicaThatStallsAtAnyWriteDoesNoHarm(t *testing.T) {
	for at, stalled := 0, true; stalled; at++ {
		withRig(t, func(r *rig) {
			r.succeed(10)
			left := at
			r.aroundSwap = func(swap func() error) error {
				if left--; left == -1 {
					r.succeed(6)
					r.countsEachOnce(r.counter())
				}
				return swap()
			}
			r.report(r.counter(), usage.Query{})
			stalled, r.aroundSwap = left < 0, nil
			r.countsEachOnce(r.counter())
		})
	}
}

func TestAQueryCountsNothingTwiceThatIsFiledWhileItReads(t *testing.T) {
	withRig(t, func(r *rig) {
		r.succeed(2)
		r.onScan = func([]store.Entry) {
			r.onScan = nil
			other := r.counter()
			other.headRows = 0
			r.succeed(1)
			r.countsEachOnce(other)
		}
		assert.EqualValues(r.t, 2, r.report(r.counter(), usage.Query{}).Total.Calls)
	})
}

func TestReplicasCountTogether(t *testing.T) {
	withRig(t, func(r *rig) {
		r.succeed(100)
		var replicas sync.WaitGroup
		for i := range 4 {
			c := r.counter()
			c.stepWrites += i
			replicas.Go(func() {
				report, err := r.ask(c, usage.Query{})
				assert.NoError(r.t, err)
				assert.EqualValues(r.t, 100, report.Total.Calls)
			})
		}
		replicas.Wait()
		r.countsEachOnce(r.counter())
	})
}

func TestAnIntentIsUnknownUntilItsOutcomeReplacesIt(t *testing.T) {
	withRig(t, func(r *rig) {
		c := r.counter()
		slow, quick := r.record(0, payloadlog.OutcomeUnknown), r.record(0, payloadlog.OutcomeUnknown)
		require.NoError(r.t, r.AppendIntents(r.t.Context(), []payloadlog.Record{slow, quick}))
		quick.Outcome = payloadlog.OutcomeOK
		r.append(quick)
		total := r.report(c, usage.Query{}).Total
		assert.Equal(r.t, map[payloadlog.Outcome]int64{"ok": 1, "unknown": 1}, total.Outcomes)
		assert.Zero(r.t, total.Failures)

		r.succeed(20) // The intent is filed.
		r.countsEachOnce(c)
		slow.Outcome = payloadlog.OutcomeFailed
		r.append(slow)
		assert.Equal(r.t, map[payloadlog.Outcome]int64{"ok": 21, "failed": 1}, r.report(c, usage.Query{}).Total.Outcomes)
	})
}

func TestFiguresLeaveRefusalsOutOfLatencyAndSize(t *testing.T) {
	withRig(t, func(r *rig) {
		for i := 1; i <= 100; i++ {
			record := r.record(0, payloadlog.OutcomeOK)
			record.Duration, record.ResultSize = time.Duration(i)*time.Millisecond, 10*i
			if i%2 == 0 { // as the released version stored it
				record.Sent, record.ResultSize, record.Response = nil, 0, &payloadlog.Payload{Size: 10 * i}
			}
			r.append(record)
		}
		flood := r.record(0, payloadlog.OutcomeDenied)
		flood.Sent, flood.Calls, flood.ResultSize = new(false), 900, 5
		r.append(flood, r.record(0, "of-a-later-version"))

		total := r.report(r.counter(), usage.Query{}).Total
		assert.EqualValues(r.t, 1001, total.Calls)
		assert.EqualValues(r.t, 900, total.Failures)
		assert.Equal(r.t, usage.Size{Mean: 505, Max: 1000, Total: 50_500}, total.ResultSize)
		assert.Equal(r.t, 50*time.Millisecond, total.Latency.Mean)
		assert.Equal(r.t, 100*time.Millisecond, total.Latency.Max)
		assert.InEpsilon(r.t, 50*time.Millisecond, total.Latency.P50, 0.2)
		assert.InEpsilon(r.t, 95*time.Millisecond, total.Latency.P95, 0.2)
	})
}

func TestFewResponsesOfTheReleasedVersionAreHeldAtOnce(t *testing.T) {
	withRig(t, func(r *rig) {
		c := r.counter()
		c.stepWrites = 1000
		r.succeed(60)
		r.countsEachOnce(c)
		assert.Zero(r.t, r.mostResponses)
		for range 120 {
			record := r.record(0, payloadlog.OutcomeOK)
			record.Sent, record.Response = nil, &payloadlog.Payload{Size: 10}
			r.append(record)
		}
		assert.EqualValues(r.t, 1200, r.report(c, usage.Query{}).Total.ResultSize.Total)
		assert.Equal(r.t, pageResponses, r.mostResponses)
	})
}

func TestTheURIThatACallerReadDoesNotOutlastItsRecord(t *testing.T) {
	withRig(t, func(r *rig) {
		tool, link, template := r.record(time.Minute, payloadlog.OutcomeOK), r.record(0, payloadlog.OutcomeOK), r.record(0, payloadlog.OutcomeOK)
		link.Kind, link.ToolID, link.Tool = "resource", tool.ToolID, "files://ann/payslip"
		template.Kind, template.Tool = "template", "users://ann"
		r.append(tool, link, template)
		items := r.report(r.counter(), usage.Query{}).Items
		require.Len(r.t, items, 2)
		assert.Equal(r.t, []string{txn.Deleted, tool.Tool}, []string{items[0].Name, items[1].Name})
		entries, err := r.Scan(r.t.Context(), tenant, "", store.Page{})
		require.NoError(r.t, err)
		require.NotEmpty(r.t, entries)
		for _, e := range entries {
			assert.NotContains(r.t, string(e.Value), "://ann")
		}
	})
}

func TestAPercentileIsWithinAFifth(t *testing.T) {
	for d := quickest; d < 13*time.Minute; d += d / 50 {
		require.InEpsilon(t, d, classMiddle(latencyClass(d)), 0.2)
	}
	assert.Equal(t, 0, latencyClass(-time.Second))
	assert.Equal(t, latencyClasses-1, latencyClass(1000*time.Hour))
}

func TestEveryOutcomeHasItsSum(t *testing.T) {
	assert.ElementsMatch(t, payloadlog.Outcomes(), outcomes[:])
	assert.LessOrEqual(t, sumOutcomes+len(outcomes), sumOtherOutcomes)
}

func TestAQueryReadsNoMoreForTenTimesTheRecords(t *testing.T) {
	read := func(records int) (rows int) {
		withRig(t, func(r *rig) {
			for i := range records {
				record := r.record(time.Duration(i/20%10)*oneDay, payloadlog.OutcomeOK)
				if record.Subject = fmt.Sprint("user-", i); i%5 == 0 {
					record.Tool, record.ToolID = fmt.Sprint("made-up-", i), ""
				}
				r.append(record)
			}
			c := r.counter()
			c.stepWrites, c.headRows = 1000, 0
			r.report(c, usage.Query{})
			r.onScan = func(entries []store.Entry) {
				for _, e := range entries {
					d := newDecoder(e.Value)
					d.number()
					d.rows(func(row, *tally) { rows++ })
				}
			}
			for _, by := range []usage.Dimension{usage.ByTool, usage.ByKey} {
				assert.EqualValues(r.t, records, r.report(c, usage.Query{By: by}).Total.Calls)
			}
		})
		return rows
	}
	few := read(200)
	assert.Positive(t, few)
	assert.Equal(t, few, read(2000))
}

// run runs a counter until the test ends.
func (r *rig) run(c *Counter) {
	go c.Run(r.t.Context())
	synctest.Wait()
}

func (r *rig) position(c *Counter) int64 {
	synctest.Wait()
	h, err := c.book(tenant).head(r.t.Context())
	require.NoError(r.t, err)
	return h.position
}

func TestALongBacklogIsCountedInTheBackgroundAndSaysSo(t *testing.T) {
	withRig(t, func(r *rig) {
		c := r.counter()
		c.queryWrites = 20
		r.succeed(21)
		assert.True(r.t, r.report(c, usage.Query{}).Incomplete)
		r.run(c)
		r.countsEachOnce(c)
	})
}

func TestCountingComesEachMinuteOrSoonerAndAnIdleLogCostsNoWrite(t *testing.T) {
	withRig(t, func(r *rig) {
		c := r.counter()
		r.run(c)
		r.succeed(1)
		c.Stored(1, 100)
		assert.Zero(r.t, r.position(c))
		time.Sleep(interval + time.Second)
		assert.EqualValues(r.t, 1, r.position(c))

		for _, stored := range [][2]int{{soonRecords, 0}, {1, soonBytes}} {
			r.succeed(1)
			c.Stored(stored[0], stored[1])
			assert.EqualValues(r.t, r.written, r.position(c))
		}

		r.aroundSwap = func(swap func() error) error {
			r.t.Error("it wrote")
			return swap()
		}
		time.Sleep(10 * interval)
		r.countsEachOnce(c)
	})
}

func TestAFewRecordsWaitForThePauseIfTheStoreDropsNone(t *testing.T) {
	withRig(t, func(r *rig) {
		c := New(r, struct{ payloadlog.OrderedStore }{r}, r, payloadlog.Redactor{}, slog.New(slog.DiscardHandler))
		r.run(c)
		r.succeed(fewWrites)
		c.Stored(soonRecords, 0)
		assert.EqualValues(r.t, fewWrites, r.position(c))

		r.succeed(1)
		for range 3 { // Other tenants are busy.
			c.Stored(soonRecords, 0)
			assert.EqualValues(r.t, fewWrites, r.position(c))
			time.Sleep(interval/3 + time.Second)
		}
		assert.EqualValues(r.t, r.written, r.position(c))
	})
}

func TestRecordsAreCountedBeforeTheyArePruned(t *testing.T) {
	withRig(t, func(r *rig) {
		c, before := r.counter(), time.Now().Add(time.Second)
		r.succeed(20)
		r.aroundSwap = func(func() error) error { return errors.New("the disk is full") }
		_, err := c.AllowPrune(r.t.Context(), before)
		require.Error(r.t, err)

		r.aroundSwap = nil
		allowed, err := c.AllowPrune(r.t.Context(), before)
		require.NoError(r.t, err)
		pruned, err := r.Prune(r.t.Context(), allowed)
		require.NoError(r.t, err)
		assert.Equal(r.t, 20, pruned)
		r.countsEachOnce(c)
	})
}

func TestAPeriodWhoseRecordsWereLostUncountedIsIncomplete(t *testing.T) {
	for name, lose := range map[string]func(*rig, *Counter){
		"all that were new": func(r *rig, _ *Counter) {
			r.succeed(2)
			_, _ = r.Prune(r.t.Context(), time.Now().Add(time.Second))
		},
		"one among others": func(r *rig, _ *Counter) {
			r.succeed(4)
			_, _ = r.Prune(r.t.Context(), time.Now().Add(-90*time.Minute))
		},
		"the whole log": func(r *rig, c *Counter) {
			r.Store = memory.New()
			c.audit = r.Store
		},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(r *rig) {
				c := r.counter()
				c.state = r.Store
				r.succeed(1)
				r.countsEachOnce(c)
				lose(r, c)
				assert.True(r.t, r.report(c, usage.Query{}).Incomplete)

				time.Sleep(2 * time.Hour)
				r.succeed(1)
				later := r.report(c, usage.Query{Since: time.Now()})
				assert.False(r.t, later.Incomplete)
				assert.EqualValues(r.t, 1, later.Total.Calls)
			})
		})
	}
}

func TestAnEntryThatIsCutShortIsAnError(t *testing.T) {
	e := newEncoder()
	e.rows(rows{{"support", "tool", "key"}: {sums: [72]int64{3: 1, 71: -2}, last: 5, name: "name"}})
	for n := range len(*e) {
		d := newDecoder((*e)[:n])
		d.rows(func(row, *tally) { t.Error("a row was read") })
		assert.Error(t, d.err, n)
	}
}
