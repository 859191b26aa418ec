package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
)

// Sizes are decimal.
const (
	kilobyte = 1e3
	megabyte = 1e6
)

// noTarget is the limit of a figure that is only reported.
const noTarget = 0

// A verdict is a figure, and the most that it should be.
type verdict struct {
	scenario, figure string
	value            series
	limit            float64
}

func (t *trial) judge(figure string, value series, limit float64) {
	t.targets = append(t.targets, verdict{t.name, figure, value, limit})
}

func (v verdict) outcome() string {
	switch {
	case v.limit == noTarget:
		return "no target"
	case v.value.median() <= v.limit:
		return fmt.Sprintf("at most %g: met", v.limit)
	default:
		return fmt.Sprintf("at most %g: MISSED", v.limit)
	}
}

// format writes the median and the range, each multiplied by scale.
func (s series) format(verb string, scale float64) string {
	if len(s) == 1 {
		return fmt.Sprintf(verb, s[0]*scale)
	}
	return fmt.Sprintf(verb+" ("+verb+"–"+verb+")", s.median()*scale, slices.Min(s)*scale, slices.Max(s)*scale)
}

func newTable(out io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(out, 0, 0, 2, ' ', 0) }

func (b *bench) printTable(contenders []*contender) {
	table := newTable(b.out)
	defer table.Flush()
	fmt.Fprintln(table, "\tCPU µs/request\tCPU ratio\trequests/s\tp50 ms\tp99 ms\theap MB\tRSS MB")
	for _, c := range contenders {
		fmt.Fprintf(table, "%s\t%s\t%.3g\t%s\t%s\t%s\t%.1f\t%.1f\n", c.label,
			c.cpuPerJob.format("%.0f", 1e6), c.cpuPerJob.over(contenders[0].cpuPerJob).median(), c.throughput.format("%.0f", 1),
			c.p50.format("%.1f", 1e3), c.p99.format("%.1f", 1e3), c.memoryAfter.Heap/megabyte, c.memoryAfter.RSS/megabyte)
	}
}

func (b *bench) printTargets() {
	fmt.Fprintln(b.out, "\nEvery reply was right, and every call to the gateway was recorded.")
	table := newTable(b.out)
	defer table.Flush()
	for _, v := range b.targets {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", v.scenario, v.figure, v.value.format("%.3g", 1), v.outcome())
	}
}
