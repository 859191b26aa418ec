package source

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// An Error is a call that failed at its source, or on the way there.
type Error struct {
	// Message tells the caller, in whole sentences and with no address. Detail is the
	// service's own explanation, from [Call.Detail].
	Message, Detail string
	// ConnectURL, if set, is where the user can supply the credential that the call lacks.
	// It is for the caller alone.
	ConnectURL string
	// Result is an MCP server's error result, as it arrived, or nil.
	Result *Reply
	// Reason is for operators.
	Reason string
	// Status and Header are an HTTP response's, if there is one that [Call.Exchange] has not seen.
	Status int
	Header http.Header
	// Refusal is an MCP server's own error, as it arrived, and so not yet fit for the caller.
	Refusal *RPCError
	// Retryable reports that the same call may succeed later.
	Retryable bool
	// Unsure reports that the service may have acted. The caller of a write is told
	// so, and only a call that is safe to repeat stays retryable.
	Unsure bool
	// Unsent reports that the service cannot have acted, even if [Call.Ready] has passed.
	Unsent bool

	cause error
}

func (e *Error) Error() string { return e.Reason }
func (e *Error) Unwrap() error { return e.cause }

// Failed is the error for a call that got no usable reply. What is a clause for the caller.
func Failed(what string, cause error, retryable bool) *Error {
	return &Error{Message: "The call failed: " + what + ".", Reason: what + ": " + cause.Error(), Retryable: retryable, cause: cause}
}

// Answered is the error for a service that answered with something else than a result.
func Answered(what string) *Error {
	return &Error{Message: "The service " + what + ".", Reason: "the service " + what}
}

// BadStatus is the error for an HTTP status other than success.
func BadStatus(status int) *Error {
	e := Answered(strings.TrimSpace(fmt.Sprintf("answered %d %s", status, http.StatusText(status))))
	switch e.Status = status; status {
	case http.StatusRequestTimeout, http.StatusTooEarly, http.StatusTooManyRequests,
		http.StatusInternalServerError, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		e.Retryable = true
	}
	return e
}

// Rejected is [BadStatus] with what the reply says.
func Rejected(call Call, reply *Reply) *Error {
	e := BadStatus(reply.Status)
	if reply.Status == http.StatusNotModified {
		e.Message += " The resource is not modified: the version that the call names is still current."
		return e
	}
	// Only a 4xx declines a request. The others may come from a proxy that passed it on.
	e.Unsure = reply.Redirected || reply.Status/100 != 4 || reply.Status == http.StatusRequestTimeout
	if reply.Status/100 == 3 {
		e.Message += " The redirect is not followed."
	} else {
		mediaType, body := reply.Text()
		if body == nil && isText(mediaType) && bytes.IndexByte(reply.Body, 0) < 0 {
			body = reply.Body // An explanation with a character replaced is better than none.
		}
		e.Detail = call.Detail(body)
	}
	return e
}

// RetryAfter returns how many seconds a response asks its client to wait, or zero. A date
// counts from the response's own, as the service's clock may differ.
func RetryAfter(header http.Header) int {
	value := header.Get("Retry-After")
	seconds, err := strconv.ParseFloat(value, 64)
	if until, errDate := http.ParseTime(value); errDate == nil {
		now, errNow := http.ParseTime(header.Get("Date"))
		if errNow != nil {
			now = time.Now()
		}
		seconds, err = until.Sub(now).Seconds(), nil
	}
	if err != nil || math.IsNaN(seconds) {
		return 0
	}
	return int(math.Ceil(min(max(seconds, 0), math.MaxInt32)))
}

// Unreadable is the error for a successful reply that cannot be shown.
func Unreadable(reason string) *Error {
	return &Error{Reason: reason, Message: "The service acted on the call, but its response is not in the expected form and cannot be shown."}
}

// Unusable is [Unreadable] with the reason for the caller too, as a clause.
func Unusable(reason string) *Error {
	return &Error{Reason: reason, Message: "The service acted on the call, but " + reason + "."}
}

// An UnsentError marks, for [Call.Connect], a failure before the service could act.
type UnsentError struct{ Err error }

func (e UnsentError) Error() string { return e.Err.Error() }
func (e UnsentError) Unwrap() error { return e.Err }

// Unsent reports whether err is or wraps an [UnsentError].
func Unsent(err error) bool {
	_, unsent := errors.AsType[UnsentError](err)
	return unsent
}
