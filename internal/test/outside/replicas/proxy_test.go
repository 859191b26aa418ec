package replicas

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// A proxy is the network between gateways and PostgreSQL. Like a pooler, it
// passes on no notification, so nothing behind it can be relying on hints.
type proxy struct {
	// url is the database's, by way of the proxy.
	url    string
	server string

	mu    sync.Mutex
	links []*link
	// fault is done to every new link, unless it is nil.
	fault func(*link)
	// trap, unless it is nil, is closed when the next commit has been swallowed.
	trap chan struct{}
}

// A link is one connection through the proxy.
type link struct {
	client, server *net.TCPConn
	silent         atomic.Bool
}

// reset ends the link, and both ends know it.
func (l *link) reset() {
	_ = l.client.SetLinger(0) // It may be closed already.
	l.client.Close()
	l.server.Close()
}

// silence makes the link swallow everything for good, even that an end has closed.
func (l *link) silence() { l.silent.Store(true) }

func startProxy(t *testing.T, db string) *proxy {
	t.Helper()
	u, err := url.Parse(db)
	require.NoError(t, err)
	require.NotEmpty(t, u.Port(), "$MCPGOV_TEST_POSTGRES must have a host and a port")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	p := &proxy{server: u.Host}
	query := u.Query()
	query.Set("sslmode", "disable")
	u.Host, u.RawQuery = listener.Addr().String(), query.Encode()
	p.url = u.String()

	var running sync.WaitGroup
	running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() { p.serve(client) })
		}
	})
	t.Cleanup(func() {
		listener.Close()
		p.fail((*link).reset)
		running.Wait()
	})
	return p
}

// fail does something to every link, and to each new one until mend is called.
func (p *proxy) fail(fault func(*link)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fault = fault
	for _, l := range p.links {
		fault(l)
	}
}

// mend lets new links work. The old ones stay as they are, as after a failover.
func (p *proxy) mend() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fault = nil
}

// silenceAtCommit silences the next link to commit, just before the server hears
// of it. That leaves the server with a transaction, and the locks that it took.
func (p *proxy) silenceAtCommit() (sprung <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.trap = make(chan struct{})
	return p.trap
}

func (p *proxy) serve(client net.Conn) {
	server, err := net.Dial("tcp", p.server)
	if err != nil {
		client.Close()
		return
	}
	l := &link{client: client.(*net.TCPConn), server: server.(*net.TCPConn)}
	p.mu.Lock()
	p.links = append(p.links, l)
	if p.fault != nil {
		p.fault(l)
	}
	p.mu.Unlock()

	var both sync.WaitGroup
	both.Go(func() { l.forward(l.server, func() ([]byte, error) { return p.fromClient(l) }) })
	both.Go(func() { l.forward(l.client, l.fromServer) })
	both.Wait()
}

func (l *link) forward(to net.Conn, read func() ([]byte, error)) {
	for {
		data, err := read()
		if !l.silent.Load() {
			_, _ = to.Write(data) // The other direction's read fails too.
			if err != nil {
				to.Close()
			}
		}
		if err != nil {
			return
		}
	}
}

func (p *proxy) fromClient(l *link) ([]byte, error) {
	data := make([]byte, 8<<10)
	n, err := l.client.Read(data)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.trap != nil && bytes.Contains(bytes.ToLower(data[:n]), []byte("commit\x00")) {
		l.silence()
		close(p.trap)
		p.trap = nil
	}
	return data[:n], err
}

// fromServer reads one message: its type, a length that counts itself, and the rest.
func (l *link) fromServer() ([]byte, error) {
	const notification = 'A'
	message := make([]byte, 5)
	if _, err := io.ReadFull(l.server, message); err != nil {
		return nil, err
	}
	message = append(message, make([]byte, binary.BigEndian.Uint32(message[1:])-4)...)
	if _, err := io.ReadFull(l.server, message[5:]); err != nil {
		return nil, err
	}
	if message[0] == notification {
		return nil, nil
	}
	return message, nil
}
