package audit_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
)

const (
	metaParent   = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"
	headerParent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
)

// An observedFixture keeps its spans and metrics in memory.
type observedFixture struct {
	*fixture.Fixture
	traces  *sdktrace.TracerProvider
	spans   *tracetest.InMemoryExporter
	metrics *sdkmetric.ManualReader
}

func newObservedFixture(t *testing.T) observedFixture {
	o := observedFixture{spans: tracetest.NewInMemoryExporter(), metrics: sdkmetric.NewManualReader()}
	o.traces = sdktrace.NewTracerProvider(sdktrace.WithSyncer(o.spans))
	o.Fixture = fixture.NewWith(t, mcpgov.Options{TracerProvider: o.traces, MeterProvider: sdkmetric.NewMeterProvider(sdkmetric.WithReader(o.metrics))})
	return o
}

func (o observedFixture) lastSpan(kind trace.SpanKind) tracetest.SpanStub {
	o.T.Helper()
	spans := slices.DeleteFunc(o.spans.GetSpans(), func(s tracetest.SpanStub) bool { return s.SpanKind != kind })
	require.NotEmpty(o.T, spans)
	return spans[len(spans)-1]
}

// series returns a metric's count or sum for each set of attributes.
func (o observedFixture) series(name string) map[string]int64 {
	var collected metricdata.ResourceMetrics
	assert.NoError(o.T, o.metrics.Collect(o.T.Context(), &collected))
	series := map[string]int64{}
	for _, scope := range collected.ScopeMetrics {
		for _, m := range slices.DeleteFunc(scope.Metrics, func(m metricdata.Metrics) bool { return m.Name != name }) {
			switch data := m.Data.(type) {
			case metricdata.Histogram[float64]:
				for _, point := range data.DataPoints {
					series[point.Attributes.Encoded(attribute.DefaultEncoder())] = int64(point.Count) //nolint:gosec // A handful.
				}
			case metricdata.Sum[int64]:
				for _, point := range data.DataPoints {
					series[point.Attributes.Encoded(attribute.DefaultEncoder())] = point.Value
				}
			}
		}
	}
	return series
}

func attributesOf(span tracetest.SpanStub) map[string]string {
	all := map[string]string{}
	for _, a := range span.Attributes {
		all[string(a.Key)] = a.Value.String()
	}
	return all
}

func traceparent(c trace.SpanContext) string {
	return fmt.Sprintf("00-%s-%s-%s", c.TraceID(), c.SpanID(), c.TraceFlags())
}

func TestACallHasAServerSpanAndAClientSpanBelowIt(t *testing.T) {
	t.Parallel()
	o := newObservedFixture(t)
	o.CRM.Reply(http.StatusOK, `{}`)
	id := o.Speaking(fixture.Modern).Succeeds("support-list", `{"after":7}`).Provenance["executionId"]

	require.Len(t, o.spans.GetSpans(), 2)
	server, client := o.lastSpan(trace.SpanKindServer), o.lastSpan(trace.SpanKindClient)
	assert.Equal(t, []string{"tools/call support-list", "GET"}, []string{server.Name, client.Name})
	assert.Equal(t, map[string]string{
		"mcp.method.name": "tools/call", "mcp.protocol.version": fixture.Modern, "jsonrpc.request.id": "1",
		"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "support-list",
		"mcpgov.tenant": fixture.Tenant, "mcpgov.client": "helpdesk", "mcpgov.outcome": "ok", "mcpgov.execution.id": id,
	}, attributesOf(server))
	assert.Equal(t, map[string]string{
		"http.request.method": "GET", "http.response.status_code": "200", "mcpgov.tenant": fixture.Tenant, "mcpgov.target": "crm",
		"server.address": "127.0.0.1", "server.port": strings.TrimPrefix(o.CRM.URL, "http://127.0.0.1:"),
	}, attributesOf(client))
	assert.Equal(t, server.SpanContext, client.Parent)
	assert.Equal(t, traceparent(client.SpanContext), o.CRM.Last().Header.Get("Traceparent"))
	assert.Len(t, o.series("http.client.request.duration"), 1)
}

