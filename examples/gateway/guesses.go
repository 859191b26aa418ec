package main

import (
	"log/slog"
	"math/bits"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

const (
	// The nth wrong token of a guessWindow waits for n times guessDelay, up to maxGuessDelay.
	guessWindow   = time.Minute
	guessDelay    = 200 * time.Millisecond
	maxGuessDelay = time.Second
	// maxHeldGuesses bounds the requests that wait, so that a flood cannot use the
	// wait to take the connections and the memory that the right token needs.
	maxHeldGuesses = 512
)

// guesses slows, logs and counts the wrong tokens at one route. It hears of a token
// only once that is known to be wrong, so nothing keeps out or delays the right one.
// It keeps nothing by address: behind a proxy, everyone has the same.
type guesses struct {
	total  prometheus.Counter
	logger *slog.Logger
	held   chan struct{}

	mu     sync.Mutex
	since  time.Time
	recent uint
}

func newGuesses(total prometheus.Counter, logger *slog.Logger) *guesses {
	return &guesses{total: total, logger: logger, held: make(chan struct{}, maxHeldGuesses)}
}

// wrong notes a request's wrong token, and returns when it may be refused.
func (g *guesses) wrong(r *http.Request) {
	g.total.Inc()
	n := g.count()
	if bits.OnesCount(n) == 1 { // The 1st, 2nd, 4th and so on: a flood cannot fill the log.
		g.logger.WarnContext(r.Context(), "refused a wrong token", "from", r.RemoteAddr, "in_this_minute", n)
	}
	select {
	case g.held <- struct{}{}:
		defer func() { <-g.held }()
	default:
		return
	}
	select {
	case <-time.After(min(time.Duration(n)*guessDelay, maxGuessDelay)):
	case <-r.Context().Done():
	}
}

func (g *guesses) count() uint {
	g.mu.Lock()
	defer g.mu.Unlock()
	if time.Since(g.since) >= guessWindow {
		g.since, g.recent = time.Now(), 0
	}
	g.recent++
	return g.recent
}
