package downstream

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/oauth2"
)

const (
	// expiryMargin is how long before it expires a token is replaced.
	expiryMargin = 10 * time.Second
	// assumedLife is how long a token is kept if the issuer has not said when it expires.
	assumedLife = 30 * time.Second
)

// A tokenSlot keeps one token.
type tokenSlot struct {
	current atomic.Pointer[keptToken]
	// turn is held to fetch a token. Unlike the library's own cache, it lets a
	// call stop waiting.
	turn chan struct{}
}

// A keptToken leaves out the rest of the issuer's answer, such as a refresh token.
type keptToken struct {
	value string
	until time.Time
	// assumed reports that until is not the issuer's word.
	assumed bool
}

func (t *keptToken) usable() bool { return t != nil && time.Now().Before(t.until) }

func newTokenSlot() *tokenSlot { return &tokenSlot{turn: make(chan struct{}, 1)} }

// token returns a token that has not expired, fetching one at a time.
func (s *tokenSlot) token(ctx context.Context, fetch func() (*oauth2.Token, error)) (string, error) {
	if kept := s.current.Load(); kept.usable() {
		return kept.value, nil
	}
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return "", stoppedWaiting(ctx)
	}
	if kept := s.current.Load(); kept.usable() {
		return kept.value, nil
	}
	token, err := fetch()
	if err != nil {
		return "", err
	}
	kept := &keptToken{value: token.AccessToken, until: token.Expiry.Add(-expiryMargin)}
	if token.Expiry.IsZero() {
		kept.until, kept.assumed = time.Now().Add(assumedLife), true
	}
	s.current.Store(kept)
	return kept.value, nil
}

// answered forgets a token if the target's status shows that it is of no more use. Some
// APIs answer 403 to one that has expired, which is believed if its life is not known.
// Of many calls that were sent the same token, only the first has any effect.
func (s *tokenSlot) answered(token string, status int) {
	kept := s.current.Load()
	if kept != nil && (status == http.StatusUnauthorized || status == http.StatusForbidden && kept.assumed) && kept.value == token {
		s.current.CompareAndSwap(kept, nil)
	}
}