func TestEveryWayToCallIsReportedOnce(t *testing.T) {
	t.Parallel()
	o := newObservedFixture(t)
	o.Succeeds("support-list", `{}`)
	host := fixture.Attach(t, o.Gateway)
	host.Succeeds("support-list", `{}`)
	host.CallTool("ping", `{}`)
	_, err := o.Call(t.Context(), fixture.Helpdesk, mcpgov.Request{Tool: "support-list"})
	require.NoError(t, err)
	_, err = o.Call(t.Context(), access.Caller{Tenant: "invented"}, mcpgov.Request{Tool: "invented"})
	require.ErrorIs(t, err, mcpgov.ErrUnauthenticated)

	const call = "gen_ai.operation.name=execute_tool,gen_ai.tool.name=support-list,mcp.method.name=tools/call,"
	assert.Equal(t, map[string]int64{
		call + "mcp.protocol.version=2025-11-25,mcpgov.outcome=ok,mcpgov.tenant=acme":  2,
		call + "mcpgov.outcome=ok,mcpgov.tenant=acme":                                  1,
		"error.type=401,gen_ai.operation.name=execute_tool,mcp.method.name=tools/call": 1,
	}, o.series("mcp.server.operation.duration"))
	assert.Len(t, o.spans.GetSpans(), 4+3)
}

func TestTheParentIsFromMetaOrElseTheHeaderOrElseTheContext(t *testing.T) {
	t.Parallel()
	o := newObservedFixture(t)
	for _, c := range []fixture.Client{o.Client, fixture.Attach(t, o.Gateway)} {
		for meta, want := range map[string]string{`"` + metaParent + `"`: metaParent, `"malformed"`: headerParent, `7`: headerParent} {
			c.With("Traceparent", headerParent).With("Tracestate", "from="+headerParent).With("Baggage", "user=ann").
				Ask("tools/call", `"name":"support-list"`, `"_meta":{"traceparent":`+meta+`,"tracestate":"from=`+metaParent+`","baggage":"user=ann"}`)
			assert.Equal(t, want, traceparent(o.lastSpan(trace.SpanKindServer).Parent))
			assert.Equal(t, "from="+want, o.CRM.Last().Header.Get("Tracestate"))
			assert.Empty(t, o.CRM.Last().Header.Get("Baggage"))
		}
	}

	ctx, ambient := o.traces.Tracer("host").Start(t.Context(), "host")
	defer ambient.End()
	_, err := o.Call(ctx, fixture.Helpdesk, mcpgov.Request{Tool: "support-list"})
	require.NoError(t, err)
	assert.Equal(t, ambient.SpanContext(), o.lastSpan(trace.SpanKindServer).Parent)

	c := o.With("Traceparent", headerParent)
	c.URL = "/" + fixture.Tenant
	o.Handler(mcpgov.HandlerOptions{}).ServeHTTP(httptest.NewRecorder(), c.Request("ping").WithContext(ctx))
	ping := o.lastSpan(trace.SpanKindServer)
	assert.Equal(t, headerParent, traceparent(ping.Parent))
	require.Len(t, ping.Links, 1)
	assert.Equal(t, ambient.SpanContext(), ping.Links[0].SpanContext)
}

func TestTraceContextGoesDownstreamWithEitherProviderUnlessTheStrategyIsNone(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		opts mcpgov.Options
		want string
	}{
		"traces":  {mcpgov.Options{TracerProvider: sdktrace.NewTracerProvider()}, "^" + headerParent[:36]},
		"metrics": {mcpgov.Options{MeterProvider: sdkmetric.NewMeterProvider()}, "^" + headerParent + "$"},
		"neither": {mcpgov.Options{}, "^$"},
	} {
		f := fixture.NewWith(t, test.opts)
		c := f.With("Traceparent", headerParent).With("Tracestate", "a=b")
		c.Succeeds("support-list", `{}`)
		assert.Regexp(t, test.want, f.CRM.Last().Header.Get("Traceparent"), name)

		f.EditToolset(func(s *toolset.Toolset) { s.Correlation.Strategy = correlation.None })
		c.Succeeds("support-list", `{}`)
		assert.NotContains(t, fixture.Encoded(t, f.CRM.Last().Header), "Trace", name)
	}
}

