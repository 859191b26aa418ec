package mcpgov

import (
	"context"
	"errors"

	"github.com/mcpgov/mcpgov/registry/access"
)

// ViewAs returns the tools and the prompt that a caller would get at the endpoint
// of one toolset or exposure, or of all if toolset is "", and why it would get no
// other. The caller is a client with claims, or a KeyID, which takes an admin.
//
// An admin and Security see every publisher, and a publisher those that it manages.
// A viewer is refused with [problem.ErrForbidden]. An unknown client, key or
// toolset is [problem.ErrNotFound], and blank claims are a [problem.List].
func (g *Gateway) ViewAs(ctx context.Context, actor access.Actor, caller access.Caller, toolset string) (*View, error) {
	return nil, errors.ErrUnsupported
}

// DryRun takes a call through the pipeline as far as sending, and no further. It
// takes a publisher, and a tool that the actor does not manage is
// [problem.ErrNotFound]. The caller is as for [Gateway.ViewAs].
func (g *Gateway) DryRun(ctx context.Context, actor access.Actor, caller access.Caller, r Request) (*DryRun, error) {
	return nil, errors.ErrUnsupported
}
