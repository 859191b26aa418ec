package serve

import (
	"context"
	"net/http"
	"time"

	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/internal/source/downstream"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
)

// With Detail, Redact, NoteSecrets and Reserve, the exported methods here make a call a
// [source.Call], which documents them.
var _ source.Call = (*call)(nil)

// send has the source send the request that was built, if the decision still holds
// once there is a credential.
func (c *call) send(ctx context.Context) (*source.Reply, *failure) {
	if failed := c.fetchCredential(ctx); failed != nil {
		return nil, failed
	}
	if failed := c.confirm(ctx); failed != nil {
		return nil, failed
	}
	c.sending = time.Now()
	reply, err := c.dispatch(ctx)
	if err == nil && reply.Input != nil {
		return nil, c.needOf(reply.Input)
	}
	return reply, c.failureOf(err)
}

// mayRenewToken reports whether the target has refused the call's first token, and
// sending again can do no harm. An MCP server may refuse before it is sent the call.
func (c *call) mayRenewToken() bool {
	return !c.renewed && c.credential.Renewable(c.status) && (c.compiled.Route.Repeatable() || !c.sent)
}

// sendWithNewToken is send, after the target has refused a token.
func (c *call) sendWithNewToken(ctx context.Context) (reply *source.Reply, failed *failure) {
	c.waitedSince(c.sending)
	if c.reply != nil {
		c.Sender.Release(c.reply)
	}
	sent := c.sent
	c.renewed, c.refusedToken, c.reply, c.status = true, c.userToken, nil, 0
	if c.built, failed = c.build(ctx, c.sourceArguments); failed == nil {
		reply, failed = c.send(ctx)
	}
	c.sent = c.sent || sent
	return reply, failed
}

func (c *call) fetchCredential(ctx context.Context) *failure {
	route := c.compiled.Route
	defer c.waitedSince(time.Now())
	credential, err := c.findCredential(ctx)
	if failed := c.failureOf(err); failed != nil && failed.ConnectURL != "" { // It is for the user to put right.
		return failed
	}
	if err != nil {
		c.Logger.Warn("mcpgov: a credential is not available", "tenant", route.Tenant, "tool", c.tool.Name(), "reason", c.Redact(err.Error()))
		return c.failureOf(err)
	}
	c.credential, c.madeRedactor = credential, nil
	return nil
}

func (c *call) Secret(header string) string { return c.credential.Secret(header) }

func (c *call) Caller() access.Caller { return c.view.Caller }

// Ready confirms the decision last, because storing the intent and taking the approval are waits too.
func (c *call) Ready(ctx context.Context) error {
	if !c.inBackground { // Its round has committed already.
		if failed := c.commit(ctx); failed != nil {
			return failed
		}
	}
	c.waitedSince(c.sending)
	if failed := c.confirm(ctx); failed != nil {
		return failed
	}
	c.ready, c.sent = true, true
	return nil
}

// commit records the call's intent, and uses up what lets it be sent only once.
func (c *call) commit(ctx context.Context) *failure {
	if !c.compiled.Hints.ReadOnly || c.approval.request != nil {
		if err := c.Audit.WriteIntent(c.intent()); err != nil {
			return &failure{
				outcome: payloadlog.OutcomeFailed, reason: "not sent, because its record could not be stored (" + err.Error() + ")",
				Message: "The call could not be recorded, and nothing was sent.", Retryable: true,
			}
		}
	}
	if failed := c.useState(ctx); failed != nil {
		return failed
	}
	return c.takeApproval(ctx)
}

func (c *call) Exchange(ctx context.Context, req *http.Request) (_ *source.Reply, err error) {
	if err := c.Ready(ctx); err != nil {
		return nil, err
	}
	if c.reply, err = c.Sender.Send(downstream.WithCheck(ctx, c.checkRequest), c.compiled.Route, req, c.credential, c.ids, c); c.reply == nil {
		return nil, err
	}
	if c.status = c.reply.Status; err == nil && c.status/100 != 2 {
		err = c.Reserve(ctx, errorCopies*int64(len(c.reply.Body)))
	}
	return &c.reply.Reply, err
}

func (c *call) Connect(ctx context.Context, use func(context.Context, source.Doer) error) error {
	return c.Sender.Converse(downstream.WithCheck(ctx, c.checkRequest), &c.openDialog().clock, c.compiled.Route, c.credential, c.ids, use)
}
