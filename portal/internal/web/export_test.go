package web

import (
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
