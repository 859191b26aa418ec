package session

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/mcpgov/mcpgov/internal/source"
)

const (
	// A record holds so many subscriptions, with so many bytes of URIs in all, and so many servers.
	maxSubscriptions, maxSubscriptionBytes = 100, 16 << 10
	maxServers                             = 32
	// takeUpTimeout is how long a new subscription waits for the session's stream. There may be none.
	takeUpTimeout = 3 * time.Second
)

// ErrTooManySubscriptions is fit for a client.
var ErrTooManySubscriptions = fmt.Errorf("the session is at its limit of %d subscriptions, or of %d bytes of their URIs: unsubscribe from one first",
	maxSubscriptions, maxSubscriptionBytes)

// A Server is an upstream server with which the session's calls have begun a session of their own.
type Server struct {
	source.SessionBegan
	// Nonce tells that session from an earlier one.
	Nonce string `json:"nonce"`
}

// Subscribe adds a URI, unless it is there.
func (r *Record) Subscribe(uri string) (added bool, _ error) {
	if slices.Contains(r.Subscriptions, uri) {
		return false, nil
	}
	size := len(uri)
	for _, other := range r.Subscriptions {
		size += len(other)
	}
	if len(r.Subscriptions) >= maxSubscriptions || size > maxSubscriptionBytes {
		return false, ErrTooManySubscriptions
	}
	r.Subscriptions = append(r.Subscriptions, uri)
	return true, nil
}

// Unsubscribe removes a URI.
func (r *Record) Unsubscribe(uri string) {
	r.Subscriptions = slices.DeleteFunc(r.Subscriptions, func(other string) bool { return other == uri })
}

// AddServer notes a server's latest session. Past the limit, the oldest makes room.
func (r *Record) AddServer(began source.SessionBegan) {
	r.Servers = slices.DeleteFunc(r.Servers, func(s Server) bool { return s.Server == began.Server })
	r.Servers = append(r.Servers[max(0, len(r.Servers)-maxServers+1):], Server{began, rand.Text()})
}

// Subscribe adds a URI to the record, and waits for [Session.TakenUp], so that
// the client hears of a change that it makes next.
func (s Session) Subscribe(ctx context.Context, uri string) error {
	var added bool
	err := s.Update(ctx, func(r *Record) (err error) {
		added, err = r.Subscribe(uri)
		return err
	})
	if err != nil || !added {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, takeUpTimeout)
	defer cancel()
	_, _ = s.keeper.mailbox.Await(limited, s.caller.Tenant, s.key(takenUpKey(uri))) // A stream that opens later finds it in the record.
	return nil
}

// TakenUp says that the session's stream has subscribed to a URI at its server.
func (s Session) TakenUp(ctx context.Context, uri string) {
	_ = s.signal(ctx, takenUpKey(uri)) // Or else the subscriber waits a little longer.
}

func takenUpKey(uri string) string { return fmt.Sprintf("subscribed/%x", sha256.Sum256([]byte(uri))) }
