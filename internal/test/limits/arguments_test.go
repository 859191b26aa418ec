package limits_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/access/celrule"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl"
)

// An endpoint says how the tool "support-take" takes its one argument, v.
type endpoint struct {
	schema string
	// in is "query", "soap", or the media type of a body. The default is JSON.
	in        string
	rules     mapping.Rules
	condition string
	relayed   bool
}

const takeWSDL = `<definitions xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:soap="http://schemas.xmlsoap.org/wsdl/soap/"
	xmlns:x="http://www.w3.org/2001/XMLSchema" xmlns:t="urn:t" targetNamespace="urn:t">
<types><x:schema targetNamespace="urn:t"><x:element name="take"><x:complexType><x:sequence>%s</x:sequence></x:complexType></x:element></x:schema></types>
<message name="in"><part name="p" element="t:take"/></message>
<portType name="P"><operation name="take"><input message="t:in"/></operation></portType>
<binding name="B" type="t:P"><soap:binding transport="http://schemas.xmlsoap.org/soap/http"/>
<operation name="take"><soap:operation soapAction=""/><input><soap:body use="literal"/></input></operation></binding></definitions>`

func (e endpoint) describe() (*mapping.API, error) {
	const document = `{"openapi":"3.1.0","info":{"title":"T","version":"1"},"paths":{"/take":{%s,"operationId":"take","responses":{"204":{"description":"."}}}}}}`
	operation := `"post":{"requestBody":{"content":{"` + cmp.Or(e.in, "application/json") + `":{"schema":{"properties":{"v":` + e.schema + `},"additionalProperties":true}}}}`
	switch e.in {
	case "soap":
		return wsdl.Import(fmt.Appendf(nil, takeWSDL, e.schema))
	case "query":
		operation = `"get":{"parameters":[{"name":"v","in":"query","schema":` + e.schema + `}]`
	}
	return openapi.Import(fmt.Appendf(nil, document, operation))
}

// publish returns a gateway whose target keeps nothing of a request but the size of its body.
func (e endpoint) publish(t *testing.T) (f *fixture.Fixture, sent *int64) {
	sent = new(int64)
	f = fixture.NewWith(t, mcpgov.Options{Conditions: celrule.New(), Transport: fixture.RoundTripper(func(r *http.Request) (*http.Response, error) {
		*sent, _ = io.Copy(io.Discard, r.Body)
		assert.Equal(t, r.ContentLength, *sent)
		return &http.Response{StatusCode: http.StatusAccepted, Body: http.NoBody, Request: r}, nil
	})})
	api, err := e.describe()
	require.NoError(t, err)
	fixture.Put(t, f.Config.Mappings(), mapping.Mapping{Name: "taker", API: api, Endpoints: map[string]mapping.Rules{"take": e.rules}})
	f.EditToolset(func(s *toolset.Toolset) {
		if s.Mappings[0].Mapping, s.Mappings[0].Include = "taker", []string{"take"}; e.relayed {
			s.Discovery = discovery.Search
		}
	})
	if e.condition != "" {
		fixture.Put(t, f.Config.Policies(), access.Policy{Name: "p", When: e.condition})
		f.Override("take", toolset.Override{Policy: new("p")})
	}
	return f, sent
}

func (e endpoint) request(arguments string) mcpgov.Request {
	if e.relayed {
		return fixture.Trial(discovery.CallTool, `{"name":"support-take","arguments":`+arguments+`}`)
	}
	return fixture.Trial("support-take", arguments)
}

const argumentSize = 1 << 20

// entries repeats an entry, with a number for any # in it, until there are argumentSize bytes.
func entries(entry string) string {
	var out strings.Builder
	for i := 0; out.Len() < argumentSize; i++ {
		out.WriteString(strings.ReplaceAll(entry, "#", fmt.Sprint(i)) + ",")
	}
	return strings.TrimSuffix(out.String(), ",")
}

func list(entry string) string { return `{"v":[` + entries(entry) + `]}` }

func text(char string) string { return `{"v":"` + strings.Repeat(char, argumentSize) + `"}` }

