package connect

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/account"
)

const (
	sessionCookie = "mcpgov_connect"
	// sessionLifetime is how long a browser is taken for the one that presented a key.
	sessionLifetime = 20 * time.Minute
)

// errUnproven is for a visitor who has presented nothing.
var errUnproven = errors.New("nothing says who the visitor is")

// A visitor is a caller who has been proved.
type visitor struct {
	access.Caller
	// presented is set if that was by a key or a token, and not by the host's sign-in.
	presented bool
}

// identify returns the visitor, if wanted accepts them. What this request presents comes
// first, then what its browser has presented before, and then the host's sign-in.
func (v *visit) identify(tenant string, wanted func(access.Caller) bool) (visitor, error) {
	if key := v.presentedKey(); key != "" {
		caller, err := v.authenticate(tenant, key)
		if err == nil && !wanted(caller) {
			err = account.ErrWrongCaller
		}
		switch {
		case err == nil:
			return visitor{caller, true}, v.remember(caller)
		// A proxy may add a header of its own to a request that the host's sign-in can answer for.
		case v.typedKey() != "" || v.SignedIn == nil || !errors.Is(err, mcpgov.ErrUnauthenticated):
			return visitor{}, err
		}
	}
	unproven := errUnproven
	if session := v.cookie(sessionCookie); session != "" {
		switch caller, err := txn.Of(v.accounts).Recall(v.r.Context(), tenant, session); {
		case err == nil && wanted(caller):
			return visitor{caller, true}, nil
		case err == nil:
			unproven = account.ErrWrongCaller
		}
	}
	if v.SignedIn == nil {
		return visitor{}, unproven
	}
	switch caller, err := v.SignedIn(v.r, tenant); {
	case errors.Is(err, mcpgov.ErrUnauthenticated):
		return visitor{}, unproven
	case err != nil:
		return visitor{}, errors.New("asking who is signed in: " + err.Error()) // Whatever it wraps, it is no refusal to show.
	case caller.Tenant != tenant || !wanted(caller):
		return visitor{}, account.ErrWrongCaller
	default:
		return visitor{Caller: caller}, nil
	}
}

// typedKey returns the key in the form, less the space that a terminal may have wrapped it with.
func (v *visit) typedKey() string { return strings.Join(strings.Fields(v.r.PostForm.Get("key")), "") }

func (v *visit) presentedKey() string {
	if key := v.typedKey(); key != "" {
		return key
	}
	return mcpgov.APIKey(v.r)
}

func (v *visit) authenticate(tenant, key string) (access.Caller, error) {
	if v.Authenticate == nil {
		return v.Gateway.Authenticate(v.r.Context(), tenant, key)
	}
	r := v.r
	if v.typedKey() != "" {
		r = r.Clone(r.Context())
		r.Header.Del("X-Api-Key")
		r.Header.Set("Authorization", "Bearer "+key)
	}
	caller, err := v.Authenticate(r, tenant)
	if err != nil && !errors.Is(err, mcpgov.ErrUnauthenticated) {
		// This is logged, and may quote what was presented.
		redactor := payloadlog.Redactor{}.With(payloadlog.Rules{Values: []string{key}})
		return access.Caller{}, fmt.Errorf("authenticating: %s", redactor.Redact([]byte(err.Error())))
	}
	if err != nil || caller.Tenant != tenant {
		return access.Caller{}, mcpgov.ErrUnauthenticated
	}
	return caller, nil
}

func (v *visit) remember(caller access.Caller) error {
	session, err := txn.Of(v.accounts).Remember(v.r.Context(), caller, time.Now().Add(sessionLifetime))
	if err == nil {
		v.setCookie(sessionCookie, session, sessionLifetime)
	}
	return err
}

// A proof is the page that asks a visitor who they are.
type proof struct {
	// Link is set if that is in order to follow one.
	Link bool
	// Asks is "API key" or the like, or empty if there is nothing to type.
	Asks            string
	SignIn, Problem string
}

// askProof answers with that page if err is a want of proof, and otherwise returns err.
// The holder is that of the link, and zero on other pages.
func (v *visit) askProof(self string, holder account.Holder, err error) error {
	p, status := proof{Link: holder != account.Holder{}, Asks: v.asks(holder)}, http.StatusUnauthorized
	switch {
	case errors.Is(err, account.ErrWrongCaller):
		status = http.StatusForbidden
		p.Problem = "This is for someone else. If another person sent you the link, close this page."
	case errors.Is(err, mcpgov.ErrUnauthenticated):
		p.Problem = "That was not accepted. It may be mistyped, expired or revoked."
	case errors.Is(err, errUnproven):
		status = http.StatusOK
	default:
		return err
	}
	if v.signIn != nil && holder.KeyID == "" {
		to, query := *v.signIn, v.signIn.Query()
		query.Set("next", self)
		to.RawQuery = query.Encode()
		p.SignIn = to.String()
	}
	if status == http.StatusUnauthorized {
		v.w.Header().Set("WWW-Authenticate", `Bearer realm="connect"`)
	}
	return v.render(page{Template: "proof", Title: "Show that it is you", Self: self, Status: status}, p)
}

// asks names what a holder could type. No API key has a subject.
func (s *site) asks(holder account.Holder) string {
	switch known := (holder != account.Holder{}); {
	case holder.KeyID != "" || !known && s.Authenticate == nil:
		return "API key"
	case s.Authenticate == nil:
		return ""
	case holder.Issuer != "":
		return "access token"
	}
	return "API key or access token"
}

// cookieName gives a cookie the prefix that keeps a neighbouring host from planting its own.
func (s *site) cookieName(name string) string {
	if s.secure {
		return "__Host-" + name
	}
	return name
}

func (v *visit) cookie(name string) string {
	cookie, err := v.r.Cookie(v.cookieName(name))
	if err != nil {
		return ""
	}
	return cookie.Value
}

// setCookie sets a cookie or, with a negative lifetime, deletes it.
func (v *visit) setCookie(name, value string, lifetime time.Duration) {
	cookie := &http.Cookie{
		Name: v.cookieName(name), Value: value, Path: v.root, MaxAge: int(lifetime.Seconds()),
		HttpOnly: true, Secure: v.secure,
		SameSite: http.SameSiteLaxMode, // A strict one would not come back from the provider.
	}
	if v.secure {
		cookie.Path = "/" // The prefix demands it.
	}
	http.SetCookie(v.w, cookie)
}
