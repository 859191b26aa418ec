package fieldmap

import (
	"errors"
	"slices"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/registry/access"
)

// maxImplied bounds the nesting of the objects that are made only to be filled.
const maxImplied = 64

// maxRewritten bounds rewritten arguments, unless they were nearly as large to begin
// with. A field that is filled into each item can make them hundreds of times larger.
const maxRewritten = 32 << 20

// ErrTooLarge is the one error of ToSource that is the caller's fault.
var ErrTooLarge = errors.New("the arguments would make the request too large; send less")

var (
	errRefused   = errors.New("the arguments hold a name that is not accepted")
	errNotObject = errors.New("the arguments hold another kind of value where an object is needed")
)

// Argument finds the rule for a name that a model sent. It is nil if there is
// none. A name is not ok if it would reach a field in the back end without
// passing through that field's rule.
func (o *ObjectRules) Argument(name []byte) (f *Field, ok bool) {
	if o == nil {
		return nil, true
	}
	if f := o.byExposed(name); f != nil {
		return f, true
	}
	if f := o.bySource(name); f != nil {
		return f, !f.masked()
	}
	if f := o.caseVariant(name); f != nil && (f.masked() || f.Next != nil) {
		return nil, false
	}
	return o.Rest, true
}

// HasClaim reports whether these objects carry a claim, which a string,
// number or boolean in their place would avoid.
func (o *ObjectRules) HasClaim() bool { return o != nil && o.hasClaim }

// HoldsClaim reports whether the field carries a claim, which a list in its
// place would avoid.
func (f *Field) HoldsClaim() bool { return f != nil && f.holdsClaim }

// ToSource rewrites arguments under their source names, and fills them. They must
// have been validated, which is what refuses a repeated name.
//
// A filled field goes into every object at its place. An object that is absent
// or null is made for it: always if it holds a claim, and for a fixed value
// only if the object then has all that it requires. No item is ever added to a
// list or a map.
func (o *ObjectRules) ToSource(args []byte, claims map[string]access.Values) ([]byte, error) {
	w := requestWriter{stream: openStream(make([]byte, 0, len(args)+64), args, jsontree.RepeatedNames), claims: claims, size: len(args)}
	return w.finish(w.value(o))
}

type requestWriter struct {
	*stream
	claims map[string]access.Values
	// size is that of the arguments.
	size int
}

func (w *requestWriter) value(o *ObjectRules) error {
	switch kind := w.dec.PeekKind(); {
	case o == nil:
	case kind == '{':
		return w.object(o)
	case kind == '[':
		return w.array(func() error { return w.value(o) })
	case kind != 'n' && o.hasClaim:
		return errNotObject
	}
	return w.copy()
}

func (w *requestWriter) object(o *ObjectRules) error {
	if err := w.delimiter(); err != nil {
		return err
	}
	if len(w.out) > max(maxRewritten, 4*w.size) {
		return ErrTooLarge
	}
	if len(w.out) > w.size && cap(w.out)-len(w.out) < len(w.out)/64 {
		w.out = slices.Grow(w.out, len(w.out)) // On its own, append grows by a quarter at a time.
	}
	base := len(w.written)
	for w.dec.PeekKind() != '}' {
		quoted, name, err := w.key()
		if err != nil {
			return err
		}
		f, ok := o.Argument(name)
		if !ok {
			return errRefused
		}
		if f != nil && f.Renamed() {
			w.name(f.Source)
		} else {
			w.out = append(append(w.out, quoted...), ':')
		}
		if err := w.member(f); err != nil {
			return err
		}
		w.out = append(w.out, ',')
	}
	if err := w.fill(o, w.written[base:], 0); err != nil {
		return err
	}
	w.written = w.written[:base]
	return w.delimiter()
}

func (w *requestWriter) member(f *Field) error {
	if f == nil {
		return w.copy()
	}
	if f.Implied || f.holdsClaim {
		w.written = append(w.written, member{field: f})
		switch kind := w.dec.PeekKind(); {
		case kind == 'n':
			return errors.Join(w.skip(), w.imply(f.Next, 0))
		case kind == '[' && f.holdsClaim:
			return errNotObject
		}
	}
	return w.value(f.Next)
}

// fill writes the members of an object that do not come from the model.
func (w *requestWriter) fill(o *ObjectRules, sent []member, depth int) (err error) {
	for f := range o.named {
		switch {
		case f.Fixed() != nil:
			w.name(f.Source)
			w.out = append(w.out, f.Fixed()...)
		case f.Claim() != nil:
			w.name(f.Source)
			w.out, err = f.Claim().Append(w.out, w.claims)
		case (f.Implied || f.holdsClaim) && !slices.Contains(sent, member{field: f}):
			w.name(f.Source)
			err = w.imply(f.Next, depth+1)
		default:
			continue
		}
		if err != nil {
			return err
		}
		w.out = append(w.out, ',')
	}
	return nil
}

func (w *requestWriter) imply(o *ObjectRules, depth int) error {
	if depth > maxImplied {
		return errors.New("the filled fields contain each other without end")
	}
	w.out = append(w.out, '{')
	if err := w.fill(o, nil, depth); err != nil {
		return err
	}
	w.out = jsontree.AppendClose(w.out, '}')
	return nil
}
