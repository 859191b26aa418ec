package cut

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"github.com/mcpgov/mcpgov/discovery"
)

const (
	// maxTokenBytes is the most bytes that one token may stand for. Some vocabularies have
	// far longer ones for runs of a character, which others lack.
	maxTokenBytes = 8
	// estimatedTokenBytes takes its place for an estimate, which counts too few in other languages than English.
	estimatedTokenBytes = 4
	// maxPiece bounds what a tokenizer is given, since its work on one word can be quadratic.
	maxPiece = 512
)

// A result's provenance and the sentence on what is missing take most of the least limit.
const minLimit, maxLimit = 200, 1_000_000

// CheckLimit returns an error unless results can be cut to so many tokens, or that is zero.
func CheckLimit(tokens int) error {
	if tokens != 0 && (tokens < minLimit || tokens > maxLimit) {
		return fmt.Errorf("%d is not a number of tokens from %d to %d; 0 means no limit", tokens, minLimit, maxLimit)
	}
	return nil
}

// A Meter tells whether texts are within a number of tokens. It counts them in pieces, and
// each piece once, so texts that are much alike cost little more than one.
type Meter struct {
	tokenizer         discovery.Tokenizer
	limit, tokenBytes int
	counts            map[string]int
}

// NewMeter returns a Meter for one result.
func NewMeter(t discovery.Tokenizer, limit int) *Meter {
	m := &Meter{tokenizer: t, limit: limit, tokenBytes: maxTokenBytes, counts: map[string]int{}}
	if _, estimated := t.(discovery.Estimate); estimated {
		m.tokenBytes = estimatedTokenBytes
	}
	return m
}

func (m *Meter) maxBytes() int { return m.limit * m.tokenBytes }

// Limit returns the number of tokens.
func (m *Meter) Limit() int { return m.limit }

// WorkBytes returns about the most memory that cutting a text of the size takes: a few
// copies of what may be kept, and the counts of its pieces.
func (m *Meter) WorkBytes(size int64) int64 { return 8 * min(size, int64(m.maxBytes())) }

// Fits reports whether text is within the limit.
func (m *Meter) Fits(text []byte) bool { return m.within(text, m.limit) }

// IsSmall reports whether text takes no more than a quarter of the limit.
func (m *Meter) IsSmall(text []byte) bool { return m.within(text, m.limit/4) }

func (m *Meter) within(text []byte, left int) bool {
	if len(text) > left*m.tokenBytes {
		return false
	}
	for left >= 0 && len(text) > left { // No token is less than a byte.
		piece := text[:pieceEnd(text)]
		tokens, known := m.counts[string(piece)]
		if !known {
			tokens = m.tokenizer.Count(piece)
			m.counts[string(piece)] = tokens
		}
		text, left = text[len(piece):], left-tokens
	}
	return left >= 0
}

// pieceEnd returns where the first piece ends: if it can, where a member's name or a word
// begins, which is also where a token does.
func pieceEnd(text []byte) int {
	end := min(len(text), maxPiece)
	for i := 2; i < end; i++ {
		if text[i-1] == '"' && text[i-2] == ',' && text[i]|0x20 >= 'a' && text[i]|0x20 <= 'z' {
			return i
		}
	}
	if end == len(text) {
		return end
	}
	if space := bytes.LastIndexByte(text[:end], ' '); space > maxPiece/2 {
		return space
	}
	for end > maxPiece-utf8.UTFMax && !utf8.RuneStart(text[end]) {
		end--
	}
	return end
}
