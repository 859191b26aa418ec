package front

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpgov/mcpgov/internal/serve"
	"github.com/mcpgov/mcpgov/internal/serve/throttle"
	"github.com/mcpgov/mcpgov/internal/source"
)

// An upload is the body of a POST, and the memory that its request holds.
type upload struct {
	body io.Reader
	// start is the part that is read before the sender is known.
	start   io.LimitedReader
	control http.ResponseController
	// end is when the server's ReadTimeout is over, or zero.
	end time.Time
	// untilDeadline is how many more bytes must arrive by the deadline that is set.
	untilDeadline int
	// hold is nil until the sender is known.
	hold *throttle.Hold
}

func (u *upload) begin(w http.ResponseWriter, r *http.Request, limit int64) {
	*u = upload{body: http.NoBody, control: *http.NewResponseController(w)}
	if r.Body != nil {
		u.body = http.MaxBytesReader(w, r.Body, limit)
	}
	if server, ok := r.Context().Value(http.ServerContextKey).(*http.Server); ok && server.ReadTimeout > 0 {
		u.end = time.Now().Add(server.ReadTimeout)
	}
	u.nextStep()
}

// Read gives each step of the body a deadline.
func (u *upload) Read(p []byte) (int, error) {
	n, err := u.body.Read(p)
	if u.untilDeadline -= n; err == io.EOF {
		_ = u.control.SetReadDeadline(time.Time{}) // Or it would cancel a long call.
	} else if err == nil && u.untilDeadline <= 0 {
		u.nextStep()
	}
	return n, err
}

func (u *upload) nextStep() {
	deadline := time.Now().Add(stepTimeout)
	if !u.end.IsZero() && u.end.Before(deadline) {
		deadline = u.end
	}
	u.untilDeadline = stepBytes
	_ = u.control.SetReadDeadline(deadline) // A writer that has no deadlines does without.
}

// Reserve makes room for a request whose body takes so many bytes.
func (u *upload) Reserve(ctx context.Context, size int64) error {
	return u.hold.Grow(ctx, max(0, serve.RequestBytes+size-u.hold.Size()))
}

// reserveFor makes room for decoding the message, and for a list of tools, whose entries are shared.
func (u *upload) reserveFor(ctx context.Context, msg message, view View) error {
	const entryBytes = 40 // The size of a ListedTool.
	size, err := msg.decodeBytes()
	if err != nil {
		return err
	}
	switch msg.method {
	case mcp.MethodToolsList:
		size += stepBytes + entryBytes*int64(view.MaxTools())
	case mcp.MethodPromptsList, mcp.MethodResourcesList, mcp.MethodResourcesTemplatesList:
		size += stepBytes + entryBytes*int64(len(view.Items(listedBy[msg.method])))
	default:
	}
	if u.hold == nil {
		u.hold = view.NewHold()
	}
	return u.Reserve(ctx, int64(len(msg.body))+size)
}

// readAll returns the body. Before it reads more than smallBodyBytes, it has the sender
// authenticated, and takes the memory from that client's share.
func (u *upload) readAll(r *http.Request, open opener) ([]byte, error) {
	var start []byte
	if r.ContentLength <= smallBodyBytes {
		var err error
		u.start = io.LimitedReader{R: u, N: smallBodyBytes + 1}
		if start, err = io.ReadAll(&u.start); err != nil || len(start) <= smallBodyBytes {
			return start, uploadFailure(err)
		}
	}
	view, err := open(r)
	if err != nil {
		return nil, err
	}
	u.hold = view.NewHold()
	if r.ContentLength > smallBodyBytes {
		if err := u.Reserve(r.Context(), r.ContentLength); err != nil {
			return nil, err
		}
		whole := bytes.NewBuffer(make([]byte, 0, r.ContentLength+bytes.MinRead))
		_, err = whole.ReadFrom(source.Reserving(r.Context(), u, u, 1))
		return whole.Bytes(), uploadFailure(err)
	}
	const copies = 2 // Its pieces are joined at the end.
	body, err := io.ReadAll(source.Reserving(r.Context(), u, io.MultiReader(bytes.NewReader(start), u), copies))
	u.hold.ShrinkTo(serve.RequestBytes + int64(len(body)))
	return body, uploadFailure(err)
}

// uploadFailure returns the refusal for an error of reading, and nil for nil.
func uploadFailure(err error) error {
	over, isTooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case err == nil, errors.Is(err, throttle.ErrBusy):
		return err
	case isTooLarge:
		return tooLarge("the request body", over.Limit)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return &refusal{http.StatusRequestTimeout, fmt.Sprintf("the request body arrived too slowly: each %d KiB may take %s at most", stepBytes>>10, stepTimeout)}
	}
	return &refusal{http.StatusBadRequest, "the request body could not be read"}
}

// refuseAndDiscard sends a refusal at once, and then reads the rest of the body and keeps
// none of it. Many clients read no answer until they have sent everything, and would
// see only a broken connection.
func (u *upload) refuseAndDiscard(w http.ResponseWriter, r *http.Request, refuse func()) {
	u.hold.Release()
	if r.ProtoMajor == 1 {
		w.Header().Set("Connection", "close") // The body may never end.
		_ = u.control.EnableFullDuplex()
	}
	refuse()
	if u.control.Flush() == nil {
		_, _ = io.Copy(io.Discard, u) // The client may have left.
	}
}
