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
	"time"

	"github.com/mcpgov/mcpgov"
)

const maxSignInForm = 64 << 10

//go:embed signin.html signin.css
var signInFiles embed.FS

type signInPage struct {
	Next, Problem string
	TakesJWT      bool
}

// routeSignIn adds the page on which a browser trades a token for a session.
func routeSignIn(mux *http.ServeMux, admins administrators, logger *slog.Logger) {
	page := template.Must(template.ParseFS(signInFiles, "signin.html"))
	show := func(w http.ResponseWriter, r *http.Request, status int, problem string) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.WriteHeader(status)
		_ = page.Execute(w, signInPage{portalPage(r.FormValue("next")), problem, admins.verifier != nil}) // It fails only if the browser has left.
	}

	mux.Handle("GET "+signInPath, protect(func(w http.ResponseWriter, r *http.Request) {
		show(w, r, http.StatusOK, "")
	}))
	mux.Handle("GET "+signInPath+".css", protect(func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, signInFiles, "signin.css")
	}))
	mux.Handle("POST "+signInPath, protect(func(w http.ResponseWriter, r *http.Request) {
		switch session, lifetime, err := admins.signIn(r, r.PostFormValue("token")); {
		case err == nil:
			setSession(w, r, session, lifetime)
			http.Redirect(w, r, portalPage(r.FormValue("next")), http.StatusSeeOther)
		case errors.Is(err, mcpgov.ErrUnauthenticated):
			show(w, r, http.StatusUnauthorized, whyRefused(err))
		default:
			logger.ErrorContext(r.Context(), "a sign-in could not be checked", "error", err)
			show(w, r, http.StatusServiceUnavailable, "The identity provider does not answer. Try again later, or use one of the gateway's own tokens.")
		}
	}))
	mux.Handle("POST "+signOutPath, protect(func(w http.ResponseWriter, r *http.Request) {
		setSession(w, r, "", -time.Second)
		http.Redirect(w, r, signInPath, http.StatusSeeOther)
	}))
}

// whyRefused explains a refusal to the person who pasted the token.
func whyRefused(err error) string {
	if reason, ok := strings.CutPrefix(err.Error(), mcpgov.ErrUnauthenticated.Error()+": "); ok {
		return "That JWT was refused: " + reason + "."
	}
	return "That is not one of this gateway's tokens. A generated token changes at every start."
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
