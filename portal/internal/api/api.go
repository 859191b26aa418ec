// Package api is the Portal's JSON API.
package api

import (
	"log/slog"
	"net/http"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/registry/access"
)

// Options are all required.
type Options struct {
	Gateway *mcpgov.Gateway
	Actor   func(*http.Request) (access.Actor, error)
	Logger  *slog.Logger
}

// New returns the handler of the paths from /api/v1.
func New(Options) http.Handler { return http.NotFoundHandler() }
