package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

// A companyReport prints each comparison as it is made, and then tables that sum them up.
type companyReport struct {
	out    io.Writer
	groups []comparisons
	waits  []waits
}

// comparisons are those of one group.
type comparisons struct {
	name string
	all  []comparison
}

func (c comparison) ratio() float64 { return c.large.cpu.over(c.small.cpu).median() }

func (c comparison) missed() bool {
	return c.ratio() > c.ratioLimit || c.timeLimit > 0 && c.large.wall.median() > c.timeLimit.Seconds()
}

func (c comparison) target() string {
	if c.timeLimit == 0 {
		return fmt.Sprintf("%g×", c.ratioLimit)
	}
	return fmt.Sprintf("%g×, %d ms", c.ratioLimit, c.timeLimit.Milliseconds())
}

// milliseconds writes seconds as such, with a decimal for a short time.
func milliseconds(seconds float64) string {
	if seconds < 0.01 {
		return fmt.Sprintf("%.1f", seconds*1e3)
	}
	return fmt.Sprintf("%.0f", seconds*1e3)
}

const comparisonLine = "%10s %10s %10s %6s %10s  %-6s %s\n"

func (r *companyReport) printSites(sites ...*site) {
	for _, s := range sites {
		c := s.company
		fmt.Fprintf(r.out, "%d mappings, %d toolsets, %d clients, %d audit records: the first call takes %s ms, and leaves a heap of %.0f MB and an RSS of %.0f MB.\n",
			c.Mappings(), c.Toolsets(), c.Clients(), s.records, milliseconds(s.coldStart.Seconds()), s.loaded.Heap/megabyte, s.loaded.RSS/megabyte)
	}
	fmt.Fprintln(r.out, "\nTimes are in ms. CPU includes the database server's, if that runs on this machine.")
	fmt.Fprintf(r.out, comparisonLine, "CPU, small", "CPU, large", "database's", "ratio", "wall", "", "")
}

func (r *companyReport) add(group string, c comparison) {
	if len(r.groups) == 0 || r.groups[len(r.groups)-1].name != group {
		r.groups = append(r.groups, comparisons{name: group})
	}
	g := &r.groups[len(r.groups)-1]
	g.all = append(g.all, c)
	verdict := "met"
	if c.missed() {
		verdict = "MISSED"
	}
	fmt.Fprintf(r.out, comparisonLine, milliseconds(c.small.cpu.median()), milliseconds(c.large.cpu.median()), milliseconds(c.large.databaseCPU.median()),
		fmt.Sprintf("%.1f", c.ratio()), milliseconds(c.large.wall.median()), verdict, c.name)
}

func (r *companyReport) printRow(cells ...string) {
	fmt.Fprintf(r.out, "| %s |\n", strings.Join(cells, " | "))
}

func (r *companyReport) printSummary() {
	fmt.Fprintln(r.out)
	r.printRow("Work", "Cases", "Most CPU, small, ms", "Most CPU, large, ms", "Highest ratio", "Longest, ms", "Target")
	fmt.Fprintln(r.out, "|---|--:|--:|--:|--:|--:|---|")
	for _, g := range r.groups {
		most := func(of func(comparison) float64) float64 {
			return of(slices.MaxFunc(g.all, func(a, b comparison) int { return cmp.Compare(of(a), of(b)) }))
		}
		target := g.all[0].target()
		if missed := slices.DeleteFunc(slices.Clone(g.all), func(c comparison) bool { return !c.missed() }); len(missed) > 0 {
			target += fmt.Sprintf(", **%d missed**", len(missed))
		}
		r.printRow(g.name, fmt.Sprint(len(g.all)),
			milliseconds(most(func(c comparison) float64 { return c.small.cpu.median() })),
			milliseconds(most(func(c comparison) float64 { return c.large.cpu.median() })),
			fmt.Sprintf("%.1f", most(comparison.ratio)),
			milliseconds(most(func(c comparison) float64 { return c.large.wall.median() })), target)
	}
	if len(r.waits) > 0 {
		r.printWaits()
	}
}

func (r *companyReport) printWaits() {
	heading := []string{fmt.Sprintf("Longest wait in ms, with a target of %d", longestWait/time.Millisecond)}
	for _, p := range r.waits[0].probes {
		heading = append(heading, p.name)
	}
	fmt.Fprintln(r.out)
	r.printRow(heading...)
	fmt.Fprintln(r.out, "|---|"+strings.Repeat("--:|", len(heading)-1))
	for _, w := range r.waits {
		cells := []string{w.task}
		for _, longest := range w.longest {
			cell := milliseconds(longest.Seconds())
			if longest > longestWait {
				cell += ", **missed**"
			}
			cells = append(cells, cell)
		}
		r.printRow(cells...)
	}
}
