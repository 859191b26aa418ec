// Package api is the Portal's JSON API.
//
// One table of routes drives both the mux and the OpenAPI description. To add a
// route, add an entry to the list in the file of its subject; the tests then ask
// for its row in the matrix of roles.
package api

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/portal/internal/intake"
	"github.com/mcpgov/mcpgov/portal/internal/refusal"
	"github.com/mcpgov/mcpgov/registry/access"
)

// root is where the routes begin, below the Portal's mount.
const root = "/api/v1"

// Options are all required.
type Options struct {
	Gateway *mcpgov.Gateway
	Actor   func(*http.Request) (access.Actor, error)
	Intake  *intake.Intake
	Logger  *slog.Logger
}

// A server holds what all requests share.
type server struct {
	Options
	mux *http.ServeMux
}

// routes returns the whole API.
func routes() []route {
	return slices.Concat(
		descriptionRoutes(), manifestRoutes(), catalogRoutes(), mappingRoutes(),
		toolsetRoutes(), registryRoutes(), keyRoutes(), secretRoutes(), connectionRoutes(),
		explainRoutes(), oversightRoutes(), approvalRoutes(), recordRoutes(), usageRoutes(), ledgerRoutes(), changeRoutes(),
	)
}

// New returns the handler of the paths from /api/v1.
func New(opts Options) http.Handler {
	s := &server{Options: opts, mux: http.NewServeMux()}
	methods := map[string][]string{}
	for _, r := range routes() {
		s.mux.Handle(r.method+" "+root+r.path, s.serve(r.public, r.answer))
		methods[r.path] = append(methods[r.path], r.method)
	}
	for at, allowed := range methods {
		s.mux.Handle(root+at, s.serve(false, wrongMethod(allowed)))
	}
	s.mux.Handle("/", s.serve(false, noRoute))
	return s
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// The mux would redirect such a path, to one without the mount.
	if sent := r.URL.EscapedPath(); path.Clean(sent) != sent {
		s.serve(false, noRoute)(w, r)
		return
	}
	s.mux.ServeHTTP(w, r)
}

// serve admits a request, and turns the error of its answer into a problem.
func (s *server) serve(public bool, answer func(*call) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c := &call{gateway: s.Gateway, intake: s.Intake, w: w, r: r, ctx: r.Context(), tenant: r.PathValue("tenant")}
		err := refusal.CrossOrigin(r)
		if err == nil && !public {
			c.actor, err = s.Actor(r)
		}
		if err == nil {
			err = answer(c)
		}
		if _, begun := errors.AsType[brokenOff](err); begun {
			s.Logger.WarnContext(c.ctx, "mcpgov: an answer broke off", "path", r.URL.Path, "error", err)
			panic(http.ErrAbortHandler) // Any other end would pass for that of a whole answer.
		}
		if err != nil {
			refuse(w, r, refusal.Of(r, err, s.Logger))
		}
	}
}

func noRoute(*call) error {
	return &refusal.Refusal{Status: http.StatusNotFound, Message: "there is no such route; " + root[1:] + "/openapi.json lists them"}
}

func wrongMethod(allowed []string) func(*call) error {
	if slices.Contains(allowed, http.MethodGet) {
		allowed = append(allowed, http.MethodHead)
	}
	allow := strings.Join(slices.Sorted(slices.Values(allowed)), ", ")
	return func(c *call) error {
		c.w.Header().Set("Allow", allow)
		return &refusal.Refusal{Status: http.StatusMethodNotAllowed, Message: fmt.Sprintf("this route takes %s", allow)}
	}
}
