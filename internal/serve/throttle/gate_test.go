package throttle

import (
	"context"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const mib = 1 << 20

func newTurns(n int) *Gate {
	g := &Gate{}
	g.Resize(n)
	return g
}

// A request is a hold that has asked for something, and may still wait for it.
type request struct {
	*Hold
	done chan error
}

func ask(ctx context.Context, g *Gate, client string, n int64) request {
	r := request{g.NewHold(Client{Name: client}), make(chan error, 1)}
	go func() { r.done <- r.Grow(ctx, n) }()
	synctest.Wait()
	return r
}

func (r request) waits() bool {
	synctest.Wait()
	return len(r.done) == 0
}

// takeAll has a client take n at a time, and keep it, until it is refused.
func takeAll(t *testing.T, g *Gate, client string, n int64) (holds []*Hold) {
	for {
		h := g.NewHold(Client{Name: client})
		if h.Grow(t.Context(), n) != nil {
			return holds
		}
		holds = append(holds, h)
	}
}

func TestAGateAdmitsAClientsCallsInOrderAsRoomAppears(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newTurns(1)
		first := ask(t.Context(), g, "ann", 1)
		require.NoError(t, <-first.done)
		ctx, hangUp := context.WithCancel(t.Context())
		gone, second, third, fourth := ask(ctx, g, "ann", 1), ask(t.Context(), g, "ann", 1), ask(t.Context(), g, "ann", 1), ask(t.Context(), g, "ann", 1)
		hangUp()
		require.ErrorIs(t, <-gone.done, context.Canceled)
		first.Release()
		require.NoError(t, <-second.done)
		g.Resize(2)
		require.NoError(t, <-third.done)
		g.Resize(1)
		second.Release()
		require.ErrorIs(t, <-fourth.done, ErrBusy)
	})
}

func TestEachClientThatKeepsAllItCanGetLeavesTurnsForTheNext(t *testing.T) {
	for turns, want := range map[int][]int{
		1:   {1, 0},
		2:   {2, 0},
		3:   {3, 0},
		4:   {3, 1, 0},
		8:   {6, 2, 0},
		512: {384, 73, 24, 11, 6, 3, 2, 2, 1, 1, 1, 1, 1, 1, 1, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			g, got := newTurns(turns), []int{}
			for client := range want {
				got = append(got, len(takeAll(t, g, strconv.Itoa(client), 1)))
			}
			assert.Equal(t, want, got)
		})
	}
}

func TestClientsThatKeepCallingEndUpWithEqualParts(t *testing.T) {
	for _, turns := range []int{1, 2, 4, 64} {
		synctest.Test(t, func(t *testing.T) {
			g, served := newTurns(turns), [3]int{}
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			var mu sync.Mutex
			var callers sync.WaitGroup
			var begun atomic.Int64
			for client, atOnce := range [...]int{400, 70, 70} {
				for range atOnce {
					callers.Go(func() {
						for h := g.NewHold(Client{Name: strconv.Itoa(client)}); ctx.Err() == nil && h.Grow(ctx, 1) == nil; h.Release() {
							// No two end at once, since the runtime would pick their order at random.
							time.Sleep(20*time.Millisecond + time.Duration(begun.Add(1)))
							mu.Lock()
							served[client]++
							mu.Unlock()
						}
					})
				}
				synctest.Wait()
			}
			callers.Wait()
			assert.InEpsilon(t, served[0], served[1], 0.2, "of %d turns", turns)
			assert.InEpsilon(t, served[0], served[2], 0.2, "of %d turns", turns)
		})
	}
}

func TestAFullLineTurnsAwayTheClientThatFillsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, began := newTurns(1), time.Now()
		running := ask(t.Context(), g, "greedy", 1)
		var line []request
		for range maxWaiting {
			line = append(line, ask(t.Context(), g, "greedy", 1))
		}
		require.ErrorIs(t, <-ask(t.Context(), g, "greedy", 1).done, ErrBusy)
		newcomer := ask(t.Context(), g, "newcomer", 1)
		require.ErrorIs(t, <-line[maxWaiting-1].done, ErrBusy)
		running.Release()
		require.NoError(t, <-newcomer.done)
		assert.Zero(t, time.Since(began))

		require.ErrorIs(t, <-line[0].done, ErrBusy)
		assert.Equal(t, MaxWait, time.Since(began))
		synctest.Wait()
		newcomer.Release()
		assert.Empty(t, g.waiting)
		assert.Empty(t, g.shares)
	})
}

