package telemetry

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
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
	telemetry *Telemetry
	// span is nil if there is no tracer.
	span                  trace.Span
	began                 time.Time
	labels                operationLabels
	id, client, execution string
}

// operationLabels are the attributes of both the span and the metric. Those that are empty are left out.
type operationLabels struct {
	method, version, tenant, outcome, tool, prompt, code, failure string
}

func (l operationLabels) attributes() []attribute.KeyValue {
	all := given(
		semconv.McpMethodNameKey.String(l.method), semconv.McpProtocolVersion(l.version), tenantKey.String(l.tenant),
		outcomeKey.String(l.outcome), semconv.GenAIToolName(l.tool), semconv.GenAIPromptName(l.prompt),
		semconv.RPCResponseStatusCode(l.code), semconv.ErrorTypeKey.String(l.failure),
	)
	if l.method == callTool {
		all = append(all, semconv.GenAIOperationNameExecuteTool)
	}
	return all
}

const callTool, getPrompt = "tools/call", "prompts/get"

type operationKey struct{}

// Receive starts an operation, which the returned context carries.
func (t *Telemetry) Receive(ctx context.Context, m Message) (context.Context, *Operation) {
	if t == nil {
		return ctx, nil
	}
	o := &Operation{telemetry: t, began: time.Now(), id: m.ID, labels: operationLabels{method: m.Method, version: m.Version}}
	var links []trace.Link
	if parent := m.parent(); parent.IsValid() {
		if ambient := trace.SpanContextFromContext(ctx); ambient.IsValid() {
			links = []trace.Link{{SpanContext: ambient}}
		}
		ctx = trace.ContextWithRemoteSpanContext(ctx, parent)
	}
	if t.tracer != nil {
		ctx, o.span = t.tracer.Start(ctx, m.Method, //nolint:spancheck // End ends it.
			trace.WithSpanKind(trace.SpanKindServer), trace.WithAttributes(o.labels.attributes()...), trace.WithLinks(links...))
	}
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
	if o != nil {
		o.labels.tenant, o.client = tenant, client
	}
}

// Called adds what a call's record says to the operation under way.
func (t *Telemetry) Called(ctx context.Context, r *payloadlog.Record) {
	o := t.operation(ctx)
	if o == nil {
		return
	}
	o.labels.outcome, o.execution = string(r.Outcome), r.ExecutionID
	// A meta-tool has no ID. Any other name without one is the caller's invention.
	// A URI is never reported, since it may hold a caller's values.
	switch configured := r.ToolID != "" || !o.toolFailed(); {
	case configured && o.labels.method == callTool:
		o.labels.tool = r.Tool
	case configured && o.labels.method == getPrompt:
		o.labels.prompt = r.Tool
	}
}

func (o *Operation) toolFailed() bool {
	outcome := payloadlog.Outcome(o.labels.outcome)
	return outcome != "" && outcome != payloadlog.OutcomeOK && outcome != payloadlog.OutcomeInputRequired
}

// Prompted says which of the toolsets' own prompts the operation under way returns.
func (t *Telemetry) Prompted(ctx context.Context, name string) {
	if o := t.operation(ctx); o != nil && o.labels.method == getPrompt {
		o.labels.prompt = name
	}
}

// End ends the span, and records the duration.
func (o *Operation) End(ctx context.Context, e Ending) {
	if o == nil {
		return
	}
	l := o.labels
	switch {
	case e.Code != 0:
		l.code = strconv.Itoa(e.Code)
		l.failure = l.code
	case e.Status >= http.StatusBadRequest:
		l.failure = strconv.Itoa(e.Status)
	case o.toolFailed():
		l.failure = "tool_error"
	}
	if o.span != nil {
		if name := cmp.Or(l.tool, l.prompt); name != "" {
			o.span.SetName(l.method + " " + name)
		}
		if l.tenant != "" {
			o.span.SetAttributes(given(clientKey.String(o.client), semconv.JSONRPCRequestID(o.id), executionKey.String(o.execution))...)
		}
		endSpan(o.span, l.attributes(), l.failure)
	}
	t := o.telemetry
	t.operations.Inst().Record(ctx, time.Since(o.began).Seconds(), t.operationSets.Get(l, recordedUnder)...)
}

// given leaves out the attributes that are empty.
func given(attributes ...attribute.KeyValue) []attribute.KeyValue {
	return slices.DeleteFunc(attributes, func(a attribute.KeyValue) bool { return a.Value.AsString() == "" })
}

func recordedUnder[L interface{ attributes() []attribute.KeyValue }](labels L) []metric.RecordOption {
	return []metric.RecordOption{metric.WithAttributes(labels.attributes()...)}
}

// endSpan takes the error.type as failure, or "".
func endSpan(span trace.Span, attributes []attribute.KeyValue, failure string) {
	if failure != "" {
		span.SetStatus(codes.Error, "")
	}
	span.SetAttributes(attributes...)
	span.End()
}
