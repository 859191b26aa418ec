package downstream

import (
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestABodyIsReadWholeWhateverLengthItDeclares(t *testing.T) {
	const text = "0123456789"
	for size := range 2 * len(text) {
		body, err := readInto(make([]byte, 0, size), iotest.HalfReader(strings.NewReader(text)))
		require.NoError(t, err)
		assert.Equal(t, text, string(body))

		_, err = readInto(make([]byte, 0, size), io.MultiReader(strings.NewReader(text), iotest.ErrReader(io.ErrUnexpectedEOF)))
		assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
	}
}

func TestALargeBufferServesOneFurtherReplyAndIsNotKeptAlive(t *testing.T) {
	var s bufferPool
	first := s.take(2 * largeBody)
	s.give(first)
	assert.Same(t, first, s.take(largeBody))
	assert.NotSame(t, first, s.take(largeBody), "it is in use")

	s.give(first)
	assert.NotSame(t, first, s.take(3*largeBody), "it is too small")

	s.give(s.take(3 * largeBody))
	assert.Equal(t, largeBody, cap(*s.take(largeBody)), "the other is too large")

	s.give(s.take(2 * largeBody))
	runtime.GC()
	assert.Equal(t, largeBody, cap(*s.take(largeBody)))
}

func TestARepeatedCredentialIsFoundHoweverItIsEscaped(t *testing.T) {
	c := Credential{profile: &mapping.AuthProfile{Type: mapping.Bearer}, secret: "open/sesame"}
	for text, want := range map[string]bool{
		`{"a":"open/sesame"}`:                      true,
		`{"a":"\n","b":"?key=open%2Fsesame"}`:      true,
		`{"a":"open\/sesame"}`:                     true,
		`{"\u006fpen/sesame":1}`:                   true,
		`["\\","\"","say \"open\u002Fsesame\""]`:   true,
		`["\ud800 open\/sesame"]`:                  true,
		"[\"\xff open\\/sesame\"]":                 true,
		`["open\\/sesame","open\/","sesame","\\"]`: false,
	} {
		assert.Equal(t, want, c.In([]byte(text)), text)
	}
}
