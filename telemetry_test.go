package mcpgov_test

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
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
)

const (
	metaParent   = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"
	headerParent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
)

// An observedFixture keeps its spans and metrics in memory.
type observedFixture struct {
	*fixture
	traces  *sdktrace.TracerProvider
	spans   *tracetest.InMemoryExporter
	metrics *sdkmetric.ManualReader
}

func newObservedFixture(t *testing.T) observedFixture {
	o := observedFixture{spans: tracetest.NewInMemoryExporter(), metrics: sdkmetric.NewManualReader()}
	o.traces = sdktrace.NewTracerProvider(sdktrace.WithSyncer(o.spans))
	o.fixture = newFixtureWith(t, mcpgov.Options{TracerProvider: o.traces, MeterProvider: sdkmetric.NewMeterProvider(sdkmetric.WithReader(o.metrics))})
	return o
}

func (o observedFixture) lastSpan(kind trace.SpanKind) tracetest.SpanStub {
	o.t.Helper()
	spans := slices.DeleteFunc(o.spans.GetSpans(), func(s tracetest.SpanStub) bool { return s.SpanKind != kind })
	require.NotEmpty(o.t, spans)
	return spans[len(spans)-1]
}

// series returns a metric's count or sum for each set of attributes.
func (o observedFixture) series(name string) map[string]int64 {
	var collected metricdata.ResourceMetrics
	assert.NoError(o.t, o.metrics.Collect(o.t.Context(), &collected))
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
	o := newObservedFixture(t)
	o.crm.reply(http.StatusOK, `{}`)
	id := o.speaking(modern).succeeds("support-list", `{"after":7}`).Provenance["executionId"]

	require.Len(t, o.spans.GetSpans(), 2)
	server, client := o.lastSpan(trace.SpanKindServer), o.lastSpan(trace.SpanKindClient)
	assert.Equal(t, []string{"tools/call support-list", "GET"}, []string{server.Name, client.Name})
	assert.Equal(t, map[string]string{
		"mcp.method.name": "tools/call", "mcp.protocol.version": modern, "jsonrpc.request.id": "1",
		"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "support-list",
		"mcpgov.tenant": tenant, "mcpgov.client": "helpdesk", "mcpgov.outcome": "ok", "mcpgov.execution.id": id,
	}, attributesOf(server))
	assert.Equal(t, map[string]string{
		"http.request.method": "GET", "http.response.status_code": "200", "mcpgov.tenant": tenant, "mcpgov.target": "crm",
		"server.address": "127.0.0.1", "server.port": strings.TrimPrefix(o.crm.URL, "http://127.0.0.1:"),
	}, attributesOf(client))
	assert.Equal(t, server.SpanContext, client.Parent)
	assert.Equal(t, traceparent(client.SpanContext), o.crm.last().header.Get("Traceparent"))
	assert.Len(t, o.series("http.client.request.duration"), 1)
}

func TestEveryWayToCallIsReportedOnce(t *testing.T) {
	o := newObservedFixture(t)
	o.succeeds("support-list", `{}`)
	host := attach(t, o.Gateway)
	host.succeeds("support-list", `{}`)
	host.call("ping", `{}`)
	_, err := o.Call(t.Context(), helpdesk, mcpgov.Request{Tool: "support-list"})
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
	o := newObservedFixture(t)
	for _, c := range []client{o.client, attach(t, o.Gateway)} {
		for meta, want := range map[string]string{`"` + metaParent + `"`: metaParent, `"malformed"`: headerParent, `7`: headerParent} {
			c.with("Traceparent", headerParent).with("Tracestate", "from="+headerParent).with("Baggage", "user=ann").
				ask("tools/call", `"name":"support-list"`, `"_meta":{"traceparent":`+meta+`,"tracestate":"from=`+metaParent+`","baggage":"user=ann"}`)
			assert.Equal(t, want, traceparent(o.lastSpan(trace.SpanKindServer).Parent))
			assert.Equal(t, "from="+want, o.crm.last().header.Get("Tracestate"))
			assert.Empty(t, o.crm.last().header.Get("Baggage"))
		}
	}

	ctx, ambient := o.traces.Tracer("host").Start(t.Context(), "host")
	defer ambient.End()
	_, err := o.Call(ctx, helpdesk, mcpgov.Request{Tool: "support-list"})
	require.NoError(t, err)
	assert.Equal(t, ambient.SpanContext(), o.lastSpan(trace.SpanKindServer).Parent)

	c := o.with("Traceparent", headerParent)
	c.url = "/" + tenant
	o.Handler(mcpgov.HandlerOptions{}).ServeHTTP(httptest.NewRecorder(), c.request("ping").WithContext(ctx))
	ping := o.lastSpan(trace.SpanKindServer)
	assert.Equal(t, headerParent, traceparent(ping.Parent))
	require.Len(t, ping.Links, 1)
	assert.Equal(t, ambient.SpanContext(), ping.Links[0].SpanContext)
}

