package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	minTokenLength     = 16
	minTokenCharacters = 5
)

// wellKnown matches the commonest passwords, and what examples put in a token's place.
var wellKnown = regexp.MustCompile(`passw[o0]rd|qwerty|letmein|iloveyou|administrator|(super|top|my)secret|correcthorsebatterystaple|` +
	`(change|replace)(me|this|it)|placeholder|your(admin|secret)?token|mcpgov[a-z]+token`)

// checkGuessable says why a token would be among the first that anyone tries. It
// cannot tell that one is random, so it refuses only what plainly is not.
func checkGuessable(token string) error {
	token = strings.ToLower(token)
	characters := []rune(token)
	plain := strings.Map(func(c rune) rune {
		if unicode.IsLetter(c) || unicode.IsDigit(c) {
			return c
		}
		return -1
	}, token)
	rest := wellKnown.ReplaceAllString(plain, "")
	unit := repeated(characters)
	switch {
	case len(characters) < minTokenLength:
		return fmt.Errorf("it has fewer than %d characters", minTokenLength)
	case len(unit) < minTokenLength || len(slices.Compact(slices.Sorted(slices.Values(characters)))) < minTokenCharacters:
		return errors.New("it repeats itself")
	case len(plain) > len(token)/2 && isSequence(string(repeated([]rune(plain)))):
		return errors.New("its characters are in the order of the alphabet or the keyboard")
	case rest != plain && (utf8.RuneCountInString(rest) < minTokenLength || isSequence(rest)):
		return errors.New("it is little more than a well-known password or placeholder")
	}
	return nil
}

// repeated returns the shortest text that this is two or more copies of, or else all of it.
func repeated(text []rune) []rune {
	for n := 1; n <= len(text)/2; n++ {
		if slices.Equal(text[n:], text[:len(text)-n]) {
			return text[:n]
		}
	}
	return text
}

// isSequence reports whether the text is part of a familiar order, forwards or backwards.
func isSequence(text string) bool {
	const digits, letters, keys = "01234567890123456789", "abcdefghijklmnopqrstuvwxyz", "1234567890qwertyuiopasdfghjklzxcvbnm"
	const orders = digits + letters + digits + " " + digits + "0" + letters + "1234567890 " + keys + keys
	backwards := []rune(text)
	slices.Reverse(backwards)
	return strings.Contains(orders, text) || strings.Contains(orders, string(backwards))
}
