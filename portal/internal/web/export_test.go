package web

import (
	"html/template"
	"net/http"
	"time"
)

// Patterns returns those of all routes that take an actor.
func Patterns() []string { return newSite(Options{}).patterns }

// NewWithPatience is [New], with the time for which a second submit waits for the first.
func NewWithPatience(opts Options, patience time.Duration) http.Handler {
	s := newSite(opts)
	s.patience = patience
	return s.mux
}

// NewWithPage is [New], with a further route that shows the content.
func NewWithPage(opts Options, pattern string, content func() string) http.Handler {
	s := newSite(opts)
	s.handle(pattern, func(v *visit) error { return v.show(screen{Content: template.HTML(content())}) })
	return s.mux
}
