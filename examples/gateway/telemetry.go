package main

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel/attribute"
	otelprometheus "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/exporters/stdout/stdouttrace"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/mcpgov/mcpgov"
)

// telemetry is where the gateway's spans and metrics go.
type telemetry struct {
	tracers  *sdktrace.TracerProvider
	meters   *sdkmetric.MeterProvider
	registry *prometheus.Registry
	// wrongTokens counts by route.
	wrongTokens *prometheus.CounterVec
}

// newTelemetry writes spans to w if trace is set. Without it, no span is recorded,
// and a caller's trace context still goes on downstream.
func newTelemetry(trace bool, w io.Writer) (*telemetry, error) {
	service, err := resource.Merge(resource.NewSchemaless(attribute.String("service.name", "mcpgov")), resource.Environment())
	if err != nil {
		return nil, err
	}
	t := &telemetry{registry: prometheus.NewRegistry()}
	t.wrongTokens = prometheus.NewCounterVec(prometheus.CounterOpts{Name: "mcpgov_auth_failures_total", Help: "Requests that were refused for a wrong token."}, []string{"route"})
	t.registry.MustRegister(t.wrongTokens, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	reader, err := otelprometheus.New(otelprometheus.WithRegisterer(t.registry))
	if err != nil {
		return nil, err
	}
	t.meters = sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader), sdkmetric.WithResource(service))
	if trace {
		exporter, err := stdouttrace.New(stdouttrace.WithWriter(w)) // To send spans to a collector, replace this.
		if err != nil {
			return nil, err
		}
		t.tracers = sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(service))
	}
	return t, nil
}

// instrument gives a gateway the providers that there are.
func (t *telemetry) instrument(opts mcpgov.Options) mcpgov.Options {
	opts.MeterProvider = t.meters
	if t.tracers != nil {
		opts.TracerProvider = t.tracers
	}
	return opts
}

// guesses returns what deals with the wrong tokens at a route.
func (t *telemetry) guesses(route string, logger *slog.Logger) *guesses {
	return newGuesses(t.wrongTokens.WithLabelValues(route), logger.With("route", route))
}

// metrics serves Prometheus's format to the bearer of the token.
func (t *telemetry) metrics(required token, logger *slog.Logger) http.HandlerFunc {
	scrape, guesses := promhttp.HandlerFor(t.registry, promhttp.HandlerOpts{}), t.guesses("/metrics", logger)
	return func(w http.ResponseWriter, r *http.Request) {
		if presented, _ := bearer(r); !sameSecret(presented, required.secret) {
			if presented != "" {
				guesses.wrong(r)
			}
			w.Header().Set("WWW-Authenticate", `Bearer realm="metrics"`)
			http.Error(w, "send the value of "+tokenVariable(scraper)+" as a bearer token", http.StatusUnauthorized)
			return
		}
		scrape.ServeHTTP(w, r)
	}
}

// close writes the spans that are still waiting.
func (t *telemetry) close(ctx context.Context) error {
	err := t.meters.Shutdown(ctx)
	if t.tracers != nil {
		err = errors.Join(err, t.tracers.Shutdown(ctx))
	}
	return err
}
