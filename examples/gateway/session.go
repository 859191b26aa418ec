package main

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha512"
	"encoding/hex"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/registry/access/oidc"
	"github.com/mcpgov/mcpgov/store"
)

const (
	sessionCookie   = "mcpgov_session"
	sessionLifetime = 12 * time.Hour
	// fromIssuer begins the cookie of a session that the issuer can renew.
	fromIssuer = "issuer-"
	// sessionsTenant is where the state files sessions. No tenant can have that name.
	sessionsTenant = "admin.sessions"
)

// A session is what a browser signed in with: a token or a JWT that was pasted, or the
// issuer's word. It is judged again at every request.
type session struct {
	Pasted   string        `json:"pasted,omitempty"`
	Identity oidc.Identity `json:"identity,omitempty"`
}

// sessions are in the state that replicas share, so one that ends, ends on all of them.
// The cookie is random. The store has only a digest of it, and the session encrypted under it.
type sessions struct{ state store.State }

// begin replaces any session that the browser has.
func (s sessions) begin(w http.ResponseWriter, r *http.Request, with session, lifetime time.Duration, overTLS bool) error {
	if err := s.forget(r); err != nil {
		return err
	}
	cookie, kept := rand.Text(), lifetime
	if with.Identity != nil {
		cookie, kept = fromIssuer+cookie, max(lifetime, sessionLifetime)
	}
	key, aead := keysOf(cookie)
	value, _ := json.Marshal(with) // It is text and bytes.
	if _, err := s.state.Swap(r.Context(), sessionsTenant, key, 0, aead.Seal(nil, nil, value, nil), time.Now().Add(lifetime)); err != nil {
		return err
	}
	setSessionCookie(w, cookie, kept, overTLS)
	return nil
}

// resume returns the browser's session, or [mcpgov.ErrUnauthenticated].
func (s sessions) resume(r *http.Request) (found session, err error) {
	entry, aead, err := s.load(r)
	if err != nil {
		return session{}, err
	}
	value, err := aead.Open(nil, nil, entry.Value, nil)
	if err != nil || json.Unmarshal(value, &found) != nil {
		return session{}, mcpgov.ErrUnauthenticated
	}
	return found, nil
}

// end leaves the cookie if it fails, so that it can be tried again.
func (s sessions) end(w http.ResponseWriter, r *http.Request) error {
	err := s.forget(r)
	if err == nil {
		setSessionCookie(w, "", -time.Second, false)
	}
	return err
}

func (s sessions) forget(r *http.Request) error {
	entry, _, err := s.load(r)
	if err == nil {
		err = s.state.Delete(r.Context(), sessionsTenant, entry.Key, entry.Version)
	}
	if errors.Is(err, mcpgov.ErrUnauthenticated) || errors.Is(err, store.ErrConflict) { // It has ended already.
		return nil
	}
	return err
}

func (s sessions) load(r *http.Request) (store.Entry, cipher.AEAD, error) {
	cookie, err := r.Cookie(sessionCookie)
	if err != nil {
		return store.Entry{}, nil, mcpgov.ErrUnauthenticated
	}
	key, aead := keysOf(cookie.Value)
	entry, err := s.state.Load(r.Context(), sessionsTenant, key)
	if errors.Is(err, store.ErrNotFound) {
		err = mcpgov.ErrUnauthenticated
	}
	return entry, aead, err
}

// keysOf returns where a cookie's session is stored, and what encrypts it. Neither tells the other.
func keysOf(cookie string) (string, cipher.AEAD) {
	sum := sha512.Sum512([]byte(cookie))
	block, _ := aes.NewCipher(sum[32:])            // It has the size of a key.
	aead, _ := cipher.NewGCMWithRandomNonce(block) // It is AES.
	return hex.EncodeToString(sum[:32]), aead
}

// isRenewable reports whether the browser signed in at the issuer, and has not signed out.
func isRenewable(r *http.Request) bool {
	cookie, err := r.Cookie(sessionCookie)
	return err == nil && strings.HasPrefix(cookie.Value, fromIssuer)
}

// setSessionCookie sets the cookie, or with a negative lifetime deletes it.
func setSessionCookie(w http.ResponseWriter, value string, lifetime time.Duration, overTLS bool) {
	http.SetCookie(w, &http.Cookie{
		Name:     sessionCookie,
		Value:    value,
		Path:     portalPath,
		MaxAge:   int(lifetime.Seconds()),
		HttpOnly: true,
		SameSite: http.SameSiteLaxMode,
		Secure:   overTLS,
	})
}
