package web

import (
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov/portal/internal/refusal"
)

// Anyone can send a form, so these bound the size and the number of those that are read without an actor.
const maxHeldForm, maxHeldForms = 1 << 20, 8

// A submitError keeps a submit from going on. Its page holds the form, and offers a way on.
type submitError struct {
	Status            int
	Headline, Message string
	// Button, if set, submits the form again: to Action if that is set, and else to where it went.
	Button, Action string
	// Same makes that the same submit, which is carried out at most once.
	Same bool
	// Look is a link to the present state.
	Look string
}

func (s *submitError) Error() string { return s.Message }

func unknownOutcome(at time.Time, running bool) *submitError {
	s := &submitError{Status: http.StatusConflict, Headline: "It is not known whether this was done"}
	if running {
		s.Message = "This form was submitted at " + when(at) + ", and that has no answer yet. It may still be under way, or its server may have stopped."
		s.Button, s.Same = "Ask again", true
	} else {
		s.Message = "This form was submitted at " + when(at) + ", and that was cut short. Look at how things stand before you submit it once more."
		s.Button = "Submit it once more"
	}
	return s
}

func submittedBefore(at time.Time) *submitError {
	return &submitError{
		Status: http.StatusConflict, Headline: "This form has been submitted already", Button: "Submit it once more",
		Message: "That was at " + when(at) + ", and its answer is no longer kept. Nothing was done again.",
	}
}

// submitErrorOf words a refusal of a form.
func submitErrorOf(r *refusal.Refusal) *submitError {
	s := &submitError{Status: r.Status, Headline: "Nothing was changed", Message: sentence(r.Message) + "."}
	switch {
	case r.Status == http.StatusUnauthorized:
		s.Headline, s.Message = "You are not signed in", "Your session may have ended, and nothing was changed. Sign in, in another tab, and then submit this again."
		s.Button, s.Same = "Submit again", true
	case r.Status == http.StatusForbidden:
		s.Headline = "This is not yours to do"
	case r.Status >= http.StatusInternalServerError:
		s.Headline, s.Button = "That did not work", "Submit again"
	}
	return s
}

// A heldForm is the data of the template "held".
type heldForm struct {
	submitError
	SignIn   string
	Conflict *conflict
	// Fields are all that was submitted but for secrets, and Typed those that are worth showing.
	Fields, Typed []namedValue
	// Secrets names the fields that must be typed again.
	Secrets []string
	// Reload is set if a page cannot hold the form, which has files or was not read. The browser still has it.
	Reload bool
}

// isSecret reports whether a field takes a secret's value. drafts.js has the same rule.
func isSecret(field string) bool { return field == "value" || strings.HasPrefix(field, "value-") }

// handBack refuses a request whose actor is not known, and reads its form only to hold it.
func (v *visit) handBack(err error) {
	select {
	case v.handingBack <- struct{}{}:
		defer func() { <-v.handingBack }()
		v.r.Body = http.MaxBytesReader(v.w, v.r.Body, maxHeldForm)
		if v.parseForm() != nil {
			v.r.PostForm = nil
		}
	default:
		v.r.Body = http.NoBody // Asking for a field would read it.
	}
	v.refuse(err)
}

// hold answers a form that could not go on, and that has no page of its own to say so.
func (v *visit) hold(err error) error {
	var h heldForm
	if s, ok := errors.AsType[*submitError](err); ok {
		h.submitError = *s
	} else {
		h.submitError = *submitErrorOf(refusal.Of(v.r, err, v.Logger))
	}
	if h.Action == "" {
		h.Action = withQuery(v.path(), v.query)
	}
	switch {
	case h.Status == http.StatusUnauthorized:
		h.SignIn = v.signInLink()
	case h.Status == http.StatusPreconditionFailed:
		h.Conflict, h.Look = v.conflict(), v.ownPage()
	case h.Look == "":
		h.Look = v.ownPage()
	}
	h.Reload = h.Button != "" && (v.token() == "" || v.r.MultipartForm != nil && len(v.r.MultipartForm.File) > 0)
	if v.token() != "" {
		h.take(v.r.PostForm)
	}
	return v.render(page{Template: "held", Title: h.Headline, Status: h.Status}, h)
}

func (h *heldForm) take(submitted url.Values) {
	plumbing := []string{
		tokenField, versionField, clientVersionField, namedAtField, overField, draftIDField,
		"do", "draft", "draft-tenant", "unreadable", "tried", "kept", "seen",
	}
	for _, name := range slices.Sorted(maps.Keys(submitted)) {
		typed := strings.TrimSpace(strings.Join(submitted[name], "\n"))
		if isSecret(name) {
			if typed != "" {
				h.Secrets = append(h.Secrets, name)
			}
			continue
		}
		if typed != "" && !slices.Contains(plumbing, name) {
			h.Typed = append(h.Typed, namedValue{name, typed})
		}
		for _, value := range submitted[name] {
			if name != tokenField || h.Same {
				h.Fields = append(h.Fields, namedValue{name, value})
			}
		}
	}
}

// signInLink leads to the Portal's first page, by way of the host's sign-in.
func (v *visit) signInLink() string {
	sent, err := url.ParseRequestURI(v.r.RequestURI)
	if v.SignIn == "" || err != nil {
		return "./"
	}
	return withParameter(v.SignIn, "next", sent.ResolveReference(&url.URL{Path: v.root()}).EscapedPath())
}
