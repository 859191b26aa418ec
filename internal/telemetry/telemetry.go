// Package telemetry reports a gateway's work through the OpenTelemetry API.
package telemetry

import (
	"context"
	"net/http"

	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/mcpgov/mcpgov/payloadlog"
)

// Telemetry makes spans and metrics. A nil one is off, and costs nothing.
type Telemetry struct{}

// New returns nil if both providers are nil.
func New(trace.TracerProvider, metric.MeterProvider) *Telemetry { return nil }

// Called adds what a call's record says to the operation under way.
func (*Telemetry) Called(context.Context, *payloadlog.Record) {}

// Sending starts the span of a downstream request.
func (*Telemetry) Sending(*http.Request, string, bool) (end func(status int, err error)) {
	return func(int, error) {}
}
