package serve

import (
	"context"
	"fmt"
	"strings"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/shape/cut"
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

// maxNamedGaps is how many of the places that were cut a model is told of, after the first.
const maxNamedGaps = 3

// A piece is as much of a long result as one answer holds, with what tells a model the way on.
type piece struct {
	*call
	meter *cut.Meter
	// beside is the answer without its results.
	beside *answer
	// rest has the arguments of read_result that stay the same from piece to piece.
	rest readArguments
	// section is that of the held result which is being cut, or "" for its results.
	section string
	// withheld are the sections that are left out whole.
	withheld []string
	// lost reports that the result is not held.
	lost bool
}

// fit returns the answer that has as much of the part as fits, and whether anything is missing.
// It has none of it, if a cut would break the listed output schema, as by its minItems.
func (p piece) fit(ctx context.Context, part cut.Part) (_ *answer, isCut bool) {
	results, gaps := part.Fit(p.meter, func(results []byte, gaps []cut.Gap) []byte {
		return readableText(p.result(p.answer(results, gaps), nil))
	})
	a := p.answer(results, gaps)
	if results == nil || len(gaps) > 0 && p.fitOutputSchema(ctx, a) != nil {
		a = p.answer([]byte("null"), []cut.Gap{part.AsGap()})
	}
	return a, a.provenance.Cut != ""
}

func (p piece) answer(results []byte, gaps []cut.Gap) *answer {
	a := *p.beside
	if a.setResults(results); len(gaps)+len(p.withheld) == 0 {
		return &a
	}
	rest, others := p.rest, p.withheld
	var missing string
	if len(gaps) == 0 {
		missing, rest.Path, others = others[0]+" is missing", &others[0], others[1:]
	} else {
		g := gaps[0]
		missing = fmt.Sprintf("the last %d of %d %s are missing", g.Length-g.Offset, g.Length, unitOf(g))
		// Without a path, an offset would be taken for one in the object's largest part.
		if path := p.pathOf(g); path != "" || g.Kind == jsontree.Object {
			rest.Path = &path
		}
		if rest.Offset, others = &g.Offset, append(p.namesOf(gaps[1:]), others...); rest.Path != nil && *rest.Path != "" {
			missing += " from " + *rest.Path
		}
		rest.Fields = g.Fields(rest.Fields)
	}
	a.provenance.Completeness, a.provenance.Cut = "partial", p.sentence(missing, others)
	if !p.lost {
		a.provenance.Rest = appendJSON(nil, rest)
	}
	return &a
}

func (p piece) sentence(missing string, others []string) string {
	var s strings.Builder
	fmt.Fprintf(&s, "Cut to fit %d tokens: %s.", p.meter.Limit(), missing)
	switch {
	case !p.lost && p.beside.provenance.Next != nil:
		s.WriteString(" Call " + discovery.ReadResult + " with provenance.rest, before you go on to provenance.next.")
	case !p.lost:
		s.WriteString(" Call " + discovery.ReadResult + " with provenance.rest.")
	case p.compiled.Hints.ReadOnly:
		s.WriteString(" The rest could not be kept; call again for less.")
	default:
		s.WriteString(" The rest could not be kept. The call has succeeded; do not repeat it.")
	}
	if len(others) > 0 {
		fmt.Fprintf(&s, " Also cut, by path and offset: %s.", strings.Join(others, "; "))
	}
	return s.String()
}

func (p piece) namesOf(gaps []cut.Gap) (names []string) {
	for i, g := range gaps {
		if i == maxNamedGaps {
			return append(names, fmt.Sprintf("%d more places", len(gaps)-i))
		}
		names = append(names, fmt.Sprintf("%s at %d of %d %s", p.pathOf(g), g.Offset, g.Length, unitOf(g)))
	}
	return names
}

func (p piece) pathOf(g cut.Gap) string {
	path := g.Path.String()
	if p.section != "" && path != "" && path[0] != '[' && path[0] != '/' {
		return p.section + "." + path
	}
	return p.section + path
}

func unitOf(g cut.Gap) string {
	switch g.Kind {
	case jsontree.Array:
		return "items"
	case jsontree.Object:
		return "fields"
	default:
		return "characters"
	}
}
