package main

import (
	"embed"
	"errors"
	"html/template"
	"log/slog"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/registry/access/oidc"
)

const (
	maxSignInForm = 64 << 10

	startPath    = signInPath + "/start"
	callbackPath = signInPath + "/callback"
)

//go:embed signin.html signin.css
var signInFiles embed.FS

// signInPages are where a browser gets a session, from the issuer or for a token, and gives it up.
type signInPages struct {
	administrators
	page   *template.Template
	logger *slog.Logger
}

// A signInPage is the data of signin.html.
type signInPage struct {
	Next, Problem string
	// Start is the link that leads to the issuer, if there is one.
	Start string
	// Pasted is set if Problem is about a token.
	TakesJWT, Pasted, Renewing, SignedOut, StillSignedIn bool
}

func routeSignIn(mux *http.ServeMux, admins administrators, logger *slog.Logger) {
	p := signInPages{admins, template.Must(template.ParseFS(signInFiles, "signin.html")), logger}
	mux.Handle("GET "+signInPath, protect(p.offer))
	mux.Handle("GET "+signInPath+".css", protect(func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, signInFiles, "signin.css")
	}))
	mux.Handle("POST "+signInPath, protect(p.paste))
	mux.Handle("POST "+signOutPath, protect(p.signOut))
	if p.redirect.base != nil {
		mux.Handle("GET "+startPath, protect(func(w http.ResponseWriter, r *http.Request) {
			p.verifier.StartSignIn(w, r, oidc.Start{Next: r.FormValue("next"), Again: r.Form.Has("again")})
		}))
		mux.Handle("GET "+callbackPath, protect(p.finish))
	}
}

// offer shows the ways to sign in. A session from the issuer that has run out is renewed there unasked.
func (p signInPages) offer(w http.ResponseWriter, r *http.Request) {
	next := r.FormValue("next")
	renewing := next != "" && p.redirect.base != nil && isRenewable(r)
	if renewing {
		// Not a redirect: after a form, such as a search, the Portal's form-action lets none leave the site.
		w.Header().Set("Refresh", "0; url="+p.startURL(next, false))
	}
	p.show(w, http.StatusOK, signInPage{Next: next, Renewing: renewing, SignedOut: r.Form.Has("signed-out")})
}

func (p signInPages) paste(w http.ResponseWriter, r *http.Request) {
	next := r.FormValue("next")
	s, lifetime, err := p.signIn(r, r.PostFormValue("token"))
	if err == nil {
		// A proxy that ends TLS hides the scheme, but the browser states it.
		err = p.sessions.begin(w, r, s, lifetime, strings.HasPrefix(r.Header.Get("Origin"), "https://"))
	}
	if err != nil {
		p.refuse(w, r, err, signInPage{Next: next, Pasted: true})
		return
	}
	http.Redirect(w, r, portalPage(next), http.StatusSeeOther)
}

// finish takes the issuer's answer.
func (p signInPages) finish(w http.ResponseWriter, r *http.Request) {
	identity, next, err := p.verifier.FinishSignIn(w, r)
	if err == nil {
		err = p.sessions.begin(w, r, session{Identity: identity}, p.redirect.lifetime, p.redirect.base.Scheme == "https")
	} else if errors.Is(err, oidc.ErrNoAttempt) { // As after a reload or Back.
		if _, ended := p.sessions.resume(r); ended == nil {
			err = nil
		}
	}
	if err != nil {
		p.refuse(w, r, err, signInPage{Next: next})
		return
	}
	http.Redirect(w, r, portalPage(next), http.StatusSeeOther)
}

func (p signInPages) signOut(w http.ResponseWriter, r *http.Request) {
	if err := p.sessions.end(w, r); err != nil {
		p.logger.ErrorContext(r.Context(), "a session could not be ended", "error", err)
		p.show(w, http.StatusServiceUnavailable, signInPage{StillSignedIn: true})
		return
	}
	http.Redirect(w, r, signInPath+"?signed-out", http.StatusSeeOther)
}

// refuse explains an error to the person who tried to sign in.
func (p signInPages) refuse(w http.ResponseWriter, r *http.Request, err error, page signInPage) {
	status := http.StatusUnauthorized
	switch reason, explained := strings.CutPrefix(err.Error(), mcpgov.ErrUnauthenticated.Error()+": "); {
	case !errors.Is(err, mcpgov.ErrUnauthenticated):
		p.logger.ErrorContext(r.Context(), "a sign-in could not be completed", "error", err)
		status, page.Problem = http.StatusServiceUnavailable, "The sign-in could not be completed. The gateway's log has the cause."
	case !explained:
		page.Problem = "That is not one of this gateway's tokens. A generated token changes at every start."
	case page.Pasted:
		page.Problem = "That JWT was refused: " + reason + "."
	default:
		page.Problem = "You are not signed in: " + reason + "."
	}
	p.show(w, status, page)
}

func (p signInPages) show(w http.ResponseWriter, status int, page signInPage) {
	page.Next, page.TakesJWT = portalPage(page.Next), p.takesJWT
	if p.redirect.base != nil {
		// Whoever has just left, or was refused, may want another account than the issuer remembers.
		page.Start = p.startURL(page.Next, page.SignedOut || status == http.StatusUnauthorized && !page.Pasted)
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_ = p.page.Execute(w, page) // It fails only if the browser has left.
}

// startURL is on the host that the issuer returns to, whichever the browser came by.
func (p signInPages) startURL(next string, again bool) string {
	query := url.Values{"next": {next}}
	if again {
		query.Set("again", "")
	}
	return p.redirect.base.String() + startPath + "?" + query.Encode()
}

// protect keeps other sites from framing a page or posting to it.
func protect(serve http.HandlerFunc) http.Handler {
	guarded := http.NewCrossOriginProtection().Handler(http.MaxBytesHandler(serve, maxSignInForm))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		guarded.ServeHTTP(w, r)
	})
}

// portalPage returns next if it is a page of the Portal, and otherwise the first page.
func portalPage(next string) string {
	u, err := url.Parse(next)
	if err != nil || u.Scheme != "" || u.Host != "" {
		return portalPath
	}
	page := url.URL{Path: path.Clean(u.Path), RawQuery: u.RawQuery}
	if !strings.HasPrefix(page.Path, portalPath) {
		return portalPath
	}
	return page.String()
}
