package soap

import (
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

// maxAlternatives is how many branches of a choice a refusal lists.
const maxAlternatives = 10

// A contentWriter assigns the members of one object to the particles of a content model,
// so that they are written in the schema's order whatever theirs.
type contentWriter struct {
	*writer
	object   value
	elements map[string]*Element
	// pending holds the values that are not yet written, by member, and undeclared
	// those of the next member that is left for a wildcard.
	pending    map[string]queue
	undeclared queue
	// missed are the members that have been reported as missing or too few.
	missed  []string
	written int
}

// children writes an object's members as the elements of a content model.
func (w *writer) children(content *Particle, object value) {
	if object.Kind() != jsontree.Object {
		w.refuse(object, "must be an object")
		return
	}
	d := w.newContentWriter(content, object)
	for key, v := range object.Members {
		switch e, member := d.elements[string(key.Chars())], (value{Value: v, key: key}); {
		case e == nil || !d.writes(key):
		case e.Repeated:
			d.pending[e.Member] = items(member)
		default:
			d.pending[e.Member] = queue{member, 1}
		}
	}
	if d.undeclared = d.undeclaredFrom(object.First()); content != nil {
		d.checkUndeclared(content)
		d.particle(content)
	}
	for key := range object.Members {
		if q := d.pending[string(key.Chars())]; q.left > 0 {
			w.refuse(q.first, "has no place beside the other fields given; the service takes only one of some alternatives")
		}
	}
	if d.undeclared.left > 0 {
		w.refuse(d.undeclared.first, "is not a field that the service takes here, or is one too many")
	}
	w.spare = append(w.spare, d)
}

func (w *writer) newContentWriter(content *Particle, object value) (d *contentWriter) {
	if w.declared[content] == nil {
		elements := map[string]*Element{}
		for e := range content.elements() {
			elements[e.Member] = e
		}
		w.declared[content] = elements
	}
	if last := len(w.spare) - 1; last >= 0 {
		d, w.spare = w.spare[last], w.spare[:last]
		clear(d.pending)
	} else {
		d = &contentWriter{pending: map[string]queue{}}
	}
	*d = contentWriter{writer: w, object: object, elements: w.declared[content], pending: d.pending}
	return d
}

func (d *contentWriter) writes(key jsontree.Value) bool { return !slices.Contains(d.taken, key) }

// undeclaredFrom returns the values of the first member, from the one with the key on, that no element is for.
func (d *contentWriter) undeclaredFrom(key jsontree.Value) queue {
	for ; key.Exists(); key = key.Next().Next() {
		if d.elements[string(key.Chars())] == nil && d.writes(key) {
			if q := items(value{Value: key.Next(), key: key}); q.left > 0 {
				return q
			}
		}
	}
	return queue{}
}

// undeclaredAfter is undeclaredFrom for the member after that of v.
func (d *contentWriter) undeclaredAfter(v value) queue { return d.undeclaredFrom(v.key.Next().Next()) }

// checkUndeclared keeps a wildcard from being another way to write a declared
// element, which would escape its validation and its field rules.
func (d *contentWriter) checkUndeclared(content *Particle) {
	for q := d.undeclared; q.left > 0; q = d.undeclaredAfter(q.first) {
		local := Name(q.first.key.Chars()).split().Local
		for e := range content.elements() {
			if strings.EqualFold(e.Name.split().Local, local) {
				d.refuse(q.first, "cannot be given under this name")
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
			rounds = max(rounds, d.pending[part.Element.Member].left)
		}
	}
	for _, part := range p.Sequence {
		if part.Element == nil || rounds < 2 {
			continue
		}
		if n := d.pending[part.Element.Member].left; n > 0 && (n != rounds || part.Max != 1) {
			d.refuseAbsent(d.object, part.Element.Member, "cannot be paired with the %d items of the arrays beside it; send one record at a time", rounds)
			delete(d.pending, part.Element.Member)
			d.missed = append(d.missed, part.Element.Member)
		}
	}
}

func (d *contentWriter) particle(p *Particle) {
	if p.Max != 1 {
		d.checkPaired(p)
	}
	for n := 0; p.Max == Unbounded || n < p.Max; n++ {
		if n >= p.Min && d.fillable(p) == 0 || d.stopped() {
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
	case e != nil && d.pending[e.Member].left == 0:
		if !slices.Contains(d.missed, e.Member) {
			d.missed = append(d.missed, e.Member)
			d.refuseAbsent(d.object, e.Member, "is required with the other fields given, or needs more items")
		}
	case e != nil:
		q := d.pending[e.Member]
		v := q.take()
		if d.pending[e.Member] = q; v.Kind() == jsontree.Null && !e.Nillable {
			d.refuse(v, "cannot be null")
		}
		d.element(e.Name.split(), d.types[e.Type], v)
		d.written++
	case p.Wildcard != nil && d.undeclared.left == 0:
		d.refuse(d.object, "needs a member, of any name, to be sent as an element")
	case p.Wildcard != nil:
		v := d.undeclared.take()
		if d.undeclared.left == 0 {
			d.undeclared = d.undeclaredAfter(v)
		}
		d.untypedElement(p.Wildcard.Namespace, v)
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
		first := ""
		for e := range branch.elements() {
			first = e.Member
			break
		}
		d.missed = append(d.missed, first)
		d.refuseAbsent(d.object, first, "is one of %d alternatives, of which one is required", len(p.Choice))
	}
}

// fillable counts the places of a particle that a pending value can fill.
func (d *contentWriter) fillable(p *Particle) (n int) {
	for leaf := range p.leaves {
		if leaf.Wildcard != nil && d.undeclared.left > 0 || leaf.Element != nil && d.pending[leaf.Element.Member].left > 0 {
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
