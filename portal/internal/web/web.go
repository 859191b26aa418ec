// Package web is the Portal's web interface: pages rendered on the server, which
// a little JavaScript makes quicker to use.
//
// Each screen is a Go file with its routes, and templates of the same name. Every
// link is relative to the page's <base>, so nothing here knows the mount prefix.
package web

import (
	"embed"
	"errors"
	"fmt"
	"html/template"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/serve/mailbox"
	"github.com/mcpgov/mcpgov/portal/internal/refusal"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// maxForm bounds a form, which may hold an API description.
const maxForm = 48 << 20

//go:embed templates static
var files embed.FS

// templates are parsed when the first page is shown. They hold nothing of any one site.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(functions()).ParseFS(files, "templates/*.html"))
})

// Options are those of package portal.
type Options struct {
	Gateway         *mcpgov.Gateway
	Actor           func(*http.Request) (access.Actor, error)
	SignIn, SignOut string
	MCPURL          string
	Logger          *slog.Logger
}

// A site holds what all requests share.
type site struct {
	Options
	mux *http.ServeMux
	// collections are the menu's entries for those that have been routed.
	collections []entry
	// patterns are those of the routes, for the test that walks them all.
	patterns []string
	notes    func() *mailbox.Mailbox
	// patience is how long a second submit waits for the first.
	patience time.Duration
	// handingBack has a value for each form that is being handed back to a stranger.
	handingBack chan struct{}
}

// New returns the web interface, for paths below the mount.
func New(opts Options) http.Handler { return newSite(opts).mux }

func newSite(opts Options) *site {
	s := &site{Options: opts, mux: http.NewServeMux(), patience: defaultPatience, handingBack: make(chan struct{}, maxHeldForms)}
	s.notes = sync.OnceValue(s.openNotes)
	s.mux.HandleFunc("GET /static/{file}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, files, "static/"+r.PathValue("file"))
	})
	s.handle("GET /{$}", (*visit).firstPage)
	s.handle("/", func(*visit) error { return fmt.Errorf("this page: %w", problem.ErrNotFound) })
	s.routeUsage()
	s.routeStart()
	s.routeToolsets()
	targetCollection().route(s)
	authProfileCollection().route(s)
	s.routeSecrets()
	policyCollection().route(s)
	s.routeConnections()
	s.routeMappings()
	s.routeClients()
	s.routeKeys()
	s.routeOversight()
	s.routeApprovals()
	s.routeAudit()
	s.routeChanges()
	s.routeViewAs()
	s.handle("GET /names/{kind}", (*visit).suggestNames)
	return s
}

// handle adds a route for an authenticated actor. An error becomes a page of its own.
// A form that is submitted to it twice is carried out [visit.once].
func (s *site) handle(pattern string, serve func(*visit) error) {
	s.handleIf(pattern, (*visit).submitted, serve)
}

// handleIf is handle for a form of which only some submits can change anything. The others leave no trace in the store.
func (s *site) handleIf(pattern string, changes func(*visit) bool, serve func(*visit) error) {
	s.patterns = append(s.patterns, pattern)
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxForm)
		v := &visit{site: s, w: w, r: r, query: r.URL.Query()}
		answer := func() {
			err := v.findSubject()
			if err == nil {
				err = serve(v)
			}
			v.refuse(err)
		}
		switch err := v.admit(); {
		case v.submitted() && (errors.Is(err, mcpgov.ErrUnauthenticated) || errors.Is(err, mcpgov.ErrUnavailable)):
			v.handBack(err)
		case err != nil:
			r.Body = http.NoBody // Asking for a field would read it.
			v.refuse(err)
		case v.token() != "" && changes(v):
			v.refuse(v.once(answer))
		default:
			answer()
		}
	})
}

func never(*visit) bool { return false }

func (v *visit) admit() error {
	if err := refusal.CrossOrigin(v.r); err != nil {
		return err
	}
	actor, err := v.Actor(v.r)
	if err != nil {
		return err
	}
	v.actor = actor
	if !v.submitted() {
		return nil
	}
	return v.parseForm()
}

// refuse answers with an error, if there is one. What was typed into a form is handed back.
func (v *visit) refuse(err error) {
	if err == nil {
		return
	}
	if _, known := errors.AsType[*submitError](err); known || v.token() != "" || v.submitted() && errors.Is(err, mcpgov.ErrUnauthenticated) {
		if err = v.hold(err); err == nil {
			return
		}
	}
	r := refusal.Of(v.r, err, v.Logger)
	if r.Status == http.StatusUnauthorized && v.SignIn != "" && v.r.Method == http.MethodGet {
		v.w.Header().Set("Location", withParameter(v.SignIn, "next", v.r.RequestURI))
		v.w.WriteHeader(http.StatusSeeOther)
		return
	}
	if err := v.render(page{Template: "refusal", Title: http.StatusText(r.Status), Status: r.Status}, r); err != nil {
		http.Error(v.w, r.Message, r.Status)
	}
}
