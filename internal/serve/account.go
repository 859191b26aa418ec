package serve

import (
	"context"
	"net/http"

	"github.com/mcpgov/mcpgov/internal/source/downstream"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// usesAccount reports whether the call is made with the caller's own account.
func (c *call) usesAccount() bool {
	auth := c.compiled.Route.Auth
	return auth != nil && auth.Type == mapping.AuthorizationCode
}

// findCredential returns what the route's profile sends for this caller.
func (c *call) findCredential(ctx context.Context) (downstream.Credential, error) {
	ctx = access.NewContext(ctx, c.view.Caller)
	credential, err := c.Sender.Credential(ctx, c.compiled.Route)
	if err != nil || !c.usesAccount() {
		return credential, err
	}
	token, err := c.Accounts.Token(ctx, c.view, c.tool, c.compiled.Route, c.refusedToken)
	c.userToken = token
	return credential.ForUser(token.Value), err
}

// replaceUserToken follows a 401 to a call that is not repeated. No replica could tell
// afterwards that the token was refused, so it is refreshed now. If the grant has
// ended, the failure with the link takes the place of the 401.
func (c *call) replaceUserToken(ctx context.Context, failed *failure) *failure {
	if c.status != http.StatusUnauthorized || !c.usesAccount() {
		return failed
	}
	c.refusedToken = c.userToken
	_, err := c.findCredential(ctx)
	switch next := c.failureOf(err); {
	case failed.unsure: // Nothing must invite a second call.
	case next == nil:
		failed.Note, failed.Retryable = "The user's token has been renewed since.", true
	case next.ConnectURL != "":
		return next
	}
	return failed
}
