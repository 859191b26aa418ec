package web

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAChartsScaleIsRoundAndEveryBarShowsWithinIt(t *testing.T) {
	for tallest, labels := range map[int64][]string{
		1:         {"0", "1"},
		6:         {"0", "2", "4", "6"},
		1201:      {"0", "500", "1k", "1.5k"},
		9_999_999: {"0", "2M", "4M", "6M", "8M", "10M"},
	} {
		c := layOut("", []column{{Bars: []bar{{tally: tally{N: tallest}}, {tally: tally{N: 1}}, {}}}})
		var got []string
		for _, line := range c.Grid {
			got = append(got, line.Label)
		}
		assert.Equal(t, labels, got)
		bars := c.Columns[0].Bars
		assert.Less(t, bars[0].Height.From, c.Grid[len(c.Grid)-2].Y, "the top step is needed")
		assert.GreaterOrEqual(t, bars[0].Height.From, percent(0))
		assert.GreaterOrEqual(t, bars[1].Height.Size, percent(1))
		assert.Zero(t, bars[2].Height.Size)
	}
}

func TestARateIsNeverRoundedToNoneOrAll(t *testing.T) {
	for failures, want := range map[int64]string{0: "0.0%", 1: "under 0.1%", 2500: "2.5%", 99_999: "over 99.9%", 100_000: "100.0%"} {
		assert.Equal(t, want, rate(failures, 100_000))
	}
}
