package validate

import (
	"context"
	"hash/maphash"
	"math/big"
	"strconv"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

// The bounds on the work of one run. A step is about that of applying a schema to a small value.
const (
	// A run has baseSteps, and stepsPerByte more for each byte of its document. Without
	// a bound, unions within recursive definitions could double the work with every level.
	baseSteps    = 2_000_000
	stepsPerByte = 6
	// bytesPerStep is how much of the document can be read for one step.
	bytesPerStep = 32
	// stepsPerLook is how often a run looks whether its caller is still there.
	stepsPerLook = 4096

	// maxFound is how many faults are collected for a document, or for a branch of a union.
	maxFound = 1000
	// maxMade is how many are collected in all.
	maxMade = 10 * maxFound
	// maxName is how many bytes of a name a fault keeps.
	maxName = 256
)

const (
	tooLarge = "the arguments are too large or too deeply nested to check; send less in one call"
	stopped  = "the check was stopped, because the caller has gone"
)

// A run is the validation of one document. It allocates for faults, and otherwise
// reuses its buffers.
type run struct {
	ctx  context.Context
	root jsontree.Value
	jsontree.Comparer
	// path leads to the value that is being checked.
	path []level

	// steps is how many the run may take, and taken how many it has, besides those for reading.
	steps, taken, nextLook int
	made                   int
	// hopeful means that a costly pattern is assumed to match, and assumed that one has been.
	hopeful, assumed bool
	// asking means that a check is a test, as under "not", and demands nothing.
	asking bool
	matcher

	// open are the definitions that are being applied, and fitted the checks that the
	// present value has been found to fit.
	open, fitted []*check
	// schemas and unions are stacks, from which the search for unknown names takes its lists.
	schemas []applied
	unions  []union

	choices                    map[*byte]jsontree.Value
	number                     jsontree.Decimal
	remainder, operand, result big.Int
}

func newRun(ctx context.Context, seed maphash.Seed, size int) *run {
	return &run{ctx: ctx, Comparer: jsontree.NewComparer(seed), steps: baseSteps + stepsPerByte*size}
}

// overLimit is the panic that ends a run which is past a limit.
type overLimit struct {
	path   []token
	reason string
	// faults means that the limit is maxMade.
	faults bool
}

func (r *run) spent() int { return r.taken + r.root.Scanned()/bytesPerStep }

func (r *run) spend(steps int) {
	r.taken += steps
	spent := r.spent()
	if spent < r.nextLook {
		return
	}
	if r.nextLook = spent + stepsPerLook; spent > r.steps {
		panic(overLimit{reason: tooLarge})
	}
	r.look()
}

// look ends the run if its caller has gone.
func (r *run) look() {
	if r.ctx.Err() != nil {
		panic(overLimit{reason: stopped})
	}
}

// A level is one step of the way to a value: a name or, if that is absent, an index.
type level struct {
	name  jsontree.Value
	index int
	// token is kept once a fault has needed it.
	token token
}

// A token is a level as a fault holds it.
type token struct {
	text  string
	index bool
}

func (r *run) push(l level) { r.path = append(r.path, l) }
func (r *run) pop()         { r.path = r.path[:len(r.path)-1] }

// here returns the path of the value that is being checked, and then of more.
func (r *run) here(more ...token) []token {
	path := make([]token, len(r.path), len(r.path)+len(more))
	for i := range r.path {
		if l := &r.path[i]; l.token.text == "" {
			l.token = l.asToken()
		}
		path[i] = r.path[i].token
	}
	return append(path, more...)
}

func (l level) asToken() token {
	if l.name.Exists() {
		return token{text: clipName(l.name)}
	}
	return token{strconv.Itoa(l.index), true}
}

func clipName(name jsontree.Value) string {
	chars := name.Chars()
	return string(chars[:min(len(chars), maxName)])
}

// faults collects what is wrong. With nil in its place, a check only finds out whether anything is.
type faults struct {
	list []fault
	// cut reports that there were more.
	cut bool
}

// done reports whether a check that has found a fault has no use for more.
func (out *faults) done() bool { return out == nil || out.cut }

// fail adds a fault of the present value, and returns false. Its path may lead on from there.
func (r *run) fail(out *faults, describe func() fault) bool {
	if out.room() {
		f := describe()
		f.path = r.here(f.path...)
		out.list = append(out.list, f)
		if r.made++; r.made > maxMade {
			panic(overLimit{reason: tooLarge, faults: true})
		}
	}
	return false
}

// room reports whether out takes another fault, and otherwise marks it as cut.
func (out *faults) room() bool {
	if out != nil && len(out.list) >= maxFound {
		out.cut = true
	}
	return !out.done()
}

// violates is fail for a fault that is put in words alone.
func (r *run) violates(out *faults, text func() string) bool {
	return r.fail(out, func() fault { return fault{text: text()} })
}
