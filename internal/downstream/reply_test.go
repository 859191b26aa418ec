package downstream

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestABodyIsReadWholeWhateverLengthItDeclares(t *testing.T) {
	const text = "0123456789"
	for size := range int64(2 * len(text)) {
		body, err := readSized(iotest.HalfReader(strings.NewReader(text)), size)
		require.NoError(t, err)
		assert.Equal(t, text, string(body))

		_, err = readSized(io.MultiReader(strings.NewReader(text), iotest.ErrReader(io.ErrUnexpectedEOF)), size)
		assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
	}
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
