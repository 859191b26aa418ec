package duplex

import (
	"bufio"
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov/internal/source"
)

const (
	eventStream = "text/event-stream"
	// sseSession begins the ID of a session over HTTP+SSE. Its endpoint follows, so that
	// any replica can post there with its own call's credential.
	sseSession = "mcpgov-sse."
	// endpointTimeout is how long a stream gets to name its endpoint.
	endpointTimeout = 5 * time.Second
	// postTimeout bounds a message that no caller waits for.
	postTimeout = 30 * time.Second
	// maxRefusalBytes is how much is read of a refusal, and of an event before the endpoint's.
	maxRefusalBytes = 64 << 10
)

// laterCodes are the errors with which a server that knows no handshake refuses one.
var laterCodes = []int{-32020, -32021, -32022, -32601, -32602}

var errNoEndpoint = errors.New("the stream does not begin with an endpoint")

// A Remote is a server at a URL, which may turn out to speak only the HTTP+SSE transport of 2024-11-05.
type Remote interface {
	// Do sends a request with the caller's credential, and limits the size of the response.
	Do(*http.Request) (*http.Response, error)
	// Post is Do for the endpoint of a stream, and Follow for the stream, which has no end.
	Post(*http.Request) (*http.Response, error)
	Follow(*http.Request) (*http.Response, error)
	// Describe returns the server without its Open, and the size of its largest message.
	Describe() (_ Server, maxMessageBytes int64)
}

// DoRemote sends a request of the streamable HTTP transport. If the server refuses the
// handshake as one of 2024-11-05 would, the session is made of that revision's transport.
func (h *Hub) DoRemote(remote Remote, req *http.Request) (*http.Response, error) {
	session := req.Header.Get(sessionHeader)
	if rest, ok := strings.CutPrefix(session, sseSession); ok {
		return h.doSSE(remote, req, rest)
	}
	resp, err := remote.Do(req)
	if err != nil || session != "" {
		return resp, err
	}
	if initialize := refusedHandshake(req, resp); initialize != nil {
		return h.fallBack(remote, req, initialize, resp)
	}
	return resp, nil
}

// refusedHandshake returns the request's body if it is a handshake, and the response says
// that the server has no such transport. It leaves the response to be read.
func refusedHandshake(req *http.Request, resp *http.Response) []byte {
	status := resp.StatusCode
	if req.GetBody == nil || status != http.StatusBadRequest && status != http.StatusNotFound && status != http.StatusMethodNotAllowed {
		return nil
	}
	body, err := req.GetBody()
	if err != nil {
		return nil
	}
	sent, _ := io.ReadAll(body) // It is in memory.
	if m, _ := parse(sent); m.Method != methodInitialize {
		return nil
	}
	said, _ := io.ReadAll(io.LimitReader(resp.Body, maxRefusalBytes))
	_ = resp.Body.Close()
	resp.Body = io.NopCloser(bytes.NewReader(said))
	if m, _ := parse(said); m.Error != nil && slices.Contains(laterCodes, m.Error.Code) {
		return nil // A server of a later revision has understood it.
	}
	return sent
}

// fallBack returns the refusal unless the server has a stream of events, or says why it has none.
func (h *Hub) fallBack(remote Remote, req *http.Request, initialize []byte, refusal *http.Response) (*http.Response, error) {
	server, limit := remote.Describe()
	// The stream outlives the call, which bounds only its opening.
	ctx, cancel := context.WithCancel(context.Background())
	defer context.AfterFunc(req.Context(), cancel)()
	get := req.Clone(ctx)
	get.Method, get.Body, get.GetBody, get.ContentLength = http.MethodGet, nil, nil, 0
	get.Header = http.Header{"Accept": {eventStream}}
	resp, err := remote.Follow(get) // The stream closes its body.
	if err != nil {
		cancel()
		return refusal, nil // The refusal says more.
	}
	s := &sseStream{remote: remote, body: resp.Body, lines: bufio.NewReader(resp.Body), limit: maxRefusalBytes, cancel: cancel}
	if status := resp.StatusCode; status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusTooManyRequests {
		s.Close()
		resp.Body = http.NoBody
		return resp, nil
	}
	if err := s.open(req.URL, resp); err != nil {
		if s.Close(); errors.Is(err, errNoEndpoint) {
			return refusal, nil
		}
		return nil, err
	}
	s.limit = limit
	server.Open = func() (Stream, error) { return s, nil }
	if resp, err = h.initialize(server, req, initialize); err != nil {
		s.Close()
		return nil, err
	}
	resp.Header.Set(sessionHeader, sseSession+s.endpoint.encode()+"."+resp.Header.Get(sessionHeader))
	return resp, nil
}

