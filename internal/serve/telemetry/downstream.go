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
	attributes := append(make([]attribute.KeyValue, 0, 7),
		semconv.HTTPRequestMethodKey.String(req.Method), targetKey.String(target),
		semconv.ServerAddress(req.URL.Hostname()), semconv.ServerPort(port(req.URL)))
	if o := t.operation(req.Context()); o != nil {
		attributes = append(attributes, tenantKey.String(o.tenant))
	}
	began := time.Now()
	ctx, span := t.tracer.Start(req.Context(), req.Method, trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(attributes...))
	if propagate {
		propagation.TraceContext{}.Inject(ctx, propagation.HeaderCarrier(req.Header))
	}
	return func(status int, err error) {
		all := attributes
		if status != 0 {
			all = append(all, semconv.HTTPResponseStatusCode(status))
		}
		t.requests.RecordSet(ctx, time.Since(began).Seconds(), finish(span, all, requestFailure(status, err)))
	}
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
