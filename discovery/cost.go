package discovery

import "unicode"

// A Tokenizer counts what text costs a model. Package discovery/tokens has an
// exact one, and [Estimate] stands in without it.
type Tokenizer interface {
	// Count returns the number of tokens in text. It is called concurrently.
	Count(text []byte) int
	// Name labels the figures, as in "o200k_base".
	Name() string
}

// A Cost is what one tool or many add to a list of tools, in tokens.
type Cost struct {
	// Tokens is the cost as configured.
	Tokens int `json:"tokens"`
	// Modes holds what the cost would be in each of the [Modes].
	Modes map[Mode]int `json:"modes"`
}

// Estimate is a [Tokenizer] that needs no vocabulary. It is fitted to what
// o200k_base makes of lists of tools in English.
// docs/reference/discovery.md gives its error.
type Estimate struct{}

// Name returns "estimate".
func (Estimate) Name() string { return "estimate" }

// Count cuts text into words, numbers and runs of punctuation, and charges each
// by its length.
func (Estimate) Count(text []byte) (tokens int) {
	var run runCost
	var previous rune
	length := 0
	for _, r := range string(text) {
		if next := runCostOf(r); next != run || unicode.IsUpper(r) && unicode.IsLower(previous) {
			if length == 1 && (previous == '_' || previous == '.') && unicode.IsLetter(r) {
				tokens-- // The mark is part of the word's first token.
			}
			run, length = next, 0
		}
		if length++; (length+run.head)%run.perToken == 0 {
			tokens++
		}
		previous = r
	}
	return tokens
}

// A runCost is what a run of characters of one kind costs: a token for every perToken of
// them, counting from head.
type runCost struct{ perToken, head int }

func runCostOf(r rune) runCost {
	switch {
	case r >= 0x2e80: // From here on, a character is mostly a syllable or a word.
		return runCost{perToken: 1}
	case unicode.IsLetter(r):
		return runCost{perToken: 10, head: 9}
	case unicode.IsDigit(r):
		return runCost{perToken: 3, head: 2}
	case r == ' ':
		return runCost{perToken: 16, head: 14}
	}
	return runCost{perToken: 4, head: 3}
}
