package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	sessionCookie   = "mcpgov_session"
	sessionLifetime = 12 * time.Hour
	// maxSessionBytes is what browsers keep of a cookie, less its name.
	maxSessionBytes = 4096 - len(sessionCookie+"=")
)

// session returns the value of a cookie that stands for the token until a time.
// It is that time, signed with the token. So nothing is stored, every replica
// that has the token accepts it, and changing the token ends it.
func (t token) session(until time.Time) string {
	mac := hmac.New(sha256.New, []byte(t.secret))
	fmt.Fprintf(mac, "mcpgov session of %s until %d", t.role, until.Unix())
	return fmt.Sprintf("%d.%x", until.Unix(), mac.Sum(nil))
}

// resume returns the token that a session stands for, if it has not ended.
func (ts tokens) resume(session string, now time.Time) (token, bool) {
	end, _, _ := strings.Cut(session, ".")
	until, err := strconv.ParseInt(end, 10, 64)
	if err != nil || now.Unix() >= until {
		return token{}, false
	}
	for _, t := range ts {
		if hmac.Equal([]byte(session), []byte(t.session(time.Unix(until, 0)))) {
			return t, true
		}
	}
	return token{}, false
}

// setSession sets the cookie, or with a negative lifetime deletes it.
func setSession(w http.ResponseWriter, r *http.Request, session string, lifetime time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name:     sessionCookie,
		Value:    session,
		Path:     portalPath,
		MaxAge:   int(lifetime.Seconds()),
		HttpOnly: true,
		SameSite: http.SameSiteLaxMode,
		// A proxy that ends TLS hides the scheme, but the browser states it.
		Secure: strings.HasPrefix(r.Header.Get("Origin"), "https://"),
	})
}
