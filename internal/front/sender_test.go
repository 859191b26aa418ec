package front_test

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/front"
	"github.com/mcpgov/mcpgov/internal/serve"
)

// fixedView answers every call with one result.
type fixedView struct {
	view
	result *serve.Result
}

func (v *fixedView) Call(context.Context, serve.Request) (*serve.Result, error) {
	return v.result, nil
}

func answering(result *serve.Result) http.Handler {
	g := newGateway()
	return front.NewHandler(front.HandlerOptions{
		Open: func(*http.Request, string, string) (front.View, error) {
			return &fixedView{view{gateway: g}, result}, nil
		},
	})
}

func TestLongTextArrivesWholeWhereverItIsCut(t *testing.T) {
	result := new(serve.Result)
	ann := caller{t, startHandler(t, answering(result)), "ann", legacy}
	for _, unit := range []string{"é€😀\"\\\n", "\x00", "😀\x80\x80\x80\x80\xf0\x9f"} {
		for shift := range len(unit) {
			result.Text = strings.Repeat("a", shift) + strings.Repeat(unit, 70_000/len(unit))
			content := ann.call("any").Result.Content
			require.Len(t, content, 1)
			valid := string([]rune(result.Text))
			require.Zero(t, strings.Compare(valid, content[0].Text), "%q after %d bytes", unit, shift)
		}
	}
}

func TestStructuredContentCanBeTheTextToo(t *testing.T) {
	for _, size := range []int{0, 30_000, 40_000, 200_000} {
		structured := `{"a":"` + strings.Repeat("x", size) + `"}`
		h := answering(&serve.Result{Structured: []byte(structured), TextIsStructured: true})
		a := caller{t, startHandler(t, h), "ann", modern}.call("any")
		var got struct {
			Result struct{ StructuredContent json.RawMessage }
		}
		require.NoError(t, json.Unmarshal([]byte(a.body), &got))
		assert.Equal(t, structured, string(got.Result.StructuredContent))
		require.Len(t, a.Result.Content, 1)
		assert.Equal(t, structured, a.Result.Content[0].Text)
	}
}

// A tally counts what is written, and keeps none of it.
type tally struct {
	*httptest.ResponseRecorder
	writes, bytes int
}

func (w *tally) Write(p []byte) (int, error) {
	w.writes++
	w.bytes += len(p)
	return len(p), nil
}

func TestASmallReplyIsOneWriteOfADeclaredLength(t *testing.T) {
	w := &tally{ResponseRecorder: httptest.NewRecorder()}
	front.NewHandler(newGateway().options()).ServeHTTP(w, caller{t, "/acme", "ann", legacy}.message("1", "tools/call", `"name":"crm-find"`))
	assert.Equal(t, 1, w.writes)
	assert.Equal(t, strconv.Itoa(w.bytes), w.Header().Get("Content-Length"))
}

func TestALargeResultIsSentWithoutACopy(t *testing.T) {
	structured := append(append([]byte("["), bytes.Repeat([]byte(`"abcdefg",`), 1_000_000)...), "0]"...)
	h := answering(&serve.Result{Structured: structured, TextIsStructured: true})
	w, r := &tally{ResponseRecorder: httptest.NewRecorder()}, caller{t, "/acme", "ann", legacy}.message("1", "tools/call", `"name":"any"`)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	h.ServeHTTP(w, r)
	runtime.ReadMemStats(&after)
	assert.Greater(t, w.bytes, 2*len(structured))
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(len(structured)/10))
}
