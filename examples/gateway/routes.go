package main

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/portal"
	"github.com/mcpgov/mcpgov/store"
)

const (
	mcpPath     = "/mcp/"
	portalPath  = "/admin/"
	signInPath  = portalPath + "sign-in"
	signOutPath = portalPath + "sign-out"

	readinessTimeout = 2 * time.Second
)

func routes(gateway *mcpgov.Gateway, st store.Store, tokens tokens, opts options, logger *slog.Logger) (http.Handler, error) {
	admin, err := portal.New(portal.Options{Gateway: gateway, Actor: tokens.actor, SignIn: signInPath, SignOut: signOutPath, Logger: logger})
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle(mcpPath, gateway.Handler(mcpgov.HandlerOptions{AllowedOrigins: opts.allowedOrigins, AllowedHosts: opts.allowedHosts}))
	mux.Handle(portalPath, admin)
	routeSignIn(mux, tokens)
	mux.Handle("GET /{$}", http.RedirectHandler(portalPath, http.StatusSeeOther))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.Handle("GET /readyz", readiness(st, opts.maxStaleness, logger))
	return mux, nil
}

// readiness fails once the store has been silent for as long as the gateway can
// serve without it. Any sooner, a load balancer would drop replicas that still work.
func readiness(st store.Store, maxStaleness time.Duration, logger *slog.Logger) http.HandlerFunc {
	var answered atomic.Pointer[time.Time]
	answered.Store(new(time.Now()))
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), readinessTimeout)
		defer cancel()
		if _, err := st.Revision(ctx, "readiness"); err == nil {
			answered.Store(new(time.Now()))
		} else if time.Since(*answered.Load()) >= maxStaleness {
			logger.WarnContext(ctx, "not ready", "error", err)
			http.Error(w, "the database does not answer", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	}
}
