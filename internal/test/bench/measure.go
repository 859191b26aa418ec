package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// A contender is a server with its work, and what has been measured of it.
type contender struct {
	*process
	label string
	job   job
	// A round is this many jobs, over this many connections.
	perRound, connections int
	// warmUp is the least number of jobs before the first round. It is never less than a round.
	warmUp int

	done int
	// These have a value for each round. Times are in seconds.
	cpuPerJob, throughput, p50, p99 series
	memoryAfter                     Memory
}

// work does the next count jobs, and returns the seconds that each took.
func (c *contender) work(ctx context.Context, count int) (series, error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	latencies := make(series, count)
	var next atomic.Int64
	var workers sync.WaitGroup
	for range c.connections {
		workers.Go(func() {
			var body bytes.Buffer
			for i := int(next.Add(1)) - 1; i < count && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				took, err := c.job(ctx, c.done+i, &body)
				if err != nil {
					fail(fmt.Errorf("%s: %w", c.label, err))
				}
				latencies[i] = took.Seconds()
			}
		})
	}
	workers.Wait()
	c.done += count
	return latencies, context.Cause(ctx)
}

func (c *contender) round(ctx context.Context) error {
	before, err := c.cpu()
	if err != nil {
		return err
	}
	start := time.Now()
	latencies, err := c.work(ctx, c.perRound)
	if err != nil {
		return err
	}
	elapsed := time.Since(start)
	after, err := c.cpu()
	c.cpuPerJob = append(c.cpuPerJob, (after-before).Seconds()/float64(c.perRound))
	c.throughput = append(c.throughput, float64(c.perRound)/elapsed.Seconds())
	c.p50 = append(c.p50, latencies.median())
	c.p99 = append(c.p99, latencies.quantile(0.99))
	return err
}

// compare warms the contenders, measures them in turns, checks the gateways' audit
// records, and prints the figures with the first contender as the reference.
func (t *trial) compare(ctx context.Context, contenders ...*contender) error {
	for _, c := range contenders {
		if _, err := c.work(ctx, max(c.warmUp, c.perRound)); err != nil {
			return err
		}
	}
	err := t.profiled(contenders, func() error {
		for round := range t.rounds {
			// Each round starts with another contender, so none always has the same place.
			for i := range contenders {
				if err := contenders[(round+i)%len(contenders)].round(ctx); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, c := range contenders {
		if c.memoryAfter, err = c.memory(); err == nil && c.Kind == gatewayKind {
			err = c.checkRecords()
		}
		if err != nil {
			return err
		}
	}
	t.printTable(contenders)
	return nil
}

// profiled runs fn while the gateways among the contenders profile themselves, if that was asked for.
func (t *trial) profiled(contenders []*contender, fn func() error) error {
	tellAll := func(method string) (err error) {
		for _, c := range contenders {
			if t.profile != "" && c.Kind == gatewayKind {
				name := strings.NewReplacer("/", "-", " ", "-", ",", "").Replace(t.name + " " + c.label)
				err = errors.Join(err, tell(c.process, method, filepath.Join(t.profile, name)))
			}
		}
		return err
	}
	if err := tellAll("StartProfile"); err != nil {
		return err
	}
	if err := fn(); err != nil {
		return err
	}
	return tellAll("StopProfile")
}

// A series is repeated measurements of one thing.
type series []float64

func (s series) median() float64 { return s.quantile(0.5) }

func (s series) mean() (mean float64) {
	for _, v := range s {
		mean += v / float64(len(s))
	}
	return mean
}

// quantile interpolates between the two nearest values.
func (s series) quantile(q float64) float64 {
	sorted := slices.Sorted(slices.Values(s))
	rank := q * float64(len(s)-1)
	below := int(rank)
	return sorted[below] + (rank-float64(below))*(sorted[min(below+1, len(s)-1)]-sorted[below])
}

// over divides round by round, which cancels most of a machine's drift.
func (s series) over(reference series) series {
	ratios := make(series, len(s))
	for i := range s {
		ratios[i] = s[i] / reference[i]
	}
	return ratios
}
