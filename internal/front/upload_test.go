package front_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/front"
	"github.com/mcpgov/mcpgov/internal/serve/throttle"
)

// beginUpload sends the head of a POST to a new server, over a connection with no buffer.
func beginUpload(t *testing.T, g *gateway, readTimeout time.Duration, framing string) net.Conn {
	client, conn := net.Pipe()
	t.Cleanup(func() {
		client.Close()
		time.Sleep(time.Second) // net/http lingers before it closes.
	})
	server := http.Server{ReadTimeout: readTimeout, Handler: front.NewHandler(g.options())}
	require.ErrorIs(t, server.Serve(&onePipe{conn}), errors.ErrUnsupported)
	_, err := fmt.Fprintf(client, "POST /acme HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ann\r\nContent-Type: application/json\r\n%s\r\n\r\n", framing)
	require.NoError(t, err)
	return client
}

func answerOn(t *testing.T, conn net.Conn) (status int, body string) {
	resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(t, err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	return resp.StatusCode, string(text)
}

func TestAStalledUploadCountsUntilItsDeadlineEndsIt(t *testing.T) {
	const piece = 100 << 10
	for name, c := range map[string]struct {
		framing, beforePiece  string
		pieces                int
		readTimeout, endAfter time.Duration
	}{
		"small":                   {"Content-Length: 100", "", 0, 0, 30 * time.Second},
		"after sending slowly":    {"Content-Length: 1000000", "", 3, 0, 90 * time.Second},
		"without a length":        {"Transfer-Encoding: chunked", "fffff\r\n", 3, 0, 90 * time.Second},
		"by the server's timeout": {"Content-Length: 1000000", "", 2, 45 * time.Second, 45 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			g, began := newGateway(), time.Now()
			client := beginUpload(t, g, c.readTimeout, c.framing)
			for range c.pieces {
				time.Sleep(20 * time.Second)
				_, err := io.WriteString(client, c.beforePiece+strings.Repeat(" ", piece))
				require.NoError(t, err, name)
				c.beforePiece = ""
			}
			synctest.Wait()
			held, _ := g.memory.Usage()
			assert.GreaterOrEqual(t, held, int64(c.pieces*piece), name)

			status, _ := answerOn(t, client)
			assert.Equal(t, http.StatusRequestTimeout, status, name)
			assert.Equal(t, c.endAfter, time.Since(began), name)
			held, _ = g.memory.Usage()
			assert.Zero(t, held, name)
		})
	}
}

func TestACallOutlastsTheDeadlineOfItsUpload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const body = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"slow"}}`
		g := newGateway()
		client := beginUpload(t, g, 0, fmt.Sprint("Content-Length: ", len(body)))
		_, err := io.WriteString(client, body)
		require.NoError(t, err)
		time.Sleep(time.Hour)
		close(g.release)
		_, answer := answerOn(t, client)
		assert.Contains(t, answer, "for ann")
	})
}

func TestAnUploadWithNoRoomIsToldSoAndMayStillBeSentToItsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size = 2 << 20
		g := newGateway()
		g.memory = throttle.NewMemory(size / 2)
		require.NoError(t, g.memory.NewHold(throttle.Client{Name: "bob"}).Grow(t.Context(), size))
		client := beginUpload(t, g, 0, fmt.Sprint("Content-Length: ", size))
		status, answer := answerOn(t, client)
		assert.Equal(t, http.StatusServiceUnavailable, status)
		assert.Contains(t, answer, "the gateway is busy")
		_, err := client.Write(make([]byte, size))
		require.NoError(t, err)
		assert.Empty(t, g.logged())
	})
}

func TestOnlyACallsArgumentsMayHaveVeryManyValues(t *testing.T) {
	ann := caller{t, startHandler(t, front.NewHandler(newGateway().options())), "ann", legacy}
	values := func(n int) string { return `{"a":[` + strings.Repeat("0,", n) + `0]}` }
	assert.Contains(t, ann.call("crm-find", `"arguments":`+values(20_000)).body, exactResult)
	assert.Contains(t, ann.call("crm-find", `"_meta":`+values(9_900)).body, exactResult)
	assert.Contains(t, ann.call("crm-find", `"_meta":{"a":"\"`+values(20_000)[5:]+`"}`).body, exactResult)
	for _, refused := range []answer{ann.call("crm-find", `"_meta":`+values(10_000)), ann.ask("prompts/get", `"arguments":`+values(10_000))} {
		assert.Equal(t, http.StatusRequestEntityTooLarge, refused.status)
		assert.Contains(t, refused.Error.Message, "10000 values")
	}
}
