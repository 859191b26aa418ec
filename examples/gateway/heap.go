package main

import (
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// limitHeap keeps the runtime's soft memory limit at [heapLimit], until stop is called.
func limitHeap(budget int64) (stop func()) {
	stopped := make(chan struct{})
	go func() {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		for tick := time.Tick(time.Second); ; {
			metrics.Read(live)
			debug.SetMemoryLimit(heapLimit(budget, int64(live[0].Value.Uint64())))
			select {
			case <-tick:
			case <-stopped:
				return
			}
		}
	}()
	return func() { close(stopped) }
}

// heapLimit gives a full budget a quarter more for garbage, where Go would let it double.
// What is live beyond the budget, such as a large configuration, may double as usual:
// under a fixed limit, the collector would run without pause once that outgrew it.
func heapLimit(budget, live int64) int64 {
	const outsideHeap = 64 << 20 // Stacks, and the runtime's own.
	return budget + budget/4 + 2*max(0, live-budget) + outsideHeap
}
