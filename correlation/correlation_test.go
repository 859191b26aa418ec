package correlation_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/registry/problem"
)

const primary, secondary = "X-Correlation-Id", "X-External-Correlation-Id"

func applied(p correlation.Policy, execution, caller string) http.Header {
	h := http.Header{}
	p.Apply(h, correlation.IDs{Execution: execution, Caller: caller})
	return h
}

func faultyPaths(t *testing.T, p correlation.Policy) (paths []string) {
	t.Helper()
	var problems problem.List
	require.ErrorAs(t, p.Validate(), &problems, "%+v", p)
	for _, found := range problems {
		paths = append(paths, found.Path)
	}
	return paths
}

func TestEachStrategySendsItsHeaders(t *testing.T) {
	cases := map[correlation.Strategy]struct {
		withCaller, without http.Header
		names               []string
	}{
		"":                    {http.Header{primary: {"E"}}, http.Header{primary: {"E"}}, []string{primary}},
		"executionId":         {http.Header{primary: {"E"}}, http.Header{primary: {"E"}}, []string{primary}},
		"callerOnly":          {http.Header{primary: {"C"}}, http.Header{}, []string{primary}},
		"callerOrExecutionId": {http.Header{primary: {"C"}}, http.Header{primary: {"E"}}, []string{primary}},
		"both":                {http.Header{primary: {"E"}, secondary: {"C"}}, http.Header{primary: {"E"}}, []string{primary, secondary}},
		"none":                {http.Header{}, http.Header{}, nil},
	}
	for _, strategy := range append(correlation.Strategies(), "") {
		p, want := correlation.Policy{Strategy: strategy}, cases[strategy]
		require.NoError(t, p.Validate())
		assert.Equal(t, want.withCaller, applied(p, "E", "C"), strategy)
		assert.Equal(t, want.without, applied(p, "E", ""), strategy)
		assert.Equal(t, want.names, p.Headers(), strategy)
	}
	assert.Len(t, correlation.Strategies(), 5)
}

func TestAnEmptyNameKeepsItsDefault(t *testing.T) {
	var p correlation.Policy
	require.NoError(t, json.Unmarshal([]byte(`{"strategy":"both","header":"X-Request-Id","secondaryHeader":""}`), &p))
	assert.Equal(t, correlation.Policy{Strategy: correlation.Both, Header: "X-Request-Id", SecondaryHeader: secondary}, p.Effective())
}

func TestInvalidAndReservedNamesAreRefusedAndNeverWritten(t *testing.T) {
	for _, name := range []string{
		"X Id", "X-Id:", " X-Id", "X-Id\r\nOther", "Idé", "Host", "authorization", "Content-Type", "content_length",
		"SOAPAction", "Cookie", "Transfer-Encoding", "X-API-Key", "Proxy-Authorization", "X-HTTP-Method-Override",
	} {
		assert.Equal(t, []string{"header"}, faultyPaths(t, correlation.Policy{Header: name}))
		assert.Equal(t, []string{"secondaryHeader"}, faultyPaths(t, correlation.Policy{SecondaryHeader: name}))

		h := http.Header{"Authorization": {"kept"}}
		correlation.Policy{Strategy: correlation.Both, Header: name, SecondaryHeader: name}.Apply(h, correlation.IDs{Execution: "E", Caller: "C"})
		assert.Equal(t, http.Header{"Authorization": {"kept"}}, h)
	}
}

func TestBothNeedsTwoDifferentEffectiveNames(t *testing.T) {
	clash := correlation.Policy{Strategy: correlation.Both, SecondaryHeader: "x-correlation-id"}
	assert.Equal(t, []string{"secondaryHeader"}, faultyPaths(t, clash))
	assert.Equal(t, http.Header{primary: {"E"}}, applied(clash, "E", "C"))
	assert.Equal(t, []string{"header"}, faultyPaths(t, correlation.Policy{Strategy: correlation.Both, Header: secondary}))
	assert.NoError(t, correlation.Policy{Header: secondary}.Validate())
}

func TestValidateListsEveryProblem(t *testing.T) {
	p := correlation.Policy{Strategy: "all", Header: "a b", SecondaryHeader: "Host"}
	assert.Equal(t, []string{"strategy", "header", "secondaryHeader"}, faultyPaths(t, p))
	assert.Empty(t, applied(correlation.Policy{Strategy: "all"}, "E", "C"))
}

func TestAnUnusableCallerIDCountsAsAbsent(t *testing.T) {
	longest := strings.Repeat("x", 256)
	assert.Equal(t, longest, correlation.CallerID(" "+longest+"\t"))
	for _, id := range []string{longest + "x", "a\r\nOther: b", "a\x00", "a\xff", "  "} {
		assert.Empty(t, correlation.CallerID(id))
		assert.Equal(t, http.Header{primary: {"E"}}, applied(correlation.Policy{Strategy: correlation.CallerOrExecutionID}, "E", id))
		assert.Empty(t, applied(correlation.Policy{}, id, ""))
	}
}

func TestTransportReplacesStaleHeadersWithoutChangingTheRequest(t *testing.T) {
	received := make(chan http.Header, 1)
	api := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { received <- r.Header }))
	defer api.Close()

	ctx := correlation.NewContext(t.Context(), correlation.IDs{Execution: "E"})
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, api.URL, nil)
	require.NoError(t, err)
	stale := http.Header{primary: {"old"}, secondary: {"old"}}
	req.Header = stale.Clone()

	resp, err := correlation.Transport{Policy: correlation.Policy{Strategy: correlation.Both}, Base: api.Client().Transport}.RoundTrip(req)
	require.NoError(t, err)
	require.NoError(t, resp.Body.Close())

	got := <-received
	assert.Equal(t, []string{"E"}, got[primary])
	assert.NotContains(t, got, secondary)
	assert.Equal(t, stale, req.Header)
	assert.Zero(t, correlation.FromContext(t.Context()))
}
