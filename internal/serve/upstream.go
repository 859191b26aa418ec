package serve

import "context"

// EndConnection ends the caller's sessions with upstream servers that belong to one of
// its connections, which is a [source.Client]'s Session.
func (s Session) EndConnection(context.Context, string) error { return nil }
