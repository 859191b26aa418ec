package soap

import (
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// maxAlternatives is how many branches of a choice a refusal lists.
const maxAlternatives = 10

// A contentWriter assigns the members of one object to the particles of a content model,
// so that they are written in the schema's order whatever theirs.
type contentWriter struct {
	*writer
	object *value
	// pending holds the values that are not yet written, by member, and undeclared
	// those that are left for a wildcard.
	pending    map[string][]*value
	undeclared []*value
	written    int
}

// children writes an object's members as the elements of a content model.
func (w *writer) children(content *Particle, object *value) {
	d := &contentWriter{writer: w, object: object, pending: map[string][]*value{}}
	declared := map[string]*Element{}
	for e := range content.elements() {
		declared[e.Member] = e
	}
	for _, member := range object.Children {
		switch e := declared[member.Key]; {
		case e == nil:
			d.undeclared = append(d.undeclared, items(member)...)
		case e.Repeated:
			d.pending[member.Key] = items(member)
		default:
			d.pending[member.Key] = []*value{member}
		}
	}
	if content != nil {
		d.checkUndeclared(content)
		d.particle(content)
	}
	for _, member := range object.Children {
		if left := d.pending[member.Key]; len(left) > 0 {
			w.refuse(left[0], "has no place beside the other fields given; the service takes only one of some alternatives")
		}
	}
	if len(d.undeclared) > 0 {
		w.refuse(d.undeclared[0], "is not a field that the service takes here, or is one too many")
	}
}

// checkUndeclared keeps a wildcard from being another way to write a declared
// element, which would escape its validation and its field rules.
func (d *contentWriter) checkUndeclared(content *Particle) {
	for _, v := range d.undeclared {
		local := Name(keyOf(v)).split().Local
		for e := range content.elements() {
			if strings.EqualFold(e.Name.split().Local, local) {
				d.refuse(v, "cannot be given under this name")
				return
			}
		}
	}
}

// checkPaired refuses arrays of a repeating sequence whose items cannot be paired
// by position. Guessing would give one record another's value.
func (d *contentWriter) checkPaired(p *Particle) {
	rounds := 0
	for _, part := range p.Sequence {
		if part.Element != nil && part.Max == 1 {
			rounds = max(rounds, len(d.pending[part.Element.Member]))
		}
	}
	for _, part := range p.Sequence {
		if part.Element == nil || rounds < 2 {
			continue
		}
		if n := len(d.pending[part.Element.Member]); n > 0 && (n != rounds || part.Max != 1) {
			d.refuse(absent(d.object, part.Element.Member), "cannot be paired with the %d items of the arrays beside it; send one record at a time", rounds)
			delete(d.pending, part.Element.Member)
		}
	}
}

func (d *contentWriter) particle(p *Particle) {
	if p.Max != 1 {
		d.checkPaired(p)
	}
	for n := 0; p.Max == Unbounded || n < p.Max; n++ {
		if n >= p.Min && d.fillable(p) == 0 {
			return
		}
		before := d.written
		if d.occurrence(p); d.written == before {
			return
		}
	}
}

// occurrence writes one occurrence of a particle.
func (d *contentWriter) occurrence(p *Particle) {
	switch e := p.Element; {
	case e != nil && len(d.pending[e.Member]) == 0:
		if missing := absent(d.object, e.Member); !slices.ContainsFunc(d.problems, func(p problem.Problem) bool { return p.Path == pathTo(missing) }) {
			d.refuse(missing, "is required with the other fields given, or needs more items")
		}
	case e != nil:
		v := d.pending[e.Member][0]
		d.pending[e.Member] = d.pending[e.Member][1:]
		if v.Kind == jsontree.Null && !e.Nillable {
			d.refuse(v, "cannot be null")
		}
		d.element(e.Name, d.types[e.Type], v)
		d.written++
	case p.Wildcard != nil && len(d.undeclared) == 0:
		d.refuse(d.object, "needs a member, of any name, to be sent as an element")
	case p.Wildcard != nil:
		d.untypedElement(p.Wildcard.Namespace, d.undeclared[0])
		d.undeclared = d.undeclared[1:]
		d.written++
	case len(p.Choice) > 0:
		d.choose(p)
	default:
		for i := range p.Sequence {
			d.particle(&p.Sequence[i])
		}
	}
}

// choose writes the branch that takes the most of what is pending, among those
// that can be completed if there are any.
func (d *contentWriter) choose(p *Particle) {
	var best *Particle
	most, complete := 0, false
	for i := range p.Choice {
		branch := &p.Choice[i]
		if n := d.fillable(branch); n > 0 {
			if ok := d.completes(branch); ok && !complete || ok == complete && n > most {
				best, most, complete = branch, n, ok
			}
		}
	}
	if best != nil {
		d.particle(best)
		return
	}
	if slices.ContainsFunc(p.Choice, func(branch Particle) bool { return d.emptiable(&branch) }) {
		return
	}
	// Members are named in paths only, which are translated for the caller.
	for _, branch := range p.Choice[:min(len(p.Choice), maxAlternatives)] {
		first := d.object
		for e := range branch.elements() {
			first = absent(d.object, e.Member)
			break
		}
		d.refuse(first, "is one of %d alternatives, of which one is required", len(p.Choice))
	}
}

// fillable counts the places of a particle that a pending value can fill.
func (d *contentWriter) fillable(p *Particle) (n int) {
	for leaf := range p.leaves {
		if leaf.Wildcard != nil && len(d.undeclared) > 0 || leaf.Element != nil && len(d.pending[leaf.Element.Member]) > 0 {
			n++
		}
	}
	return n
}

// completes reports that what is pending is enough for one occurrence of a particle.
func (d *contentWriter) completes(p *Particle) bool {
	fits := func(part Particle) bool { return part.Min == 0 || d.completes(&part) }
	switch {
	case p.Element != nil || p.Wildcard != nil:
		return d.fillable(p) > 0
	case len(p.Choice) > 0:
		return slices.ContainsFunc(p.Choice, fits)
	}
	return !slices.ContainsFunc(p.Sequence, func(part Particle) bool { return !fits(part) })
}

// emptiable reports that a particle for which nothing is pending may be left out.
func (d *contentWriter) emptiable(p *Particle) bool { return p.Min == 0 || d.completes(p) }
