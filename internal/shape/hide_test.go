package shape_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/shape"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// issues returns a list of that many items, each with two users.
func issues(n int) []byte {
	const user = `{"id":7,"login":"ana","full_name":"Ana Lima","email":"ana@example.com","avatar_url":"https://example.com/avatars/7","active":true}`
	const issue = `{"id":1,"title":"It fails","body":"Run \"make\"\nand see \u003cb\u003e.","labels":[],"user":` + user + `,"assignee":` + user + `}`
	return []byte("[" + strings.Repeat(issue+",", n-1) + issue + "]")
}

func hiding(t testing.TB, names ...string) *shape.Shape {
	s, err := shape.NewLibrary(nil).Compile(mapping.Endpoint{}, mapping.Rules{}, nil)
	require.NoError(t, err)
	return s.Hiding(names)
}

func TestHidingANameAllocatesNothingForEachItem(t *testing.T) {
	s, body := hiding(t, "email", "ssn"), issues(2000)
	room := make([]byte, 0, len(body))
	assert.Less(t, testing.AllocsPerRun(5, func() { _, _, _ = s.Response(room, body) }), 100.0)
}

func FuzzAHiddenNameIsNoKeyOfAnyResult(f *testing.F) {
	for _, seed := range []string{string(issues(1)), `{"a":"{\"\\u0065mail\":1"}`, `["<a email='1'>","'email':"]`, `{"EMAIL":{"email":[]},"":"\\u"}`} {
		f.Add([]byte(seed))
	}
	s := hiding(f, "email")
	f.Fuzz(func(t *testing.T, body []byte) {
		out, _, err := s.Response(nil, body)
		if err != nil {
			return
		}
		require.True(t, json.Valid(out), "%s", out)
		assert.NotRegexp(t, `(?i)[{,]"email":`, string(out))
	})
}

func BenchmarkHidingAName(b *testing.B) {
	body := issues(2000)
	for name, s := range map[string]*shape.Shape{"none": hiding(b), "two": hiding(b, "email", "ssn")} {
		b.Run(name, func(b *testing.B) {
			room := make([]byte, 0, len(body))
			b.SetBytes(int64(len(body)))
			for b.Loop() {
				_, _, _ = s.Response(room, body)
			}
		})
	}
}
