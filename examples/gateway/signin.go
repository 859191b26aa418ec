package main

import (
	"embed"
	"html/template"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"
)

const maxSignInForm = 64 << 10

//go:embed signin.html signin.css
var signInFiles embed.FS

// routeSignIn adds the page on which a browser trades a token for a session.
func routeSignIn(mux *http.ServeMux, tokens tokens) {
	page := template.Must(template.ParseFS(signInFiles, "signin.html"))
	show := func(w http.ResponseWriter, r *http.Request, status int, problem string) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.WriteHeader(status)
		_ = page.Execute(w, struct{ Next, Problem string }{portalPage(r.FormValue("next")), problem}) // It fails only if the browser has left.
	}

	mux.Handle("GET "+signInPath, protect(func(w http.ResponseWriter, r *http.Request) {
		show(w, r, http.StatusOK, "")
	}))
	mux.Handle("GET "+signInPath+".css", protect(func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, signInFiles, "signin.css")
	}))
	mux.Handle("POST "+signInPath, protect(func(w http.ResponseWriter, r *http.Request) {
		t, ok := tokens.find(r.PostFormValue("token"))
		if !ok {
			show(w, r, http.StatusUnauthorized, "That is not one of this gateway's tokens. A generated token changes at every start.")
			return
		}
		setSession(w, r, t.session(time.Now().Add(sessionLifetime)), sessionLifetime)
		http.Redirect(w, r, portalPage(r.FormValue("next")), http.StatusSeeOther)
	}))
	mux.Handle("POST "+signOutPath, protect(func(w http.ResponseWriter, r *http.Request) {
		setSession(w, r, "", -time.Second)
		http.Redirect(w, r, signInPath, http.StatusSeeOther)
	}))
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
