package mcpgov

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/mcpgov/mcpgov/internal/front"
	"github.com/mcpgov/mcpgov/internal/serve"
	"github.com/mcpgov/mcpgov/internal/serve/auditqueue"
	"github.com/mcpgov/mcpgov/internal/serve/catalog"
	"github.com/mcpgov/mcpgov/internal/serve/telemetry"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

var (
	// ErrUnauthenticated means that the key, the client or the tenant is unknown,
	// or no longer works. Which of them is not told.
	ErrUnauthenticated = access.ErrUnauthenticated
	// ErrUnknownTool means that the tool does not exist, or that the caller may
	// not use it. Only the audit record tells which.
	ErrUnknownTool = errUnknownTool
	// ErrUnavailable means that the store did not answer, that audit records
	// cannot be kept, that there is no memory for a list, or that the gateway is
	// closed. Nothing was sent.
	ErrUnavailable = errUnavailable
	// ErrAuditFailing comes with [ErrUnavailable] from the moment that an audit record
	// cannot be stored, until one is.
	ErrAuditFailing = errAuditFailing
)

// These keep internal packages out of the documentation.
var errUnknownTool, errUnavailable, errAuditFailing = serve.ErrUnknownTool, serve.ErrUnavailable, auditqueue.ErrFailing

// A Tool is an entry of a caller's list.
type Tool struct {
	Name        string
	Title       string
	Description string
	// InputSchema has as much detail as the tool's discovery mode allows.
	InputSchema json.RawMessage
	// OutputSchema is nil unless the tool's publisher opts in.
	OutputSchema json.RawMessage
	Hints        mapping.Hints
	// Meta is the _meta that an MCP server lists it with, or nil. A tool whose "ui.visibility"
	// there lacks "model" is for an MCP App alone.
	Meta json.RawMessage
}

// A Request is a call of a tool, or a request for a prompt or a resource.
type Request struct {
	// Toolset, if set, confines the call to that toolset or exposure.
	Toolset string
	// Tool is the name of the tool or the prompt, or the URI of the resource.
	Tool string
	// Kind is [mapping.Prompt] or [mapping.Resource], or empty for a tool.
	Kind mapping.Kind
	// Arguments are a JSON object. Nil is an empty one.
	Arguments json.RawMessage
	// CorrelationID is the caller's own ID for the call.
	CorrelationID string

	// OnProgress and OnLog, if set, get the call's progress and its log messages of every level, as
	// they happen. They are called one at a time, and not after Call has returned. Total may be zero.
	OnProgress func(done, total float64, message string)
	OnLog      func(level, logger string, data json.RawMessage)
	// Answer, if set, is given MCP's requests for elicitation, sampling and roots, and returns their
	// results. An error refuses one. It may be called from several goroutines, and must return when ctx ends.
	Answer func(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error)
	// Capabilities are MCP's client capabilities, and say what Answer can be asked. The default is forms alone.
	Capabilities json.RawMessage
}

// A Result is the answer to a call. One that was rejected, quarantined or failed
// downstream has a result too, which explains that to a model.
type Result struct {
	// ExecutionID finds the call's audit record.
	ExecutionID string
	Outcome     payloadlog.Outcome
	// ApprovalID is that of the request which a pending call waits for, or which denies the call.
	ApprovalID string
	// Structured is {"results": …, "provenance": {…}} for a success, with any "headers".
	// It is nil if that is or includes an image or another file, which Content holds. For a failure it
	// is {"error": {…}}, or nil if the tool is listed with an output schema.
	Structured json.RawMessage
	// Text is what a model reads: Structured for a success, a file's headers and provenance,
	// or an explanation. It is empty where an upstream MCP server's own content passes through.
	Text string
	// Content holds any further MCP content blocks, such as an image. For a prompt it holds
	// MCP's messages, and for a resource its contents; a success then has nothing else.
	Content []json.RawMessage
	// Meta is the _meta of an MCP server's tool result, or nil.
	Meta json.RawMessage
}

// IsError reports whether the call did not succeed.
func (r *Result) IsError() bool { return r.Outcome != payloadlog.OutcomeOK }

// Authenticate returns the caller that an API key stands for.
func (g *Gateway) Authenticate(ctx context.Context, tenant, key string) (access.Caller, error) {
	session, err := g.openWithKey(ctx, tenant, key, "")
	if err != nil {
		return access.Caller{}, err
	}
	return session.View.Caller.Clone(), nil
}