func TestLargeArgumentsTakeUnderTenTimesTheirSize(t *testing.T) {
	const (
		item    = `{"type":"object","properties":{"a":{"type":"integer"}}}`
		records = `{"type":"array","items":` + item + `}`
		form    = "application/x-www-form-urlencoded"
		email   = `"pattern":"[a-z]{1,64}@[a-z]{1,255}"`
	)
	objects, zeros, wide := list(`{"a":1}`), list("0"), `{"v":{`+entries(`"k#":1`)+`}}`
	for name, c := range map[string]struct {
		endpoint
		// refusal is a part of the answer, or empty if the call is sent.
		arguments, refusal string
	}{
		"objects":           {endpoint{schema: records}, objects, ""},
		"free objects":      {endpoint{schema: `{}`}, objects, ""},
		"zeros":             {endpoint{schema: `{"items":{"minimum":0,"multipleOf":0.5}}`}, zeros, ""},
		"fractions":         {endpoint{schema: `{"items":{"maximum":1.5,"multipleOf":0.01}}`}, list("15e-1"), ""},
		"lists":             {endpoint{schema: `{"items":{"type":"array"}}`}, list("[]"), ""},
		"deep lists":        {endpoint{schema: `{}`}, list(nestedArrays(60)), ""},
		"many keys":         {endpoint{schema: `{"propertyNames":{"pattern":"^k"},"patternProperties":{"\\d$":{"const":1}}}`}, wide, ""},
		"many arguments":    {endpoint{schema: `{}`}, `{` + entries(`"k#":1`) + `}`, ""},
		"anyOf":             {endpoint{schema: `{"items":{"anyOf":[{"required":["b"]},` + item + `]}}`}, objects, ""},
		"oneOf":             {endpoint{schema: `{"items":{"oneOf":[{"properties":{"b":{}}},` + item + `]}}`}, objects, ""},
		"enum":              {endpoint{schema: `{"items":{"enum":[2,{"a":1.0}]}}`}, objects, ""},
		"uniqueItems":       {endpoint{schema: `{"uniqueItems":true}`}, list(`[#]`), ""},
		"base64":            {endpoint{schema: `{"pattern":"^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$"}`}, text("a"), ""},
		"call_tool":         {endpoint{schema: records, relayed: true}, objects, ""},
		"renamed":           {endpoint{schema: records, rules: mapping.Rules{Request: map[string]mapping.Field{"v[].a": {As: "b"}}}}, list(`{"b":1}`), ""},
		"longer names":      {endpoint{schema: `{"items":{"properties":{"amount":{}}}}`, rules: mapping.Rules{Request: map[string]mapping.Field{"v[].amount": {As: "a"}}}}, objects, ""},
		"condition":         {endpoint{schema: records, condition: "args.v.size() > 1 && args.v[7].a == 1"}, objects, ""},
		"condition on keys": {endpoint{schema: `{}`, condition: "args.v.k7 == 1"}, wide, ""},
		"condition on all":  {endpoint{schema: `{}`, condition: "args.v.all(n, n < 1)"}, list("0.12345"), "A policy"},
		"form":              {endpoint{schema: `{"type":"array"}`, in: form}, zeros, ""},
		"escaped form":      {endpoint{schema: `{"type":"string"}`, in: form}, text("%"), ""},
		"multipart":         {endpoint{schema: `{"type":"array"}`, in: "multipart/form-data"}, list(`"#, and some more text"`), ""},
		"SOAP numbers":      {endpoint{schema: `<x:element name="v" type="x:int" maxOccurs="unbounded"/>`, in: "soap"}, zeros, ""},
		"SOAP objects": {endpoint{in: "soap", schema: `<x:element name="v" maxOccurs="unbounded"><x:complexType><x:sequence>
			<x:element name="a" type="x:int"/></x:sequence></x:complexType></x:element>`}, objects, ""},
		"SOAP without types": {endpoint{schema: `<x:element name="v" type="x:anyType"/>`, in: "soap"}, wide, ""},

		"many faults":       {endpoint{schema: records}, zeros, "v[24]: must be an object\n- and at least 975 further faults not listed"},
		"unknown names":     {endpoint{schema: item}, wide, "v.k0: is not an accepted name; use a"},
		"faults in a union": {endpoint{schema: `{"items":{"anyOf":[{"required":["b"]},{"required":["c"]}]}}`}, objects, "v[0]: fits none of its forms"},
		"a last fault":      {endpoint{schema: records}, `{"v":[` + entries(`{"a":1}`) + `,0]}`, "v[131072]: must be an object"},
		"repeats":           {endpoint{schema: `{"uniqueItems":true}`}, zeros, "items 0 and 1 are equal"},
		"many nulls":        {endpoint{schema: `{}`, in: "query"}, `{` + entries(`"k#":null`) + `}`, "is not an accepted name"},
		"a long query":      {endpoint{schema: `{"type":"array"}`, in: "query"}, zeros, "v: would make the request too large"},
		"too long a text":   {endpoint{schema: `{"maxLength":320,` + email + `}`}, text("a"), "v: must have at most 320 characters\nExec"},
		"a costly pattern":  {endpoint{schema: `{` + email + `}`}, text("a"), "v: takes too long to check"},
	} {
		t.Run(name, func(t *testing.T) {
			f, sent := c.publish(t)
			_, err := f.Call(t.Context(), fixture.Helpdesk, c.request(`{"v":0}`)) // The first call compiles the tool.
			require.NoError(t, err)
			request, before := c.request(c.arguments), memoryStats()
			result, err := f.Call(t.Context(), fixture.Helpdesk, request)
			var after runtime.MemStats
			runtime.ReadMemStats(&after)
			require.NoError(t, err)
			times := float64(after.TotalAlloc-before.TotalAlloc) / float64(len(c.arguments))
			t.Logf("%.1f times", times)
			assert.Less(t, times, 10.0)
			if assert.Equal(t, c.refusal != "", result.IsError(), result.Text) && !result.IsError() {
				assert.Greater(t, *sent, int64(argumentSize/2))
			}
			assert.Contains(t, result.Text, c.refusal)
		})
	}
}

