package packed

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestEveryTextComesBackAsItWas(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		texts := rapid.SliceOf(rapid.SliceOf(rapid.SampledFrom([]byte("ab,:\xff")))).Draw(t, "texts")
		for i, text := range Together(texts) {
			require.Equal(t, string(texts[i]), string(text.Bytes()))
			require.Equal(t, string(texts[i]), string(Alone(texts[i]).Bytes()))
			require.Equal(t, len(texts[i]) == 0, text.Bytes() == nil)
		}
	})
}

func TestWhatTextsRepeatIsKeptOnce(t *testing.T) {
	var texts [][]byte
	for n := range 100 {
		texts = append(texts, fmt.Appendf(nil, `{"properties":{"id%d":{"type":"integer"},"page":{"type":"integer","description":"The number of the page to return"}}}`, n))
	}
	all := Together(texts)
	size := len(*all[0].pool)
	for _, text := range all {
		size += len(text.spans)
	}
	assert.Less(t, size, 100*len(texts[0])/5)
}

func TestChangingTheBytesOfATextLeavesItAsItIs(t *testing.T) {
	text := Together([][]byte{[]byte("true")})[0]
	clear(text.Bytes())
	assert.Equal(t, "true", string(text.Bytes()))
}
