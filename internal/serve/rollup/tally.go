package rollup

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/payloadlog/usage"
)

// These are the places of a tally's sums. They are stored, so none may move.
const (
	// sumOutcomes begins the calls by outcome, in the order of [outcomes].
	sumOutcomes      = 0
	sumOtherOutcomes = 20 // of a later version
	sumMicroseconds  = 21
	sumSized         = 22 // how many results make up sumBytes
	sumBytes         = 23
	// sumLatencies begins the calls by [latencyClass].
	sumLatencies = 24

	latencyClasses = 48
)

// outcomes may only be added to.
var outcomes = [...]payloadlog.Outcome{
	payloadlog.OutcomeUnknown, payloadlog.OutcomeOK, payloadlog.OutcomeUnknownTool, payloadlog.OutcomeDenied,
	payloadlog.OutcomeQuarantined, payloadlog.OutcomeThrottled, payloadlog.OutcomeInvalid, payloadlog.OutcomeBlocked,
	payloadlog.OutcomePending, payloadlog.OutcomeFailed, payloadlog.OutcomeCanceled, payloadlog.OutcomeInputRequired,
}

// A tally sums up calls, in such a way that tallies can be added in any order.
type tally struct {
	sums [sumLatencies + latencyClasses]int64
	// last is in Unix microseconds, slowest in nanoseconds, and largest in bytes.
	last, slowest, largest int64
	// name and keyName are those in the latest record. They stand in once the thing is deleted.
	name, keyName string
}

// tallyOf returns what a write adds. The record is as it is now, so an intent's may have its outcome.
func tallyOf(w payloadlog.Write, r *payloadlog.Record) tally {
	t := tally{last: r.Time.UnixMicro()}
	unknown := &t.sums[sumOf(payloadlog.OutcomeUnknown)]
	if w.Replaces {
		*unknown--
	}
	if w.Intent {
		*unknown++
		return t
	}
	t.sums[sumOf(r.Outcome)] += int64(r.Count())
	if ran(r) {
		t.sums[sumLatencies+latencyClass(r.Duration)]++
		t.sums[sumMicroseconds], t.slowest = r.Duration.Microseconds(), int64(r.Duration)
	}
	size := r.ResultSize
	if size == 0 && r.Response != nil {
		size = r.Response.Size
	}
	if size > 0 && r.Outcome == payloadlog.OutcomeOK {
		t.sums[sumSized], t.sums[sumBytes], t.largest = 1, int64(size), int64(size)
	}
	return t
}

func sumOf(outcome payloadlog.Outcome) int {
	if i := slices.Index(outcomes[:], outcome); i >= 0 {
		return sumOutcomes + i
	}
	return sumOtherOutcomes
}

// ran reports whether a call was not refused. Refusals take no time, and would hide a slow tool.
func ran(r *payloadlog.Record) bool {
	if r.Sent == nil {
		return r.Outcome == payloadlog.OutcomeOK || r.Outcome == payloadlog.OutcomeFailed || r.Outcome == payloadlog.OutcomeCanceled
	}
	return *r.Sent || r.Outcome == payloadlog.OutcomeOK || r.Outcome == payloadlog.OutcomeFailed
}

func (t *tally) add(other *tally) {
	for i, n := range &other.sums {
		t.sums[i] += n
	}
	if other.last >= t.last {
		t.last, t.name, t.keyName = other.last, cmp.Or(other.name, t.name), cmp.Or(other.keyName, t.keyName)
	}
	t.slowest, t.largest = max(t.slowest, other.slowest), max(t.largest, other.largest)
}

func (t *tally) figures() usage.Figures {
	f := usage.Figures{Calls: t.sums[sumOtherOutcomes], Latency: t.latency()}
	for i, outcome := range outcomes {
		// The unknown are below zero if a call's tool changed between its intent and its outcome.
		if n := t.sums[sumOutcomes+i]; n > 0 {
			if f.Outcomes == nil {
				f.Outcomes = map[payloadlog.Outcome]int64{}
			}
			f.Outcomes[outcome] = n
			f.Calls += n
		}
	}
	for _, outcome := range usage.FailureOutcomes() {
		f.Failures += f.Outcomes[outcome]
	}
	if n := t.sums[sumSized]; n > 0 {
		f.ResultSize = usage.Size{Mean: t.sums[sumBytes] / n, Max: t.largest, Total: t.sums[sumBytes]}
	}
	return f
}

func (t *tally) latency() usage.Latency {
	classes := t.sums[sumLatencies:]
	var calls int64
	for _, n := range classes {
		calls += n
	}
	if calls == 0 {
		return usage.Latency{}
	}
	slowest := time.Duration(t.slowest)
	percentile := func(p int64) time.Duration {
		class, rank := 0, (calls*p+99)/100
		for ; rank > classes[class]; class++ {
			rank -= classes[class]
		}
		return min(classMiddle(class), slowest)
	}
	mean := time.Duration(t.sums[sumMicroseconds]/calls) * time.Microsecond
	return usage.Latency{Mean: mean, P50: percentile(50), P95: percentile(95), P99: percentile(99), Max: slowest}
}

// quickest begins the first class of latency. Each is √2 times the one before, up to a quarter of an hour.
const quickest = 50 * time.Microsecond

func latencyClass(d time.Duration) int {
	return min(int(2*math.Log2(float64(max(d, quickest))/float64(quickest))), latencyClasses-1)
}

// classMiddle is within a fifth of any latency of the class.
func classMiddle(class int) time.Duration {
	return time.Duration(float64(quickest) * math.Exp2((float64(class)+0.5)/2)).Round(time.Microsecond)
}
