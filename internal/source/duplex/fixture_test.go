package duplex

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/serve/throttle"
	"github.com/mcpgov/mcpgov/internal/source"
)

// A script is a stream whose server the test plays, apart from the handshake.
type script struct {
	in, out chan string
	closed  chan struct{}
	once    sync.Once
	// stateless has it refuse the handshake, and mute has it answer nothing.
	stateless, mute bool
	handshake       string
}

func (s *script) Send(_ context.Context, data []byte) error {
	switch m, _ := parse(data); {
	case s.mute, m.Method == methodInitialized:
	case m.Method == methodInitialize && s.stateless:
		s.say(`{"id":%s,"error":{"code":-32601}}`, m.ID)
	case m.Method == methodInitialize:
		s.handshake = string(data)
		s.say(`{"id":%s,"result":{"protocolVersion":"2025-11-25"}}`, m.ID)
	case m.Method == "server/discover":
		s.say(`{"id":%s,"result":{"instructions":"Hello."}}`, m.ID)
	default:
		s.in <- string(data)
	}
	return nil
}

func (s *script) Receive(reserve ReserveFunc) ([]byte, error) {
	select {
	case line := <-s.out:
		return ReadLine(bufio.NewReader(strings.NewReader(line)), 1<<20, reserve)
	case <-s.closed:
		return nil, io.EOF
	}
}

func (s *script) Close() { s.once.Do(func() { close(s.closed) }) }

func (s *script) say(format string, args ...any) { s.out <- fmt.Sprintf(format, args...) }

// heard returns the messages that have arrived once all is quiet.
func (s *script) heard() (messages []string) {
	for synctest.Wait(); len(s.in) > 0; {
		messages = append(messages, <-s.in)
	}
	return messages
}

func (s *script) ended() bool {
	synctest.Wait()
	select {
	case <-s.closed:
		return true
	default:
		return false
	}
}

// A party makes requests of a hub, within a test's bubble.
type party struct {
	t   *testing.T
	hub *Hub
	Server
	session, greeting string
	// script is the stream that its handshake opened, if any.
	script *script
}

func newHub(t *testing.T, mailbox Mailbox) *Hub {
	return newHubWith(t, 4, mailbox, throttle.NewMemory(1<<30))
}

func newHubWith(t *testing.T, maxStreams int, mailbox Mailbox, budget *throttle.Gate) *Hub {
	h := NewHub(maxStreams, mailbox, func(tenant, client string) source.Hold {
		return budget.NewHold(throttle.Client{Tenant: tenant, Name: client})
	})
	t.Cleanup(func() { h.Close(t.Context()) })
	return h
}

func newParty(t *testing.T, h *Hub, client, caller string) *party {
	s := &script{in: make(chan string, 1000), out: make(chan string, 1000), closed: make(chan struct{})}
	return &party{t: t, hub: h, script: s, Server: Server{
		Tenant: "acme", Identity: "files", Client: client, Caller: caller, Idle: time.Hour, Open: func() (Stream, error) { return s, nil },
	}}
}

func (p *party) try(method, body string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(p.t.Context(), method, "stdio:files", strings.NewReader(body))
	require.NoError(p.t, err)
	if p.session != "" {
		req.Header.Set(sessionHeader, p.session)
	}
	return p.hub.Do(p.Server, req)
}

// An answer is a response that is being read.
type answer struct {
	status int
	body   io.ReadCloser
	lines  *bufio.Reader
}

func (p *party) do(method, body string) *answer {
	p.t.Helper()
	resp, err := p.try(method, body) //nolint:bodyclose // The end of the test does.
	require.NoError(p.t, err)
	return &answer{resp.StatusCode, resp.Body, bufio.NewReader(resp.Body)}
}

func (p *party) request(id int, method, params string) *answer {
	p.t.Helper()
	return p.do(http.MethodPost, fmt.Sprintf(`{"id":%d,"method":%q,"params":%s}`, id, method, params))
}

func (p *party) call(id int) *answer { return p.request(id, "tools/call", `{}`) }

func (p *party) initialize() error {
	p.session = ""
	resp, err := p.try(http.MethodPost, `{"id":"hello","method":"initialize","params":{"capabilities":{"roots":{}}}}`)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	p.session = resp.Header.Get(sessionHeader)
	p.greeting = (&answer{lines: bufio.NewReader(resp.Body)}).next()
	return nil
}

func (p *party) started() *party {
	p.t.Helper()
	require.NoError(p.t, p.initialize())
	return p
}

// used makes one call, a moment after the last.
func (p *party) used() *party {
	time.Sleep(time.Millisecond)
	a := p.call(1)
	p.script.heard()
	p.script.say(`{"id":1,"result":{}}`)
	require.Len(p.t, a.all(), 1)
	return p
}

// at returns the same session at another hub.
func (p *party) at(h *Hub) *party {
	other := *p
	other.hub = h
	return &other
}

// next returns a message, or "" at the end, or the text of an error.
func (a *answer) next() string {
	for {
		line, err := a.lines.ReadString('\n')
		switch {
		case errors.Is(err, io.EOF):
			return ""
		case err != nil:
			return err.Error()
		case line != "\n":
			return strings.TrimSpace(strings.TrimPrefix(line, "data: "))
		}
	}
}

func (a *answer) all() (messages []string) {
	for m := a.next(); strings.HasPrefix(m, "{"); m = a.next() {
		messages = append(messages, m)
	}
	return messages
}
