package web

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/bidi"
)

// A textRun is a stretch of a caller's text that is shown in one way.
type textRun struct {
	Kind runKind
	Text string
}

type runKind string

const (
	plainRun runKind = ""
	// unseenRun names characters that would not show, or would move others, as in "U+202E".
	unseenRun runKind = "unseen"
	// rightToLeftRun is isolated, so that it cannot reorder the digits and signs around it.
	rightToLeftRun runKind = "rtl"
)

// maxMarks is how many combining marks a letter may carry. More would cover the lines around it.
const maxMarks = 4

// revealed splits a caller's text for the template "revealed", so that whoever
// approves a call sees every character of it, in order.
func revealed(text string) []textRun { return reveal(text, false) }

// revealedLines is revealed for a block of text, which keeps its line breaks and tabs.
func revealedLines(text string) []textRun { return reveal(text, true) }

func reveal(text string, keepLines bool) (runs []textRun) {
	var (
		kind  runKind
		run   strings.Builder
		marks int
	)
	end := func() {
		if run.Len() > 0 {
			runs = append(runs, textRun{kind, run.String()})
		}
		run.Reset()
	}
	write := func(k runKind, shown string) {
		if k != kind {
			end()
		} else if k == unseenRun {
			run.WriteByte(' ')
		}
		kind = k
		run.WriteString(shown)
	}
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		char, rest := text[:size], text[size:]
		if marks++; !unicode.IsMark(r) {
			marks = 0
		}
		switch {
		case r == utf8.RuneError && size == 1:
			write(unseenRun, fmt.Sprintf("0x%X", char))
		case keepLines && (r == '\n' || r == '\t'):
			write(plainRun, char)
		case isUnseen(r) || marks > maxMarks:
			write(unseenRun, fmt.Sprintf("%U", r))
		case startsRightToLeft(char), kind == rightToLeftRun && (marks > 0 || r == ' ' && startsRightToLeft(rest)):
			write(rightToLeftRun, char)
		default:
			write(plainRun, char)
		}
		text = rest
	}
	end()
	return runs
}

// isUnseen reports whether a character has no glyph, or one that passes for a space.
func isUnseen(r rune) bool {
	const brailleBlank, objectReplacement, nullNotehead = 0x2800, 0xFFFC, 0x1D159
	return !unicode.IsPrint(r) || unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector) ||
		r == brailleBlank || r == objectReplacement || r == nullNotehead
}

func startsRightToLeft(text string) bool {
	r, _ := utf8.DecodeRuneInString(text)
	properties, _ := bidi.LookupRune(r)
	class := properties.Class()
	return class == bidi.R || class == bidi.AL || class == bidi.AN
}
