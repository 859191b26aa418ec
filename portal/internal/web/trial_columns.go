package web

import (
	"slices"

	"github.com/mcpgov/mcpgov"
)

// A trialColumn is one of the four counts.
type trialColumn struct {
	Title string
	Of    func(mcpgov.ReplayCounts) int
}

// Columns returns those that are not zero throughout.
func (t *trial) Columns() []trialColumn {
	return slices.DeleteFunc([]trialColumn{
		{"Newly refused", func(c mcpgov.ReplayCounts) int { return c.NewlyRefused }},
		{"Newly held", func(c mcpgov.ReplayCounts) int { return c.NewlyHeld }},
		{"Newly allowed", func(c mcpgov.ReplayCounts) int { return c.NewlyAllowed }},
		{"Undecidable", func(c mcpgov.ReplayCounts) int { return c.Undecidable }},
	}, func(c trialColumn) bool { return c.Of(t.ReplayCounts) == 0 })
}
