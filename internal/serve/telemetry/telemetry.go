// Package telemetry reports a gateway's work through the OpenTelemetry API,
// under the semantic conventions for MCP and HTTP.
//
// An attribute's value comes from the configuration or from a fixed set. Nothing
// here is given arguments or results, and no error's text is reported.
package telemetry

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	metricnoop "go.opentelemetry.io/otel/metric/noop"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/semconv/v1.41.0/httpconv"
	"go.opentelemetry.io/otel/semconv/v1.41.0/mcpconv"
	"go.opentelemetry.io/otel/trace"

	"github.com/mcpgov/mcpgov/internal/serve/memo"
)

const scope = "github.com/mcpgov/mcpgov"

// The attributes that the conventions have no name for.
const (
	tenantKey    = attribute.Key("mcpgov.tenant")
	clientKey    = attribute.Key("mcpgov.client")
	targetKey    = attribute.Key("mcpgov.target")
	outcomeKey   = attribute.Key("mcpgov.outcome")
	executionKey = attribute.Key("mcpgov.execution.id")
)

// Telemetry makes spans and metrics. A nil one is off, and allocates nothing.
type Telemetry struct {
	// tracer is nil if no spans are made. A caller's trace context is passed on all the same.
	tracer     trace.Tracer
	operations mcpconv.ServerOperationDuration
	requests   httpconv.ClientRequestDuration
	refusals   metric.Int64Counter
	streams    metric.Int64UpDownCounter
	noTurn     metric.Int64Counter
	meter      metric.Meter
	// To make a set of attributes costs more than to record a measurement under it.
	operationSets memo.Table[operationLabels, []metric.RecordOption]
	requestSets   memo.Table[requestLabels, []metric.RecordOption]
}

// New returns nil if both providers are nil.
func New(traces trace.TracerProvider, metrics metric.MeterProvider) *Telemetry {
	switch {
	case traces == nil && metrics == nil:
		return nil
	case metrics == nil:
		metrics = metricnoop.NewMeterProvider()
	}
	t := &Telemetry{}
	if traces != nil {
		t.tracer = traces.Tracer(scope, trace.WithSchemaURL(semconv.SchemaURL))
	}
	meter := metrics.Meter(scope, metric.WithSchemaURL(semconv.SchemaURL))
	// An instrument that comes with an error is still safe to use, and no reason not to serve.
	t.operations, _ = mcpconv.NewServerOperationDuration(meter,
		metric.WithExplicitBucketBoundaries(0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300))
	t.requests, _ = httpconv.NewClientRequestDuration(meter,
		metric.WithExplicitBucketBoundaries(0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10))
	t.refusals, _ = meter.Int64Counter("mcpgov.server.refusals", metric.WithUnit("{request}"),
		metric.WithDescription("Requests that the MCP endpoint answered with an HTTP error."))
	t.streams, _ = meter.Int64UpDownCounter("mcpgov.server.open_streams", metric.WithUnit("{stream}"),
		metric.WithDescription("Streams of notifications that are open."))
	t.noTurn, _ = meter.Int64Counter("mcpgov.target.refusals", metric.WithUnit("{call}"),
		metric.WithDescription("Calls that got no turn at their target."))
	t.meter = meter
	return t
}

// Refused counts a request that the endpoint answered with an HTTP error.
func (t *Telemetry) Refused(ctx context.Context, status int) {
	if t != nil {
		t.refusals.Add(ctx, 1, metric.WithAttributes(semconv.HTTPResponseStatusCode(status)))
	}
}

// AddStreams counts streams of an authenticated caller as they open, or with a negative n, close.
func (t *Telemetry) AddStreams(ctx context.Context, tenant string, n int64) {
	if t != nil {
		t.streams.Add(ctx, n, metric.WithAttributes(tenantKey.String(tenant)))
	}
}

// NoTurn counts a call for which its target had no room.
func (t *Telemetry) NoTurn(ctx context.Context, tenant, target string) {
	if t != nil {
		t.noTurn.Add(ctx, 1, metric.WithAttributes(tenantKey.String(tenant), targetKey.String(target)))
	}
}

// ObserveMemory reports the use of the memory budget, until stop is called.
func (t *Telemetry) ObserveMemory(usage func() (bytes, refused int64)) (stop func()) {
	if t == nil {
		return func() {}
	}
	held, _ := t.meter.Int64ObservableUpDownCounter("mcpgov.memory.usage", metric.WithUnit("By"),
		metric.WithDescription("The part of the memory budget that requests hold."))
	refusals, _ := t.meter.Int64ObservableCounter("mcpgov.memory.refusals", metric.WithUnit("{request}"),
		metric.WithDescription("Requests for which the memory budget had no room."))
	registration, err := t.meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		bytes, refused := usage()
		o.ObserveInt64(held, bytes)
		o.ObserveInt64(refusals, refused)
		return nil
	}, held, refusals)
	if err != nil {
		return func() {}
	}
	return func() { _ = registration.Unregister() } // Nothing could be done about a failure.
}
