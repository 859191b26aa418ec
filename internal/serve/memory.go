package serve

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/serve/throttle"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// What a request takes from the memory budget, in bytes. The budget does not count open
// streams, idle connections, large headers, or what a host's function or interceptor allocates.
const (
	// RequestBytes is for any request: its goroutines, buffers, headers and audit record.
	RequestBytes = 32 << 10
	// ValueBytes is for each value of JSON that is decoded into maps and slices.
	ValueBytes = 256
	// searchBytes is for each tool that a search ranks.
	searchBytes = 640
)

// How many times over a text is held.
const (
	// checkingCopies is for arguments until their request is built, and sendingCopies from then on.
	checkingCopies, sendingCopies = 7, 4
	// conditionCopies is what a condition may add, to read a very wide object.
	conditionCopies = 5
	// errorCopies is for the body of an error, which is redacted and put under the field rules.
	errorCopies = 8
	// A payload has these besides, if it is redacted for its record, or given to interceptors.
	captureCopies, interceptCopies = 2, 4
	// holdingCopies is for a result that is cut, on its way into the store or out of it.
	holdingCopies = 3
)

// Memory is a request's part of the memory budget.
type Memory struct {
	// Hold is the front's, which releases it once the result has gone. The call leaves
	// it as large as it was, plus Bytes and the result.
	Hold *throttle.Hold
	// Bytes is what the front has in memory for the call, and not yet in Hold.
	Bytes int64
	// ResultCopies is how many copies of the result the front will make.
	ResultCopies int64
}

// ListBytes returns the memory for one decoded copy of a list of tools.
func ListBytes(tools []ListedTool) (size int64) {
	for _, tool := range tools {
		size += ValueBytes + int64(len(tool.JSON))
	}
	return size
}

// reserved is what a call has added to its request's hold.
type reserved struct{ arguments, reply int64 }

// admitToMemory makes room for the arguments, which even the record of an unknown tool searches.
func (c *call) admitToMemory(ctx context.Context) *failure {
	total := c.argumentBytes()
	if c.item == nil && c.request.Tool == discovery.SearchTools {
		total += searchBytes * int64(c.view.Size())
	}
	failed := c.reserve(ctx, &c.reserved.arguments, total)
	if failed == nil {
		return nil
	}
	// The answer must suit the tool's output schema, and be the same for a hidden tool as for none.
	if decision := c.decide(); decision != nil && decision.hidden() {
		c.compiled = nil
	}
	failed.unread = true
	return failed
}

func (c *call) argumentBytes() int64 {
	return c.request.Memory.Bytes + checkingCopies*int64(len(c.request.Arguments))
}

// reserveForTool adds room for the tool's source, for capture, and for conditions.
func (c *call) reserveForTool(ctx context.Context) *failure {
	if c.dryRun {
		return nil
	}
	total := c.argumentBytes() + c.compiled.Route.Source.BuildBytes(c.request.Arguments)
	if c.compiled.PayloadLog {
		total += captureCopies * int64(len(c.request.Arguments))
	}
	if c.view.HasCondition(c.tool) {
		total += conditionCopies * int64(len(c.request.Arguments))
	}
	return c.reserve(ctx, &c.reserved.arguments, total)
}

// endChecking gives back what validation took, unless capture or interceptors still need it.
func (c *call) endChecking() {
	if !c.compiled.PayloadLog && c.interception == nil {
		spare := (checkingCopies - sendingCopies) * int64(len(c.request.Arguments))
		hold := c.request.Memory.Hold
		hold.ShrinkTo(hold.Size() - spare)
		c.reserved.arguments -= spare
	}
}

func (c *call) Reserve(ctx context.Context, bytes int64) error {
	if failed := c.reserve(ctx, &c.reserved.reply, bytes); failed != nil {
		return failed
	}
	return nil
}

// Adopt implements [source.Adopter].
func (c *call) Adopt(h source.Hold) {
	c.reserved.reply += h.Size()
	c.request.Memory.Hold.Absorb(h.(*throttle.Hold))
}

// reserveMore adds to the room for the reply.
func (c *call) reserveMore(ctx context.Context, bytes int64) *failure {
	return c.reserve(ctx, &c.reserved.reply, c.reserved.reply+bytes)
}

// reserveForAnswer makes room for what becomes of an answer, which others may have made
// larger than its reply. Copies is how many the pipeline will make.
func (c *call) reserveForAnswer(ctx context.Context, a *answer, copies int64) *failure {
	if c.compiled != nil && c.compiled.PayloadLog {
		copies = max(copies, captureCopies)
	}
	size := int64(len(a.envelope)+len(a.meta)) + sizeOf(a.content)
	return c.reserve(ctx, &c.reserved.reply, size*(1+max(copies, c.request.Memory.ResultCopies)))
}

// reserve brings one part of what is reserved up to total. The answer to a write cannot be
// had again, so it waits for room for as long as it would for the service.
func (c *call) reserve(ctx context.Context, part *int64, total int64) *failure {
	if total <= *part {
		return nil
	}
	hold, irreplaceable := c.request.Memory.Hold, c.sent && !c.compiled.Route.Repeatable()
	waited := hold.Waited()
	var err error
	if irreplaceable {
		err = hold.GrowPatiently(ctx, total-*part, c.timeout())
	} else {
		err = hold.Grow(ctx, total-*part)
	}
	if c.waited += hold.Waited() - waited; err == nil {
		*part = total
		return nil
	}
	reason := fmt.Sprintf("waiting for %d bytes of the memory budget failed (%v)", total-*part, err)
	if irreplaceable {
		return c.unsure(&failure{outcome: payloadlog.OutcomeFailed, reason: reason, Message: "The service answered, but the gateway had no room for its answer."})
	}
	f := throttled(reason, "The gateway is busy", throttle.MaxWait)
	if c.sent {
		f.Message = "The gateway is busy, and had no room for the service's answer."
	}
	if errors.Is(err, context.Canceled) {
		f.outcome = payloadlog.OutcomeCanceled
	}
	return f
}

// timeout is the target's, or the default for a function.
func (c *call) timeout() time.Duration {
	if route := c.compiled.Route; route.Target != nil {
		return route.Timeout()
	}
	return mapping.DefaultTimeout
}

// write stores the call's record. Payloads that are left waiting for the store still count.
func (c *call) write(record payloadlog.Record) {
	if !c.Audit.Write(record) || record.Request == nil {
		return
	}
	size := len(record.Request.Text)
	if record.Response != nil {
		size += len(record.Response.Text)
	}
	c.Audit.AfterStored(record.ExecutionID, c.request.Memory.Hold.Detach(RequestBytes+int64(size)).Release)
}

// keepOnly gives back all that the call has reserved, but for what its front goes on holding.
func (c *call) keepOnly(r *Result) {
	m := c.request.Memory
	size := int64(len(r.Text)+cap(r.Structured)+cap(r.Object)+len(r.Meta)) + sizeOf(r.Content)
	m.Hold.ShrinkTo(m.Hold.Size() - c.reserved.arguments - c.reserved.reply + m.Bytes + size*(1+m.ResultCopies))
}

func sizeOf(content []json.RawMessage) (size int64) {
	for _, block := range content {
		size += int64(len(block))
	}
	return size
}
