package tokens_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/discovery/tokens"
)

func Example() {
	tokenizer := tokens.New() // For mcpgov.Options.Tokenizer.
	fmt.Println(tokenizer.Count([]byte("Hello, world!")), tokenizer.Name())
	// Output: 4 o200k_base
}

func TestAnyTextIsCountedAsPlainText(t *testing.T) {
	tokenizer := tokens.New()
	assert.Zero(t, tokenizer.Count(nil))
	assert.Greater(t, tokenizer.Count([]byte("<|endoftext|>")), 1, "a special token in a description is only text")
	assert.Positive(t, tokenizer.Count([]byte("\xff\xfe")))
}
