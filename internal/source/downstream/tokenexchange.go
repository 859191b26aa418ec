package downstream

import (
	"container/list"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"

	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/registry/access"
)

// maxSubjects bounds the exchanged tokens that are kept for one profile.
const maxSubjects = 4096

// exchange returns a token that stands for the caller (RFC 8693), and the slot that keeps it.
func (t *tokenSource) exchange(ctx context.Context, caller access.Caller) (string, *tokenSlot, error) {
	presented := caller.Token
	switch {
	case presented.Reveal() == "":
		return "", nil, noCallerToken()
	case !presented.Expiry.IsZero() && presented.Expiry.Before(time.Now()):
		return "", nil, source.Failed("the caller's access token has expired; sign in again", errors.New("it cannot be exchanged"), false)
	}
	slot := t.exchanged.slot(subjectOf(caller))
	token, err := slot.token(ctx, func() (*oauth2.Token, error) { return t.askInExchange(ctx, presented) })
	return token, slot, err
}

func noCallerToken() error {
	return source.Failed("this tool acts on behalf of its caller, so it needs a caller who has signed in with an access token",
		errors.New("the auth profile exchanges the caller's token, and there is none"), false)
}

func (t *tokenSource) askInExchange(ctx context.Context, presented access.Token) (*oauth2.Token, error) {
	const accessToken = "urn:ietf:params:oauth:token-type:access_token"
	params := maps.Clone(t.config.EndpointParams)
	params.Set("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange")
	params.Set("subject_token", presented.Reveal())
	params.Set("subject_token_type", accessToken)
	params.Set("requested_token_type", accessToken)
	token, err := t.ask(ctx, t.withParams(params))
	switch {
	case err != nil:
		return nil, err
	case token.Type() != "Bearer":
		return nil, errors.New("what the issuer gave in exchange is not a bearer token")
	case strings.Contains(token.AccessToken, presented.Reveal()):
		return nil, errors.New("the issuer gave back the caller's own token, which is never passed on")
	case token.Expiry.IsZero():
		token.Expiry = time.Now() // Nobody has said how long it lives, so it serves this call alone.
	case !presented.Expiry.IsZero() && presented.Expiry.Before(token.Expiry):
		token.Expiry = presented.Expiry
	}
	return token, nil
}

// A subject identifies the callers who may share an exchanged token.
type subject [sha256.Size]byte

// subjectOf counts the client and the claims too, or a token with little authority
// would be served what one with more was exchanged for.
func subjectOf(c access.Caller) subject {
	who := []string{c.Token.Issuer, c.Token.Subject, c.Client}
	if c.Token.Issuer == "" || c.Token.Subject == "" || c.Token.Expiry.IsZero() {
		who = append(who, c.Token.Reveal())
	}
	return sha256.Sum256(fmt.Appendf(nil, "%q %q", who, c.Claims))
}

// subjectSlots keeps a slot for each of the maxSubjects subjects who called last.
type subjectSlots struct {
	mu        sync.Mutex
	bySubject map[subject]subjectSlot
	// order lists the subjects, from the one who called last.
	order list.List
}

type subjectSlot struct {
	slot  *tokenSlot
	place *list.Element
}

func (s *subjectSlots) slot(who subject) *tokenSlot {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known, ok := s.bySubject[who]; ok {
		s.order.MoveToFront(known.place)
		return known.slot
	}
	if s.bySubject == nil {
		s.bySubject = map[subject]subjectSlot{}
	}
	if len(s.bySubject) == maxSubjects {
		delete(s.bySubject, s.order.Remove(s.order.Back()).(subject))
	}
	added := subjectSlot{newTokenSlot(), s.order.PushFront(who)}
	s.bySubject[who] = added
	return added.slot
}
