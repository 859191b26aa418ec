package calls_test

import (
	"context"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
)

func TestALargeResultIsNotChangedByTheCallsAfterIt(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	for _, mediaType := range []string{"application/json", "text/plain", "image/png"} {
		call := func(letter string) *mcpgov.Result {
			body := `"` + strings.Repeat(letter, 100_000) + `"`
			f.CRM.Reply(200, body, "Content-Type", mediaType, "Content-Length", strconv.Itoa(len(body)))
			result, err := f.Call(t.Context(), fixture.Helpdesk, mcpgov.Request{Tool: "support-list"})
			require.NoError(t, err)
			require.False(t, result.IsError(), result.Text)
			return result
		}
		first := call("a")
		before := fixture.Encoded(t, first)
		call("b")
		assert.True(t, before == fixture.Encoded(t, first), mediaType) //nolint:testifylint // A difference is too long to print.
	}
}

// contextEcho answers each request with the body that its context holds under contextEcho{}.
type contextEcho struct{}

func (e contextEcho) RoundTrip(r *http.Request) (*http.Response, error) {
	body, _ := r.Context().Value(e).(string)
	return &http.Response{
		StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}},
		ContentLength: int64(len(body)), Body: io.NopCloser(strings.NewReader(body)),
	}, nil
}

func TestConcurrentCallsEachGetTheirOwnLargeResult(t *testing.T) {
	t.Parallel()
	f := fixture.NewWith(t, mcpgov.Options{Transport: contextEcho{}})
	var callers sync.WaitGroup
	for _, letter := range "abcdefgh" {
		callers.Go(func() {
			body := `"` + strings.Repeat(string(letter), 100_000) + `"`
			ctx := context.WithValue(t.Context(), contextEcho{}, body)
			for range 20 {
				result, err := f.Call(ctx, fixture.Helpdesk, mcpgov.Request{Tool: "support-list"})
				if assert.NoError(t, err) {
					assert.True(t, strings.HasPrefix(result.Text, `{"results":`+body+`,`), "the result of caller %c", letter)
				}
			}
		})
	}
	callers.Wait()
}