func TestFailuresAreNamedAsTheConventionsSay(t *testing.T) {
	t.Parallel()
	o := newObservedFixture(t)
	o.EditToolset(func(s *toolset.Toolset) { s.Prompt = "Help." })
	ended := func(kind trace.SpanKind, name, errorType, outcome string) {
		t.Helper()
		span := o.lastSpan(kind)
		assert.Equal(t, []string{name, errorType, outcome}, []string{span.Name, attributesOf(span)["error.type"], attributesOf(span)["mcpgov.outcome"]})
		assert.Equal(t, errorType != "", span.Status.Code == codes.Error)
	}
	o.Ask("prompts/get", `"name":"support"`)
	ended(trace.SpanKindServer, "prompts/get support", "", "")
	o.Ask("prompts/get", `"name":"absent"`)
	ended(trace.SpanKindServer, "prompts/get", "-32602", "unknown-tool")
	o.Do(o.Raw(http.MethodPost, `{"jsonrpc":"2.0","method":"notifications/initialized"}`))
	ended(trace.SpanKindServer, "notifications/initialized", "", "")
	o.Ask("absent")
	ended(trace.SpanKindServer, "_OTHER", "-32601", "")
	o.CallTool("absent", `{}`)
	ended(trace.SpanKindServer, "tools/call", "-32602", "unknown-tool")
	o.Connect("wrong").Ask("tools/list")
	ended(trace.SpanKindServer, "tools/list", "401", "")
	o.Fails("support-list", `{"absent":1}`)
	ended(trace.SpanKindServer, "tools/call support-list", "tool_error", "invalid")

	o.CRM.Reply(http.StatusBadGateway, `{}`)
	o.Fails("support-list", `{}`)
	ended(trace.SpanKindServer, "tools/call support-list", "tool_error", "failed")
	ended(trace.SpanKindClient, "GET", "502", "")
	o.CRM.Handle(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	o.Fails("support-list", `{}`)
	ended(trace.SpanKindClient, "GET", "_OTHER", "")
}

func TestNothingThatACallerOrADownstreamWroteIsReported(t *testing.T) {
	t.Parallel()
	o := newObservedFixture(t)
	o.CapturePayloads()
	arguments := `{"cust_no":"canary"}`
	o.CRM.Reply(http.StatusOK, `{"name":"canary"}`)
	o.With("X-Correlation-Id", "canary").Succeeds("support-get", arguments)
	require.Contains(t, o.CRM.Last().URI, "canary")
	o.CRM.Reply(http.StatusBadRequest, `{"message":"canary"}`)
	o.Fails("support-get", arguments)
	o.CRM.Handle(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	o.Fails("support-get", arguments)

	stranger := o.Connect("canary")
	stranger.URL += "-canary"
	for _, c := range []fixture.Client{o.Client, o.Only("canary"), o.Speaking("canary"), stranger, fixture.Attach(t, o.Gateway).With("X-App", "canary")} {
		c.Ask("canary")
		c.CallTool("canary", arguments)
		c.Ask("prompts/get", `"name":"canary"`)
	}
	stranger.Do(stranger.Raw(http.MethodPost, `{"jsonrpc":"2.0","id":"canary","method":"ping"}`))

	var metrics metricdata.ResourceMetrics
	require.NoError(t, o.metrics.Collect(t.Context(), &metrics))
	for _, reported := range []string{fixture.Encoded(t, o.spans.GetSpans()), fixture.Encoded(t, metrics.ScopeMetrics)} {
		assert.Contains(t, reported, "support-get")
		assert.NotRegexp(t, "canary|"+o.Secret, reported)
	}
}

func TestOpenStreamsAndRefusalsAreCounted(t *testing.T) {
	t.Parallel()
	o := newObservedFixture(t)
	o.Listen()
	o.Speaking(fixture.Modern).Listen()
	assert.Equal(t, map[string]int64{"mcpgov.tenant=acme": 2}, o.series("mcpgov.server.open_streams"))
	assert.Equal(t, "subscriptions/listen", o.lastSpan(trace.SpanKindServer).Name, "the span does not last as long as the stream")

	o.With("Origin", "https://other.example").Ask("ping")
	o.Do(o.Raw(http.MethodPost, "{"))
	o.Revoke()
	o.Ask("ping")
	assert.Equal(t, map[string]int64{
		"http.response.status_code=400": 1, "http.response.status_code=401": 1, "http.response.status_code=403": 1,
	}, o.series("mcpgov.server.refusals"))
	assert.Eventually(t, func() bool { return o.series("mcpgov.server.open_streams")["mcpgov.tenant=acme"] == 0 }, fixture.Patience, time.Millisecond)
}