// List returns the tools that the caller may use: those of one toolset or
// exposure, or of all if toolset is "".
func (g *Gateway) List(ctx context.Context, caller access.Caller, toolset string) ([]Tool, error) {
	session, err := g.open(ctx, caller, toolset)
	if err != nil {
		return nil, err
	}
	listed, hold := session.Tools(), session.NewHold()
	defer hold.Release()
	if err := hold.Grow(ctx, serve.ListBytes(listed)); err != nil {
		return nil, fmt.Errorf("%w: it is busy, so try again in a moment: %w", ErrUnavailable, err)
	}
	return toolsOf(listed)
}

func toolsOf(listed []serve.ListedTool) (_ []Tool, err error) {
	tools := make([]Tool, len(listed))
	for i, t := range listed {
		if tools[i], err = toolOf(t); err != nil {
			return nil, err
		}
	}
	return tools, nil
}

// toolOf decodes an entry of tools/list.
func toolOf(listed serve.ListedTool) (Tool, error) {
	var e catalog.Entry
	if err := json.Unmarshal(listed.JSON, &e); err != nil {
		return Tool{}, fmt.Errorf("mcpgov: the entry of tool %q: %w", listed.Name, err)
	}
	return Tool{e.Name, e.Title, e.Description, e.InputSchema, e.OutputSchema, mapping.Hints(e.Annotations.Annotations), e.Meta}, nil
}

// Prompt returns the caller's system prompt: for one toolset, or for all of its
// toolsets if toolset is "".
func (g *Gateway) Prompt(ctx context.Context, caller access.Caller, toolset string) (string, error) {
	session, err := g.open(ctx, caller, toolset)
	if err != nil {
		return "", err
	}
	return session.Instructions(), nil
}

// Call calls a tool, gets a prompt or reads a resource, and returns once its audit record is stored. The error is
// [ErrUnauthenticated], [ErrUnknownTool] or [ErrUnavailable]; all else is a [Result].
func (g *Gateway) Call(ctx context.Context, caller access.Caller, r Request) (_ *Result, err error) {
	ctx, operation := g.telemetry.Receive(ctx, telemetry.Message{Method: cmp.Or(string(methodOf(r.Kind)), "tools/call")})
	defer func() { operation.End(ctx, front.Ending(err)) }()
	session, err := g.open(ctx, caller, r.Toolset)
	if err != nil {
		return nil, err
	}
	operation.Authenticated(session.View.Caller.Tenant, session.View.Caller.Client)
	memory := serve.Memory{Hold: session.NewHold(), Bytes: serve.RequestBytes, ResultCopies: 1} // The copy is Text.
	defer memory.Hold.Release()
	request := serve.Request{Method: methodOf(r.Kind), Tool: r.Tool, Arguments: r.Arguments, CorrelationID: r.CorrelationID, Memory: memory}
	request.Client, request.Notify, request.Ask = r.client(), r.notifier(), r.asker()
	a, err := session.Call(ctx, request)
	if err != nil {
		return nil, err
	}
	return &Result{
		ExecutionID: a.ExecutionID, Outcome: a.Outcome, ApprovalID: a.ApprovalID,
		Structured: a.Structured, Text: a.TextString(), Content: append(a.Content, a.Parts()...), Meta: a.Meta,
	}, nil
}

func (g *Gateway) open(ctx context.Context, caller access.Caller, toolset string) (serve.Session, error) {
	return g.session(ctx, caller.Tenant, toolset, func(*catalog.Snapshot) access.Caller { return caller })
}

func (g *Gateway) openWithKey(ctx context.Context, tenant, key, toolset string) (serve.Session, error) {
	if key == "" {
		return serve.Session{}, ErrUnauthenticated
	}
	return g.session(ctx, tenant, toolset, func(s *catalog.Snapshot) access.Caller { return s.Identify(key) })
}

// session confirms the tenant's configuration with the store, and opens the
// caller's view of it.
func (g *Gateway) session(ctx context.Context, tenant, toolset string, caller func(*catalog.Snapshot) access.Caller) (serve.Session, error) {
	snapshot, err := g.catalog.Snapshot(ctx, tenant)
	if err != nil {
		return serve.Session{}, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	view := snapshot.View(caller(snapshot), toolset)
	if view == nil {
		return serve.Session{}, ErrUnauthenticated
	}
	return serve.Session{Pipeline: g.pipeline, View: view}, nil
}
