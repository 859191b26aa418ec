// Package tokens counts tokens exactly, by the o200k_base vocabulary. That is
// compiled in, so nothing is downloaded, and only a host that imports this
// package carries it.
package tokens

import (
	"sync"

	// The package above this one can return any vocabulary, and so links them all.
	"github.com/tiktoken-go/tokenizer/codec"

	"github.com/mcpgov/mcpgov/discovery"
)

// New returns the o200k_base tokenizer. It loads its vocabulary when first used.
func New() discovery.Tokenizer { return o200k{sync.OnceValue(codec.NewO200kBase)} }

type o200k struct{ codec func() *codec.Codec }

func (o200k) Name() string { return "o200k_base" }

func (t o200k) Count(text []byte) int {
	n, _ := t.codec().Count(string(text)) // It fails only on a timeout or in strict mode, and neither is set.
	return n
}