func TestAPatientHoldOutlastsTheWaitAndAFullLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newTurns(0)
		for range maxWaiting {
			ask(t.Context(), g, "ann", 1)
		}
		time.AfterFunc(time.Minute, func() { g.Resize(1) })
		assert.NoError(t, g.NewHold(Client{Name: "ann"}).GrowPatiently(t.Context(), 1, time.Hour))
	})
}

func TestTwentyClientsThatKeepAllTheMemoryTheyCanGetLeaveRoomForACall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewMemory(512 * mib)
		for client := range 20 {
			for _, n := range []int64{32 * mib, mib, 1} {
				takeAll(t, g, strconv.Itoa(client), n)
			}
		}
		require.NotNil(t, g.extra)
		assert.NoError(t, g.NewHold(Client{Name: "newcomer"}).Grow(t.Context(), memoryUnit))
	})
}

func TestALargeNeedIsNotOvertakenForEverByAClientThatHoldsMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewMemory(512 * mib)
		require.NoError(t, <-ask(t.Context(), g, "giant", 1024*mib).done)
		holds := takeAll(t, g, "greedy", 8*mib)
		large, next := ask(t.Context(), g, "ann", 100*mib), ask(t.Context(), g, "greedy", 8*mib)
		for i := 0; large.waits(); i++ {
			require.True(t, next.waits())
			holds[i].Release()
		}
		require.NoError(t, <-large.done)
		<-next.done
	})
}

func TestOneRequestAtATimeMayBeLargerThanTheMemoryAndCrowdsNobodyOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewMemory(8 * mib)
		first, second := ask(t.Context(), g, "ann", 100*mib), ask(t.Context(), g, "bob", 100*mib)
		require.NoError(t, <-first.done)
		require.NoError(t, first.Grow(t.Context(), 100*mib))
		require.False(t, ask(t.Context(), g, "cat", mib).waits())
		require.True(t, second.waits())
		first.ShrinkTo(mib)
		require.NoError(t, <-second.done)
		held, _ := g.Usage()
		assert.EqualValues(t, 102*mib, held)
	})
}

func TestHoldsThatGrowAtOnceAllFinishAndGiveEverythingBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size, largest = 16 * mib, 20 * mib
		g := NewMemory(size)
		var requests sync.WaitGroup
		for i := range 100 {
			random := rand.New(rand.NewPCG(1, uint64(i)))
			requests.Go(func() {
				h := g.NewHold(Client{Name: strconv.Itoa(i % 3)})
				defer h.Release()
				for range 20 {
					assert.NoError(t, h.GrowPatiently(t.Context(), random.Int64N(largest/20), time.Hour))
					held, _ := g.Usage()
					assert.LessOrEqual(t, held, int64(size+largest))
					time.Sleep(time.Millisecond)
				}
			})
		}
		requests.Wait()
		held, refused := g.Usage()
		assert.Zero(t, held)
		assert.Zero(t, refused)
		assert.Empty(t, g.shares)
	})
}

func TestAHoldWaitsBrieflyInAllHoweverOftenItGrows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, began := newTurns(0), time.Now()
		time.AfterFunc(MaxWait/2, func() { g.Resize(1) })
		h := g.NewHold(Client{})
		require.NoError(t, h.Grow(t.Context(), 1))
		require.ErrorIs(t, h.Grow(t.Context(), 1), ErrBusy)
		assert.Equal(t, MaxWait, time.Since(began))
		assert.EqualValues(t, 1, h.Size())
	})
}

func TestAHoldThatAbsorbsAnotherCanGrowInItsPlace(t *testing.T) {
	for _, size := range []int64{mib, 100 * mib} { // The second is outside the budget.
		synctest.Test(t, func(t *testing.T) {
			g := NewMemory(10 * mib)
			call, message := ask(t.Context(), g, "ann", memoryUnit), ask(t.Context(), g, "", size)
			require.NoError(t, <-call.done)
			require.NoError(t, <-message.done)
			call.Absorb(message.Hold)
			message.Release()
			held, _ := g.Usage()
			assert.Equal(t, size+memoryUnit, held)

			require.NoError(t, call.Grow(t.Context(), 100*mib))
			call.Release()
			held, _ = g.Usage()
			assert.Zero(t, held)
			assert.Empty(t, g.shares)
		})
	}
}
