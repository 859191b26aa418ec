package telemetry

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"
)

// Sending starts the span of a request to a target, and if propagate is set,
// names that span in the request's headers. The URL's path and query hold
// arguments, and are not reported. end takes the response's status, or the error.
func (t *Telemetry) Sending(req *http.Request, target string, propagate bool) (end func(status int, err error)) {
	if t == nil {
		return func(int, error) {}
	}
	labels := requestLabels{method: req.Method, target: target, host: req.URL.Hostname(), port: port(req.URL)}
	if o := t.operation(req.Context()); o != nil {
		labels.tenant = o.labels.tenant
	}
	ctx, span := t.startRequest(req.Context(), labels)
	if propagate {
		propagation.TraceContext{}.Inject(ctx, propagation.HeaderCarrier(req.Header))
	}
	began := time.Now()
	return func(status int, err error) {
		l := labels
		l.status, l.failure = status, requestFailure(status, err)
		if span != nil {
			endSpan(span, l.attributes(), l.failure)
		}
		t.requests.Inst().Record(ctx, time.Since(began).Seconds(), t.requestSets.Get(l, recordedUnder)...)
	}
}

// startRequest returns no span if there is no tracer.
func (t *Telemetry) startRequest(ctx context.Context, l requestLabels) (context.Context, trace.Span) {
	if t.tracer == nil {
		return ctx, nil
	}
	return t.tracer.Start(ctx, l.method, trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(l.attributes()...)) //nolint:spancheck // The caller ends it.
}

// requestLabels are the attributes of both the span and the metric. Those that are zero are left out.
type requestLabels struct {
	method, target, host, tenant, failure string
	port, status                          int
}

func (l requestLabels) attributes() []attribute.KeyValue {
	all := append(given(
		semconv.HTTPRequestMethodKey.String(l.method), targetKey.String(l.target), semconv.ServerAddress(l.host),
		tenantKey.String(l.tenant), semconv.ErrorTypeKey.String(l.failure),
	), semconv.ServerPort(l.port))
	if l.status != 0 {
		all = append(all, semconv.HTTPResponseStatusCode(l.status))
	}
	return all
}

func port(u *url.URL) int {
	if port, err := strconv.Atoi(u.Port()); err == nil {
		return port
	}
	if u.Scheme == "https" {
		return 443
	}
	return 80
}

// requestFailure returns a request's error.type, or "". An error's text may quote the URL.
func requestFailure(status int, err error) string {
	netErr, isNet := errors.AsType[net.Error](err)
	switch {
	case errors.Is(err, context.Canceled):
		return "canceled"
	case isNet && netErr.Timeout():
		return "timeout"
	case err != nil:
		return semconv.ErrorTypeOther.Value.AsString()
	case status >= http.StatusBadRequest:
		return strconv.Itoa(status)
	default:
		return ""
	}
}
