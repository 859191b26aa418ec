package downstream

import (
	"context"
	"net/http"
	"time"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/internal/source/duplex"
	"github.com/mcpgov/mcpgov/internal/source/stdio"
)

// The limits on streams to servers that speak only HTTP+SSE.
const (
	maxSSEStreams = 1024
	sseIdle       = 30 * time.Minute
)

// An mcpServer is a route's target, as one call reaches it. Whatever its transport, it takes
// the requests of streamable HTTP.
type mcpServer struct {
	sender     *Sender
	route      *source.Route
	credential Credential
	ids        correlation.IDs
}

// send is a [source.Doer].
func (m *mcpServer) send(req *http.Request) (*http.Response, error) {
	s, r := m.sender, m.route
	if r.Target.Command == "" {
		return s.sseStreams.DoRemote(m, req)
	}
	server, err := s.Commands.Server(stdio.Launch{
		Tenant: r.Tenant, Target: r.Target.Name, Command: r.Target.Command, Secrets: m.credential.variables,
		Shared:   r.Target.Shared && m.credential.holder != holder{}, // Discovery leaves no process behind.
		Redactor: s.Redactor, Logger: s.Logger, MaxMessageBytes: s.MaxResponseBytes,
	})
	if err != nil {
		e := source.Failed("the tool's server cannot be started", err, false)
		e.Unsent = true
		return nil, e
	}
	if err := passCheck(req); err != nil {
		return nil, err
	}
	server.Client, server.Caller = m.credential.holder.client, m.credential.holder.caller
	return s.processes.Do(server, req)
}

// passCheck puts a request that needs no connection to its [RequestCheck].
func passCheck(req *http.Request) error {
	check, ok := req.Context().Value(checkKey{}).(RequestCheck)
	if !ok {
		return nil
	}
	connected, err := check(req)
	if err != nil {
		return err
	}
	return connected(Connection{})
}

// The remaining methods make it a [duplex.Remote].

func (m *mcpServer) Do(req *http.Request) (*http.Response, error) {
	return m.sender.do(m.route, req, m.credential, m.ids, nil)
}

func (m *mcpServer) Follow(req *http.Request) (*http.Response, error) {
	m.route.Correlation.Apply(req.Header, m.ids)
	resp, err := m.sender.roundTrip(m.route, req, m.credential, nil)
	if err == nil && m.credential.tokens != nil {
		m.credential.tokens.answered(m.credential.secret, resp.StatusCode)
	}
	return resp, err
}

// Post has the request checked as one for the target's own URL, by which quarantines know its tools.
func (m *mcpServer) Post(req *http.Request) (*http.Response, error) {
	check, ok := req.Context().Value(checkKey{}).(RequestCheck)
	if !ok {
		return m.Do(req)
	}
	target, err := m.route.URL()
	if err != nil {
		return nil, err
	}
	return m.Do(req.WithContext(WithCheck(req.Context(), func(req *http.Request) (func(Connection) error, error) {
		if req.Response == nil {
			req = req.WithContext(req.Context())
			req.URL = target
		}
		return check(req)
	})))
}

func (m *mcpServer) Describe() (_ duplex.Server, maxMessageBytes int64) {
	r, who := m.route, m.credential.holder
	return duplex.Server{Tenant: r.Tenant, Identity: r.Target.URL, Client: who.client, Caller: who.caller, Idle: sseIdle}, m.sender.MaxResponseBytes
}

// CloseStreams ends processes and streams of HTTP+SSE. Until ctx ends, it lets
// them answer the calls that other replicas have under way.
func (s *Sender) CloseStreams(ctx context.Context) {
	s.processes.Close(ctx)
	s.sseStreams.Close(ctx)
}