func TestTraceContextGoesDownstreamWithEitherProviderUnlessTheStrategyIsNone(t *testing.T) {
	for name, test := range map[string]struct {
		opts mcpgov.Options
		want string
	}{
		"traces":  {mcpgov.Options{TracerProvider: sdktrace.NewTracerProvider()}, "^" + headerParent[:36]},
		"metrics": {mcpgov.Options{MeterProvider: sdkmetric.NewMeterProvider()}, "^" + headerParent + "$"},
		"neither": {mcpgov.Options{}, "^$"},
	} {
		f := newFixtureWith(t, test.opts)
		c := f.with("Traceparent", headerParent).with("Tracestate", "a=b")
		c.succeeds("support-list", `{}`)
		assert.Regexp(t, test.want, f.crm.last().header.Get("Traceparent"), name)

		f.editToolset(func(s *toolset.Toolset) { s.Correlation.Strategy = correlation.None })
		c.succeeds("support-list", `{}`)
		assert.NotContains(t, encoded(t, f.crm.last().header), "Trace", name)
	}
}

func TestFailuresAreNamedAsTheConventionsSay(t *testing.T) {
	o := newObservedFixture(t)
	o.editToolset(func(s *toolset.Toolset) { s.Prompt = "Help." })
	ended := func(kind trace.SpanKind, name, errorType, outcome string) {
		t.Helper()
		span := o.lastSpan(kind)
		assert.Equal(t, []string{name, errorType, outcome}, []string{span.Name, attributesOf(span)["error.type"], attributesOf(span)["mcpgov.outcome"]})
		assert.Equal(t, errorType != "", span.Status.Code == codes.Error)
	}
	o.ask("prompts/get", `"name":"support"`)
	ended(trace.SpanKindServer, "prompts/get support", "", "")
	o.ask("prompts/get", `"name":"absent"`)
	ended(trace.SpanKindServer, "prompts/get", "-32602", "")
	o.do(o.raw(http.MethodPost, `{"jsonrpc":"2.0","method":"notifications/initialized"}`))
	ended(trace.SpanKindServer, "notifications/initialized", "", "")
	o.ask("absent")
	ended(trace.SpanKindServer, "_OTHER", "-32601", "")
	o.call("absent", `{}`)
	ended(trace.SpanKindServer, "tools/call", "-32602", "unknown-tool")
	o.connect("wrong").ask("tools/list")
	ended(trace.SpanKindServer, "tools/list", "401", "")
	o.fails("support-list", `{"absent":1}`)
	ended(trace.SpanKindServer, "tools/call support-list", "tool_error", "invalid")

	o.crm.reply(http.StatusBadGateway, `{}`)
	o.fails("support-list", `{}`)
	ended(trace.SpanKindServer, "tools/call support-list", "tool_error", "failed")
	ended(trace.SpanKindClient, "GET", "502", "")
	o.crm.handle(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	o.fails("support-list", `{}`)
	ended(trace.SpanKindClient, "GET", "_OTHER", "")
}

func TestNothingThatACallerOrADownstreamWroteIsReported(t *testing.T) {
	o := newObservedFixture(t)
	o.capturePayloads()
	arguments := `{"cust_no":"canary"}`
	o.crm.reply(http.StatusOK, `{"name":"canary"}`)
	o.with("X-Correlation-Id", "canary").succeeds("support-get", arguments)
	require.Contains(t, o.crm.last().uri, "canary")
	o.crm.reply(http.StatusBadRequest, `{"message":"canary"}`)
	o.fails("support-get", arguments)
	o.crm.handle(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	o.fails("support-get", arguments)

	stranger := o.connect("canary")
	stranger.url += "-canary"
	for _, c := range []client{o.client, o.only("canary"), o.speaking("canary"), stranger, attach(t, o.Gateway).with("X-App", "canary")} {
		c.ask("canary")
		c.call("canary", arguments)
		c.ask("prompts/get", `"name":"canary"`)
	}
	stranger.do(stranger.raw(http.MethodPost, `{"jsonrpc":"2.0","id":"canary","method":"ping"}`))

	var metrics metricdata.ResourceMetrics
	require.NoError(t, o.metrics.Collect(t.Context(), &metrics))
	for _, reported := range []string{encoded(t, o.spans.GetSpans()), encoded(t, metrics.ScopeMetrics)} {
		assert.Contains(t, reported, "support-get")
		assert.NotRegexp(t, "canary|"+o.secret, reported)
	}
}

func TestOpenStreamsAndRefusalsAreCounted(t *testing.T) {
	o := newObservedFixture(t)
	o.listen()
	o.speaking(modern).listen()
	assert.Equal(t, map[string]int64{"mcpgov.tenant=acme": 2}, o.series("mcpgov.server.open_streams"))
	assert.Equal(t, "subscriptions/listen", o.lastSpan(trace.SpanKindServer).Name, "the span does not last as long as the stream")

	o.with("Origin", "https://other.example").ask("ping")
	o.do(o.raw(http.MethodPost, "{"))
	o.revoke()
	o.ask("ping")
	assert.Equal(t, map[string]int64{
		"http.response.status_code=400": 1, "http.response.status_code=401": 1, "http.response.status_code=403": 1,
	}, o.series("mcpgov.server.refusals"))
	assert.Eventually(t, func() bool { return o.series("mcpgov.server.open_streams")["mcpgov.tenant=acme"] == 0 }, patience, time.Millisecond)
}