// doSSE posts a message to the session's endpoint, once the hub awaits its answer.
func (h *Hub) doSSE(remote Remote, req *http.Request, session string) (*http.Response, error) {
	r, err := readRequest(req)
	if err != nil {
		return nil, err
	}
	encoded, session, _ := strings.Cut(session, ".")
	to, ok := decodeEndpoint(req.URL, encoded)
	if !ok {
		return respond(req, http.StatusNotFound, nil), nil
	}
	server, _ := remote.Describe()
	r.Session, r.Identity, r.Unsent = session, server.Identity, true
	status, messages, err := h.serve(req.Context(), server.Tenant, r)
	if err != nil {
		return nil, err
	}
	answer := respond(req, status, messages)
	if req.Method != http.MethodPost || status == http.StatusNotFound {
		return answer, nil
	}
	posted, err := to.post(req.Context(), remote, r.Body)
	if err != nil || posted.StatusCode/100 != 2 {
		_ = answer.Body.Close()
		return posted, err
	}
	_ = posted.Body.Close()
	return answer, nil
}

// An endpoint is where a stream's messages are posted, with the cookies that came with the stream.
type endpoint struct{ url, cookies string }

// newEndpoint refuses one at another origin than the target, since the credential goes there.
func newEndpoint(target *url.URL, reference, cookies string) (_ endpoint, ok bool) {
	u, err := target.Parse(reference)
	if err != nil || u.User != nil || source.Origin(u.String()) != source.Origin(target.String()) {
		return endpoint{}, false
	}
	return endpoint{u.String(), cookies}, true
}

func (e endpoint) encode() string {
	return base64.RawURLEncoding.EncodeToString([]byte(e.url + "\n" + e.cookies))
}

func decodeEndpoint(target *url.URL, encoded string) (_ endpoint, ok bool) {
	decoded, _ := base64.RawURLEncoding.DecodeString(encoded) // The hub knows no session that was made up.
	reference, cookies, _ := strings.Cut(string(decoded), "\n")
	return newEndpoint(target, reference, cookies)
}

func (e endpoint) post(ctx context.Context, remote Remote, message []byte) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(message))
	if err != nil {
		return nil, err
	}
	if req.Header.Set("Content-Type", "application/json"); e.cookies != "" {
		req.Header.Set("Cookie", e.cookies)
	}
	return remote.Post(req)
}

// An sseStream is a [Stream] that sends with the credential that it was opened with.
// Only the handshake and the hub's own replies go that way.
type sseStream struct {
	remote   Remote
	endpoint endpoint
	body     io.Closer
	lines    *bufio.Reader
	limit    int64
	cancel   context.CancelFunc
}

// open reads the endpoint.
func (s *sseStream) open(target *url.URL, resp *http.Response) error {
	if mediaType, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type")); resp.StatusCode != http.StatusOK || mediaType != eventStream {
		return errNoEndpoint
	}
	defer time.AfterFunc(endpointTimeout, s.cancel).Stop()
	name, data, err := s.event(Unbudgeted)
	if err != nil || name != "endpoint" {
		return errNoEndpoint
	}
	var cookies []string
	for _, cookie := range resp.Cookies() {
		cookies = append(cookies, (&http.Cookie{Name: cookie.Name, Value: cookie.Value, Quoted: cookie.Quoted}).String())
	}
	var ok bool
	if s.endpoint, ok = newEndpoint(target, string(bytes.TrimSpace(data)), strings.Join(cookies, "; ")); !ok {
		e := source.Answered("asked for its messages at another address, which is not followed")
		e.Unsent = true
		return e
	}
	return nil
}

// event returns the next that has data.
func (s *sseStream) event(reserve ReserveFunc) (name string, data []byte, _ error) {
	for {
		line, err := ReadLine(s.lines, s.limit, func(bytes int) error { return reserve(len(data) + bytes) })
		if err != nil {
			return "", nil, err
		}
		field, value, _ := bytes.Cut(bytes.TrimPrefix(line, []byte("\ufeff")), []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch {
		case len(line) == 0 && data != nil:
			return name, data[:len(data)-1], nil
		case len(line) == 0:
			name = ""
		case string(field) == "event":
			name = string(value)
		case string(field) == "data" && int64(len(data)+len(value)) > s.limit:
			return "", nil, &http.MaxBytesError{Limit: s.limit}
		case string(field) == "data":
			data = append(append(data, value...), '\n')
		}
	}
}

func (s *sseStream) Receive(reserve ReserveFunc) ([]byte, error) {
	for {
		if name, data, err := s.event(reserve); err != nil || name == "" || name == "message" {
			return data, err
		}
	}
}

func (s *sseStream) Send(ctx context.Context, message []byte) (err error) {
	ctx, cancel := context.WithTimeout(ctx, postTimeout)
	defer cancel()
	defer func() {
		if recover() != nil { // No call is there to take it.
			err = errors.New("the transport panicked")
		}
	}()
	resp, err := s.endpoint.post(ctx, s.remote, message)
	if err != nil {
		return err
	}
	if _ = resp.Body.Close(); resp.StatusCode/100 != 2 {
		return fmt.Errorf("its endpoint answered with HTTP status %d", resp.StatusCode)
	}
	return nil
}

func (s *sseStream) Close() {
	s.cancel()
	_ = s.body.Close()
}
