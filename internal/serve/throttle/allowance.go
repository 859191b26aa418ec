package throttle

import (
	"maps"
	"sync"
	"time"

	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

const (
	// A caller's allowance is maxCalls, and callsPerSecond come back. Under a rate limit
	// it is the limit's calls and rate, though not less than minCalls and one a second.
	maxCalls       = 1000
	minCalls       = 50
	callsPerSecond = 20
	// callsEarned come back for each call that goes through: a search, a description and a mistake.
	callsEarned = 3
	// smallCall is what a call counts as after its discount.
	smallCall = 0.125

	// Its large calls that are refused may hold maxBytes, and bytesPerSecond come back.
	// It goes at most maxDebt below zero.
	maxBytes       = 32 << 20
	bytesPerSecond = 1 << 20
	maxDebt        = 4 << 20

	// Past the allowance, maxRecords calls are recorded at once, and then recordsPerSecond.
	// A call that would wait more than maxRecordWait for that shares a record.
	maxRecords       = 1000
	recordsPerSecond = 100
	maxRecordWait    = 2 * time.Second
)

// A Caller is who has an allowance: a key of a client, or a user of one.
type Caller struct {
	Tenant, Client, KeyID, Subject string
}

// Allowances bound what callers can cost in ways that rate limits do not count: by calls
// that are refused, and by searching. They are kept in memory, so that a flood costs the
// store nothing. The zero value is ready for use.
type Allowances struct {
	mu sync.Mutex
	// byCaller lacks those who have all of their allowance.
	byCaller map[Caller]*allowance
	swept    time.Time
}

type allowance struct {
	calls, bytes, records balance
	// shared is the record that calls can still join, if any.
	shared *sharedRecord
}

// SpendCall takes one call from the allowance, or returns how long until it has one.
// The limit is that of the caller's client.
func (a *Allowances) SpendCall(caller Caller, limit clientapp.RateLimit) (wait time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	calls := &a.of(caller).calls
	calls.size, calls.rate = maxCalls, callsPerSecond
	if !limit.IsZero() {
		calls.size = float64(min(max(limit.Calls, minCalls), maxCalls))
		calls.rate = max(1, float64(limit.Calls)/time.Duration(limit.Per).Seconds())
	}
	calls.used = min(calls.used, calls.size)
	if wait = calls.until(1); wait == 0 {
		calls.used++
	}
	return wait
}

// EarnCalls rewards a call that has gone through, so that a busy caller's allowance
// keeps up with its work.
func (a *Allowances) EarnCalls(caller Caller) { a.giveBack(caller, callsEarned) }

// Discount gives back most of a call that was spent, because it cost little.
func (a *Allowances) Discount(caller Caller) { a.giveBack(caller, 1-smallCall) }

func (a *Allowances) giveBack(caller Caller, calls float64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if own := a.byCaller[caller]; own != nil {
		own.calls.used = max(0, own.calls.used-calls)
	}
}

// SpendBytes takes the size of a large call that was refused from the allowance.
func (a *Allowances) SpendBytes(caller Caller, size int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	bytes := &a.of(caller).bytes
	bytes.used = min(bytes.used+float64(size), maxBytes+maxDebt)
}

// BytesWait returns how long until the caller may make a large call.
func (a *Allowances) BytesWait(caller Caller) time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.byCaller[caller] == nil {
		return 0
	}
	return a.of(caller).bytes.until(0)
}

// A sharedRecord stands for several calls.
type sharedRecord struct {
	executionID string
	calls       int
	written     chan struct{}
}

// Record slows a call that is past the allowance, and has it recorded. It calls write with
// the number of calls that this call's record stands for, unless another's record stands
// for this call. It returns the execution ID of the record, once that is written.
func (a *Allowances) Record(caller Caller, executionID string, write func(calls int)) string {
	a.mu.Lock()
	own := a.of(caller)
	if wait := own.records.until(1); wait <= maxRecordWait {
		own.records.used++
		a.mu.Unlock()
		time.Sleep(wait)
		write(1)
		return executionID
	}
	if shared := own.shared; shared != nil {
		shared.calls++
		a.mu.Unlock()
		<-shared.written
		return shared.executionID
	}
	shared := &sharedRecord{executionID: executionID, calls: 1, written: make(chan struct{})}
	own.shared = shared
	a.mu.Unlock()

	defer close(shared.written)
	time.Sleep(maxRecordWait)
	a.mu.Lock()
	own.shared = nil
	a.mu.Unlock()
	write(shared.calls)
	return executionID
}

// of returns the caller's allowance as it is now.
func (a *Allowances) of(caller Caller) *allowance {
	now := time.Now()
	if now.Sub(a.swept) >= sweepInterval {
		maps.DeleteFunc(a.byCaller, func(_ Caller, own *allowance) bool { return own.refill(now) })
		a.swept = now
	}
	own := a.byCaller[caller]
	if own == nil {
		own = &allowance{
			bytes:   balance{size: maxBytes, rate: bytesPerSecond},
			records: balance{size: maxRecords, rate: recordsPerSecond},
		}
		if a.byCaller == nil {
			a.byCaller = map[Caller]*allowance{}
		}
		a.byCaller[caller] = own
	}
	own.refill(now)
	return own
}

// refill gives back what time has, and reports whether that is everything.
func (a *allowance) refill(now time.Time) (full bool) {
	full = true
	for _, b := range [...]*balance{&a.calls, &a.bytes, &a.records} {
		b.used, b.refilled = max(0, b.used-b.rate*now.Sub(b.refilled).Seconds()), now
		full = full && b.used == 0
	}
	return full
}

// A balance holds up to size, and regains rate each second. Unlike a rate.Limiter, it
// can be paid into and overdrawn.
type balance struct {
	size, rate, used float64
	refilled         time.Time
}

// until returns how long until the balance holds n.
func (b *balance) until(n float64) time.Duration {
	return time.Duration(max(0, b.used+n-b.size) / b.rate * float64(time.Second))
}
