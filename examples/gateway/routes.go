package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/portal"
	"github.com/mcpgov/mcpgov/registry/access/oidc"
	"github.com/mcpgov/mcpgov/store"
)

const (
	mcpPath     = "/mcp/"
	portalPath  = "/admin/"
	signInPath  = portalPath + "sign-in"
	signOutPath = portalPath + "sign-out"

	readinessTimeout = 2 * time.Second
)

// A site is what the routes are made of.
type site struct {
	base    *url.URL
	gateway *mcpgov.Gateway
	store   store.Store
	callers *oidc.Verifier // nil if callers have only API keys
	admins  administrators
	metrics http.Handler
	logger  *slog.Logger
}

func (s site) routes(opts options) (http.Handler, error) {
	admin, err := portal.New(portal.Options{
		Gateway: s.gateway, Actor: s.admins.actor, SignIn: signInPath, SignOut: signOutPath, MCPURL: s.base.String() + mcpPath, Logger: s.logger,
	})
	if err != nil {
		return nil, err
	}
	connect, err := s.connectPages()
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mcp := mcpgov.HandlerOptions{
		AllowedOrigins:  opts.allowedOrigins,
		AllowedHosts:    opts.allowedHosts,
		MaxRequestBytes: opts.maxRequestBytes,
		MaxStreams:      opts.maxStreams,
	}
	if s.callers != nil {
		mcp.Authenticate, mcp.Challenge = keyOrJWT(s.gateway, s.callers), s.callers.Challenge
		mux.Handle(oidc.MetadataPath, s.callers.Metadata())
	}
	mux.Handle(mcpPath, s.gateway.Handler(mcp))
	mux.Handle(portalPath, admin)
	mux.Handle(connectPath, connect)
	routeSignIn(mux, s.admins, s.logger)
	mux.Handle("GET /{$}", http.RedirectHandler(portalPath, http.StatusSeeOther))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.Handle("GET /readyz", readiness(s.gateway, s.store, opts.maxStaleness, s.logger))
	mux.Handle("GET /metrics", s.metrics)
	return mux, nil
}

// readiness fails when the gateway cannot serve. A silent store counts only after
// maxStaleness: any sooner, a load balancer would drop replicas that still work.
// The error itself is only logged, since it may name the database's host and user. It is logged
// when the reason changes, and not at every probe.
func readiness(gateway *mcpgov.Gateway, st store.Store, maxStaleness time.Duration, logger *slog.Logger) http.HandlerFunc {
	var lastReady atomic.Pointer[time.Time]
	lastReady.Store(new(time.Now()))
	var loggedReason atomic.Value
	loggedReason.Store("")
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), readinessTimeout)
		defer cancel()
		err := gateway.Ready(ctx)
		if err == nil {
			lastReady.Store(new(time.Now()))
			if loggedReason.Swap("") != "" {
				logger.InfoContext(ctx, "ready again")
			}
			fmt.Fprintln(w, "ok")
			return
		}
		reason, recording := "audit records cannot be stored", !errors.Is(err, mcpgov.ErrAuditFailing)
		if _, err := st.Revision(ctx, "readiness"); err != nil {
			reason = "the database does not answer"
			if recording && time.Since(*lastReady.Load()) < maxStaleness {
				fmt.Fprintln(w, "ok for now, but", reason)
				return
			}
		}
		if loggedReason.Swap(reason) != reason {
			logger.WarnContext(ctx, "not ready", "error", err)
		}
		http.Error(w, reason, http.StatusServiceUnavailable)
	}
}
