package main

import (
	"github.com/mcpgov/mcpgov/discovery"
	o200k "github.com/mcpgov/mcpgov/discovery/tokens"
)

// A lateTokenizer counts nothing until the server has started. Applying a manifest
// works out its token costs, which at the start nobody reads, and the first count
// loads a vocabulary that stays in memory.
type lateTokenizer struct {
	discovery.Tokenizer
	// started is set before any request is served.
	started bool
}

func newTokenizer() *lateTokenizer { return &lateTokenizer{Tokenizer: o200k.New()} }

func (t *lateTokenizer) Count(text []byte) int {
	if !t.started {
		return 0
	}
	return t.Tokenizer.Count(text)
}
