package telemetry

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/mcpgov/mcpgov/payloadlog"
)

// A Message is an MCP request or notification. Whoever makes one sees to it that
// Method and Version are from fixed sets.
type Message struct {
	Method string
	// Version is the protocol's, or "".
	Version string
	// ID is the request's, or "".
	ID string
	// TraceParent and TraceState are those of params._meta.
	TraceParent, TraceState string
	// Header is the HTTP request's, or nil.
	Header http.Header
}

// An Ending says how a message was answered. The zero value is a result.
type Ending struct {
	// Code is that of a JSON-RPC error.
	Code int
	// Status is the HTTP status of a refusal. It counts only without a Code.
	Status int
}

// An Operation is the handling of one message. A nil one does nothing.
type Operation struct {
	telemetry  *Telemetry
	span       trace.Span
	began      time.Time
	method, id string
	tenant     string
	toolFailed bool
	// shared are the attributes of both the span and the metric.
	shared []attribute.KeyValue
}

type operationKey struct{}

// Receive starts an operation, which the returned context carries.
func (t *Telemetry) Receive(ctx context.Context, m Message) (context.Context, *Operation) {
	if t == nil {
		return ctx, nil
	}
	o := &Operation{telemetry: t, began: time.Now(), method: m.Method, id: m.ID, shared: make([]attribute.KeyValue, 0, 8)}
	method := semconv.McpMethodNameKey.String(m.Method)
	o.shared = append(o.shared, method)
	if method == semconv.McpMethodNameToolsCall {
		o.shared = append(o.shared, semconv.GenAIOperationNameExecuteTool)
	}
	if m.Version != "" {
		o.shared = append(o.shared, semconv.McpProtocolVersion(m.Version))
	}

	options := []trace.SpanStartOption{trace.WithSpanKind(trace.SpanKindServer), trace.WithAttributes(o.shared...)}
	if parent := m.parent(); parent.IsValid() {
		if ambient := trace.SpanContextFromContext(ctx); ambient.IsValid() {
			options = append(options, trace.WithLinks(trace.Link{SpanContext: ambient}))
		}
		ctx = trace.ContextWithRemoteSpanContext(ctx, parent)
	}
	ctx, o.span = t.tracer.Start(ctx, m.Method, options...) //nolint:spancheck // End ends it.
	return context.WithValue(ctx, operationKey{}, o), o
}

// parent returns the span that the sender names, or an invalid one.
func (m Message) parent() trace.SpanContext {
	if m.TraceParent != "" {
		if parent := extract(propagation.MapCarrier{"traceparent": m.TraceParent, "tracestate": m.TraceState}); parent.IsValid() {
			return parent
		}
	}
	return extract(propagation.HeaderCarrier(m.Header))
}

func extract(carrier propagation.TextMapCarrier) trace.SpanContext {
	return trace.SpanContextFromContext(propagation.TraceContext{}.Extract(context.Background(), carrier))
}

// operation returns the one under way, or nil.
func (t *Telemetry) operation(ctx context.Context) *Operation {
	if t == nil {
		return nil
	}
	o, _ := ctx.Value(operationKey{}).(*Operation)
	return o
}

// Authenticated says who sent the message. Until then, nothing that the sender
// wrote is fit to report.
func (o *Operation) Authenticated(tenant, client string) {
	if o == nil {
		return
	}
	o.tenant = tenant
	o.shared = append(o.shared, tenantKey.String(tenant))
	o.span.SetAttributes(clientKey.String(client))
	if o.id != "" {
		o.span.SetAttributes(semconv.JSONRPCRequestID(o.id))
	}
}

// Called adds what a call's record says to the operation under way.
func (t *Telemetry) Called(ctx context.Context, r *payloadlog.Record) {
	o := t.operation(ctx)
	if o == nil {
		return
	}
	o.toolFailed = r.Outcome != payloadlog.OutcomeOK && r.Outcome != payloadlog.OutcomeInputRequired
	o.shared = append(o.shared, outcomeKey.String(string(r.Outcome)))
	o.span.SetAttributes(executionKey.String(r.ExecutionID))
	// A meta-tool has no ID. Any other name without one is the caller's invention.
	// A URI is never reported, since it may hold a caller's values.
	switch configured := r.ToolID != "" || !o.toolFailed; {
	case configured && o.method == "tools/call":
		o.concerns(semconv.GenAIToolName(r.Tool))
	case configured && o.method == getPrompt:
		o.concerns(semconv.GenAIPromptName(r.Tool))
	}
}

const getPrompt = "prompts/get"

// Prompted says which of the toolsets' own prompts the operation under way returns.
func (t *Telemetry) Prompted(ctx context.Context, name string) {
	if o := t.operation(ctx); o != nil && o.method == getPrompt {
		o.concerns(semconv.GenAIPromptName(name))
	}
}

func (o *Operation) concerns(name attribute.KeyValue) {
	o.shared = append(o.shared, name)
	o.span.SetName(o.method + " " + name.Value.AsString())
}

// End ends the span, and records the duration.
func (o *Operation) End(ctx context.Context, e Ending) {
	if o == nil {
		return
	}
	var failure string
	switch {
	case e.Code != 0:
		failure = strconv.Itoa(e.Code)
		o.shared = append(o.shared, semconv.RPCResponseStatusCode(failure))
	case e.Status >= http.StatusBadRequest:
		failure = strconv.Itoa(e.Status)
	case o.toolFailed:
		failure = "tool_error"
	}
	o.telemetry.operations.RecordSet(ctx, time.Since(o.began).Seconds(), finish(o.span, o.shared, failure))
}

// finish ends a span, and returns the attributes for its metric. failure is the
// error.type, or "".
func finish(span trace.Span, attributes []attribute.KeyValue, failure string) attribute.Set {
	if failure != "" {
		attributes = append(attributes, semconv.ErrorTypeKey.String(failure))
		span.SetStatus(codes.Error, "")
	}
	span.SetAttributes(attributes...)
	span.End()
	return attribute.NewSet(attributes...)
}
