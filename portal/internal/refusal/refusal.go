// Package refusal gives the errors of the services their HTTP status, alike for
// the JSON API and the web interface.
package refusal

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/oversight/approval"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// A Refusal is an error as its user may see it.
type Refusal struct {
	Status  int
	Message string
	// Problems are set if Status is 422.
	Problems problem.List
}

func (r *Refusal) Error() string { return r.Message }

// CrossOrigin refuses a browser's request to change something, if a page of another site made it.
func CrossOrigin(r *http.Request) error {
	if new(http.CrossOriginProtection).Check(r) != nil {
		return &Refusal{Status: http.StatusForbidden, Message: "the request came from a page of another site"}
	}
	return nil
}

// Of explains an error. The text of one that is not the user's doing may hold an
// address, so it goes to the log alone.
func Of(r *http.Request, err error, logger *slog.Logger) *Refusal {
	if known, ok := errors.AsType[*Refusal](err); ok {
		return known
	}
	if problems, ok := errors.AsType[problem.List](err); ok {
		return &Refusal{Status: http.StatusUnprocessableEntity, Message: problems.Error(), Problems: problems}
	}
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return &Refusal{Status: http.StatusRequestEntityTooLarge, Message: fmt.Sprintf("the request is larger than the limit of %d bytes", tooLarge.Limit)}
	}
	for _, known := range []struct {
		err    error
		status int
	}{
		{problem.ErrForbidden, http.StatusForbidden},
		{problem.ErrNotFound, http.StatusNotFound},
		{problem.ErrExists, http.StatusConflict},
		{problem.ErrInUse, http.StatusConflict},
		{approval.ErrNotPending, http.StatusConflict},
		{problem.ErrStale, http.StatusPreconditionFailed},
	} {
		if errors.Is(err, known.err) {
			return &Refusal{Status: known.status, Message: err.Error()}
		}
	}
	if errors.Is(err, mcpgov.ErrUnauthenticated) {
		return &Refusal{Status: http.StatusUnauthorized, Message: "the request carries no valid credential"}
	}
	if r.Context().Err() == nil {
		logger.ErrorContext(r.Context(), "mcpgov: a Portal request failed", "route", r.Pattern, "error", err)
	}
	return &Refusal{Status: http.StatusServiceUnavailable, Message: "the request could not be completed; the server's log has the cause"}
}
