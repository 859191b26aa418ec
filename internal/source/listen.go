package source

import (
	"context"
	"errors"
)

// A Listener is a [Source] whose servers have news outside of calls.
type Listener interface {
	// Listen subscribes in the caller's session with the route's server, and passes on what
	// that sends until ctx is done: updates to the subscription, and log lines and questions
	// to the call. It takes up a broken stream again, and unsubscribes when it ends.
	// The error is ctx's, [ErrNoNews], or as for [Request.Send].
	Listen(ctx context.Context, call Call, route *Route, s Subscription) error
}

// A Subscription is what a [Listener] is asked for. Its functions must not block for long.
type Subscription struct {
	// URIs are in the server's spelling. With none, no session is started just to listen.
	URIs []string
	// Started is called once, with the URIs that the server has accepted.
	Started func(accepted []string)
	// Updated is called with any URI that the server names, which may be that of a part of
	// a resource, or of one that another subscription of the session is for.
	Updated func(uri string)
}

// ErrNoNews is for a server that has no stream to listen to, or none for this caller yet.
var ErrNoNews = errors.New("the server sends nothing outside of calls")

// ErrElsewhere is for a client without a session, if another replica has the one stream of the
// session that the caller's requests share.
var ErrElsewhere = errors.New("another replica listens in the caller's session")

// ErrHandedOver is the cause with which to end a Listen that another replica may carry on.
// The server is then not told to unsubscribe.
var ErrHandedOver = errors.New("the subscription may go on elsewhere")
