package validate

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

// The bounds on what one run spends on patterns. A move is one instruction of a
// linear pattern, tried at one character.
const (
	maxMoves = 100_000_000
	// patternTime is how long one match of a pattern that backtracks may take, and half of what all may.
	patternTime = 250 * time.Millisecond
	// A match is cheap if its text is of at most cheapText bytes, and those before it
	// have taken fewer than cheapMoves.
	cheapText  = 1024
	cheapMoves = 1_000_000
)

const tooSlow = "takes too long to check against its pattern; send shorter or fewer values"

// A pattern runs in linear time if it can, and otherwise backtracks under a
// time limit. The limit's clock is a goroutine of regexp2's, which ends by
// itself within two seconds of the last such match.
type pattern struct {
	source string
	// linear is for a text that is too short for the match to need stopping. Its program is for any.
	linear       *regexp.Regexp
	program      *syntax.Prog
	backtracking *regexp2.Regexp
}

// patterns are compiled patterns by their source. An API repeats a few, and each takes kilobytes.
type patterns map[string]*pattern

func (known patterns) compile(source string) (p *pattern, err error) {
	if p = known[source]; p == nil {
		if p, err = compilePattern(source); err == nil {
			known[source] = p
		}
	}
	return p, err
}

func compilePattern(source string) (*pattern, error) {
	if linear, err := regexp.Compile(source); err == nil {
		parsed, _ := syntax.Parse(source, syntax.Perl) // Both have just been done, by Compile.
		program, _ := syntax.Compile(parsed.Simplify())
		return &pattern{source: source, linear: linear, program: program}, nil
	}
	re, err := regexp2.Compile(source, regexp2.ECMAScript|regexp2.Unicode)
	if err != nil {
		// Without the Unicode flag, ECMAScript allows more escapes.
		if re, err = regexp2.Compile(source, regexp2.ECMAScript); err != nil {
			return nil, fmt.Errorf("%.200q is not a regular expression: %w", source, err)
		}
	}
	re.MatchTimeout = patternTime
	return &pattern{source: source, backtracking: re}, nil
}

// A matcher is what a run keeps for matching patterns.
type matcher struct {
	moves        int
	backtracking time.Duration
	// now and next are the instructions to try at this character and the next.
	now, next []uint32
	// tried holds, for each instruction, the last turn in which it was.
	tried []int
	turn  int
	runes []rune
}

func (r *run) costly(text jsontree.Value) bool {
	return len(text.Raw()) > cheapText || r.moves > cheapMoves
}

// matches ends the run if the match cannot be decided within its bounds.
func (r *run) matches(p *pattern, text jsontree.Value) bool {
	if r.spend(1); p.program != nil {
		return r.simulate(p.program, text.Chars())
	}
	// The limit on one match is not enough, as a document can hold thousands of strings.
	r.look()
	start, chars := time.Now(), text.Chars()
	r.runes = slices.Grow(r.runes[:0], len(chars))
	for _, c := range string(chars) {
		r.runes = append(r.runes, c)
	}
	matched, err := p.backtracking.MatchRunes(r.runes)
	if r.backtracking += time.Since(start); err != nil || r.backtracking > 2*patternTime {
		panic(overLimit{path: r.here(), reason: tooSlow})
	}
	return matched
}

// simulate runs a program as package regexp does, following all of its ways at once. That
// package cannot be stopped, and does not say how much work it has done: a few moves
// for each character with most patterns, and thousands with some.
func (r *run) simulate(p *syntax.Prog, text []byte) bool {
	if len(r.tried) < len(p.Inst) {
		r.tried = make([]int, len(p.Inst))
	}
	anchored := p.StartCond()&syntax.EmptyBeginText != 0
	now, next, before := r.now[:0], r.next[:0], rune(-1)
	for {
		char, width := utf8.DecodeRune(text)
		if width == 0 {
			char = -1
		}
		if before < 0 || !anchored {
			now = append(now, uint32(p.Start)) //nolint:gosec // It is an index.
		}
		r.turn++
		matched := false
		for i := 0; i < len(now) && !matched; i++ {
			if r.tried[now[i]] == r.turn {
				continue
			}
			r.tried[now[i]] = r.turn
			switch inst := &p.Inst[now[i]]; inst.Op {
			case syntax.InstMatch:
				matched = true
			case syntax.InstFail:
			case syntax.InstAlt, syntax.InstAltMatch:
				now = append(now, inst.Out, inst.Arg)
			case syntax.InstCapture, syntax.InstNop:
				now = append(now, inst.Out)
			case syntax.InstEmptyWidth:
				if inst.MatchEmptyWidth(before, char) {
					now = append(now, inst.Out)
				}
			case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
				if inst.MatchRune(char) {
					next = append(next, inst.Out)
				}
			}
		}
		if r.move(len(now)); matched || width == 0 || anchored && len(next) == 0 {
			r.now, r.next = now, next
			return matched
		}
		now, next, before, text = next, now[:0], char, text[width:]
	}
}

func (r *run) move(moves int) {
	const movesPerLook = 16 * stepsPerLook
	was := r.moves
	if r.moves += moves; r.moves/movesPerLook == was/movesPerLook {
		return
	}
	if r.look(); r.moves > maxMoves {
		panic(overLimit{path: r.here(), reason: tooSlow})
	}
}