func TestARequestThatWouldGrowWithoutEndIsRefused(t *testing.T) {
	t.Parallel()
	long := `"` + strings.Repeat("n", 10_000) + `"`
	for arguments, e := range map[string]endpoint{
		`{` + long + `:[` + strings.Repeat("0,", 10_000) + `0]}`: {schema: `{}`, in: "application/x-www-form-urlencoded"},
		`{"v":[` + strings.Repeat("{},", 10_000) + `{}]}`: {
			schema: `{"items":{"properties":{"a":{}}}}`, rules: mapping.Rules{Request: map[string]mapping.Field{"v[].a": {Fixed: []byte(long)}}},
		},
	} {
		f, sent := e.publish(t)
		result, err := f.Call(t.Context(), fixture.Helpdesk, e.request(arguments))
		require.NoError(t, err)
		assert.Contains(t, result.Text, "would make the request too large")
		assert.Zero(t, *sent)
	}
}

// A leaving is the context of a caller who goes when it has been asked about a few times.
type leaving struct {
	context.Context
	cancel func()
	asked  atomic.Int64
}

const askedBeforeLeaving = 20

func newLeaving(t *testing.T) *leaving {
	ctx, cancel := context.WithCancel(t.Context())
	return &leaving{Context: ctx, cancel: cancel}
}

func (l *leaving) Err() error {
	if l.asked.Add(1) == askedBeforeLeaving {
		l.cancel()
	}
	return l.Context.Err()
}

func TestValidationStopsWhenItsCallerGoesAndTheCallIsRecordedAsCancelled(t *testing.T) {
	t.Parallel()
	wide := `{"v":{` + entries(`"k#":1`) + `}}`
	for schema, arguments := range map[string]string{
		`{"pattern":"[a-z]{1,64}@"}`:           text("a"),
		`{"items":{"pattern":"^a+$"}}`:         list(`"aaaaaaaa"`),
		`{"items":{"pattern":"^(?=a)"}}`:       list(`"aaaaaaaa"`),
		`{"propertyNames":{"pattern":"^k"}}`:   wide,
		`{"patternProperties":{"^k":{}}}`:      wide,
		`{"items":{"uniqueItems":true}}`:       list(`[1,2,3]`),
		`{"items":{"multipleOf":0.000000007}}`: list("7"),
	} {
		e := endpoint{schema: schema}
		f, sent := e.publish(t)
		ctx := newLeaving(t)
		_, err := f.Call(ctx, fixture.Helpdesk, e.request(arguments))
		require.NoError(t, err)
		assert.Equal(t, payloadlog.OutcomeCanceled, f.LastRecord().Outcome, schema)
		assert.Contains(t, f.LastRecord().Reason, "checking the arguments", schema)
		assert.Less(t, ctx.asked.Load(), int64(askedBeforeLeaving+10), schema)
		assert.Zero(t, *sent, schema)

		run, err := f.DryRun(newLeaving(t), fixture.Platform, fixture.Helpdesk, e.request(arguments))
		require.NoError(t, err)
		assert.Contains(t, run.Reason, "checking the arguments: context canceled", schema)
	}
}
