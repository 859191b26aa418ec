package web

import (
	"fmt"
	"strconv"
)

// A chart is columns over time, laid out for the template "chart". Its positions are
// percentages of the plot, so that it fills any width and its text keeps its size.
type chart struct {
	// Summary is what a screen reader says in its place.
	Summary string
	Grid    []gridLine
	Columns []column
}

// A gridLine is a horizontal rule at a round number.
type gridLine struct {
	Y     percent
	Label string
}

// A column is one step of a chart.
type column struct {
	// Label goes below it, where there is room. Minor marks one that a narrow chart does without.
	Label string
	Minor bool
	// Bars all stand on the axis, each in front of the one before, of which it is a part.
	Bars []bar
	// Slot is the column's share of the width, and Width that of its bars.
	Slot, Width span
}

// A bar is a count. Its Class gives it a colour and a texture.
type bar struct {
	tally
	Class, Title string
	Height       span
}

// A span is a stretch along one axis.
type span struct{ From, Size percent }

func (s span) Middle() percent { return s.From + s.Size/2 }

type percent float64

func (p percent) String() string { return strconv.FormatFloat(float64(p), 'f', 2, 64) + "%" }

// layOut places the columns, which it changes, on a scale that fits the tallest bar.
func layOut(summary string, columns []column) chart {
	const mostLabels, filled, widest = 8, 0.72, 7
	var tallest int64
	for _, c := range columns {
		for _, b := range c.Bars {
			tallest = max(tallest, b.N)
		}
	}
	step, steps := scale(tallest)
	laidOut := chart{Summary: summary, Columns: columns}
	for i := range steps + 1 {
		laidOut.Grid = append(laidOut.Grid, gridLine{100 - share(i, steps), abbreviated(i * step)})
	}
	slot, labelEvery := share(1, int64(len(columns))), (len(columns)+mostLabels-1)/mostLabels
	width := min(slot*filled, widest)
	for i := range columns {
		c := &columns[i]
		c.Slot = span{slot * percent(i), slot}
		c.Width = span{c.Slot.Middle() - width/2, width}
		for j, b := range c.Bars {
			height := visibleShare(b.N, step*steps)
			c.Bars[j].Height = span{100 - height, height}
		}
		fromLast := len(columns) - 1 - i // The latest column always has its label.
		if c.Minor = fromLast%(2*labelEvery) != 0; fromLast%labelEvery != 0 {
			c.Label = ""
		}
	}
	return laidOut
}

// scale returns the least round step that reaches n in at most five, and how many it takes.
func scale(n int64) (step, steps int64) {
	const most = 5
	for power := int64(1); ; power *= 10 {
		for _, step := range []int64{power, 2 * power, 5 * power} {
			if n <= most*step {
				return step, max((n+step-1)/step, 1)
			}
		}
	}
}

// share returns n as a percentage of whole, and zero of nothing.
func share(n, whole int64) percent {
	if whole == 0 {
		return 0
	}
	return 100 * percent(n) / percent(whole)
}

// visibleShare is the length of a bar. One failure among a million calls still shows.
func visibleShare(n, whole int64) percent {
	if n == 0 {
		return 0
	}
	return max(share(n, whole), 1)
}

// abbreviated returns a round number as in "500", "1.5k" or "20M".
func abbreviated(n int64) string {
	value, suffix := float64(n), ""
	for _, larger := range []string{"k", "M", "G"} {
		if value >= 1000 {
			value, suffix = value/1000, larger
		}
	}
	return fmt.Sprintf("%.3g%s", value, suffix)
}

// grouped returns a count as in "12,345".
func grouped(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}
