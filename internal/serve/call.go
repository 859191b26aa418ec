package serve

import (
	"encoding/json"
	"time"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/serve/accounts"
	"github.com/mcpgov/mcpgov/internal/serve/catalog"
	"github.com/mcpgov/mcpgov/internal/serve/throttle"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/internal/source/downstream"
)

// A call is one passage through the pipeline.
type call struct {
	*Pipeline
	view    *catalog.View
	request Request
	ids     correlation.IDs
	began   time.Time
	// dryRun reports that the call is only prepared, and must have no effect.
	dryRun bool

	// What follows is filled in as the call proceeds.
	// relayed reports that request is the one which call_tool was asked to make.
	relayed bool
	// byApp reports that request is under the name that an MCP App has meant.
	byApp bool
	// item is nil for the call of a tool.
	item     *item
	tool     *catalog.Tool
	compiled *catalog.Compiled
	// validated are the arguments that count, under their exposed names.
	validated json.RawMessage
	// droppedNulls reports that they lack nulls which were taken as absent.
	droppedNulls bool
	built        source.Request
	// interception is nil unless the interceptors have been given this attempt.
	interception *interception
	approval     approvalStep
	// waited is for how long, since the decision was made or confirmed.
	waited  time.Duration
	counted bool
	// ready reports that the next request is the call's own, and no redirect or part of a session.
	ready bool
	// sent reports that the service may have got the call, or that the function has run.
	sent bool
	// turn is nil unless the call has one at its target.
	turn       *throttle.Hold
	credential downstream.Credential
	// userToken is that of the caller's own account, and refusedToken an earlier one that got a 401.
	userToken, refusedToken accounts.Token
	// renewed reports that the call has been given a second token, as its first was refused.
	renewed bool
	// sending is when the source was given the request.
	sending  time.Time
	reply    *downstream.Reply
	status   int
	reserved reserved
	// whole is the result before it was cut, or nil. read is the held result that the call
	// reads, or nil. Either has a note for the record.
	whole *Result
	read  *heldResult
	note  string
	// round is nil in a call's first. dialog is nil unless the source can converse.
	round  *round
	dialog *dialog
	// inBackground reports that this is a copy for a [backgroundCall].
	inBackground bool
	secrets
}

func (p *Pipeline) newCall(view *catalog.View, request Request) *call {
	c := &call{
		Pipeline: p, view: view, request: request, began: time.Now(),
		ids: correlation.IDs{Execution: txn.NewID(), Caller: correlation.CallerID(request.CorrelationID)},
	}
	if request.Method != "" {
		c.beginItem()
		c.request.TakesRounds = request.TakesRounds && request.Method.hasRounds()
	}
	return c
}

// decide finds the tool, and whether the caller may use it.
func (c *call) decide() *failure {
	if c.item != nil {
		return c.decideItem()
	}
	failed := c.decideTool()
	if failed != nil && failed.hidden() && c.takeAppName() {
		return c.decideTool()
	}
	return failed
}

func (c *call) decideTool() *failure {
	if c.tool = c.view.Lookup(c.request.Tool); c.tool == nil {
		return unknownTool()
	}
	c.compiled, _ = c.tool.Compiled() // A tool that does not compile is denied just below.
	if err := c.view.Decide(c.tool); err != nil {
		return refusal(err)
	}
	return nil
}

// isMeta reports whether the call is one of a meta-tool that the caller has.
func (c *call) isMeta() bool { return c.item == nil && offers(c.view, c.request.Tool) }

// release gives up what the call holds.
func (c *call) release() {
	c.leaveTurn()
	if c.reply != nil {
		c.Sender.Release(c.reply)
	}
	c.built = nil
}
